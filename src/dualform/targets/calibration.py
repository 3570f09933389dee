"""From a classifier's scores to probabilities, by a map that is fitted on held-out rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from dualform.kernels.tables import Floats, Indices
from dualform.resources import limited_to
from dualform.targets.scores import Meaning, Scores

_LEAST_PROBABILITY = 1e-16
_INTERCEPT_PENALTY = 0.25  # As for a normal prior with a standard deviation of 2.


@dataclass(frozen=True)
class Calibration:
    """P(class k) ∝ exp(Σⱼ slopes[j] · termⱼ(score of k) + intercepts[k]).

    A margin is its own one term, so that with two classes this is Platt's sigmoid. Votes have two
    terms: the wins, and the sum that breaks their ties. Probabilities have log p and p.
    """

    slopes: Floats
    intercepts: Floats
    meaning: Meaning

    @classmethod
    def fit(cls, scores: Scores, truth: Indices) -> Self:
        """Minimise the log loss on Platt's targets, which stop short of 0 and 1.

        No slope is negative, so a higher score never lowers a probability. Among many classes the
        intercepts are drawn together, so that a class with few held-out rows keeps a chance.
        """
        terms = _terms(scores.values, scores.meaning)
        count, classes, rows = terms.shape
        centres = terms.mean(axis=2)
        terms = terms - centres[:, :, None]
        units = np.abs(terms).mean(axis=(1, 2))  # A perceptron's scores can be too large to square.
        units = np.where(units > 0, units, 1.0)
        terms, centres = terms / units[:, None, None], centres / units[:, None]
        doubt = 2 / classes / (np.bincount(truth)[truth] + 2)
        targets = np.where(np.arange(classes)[:, None] == truth, 1 - doubt, doubt / (classes - 1))
        penalty, flat = _INTERCEPT_PENALTY * (classes > 2), terms.reshape(count, -1)

        def loss(weights: Floats) -> tuple[float, Floats]:
            slopes, offsets = weights[:count], weights[count:]
            logs = _log_softmax((slopes @ flat).reshape(classes, rows) + offsets[:, None])
            intercepts = offsets - slopes @ centres
            excess, pull = np.exp(logs) - targets, penalty * (intercepts - intercepts.mean())
            gradient = np.append(flat @ excess.ravel() - centres @ pull, excess.sum(axis=1) + pull)
            return (pull @ intercepts / 2 - np.vdot(targets, logs)) / rows, gradient / rows

        bounds = [(0, None)] * count + [(None, None)] * classes
        start = np.append(np.ones(count) / count, np.zeros(classes))
        with limited_to(1):  # On such small products, more threads would only wait for each other.
            found = minimize(loss, start, jac=True, bounds=bounds, tol=1e-8).x
        return cls(found[:count] / units, found[count:] - found[:count] @ centres, scores.meaning)

    def probabilities(self, scores: Scores) -> Floats:
        """[row, class]"""
        logits = (
            np.einsum("j,jkr->kr", self.slopes, _terms(scores.values, self.meaning))
            + self.intercepts[:, None]
        )
        return np.exp(_log_softmax(logits)).T


def _log_softmax(logits: Floats) -> Floats:
    logits = logits - logits.max(axis=0)
    return logits - np.log(np.exp(logits).sum(axis=0))


def _terms(values: Floats, meaning: Meaning) -> Floats:
    """[term, class, row]"""
    values = np.ascontiguousarray(values.T, dtype=np.float64)
    if meaning == Meaning.PROBABILITIES:
        values = np.concatenate([0.5 - values, 0.5 + values]) if len(values) == 1 else values
        return np.stack([np.log(np.maximum(values, _LEAST_PROBABILITY)), values])
    if len(values) == 1:
        return np.concatenate([np.zeros_like(values), values])[None]
    if meaning == Meaning.MARGINS:
        return values[None]
    squashed = 3 * (values - values.round())  # sum / (|sum| + 1)
    sums = squashed / np.maximum(1 - np.abs(squashed), 1 / (4 * len(values)))
    return np.stack([values.round(), sums])
