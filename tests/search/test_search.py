"""Our search against scikit-learn's, which refits the same learners one by one."""

import pickle
import warnings
from contextlib import contextmanager
from inspect import signature

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import loguniform
from sklearn import model_selection as theirs
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, TargetEncoder
from sklearn.svm import SVC as OracleSVC

from dualform import (
    SVC,
    SVR,
    GridSearchCV,
    KernelNeighborsClassifier,
    KernelPerceptron,
    KernelRidge,
    KernelRidgeClassifier,
)
from dualform.kernels import Gaussian
from dualform.search import batches, judging
from dualform.search.searches import RandomizedSearchCV
from dualform.search.validation import cross_val_score, cross_validate
from dualform.selection import execute

LEARNERS = [
    (SVC(tol=1e-9), {"C": [5, 0.3], "gamma": ["scale", 0.5]}),
    (SVC(tol=1e-9, C=2), [{"kernel": ["linear"]}, {"class_weight": ["balanced", {"b": 3}]}]),
    (KernelPerceptron("poly", coef0=1), {"degree": [1, 2, 3], "max_iter": [4, 1]}),
    (KernelRidgeClassifier(kernel=Gaussian(1)), {"kernel__gamma": [0.1, 1], "alpha": [0.1, 1]}),
    (KernelNeighborsClassifier(), {"n_neighbors": [1, 4], "weights": ["uniform", "distance"]}),
]
SPLITTERS = [
    3,
    theirs.ShuffleSplit(2, train_size=0.5, test_size=0.3, random_state=0),
    theirs.GroupKFold(2),
    theirs.TimeSeriesSplit(2),
    [(np.arange(60)[::-1], np.arange(30, 70)), (np.arange(70) < 45, np.arange(70) >= 45)],
]


def own_scorer(model, X, y, sample_weight=None):
    learner = model[-1] if isinstance(model, Pipeline) else model
    return {"acc": model.score(X, y, sample_weight=sample_weight), "d": learner.n_features_in_}


SCORERS = [
    None,
    "balanced_accuracy",
    {"acc": "accuracy", "f": make_scorer(fbeta_score, beta=2, average="macro")},
    own_scorer,
]


def table(seed=0, n_classes=3):
    X, y = make_classification(70, 5, n_informative=3, n_classes=n_classes, random_state=seed)
    return X * [1, 3, 0.2, 1, 1], np.array(list("abc"))[y]


def prefixed(grid):
    parts = grid if isinstance(grid, list) else [grid]
    return [{f"m__{name}": values for name, values in part.items()} for part in parts]


@contextmanager
def counting(module, name):
    calls, original = [], getattr(module, name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, name, lambda *a, **k: calls.append(1) or original(*a, **k))
        yield calls


