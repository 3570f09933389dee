"""How far each row moves a metric.

Every metric here is nearly a sum with one term for each row. Summed over a group or a block of
time, the terms show how the metric would vary if those were resampled, at the cost of one pass.
"""

from collections.abc import Sequence

import numpy as np

from dualform.kernels.tables import Floats, Indices
from dualform.targets.metrics import Counts, Metric, Tested, log_losses, outranked, rankings


def row_terms(tested: Tested, metric: Metric) -> Floats:
    """[row]: about how much the metric falls without that row. The terms add up to 0."""
    truth, predicted, scores, probabilities = tested
    match metric.name:
        case "error":
            return _of_mean(100.0 * (truth != predicted))
        case "balanced-error":
            counts = Counts.of(truth, predicted)
            sizes, recall = counts.true[truth], counts.hits[truth] / counts.true[truth]
            return 100 * (recall - (truth == predicted)) / sizes / np.count_nonzero(counts.true)
        case "f1":
            return _of_f1(truth, predicted, metric.positive)
        case "auc":
            assert scores is not None
            return _of_auc(truth, scores)
        case "log-loss":
            assert probabilities is not None
            return _of_mean(log_losses(truth, probabilities))
        case "mae":
            return _of_mean(abs(truth - predicted))
    squares = (truth - predicted) ** 2
    if metric.name == "rmse":
        return _of_mean(squares) / (2 * np.sqrt(squares.mean()) or 1)
    spreads = (truth - truth.mean()) ** 2
    return _of_mean(spreads * (squares.mean() / spreads.mean()) - squares) / spreads.mean()


def unit_terms(
    runs: Sequence[Tested], units: Sequence[Indices], metric: Metric
) -> tuple[float, Floats]:
    """The metric's mean over the runs in which it is defined, and each unit's term [unit] of that.

    A unit that several runs test is still one piece of evidence.
    """
    terms, values = np.zeros(1 + max(own.max() for own in units)), []
    for run, own in zip(runs, units, strict=True):
        if not np.isnan(value := metric.of(*run)):
            values.append(value)
            terms += np.bincount(own, row_terms(run, metric), len(terms))
    return (float(np.mean(values)), terms / len(values)) if values else (np.nan, terms)


def _of_mean(losses: Floats) -> Floats:
    return (losses - losses.mean()) / len(losses)


def _of_f1(truth: Indices, predicted: Indices, positive: int | None) -> Floats:
    counts = Counts.of(truth, predicted)
    either = counts.true + counts.predicted
    counted = either > 0 if positive is None else np.arange(len(either)) == positive
    weights = counted / counted.sum() / np.maximum(either, 1)
    dilution = weights * 2 * counts.hits / np.maximum(either, 1)
    return 2 * weights[truth] * (truth == predicted) - dilution[truth] - dilution[predicted]


def _of_auc(truth: Indices, scores: Floats) -> Floats:
    """A row's term is made from the share of its rivals that it outranks."""
    terms = np.zeros(len(truth))
    for is_in, own in (ranked := list(rankings(truth, scores))):
        terms[is_in] += _of_mean(outranked(own[is_in], own[~is_in]))
        terms[~is_in] -= _of_mean(outranked(own[~is_in], own[is_in]))
    return terms / len(ranked)
