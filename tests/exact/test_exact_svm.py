from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from sympy import Rational, sqrt

from dualform import SVC
from dualform.errors import InputError
from dualform.exact import NotSeparableError, feature_map, hard_margin_svm, pivoting, problem
from dualform.kernels import Gaussian, Linear, Polynomial

THREE = [[1, 3], [2, 1], [0, 1]], [1, 1, -1]
XOR = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [-1, 1, 1, -1]
KERNELS = [Linear(), Polynomial(2), Polynomial(2, coef0=1), Polynomial(3, Fraction(1, 2), 2)]


def images(kernel, X):
    symbols = sympy.symbols(f"x1:{len(X[0]) + 1}")
    features = feature_map(kernel, len(symbols))
    rows = [dict(zip(symbols, map(sympy.S, row), strict=True)) for row in X]
    return sympy.Matrix([[feature.xreplace(row) for feature in features] for row in rows])


def assert_optimal(svm, X, y, kernel):
    """The KKT conditions in SymPy, on explicit features, which the solver never uses."""
    phi, w = images(kernel, X), sympy.Matrix(svm.w)
    signed = sympy.Matrix([a * label for a, label in zip(svm.alpha, y, strict=True)])
    assert sum(signed) == 0
    assert (phi.T * signed - w).expand().is_zero_matrix
    for score, label, alpha in zip(phi * w, y, svm.alpha, strict=True):
        slack = sympy.expand(label * (score - svm.t) - 1)
        assert alpha >= 0 and slack >= 0 and (alpha == 0 or slack == 0)
    assert sympy.expand(1 / svm.margin**2 - w.dot(w)) == 0
    assert svm.support == [i for i, alpha in enumerate(svm.alpha) if alpha > 0]


def assert_overlap(proof, X, y, kernel):
    assert min(proof.weights) >= 0
    signed = sympy.Matrix([w * label for w, label in zip(proof.weights, y, strict=True)])
    assert (sum(signed), sum(proof.weights)) == (0, 2)
    assert (images(kernel, X).T * signed).expand().is_zero_matrix


@st.composite
def crowded_samples(draw, most=9, values=(-2, -1, 0, 1, 2)):
    """So few places that duplicates, collinear points and ties are the rule."""
    dim = draw(st.integers(1, 3))
    point = st.lists(st.sampled_from(values), min_size=dim, max_size=dim)
    X = draw(st.lists(point, min_size=2, max_size=most))
    rest = draw(st.lists(st.sampled_from([1, -1]), min_size=len(X) - 2, max_size=len(X) - 2))
    return X, draw(st.permutations([1, -1, *rest]))


def test_the_three_point_example():
    svm = hard_margin_svm(*THREE)
    assert svm.alpha == [Rational(1, 4), Rational(3, 8), Rational(5, 8)]
    assert (svm.w, svm.t, svm.margin) == ([1, Rational(1, 2)], Rational(3, 2), 2 / sqrt(5))
    lines = [" ".join(line.split()) for line in str(svm).splitlines()]
    expected = [
        "1 10 5 −3",
        "2 5 5 −1",
        "3 −3 −1 1",
        "L = α₁ + α₂ + α₃ − 5α₁² − 5α₁α₂ + 3α₁α₃ − (5/2)α₂² + α₂α₃ − (1/2)α₃²",
        "α₃ = α₁ + α₂",
        "L = 2α₁ + 2α₂ − (5/2)α₁² − 2α₁α₂ − 2α₂²",
        "∂L/∂α₁ = 2 − 5α₁ − 2α₂",
        "∂L/∂α₂ = 2 − 2α₁ − 4α₂",
        "α₂ = 3/8 = 0.375",
        "w = (1/4)p₁ + (3/8)p₂ − (5/8)p₃ = (1, 1/2)",
        "t = ⟨w, p₃⟩ − y₃ = 1/2 + 1 = 3/2 = 1.5",
        "margin = 1/‖w‖ = 2/√5 ≈ 0.8944",
        "f(x) = x₁ + (1/2)x₂ − 3/2",
    ]
    assert [line for line in lines if line in expected] == expected


