"""The method svm-local, in a study, in `train` and in `compare`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reference.plans import plan_for
from sklearn.metrics import log_loss, recall_score
from typer.testing import CliRunner

from dualform import SVC, LocalClassifier, compare, load_model, run_study, train, write_report
from dualform.cli.main import app
from dualform.errors import DualformWarning
from dualform.methods import catalogue, presets
from dualform.methods.local_svm import TunedLocalSVC

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")
SMALL = {"svm-local": {"cell_size": 200}}


def chessboard(rows, classes=2, seed=0):
    X = np.random.default_rng(seed).uniform(0, 6, size=(rows, 2))
    return X, X.astype(int).sum(axis=1) % classes


def test_it_is_a_local_classifier_with_a_setting_that_beats_the_default():
    (X, y), (queries, truth) = chessboard(1500), chessboard(1000, seed=1)
    shared = {"cell_size": 300, "random_state": 0}
    tuned = TunedLocalSVC(**shared).fit(X, y)
    plain = LocalClassifier(SVC(**tuned.best_params_), **shared).fit(X, y)
    assert np.array_equal(tuned.decision_function(queries), plain.decision_function(queries))
    default = LocalClassifier(SVC(), **shared).fit(X, y)
    assert tuned.score(queries, truth) > default.score(queries, truth) + 0.02


def test_the_metric_decides_on_class_weights():
    random = np.random.default_rng(0)
    y = random.random(2000) < 0.08
    X = random.normal(size=(2000, 2)) + y[:, None]
    by_error, balanced = (
        TunedLocalSVC(cell_size=400, gamma=0.1, metric=metric, random_state=0).fit(X, y)
        for metric in ("error", "balanced-error")
    )
    assert (by_error.best_params_["class_weight"], balanced.best_params_["class_weight"]) == (
        None,
        "balanced",
    )
    assert recall_score(y, balanced.predict(X)) > 0.5 > recall_score(y, by_error.predict(X))


@pytest.mark.parametrize("classes", [2, 3])
def test_neither_threads_nor_test_labels_change_a_prediction(classes):
    (X, y), (queries, truth) = chessboard(900, classes), chessboard(300, classes, seed=1)
    honest, blind = (
        run_study(X, y, test=(queries, labels), methods=SMALL, folds=2, n_jobs=jobs)
        for labels, jobs in ((truth, 1), (truth[::-1], 2))
    )
    assert honest.summary["methods"]["svm-local"]["selected"]["test_error"]["mean"] < 20
    assert honest.summary["methods"]["svm-local"]["selected"]["scores"]["auc"]["mean"] > 0.9
    finals = [each._results.methods["svm-local"].arrays["final"] for each in (honest, blind)]
    assert np.array_equal(*finals)


@pytest.mark.parametrize("method", ["svm-local", "learned"])
def test_train_calibrates_on_whole_groups(method, tmp_path, monkeypatch):
    """The labels are noise, which only the near copies in a row's own group give away."""
    monkeypatch.chdir(tmp_path)
    random, groups = np.random.default_rng(0), np.repeat(range(60), 4)
    rows = random.normal(size=(60, 3))[groups] + random.normal(size=(240, 3)) / 100
    frame = pd.DataFrame(rows, columns=list("abc")).assign(patient=groups, label=groups % 2)
    frame.to_csv("visits.csv", index=False)
    command = f"train visits.csv --group patient --method {method} --out m.model"
    assert "Warning" not in CliRunner().invoke(app, command, catch_exceptions=False).stderr
    chances = load_model("m.model").predict_proba(random.normal(size=(200, 3)))
    assert log_loss(np.arange(200) % 2, chances) < 0.75


