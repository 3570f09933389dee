"""Tables on which a random split, or a careless reading, gives a figure that new rows won't get."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from dualform import DualformWarning, InputError, compare, load_study, run_study, train
from dualform.report.brief.verdict import verdict
from dualform.report.study.context import Study
from dualform.study import cautions

pytestmark = pytest.mark.filterwarnings("ignore::dualform.DualformWarning")
QUICK = {"methods": {"knn": {"n_neighbors": [1, 15]}}, "runs": 3, "n_jobs": 1}
KNN = {"method": "knn", "grid": {"n_neighbors": [1, 15]}, "n_jobs": 1}


@pytest.fixture
def random():
    return np.random.default_rng(0)


def table(X, **columns):
    return pd.DataFrame(X).add_prefix("x").assign(**columns)


def said(job, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DualformWarning)
        return job(*arguments, **options), " ".join(str(each.message) for each in caught)


def expected(result):
    return (result.training if hasattr(result, "training") else result.summary)["expected"]


every_job = pytest.mark.parametrize(
    ("job", "options"),
    [(compare, QUICK), (run_study, QUICK), (train, KNN)],
    ids=["compare", "study", "train"],
)


@every_job
def test_copies_do_not_cross_the_split(job, options, random):
    rows = table(random.normal(size=(150, 2)), label=random.choice(["y", "n"], 150))
    rows = pd.concat([rows] * 4, ignore_index=True)
    result, words = said(job, rows, **options)
    assert 38 < expected(result)["score"] < 62
    assert "copies stay on one side" in words and "guessing" in words
    assert expected(job(rows, group="none", **options))["score"] < 5


@every_job
@pytest.mark.parametrize("flags", [{}, {"id": "patient_id"}])
def test_a_patient_s_rows_stay_together(job, options, flags, random):
    who = np.arange(600) // 4
    rows = table(random.normal(size=(600, 1)), patient_id=50_000 + 7 * who)
    rows["label"] = random.integers(0, 2, 150)[who]
    result, words = said(job, rows, **options, **flags)
    assert 38 < expected(result)["score"] < 62 and "'patient_id'" in words
    split = (result.training if job is train else result.summary)["split"]
    assert split == {"kind": "grouped", "column": "patient_id"}


@pytest.mark.parametrize("method", ["learned", "svm-local"])
def test_a_learner_s_own_held_out_rows_follow_the_groups(method, random):
    X = random.normal(size=(2300, 4))
    y = (X[:, 0] + random.normal(size=2300) > 0) * 1
    who = np.arange(2400) // 8
    rows = table(X[who] + random.normal(0, 0.02, (2400, 4)), patient=who, label=y[who])
    model = train(rows, method=method, group="patient")
    chances = model.predict_proba(table(X[300:]))
    right = np.mean(chances.argmax(axis=1) == y[300:])
    assert chances.max(axis=1).mean() == pytest.approx(right, abs=0.05)
    assert expected(model)["score"] == pytest.approx(100 * (1 - right), abs=6)


def test_one_run_on_groups_is_tested_on_whole_groups(random):
    who = np.arange(1300) // 10
    rows = table(random.normal(size=(130, 2))[who] + random.normal(0, 0.01, (1300, 2)), who=who)
    rows["label"] = random.integers(0, 2, 130)[who]
    methods = {"knn": {"n_neighbors": [1]}, "svm": {"gamma": [1], "C": [1]}}
    results = compare(rows, methods=methods, runs=1, group="who")._results
    assert "whole groups" in Study(results).metric_words["test"]
    assert np.ptp(results.comparisons[0].interval) > 25  # Of 260 single rows, it would be 15.


def incidents(random, days):
    """Each day has its own place and its own rule, which tells nothing of the next day's."""
    day = np.arange(6 * days) // 6
    label = np.repeat(random.random(days // 5) < 0.5, 30) ^ (random.random(6 * days) < 0.08)
    dates = pd.to_datetime(19_000 + day, unit="D").strftime("%Y-%m-%d")
    place = random.normal(size=(days, 2))[day] + random.normal(0, 0.01, (6 * days, 2))
    return table(place, date=dates, label=label * 1)


def test_the_latest_rows_get_a_second_look_and_lead_the_verdict(random, tmp_path, monkeypatch):
    rows = incidents(random, 200)
    result, words = said(compare, rows, metric="auc", out=tmp_path, **QUICK)
    [caution] = json.loads((tmp_path / "summary.json").read_text())["cautions"]
    assert (caution["kind"], caution["column"]) == ("drift", "date")
    assert expected(result)["score"] > 0.8 and caution["score"] < 0.65
    first = verdict(Study(result._results))[0]
    assert f"{caution['score']:.3f} on the latest rows by 'date'" in first and first in words
    monkeypatch.delattr(cautions, "_figure")  # A finished study fits nothing again.
    for again in load_study(tmp_path), compare(rows, metric="auc", out=tmp_path, **QUICK):
        assert again.summary["cautions"] == [caution]


@every_job
def test_time_tests_on_what_follows(job, options, random):
    result = job(incidents(random, 200), time="date", **options)
    record = result.training if job is train else result.summary
    assert record["split"] == {"kind": "forward", "column": "date"} and not record["cautions"]
    assert expected(result)["score"] > 35 and not expected(result)["beats_guessing"]


def test_a_quantity_drifts_too_but_a_date_alone_is_no_alarm(random):
    X, time = random.normal(size=(600, 2)), np.arange(600)
    rows = table(X, day=pd.to_datetime(time, unit="D"), label=X[:, 0] + random.normal(0, 0.3, 600))
    assert not compare(rows, **QUICK).summary["cautions"]
    rows["label"] += (time / 300) ** 3
    result = compare(rows, **QUICK)
    assert [each["kind"] for each in result.summary["cautions"]] == ["drift"]
    assert "Always predicting the mean has an RMSE" in repr(result)


@every_job
def test_an_id_that_helps_is_also_tested_on_unseen_values(job, options, random):
    shop = random.integers(0, 25, 800)
    label = random.random(800) < np.tile([0.1, 0.9], 13)[shop]
    rows = table(random.normal(size=(800, 1)), shop_id=[f"S{k}" for k in shop], label=label)
    result = job(rows, **options)
    record = result.training if job is train else result.summary
    assert record["split"]["kind"] == "random" and expected(result)["score"] < 20
    [caution] = record["cautions"]
    assert (caution["kind"], caution["column"]) == ("entity", "shop_id") and caution["score"] > 35


def churn(random):
    X = random.normal(size=(500, 2))
    label = (X[:, 0] + random.normal(size=500) > 0) * 1
    return table(X, score=label + random.normal(0, 0.1, 500), label=label)


@every_job
def test_a_column_that_gives_the_answer_away_is_named(job, options, random):
    result, words = said(job, churn(random), metric="auc", **options)
    [caution] = (result.training if job is train else result.summary)["cautions"]
    assert (caution["kind"], caution["column"]) == ("leak", "score")
    assert caution["score"] == pytest.approx(0.8, abs=0.06) and expected(result)["score"] > 0.99
    assert f"but {caution['score']:.3f} without it" in words and "drop='score'" in words


def test_a_model_s_two_probabilities_are_left_out_together(random):
    rows = churn(random).assign(other=lambda rows: 1 - rows.score)
    result = compare(rows, **QUICK)
    assert [each["column"] for each in result.summary["cautions"]] == ["score", "other"]
    assert "without them" in repr(result) and "drop='score,other'" in repr(result)
    assert expected(compare(rows, drop="score,other", **QUICK))["score"] > 15


def test_a_user_s_pipeline_and_test_set_get_the_second_look(random):
    rows = churn(random).assign(plan=random.choice(["a", "b"], 500))
    own = make_pipeline(
        make_column_transformer(("passthrough", ["x0", "score"])), LogisticRegression()
    )
    [caution] = compare(rows[:350], test=rows[350:], methods={"own": own}).summary["cautions"]
    assert caution["column"] == "score" and 15 < caution["score"] < 35


def test_iris_gets_no_alarm_and_its_polynomial_a_constant():
    assert not compare(*load_iris(return_X_y=True), **QUICK).summary["cautions"]
    assert (
        expected(run_study(*load_iris(return_X_y=True), methods="perceptron-poly", runs=5))["score"]
        < 8
    )


@every_job
def test_the_label_twice_and_a_sorted_id_are_left_out(job, options, random):
    label = np.arange(300) < 150
    rows = table(random.normal(size=(300, 2)), customer_id=1000 + np.arange(300))
    rows = rows.assign(left_flag=label * 1, label=np.where(label, "left", "stayed"))
    result, words = said(job, rows, **options)
    assert expected(result)["score"] > 38 and "'left_flag'" in words and "'customer_id'" in words


def test_no_address_is_in_a_model_file(random, tmp_path):
    rows = churn(random).assign(contact=[f"person{k % 200}@example.org" for k in range(500)])
    model = train(rows, **KNN)
    assert "contact" not in model.schema.feature_names and not model.schema.categories


def test_an_amount_in_order_is_no_id(random):
    income = np.sort(random.choice(np.arange(20_000, 90_000), 400, replace=False))
    rows = table(random.normal(size=(400, 1)), income=income, label=income > 55_000)
    assert expected(compare(rows, **QUICK))["score"] < 6


@every_job
def test_a_doubtful_label_stops_the_job(job, options, random):
    rows = pd.DataFrame(
        {"survived": [0, 1] * 30, "age": random.random(60), "class": [1, 2, 3] * 20}
    )
    with pytest.raises(InputError, match="survived"):
        job(rows.assign(fare=random.random(60)), **options)


def test_question_marks_are_no_class(random):
    rows = table(random.normal(size=(90, 2)), label=["yes", "no", "?"] * 30)
    data = compare(rows, **QUICK).summary["data"]
    assert (data["labels"], data["rows"]) == (["no", "yes"], 60)


def rare(random, rows):
    X = random.normal(size=(rows, 2))
    return table(X, label=np.where(X[:, 0] + random.normal(0, 0.4, rows) > 1.77, "yes", "no"))


def test_one_odd_test_label_decides_nothing(random):
    rows, test = rare(random, 600), rare(random, 200)
    odd = test.copy()
    odd.loc[0, "label"] = "Yes"
    plain, other = (compare(rows, test=each, methods="knn").summary for each in (test, odd))
    assert plain["metric"] == other["metric"] == "auc"
    assert (
        plain["methods"]["knn"]["selected"]["params"]
        == other["methods"]["knn"]["selected"]["params"]
    )


def test_sampling_by_class_keeps_the_real_shares_in_the_test(random):
    result = compare(rare(random, 6000), per_class=200, **QUICK)
    results = result._results
    labels, is_trained = results.arrays["labels"], results.arrays["is_trained"][0]
    assert (
        result.summary["metric"] == "auc" and np.bincount(labels[is_trained]).tolist() == [200] * 2
    )
    truth, _, _, chances = results.ranked[0].calibrated[0]
    assert truth.mean() == pytest.approx(0.05, abs=0.01)
    assert chances[:, 1].mean() == pytest.approx(truth.mean(), abs=0.015)


def test_a_wide_table_is_scaled(random):
    label = random.integers(0, 2, 400)
    rates = random.normal(0.5, 0.02, (400, 40)) + 0.02 * label[:, None]
    rows = table(np.c_[random.uniform(0, 1000, (400, 20)), rates], label=label)
    assert expected(compare(rows, **QUICK))["score"] < 5


@pytest.mark.parametrize(("flag", "values"), [("group", 2), ("time", 1)])
def test_a_split_that_cannot_be_made_names_its_column_and_flag(flag, values, random):
    rows = churn(random).assign(site=np.arange(500) % values)
    with pytest.raises(InputError, match=f"'site'.*{flag}"):
        compare(rows, **QUICK, **{flag: "site"})
