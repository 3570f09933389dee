"""scikit-learn's metrics, with its conventions, for many candidates at once.

Each takes the truth [row], the candidates' answers [candidate, row, …] and the rows' weights, and
returns one value for each candidate. Classes are positions in their sorted order, and every class
that is in the truth has some weight. Quantities are [row, target], and targets count equally.
"""

from itertools import combinations
from typing import Any

import numpy as np

from dualform.kernels.tables import Floats, Indices

_EPSILON = np.finfo(float).eps


def accuracy(truth: Indices, predicted: Indices, weights: Floats) -> Floats:
    return _mean(predicted == truth, weights)


def balanced_accuracy(truth: Indices, predicted: Indices, weights: Floats) -> Floats:
    true, _, hits = _counts(truth, predicted, weights)
    return np.mean(hits[:, true > 0] / true[true > 0], axis=1)


def matthews(truth: Indices, predicted: Indices, weights: Floats) -> Floats:
    """The correlation of the true and the predicted classes, or 0 if either is constant."""
    true, found, hits = _counts(truth, predicted, weights)
    covariance = hits.sum(axis=1) * true.sum() - (found * true).sum(axis=1)
    spreads = [each.sum(axis=-1) ** 2 - np.square(each).sum(axis=-1) for each in (true, found)]
    return _ratio(covariance, np.sqrt(spreads[0] * spreads[1]))


def hit_share(
    truth: Indices,
    predicted: Indices,
    weights: Floats,
    of: tuple[float, float, float],
    average: str,
    positive: int = 1,
) -> Floats:
    """hits / (a·true + b·predicted + c·hits) for `of` = (a, b, c), or 0 where that is 0/0.

    Precision, recall, the F-scores and Jaccard's index all have this form.
    """
    true, found, hits = _counts(truth, predicted, weights)
    whole = of[0] * true + of[1] * found + of[2] * hits
    if average == "micro":
        return _ratio(hits.sum(axis=1), whole.sum(axis=1))
    shares = _ratio(hits, whole)
    if average == "binary":
        return shares[:, positive]
    if average == "weighted":
        return _mean(shares, true)
    named = true + _counts(truth, predicted, np.ones(len(truth)))[1]  # A weight of 0 counts here.
    return shares.sum(axis=1) / np.count_nonzero(named, axis=1)


def auc(truth: Indices, scores: Floats, weights: Floats, positive: int = 1) -> Floats:
    """The chance that a positive row outscores another row. A tie counts as half."""
    is_positive = truth == positive
    order, first, last = _ranked(scores[..., positive])
    others = _running_sums((weights * ~is_positive)[order])
    outscored = np.take_along_axis(others, first, 1) + np.take_along_axis(others, last + 1, 1)
    pairs = 2 * weights[is_positive].sum() * weights[~is_positive].sum()
    return ((weights * is_positive)[order] * outscored).sum(axis=1) / pairs


def auc_against_rest(truth: Indices, scores: Floats, weights: Floats, average: str) -> Floats:
    areas = np.column_stack([auc(truth, scores, weights, k) for k in range(scores.shape[2])])
    return _mean(areas, np.bincount(truth, weights)) if average == "weighted" else areas.mean(1)


def auc_of_pairs(truth: Indices, scores: Floats, weights: Floats, average: str) -> Floats:
    """Each pair of classes is ranked by the scores of the one, and by those of the other."""
    areas, sizes = [], []
    for pair in combinations(range(scores.shape[2]), 2):
        rows = np.isin(truth, pair)
        areas.append(sum(auc(truth[rows], scores[:, rows], weights[rows], k) for k in pair) / 2)
        sizes.append(rows.sum() if average == "weighted" else 1)
    return _mean(np.column_stack(areas), np.array(sizes))