def test_xor_under_a_quadratic_kernel():
    svm = hard_margin_svm(*XOR, Polynomial(2, coef0=1))
    assert svm.alpha == [Rational(1, 8)] * 4
    assert (svm.w, svm.t, svm.margin) == ([0, 0, 0, 0, 0, -sqrt(2) / 2], 0, sqrt(2))


@pytest.mark.parametrize(
    ("X", "y", "w", "t"),
    [
        pytest.param([[9, 9], *THREE[0]], [1, *THREE[1]], [1, 0.5], 1.5, id="far first point"),
        pytest.param(THREE[0] * 3, THREE[1] * 3, [1, 0.5], 1.5, id="duplicates"),
        pytest.param(
            [[x, k] for x in (0, 2) for k in range(15)], [-1] * 15 + [1] * 15, [1, 0], 1, id="rails"
        ),
        pytest.param([[0, 0], [1, 1], [3, 3], [4, 4]], [-1, -1, 1, 1], [0.5, 0.5], 2, id="line"),
        pytest.param([[10**30], [10**30 + 1]], [-1, 1], [2], 2 * 10**30 + 1, id="far away"),
    ],
)
def test_degenerate_problems(X, y, w, t):
    svm = hard_margin_svm(X, y)
    assert (svm.w, svm.t) == (list(map(Rational, w)), Rational(t))
    assert_optimal(svm, X, y, Linear())


@settings(max_examples=120)
@given(crowded_samples(), st.sampled_from(KERNELS))
def test_every_answer_carries_its_own_proof(sample, kernel):
    try:
        result = hard_margin_svm(*sample, kernel)
        assert_optimal(result, *sample, kernel)
    except NotSeparableError as error:
        assert_overlap(result := error.proof, *sample, kernel)
    assert result.text().startswith("1. The problem")


@settings(max_examples=25)
@given(
    crowded_samples(5, (0, 1, Rational(-1, 3), sqrt(2), -sqrt(3), 1 + sqrt(6))),
    st.sampled_from(KERNELS[:3]),
)
def test_coordinates_with_roots(sample, kernel):
    try:
        result = hard_margin_svm(*sample, kernel)
        assert_optimal(result, *sample, kernel)
    except NotSeparableError as error:
        assert_overlap(result := error.proof, *sample, kernel)
    assert result.latex(full=True).endswith("\\end{document}\n")


@given(crowded_samples(12))
def test_separability_agrees_with_a_linear_programme(sample):
    X, y = map(np.array, sample)
    rows = -y[:, None] * np.column_stack([X, np.ones(len(y))])
    feasible = linprog(np.zeros(rows.shape[1]), rows, -np.ones(len(y)), bounds=(None, None))
    try:
        hard_margin_svm(X, y)
    except NotSeparableError:
        assert feasible.status == 2
    else:
        assert feasible.status == 0


@given(st.integers(0, 10**6), st.sampled_from(KERNELS[:3]))
def test_agrees_with_the_numeric_svc(seed, kernel):
    random = np.random.default_rng(seed)
    X = random.integers(-5, 6, (random.integers(4, 31), random.integers(2, 4)))
    gram = kernel(X)
    scores = gram @ random.integers(-3, 4, len(X))
    y = np.where(scores > np.median(scores), 1, -1)
    assume(len(set(y)) == 2)
    exact = hard_margin_svm(X, y, kernel)
    numeric = SVC(kernel=kernel, C=np.inf, tol=1e-9).fit(X, y)
    outputs = gram @ (np.array(exact.alpha, dtype=float) * y) - float(exact.t)
    np.testing.assert_allclose(numeric.decision_function(X), outputs, rtol=1e-5, atol=1e-5)
    assert -numeric.intercept_[0] == pytest.approx(float(exact.t), abs=1e-5, rel=1e-5)
    assert abs(numeric.dual_coef_).sum() == pytest.approx(float(exact.margin**-2), rel=1e-5)
    if kernel == Linear():
        np.testing.assert_allclose(numeric.coef_[0], np.array(exact.w, dtype=float), atol=1e-5)


