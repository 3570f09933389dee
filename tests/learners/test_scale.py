"""The estimators are right at every scale: other units, one extreme cell, repeated rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference.family import assert_complementary, assert_optimal_tube, coefficients
from reference.svm import assert_optimal
from sklearn import model_selection
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dualform
from dualform import SVC, SVR, KernelRidge, KernelRidgeClassifier, NuSVC, NuSVR, OneClassSVM
from dualform.kernels import Gaussian

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
few = settings(max_examples=15)
seeds = st.integers(0, 2**32 - 1)
factors = st.sampled_from([1e-30, 1e-9, 1e-3, 37, 1e6, 1e12, 1e40])
ONES = np.ones(150)


def sample(seed, rows=150, columns=4):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + random.normal(0, 0.3, rows)


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def assert_close(found, expected, share=0.01):
    np.testing.assert_allclose(found, expected, rtol=0, atol=share * expected.std())


@given(seeds, factors, st.sampled_from([SVR(), SVR(epsilon=0), NuSVR(), KernelRidge(kernel="rbf")]))
def test_a_target_in_other_units_gives_the_same_fit(seed, factor, model):
    X, y = sample(seed)
    in_units = {k: factor * v for k, v in model.get_params().items() if k in ("C", "epsilon")}
    other = clone(model).set_params(**in_units).fit(X, factor * y)
    assert_close(other.predict(X) / factor, clone(model).fit(X, y).predict(X))


@given(seeds, factors, st.sampled_from([SVC, SVR, NuSVC, NuSVR, OneClassSVM]))
def test_columns_in_other_units_give_the_same_fit(seed, factor, learner):
    X, y = sample(seed)
    X, y = X + 2, y > 0 if learner in (SVC, NuSVC) else y
    model = learner(kernel="linear", **({"nu": 0.8} if learner is NuSVC else {}))
    other = clone(model).set_params(**({"C": factor**-2} if "C" in model.get_params() else {}))
    found = scores(other.fit(factor * X, y), factor * X)
    assert_close(found / (factor**2 if learner is OneClassSVM else 1), scores(model.fit(X, y), X))


@few
@given(seeds, factors, st.sampled_from([NuSVC, OneClassSVM]))
def test_the_size_of_the_weights_does_not_matter_to_nu(seed, factor, learner):
    X, y = sample(seed)
    found = scores(learner().fit(X, y > 0, factor * ONES), X)
    assert_close(found / (1 if learner is NuSVC else factor), scores(learner().fit(X, y > 0), X))


def test_nu_svr_fits_a_tiny_target():
    X, _ = sample(0, 600, 6)
    tiny = NuSVR().fit(X[:450], 1e-5 * X[:450, 0]).score(X[450:], 1e-5 * X[450:, 0])
    same = NuSVR(C=1e5).fit(X[:450], X[:450, 0]).score(X[450:], X[450:, 0])
    assert tiny == pytest.approx(same, abs=1e-3) and tiny > 0.98


@pytest.mark.parametrize("value", [0, 1e-9, 7, 1e15])
@pytest.mark.parametrize("model", [NuSVR(), SVR(epsilon=0)], ids=str)
def test_a_constant_target_is_predicted(model, value):
    X, _ = sample(0)
    np.testing.assert_allclose(model.fit(X, value * ONES).predict(X), value, rtol=1e-9)


@pytest.mark.parametrize("nu", [1e-12, 1e-6, 1e-3, 0.01, 0.1, 0.5, 0.9])
def test_one_class_flags_about_nu_of_its_rows(nu):
    X = np.random.default_rng(0).random((800, 3))
    model = OneClassSVM(nu=nu).fit(X)
    alpha, is_novel = coefficients(model), model.predict(X) == -1
    assert nu - 0.02 <= is_novel.mean() <= nu
    assert (alpha[is_novel] == 1).all()
    excess = model.offset_ - Gaussian(1 / (3 * X.var()))(X) @ alpha
    assert_complementary(alpha, 1, excess, 1.5e-3 * min(1, model.offset_[0]))


@few
@given(seeds, st.sampled_from([(1e-4, 0.25), (1e-8, 0.25), (1, 1e-6)]))
def test_a_tiny_cost_or_a_flat_kernel_is_solved_to_its_own_scale(seed, setting):
    (X, y), (C, gamma) = sample(seed), setting
    model, K = SVC(C=C, gamma=gamma).fit(X, y > 1), Gaussian(gamma)(X)
    assert_optimal(model, K, y > 1, C, 0.02 * C * (2 - 2 * K.min()))


@pytest.mark.parametrize("seed", range(3))
def test_nu_svc_is_optimal_in_units_of_its_margin(seed):
    X, y = sample(seed, 400)
    model = NuSVC(nu=0.1).fit(X, y > 0)
    C = np.abs(model.dual_coef_).max()
    assert C > 20  # The margin is narrow.
    assert_optimal(model, Gaussian(1 / (4 * X.var()))(X), y > 0, C, 1.3e-3)


@few
@given(seeds, st.sampled_from([1e4, -1e12, -3.4e38, 1e100]), st.sampled_from([SVR, NuSVR]))
def test_one_extreme_target_counts_as_any_other_outlier(seed, extreme, learner):
    X, y = sample(seed)
    fits = [learner().fit(X, np.append(y[1:], own)) for own in (extreme, 500 * np.sign(extreme))]
    assert_close(fits[0].predict(X), fits[1].predict(X))


@few
@given(seeds, st.sampled_from([1e4, -1e12, -3.4e38]))
def test_one_extreme_cell_leaves_the_other_rows_optimal(seed, extreme):
    X, y = sample(seed)
    X[7, 0] = extreme
    K = np.exp(-0.25 * np.square(X[:, None] - X).sum(axis=2))
    assert_optimal(SVC(gamma=0.25).fit(X, y > 0), K, y > 0, 1, 1.3e-3)
    assert_optimal_tube(SVR(gamma=0.25).fit(X, y), K, y, ONES, 0.1, 1.3e-3)


@given(seeds, st.sampled_from([SVC, SVR, NuSVC, NuSVR, OneClassSVM, KernelRidge]))
def test_a_repeated_row_is_a_weight(seed, learner):
    X, y = sample(seed, 60)
    y, model = y > 0 if learner in (SVC, NuSVC) else y, learner(kernel=Gaussian(0.25))
    counts = np.random.default_rng(seed).integers(1, 6, 60)
    repeated = clone(model).fit(np.repeat(X, counts, axis=0), np.repeat(y, counts))
    assert_close(scores(repeated, X), scores(model.fit(X, y, counts), X))


def assert_search_equals_separate_fits(model, grid, X, y, tolerance):
    ours, theirs = (
        library.GridSearchCV(model, grid, cv=3, refit=False).fit(X, y).cv_results_
        for library in (dualform, model_selection)
    )
    np.testing.assert_allclose(ours["mean_test_score"], theirs["mean_test_score"], atol=tolerance)


@pytest.mark.parametrize("learner", [SVC, SVR, NuSVR])
@pytest.mark.parametrize(("kernel", "columns"), [("linear", 6), ("rbf", 6), ("linear", 230)])
def test_under_a_step_limit_a_search_equals_separate_fits(learner, kernel, columns):
    X, y = sample(0, 240, 6)
    X, y = np.tile(X, 40)[:, :columns], y + np.random.default_rng(1).normal(size=240)
    model, grid = learner(kernel=kernel, max_iter=1000), {"C": [0.1, 1, 10, 100, 1000]}
    with pytest.warns(ConvergenceWarning):
        assert_search_equals_separate_fits(model, grid, X, y > 0 if learner is SVC else y, 1e-9)


@few
@given(seeds, factors, st.sampled_from([SVR, NuSVR, KernelRidgeClassifier]))
def test_at_any_scale_a_search_equals_separate_fits(seed, factor, learner):
    X, y = sample(seed, 90)
    model, grid = learner(), {"last__C": [0.1 * factor, factor, 10 * factor]}
    if learner is KernelRidgeClassifier:
        y, grid = y > 0, {"last__alpha": [0.1, 1]}
    elif learner is SVR:
        model.epsilon *= factor
    pipeline = make_pipeline(StandardScaler(), model)
    pipeline.steps[1] = "last", model
    targets = y if y.dtype == bool else factor * y
    assert_search_equals_separate_fits(pipeline, grid, factor * X, targets, 2e-3)
