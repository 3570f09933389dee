"""The quick search against the full one, and the rows that every fit is given."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_moons

from dualform import compare, run_study
from dualform.selection.records import VALIDATION

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")


@pytest.mark.parametrize("metric", ["error", "auc"])
def test_a_quick_search_finds_the_full_ones_values_with_fewer_fits(metric):
    X, y = make_moons(300, noise=0.25, random_state=0)
    options = {
        "methods": "svm-tuned,knn",
        "metric": metric,
        "runs": 2,
        "folds": 3,
        "stratify": True,
    }
    full, quick = (job(X, y, **options)._results.methods for job in (run_study, compare))
    assert np.array_equal(quick["knn"].selected_values, full["knn"].selected_values)
    full, quick = full["svm-tuned"], quick["svm-tuned"]
    tried = ~np.isnan(quick.values[VALIDATION])
    close = 1 if metric == "error" else 0.003
    np.testing.assert_allclose(
        quick.values[VALIDATION][tried], full.values[VALIDATION][tried], atol=close
    )
    np.testing.assert_allclose(
        *(m.at_chosen(m.values[VALIDATION]) for m in (quick, full)), atol=2 * close
    )
    assert tried.mean() < 0.5
    assert (~np.isnan(quick.per_fit("seconds")[:, :, -1])).sum(axis=1).tolist() == [1, 1]


class Witness(ClassifierMixin, BaseEstimator):
    """Notes the days that it trains on and is then asked about."""

    seen = []  # noqa: RUF012

    def fit(self, X, y):
        self.classes_, self.last_ = np.unique(y), X[:, 0].max()
        return self

    def predict(self, X):
        self.seen.append((self.last_, X[:, 0]))
        return self.classes_[np.zeros(len(X), int)]


def test_under_time_no_fold_and_no_test_set_lies_in_the_past():
    days = np.random.default_rng(0).integers(50, size=400).astype(float)
    frame = pd.DataFrame({"x": days + 0.5, "day": days, "label": np.arange(400) % 2})
    Witness.seen.clear()
    result = run_study(frame, time="day", methods={"m": Witness()}, folds=3, scale="none")
    folds = [(last, asked) for last, asked in Witness.seen if len(asked) < 400]
    assert len(folds) == 9 and all(last < asked.min() for last, asked in folds)
    rows = result._results.arrays
    for marks, is_trained in zip(rows["splits"], rows["is_trained"], strict=True):
        assert days[is_trained].max() < days[marks == -1].min()
    assert result.summary["split"] == {"kind": "forward", "column": "day"}