def average_precision(truth: Indices, scores: Floats, weights: Floats, positive: int) -> Floats:
    """The mean, over the positive rows, of the precision among all that score at least as high."""
    order, _, last = _ranked(-scores[..., positive])
    own = (weights * (truth == positive))[order]
    hits, flagged = (np.take_along_axis(w.cumsum(axis=1), last, 1) for w in (own, weights[order]))
    return (own * _ratio(hits, flagged)).sum(axis=1) / own.sum(axis=1)


def log_loss(truth: Indices, probabilities: Floats, weights: Floats) -> Floats:
    own = probabilities[:, np.arange(len(truth)), truth]
    if probabilities.shape[2] == 2:  # A scorer keeps only the second column.
        own = np.where(truth, own, 1 - probabilities[..., 1])
    return _mean(-np.log(own.clip(_EPSILON, 1 - _EPSILON)), weights)


def brier(truth: Indices, probabilities: Floats, weights: Floats, positive: int) -> Floats:
    return _mean(np.square(probabilities[..., positive] - (truth == positive)), weights)


def squared_error(truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    return _row_mean(np.square(predicted - truth), weights).mean(axis=1)


def root_squared_error(truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    return np.sqrt(_row_mean(np.square(predicted - truth), weights)).mean(axis=1)


def absolute_error(truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    return _row_mean(np.abs(predicted - truth), weights).mean(axis=1)


def relative_error(truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    errors = np.abs(predicted - truth) / np.maximum(np.abs(truth), _EPSILON)
    return _row_mean(errors, weights).mean(axis=1)


def median_error(truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    """For equal weights only."""
    return np.median(np.abs(predicted - truth), axis=1).mean(axis=1)


def largest_error(truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    """For equal weights and one target only."""
    return np.abs(predicted - truth).max(axis=(1, 2))


def r2(truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    """The truth must vary."""
    errors = _row_mean(np.square(predicted - truth), weights)
    return np.mean(1 - errors / _variance(truth, weights), axis=1)


def explained_variance(truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    """The truth must vary."""
    return np.mean(1 - _variance(predicted - truth, weights) / _variance(truth, weights), axis=1)


def _counts(truth: Indices, predicted: Indices, weights: Floats) -> tuple[Any, Any, Any]:
    """The weight of each class [class], and of its predictions and hits [candidate, class]."""
    candidates, classes = len(predicted), 1 + max(1, truth.max(), predicted.max())
    cells = (predicted + classes * np.arange(candidates)[:, None]).ravel()
    found, hits = (
        np.bincount(cells, own.ravel(), candidates * classes).reshape(candidates, classes)
        for own in (np.tile(weights, candidates), weights * (predicted == truth))
    )
    return np.bincount(truth, weights, classes), found, hits


def _ranked(scores: Floats) -> tuple[Indices, Indices, Indices]:
    """The rows by rising score, and for each place the first and the last place that tie it."""
    order, places = scores.argsort(axis=1), np.arange(scores.shape[1])
    ordered = np.take_along_axis(scores, order, 1)
    is_edge = np.ones((len(scores), len(places) + 1), bool)
    is_edge[:, 1:-1] = ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(places * is_edge[:, :-1], axis=1)
    ends = np.where(is_edge[:, 1:], places, len(places))
    return order, first, np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]


def _running_sums(values: Floats) -> Floats:
    """Entry i is the sum of those before place i."""
    return np.hstack([np.zeros((len(values), 1)), values.cumsum(axis=1)])


def _mean(values: Any, weights: Any) -> Floats:
    return (values * weights).sum(axis=-1) / weights.sum()


def _row_mean(values: Floats, weights: Floats) -> Floats:
    """From […, row, target] to […, target]."""
    return _mean(values.swapaxes(-1, -2), weights)


def _variance(values: Floats, weights: Floats) -> Floats:
    return _row_mean(np.square(values - _row_mean(values, weights)[..., None, :]), weights)


def _ratio(parts: Floats, wholes: Floats) -> Floats:
    return np.divide(parts, wholes, out=np.zeros(parts.shape), where=wholes > 0)
