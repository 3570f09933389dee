"""The metrics as the basis of a choice, and in the saved study."""

import numpy as np
import pytest
from sklearn import metrics as oracle
from sklearn.datasets import make_blobs, make_classification
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC as OracleSVC

from dualform import SVC, KernelRidgeClassifier, compare, load_study, run_study
from dualform.splits.runs import TEST
from dualform.targets.calibration import Calibration
from dualform.targets.scores import Meaning, Scores

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def by_scikit_learn(truth, predicted, scores):
    is_binary = scores.shape[1] == 1
    columns = {1: scores[:, 0]} if is_binary else {c: scores[:, c] for c in np.unique(truth)}
    return {
        "error": 100 - 100 * oracle.accuracy_score(truth, predicted),
        "balanced-error": 100 - 100 * oracle.balanced_accuracy_score(truth, predicted),
        "auc": np.mean([oracle.roc_auc_score(truth == c, own) for c, own in columns.items()]),
        "f1": oracle.f1_score(truth, predicted, average="binary" if is_binary else "macro"),
    }


def uneven(classes):
    weights = [0.8, 0.2] if classes == 2 else [0.6, 0.25, 0.15]
    return make_classification(
        160, 6, n_informative=4, n_classes=classes, weights=weights, flip_y=0.1, random_state=1
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("metric", ["error", "balanced-error", "auc", "f1"])
def test_a_study_chooses_and_scores_as_plain_refitting_does(metric, classes, tmp_path):
    (X, y), gammas = uneven(classes), [0.003, 0.1, 3]
    methods = {"m": (KernelRidgeClassifier(), {"gamma": gammas})}
    options = {"runs": 2, "folds": 3, "scale": "none", "stratify": True, "out": tmp_path}
    run_study(X, y, methods=methods, metric=metric.upper().replace("-", "_"), **options)
    result = load_study(tmp_path)
    method, tested = result._results.methods["m"], []

    def judged(truth, scores):
        predicted = scores.argmax(axis=1) if classes > 2 else (scores > 0) * 1
        return by_scikit_learn(truth, predicted, scores.reshape(len(truth), -1))

    for run, split in enumerate(method.splits):
        train, test, found = split != TEST, split == TEST, []
        for gamma in gammas:
            model, folds = KernelRidgeClassifier(gamma=gamma), PredefinedSplit(split[train])
            inner = cross_val_predict(
                model, X[train], y[train], cv=folds, method="decision_function"
            )
            final = model.fit(X[train], y[train]).decision_function(X)
            parts = (y[train], final[train]), (y[train], inner), (y[test], final[test])
            found.append([judged(*part) for part in parts])
            if gamma == gammas[method.chosen[run]]:
                assert np.allclose(method.scores(run)[test].squeeze(), final[test], atol=1e-6)
                assert classes > 2 or np.allclose(method.scores(run)[train, 0], inner)
        values = np.array([[part[metric] for part in parts] for parts in found])
        np.testing.assert_allclose(method.values[:, run], values.T, atol=1e-9)
        assert method.chosen[run] == np.argmax(method.metric.sign * values[:, 1].round(9))
        tested.append(found[method.chosen[run]][2])
    assert result.summary["metric"] == metric
    for name in tested[0]:
        spread = result.summary["methods"]["m"]["selected"]["scores"][name]
        values = [each[name] for each in tested]
        assert spread == pytest.approx({"mean": np.mean(values), "std": np.std(values, ddof=1)})


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("job", [run_study, compare])
def test_the_log_loss_is_of_probabilities_that_the_folds_calibrated(job, classes):
    (X, y), gammas = uneven(classes), [0.003, 0.1, 3]
    methods = {"m": (KernelRidgeClassifier(), {"gamma": gammas})}
    result = job(X, y, methods=methods, metric="log-loss", runs=1, folds=3, scale="none")
    method, losses = result._results.methods["m"], []
    train, test = method.splits[0] != TEST, method.splits[0] == TEST
    for gamma in gammas:
        model, folds = KernelRidgeClassifier(gamma=gamma), PredefinedSplit(method.splits[0][train])
        inner = cross_val_predict(model, X[train], y[train], cv=folds, method="decision_function")
        final = model.fit(X[train], y[train]).decision_function(X[test])
        inner, final = (Scores(s.reshape(len(s), -1), Meaning.MARGINS) for s in (inner, final))
        calibration = Calibration.fit(inner, y[train])
        parts = (y[train], inner), (y[test], final)
        losses.append([oracle.log_loss(truth, calibration.probabilities(s)) for truth, s in parts])
    assert method.chosen[0] == np.argmin(losses, axis=0)[0]
    found = result.summary["methods"]["m"]["selected"]["scores"]["log-loss"]["mean"]
    assert found == pytest.approx(losses[method.chosen[0]][1], abs=1e-4)


def test_test_labels_change_no_grid_no_choice_and_no_score():
    X, y = uneven(2)
    options = {"methods": "svm-tuned,knn", "metric": "auc", "folds": 2}
    first, second = (
        run_study(X[:80], y[:80], test=(X[80:], labels), **options)._results
        for labels in (y[80:], 1 - y[80:])
    )
    for name, method in first.methods.items():
        assert method.grid == second.methods[name].grid
        for part in ("chosen", "scores"):
            assert np.array_equal(method.arrays[part], second.methods[name].arrays[part])
    assert {params["class_weight"] for params in first.methods["svm-tuned"].grid} == {
        None,
        "balanced",
    }


def test_f1_is_of_the_rare_class_when_the_labels_are_words():
    X, y = uneven(2)
    words, numbers = (
        run_study(X, labels, methods="knn", metric="f1", runs=1).summary["methods"]["knn"]
        for labels in (np.array(["stayed", "left"])[y], y)
    )
    for name, spread in numbers["selected"]["scores"].items():
        assert words["selected"]["scores"][name] == pytest.approx(spread)


def test_an_undefined_auc_is_refused_if_it_must_choose_and_null_otherwise():
    X, y = uneven(2)
    options = {"methods": "knn", "test": (X[y == 0][:5], y[y == 0][:5])}
    scores = run_study(X, y, **options).summary["methods"]["knn"]["selected"]["scores"]
    assert scores["auc"] == {"mean": None, "std": None}
    with pytest.raises(ValueError, match="only one class"):
        run_study(X, y, metric="auc", **options)
    with pytest.raises(
        ValueError, match="error, balanced-error, auc, f1 or log-loss, not 'recall'"
    ):
        run_study(X, y, metric="recall")


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize("kind", [OracleSVC, SVC])
def test_pair_scores_are_not_taken_for_class_scores(kind, classes):
    X, y = make_blobs(150, centers=classes, cluster_std=3, random_state=0)
    model = make_pipeline(kind(decision_function_shape="ovo"))
    method = run_study(X, y, methods={"m": model}, runs=1)._results.methods["m"]
    assert np.array_equal(method.arrays["margins"] > 0, method.held_out == y)
    assert len(np.unique(method.arrays["margins"])) > 20


def test_baselines_are_labelled_and_take_sparse_rows():
    from scipy import sparse

    X, y = uneven(2)
    methods = {"logistic": None, "forest": {"n_estimators": 5}, "boosting": {"max_depth": 1}}
    result = run_study(
        sparse.csr_array(np.pad(X, [(0, 0), (0, 60)])), y, methods=methods, runs=1, folds=2
    )
    assert repr(result).count("(scikit-learn)") == 3
