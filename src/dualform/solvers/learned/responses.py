"""What is fitted, and the loss that judges a fit: squared error, or log loss for classes.

Scores are [row, output]. A quantity has one output. Two classes also have one, the second's log
odds. More classes have a logit each.
"""

from typing import Any, NamedTuple

import numpy as np

from dualform.kernels.tables import Floats, Indices

_TRUST, _LEAST_CURVATURE = 0.75, 0.1


class Responses(NamedTuple):
    """The answers of the distinct rows.

    Attributes:
        targets: [row, output]. A standardised quantity, or the shares of the classes among the
            row's copies.
        weights: Each row's weight. Their mean is 1.
    """

    targets: Floats
    weights: Floats
    are_classes: bool

    def take(self, rows: Indices | slice) -> "Responses":
        return Responses(self.targets[rows], self.weights[rows], self.are_classes)

    @property
    def mean(self) -> Floats:
        return np.asarray(self.weights @ self.targets / self.weights.sum())

    @property
    def baseline(self) -> Floats:
        """The best constant scores."""
        if not self.are_classes:
            return self.mean
        logs = np.log(all_classes(self.mean[None])[0] + 1e-12)
        return np.asarray(logs if len(logs) > 2 else np.diff(logs))

    def loss(self, scores: Floats) -> tuple[float, Floats]:
        """The weighted sum over the rows, and its gradient with respect to the scores."""
        losses, errors = row_losses(scores, self.targets, self.are_classes)
        return float(self.weights @ losses), self.weights[:, None] * errors

    def linearised(self, log_odds: Floats) -> "Responses":
        """The least-squares problem that is one Newton step on two classes' log loss.

        Its weights are the curvatures p(1 − p), so it attends to the rows that are in doubt.
        """
        log_odds = self.baseline + _TRUST * (log_odds - self.baseline)
        shares = np.exp(log_probabilities(log_odds)[:, 1:])
        curvatures = shares * (1 - shares)
        curvatures += _LEAST_CURVATURE * curvatures.mean()
        weights = self.weights * curvatures[:, 0]
        targets = log_odds + (self.targets - shares) / curvatures
        return Responses(targets, weights / weights.mean(), False)


def row_losses(scores: Any, targets: Any, are_classes: bool) -> tuple[Any, Any]:
    """Each row's loss, and its gradient. The last axis is the outputs'."""
    if not are_classes:
        errors = scores - targets
        return errors[..., 0] ** 2 / 2, errors
    if scores.shape[-1] == 1:
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        return (softplus - targets * scores)[..., 0], np.exp(scores - softplus) - targets
    logs = log_probabilities(scores)
    return -(targets * logs).sum(axis=-1), np.exp(logs) - targets


def log_probabilities(scores: Any) -> Any:
    """With a column for every class."""
    if scores.shape[-1] == 1:
        return -np.logaddexp(0, scores * [1, -1])
    logs = scores - scores.max(axis=-1, keepdims=True)
    return logs - np.log(np.exp(logs).sum(axis=-1, keepdims=True))


def all_classes(shares: Floats) -> Floats:
    """Of two classes, only the second's share is kept. This puts the first's back."""
    return shares if shares.shape[1] > 1 else np.hstack([1 - shares, shares])
