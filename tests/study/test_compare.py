"""`compare`'s own decisions, ids, and a result in a notebook."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from dualform import compare, load_study, run_study, write_report
from dualform.errors import DualformWarning
from dualform.report.study.context import Study

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")
QUICK = {"methods": "knn", "runs": 1}


def table(rows=120, gaps=True):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=rows), "plan": random.choice(["a", "b"], rows)})
    y = np.where(frame.x + (frame.plan == "a") + random.normal(size=rows) / 2 > 1.3, "yes", "no")
    frame.index = [f"{7 * row:03}" for row in range(rows)]
    return frame.assign(x=frame.x.mask(gaps & (np.arange(rows) % 11 == 0))), y


@pytest.fixture(scope="module")
def result():
    return compare(*table(), methods={"knn": None, "logistic": {"C": 1}}, runs=2)


@pytest.mark.parametrize(
    ("sizes", "metric"), [([30, 25], "error"), ([50, 10], "auc"), ([30, 20, 1], "f1")]
)
def test_the_metric_suits_the_classes_however_rare(sizes, metric):
    y = np.repeat(range(len(sizes)), sizes)
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + y[:, None]
    found = compare(X, y, methods="knn")
    assert (found.summary["metric"], found.summary["settings"]["runs"]) == (metric, 10)
    assert len(found._results.warnings) == (min(sizes) == 1)
    assert compare(X, y, metric="balanced-error", **QUICK).summary["metric"] == "balanced-error"


@pytest.mark.parametrize(
    ("rare_rows", "metric", "is_said"),
    [(3, None, True), (3, "balanced-error", True), (3, "error", False), (10, "f1", False)],
)
def test_a_test_set_without_the_rare_class_is_pointed_out(rare_rows, metric, is_said):
    y = np.repeat([0, 1], [60 - rare_rows, rare_rows])
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + y[:, None]
    said = compare(X, y, methods="knn", metric=metric)._results.warnings
    assert any("holds only one class" in sentence for sentence in said) == is_said


def test_labels_that_are_nearly_all_rare_are_refused():
    with pytest.raises(ValueError, match="has 2 rows"):
        compare(np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) // 2, **QUICK)


def test_evident_ids_and_scattered_texts_are_left_out_unless_wanted():
    frame, y = table(300)
    frame = frame.reset_index(names="customer_id").assign(name=[f"n{i // 2}" for i in range(300)])
    frame.insert(0, "row", range(300))
    with pytest.warns(DualformWarning) as said:
        found = compare(frame, y, **QUICK)
    assert ["Left out" in str(each.message) for each in said] == [True] * 3
    assert found.summary["data"]["features"] == 2
    hardest = found.summary["methods"]["knn"]["hardest"]
    assert [row["id"] for row in hardest] == [f"{7 * row['row']:03}" for row in hardest]
    assert compare(frame, y, id="none", **QUICK).summary["data"]["features"] == 5
    assert run_study(frame, y, id="row", **QUICK).summary["data"]["features"] == 2


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("customer", lambda i: f"{1000 + 7 * i}-{chr(65 + i % 26)}{chr(65 + i // 26)}X"),
        ("order", lambda i: f"{977 * i + 4096:x}" if i % 2 else str(977 * i)),
        ("customerid", lambda i: 7919 * i % 100_003),
    ],
    ids=["like a number with a unit", "often all digits", "shuffled numbers"],
)
def test_codes_are_taken_for_ids(name, spell):
    frame, y = table(300)
    found = compare(frame.assign(**{name: list(map(spell, range(300)))}), y, **QUICK)
    assert found.summary["data"]["features"] == 2


def test_a_test_set_brings_its_own_ids():
    frame, y = table()
    frame = frame.reset_index(names="key")
    found = compare(frame[:90], y[:90], test=(frame[90:], y[90:]), id="key", **QUICK)
    assert found.to_frame("predictions")["id"].tolist() == frame.key.tolist()


def test_the_frames_agree_with_each_other_and_with_the_users_table(result):
    frame, y = table()
    rows = result.to_frame("predictions", "knn")
    assert (pd.Series(y, frame.index)[rows["id"]].to_numpy() == rows.label).all()
    tested = rows[rows.is_test]
    areas = [roc_auc_score(own.label, own.score) for _, own in tested.groupby("run")]
    assert result.to_frame("runs", "knn").auc.tolist() == pytest.approx(areas)
    expected = precision_recall_fscore_support(
        tested.label, tested.prediction, average=None, zero_division=np.nan
    )
    classes = result.to_frame("classes", "knn")
    np.testing.assert_allclose([classes.precision, classes.recall], expected[:2])
    confusions = result.to_frame("confusions", "knn").percent_mean
    np.testing.assert_allclose(confusions, 100 - 100 * classes.recall, atol=3)
    assert set(result.to_frame("hardest")["id"]) <= set(frame.index)
    (pair,) = result.to_frame("tests").itertuples()
    means = result.to_frame().set_index("method").auc_mean
    assert pair.lead == pytest.approx(means[pair.better] - means[pair.worse], abs=1e-8)


def test_rows_without_ids_say_how_they_are_counted():
    frame, y = table(gaps=False)
    found = run_study(frame.reset_index(drop=True), y, **QUICK)
    assert "row (from 0)" in found.to_frame("hardest")


def test_the_plots_go_on_the_users_axes(result):
    drawn = {}
    for kind in ("ranking", "roc", "precision-recall", "confusion", "grid"):
        drawn[kind] = Figure().subplots()
        assert result.plot(kind, "knn", ax=drawn[kind]) is drawn[kind] and drawn[kind].has_data()
    means = result.to_frame().set_index("method").auc_mean
    for line in drawn["roc"].lines[:2]:
        area = np.trapezoid(line.get_ydata(), line.get_xdata())
        assert area == pytest.approx(means[line.get_label()], abs=0.005)
    with pytest.raises(ValueError, match="no method 'svm'"):
        result.plot("grid", "svm")
    for ask in result.plot, result.to_frame:
        with pytest.raises(ValueError, match="None of these methods"):
            ask("importances")


def test_test_labels_change_no_metric_calibration_or_flagged_row():
    frame, y = table(160)
    flipped = np.where(y == "yes", "no", "yes")  # The rare class becomes the common one.
    options = {"methods": "learned", "n_jobs": 1}
    first, second = (
        Study(compare(frame[:60], y[:60], test=(frame[60:], labels[60:]), **options)._results)
        for labels in (y, flipped)
    )
    assert first.metric == second.metric and first.positive == second.positive
    chances = [study.methods[0].results.calibrated[0].probabilities for study in (first, second)]
    assert np.array_equal(*chances) and np.ptp(chances[0]) > 0.5


def test_an_unsaved_result_can_be_reported(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, _ = write_report(result)
    assert "Which classifier" in page.read_text("utf-8") and "named by their id" in page.read_text(
        "utf-8"
    )
    assert load_study(page.parent).summary == result.summary


def by_name():
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    texts = OneHotEncoder(), make_column_selector(pattern="plan")
    return make_pipeline(make_column_transformer((numbers, ["x"]), texts), LogisticRegression())


@pytest.mark.parametrize("others", [{}, {"knn": None}])
def test_a_pipeline_gets_the_frame_with_its_names_and_gaps(others):
    frame, y = table()
    found = run_study(frame, y, methods={"m": by_name()} | others, runs=1, impute=bool(others))
    rows = found.to_frame("predictions", "m")
    is_test = rows.is_test.to_numpy()
    expected = by_name().fit(frame[~is_test], y[~is_test]).decision_function(frame[is_test])
    np.testing.assert_allclose(rows.score[is_test], expected)


def test_only_a_pipeline_that_needs_the_frame_gets_it():
    frame, y = table(gaps=False)
    methods = {
        "plain": make_pipeline(StandardScaler(), LogisticRegression()),
        "picky": make_pipeline(FunctionTransformer(lambda f: f[["x"]]), LogisticRegression()),
    }
    said = run_study(frame, y, methods=methods, runs=1)._results.data["preparation"]
    assert said[-1] == "The data frame was given as it is to picky."
    with pytest.raises(ValueError, match="missing"):
        run_study(*table(), methods={"m": by_name(), "knn": None}, impute=False)
