"""KernelRidge: scikit-learn's results, and every shared route against a plain solve."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import LinAlgWarning
from sklearn import kernel_ridge
from sklearn.model_selection import KFold

from dualform import KernelRidge
from dualform.gram.matrix import HeldGram
from dualform.kernels import Gaussian, Laplace, Linear
from dualform.kernels.formulas import Sigmoid
from dualform.resources import Resources, Workers
from dualform.solvers import ridge_batch
from dualform.solvers.batch import Batch, Problem
from dualform.solvers.ridge_batch import RidgeCandidate, solve
from dualform.solvers.tridiagonal import Tridiagonal

pytestmark = pytest.mark.filterwarnings("error::scipy.linalg.LinAlgWarning")


def sample(size, seed=0):
    random = np.random.default_rng(seed)
    X, weights = random.random((size, 4)), random.choice([0, 0.3, 1, 1, 2], size)
    weights[:2] = 1
    return X, np.sin(3 * X[:, :2]) + X[:, 2:] + random.normal(5, 0.1, (size, 2)), weights


def plainly(K, y, weights, alpha, fit_intercept):
    """a and b, from the conditions W(Ka + b − y) + alpha·a = 0 and, with an intercept, Σa = 0."""
    size = len(y)
    system = np.eye(size + 1)
    system[:size] = weights[:, None] * np.c_[K, np.ones(size)] + alpha * system[:size]
    if fit_intercept:
        system[size] = 1 - system[size]
    solved = np.linalg.solve(system, np.append(weights * y, 0))
    return solved[:-1], solved[-1]


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"kernel": "rbf", "alpha": [0.01, 3]},
        {"kernel": "rbf", "gamma": 0},
        {"kernel": "laplacian", "gamma": 2, "alpha": 0},
        {"kernel": "polynomial", "degree": 2},
        {"kernel": "poly", "degree": 1.5},
        {"kernel": "sigmoid", "gamma": 0.01},
        {"kernel": "cosine"},
        {"kernel": "chi2", "gamma": 0.5},
        {"kernel": lambda p, q, by: by * np.minimum(p, q).sum(), "kernel_params": {"by": 2}},
    ],
    ids=lambda params: str(params).partition(" at 0x")[0],
)
def test_it_agrees_with_scikit_learn(params):
    X, y, weights = sample(50)
    for given_y, given_weights in (y, None), (y, weights + 0.1), (y[:, 0], None), (y[:, :1], 2.0):
        if np.size(params.get("alpha")) > np.size(given_y[0]):
            continue
        ours, theirs = (
            kind(**params).fit(X, given_y, given_weights)
            for kind in (KernelRidge, kernel_ridge.KernelRidge)
        )
        np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-8, strict=True)
        np.testing.assert_allclose(ours.predict(X / 2), theirs.predict(X / 2), strict=True)
        assert np.array_equal(ours.X_fit_, X)


@given(
    st.builds(sample, st.sampled_from([2, 3, 30, 300]), st.integers(0, 2**32 - 1)),
    st.sampled_from([Linear(), Gaussian(0.5), Laplace(1)]),
    st.sampled_from([1e-4, 1, 100]),
    st.booleans(),
)
def test_a_fit_meets_its_conditions(data, kernel, alpha, fit_intercept):
    X, y, weights = data
    model = KernelRidge(alpha, kernel=kernel, fit_intercept=fit_intercept).fit(X, y[:, 0], weights)
    coef, intercept = plainly(kernel(X), y[:, 0], weights, alpha, fit_intercept)
    np.testing.assert_allclose(model.predict(X / 2), kernel(X / 2, X) @ coef + intercept, atol=1e-6)


def test_a_fit_in_tiles_is_the_same_on_any_threads():
    X, y, weights = sample(1300)
    one, two = (KernelRidge(kernel="rbf", n_jobs=n).fit(X, y, weights).dual_coef_ for n in (1, 2))
    assert np.array_equal(one, two)
    expected, _ = plainly(Gaussian(0.25)(X), y[:, 1], weights, 1, False)
    np.testing.assert_allclose(one[:, 1], expected, atol=1e-9)


def solve_folds(K, y, weights, n_folds, alphas, fit_intercept, n_jobs=2):
    problems = [
        Problem(rows, y[rows], 0, others, None if weights is None else weights[rows])
        for rows, others in KFold(n_folds, shuffle=True, random_state=0).split(y)
    ]
    candidates, found = [RidgeCandidate(None, a, fit_intercept) for a in alphas], {}
    resources = Resources(Workers(n_jobs), 2**30)
    solve(
        Batch(HeldGram(K), problems, candidates, resources, lambda k, s, *_: found.update({k: s}))
    )
    return [(problem, found[k]) for k, problem in enumerate(problems)]


def assert_solved_plainly(K, solved, alphas, fit_intercept):
    for problem, solutions in (solved[0], solved[-1]):
        rows, ones = problem.rows, np.ones(len(problem.rows))
        weights = ones if problem.weights is None else problem.weights
        for alpha, solution in zip(alphas, solutions, strict=True):
            y = problem.targets[:, -1]
            coef, intercept = plainly(K[rows][:, rows], y, weights, alpha, fit_intercept)
            expected = K[problem.queries][:, rows] @ coef + intercept
            np.testing.assert_allclose(solution.confidences[:, -1], expected, atol=1e-6)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize(
    ("size", "n_folds", "n_alphas", "is_weighted"),
    [(700, 5, 3, False), (700, 5, 3, True), (60, 60, 2, False), (60, 3, 9, True)],
    ids=["together", "together with weights", "many folds", "many penalties"],
)
def test_shared_work_replaces_the_factorisations(
    size, n_folds, n_alphas, is_weighted, fit_intercept, monkeypatch
):
    monkeypatch.delattr(ridge_batch, "_by_cholesky")
    (X, y, weights), alphas = sample(size), np.logspace(-3, 1, n_alphas)
    job = Gaussian(1)(X), y, weights if is_weighted else None, n_folds, alphas, fit_intercept
    solved = solve_folds(*job)
    assert_solved_plainly(job[0], solved, alphas, fit_intercept)
    for (_, ours), (_, alone) in zip(solved, solve_folds(*job, n_jobs=1), strict=True):
        assert np.array_equal(ours[0].confidences, alone[0].confidences)


@pytest.mark.parametrize(
    "kernel",
    [Laplace(3), Sigmoid(1, -2), Linear()],
    ids=lambda params: str(params).partition(" at 0x")[0],
)
def test_what_sharing_cannot_solve_is_factorised(kernel):
    (X, y, _), alphas = sample(680), [1e-4, 1, 1e3]
    K = kernel(X)
    assert_solved_plainly(K, solve_folds(K, y, None, 4, alphas, False), alphas, False)


def test_the_intercept_is_optional():
    X, y = [[1], [2], [3], [4]], [-1, -1, 1, 1]
    model = KernelRidge(alpha=1e-3, fit_intercept=True).fit(X, y)
    np.testing.assert_allclose(model.predict(X), [-1.2, -0.4, 0.4, 1.2], atol=1e-3)
    assert KernelRidge().fit(X, y).intercept_ == 0


def test_a_singular_system_warns_and_gets_least_squares():
    with pytest.warns(LinAlgWarning, match="raise alpha"):
        model = KernelRidge(alpha=0).fit([[1], [1], [2]], [1, 3, 4])
    assert model.predict([[3]]) == pytest.approx([6])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"alpha": -1}, "alpha must be"),
        ({"alpha": "1"}, "alpha must be"),
        ({"alpha": [1, 2, 3]}, "alpha has 3 values"),
        ({"kernel": "tanh"}, "kernel must be one of"),
        ({"fit_intercept": "no"}, "fit_intercept must be"),
        ({"cache_size": 0.01}, "or use SVR"),
    ],
)
def test_unusable_parameters_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        KernelRidge(**params).fit(*sample(100)[:2])


@pytest.mark.parametrize("size", [1, 2, 40, 1070])
@pytest.mark.parametrize("kernel", [Linear(), Sigmoid(1, 1), 1e-200 * Linear()], ids=str)
def test_least_squares_agrees_with_numpy(size, kernel):
    random = np.random.default_rng(size)
    K, y = kernel(random.normal(size=(size, 6))), random.normal(size=(size, 2))
    expected = np.linalg.lstsq(K, y, rcond=1e-12)[0]
    found = Tridiagonal(K).least_squares(0.0, y)
    np.testing.assert_allclose(found, expected, atol=1e-7 * np.abs(expected).max())