def assert_same_search(estimator, grid, X, y, fit=None, singly=0, atol=1e-12, **options):
    """`singly` fits may take the slow route."""
    kind = RandomizedSearchCV if "n_iter" in options else GridSearchCV
    with counting(batches, "_fit_and_score") as calls:
        ours = kind(estimator, grid, **options).fit(X, y, **fit or {})
    assert len(calls) == singly
    plain = getattr(theirs, kind.__name__)(estimator, grid, **options).fit(X, y, **fit or {})
    assert list(ours.cv_results_) == list(plain.cv_results_)
    assert vars(ours).keys() >= {name for name in vars(plain) if name[0] != "_"}
    for key, expected in plain.cv_results_.items():
        found = ours.cv_results_[key]
        assert (type(found), np.shape(found)) == (type(expected), np.shape(expected))
        if key.startswith("param"):
            assert repr(found) == repr(expected)
        elif key.startswith("rank_"):  # Rounding may settle a tie otherwise.
            means = plain.cv_results_[key.replace("rank", "mean", 1)]
            assert not (np.diff(means[np.argsort(found)]) > atol).any()
        elif not key.endswith("_time"):
            np.testing.assert_allclose(found, expected, atol=atol, err_msg=key)
    if ours.refit:
        assert ours.best_index_ == plain.best_index_
        assert ours.best_score_ == pytest.approx(plain.best_score_, abs=atol)
        assert np.array_equal(ours.predict(X), plain.predict(X))
    return ours


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=30)
@given(
    st.sampled_from(LEARNERS),
    st.sampled_from(SPLITTERS),
    st.sampled_from(SCORERS),
    st.tuples(*[st.booleans()] * 3),
    st.integers(2, 3),
    st.integers(0, 1000),
)
def test_it_equals_refitting(method, cv, scoring, switches, n_classes, seed):
    (estimator, grid), (scaled, weighted, with_train) = method, switches
    X, y = table(seed, n_classes)
    fit = {"groups": np.arange(70) // 3}
    if weighted and isinstance(estimator, SVC):
        weights = np.random.default_rng(seed).choice([0, 0.5, 1, 1, 2], 70)
        names = ["m__sample_weight", "s__sample_weight"] if scaled else ["sample_weight"]
        fit |= dict.fromkeys(names, weights)
    if scaled:
        estimator, grid = Pipeline([("s", StandardScaler()), ("m", estimator)]), prefixed(grid)
    refit = True if scoring in (None, "balanced_accuracy") else "acc"
    options = {"cv": cv, "scoring": scoring, "refit": refit, "return_train_score": with_train}
    assert_same_search(estimator, grid, X, y, fit, **options)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@settings(max_examples=12)
@given(
    st.sampled_from(["linear", "rbf"]),
    st.sampled_from([20, 150, 1000]),
    st.booleans(),
    st.booleans(),
    st.integers(0, 1000),
)
def test_a_step_limit_gives_the_scores_of_separate_fits(kernel, steps, regress, scaled, seed):
    X, y = make_classification(240, 5, flip_y=0.3, random_state=seed)
    estimator = (SVR if regress else SVC)(kernel=kernel, max_iter=steps)
    grid = {"C": [0.1, 1, 10, 100]}
    if scaled:
        estimator, grid = Pipeline([("s", StandardScaler()), ("m", estimator)]), prefixed(grid)
    assert_same_search(
        estimator, grid, X, y, atol=1e-9, cv=2, scoring=None if regress else "roc_auc"
    )


@pytest.mark.parametrize(
    "learner",
    [
        SVC(tol=1e-9),
        SVC(tol=1e-9, probability=True, random_state=np.random.RandomState(0)),
        KernelNeighborsClassifier(),
    ],
    ids=["svm", "svm-with-probabilities", "neighbours"],
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_scorers_of_scores_and_probabilities(learner, n_classes):
    scoring = ["neg_log_loss"] * hasattr(learner, "predict_proba")
    scoring += ["roc_auc" if n_classes == 2 else "top_k_accuracy"]
    grid = {"gamma": [0.1, 0.3]} | ({"C": [3, 1]} if isinstance(learner, SVC) else {})
    options = {"scoring": scoring, "refit": False, "cv": 3, "atol": 1e-6}
    assert_same_search(learner, grid, *table(1, n_classes), **options)


def test_it_scores_as_scikit_learns_svm():
    X, y = table()
    grid = {"svc__C": [0.1, 1, 100], "svc__gamma": [0.05, 0.5]}
    ours = GridSearchCV(make_pipeline(StandardScaler(), SVC(tol=1e-7)), grid).fit(X, y)
    peer = make_pipeline(StandardScaler(), OracleSVC(tol=1e-7, break_ties=True))
    expected = theirs.GridSearchCV(peer, grid).fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], expected)


class Counted(TransformerMixin, BaseEstimator):
    """It has no fitted attribute, as users' steps often have not."""

    fits = 0

    def __init__(self, factor=1):
        self.factor = factor

    def fit(self, X, y=None):
        Counted.fits += 1
        return self

    def transform(self, X):
        return X * self.factor


def test_steps_are_fitted_once_for_each_fold_and_setting_and_batches_are_whole(monkeypatch):
    sizes, original = [], execute.Batch
    monkeypatch.setattr(
        execute, "Batch", lambda *a: sizes.append((len(a[1]), len(a[2]))) or original(*a)
    )
    grid, Counted.fits = {"C": [1, 10, 100], "gamma": [0.1, 1]}, 0
    GridSearchCV(SVC(), grid, cv=4, refit=False).fit(*table())
    assert sizes == [(4, 3)] * 2
    sizes.clear()
    pipeline = Pipeline([("c", Counted()), ("m", SVC())])
    GridSearchCV(pipeline, prefixed(grid)[0] | {"c__factor": [1, 2]}, cv=4).fit(*table())
    assert (Counted.fits, sizes) == (2 * 4 + 1, [(1, 3)] * 16)


def test_a_frame_with_text_and_a_step_that_cross_fits():
    X, y = table(2, 2)
    frame = pd.DataFrame(X).add_prefix("x").assign(town=[f"t{row % 7}" for row in range(70)])
    encoder = (
        TargetEncoder(cv=2, shuffle=False)
        if tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9)
        else TargetEncoder(cv=theirs.KFold(2))
    )
    steps = make_column_transformer((encoder, ["town"]), remainder=StandardScaler())
    pipeline, grid = make_pipeline(steps, SVC(tol=1e-9)), {"svc__C": [1, 10]}
    with sklearn.config_context(transform_output="pandas"), warnings.catch_warnings():
        warnings.simplefilter("error")
        found = assert_same_search(
            pipeline, grid, frame, pd.Series(y), scoring="roc_auc", return_train_score=True, cv=2
        )
    assert list(found.feature_names_in_) == list(frame)


