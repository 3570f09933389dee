"""The figure that new rows will get from the best of several methods, and if it beats guessing."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from dualform.study.influence import unit_terms
from dualform.study.significance import LEVEL, Resampling
from dualform.targets.metrics import Metric, Tested

_DRAWS = 10_000
# Where runs are drawn from the same rows, two rows that are alike help or mislead each other in
# turn, so their errors are not independent. That adds to the variance of the mean, and can double
# it where there is nothing to learn.
_USUAL_EXCESS, _MOST_EXCESS = 0.4, 1.0


class Figure(NamedTuple):
    """A metric's value, its 95% interval and its variance."""

    value: float
    interval: tuple[float, float]
    variance: float


def figure_of(runs: Sequence[Tested], metric: Metric, resampling: Resampling) -> Figure:
    """One method's mean over the runs."""
    return best_figure({"": runs}, metric, resampling)


def best_figure(
    tested: Mapping[str, Sequence[Tested]], metric: Metric, resampling: Resampling
) -> Figure:
    """The best method's figure, without the luck that made it the best.

    A bootstrap would choose a method on some test rows and score it on the others. This is its
    normal limit: noise like that of resampling is added to the figures for the choice, and taken
    from them for the score, which makes the two independent. A clear winner keeps its figure.
    """
    values, terms = _values_and_terms(tested, metric, resampling)
    if not len(values):
        return Figure(math.nan, metric.bounds, math.inf)
    best = int(np.argmax(metric.sign * values))
    value, variance = values[best], _variance(terms[best], resampling, _USUAL_EXCESS)
    if len(values) > 1 and math.isfinite(variance):
        strengths, directions = np.linalg.eigh(np.einsum("iu,ju->ij", terms, terms))
        noise = np.random.default_rng(0).standard_normal((_DRAWS, len(values)))
        noise = np.vstack([noise, -noise]) @ (directions * np.sqrt(strengths.clip(0))).T
        chosen = np.argmax(metric.sign * (values + noise), axis=1)
        scored = (values - noise)[np.arange(len(noise)), chosen]
        luck = max(metric.sign * (value - scored.mean()), 0)
        value = np.clip(value - metric.sign * luck, *metric.bounds)
    runs = next(iter(tested.values()))
    interval = _interval(
        float(value), variance, metric, resampling, _evidence(runs, metric, resampling)
    )
    return Figure(float(value), interval, variance)


def guess(metric: Metric, known: Any, truth: Any) -> Tested:
    """The best that can be done for these rows from the `known` answers alone."""
    rows = len(truth)
    if metric.reads == "predicted":
        usual = np.median(known) if metric.name == "mae" else np.mean(known)
        return Tested(truth, np.full(rows, usual))
    sizes = np.bincount(known, minlength=max(2, truth.max() + 1))
    predicted = np.full(rows, sizes.argmax())
    if metric.name == "f1" and metric.positive is not None:
        predicted[:] = metric.positive
    elif metric.name == "f1":  # A mean over the classes rewards naming them all.
        predicted = np.random.default_rng(0).choice(known, rows)
    shares = np.broadcast_to((sizes + 0.5) / (sizes + 0.5).sum(), (rows, len(sizes)))
    return Tested(truth, predicted, shares[:, 1:] if len(sizes) == 2 else shares, shares)


def beats_guessing(
    tested: Mapping[str, Sequence[Tested]],
    guesses: Sequence[Tested],
    metric: Metric,
    resampling: Resampling,
) -> bool:
    """Whether any of the methods clearly does, allowing for how many tried."""
    values, terms = _values_and_terms(tested, metric, resampling)
    base, base_terms = unit_terms(guesses, resampling.units, metric)
    quantile = resampling.quantile(2 * LEVEL / max(len(values), 2))
    variances = np.array([_variance(own - base_terms, resampling, _MOST_EXCESS) for own in terms])
    return bool((metric.sign * (values - base) > quantile * np.sqrt(variances)).any())


def _values_and_terms(
    tested: Mapping[str, Sequence[Tested]], metric: Metric, resampling: Resampling
) -> tuple[Any, Any]:
    """[method] and [method, unit], of the methods for which the metric is defined."""
    every = [unit_terms(runs, resampling.units, metric) for runs in tested.values()]
    values, terms = (np.array(part) for part in zip(*every, strict=True))
    return values[~np.isnan(values)], terms[~np.isnan(values)]


def _variance(terms: Any, resampling: Resampling, excess: float) -> float:
    tested_share = min(1, len(resampling.units) * (resampling.overlap or 0))
    return resampling.variance(terms) * (1 + excess * tested_share)


def _evidence(runs: Sequence[Tested], metric: Metric, resampling: Resampling) -> float:
    """The most independent trials that a rate can rest on. But for error, rare classes limit it."""
    if metric.name == "error" or metric.reads == "predicted":
        return resampling.count
    truth, units = np.concatenate([run.truth for run in runs]), np.concatenate(resampling.units)
    sizes = np.bincount(np.unique(truth * (units.max() + 1) + units) // (units.max() + 1))
    return min(resampling.count, np.count_nonzero(sizes) ** 2 / (1 / sizes[sizes > 0]).sum())


def _interval(
    value: float, variance: float, metric: Metric, resampling: Resampling, evidence: float
) -> tuple[float, float]:
    """Lopsided near the ends of the metric's range, and never past them."""
    low, high = metric.bounds
    half = resampling.quantile() * math.sqrt(variance)
    if math.isinf(half):
        return low, high
    if math.isinf(high - low):  # The distance from perfect is known to within a factor.
        perfect = high if metric.sign > 0 else low
        factor = math.exp(min(half / abs(value - perfect), 50)) if value != perfect else 1
        ends = perfect + (value - perfect) / factor, perfect + (value - perfect) * factor
        return min(ends), max(ends)
    # Korn and Graubard's: the exact interval of a binomial rate that is as uncertain.
    rate, trials = value / high, evidence
    if half > 0 and 0 < rate < 1:
        trials = rate * (1 - rate) * (special.ndtri(1 - LEVEL / 2) * high / half) ** 2
        if min(rate, 1 - rate) * evidence < 1:  # The variance rests on hardly a mistake.
            trials = min(trials, evidence)
    hits, misses = rate * trials, (1 - rate) * trials
    lower = special.betaincinv(hits, misses + 1, LEVEL / 2) if hits else 0
    upper = special.betaincinv(hits + 1, misses, 1 - LEVEL / 2) if misses else 1
    return high * float(lower), high * float(upper)
