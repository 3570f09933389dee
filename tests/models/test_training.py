"""`dualform.train`, for classes and for quantities."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

from dualform import SVC, DualformWarning, InputError, load_model, train
from dualform.cli.main import app
from dualform.methods.catalogue import recipes_for

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")


def customers(rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "customer_id": [f"C{seed}{row:04}" for row in range(rows)],
            "plan": random.choice(["basic", "plus"], rows),
            "months": random.uniform(0, 60, rows).round(1),
        }
    )
    bill = 20 + frame.months + 30 * (frame.plan == "plus") + random.normal(0, 4, rows)
    return frame.assign(months=frame.months.mask(random.random(rows) < 0.03)), bill.round(2)


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.mark.parametrize("method", ["learned", "svm-tuned", "logistic"])
def test_python_and_the_command_give_one_model_and_one_answer(method, tmp_path):
    (frame, bill), (new, _) = customers(150), customers(30, 1)
    frame = frame.assign(churned=np.where(bill > 70, "yes", "no"))
    frame.to_csv(tmp_path / "t.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)
    with pytest.warns(DualformWarning, match="Left out column 'customer_id'"):
        model = train(frame, label="churned", method=method)
    model.save(tmp_path / "python")
    run("train", tmp_path / "t.csv", "--method", method, "--out", tmp_path / "command")
    for path in tmp_path / "python", tmp_path / "command":
        printed = run("predict", path, tmp_path / "new.csv", "--probabilities").stdout
        found = pd.read_csv(io.StringIO(printed))
        assert type(load_model(path)) is type(model) and b"C00001" not in path.read_bytes()
        assert found.customer_id.tolist() == new.customer_id.tolist()
        np.testing.assert_allclose(found[["no", "yes"]], model.predict_proba(new), atol=1e-9)


def test_logistic_is_scikit_learns_model():
    X = np.random.default_rng(0).normal(size=(200, 3)) * [1, 10, 100]
    y = np.digitize(X[:, 0] + np.random.default_rng(1).normal(size=200), [-0.5, 0.5])
    scaled = StandardScaler().fit_transform(X)
    expected = LogisticRegression(tol=1e-8).fit(scaled, y).decision_function(scaled)
    found = train(X, y, method="logistic", grid={"C": 1}).decision_function(X)
    centred = (scores - scores.mean(axis=1, keepdims=True) for scores in (found, expected))
    np.testing.assert_allclose(*centred, atol=0.01)


def test_a_gap_is_accepted_though_training_had_none():
    X = np.random.default_rng(0).normal(size=(101, 2))
    model = train(X, X[:, 0] > 0)
    filled = model.predict_proba([[1, np.median(X[:, 1])]])
    np.testing.assert_allclose(model.predict_proba([[1, np.nan]]), filled)


def test_any_estimator_can_be_trained_and_only_ours_saved(tmp_path):
    X = np.random.default_rng(0).normal(size=(80, 2))
    y = np.where(X[:, 0] > 0, 1.5, 10.5)
    model = train(X, y, method=SVC(), grid={"C": [1e-6, 1]}, out=tmp_path / "m")
    assert load_model(tmp_path / "m").predict([[2, 0], [-2, 0]]).tolist() == [1.5, 10.5]
    assert model.training["params"] == {"C": 1}
    other = train(X, y, method=GaussianNB())
    assert other.predict_proba([[2, 0]])[0, 0] > 0.9
    with pytest.raises(InputError, match="cannot be saved"):
        other.save(tmp_path / "other")


@pytest.mark.parametrize("method", [n for n, r in recipes_for("regress").items() if r.can_be_saved])
def test_a_quantity_gets_intervals_that_hold_in_any_unit(method, tmp_path):
    (frame, bill), (new, truth) = customers(300), customers(2000, 1)
    train(frame, bill, method=method, folds=3).save(tmp_path / "m")
    model = load_model(tmp_path / "m")
    low, high = model.predict_interval(new, coverage=0.9).T
    assert 0.85 < np.mean((low <= truth) & (truth <= high)) < 0.95
    assert np.median(high - low) < 22 and model.score(new, truth) > 0.9
    small = train(frame, bill / 1e5, method=method, folds=3)
    np.testing.assert_allclose(small.predict(new) * 1e5, model.predict(new), rtol=0.03)
    with pytest.raises(InputError, match="needs 999 held-out rows"):
        model.predict_interval(new, coverage=0.999)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "perceptron-poly"}, "cannot regress.*learned"),
        ({"metric": "auc"}, "rmse, mae or r2"),
        ({"method": SVC(), "task": "regress"}, "cannot regress"),
        ({"method": "forest"}, "cannot hold its trees"),
    ],
)
def test_what_belongs_to_another_task_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        train(*customers(60), **options)