def test_a_point_can_leave_the_working_set():
    X, y = [[5, 5], [0, 0], [1, 1]], [1, -1, 1]
    assert "drop point 1" in " ".join(str(hard_margin_svm(X, y)).split())
    assert hard_margin_svm(X, y).alpha == [0, 1, 1]


def test_the_order_of_points_does_not_change_the_classifier():
    X, y = [[0, 0], [0, 1], [2, 0], [2, 1], [3, 7]], [-1, -1, 1, 1, 1]
    for i, j in combinations(range(5), 2):
        order = list(range(5))
        order[i], order[j] = j, i
        svm = hard_margin_svm([X[k] for k in order], [y[k] for k in order])
        assert (svm.w, svm.t) == ([1, 0], 1)


def test_inseparable_data_is_explained():
    with pytest.raises(NotSeparableError, match="not separable") as caught:
        hard_margin_svm(*XOR)
    assert "(1/2)p₂ + (1/2)p₃ = (1/2)p₁ + (1/2)p₄ = (0, 0)" in str(caught.value.proof)
    with pytest.raises(NotSeparableError) as caught:
        hard_margin_svm([0, 1, 1], [1, 1, -1], Polynomial(5, coef0=1))
    assert "both labels" in str(caught.value.proof)


@pytest.mark.parametrize(
    ("separable", "alpha", "t"),
    [(True, [1, 1, 2], 0), (True, [Fraction(k, 8) for k in (2, 3, 5)], 1), (False, [1, 0, 1], 0)],
)
def test_a_wrong_solution_is_never_returned(monkeypatch, separable, alpha, t):
    wrong = pivoting.Solution(separable, alpha, t, [])
    monkeypatch.setattr(problem, "solve_dual", lambda *_: wrong)
    with pytest.raises(ArithmeticError):
        hard_margin_svm(*THREE)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.array(THREE[0], dtype=np.uint8), np.array([True, True, False])),
        (np.array(THREE[0], dtype=np.float32), [[1], [1], [0]]),
        (pd.DataFrame(THREE[0]), pd.Series(["yes", "Yes", "no"], index=[7, 8, 9])),
        (sympy.Matrix(THREE[0]), ["+", "+1", "-"]),
        ([("1", "6/2"), ("√4", "1.0"), (0, Fraction(1))], (10, 10, 9)),
    ],
)
def test_other_containers_and_labels(X, y):
    assert hard_margin_svm(X, y).alpha == hard_margin_svm(*THREE).alpha


@pytest.mark.parametrize(
    ("X", "y", "kernel", "message"),
    [
        (*THREE, Gaussian(1), "linear or polynomial"),
        (*THREE, Polynomial(2, coef0=-1), "negative coefficient"),
        (*THREE, Polynomial(10**9), "degree is past the limit"),
        (*THREE, "rbf", "needs a kernel from"),
        (THREE[0], [1, 1, 1], Linear(), "two classes"),
        (THREE[0], [1, -1], Linear(), "3 points but 2 labels"),
        (THREE[0], [1, np.nan, -1], Linear(), "Point 2 has no label"),
        ([[1, 2], [3]], [1, -1], Linear(), "different numbers of coordinates"),
        ([[np.inf], [3]], [1, -1], Linear(), "Point 1: 'inf' is not a number"),
        ([], [], Linear(), "no points"),
        (np.zeros((10**6, 2)), [1, -1], Linear(), "Too many points"),
        (np.zeros((2, 101)), [1, -1], Linear(), "Too many coordinates"),
        (["√2", "√3", "√5", "√7"], [1, 1, -1, -1], Linear(), "independent square roots"),
        (["√2", "√3", "√5", 1] * 4, [1, -1] * 8, Linear(), "Too many points for 3 independent"),
        (np.sin(np.arange(60)).reshape(30, 2), [1, -1] * 15, Polynomial(9, 1, 1), "digits"),
    ],
)
def test_refusals(X, y, kernel, message):
    with pytest.raises(InputError, match=message):
        hard_margin_svm(X, y, kernel)