@pytest.mark.parametrize("method", ["svm-local", "learned"])
def test_calibrating_three_classes_gives_sound_probabilities(method, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1200, 2)), columns=list("ab"))
    labels = np.digitize(frame.a + random.normal(size=1200) / 2, [-0.5, 0.5])
    frame.assign(label=labels)[:200].to_csv("rows.csv", index=False)
    CliRunner().invoke(app, f"train rows.csv --method {method} --calibrate --out m.model")
    chances = load_model("m.model").predict_proba(frame[200:])
    assert log_loss(labels[200:], chances) < 0.72


def test_a_very_common_row_counts_with_all_of_its_copies():
    random = np.random.default_rng(0)
    X = random.normal(size=(10_000, 3)) * (random.random((10_000, 1)) < 0.2)
    y = np.where(
        X.any(axis=1), X[:, 0] + random.normal(size=10_000) / 4 > 0, random.random(10_000) < 0.01
    )
    model = train(X, y, method="svm-local", grid={"cell_size": 1000})
    assert model.predict_proba(np.zeros((1, 3)))[0, 1] == pytest.approx(0.01, abs=0.012)


def test_the_report_explains_it(tmp_path):
    write_report(run_study(*chessboard(500), methods=SMALL, folds=2, runs=2, out=tmp_path))
    assert "A query gets the answer of its cell" in (tmp_path / "report.html").read_text("utf-8")


def test_train_saves_it_with_sound_probabilities(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (X, y), (queries, truth) = chessboard(2000, 3), chessboard(1000, 3, seed=1)
    pd.DataFrame(X, columns=["a", "b"]).assign(label=y).to_parquet("t.parquet")
    command = "train t.parquet --method svm-local --grid cell_size=300 --out m"
    said = CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout
    assert "Trained svm-local with gamma=" in said
    model = load_model("m")
    assert len(model.estimator[-1].estimators_) > 5
    assert model.score(queries, truth) > 0.9 and log_loss(truth, model.predict_proba(queries)) < 0.3


@pytest.mark.parametrize("grid", [{"cell_size": 3}, {"C": -1}, {"gamma": "wide"}])
def test_a_bad_setting_is_refused_before_any_work(grid, tmp_path):
    with pytest.raises(ValueError, match=f"svm-local .*{next(iter(grid))}"):
        run_study(*chessboard(100), methods={"svm-local": grid}, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("rows", "runs", "kernel_methods"),
    [
        (10_000, 50, ["svm-tuned", "learned", "knn"]),
        (25_000, 1, ["svm-tuned", "learned", "knn"]),
        (25_000, 4, ["svm-local", "learned", "knn"]),
        (200_000, 1, ["svm-local", "learned", "knn"]),
        (600_000, 1, ["svm-local", "learned"]),
    ],
)
def test_compare_keeps_the_methods_that_can_finish(rows, runs, kernel_methods):
    design = plan_for(*chessboard(rows), "logistic", runs=runs).design
    usual = presets.default_methods("compare", "classify")
    names, said = presets.methods_that_finish(usual, design)
    assert names == [*kernel_methods, "logistic", "boosting"]
    assert {name for name in usual if name in " ".join(said)} == {*usual} - {*names}


def test_compare_says_that_it_takes_the_place_of_the_exact_svm(monkeypatch, capsys, tmp_path):
    for name in ("svm-tuned", "learned", "knn", "boosting"):
        key = name, "classify"
        monkeypatch.setitem(catalogue.RECIPES, key, replace(catalogue.RECIPES[key], most_rows=50))
    monkeypatch.setattr(presets, "_FEWEST_ROWS_TO_CHANGE", 10)
    with pytest.warns(DualformWarning, match=(sentence := "svm-local takes its place")):
        result = compare(*chessboard(150), runs=1, progress=True, out=tmp_path)
    assert list(result.summary["methods"]) == ["svm-local", "logistic"]
    write_report(result)
    assert sentence in capsys.readouterr().err
    assert sentence in (tmp_path / "report.html").read_text("utf-8")
    asked = compare(*chessboard(150), runs=1, methods={"svm-tuned": {"C": 1, "gamma": 1}})
    assert list(asked.summary["methods"]) == ["svm-tuned"]
