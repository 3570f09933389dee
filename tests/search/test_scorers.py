"""Each quick formula against the scorer that it stands in for, with ties and weights."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from dualform.learners.base import Targets
from dualform.search.scorers import Scoring

SHARES = ["precision", "recall", "f1", "jaccard"]
OF_ANY_CLASSES = [
    *("accuracy", "balanced_accuracy", "matthews_corrcoef", "neg_log_loss"),
    *(f"{name}_{average}" for name in SHARES for average in ("micro", "macro", "weighted")),
    *(f"roc_auc_{scheme}{more}" for scheme in ("ovr", "ovo") for more in ("", "_weighted")),
    make_scorer(metrics.fbeta_score, beta=0.5, average="macro", zero_division=0),
]
OF_TWO_CLASSES = [
    *(*SHARES, "roc_auc", "average_precision", "neg_brier_score"),
    make_scorer(metrics.fbeta_score, beta=2, pos_label=0),
    make_scorer(metrics.average_precision_score, response_method="decision_function", pos_label=0),
]
ERRORS = ["mean_squared", "root_mean_squared", "mean_absolute", "mean_absolute_percentage"]
OF_QUANTITIES = ["r2", "explained_variance", *(f"neg_{name}_error" for name in ERRORS)]
UNWEIGHTED = ["neg_median_absolute_error", *(n for n in get_scorer_names() if "max_error" in n)]


class Parrot(ClassifierMixin, BaseEstimator):
    """Its rows are its probabilities."""

    def __init__(self, n_classes):
        self.n_classes, self.classes_ = n_classes, np.arange(n_classes)

    def predict(self, X):
        return X.argmax(axis=1)

    def predict_proba(self, X):
        return X

    def decision_function(self, X):
        return X[:, 1] - X[:, 0] if self.n_classes == 2 else X


class Echo(RegressorMixin, BaseEstimator):
    def predict(self, X):
        return X


def compared(scorer, learner, rows, candidates, is_weighted):
    """Whether there was a quick form. If so, it gave the scorer's values."""
    scorer, params = get_scorer(scorer), {"sample_weight": rows.weights} if is_weighted else {}
    quick = Scoring(scorer, params, "raise", False).quick(learner, rows).get(None)
    if quick is None or not quick.is_defined_on(rows):
        return False
    answers, truth = candidates, rows.values
    if rows.classes is None:
        answers, truth = (
            answers.reshape(len(answers), len(truth), -1),
            truth.reshape(len(truth), -1),
        )
    elif quick.method == "predict":
        answers = candidates.argmax(axis=2)
    elif quick.method == "decision_function":
        answers = candidates - candidates[..., ::-1]
    expected = [scorer(learner, own, rows.values, **params) for own in candidates]
    found = quick.sign * quick.formula(truth, answers, rows.weights)
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-12, err_msg=repr(scorer))
    return True


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(1, 30), st.booleans(), st.booleans())
def test_scorers_of_classes(seed, n_classes, size, is_weighted, has_every_class):
    generator, classes = np.random.default_rng(seed), np.arange(n_classes)
    truth = generator.integers(n_classes, size=size)
    weights = generator.choice([0, 0.3, 1, 2.5], size) if is_weighted else np.ones(size)
    if has_every_class:
        truth, weights = np.append(truth, classes), np.append(weights, np.ones(n_classes))
    votes = generator.integers(3, size=(2, len(truth), n_classes)).astype(float)
    votes[..., 0] += (votes.sum(axis=2) == 0) + np.array([[0], [3]])  # One always says 0.
    candidates, rows = votes / votes.sum(axis=2, keepdims=True), Targets(truth, classes, weights)
    for scorer in OF_ANY_CLASSES + OF_TWO_CLASSES * (n_classes == 2):
        was_quick = compared(scorer, Parrot(n_classes), rows, candidates, is_weighted)
        assert was_quick or not has_every_class or (is_weighted and "ovo" in scorer)


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([(9,), (10,), (10, 3)]), st.booleans())
def test_scorers_of_quantities(seed, shape, is_weighted):
    generator = np.random.default_rng(seed)
    truth, candidates = generator.normal(size=shape).round(1), generator.normal(size=(2, *shape))
    weights = np.resize([0, 0.3, 1, 2.5] if is_weighted else 1.0, len(truth))
    for scorer in OF_QUANTITIES + UNWEIGHTED:
        was_quick = compared(scorer, Echo(), Targets(truth, None, weights), candidates, is_weighted)
        assert was_quick or (scorer in UNWEIGHTED and (is_weighted or len(shape) > 1))


@pytest.mark.parametrize(
    "scorer",
    [
        make_scorer(metrics.accuracy_score, normalize=False),
        make_scorer(metrics.balanced_accuracy_score, adjusted=True),
        make_scorer(metrics.f1_score, average="macro", labels=[0]),
        make_scorer(metrics.precision_score, zero_division=1),
        make_scorer(metrics.recall_score, pos_label="absent"),
        make_scorer(metrics.roc_auc_score),  # Of the labels, and not of the scores.
        make_scorer(metrics.roc_auc_score, response_method="predict_proba", max_fpr=0.1),
        make_scorer(lambda truth, predicted: 1.0),
    ],
)
def test_an_unknown_option_or_metric_has_no_quick_form(scorer):
    rows = Targets(np.arange(2), np.arange(2))
    assert not Scoring(scorer, {}, "raise", False).quick(Parrot(2), rows)