def test_sparse_rows_lists_and_kernel_matrices():
    X, y = table()
    wide, grid = sparse.csr_array(np.pad(X, [(0, 0), (0, 200)])), {"C": [1, 10]}
    assert_same_search(SVC(tol=1e-9), grid, wide, y, cv=2)
    assert_same_search(make_pipeline(Counted(), SVC(tol=1e-9)), {"svc__C": [1, 9]}, wide, y, cv=2)
    assert_same_search(SVC(tol=1e-9), grid, X.tolist(), y.tolist(), cv=2)
    given_kernel = SVC(kernel="precomputed", tol=1e-9)
    assert_same_search(given_kernel, grid, Gaussian(0.2)(X), y, singly=4, cv=2)


def test_other_estimators_and_swapped_steps():
    pipeline = Pipeline([("s", StandardScaler()), ("m", LogisticRegression())])
    grid = [
        {"m__fit_intercept": [True, False]},
        {"m": [SVC(tol=1e-9)], "m__C": [1, 10], "s": ["passthrough", MinMaxScaler()]},
    ]
    assert_same_search(pipeline, grid, *table(), singly=2 * 3, cv=3)
    assert_same_search(pipeline, grid[0], *table(), singly=2 * 3, cv=3)


def test_a_failure_costs_only_its_own_candidates():
    X, y = table()
    grid = [{"C": [-1, 1]}, {"kernel": ["poly"], "degree": [900], "gamma": [10]}]
    with pytest.warns(FitFailedWarning), pytest.warns(UserWarning, match="non-finite"):
        found = assert_same_search(SVC(tol=1e-9), grid, X, y, singly=2 * 3, cv=3)
    assert np.isnan(found.cv_results_["mean_test_score"]).tolist() == [True, False, True]
    with pytest.raises(ValueError, match=r"^C must be"):
        GridSearchCV(SVC(), grid, error_score="raise").fit(X, y)
    with pytest.raises(ValueError, match="Invalid parameter 'depth'"):
        GridSearchCV(SVC(), [{"C": [1]}, {"depth": [1]}]).fit(X, y)
    with pytest.raises(ValueError, match="NaN"):
        GridSearchCV(SVC(), {"C": [1]}).fit(X * np.nan, y)


@pytest.mark.filterwarnings("ignore")
def test_odd_folds_are_fitted_singly():
    X, y = table()
    rows = np.arange(70)
    cv = [(rows[y == "a"], rows), (rows % 50, rows[50:]), (rows[y != "a"], rows)]
    assert_same_search(SVC(tol=1e-9), {"C": [1, 9]}, X, y, singly=4, cv=cv, error_score=-1)
    grid = {"n_neighbors": [1, 60]}
    assert_same_search(KernelNeighborsClassifier(), grid, X, y, singly=4, cv=2, error_score=0)


def test_a_solver_that_stops_early_says_so():
    with pytest.warns(ConvergenceWarning):
        GridSearchCV(SVC(max_iter=2), {"C": [10]}, refit=False).fit(*table())


def test_it_clones_pickles_nests_and_ignores_the_number_of_threads(capsys):
    X, y = table()
    estimator, grid = make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.1, 10]}
    one = GridSearchCV(estimator, grid, n_jobs=1, refit=lambda results: 1, verbose=2).fit(X, y)
    assert capsys.readouterr().out.count("svc__C=10") == 5
    two = pickle.loads(pickle.dumps(clone(GridSearchCV(estimator, grid, n_jobs=2)).fit(X, y)))
    assert np.array_equal(*(each.cv_results_["mean_test_score"] for each in (one, two)))
    assert np.array_equal(one.decision_function(X), two.decision_function(X))
    nested = [kind(estimator, grid, cv=2) for kind in (GridSearchCV, theirs.GridSearchCV)]
    assert np.array_equal(*(theirs.cross_val_score(each, X, y, cv=2) for each in nested))


def test_metadata_routing():
    X, y = table()
    fit = {"sample_weight": 1.0 + np.arange(70) % 3, "groups": np.arange(70) % 4}
    with sklearn.config_context(enable_metadata_routing=True):
        model = SVC(tol=1e-9).set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=True)
        assert_same_search(model, {"C": [1, 10]}, X, y, fit, cv=theirs.GroupKFold(2))


