import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from dualform import InputError
from dualform.targets.target import Classes, Quantity


@given(st.integers(2, 5), st.integers(0, 25), st.integers(0, 999))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_metric_equals_scikit_learns_with_ties_and_absent_classes(classes, rows, seed):
    random = np.random.default_rng(seed)
    truth = np.append([0, 1], random.integers(classes, size=rows))
    predicted = random.integers(classes, size=len(truth))
    scores = random.integers(4, size=(len(truth), 1 if classes == 2 else classes)) / 2
    chances = random.dirichlet(np.ones(classes), len(truth))
    columns = {1: scores[:, 0]} if classes == 2 else {c: scores[:, c] for c in np.unique(truth)}
    metrics = Classes.of(np.arange(classes), truth).metrics
    assert {m.name: m.of(truth, predicted, scores, chances) for m in metrics} == pytest.approx(
        {
            "error": 100 - 100 * oracle.accuracy_score(truth, predicted),
            "balanced-error": 100 - 100 * oracle.balanced_accuracy_score(truth, predicted),
            "auc": np.mean([oracle.roc_auc_score(truth == c, own) for c, own in columns.items()]),
            "f1": oracle.f1_score(truth, predicted, average="binary" if classes == 2 else "macro"),
            "log-loss": oracle.log_loss(truth, chances, labels=range(classes)),
        }
    )


@given(st.integers(2, 50), st.integers(0, 999))
def test_the_metrics_of_a_quantity_equal_scikit_learns(rows, seed):
    both = np.random.default_rng(seed).normal(size=(2, rows))
    assert {metric.name: metric.of(*both) for metric in Quantity().metrics} == pytest.approx(
        {
            "rmse": oracle.root_mean_squared_error(*both),
            "mae": oracle.mean_absolute_error(*both),
            "r2": oracle.r2_score(*both),
        }
    )


@pytest.mark.parametrize("unit", [1e-15, 1, 1e15])
def test_a_tie_goes_to_the_simpler_candidate_in_any_unit(unit):
    values = unit * np.array([0.3, np.nan, 0.1 + 0.2, 0.31, 0.4])
    assert Quantity().metric().ranked(values, [1, 4, 3, 2, 0]) == [2, 0, 3, 4, 1]


def test_a_metric_of_the_other_task_is_refused():
    with pytest.raises(InputError, match=r"rmse, mae or r2, not 'auc'.*task"):
        Quantity().metric("auc")
