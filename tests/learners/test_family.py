"""Regression, ν and novelty detection as users meet them: the interface and the hard cases."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import kernel_ridge, model_selection, svm
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from dualform import (
    SVC,
    SVR,
    GridSearchCV,
    KernelRidge,
    NuSVC,
    NuSVR,
    OneClassSVM,
    load_model,
    save_model,
)
from dualform.kernels import Gaussian

MACHINES = [SVR, NuSVR, NuSVC, OneClassSVM]
every_machine = pytest.mark.parametrize("learner", MACHINES)
every_learner = pytest.mark.parametrize("learner", [*MACHINES, KernelRidge])
X, y = (part[:120] for part in load_digits(return_X_y=True))
y = y % 3


def column(*values):
    return np.array(values, float)[:, None]


def scores(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


def exact(learner, **params):
    return learner(**params) if learner is KernelRidge else learner(tol=1e-9, **params)


def expected_failures(estimator):
    if isinstance(estimator, KernelRidge):
        return {}
    reason = "as in scikit-learn, repeating a row changes gamma='scale' and a weight does not"
    known = {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}
    if isinstance(estimator, NuSVC):
        known["check_class_weight_classifiers"] = "ν limits the errors that a weight can buy"
    return known


@parametrize_with_checks(
    [
        *(learner() for learner in [*MACHINES, KernelRidge]),
        KernelRidge(kernel="rbf", fit_intercept=True),
        SVC(probability=True),
    ],
    expected_failed_checks=expected_failures,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@every_learner
def test_every_parameter_of_scikit_learn_is_taken_with_its_default(learner):
    theirs = getattr(svm, learner.__name__, kernel_ridge.KernelRidge)().get_params()
    ours = learner().get_params()
    assert {name for name in theirs if ours[name] != theirs[name]} <= {"cache_size", "probability"}
    learner(**theirs).fit(X, y)


def read_only(table):
    table = table.copy()
    table.flags.writeable = False
    return table


@every_learner
def test_the_form_of_the_input_does_not_matter(learner):
    weights = 1.0 + np.arange(len(y)) % 2
    expected = scores(learner(kernel="rbf").fit(X, y, weights), X)
    for convert in (
        read_only,
        np.asfortranarray,
        lambda table: np.repeat(table, 2, axis=-1)[..., ::2],
        lambda table: table.astype(">f8"),
        lambda table: table.astype(np.uint8),
        lambda table: sparse.csc_matrix(table) if table.ndim == 2 else table.tolist(),
        lambda table: pd.DataFrame(table) if table.ndim == 2 else pd.Series(table),
    ):
        given = [convert(each) for each in (X, 1.0 * y, weights)]
        assert np.array_equal(scores(learner(kernel="rbf").fit(*given), given[0]), expected)
        for after, before in zip(given, (X, y, weights), strict=True):
            assert np.array_equal(after.toarray() if sparse.issparse(after) else after, before)


@every_learner
def test_sparse_tables_matrices_and_distant_origins_give_the_same_model(learner):
    kernel, wide = Gaussian(1e-3), sparse.hstack([X, sparse.csr_array((120, 2000))], "csr")
    expected = scores(exact(learner, kernel=kernel).fit(X[:90], y[:90]), X)
    for name, rows in (kernel, wide), (kernel, X + 1.7e9), ("precomputed", kernel(X, X[:90])):
        model = exact(learner, kernel=name).fit(rows[:90], y[:90])
        np.testing.assert_allclose(scores(model, rows), expected, atol=1e-6)


@every_learner
def test_a_weight_repeats_or_drops_its_row(learner):
    K, weights = Gaussian(1e-3)(X), np.random.default_rng(0).integers(3, size=len(y))
    weighted = exact(learner, kernel="precomputed").fit(K, y, weights)
    kept = np.repeat(np.arange(len(y)), weights)
    repeated = clone(weighted).fit(K[kept][:, kept], y[kept])
    np.testing.assert_allclose(scores(weighted, K), scores(repeated, K[:, kept]), atol=1e-6)
    if learner is not KernelRidge:
        assert set(weighted.support_) == set(kept[repeated.support_])


@every_learner
def test_a_kernel_function_gets_floats(learner):
    seen = []

    def dot(P, Q):
        seen.append(P @ Q.T)
        return seen[-1]

    learner(kernel=dot).fit(np.array([[0], [16], [200], [210]], np.uint8), [0, 0, 1, 1])
    assert any(256 in np.ravel(values) for values in seen)


@pytest.mark.parametrize(
    "model",
    [SVR(C=10, epsilon=0), NuSVR(C=10), NuSVC(), KernelRidge(1e-3, fit_intercept=True)],
    ids=str,
)
@pytest.mark.parametrize(
    ("rows", "kernel"),
    [([[0, 3e4], [1, 3e4]], "poly"), (column(10000, 10001), "linear")],
    ids=["large values", "past single precision"],
)
def test_extreme_kernel_values(model, rows, kernel):
    model = clone(model).set_params(kernel=kernel, degree=2, gamma=1, coef0=0).fit(rows, [-1, 1])
    np.testing.assert_allclose(scores(model, rows), [-1, 1], atol=3e-3)


def test_one_class_past_single_precision():
    model = OneClassSVM(kernel="linear").fit(column(10001, 10000), sample_weight=[1, 3])
    assert model.decision_function(column(10000, 10001)) == pytest.approx([0, 20000], abs=1e-3)


def test_values_near_overflow():
    rows, expected = column(-20, -10, 10, 20), np.array([-(2.0**21), -1, 1, 2**21])
    for model in NuSVC(nu=0.25), SVR(epsilon=0), NuSVR():
        model.set_params(kernel="poly", gamma=1, degree=21)
        model.fit(rows, np.sign(expected) if is_classifier(model) else expected)
        np.testing.assert_allclose(scores(model, rows), expected, rtol=1e-5, atol=2e-3)


@every_learner
def test_overflow_is_an_error(learner):
    rows, targets = column(-20, -15, 10, 20), [0, 0, 1, 1]
    with pytest.raises(ValueError, match="Scale the features"):
        learner(kernel="poly", gamma=1, degree=121).fit(rows, targets)
    with pytest.raises(ValueError, match="Scale the features"):
        learner(kernel="poly", gamma=0.01).fit(rows, targets).predict([[1e200]])


@every_learner
def test_an_asymmetric_kernel_matrix_is_refused(learner):
    with pytest.raises(ValueError, match="not symmetric"):
        learner(kernel="precomputed").fit([[4, 1, 0], [1, 4, 3], [1, 0, 4]], [0, 1, 0])


@every_machine
def test_the_step_limit_warns(learner):
    with pytest.warns(ConvergenceWarning, match="after 3 steps"):
        assert learner(max_iter=3).fit(X, y).fit_status_ == 1


@pytest.mark.parametrize("C", [0.1, 0.03, 0.7 / 9])
def test_an_alpha_within_rounding_of_its_bound_is_not_free(C):
    rows, signs = column(-0.1, -0.2, -0.3, 0.1, 0.2, 0.3, 0.4, 0.5), np.repeat([-1, 1], [3, 5])
    weights = np.where(signs < 0, 8 / 6, 8 / 10)
    model = SVR(kernel="linear", C=C).fit(rows, signs, weights)
    assert model.intercept_ == pytest.approx([-0.2 * C])


def test_a_class_without_weight_is_never_predicted():
    model = NuSVC(kernel="linear").fit(column(*range(6)), [0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 1, 1])
    assert model.predict(column(*range(6))).tolist() == [1, 1, 1, 1, 2, 2]


def test_tied_votes_go_to_the_larger_score():
    model = NuSVC(kernel="linear").fit(X, y)
    queries = np.random.default_rng(0).uniform(0, 10, (1000, 64))
    confidences = model.decision_function(queries)
    assert (confidences.round() == 1).all(axis=1).any()
    assert np.array_equal(model.predict(queries), confidences.argmax(axis=1))


def test_an_infeasible_nu_names_the_classes_and_the_limit():
    labels = np.repeat(["a", "b", "c"], [10, 90, 20])
    with pytest.raises(ValueError, match=r"infeasible.* classes a and b\. .* at most 0\.2,"):
        NuSVC(nu=0.21).fit(X, labels)
    NuSVC(nu=0.2).fit(X, labels)
    NuSVC(nu=0.9, class_weight="balanced").fit(X, labels)


@pytest.mark.parametrize(
    "model",
    [
        *(learner(nu=nu) for learner in MACHINES[1:] for nu in (0, 1.1, np.nan)),
        *(SVR(epsilon=-1), SVR(C=0), NuSVR(C=np.inf)),
    ],
    ids=str,
)
def test_unusable_parameters_are_named(model):
    with pytest.raises(ValueError, match=r"^(nu|epsilon|C) must be"):
        model.fit(X, y)


def test_a_continuous_target_points_to_the_regressors():
    for fit in SVC().fit, GridSearchCV(SVC(), {"C": [1]}).fit:
        with pytest.raises(ValueError, match=r"(?s)Unknown label type: continuous.*dualform\.SVR"):
            fit(X, y + 0.5)


@every_learner
def test_models_are_saved_and_pickled(learner, tmp_path):
    model = make_pipeline(StandardScaler(), learner(kernel="sigmoid", gamma=1e-3)).fit(X, y)
    save_model(model, tmp_path / "model")
    for copy in load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(scores(copy, X), scores(model, X))


@pytest.mark.parametrize(
    ("learner", "grid"),
    [
        (SVC, {"C": [1, 10]}),
        (SVR, {"C": [0.1, 1], "epsilon": [0.01, 0.3]}),
        (NuSVR, {"C": [0.1, 1], "nu": [0.2, 0.6]}),
        (NuSVC, {"nu": [0.4, 0.6]}),
        (OneClassSVM, {"nu": [0.2, 0.6]}),
        (KernelRidge, {"alpha": [1, 10], "fit_intercept": [False, True]}),
    ],
)
def test_a_search_over_four_kernels_is_batched_and_scores_as_single_fits(
    learner, grid, monkeypatch
):
    grid = grid | {"kernel": ["linear", "poly", "rbf", "sigmoid"]}
    rows, targets = X[:60] / 16, y[:60] * 2 % 3 - 1
    options = {"cv": 3, "refit": False, "error_score": "raise"}
    options |= {"scoring": "accuracy"} if learner is OneClassSVM else {}
    model, weights = exact(learner, gamma=0.02), 1.0 + np.arange(60) % 2
    expected = model_selection.GridSearchCV(model, grid, **options)
    expected.fit(rows, targets, sample_weight=weights)
    monkeypatch.delattr("dualform.learners.base.KernelLearner._fit")
    found = GridSearchCV(model, grid, **options).fit(rows, targets, sample_weight=weights)
    np.testing.assert_allclose(
        found.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"], atol=1e-6
    )
