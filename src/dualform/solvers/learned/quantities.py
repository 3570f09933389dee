"""What a quantity needs beyond least squares: its unit, its tails and the size of its errors."""

from typing import Any, NamedTuple

import numpy as np

from dualform.kernels.tables import Floats
from dualform.resources import Workers
from dualform.solvers.learned.columns import tame_ends
from dualform.solvers.learned.folds import Plan
from dualform.solvers.learned.responses import Responses
from dualform.solvers.learned.trees import Grid, Trees, fit_trees, grid_of

_SKEWED = 1.8  # The upper tail is so many times as long as the lower one.
_OFFSET = 0.25  # Of the typical value. It keeps the logarithm of the least value near the others.
_HEAVY = 0.35  # Outliers matter if they hold this share of the variance.
_EXPLAINED = 0.4  # They are no noise if predictions follow them for this share of the way.
_LEAST_ROOT = 0.3  # Of the mean root of an error, so that no spread is near 0.


class Unit(NamedTuple):
    """A quantity is learned as (value − mean)/scale.

    Attributes:
        floor: 0 for what looks like a count or a price: never negative, and 0 or skewed. Else −∞.
    """

    mean: float
    scale: float
    floor: float

    def restored(self, scores: Floats) -> Floats:
        return np.asarray(np.maximum(self.mean + self.scale * scores, self.floor))


class Logarithm(NamedTuple):
    """log(value − origin)/scale, in which a skewed quantity has even noise."""

    origin: float
    scale: float
    greatest: float

    def __call__(self, values: Floats) -> Floats:
        return np.asarray(np.log(values - self.origin) / self.scale)

    def inverse(self, logs: Floats) -> Floats:
        return np.asarray(self.origin + np.exp(self.scale * np.minimum(logs, self.greatest)))


def standardised(values: Floats, weights: Floats) -> tuple[Floats, Unit]:
    """[row, 1]. A wild value, such as a slip of the keyboard, is brought near the others."""
    least = values.min()
    values = values.clip(*tame_ends(values[:, 0]))
    floor = 0.0 if least == 0 or (least > 0 and _is_skewed(values)) else -np.inf
    mean = float(weights / weights.sum() @ values[:, 0])
    if (largest := np.abs(values - mean).max()) <= 1e-14 * abs(mean):
        return 0 * values, Unit(mean, 1.0, floor)
    variance = np.average(((values[:, 0] - mean) / largest) ** 2, weights=weights)
    scale = float(largest * np.sqrt(variance))
    return (values - mean) / scale, Unit(mean, scale, floor)


def logarithm_of(values: Floats) -> Logarithm | None:
    """None unless the values have a long upper tail."""
    if not _is_skewed(values):
        return None
    least, median = values.min(), np.median(values)
    origin = float(least - _OFFSET * max(median - least, (values.mean() - least) / 10))
    logs = np.log(values - origin)
    return Logarithm(origin, float(logs.std()), float((logs.max() + 0.5) / logs.std()))


def _is_skewed(values: Floats) -> bool:
    low, median, high = np.quantile(values, [0.02, 0.5, 0.98])
    return bool(high - median > _SKEWED * (median - low))


def without_outliers(
    grid: Grid, responses: Responses, plan: Plan, workers: Workers, random: np.random.Generator
) -> Responses:
    """Clip heavy tails that are noise, which squared error would chase.

    Tails stay if they move the mean reliably, as rare large claims do, or if the columns explain
    them.
    """
    targets = responses.targets
    low, median, high = np.quantile(targets, [0.05, 0.5, 0.95])
    clipped = targets.clip(low - (high - low) / 2, high + (high - low) / 2)
    excess = targets - clipped
    squares = (excess**2).sum()
    is_heavy = high > low and squares > _HEAVY * ((targets - median) ** 2).sum()
    if not is_heavy or excess.sum() ** 2 > 9 * squares:
        return responses
    tamed = responses._replace(targets=clipped)
    predicted = fit_trees(grid, tamed, plan, workers, random, haste=2)[1]
    sides = np.sign(excess[plan.judged])
    followed = np.vdot(sides, predicted - median)
    is_noise = followed < _EXPLAINED * np.vdot(sides, clipped[plan.judged] - median)
    return tamed if is_noise else responses


def fit_spread(
    narrow: Any,
    scores: Floats,
    responses: Responses,
    plan: Plan,
    workers: Workers,
    random: np.random.Generator,
) -> tuple[Trees | None, Floats]:
    """Trees that predict the size of an error, and the held-out spread of each judged row.

    They read the columns and the prediction, and fit the error's root, whose tail is light.
    """
    judged = responses.take(plan.judged)
    roots = np.sqrt(np.abs(judged.targets - scores))
    if not roots.any():
        return None, np.ones(scores.shape)
    grid = grid_of(np.hstack([narrow[plan.judged], scores], dtype=np.float32))
    sizes = judged._replace(targets=roots / roots.mean())
    trees, held_out = fit_trees(grid, sizes, plan.among_judged(), workers, random, haste=3)
    return trees, as_spread(held_out)


def as_spread(roots: Floats) -> Floats:
    return np.asarray(np.maximum(roots, _LEAST_ROOT) ** 2)