@pytest.mark.parametrize(
    ("learner", "n_classes", "names"),
    [
        (SVC(tol=1e-9), 2, ["roc_auc", "average_precision", "f1", "matthews_corrcoef"]),
        (SVC(tol=1e-9, probability=True), 3, ["neg_log_loss", "roc_auc_ovr", "recall_macro"]),
        (KernelNeighborsClassifier(), 2, ["roc_auc", "neg_brier_score", "balanced_accuracy"]),
        (KernelPerceptron(), 2, ["average_precision", "precision"]),
        (SVR(tol=1e-9), 0, ["r2", "neg_root_mean_squared_error", "neg_median_absolute_error"]),
        (KernelRidge(kernel="rbf"), 0, ["explained_variance", "neg_mean_absolute_error"]),
    ],
)
@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler(), Counted()], ids=repr)
def test_named_scorers_are_never_called(learner, n_classes, names, scaler, monkeypatch):
    X, y = table(3, max(2, n_classes))
    y = np.unique(y, return_inverse=True)[1] if n_classes else X[:, 0] * X[:, 1]
    y = np.column_stack([y, X[:, 2]]) if isinstance(learner, KernelRidge) else y
    X[:, 4] = 0.1  # Rounding gives a constant column some variance.
    grid = {"m__gamma": [0.1, 0.3]} | ({"m__C": [1, 3]} if hasattr(learner, "C") else {})
    options = {"scoring": names, "refit": False, "cv": 2, "return_train_score": True}
    monkeypatch.setattr(judging, "_CELLS_WAITING", 400)
    with counting(judging, "_score") as calls:
        pipeline = Pipeline([("s", scaler), ("m", learner)])
        assert_same_search(pipeline, grid, X, y, atol=1e-5, **options)
    assert not calls


@pytest.mark.filterwarnings("ignore")
def test_a_score_that_is_not_defined_on_a_fold_is_the_scorers_own():
    X, y = table(0, 2)
    rows = np.arange(70)
    cv = [(rows[20:], rows[:20]), (rows[20:], rows[:20][y[:20] == "a"])]
    found = assert_same_search(SVC(), {"C": [1]}, X, y, cv=cv, scoring="roc_auc", refit=False)
    assert np.isnan([found.cv_results_[f"split{k}_test_score"][0] for k in (0, 1)]).tolist() == [
        0,
        1,
    ]


@pytest.mark.parametrize("seed", [0, 1])
def test_a_random_search_draws_scikit_learns_candidates(seed):
    space = {"svc__C": loguniform(0.1, 100), "svc__gamma": loguniform(0.01, 1)}
    space = [space, {"svc__C": loguniform(0.1, 10), "svc__kernel": ["linear"]}]
    pipeline = make_pipeline(StandardScaler(), SVC(tol=1e-9))
    options = {"n_iter": 6, "random_state": seed, "cv": 3, "scoring": "f1_macro"}
    found = assert_same_search(pipeline, space, *table(seed), **options)
    assert pickle.loads(pickle.dumps(found)).best_params_ == found.best_params_


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=20)
@given(
    st.sampled_from([SVC(tol=1e-9), KernelNeighborsClassifier(), LogisticRegression()]),
    st.sampled_from(SPLITTERS),
    st.sampled_from(SCORERS),
    st.tuples(*[st.booleans()] * 4),
)
def test_cross_validation_equals_scikit_learns(learner, cv, scoring, switches):
    (X, y), (scaled, weighted, with_train, with_more) = table(4), switches
    estimator = Pipeline([("s", StandardScaler()), ("m", learner)]) if scaled else learner
    options = {"cv": cv, "scoring": scoring, "groups": np.arange(70) // 3}
    if weighted and isinstance(learner, SVC):
        options["params"] = {"m__" * scaled + "sample_weight": np.arange(70) % 3}
    if scoring in SCORERS[:2]:
        scores = cross_val_score(estimator, X, y, **options)
        np.testing.assert_allclose(scores, theirs.cross_val_score(estimator, X, y, **options))
    options |= dict.fromkeys(["return_estimator", "return_indices"], with_more)
    ours, plain = (
        each(estimator, X, y, return_train_score=with_train, **options)
        for each in (cross_validate, theirs.cross_validate)
    )
    assert list(ours) == list(plain)
    for key in (key for key in plain if key.startswith(("test_", "train_"))):
        np.testing.assert_allclose(ours[key], plain[key])
    if with_more:
        np.testing.assert_equal(ours["indices"], plain["indices"])
        for one, other in zip(ours["estimator"], plain["estimator"], strict=True):
            found = pickle.loads(pickle.dumps(one)).decision_function(X)
            np.testing.assert_allclose(found, other.decision_function(X), atol=1e-6)


@pytest.mark.parametrize(
    "ours", [GridSearchCV, RandomizedSearchCV, cross_validate, cross_val_score]
)
def test_the_signatures_are_scikit_learns(ours):
    found, expected = (
        [(p.name, p.kind, repr(p.default)) for p in signature(each).parameters.values()]
        for each in (ours, getattr(theirs, ours.__name__))
    )
    assert found == expected


def test_a_released_pickle_finds_its_class():
    assert pickle.loads(b"cdualform.selection.search\nGridSearchCV\n.") is GridSearchCV
