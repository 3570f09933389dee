import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from dualform.targets.calibration import Calibration
from dualform.targets.scores import Meaning, Scores


def calibrated(classes):
    X, y = make_classification(1500, 8, n_informative=6, n_classes=classes, random_state=0)
    model, held, new = SVC().fit(X[:300], y[:300]), slice(300, 700), slice(700, None)
    meaning = Meaning.VOTES if classes > 2 else Meaning.MARGINS
    scores = Scores(model.decision_function(X).reshape(len(X), -1), meaning)
    peer = CalibratedClassifierCV(FrozenEstimator(model)).fit(X[held], y[held])
    ours = Calibration.fit(scores[held], y[held]).probabilities(scores[new])
    return ours, peer.predict_proba(X[new]), y[new]


def in_sample(values, truth, meaning=Meaning.MARGINS):
    scores = Scores(values, meaning)
    return Calibration.fit(scores, truth).probabilities(scores)


def test_two_classes_get_platts_sigmoid():
    ours, theirs, _ = calibrated(2)
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("classes", [3, 6])
def test_votes_are_calibrated_at_least_as_well_as_by_a_sigmoid_for_each_class(classes):
    ours, theirs, truth = calibrated(classes)
    assert log_loss(truth, ours) < log_loss(truth, theirs)


@given(st.integers(-8, 40), st.floats(-3, 3))
def test_the_scale_and_the_offset_of_scores_do_not_matter(power, offset):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=60)
    scores = (truth + random.normal(size=60))[:, None]
    moved = scores * 10.0**power + offset
    plain, other = (in_sample(each, truth) for each in (scores, moved))
    np.testing.assert_allclose(plain, other, atol=1e-4)


@pytest.mark.parametrize("scores", [np.zeros(100), -np.arange(100.0)])
def test_useless_scores_give_the_classes_shares(scores):
    found = in_sample(scores[:, None], (np.arange(100) >= 80) * 1)
    np.testing.assert_allclose(found[:, 1], 0.2, atol=0.01)


@pytest.mark.parametrize("classes", [2, 5])
def test_overconfident_probabilities_are_brought_back(classes):
    random = np.random.default_rng(0)
    true = random.dirichlet(np.ones(classes), 5000)
    truth = (true.cumsum(axis=1) < random.random((5000, 1))).sum(axis=1)
    sure = Scores.by_class(true**3 / (true**3).sum(axis=1, keepdims=True), Meaning.PROBABILITIES)
    assert np.abs(in_sample(sure.values, truth, sure.meaning) - true).mean() < 0.015


def test_a_class_without_held_out_rows_keeps_its_chance():
    truth = np.arange(200) % 4
    scores = Scores(np.eye(5)[truth] + np.random.default_rng(0).normal(0, 0.2, (200, 5)), "margins")
    found = Calibration.fit(scores, truth).probabilities(Scores(np.eye(5), Meaning.MARGINS))
    assert found[4, 4] > 0.8
