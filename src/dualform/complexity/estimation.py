"""Where the mean learning curve first reaches the target, with a 95% interval.

The interval runs from the first size whose error could be at the target to the first size whose
error surely is. Trials are added until it is tight, inside a window of sizes that follows it.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from dualform.complexity.learners import Incremental
from dualform.complexity.simulation import Curve, OutOfTimeError, Simulation

PILOT_TRIALS = 32
WIDENING = 1.5
_MORE_TRIALS = 1.4
_CAUTION = 3.5  # Standard errors by which a size must miss the target to leave the window.
_REFITS = 10  # Sizes in the window of a learner that is fitted anew at each.
_TRIALS_ON_A_PLATEAU = 2048


@dataclass(frozen=True)
class Search:
    target: float
    precision: float
    first_guess: int
    max_examples: int
    min_trials: int
    max_trials: int


@dataclass(frozen=True)
class Estimate:
    """`m` and `high` are None where the curve, or its upper limit, never reached the target."""

    m: int | None
    low: int
    high: int | None
    curve: Curve | None
    stopped: str | None = None  # The limit that ended the search: "examples", "trials", "time".

    def is_tight(self, precision: float) -> bool:
        if self.m is None or self.high is None:
            return False
        return max(self.m - self.low, self.high - self.m) <= max(1, precision * self.m)


def estimate(simulation: Simulation, search: Search) -> Estimate:
    every_size = isinstance(simulation.experiment.learner, Incremental)
    bottom, top = 1, min(search.first_guess, search.max_examples)
    trials = PILOT_TRIALS
    found = Estimate(None, 1, None, None)
    while True:
        sizes = np.arange(1, top + 1) if every_size else _lattice(bottom, top, search.max_examples)
        try:
            curve = simulation.curve(sizes, trials)
        except OutOfTimeError:
            return replace(found, stopped="time")
        found = read_crossing(curve, search.target)
        first, last = int(sizes[0]), int(sizes[-1])
        could = _first(curve.mean - _CAUTION * curve.standard_error <= search.target)
        surely = _first(curve.mean + _CAUTION * curve.standard_error <= search.target)
        if first > 1 and found.low <= first:
            bottom = max(1, 2 * first - last - 1)
            continue
        if not every_size:
            bottom = int(sizes[-1 if could is None else max(could - 1, 0)])
        if found.high is None and last < search.max_examples:
            top = min(math.ceil(WIDENING * last), search.max_examples)
            continue
        if found.high is None and (found.low > last or trials >= _TRIALS_ON_A_PLATEAU):
            return replace(found, stopped="examples")
        if trials >= search.min_trials and found.is_tight(search.precision):
            return found
        if trials >= search.max_trials:
            return replace(found, stopped="trials")
        top = last if surely is None else int(sizes[surely])
        trials = max(search.min_trials, math.ceil(_MORE_TRIALS * trials))


def read_crossing(curve: Curve, target: float) -> Estimate:
    sizes, mean = curve.sizes, curve.mean
    could, reached, surely = (_first(mean + side * curve.margin <= target) for side in (-1, 0, 1))
    # Sizes that were skipped just below the first possible one are possible too.
    low = 1 if could == 0 else int(sizes[-1 if could is None else could - 1]) + 1
    m = None if reached is None else int(sizes[reached])
    if reached:
        share = (mean[reached - 1] - target) / (mean[reached - 1] - mean[reached])
        m = int(sizes[reached - 1]) + math.ceil(share * (sizes[reached] - sizes[reached - 1]))
    return Estimate(m, low, None if surely is None else int(sizes[surely]), curve)


def _first(flags: np.ndarray) -> int | None:
    return int(flags.argmax()) if flags.any() else None


def _lattice(bottom: int, top: int, most: int) -> np.ndarray:
    """Multiples of a power of two around [bottom, top]: a finer window reuses a coarser one's."""
    step = 2 ** math.ceil(math.log2(max(1, (top - bottom) / _REFITS)))
    return np.unique(np.arange(bottom // step * step, top + step, step).clip(1, most))
