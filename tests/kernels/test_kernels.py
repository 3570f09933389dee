import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise

from dualform.kernels import Gaussian, Laplace, Linear, Polynomial

ORACLES = [
    (Linear(), pairwise.linear_kernel),
    (Polynomial(3, 0.5, 2), lambda X, Z: pairwise.polynomial_kernel(X, Z, 3, 0.5, 2)),
    (Gaussian(0.3), lambda X, Z: np.exp(-0.3 * cdist(X, Z, "sqeuclidean"))),
    (Laplace(0.3), lambda X, Z: np.exp(-0.3 * cdist(X, Z, "cityblock"))),
]


@pytest.mark.parametrize(("kernel", "oracle"), ORACLES)
@given(seed=st.integers(0, 10**6), rows=st.integers(1, 20), width=st.integers(1, 9))
def test_values_match_an_oracle(kernel, oracle, seed, rows, width):
    random = np.random.default_rng(seed)
    X, Z = random.normal(size=(rows, width)), random.normal(size=(7, width))
    np.testing.assert_allclose(kernel(X, Z), oracle(X, Z), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(("kernel", "oracle"), ORACLES)
def test_very_sparse_rows_give_the_dense_values(kernel, oracle):
    X = sparse.random_array((600, 300), density=0.01, format="csr", random_state=0)
    X = sparse.vstack([X, X[:3]], "csr")
    expected = oracle(X.toarray(), X.toarray())
    np.testing.assert_allclose(kernel(X), expected, atol=1e-12)
    np.testing.assert_allclose(kernel(X, X.toarray()), expected, atol=1e-12)


def test_sums_products_and_scalings():
    X = np.random.default_rng(0).normal(size=(12, 3))
    a, b, c = Gaussian(0.2), Polynomial(2, coef0=1), Laplace(1)
    combined = np.float64(3) * a + b * c * 0.5
    np.testing.assert_allclose(combined(X), 3 * a(X) + b(X) * c(X) / 2)
    assert np.linalg.eigvalsh(combined(X)).min() > -1e-10
    assert pickle.loads(pickle.dumps(combined)) == combined


@given(degree=st.integers(0, 9), p=st.integers(-7, 7), q=st.integers(-7, 7))
def test_integer_powers_are_exact(degree, p, q):
    assert Polynomial(degree, 1, 2)([p], [q])[0, 0] == (p * q + 2) ** degree


@pytest.mark.parametrize(
    "convert", [np.asarray, lambda X: sparse.csr_array(np.pad(X, [(0, 0), (0, 99)]))]
)
def test_distances_do_not_cancel(convert):
    X = convert(1.7e9 + np.arange(4.0)[:, None])
    np.testing.assert_allclose(Gaussian(1)(X)[0], [1, 0.36788, 0.01832, 0.00012], atol=5e-6)


def test_integers_do_not_wrap():
    assert Linear()(np.array([0, 16, 200], np.uint8))[2, 2] == 40_000


def test_far_rows_give_zero():
    assert Gaussian(1)([0, 1e3, 1e200]).tolist() == np.eye(3).tolist()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Polynomial(121)([20.0]), "Scale the features"),
        (lambda: Polynomial(2.5), "whole number"),
        (lambda: Gaussian(0), "positive"),
        (lambda: -1 * Linear(), "positive"),
        (lambda: Linear()([[1, 2]], [[1]]), "features"),
        (lambda: Linear()([np.nan]), "NaN"),
    ],
)
def test_bad_input_is_refused(action, message):
    with pytest.raises(ValueError, match=message):
        action()
