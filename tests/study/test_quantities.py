"""Studies of a quantity, against plain refitting."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR as OracleSVR

from dualform import SVR, InputError, compare, load_study, run_study
from dualform.splits.runs import TEST

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")
X = np.random.default_rng(0).normal(size=(150, 2)) * [1, 50]
Y = np.sin(2 * X[:, 0]) + np.random.default_rng(1).normal(0, 0.2, 150)
ORACLES = {"rmse": root_mean_squared_error, "mae": mean_absolute_error, "r2": r2_score}


@pytest.mark.parametrize("job", [run_study, compare])
@pytest.mark.parametrize("metric", ORACLES)
def test_it_chooses_and_scores_as_plain_refitting_does(job, metric, tmp_path):
    grid = {"gamma": [0.01, 1, 100]}
    methods = {"ours": (SVR(tol=1e-7), grid), "theirs": (OracleSVR(tol=1e-7), grid)}
    result = job(X, Y, methods=methods, runs=1, folds=3, metric=metric, out=tmp_path)
    marks = result._results.arrays["splits"][0]
    train, test = marks != TEST, marks == TEST
    model = make_pipeline(StandardScaler(), OracleSVR(gamma=1, tol=1e-7))
    inner = cross_val_predict(model, X[train], Y[train], cv=PredefinedSplit(marks[train]))
    final = model.fit(X[train], Y[train]).predict(X[test])
    for method in result.summary["methods"].values():
        assert method["selected"]["params"] == [{"gamma": 1}]
        validated = method["grid"][1]["validation_score"]["mean"]
        assert validated == pytest.approx(ORACLES[metric](Y[train], inner), abs=1e-4)
        found = {name: each["mean"] for name, each in method["selected"]["scores"].items()}
        assert found == pytest.approx(
            {k: of(Y[test], final) for k, of in ORACLES.items()}, abs=1e-4
        )
    assert load_study(tmp_path).summary == json.loads((tmp_path / "summary.json").read_text())
    saved = pd.read_csv(tmp_path / "csv/predictions-ours.csv").dropna()
    np.testing.assert_allclose(saved.run_0, final, atol=1e-4)


def test_the_worst_rows_are_those_with_a_wrong_label():
    y = Y + 30 * np.isin(np.arange(150), [5, 50, 77, 90, 149])
    result = compare(X, y, methods="svm-tuned", runs=2, metric="mae")
    assert sorted(result.to_frame("hardest")["row (from 0)"]) == [5, 50, 77, 90, 149]
    with pytest.raises(InputError, match="quantity has no table"):
        result.to_frame("confusions")


def test_sampling_by_class_is_refused():
    with pytest.raises(InputError, match="per_class needs classes"):
        compare(X, Y, per_class=20)
