import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.batches import solve_batch
from sklearn.datasets import load_digits
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeClassifier

from dualform import KernelRidgeClassifier
from dualform.gram.matrix import Gram
from dualform.kernels import Gaussian
from dualform.kernels.tables import Rows
from dualform.resources import Workers
from dualform.solvers import ridge_batch
from dualform.solvers.cholesky import Cholesky

X, y = load_digits(return_X_y=True)


def test_without_an_intercept_it_is_kernel_ridge_regression():
    model = KernelRidgeClassifier(0.1, gamma=1e-3, fit_intercept=False).fit(X[:900], y[:900])
    oracle = KernelRidge(alpha=0.1, kernel="rbf", gamma=1e-3).fit(
        X[:900], 2 * np.eye(10)[y[:900]] - 1
    )
    np.testing.assert_allclose(model.decision_function(X), oracle.predict(X), atol=1e-9)


@given(seed=st.integers(0, 10**6), n_classes=st.integers(2, 4), alpha=st.floats(1e-2, 1e2))
def test_with_a_linear_kernel_it_is_ridge(seed, n_classes, alpha):
    table, labels = np.random.default_rng(seed).normal(2, 1, (30, 4)), np.arange(30) % n_classes
    model = KernelRidgeClassifier(alpha, kernel="linear").fit(table, labels)
    oracle = RidgeClassifier(alpha).fit(table, labels)
    np.testing.assert_allclose(
        model.decision_function(table), oracle.decision_function(table), atol=1e-8
    )
    np.testing.assert_allclose(model.intercept_, oracle.intercept_, atol=1e-8)


def test_it_has_an_intercept():
    table = [[1], [2], [3], [4]]
    model = KernelRidgeClassifier(1e-3, kernel="linear").fit(table, [-1, -1, 1, 1])
    np.testing.assert_allclose(model.decision_function(table), [-1.2, -0.4, 0.4, 1.2], atol=1e-3)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("kept", [300, 550, 599])
def test_the_hold_out_identity_equals_refitting(monkeypatch, fit_intercept, kept):
    model = KernelRidgeClassifier(0.1, gamma=1e-3, fit_intercept=fit_intercept)
    rows = np.random.default_rng(0).permutation(600)[:kept]
    trainings = [(rows, y[rows])] + [(np.arange(590), y[:590])] * 5
    with monkeypatch.context() as patch:
        patch.delattr(ridge_batch, "_by_cholesky")  # So that only the identity can solve them.
        gram = Gram(Gaussian(1e-3), Rows(X[:600]))
        (solution,), *_ = solve_batch([model], gram, trainings, np.arange(600))
    expected = model.fit(X[rows], y[rows]).decision_function(X[:600])
    np.testing.assert_allclose(solution.confidences, expected, atol=1e-9)


@pytest.mark.parametrize("size", [1, 256, 257, 1100])
def test_the_tiled_factorisation_solves_and_inverts(size):
    matrix = Gaussian(1e-3)(X[:size]) + np.eye(size)
    factors, targets = Cholesky(matrix.copy(), Workers(2)), X[:size, 20:23]
    np.testing.assert_allclose(factors.solve(targets), np.linalg.solve(matrix, targets), atol=1e-9)
    np.testing.assert_allclose(factors.into_inverse(), np.linalg.inv(matrix), atol=1e-10)


def test_past_the_budget_it_says_what_it_needs():
    with pytest.raises(ValueError, match=r"needs 24\.64 MB.*budget is 1 MB"):
        KernelRidgeClassifier(cache_size=1).fit(X, y)


def test_a_system_lost_to_rounding_is_refused():
    with pytest.raises(ValueError, match="Scale the features"):
        KernelRidgeClassifier(1e-6, kernel="linear").fit(1e8 + X[:50, :2], y[:50])


def test_folds_that_lack_classes_are_solved_beside_the_others():
    model, queries = KernelRidgeClassifier(gamma=1e-3), np.arange(60)
    trainings = [(rows, y[rows]) for rows in (np.flatnonzero(y[:60] < k) for k in (2, 10, 4))]
    solved = solve_batch([model], Gram(Gaussian(1e-3), Rows(X[:60])), trainings, queries)
    for (rows, labels), (solution,) in zip(trainings, solved, strict=True):
        expected = model.fit(X[rows], labels)._confidences_for(X[:60])
        np.testing.assert_allclose(solution.confidences, expected, atol=1e-9)
