from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator
from sympy import Rational, exp, factorial, sqrt

from dualform.errors import InputError
from dualform.exact import FeatureMap, explain_features, feature_map
from dualform.kernels import Gaussian, Laplace, Linear, Polynomial

x1, x2 = sympy.symbols("x1 x2")
positive = st.fractions(Fraction(1, 7), 5, max_denominator=7)


@st.composite
def polynomial_kernels(draw, depth=1):
    """A kernel, and its formula as a function of the dot product."""
    if depth == 0 or draw(st.booleans()):
        degree, gamma = draw(st.integers(0, 3)), draw(positive)
        coef0 = draw(st.just(0) | positive)
        return Polynomial(degree, gamma, coef0), lambda s: (gamma * s + coef0) ** degree
    (left, f), (right, g) = (draw(polynomial_kernels(depth - 1)) for _ in range(2))
    scale = draw(positive)
    if draw(st.booleans()):
        return scale * left + right, lambda s: scale * f(s) + g(s)
    return left * right, lambda s: f(s) * g(s)


def test_the_quadratic_map():
    root = sqrt(2)
    expected = [1, root * x1, root * x2, x1**2, x2**2, root * x1 * x2]
    assert feature_map(Polynomial(2, coef0=1), 2) == expected


def test_the_cubic_map():
    squares = [feature**2 for feature in feature_map(Polynomial(3, gamma=2, coef0=3), 2)]
    weights = {x1**3: 8, x2**3: 8, x1**2 * x2: 24, x1 * x2**2: 24, x1**2: 36, x2**2: 36}
    weights |= {x1 * x2: 72, x1: 54, x2: 54, 1: 27}
    assert len(squares) == 10
    assert set(squares) == {weight * monomial**2 for monomial, weight in weights.items()}


def test_the_kernel_trick():
    assert feature_map(Polynomial(2), 2) == [x1**2, x2**2, sqrt(2) * x1 * x2]
    trick = explain_features(Polynomial(2), [[1, 2], [3, 2]])
    assert trick.kernel_value == trick.dot_product == 49
    lines = [" ".join(line.split()) for line in str(trick).splitlines()]
    assert {"⟨φ(x), φ(y)⟩ = 9 + 16 + 24 = 49", "kernel 2 3", "features 3 11"} <= set(lines)
    roots = explain_features(Polynomial(2), [["√2", "√2"], [2 * sqrt(2), "3*sqrt(2)"]])
    assert roots.vectors == [[2, 2, 2 * sqrt(2)], [8, 18, 12 * sqrt(2)]]


@pytest.mark.parametrize("sigma", [1, 3, Rational(1, 2)])
def test_the_gaussian_series(sigma):
    envelope = exp(-(x1**2) / (2 * sigma**2))
    expected = [envelope * x1**k / (sigma**k * sqrt(factorial(k))) for k in range(7)]
    assert feature_map(Gaussian(Rational(1, 2) / sigma**2), 1, order=6) == expected


@given(polynomial_kernels(), st.integers(1, 3))
def test_features_multiply_to_the_kernel_as_polynomials(drawn, dim):
    kernel, formula = drawn
    x, y = sympy.symbols(f"x1:{dim + 1}"), sympy.symbols(f"y1:{dim + 1}")
    product = sum(f * f.xreplace(dict(zip(x, y, strict=True))) for f in feature_map(kernel, dim))
    assert sympy.expand(product - formula(sympy.Matrix(x).dot(sympy.Matrix(y)))) == 0


@settings(max_examples=25)
@given(
    polynomial_kernels(),
    st.lists(st.sampled_from([0, -2, Rational(1, 3), 1 + sqrt(2)]), min_size=4, max_size=4),
)
def test_the_printed_vectors_multiply_to_the_kernel(drawn, values):
    kernel, formula = drawn
    x, y = sympy.Matrix(values[:2]), sympy.Matrix(values[2:])
    trick = explain_features(kernel, [list(x), list(y)])
    first, second = map(sympy.Matrix, trick.vectors)
    expected = sympy.expand(formula(x.dot(y)))
    assert trick.kernel_value == trick.dot_product == sympy.expand(first.dot(second)) == expected
    assert "The two ways give the same value." in str(trick)


@given(st.lists(st.integers(-8, 8), min_size=4, max_size=4), st.integers(0, 6), st.booleans())
def test_the_error_of_a_cut_series_is_within_its_bound(quarters, order, mixed):
    kernel = Gaussian(0.5) * Polynomial(2, coef0=1) + Linear() if mixed else Gaussian(0.25)
    points = np.reshape(quarters, (2, 2)) / 4
    trick = explain_features(kernel, points, order=order)
    assert float(trick.kernel_value) == pytest.approx(kernel(points)[0, 1])
    first, second = np.array(trick.vectors, dtype=float)
    assert float(trick.dot_product) == pytest.approx(first @ second)
    bound = np.polynomial.polynomial.polyval((points**2).sum(1).max(), trick._error_bound())
    assert abs(trick.kernel_value - trick.dot_product) <= bound


@pytest.mark.parametrize("points", [["1+√2", "1+√2"], [["1+√2", 0], [0, "1+√3"]]])
def test_sums_of_roots_under_a_gaussian(points):
    trick = explain_features(Gaussian(1), points, order=2)
    first, second = np.array(trick.vectors, dtype=float)
    assert float(trick.dot_product) == pytest.approx(first @ second)
    assert "The cut's error" in str(trick)


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [(Laplace(1), "no finite feature map"), (Polynomial(2, coef0=-1), "no real feature map")],
)
def test_a_kernel_without_a_map_is_explained(kernel, reason):
    explanation = explain_features(kernel, [[0, 1], [1, 3]])
    assert reason in " ".join(str(explanation).split())
    assert float(explanation.kernel_value) == pytest.approx(kernel([[0, 1]], [[1, 3]]).item())
    with pytest.raises(InputError, match=reason):
        feature_map(kernel, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Gaussian(1), 2), "Give an order"),
        ((Gaussian(1), 2, -1), "order must be"),
        ((Polynomial(30), 1000), "Too many features"),
        ((Linear(), 10**12), "dimension must be"),
        ((Linear(), 0), "dimension must be"),
        ((Polynomial(20) * Polynomial(20), 1), "degree is past"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        feature_map(*arguments)


@given(polynomial_kernels(), st.integers(1, 4))
def test_the_transformer_reproduces_the_numeric_kernel(drawn, dim):
    X = np.random.default_rng(dim).normal(size=(5, dim))
    features, gram = FeatureMap(drawn[0]).fit_transform(X), drawn[0](X)
    np.testing.assert_allclose(features @ features.T, gram, atol=1e-12 * abs(gram).max())


def test_the_transformer_approaches_a_gaussian():
    X = np.random.default_rng(0).uniform(-1, 1, (6, 2))
    features = FeatureMap(Gaussian(0.5), order=20).fit_transform(X)
    np.testing.assert_allclose(features @ features.T, Gaussian(0.5)(X), atol=1e-12)


def test_the_transformer_follows_scikit_learn():
    check_estimator(FeatureMap(), on_skip=None)
    searched = clone(FeatureMap(Polynomial(3))).set_params(kernel__degree=2).fit([[1, 2]])
    assert list(searched.get_feature_names_out()) == ["x1^2", "x2^2", "x1 x2"]


def test_a_second_point_is_not_taken_for_labels():
    with pytest.raises(InputError, match="both points in X"):
        explain_features(Polynomial(2), [1, 2], [3, 2])
    assert explain_features(Polynomial(2), [[1], [2]], [3, 2]).kernel_value == 4
