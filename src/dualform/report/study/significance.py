"""Whether two methods really differ: a paired test for each pair, adjusted by Holm's method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import special

from dualform.kernels.tables import Floats

LEVEL = 0.05


@dataclass(frozen=True)
class Comparison:
    """`better` has the lower mean error, or the same.

    Attributes:
        lead: By how many percentage points.
        p, adjusted: Two-sided, before and after the adjustment for all pairs.
        interval: The t-test's 95% interval for the lead, not adjusted.
        constant: Whether the t-test met the same nonzero difference in every run.
        discordant: McNemar's counts of the rows that only `better`, and only `worse`, missed.
    """

    better: str
    worse: str
    lead: float
    p: float
    adjusted: float = 1.0
    interval: tuple[float, float] | None = None
    constant: bool = False
    discordant: tuple[int, int] | None = None

    @property
    def is_clear(self) -> bool:
        agrees = self.discordant is None or self.discordant[0] < self.discordant[1]
        return self.lead > 0 and agrees and self.adjusted < LEVEL


def compare_all(
    wrong: dict[str, np.ndarray], is_test: np.ndarray, resampled: bool
) -> list[Comparison]:
    """Every pair of methods, which come best first. All arrays are Boolean, [run, row]."""
    pairs = [_compare(a, b, wrong, is_test, resampled) for a, b in combinations(wrong, 2)]
    adjusted = holm([pair.p for pair in pairs])
    return [replace(pair, adjusted=p) for pair, p in zip(pairs, adjusted, strict=True)]


def corrected_t_test(mean: float, variance: float, runs: int, ratio: float) -> tuple[float, float]:
    """Nadeau and Bengio's p-value, and half of the 95% interval. `ratio` is test over training."""
    standard_error = math.sqrt((1 / runs + ratio) * variance)
    p = 2 * special.stdtr(runs - 1, -abs(mean) / standard_error)
    return float(p), float(special.stdtrit(runs - 1, 1 - LEVEL / 2) * standard_error)


def mcnemar(only_first: int, only_second: int) -> float:
    """Exact and two-sided.

    >>> round(mcnemar(0, 5), 6), mcnemar(0, 0)
    (0.0625, 1.0)
    """
    if only_first == only_second:
        return 1.0
    tail = special.bdtr(min(only_first, only_second), only_first + only_second, 0.5)
    return min(1.0, 2 * float(tail))


def exact_interval(mistakes: int, rows: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval for an error rate, in percent."""
    low = special.betaincinv(mistakes, rows - mistakes + 1, LEVEL / 2) if mistakes else 0
    high = (
        special.betaincinv(mistakes + 1, rows - mistakes, 1 - LEVEL / 2) if mistakes < rows else 1
    )
    return 100 * float(low), 100 * float(high)


def holm(p_values: Sequence[float]) -> list[float]:
    """
    >>> holm([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(1.0, np.maximum.accumulate(scaled))
    return list(adjusted.tolist())


def _compare(
    better: str, worse: str, wrong: dict[str, np.ndarray], is_test: np.ndarray, resampled: bool
) -> Comparison:
    only_better = (wrong[better] & ~wrong[worse] & is_test).sum(axis=1)
    only_worse = (wrong[worse] & ~wrong[better] & is_test).sum(axis=1)
    tested = is_test.sum(axis=1)
    differences = 100 * (only_worse - only_better) / tested
    lead = round(float(differences.mean()), 9)
    if not resampled:
        counts = int(only_better[0]), int(only_worse[0])
        return Comparison(better, worse, lead, mcnemar(*counts), discordant=counts)
    if not differences.any():
        return Comparison(better, worse, 0.0, 1.0)
    constant = bool(np.ptp(differences) == 0)
    if constant:
        variance = _sampling_variance(only_better / tested, only_worse / tested, tested)
    else:
        variance = float(differences.var(ddof=1))
    p, half = corrected_t_test(lead, variance, len(tested), tested.sum() / (~is_test).sum())
    return Comparison(
        better, worse, lead, p, interval=(lead - half, lead + half), constant=constant
    )


def _sampling_variance(only_better: Floats, only_worse: Floats, tested: np.ndarray) -> float:
    """Of one run's difference, from drawing its test rows alone. It is at least one row's worth.

    Mistakes are counts, so a few runs can agree by chance. Their variance of 0 would give p = 0.
    """
    of_one_row = only_better + only_worse - (only_worse - only_better) ** 2
    return float(100**2 * np.mean(np.maximum(of_one_row, 1 / tested) / tested))
