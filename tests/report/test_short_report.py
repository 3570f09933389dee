"""The short report of classes and of a quantity, and the plots that a result offers."""

import re
from pathlib import Path

import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure
from reference.prose import repeated_sentences
from reference.reports import table, words
from sklearn.naive_bayes import GaussianNB

import dualform.report
from dualform import compare, run_study, write_report
from dualform.errors import InputError
from dualform.methods import catalogue
from dualform.methods.recipe import Recipe
from dualform.report.study import reliability
from dualform.report.study.context import Study

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")

ROWS = 400


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, ROWS))
    price = 5000 + 1000 * a + 100 * noise
    price[390] += 3000
    columns = {"a": a, "b": b, "day": np.arange(ROWS) // 2, "shop": np.arange(ROWS) % 40}
    return pandas.DataFrame(
        columns | {"late": np.where(a + noise > 1, "yes", "no"), "price": price}
    )


def compared(frame, label, folder, **options):
    kept = ["a", "b", label, *(options[role] for role in ("time", "group") if role in options)]
    result = compare(frame[kept], label=label, out=folder, **{"runs": 2} | options)
    write_report(folder)
    assert not re.search(r"\b(nan|inf|None)\b", words(folder))
    assert not repeated_sentences(folder / "report.html")
    return result


@pytest.fixture(scope="module")
def of_classes(frame, tmp_path_factory):
    return compared(frame, "late", tmp_path_factory.mktemp("late"), methods="logistic,svm-tuned")


@pytest.fixture(scope="module")
def of_prices(frame, tmp_path_factory):
    return compared(frame, "price", tmp_path_factory.mktemp("price"), methods="linear,knn")


def drawn(result, *arguments):
    return result.plot(*arguments, ax=Figure().subplots())


def test_the_classes_are_counted_over_the_test_rows(of_classes, frame):
    results = of_classes._results
    tested = frame["late"].to_numpy()[(results.arrays["splits"] == -1).nonzero()[1]]
    rows = table(of_classes.folder, f"precision-{results.ranked[0].name}")
    assert [int(row["Test rows"]) for row in rows] == [sum(tested == c) for c in ("no", "yes")]


def test_a_band_of_probabilities_holds_the_share_that_came_true(of_classes):
    study = Study(of_classes._results)
    runs = study.ranked[0].results.calibrated
    pairs = [pair for run in runs for pair in zip(run.probabilities[:, 1], run.truth, strict=True)]
    lowest = [(chance, truth) for chance, truth in pairs if chance < 0.1]
    band = reliability.bands(study, study.ranked[0])[0]
    assert band[:2] == pytest.approx(100 * np.mean(lowest, axis=0))
    assert band.low <= band.found < band.high
    assert tuple(drawn(of_classes, "reliability").lines[-1].get_xydata()[0]) == band[:2]
    assert "checks the probabilities" in words(of_classes.folder)


def test_a_quick_search_plots_the_validation_of_what_it_tried(of_classes):
    method = of_classes._results.methods["svm-tuned"]
    tried = ~np.isnan(method.values[1]).all(axis=0)
    axes = drawn(of_classes, "grid", "svm-tuned")
    heights = np.concatenate([curve.lines[0].get_ydata() for curve in axes.containers])
    assert axes.get_ylabel() == "Validation AUC" and not tried.all()
    assert set(heights) <= set(np.nanmean(method.values[1][:, tried], axis=0)) and len(heights) > 3
    assert f"Of the {tried.sum()} settings that a search tried" in words(of_classes.folder)


@pytest.mark.parametrize(
    ("options", "present", "absent"),
    [
        ({"group": "shop"}, ("same 'shop' stay", "splits the groups"), "splits the rows"),
        ({"time": "day"}, ("rows in 'day'", "2 periods of 80 rows", "blocks of time"), "at random"),
    ],
)
def test_the_report_says_how_the_rows_were_split(frame, tmp_path, options, present, absent):
    compared(frame, "late", tmp_path, methods="logistic,knn", **options)
    assert all(words(tmp_path).count(part) == 1 for part in present)
    assert absent not in words(tmp_path)


def test_a_long_report_of_a_forward_split_by_log_loss(frame, tmp_path):
    options = {"time": "day", "metric": "log-loss", "runs": 2, "folds": 2, "out": tmp_path}
    run_study(frame.drop(columns="price"), label="late", methods="logistic,knn", **options)
    write_report(tmp_path)
    text = words(tmp_path)
    for present in ("part for each block of time", "never held out", "The log loss is the mean"):
        assert present in text
    assert not re.search(r"\bnan\b|at random|of run 0|rng\.permutation|same pool", text)


def test_the_lines_of_python_are_shown_when_trees_win(frame, tmp_path):
    methods = {"forest": {"n_estimators": 10}, "svm": {"gamma": 1e6}}
    compared(frame, "late", tmp_path, methods=methods, runs=1)
    assert "RandomForestClassifier(n_estimators=10" in words(tmp_path)


def test_the_coverage_is_that_of_each_runs_own_intervals(of_prices):
    method, held = of_prices._results.ranked[0], []
    for run, tested in enumerate(method.tested):
        low, high = method.calibrations[run].ends(method.test_scores(run), 0.9).T
        held += [a <= truth <= b for a, truth, b in zip(low, tested.truth, high, strict=True)]
    whole, *thirds = (
        float(r["Within the interval (%)"]) for r in table(of_prices.folder, "coverage")
    )
    assert whole == pytest.approx(100 * np.mean(held)) and 80 < whole < 99
    assert np.mean(thirds) == pytest.approx(whole, abs=0.3)


def test_the_worst_row_is_the_planted_one(of_prices, frame):
    worst = table(of_prices.folder, "hardest")[0]
    assert (worst["Row"], float(worst["True"])) == ("390", pytest.approx(frame["price"][390]))
    assert float(worst["True − predicted"]) == pytest.approx(3000, abs=400)


def test_too_few_rows_for_intervals_leave_them_out(frame, tmp_path):
    compared(frame[:10], "price", tmp_path, methods="linear", folds=2)
    assert "worst rows" in words(tmp_path) and "--interval" not in words(tmp_path)


def test_a_study_of_a_quantity_shows_its_drift(frame, tmp_path):
    moved = frame[["a", "day"]].assign(price=frame["price"] + 2000 * (frame["day"] >= 180))
    options = {"time": "day", "methods": "linear", "runs": 1, "folds": 2, "out": tmp_path}
    result = run_study(moved, label="price", **options)
    write_report(tmp_path)
    means = drawn(result, "drift").lines[-1].get_ydata()
    assert abs(means[0]) < 200 and means[-1] > 1800
    assert "in the order of time" in words(tmp_path) and "too low" in words(tmp_path)


def test_a_second_look_leads_the_report(frame, tmp_path):
    dates = pandas.Timestamp("2020-01-01") + pandas.to_timedelta(frame["day"], "D")
    moved = frame[["a"]].assign(date=dates, price=frame["price"] + 4000 * (frame["day"] >= 165))
    compare(moved, label="price", methods="boosting", runs=2, out=tmp_path)
    write_report(tmp_path)
    assert "on the latest rows by 'date'" in words(tmp_path).partition("The methods compared")[0]
    assert "from the test that gave the first figure" in words(tmp_path)


def test_each_task_has_its_own_plots(of_classes, of_prices):
    for kind in ("ranking", "grid", "predictions", "residuals"):
        assert drawn(of_prices, kind).has_data()
    with pytest.raises(InputError, match=r"For a quantity.*'residuals'.*not 'roc'"):
        of_prices.plot("roc")
    with pytest.raises(InputError, match=r"For classes.*'reliability'.*not 'residuals'"):
        of_classes.plot("residuals")
    with pytest.raises(InputError, match="time"):
        of_prices.plot("drift")


def test_a_method_from_outside_is_described_in_both_reports(frame, tmp_path, monkeypatch):
    recipe = Recipe("bayes", "Each column on its own, #as a bell.", lambda context: GaussianNB())
    monkeypatch.setitem(catalogue.RECIPES, (recipe.name, recipe.task), recipe)
    compared(frame, "late", tmp_path / "short", methods="bayes")
    run_study(frame[["a", "late"]], label="late", methods="bayes", runs=1, out=tmp_path / "long")
    write_report(tmp_path / "long")
    assert all(recipe.words[:-1] in words(tmp_path / name) for name in ("short", "long"))


def test_the_reports_know_no_method_that_defines_itself():
    sources = (
        p for p in Path(dualform.report.__file__).parent.rglob("*") if p.suffix in (".py", ".typ")
    )
    named = re.compile(r'svm-(local|invariant|tuned)|"learned"')
    assert [path.name for path in sources if named.search(path.read_text("utf-8"))] == []
