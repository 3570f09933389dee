"""Whether two methods really differ: a paired test for each pair, adjusted by Holm's method."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import sparse, special

from dualform.kernels.tables import Floats, Indices
from dualform.lazy import cached_property
from dualform.study.influence import row_terms, unit_terms
from dualform.targets.metrics import AUC, ERROR, Counts, Metric, Tested

LEVEL = 0.05
SWAPS = 9_999
_SWAPS_AT_ONCE = 1_111
_MANY_UNITS = 200  # Swapping more than these gives a normal distribution.


@dataclass(frozen=True, eq=False)
class Resampling:
    """What in a study's test sets could have come out otherwise.

    Attributes:
        units: For each run, each test row's unit: the row itself, its group or its block of time.
        kind: That of the splitter: "random", "grouped" or "forward".
        overlap: Test rows over training rows, if the runs are several draws from the same rows.
    """

    units: Sequence[Indices]
    kind: str = "random"
    overlap: float | None = None

    @cached_property
    def shares(self) -> Floats:
        """[unit], its weight in a mean over the runs."""
        size = 1 + max(own.max() for own in self.units)
        return np.mean([np.bincount(own, minlength=size) / len(own) for own in self.units], axis=0)

    @cached_property
    def count(self) -> float:
        """How many units of equal size would say as much as these."""
        return float(1 / (self.shares**2).sum())

    def variance(self, terms: Floats) -> float:
        """Of a figure with these terms [unit]. It is infinite if one unit is all there is."""
        return float(terms @ terms / (1 - 1 / self.count)) if self.count > 1 + 1e-9 else math.inf

    def quantile(self, level: float = LEVEL) -> float:
        """The standard errors on each side of an interval."""
        return float(special.stdtrit(max(self.count - 1, 1), 1 - level / 2))


@dataclass(frozen=True)
class Comparison:
    """`better` has the better mean of the metric, or the same.

    Attributes:
        lead: By how much, in the metric's own unit.
        p, adjusted: Two-sided, before and after the adjustment for all pairs.
        interval: The lead's 95% interval, not adjusted. None if the methods never differ.
        constant: Whether the t-test met the same nonzero difference in every run.
        discordant: McNemar's counts of the rows that only `better`, and only `worse`, missed.
        is_contradicted: Whether only the first run was tested, and it favours `worse`.
    """

    better: str
    worse: str
    lead: float
    p: float
    adjusted: float = 1.0
    interval: tuple[float, float] | None = None
    constant: bool = False
    discordant: tuple[int, int] | None = None
    is_contradicted: bool = False

    @property
    def is_clear(self) -> bool:
        return self.lead > 0 and not self.is_contradicted and self.adjusted < LEVEL


def compare_all(
    tested: dict[str, list[Tested]],
    metric: Metric,
    resampling: Resampling,
    repeats: Mapping[str, str] | None = None,
) -> list[Comparison]:
    """Every pair of methods, which come best first.

    A method that `repeats` another asks no new question, so its pairs do not weigh on the others.
    """
    values = {name: np.array([metric.of(*run) for run in runs]) for name, runs in tested.items()}
    pairs = [
        _compare(*pair, tested, values, metric, resampling) for pair in combinations(tested, 2)
    ]
    questions = {
        pair: frozenset((repeats or {}).get(name, name) for name in (pair.better, pair.worse))
        for pair in pairs
    }
    raw = {question: pair.p for pair, question in questions.items() if len(question) > 1}
    adjusted = dict(zip(raw, holm(list(raw.values())), strict=True))
    return [replace(pair, adjusted=adjusted.get(questions[pair], 1.0)) for pair in pairs]


def name_of_test(metric: Metric, resampling: Resampling) -> str:
    if resampling.overlap is not None:
        return "corrected resampled t-test"
    if resampling.kind != "random":
        units = "groups" if resampling.kind == "grouped" else "blocks of time"
        return f"paired permutation test on whole {units}"
    names = {ERROR.name: "exact McNemar test", AUC.name: "DeLong test"}
    return names.get(metric.name, "paired permutation test")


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


def delong(first: Tested, second: Tested, metric: Metric) -> tuple[float, float]:
    """The p-value and the variance of a difference in AUC, by DeLong and Clarke-Pearson's method.

    The rows' terms vary independently within each class.
    """
    truth, terms = first.truth, row_terms(first, metric) - row_terms(second, metric)
    by_class = (terms[truth == label] for label in np.unique(truth))
    variance = float(sum(len(own) * own.var(ddof=1) for own in by_class if len(own) > 1))
    variance = max(variance, 1 / len(truth) ** 2)  # A few rows can all agree by chance.
    difference = abs(metric.of(*first) - metric.of(*second))
    return 2 * float(special.ndtr(-difference / math.sqrt(variance))), variance


def permutation_test(first: Tested, second: Tested, metric: Metric) -> tuple[float, float]:
    """The p-value and the variance of a difference, when rows swap their predictions at random.

    Rows with the same class and the same two predictions are alike, so only their number is drawn.
    """
    rows = np.column_stack([first.truth, first.predicted, second.predicted])
    classes = max(2, int(rows.max()) + 1)
    kinds, sizes = np.unique(rows[rows[:, 1] != rows[:, 2]], axis=0, return_counts=True)
    one_hot = sparse.eye_array(classes, dtype=np.intp, format="csr")
    truth, own, other = (one_hot[column] for column in kinds.T)
    a, b = (Counts.of(each.truth, each.predicted, classes) for each in (first, second))
    random, differences = np.random.default_rng(0), []
    for _ in range(SWAPS // _SWAPS_AT_ONCE):
        swapped = random.binomial(sizes, 0.5, (_SWAPS_AT_ONCE, len(sizes)))
        moved, hits = swapped @ (other - own), swapped @ ((other - own) * truth)
        gained = Counts(a.true, a.predicted + moved, a.hits + hits)
        lost = Counts(b.true, b.predicted - moved, b.hits - hits)
        differences.append(
            metric.formula(gained, metric.positive) - metric.formula(lost, metric.positive)
        )
    seen = abs(metric.of(*first) - metric.of(*second))
    as_large = np.count_nonzero(np.abs(differences) >= seen - 1e-12)
    return (1 + int(as_large)) / (1 + SWAPS), float(np.var(differences))


def swap_units(
    first: Sequence[Tested], second: Sequence[Tested], metric: Metric, resampling: Resampling
) -> tuple[float, float]:
    """The p-value and the variance of a difference, when whole units swap their predictions."""
    (a, own), (b, other) = (unit_terms(runs, resampling.units, metric) for runs in (first, second))
    parts = own - other + (a - b) * resampling.shares  # Each unit's part of the difference.
    parts = parts[abs(parts) > 1e-9 * abs(parts).max()]
    seen = abs(parts.sum()) * (1 - 1e-9)
    if len(parts) > _MANY_UNITS:
        p = 2 * float(special.ndtr(-seen / np.linalg.norm(parts)))
    else:
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (SWAPS, len(parts)))
        p = (1 + np.count_nonzero(abs(signs @ parts) >= seen)) / (1 + SWAPS)
    return p, resampling.variance(own - other)


def _compare(
    better: str,
    worse: str,
    tested: dict[str, list[Tested]],
    values: dict[str, Floats],
    metric: Metric,
    resampling: Resampling,
) -> Comparison:
    differences = metric.sign * (values[better] - values[worse])
    if not len(differences := differences[~np.isnan(differences)]):
        return Comparison(better, worse, 0.0, 1.0)
    # Rounding error in a sum is no difference, whatever the size of a quantity's unit.
    noise = 1e-12 * max(np.nanmax(abs(values[name])) for name in (better, worse))
    lead = float(f"{differences.mean():.11g}") if abs(differences.mean()) > noise else 0.0
    pair, both = Comparison(better, worse, lead, 1.0), (tested[better], tested[worse])
    runs, is_error = list(zip(*both, strict=True)), metric.name == ERROR.name
    row_test = _test_of_rows(metric) if resampling.kind == "random" else None
    if resampling.overlap is None or len(differences) == 1:
        quantile = float(special.ndtri(1 - LEVEL / 2))
        if row_test is None:
            p, variance = swap_units(*both, metric, resampling)
            quantile = resampling.quantile()
        else:
            first_run = runs[np.isnan(values[better]).argmin()]
            p, variance = row_test(*first_run, metric)
            discordant = _discordant(*first_run) if is_error else None
            pair = replace(pair, is_contradicted=bool(differences[0] <= 0), discordant=discordant)
        half = quantile * math.sqrt(variance)
        return replace(pair, p=p, interval=_interval(lead, half, metric) if half else None)
    if abs(differences).max() <= noise:
        return pair
    # A few runs can agree by chance. Their variance of 0 would give p = 0.
    if not (constant := bool(np.ptp(differences) <= noise)):
        variance = float(differences.var(ddof=1))
    elif row_test is None:
        variance = len(runs) * swap_units(*both, metric, resampling)[1]
    elif is_error:
        variance = float(np.mean([_sampling_variance(*run) for run in runs]))
    else:
        variance = row_test(*runs[np.isnan(values[better]).argmin()], metric)[1]
    p, half = corrected_t_test(lead, max(variance, noise**2), len(differences), resampling.overlap)
    return replace(pair, p=p, interval=_interval(lead, half, metric), constant=constant)


def _test_of_rows(metric: Metric) -> Callable[[Tested, Tested, Metric], tuple[float, float]] | None:
    """The customary test for one set of independent rows, if the metric has one."""
    if metric.reads == "counts":
        return _of_errors if metric.name == ERROR.name else permutation_test
    return delong if metric.name == AUC.name else None


def _of_errors(first: Tested, second: Tested, metric: Metric) -> tuple[float, float]:
    counts = _discordant(first, second)
    return mcnemar(*counts), _padded_variance(*counts, len(first.truth))


def _interval(lead: float, half: float, metric: Metric) -> tuple[float, float]:
    """Within the differences that are possible."""
    most = float(metric.bounds[1] - metric.bounds[0])
    return max(lead - half, -most), min(lead + half, most)


def _padded_variance(only_first: int, only_second: int, rows: int) -> float:
    """Of a difference in error. A row is added to each count, since few rows understate it."""
    a, b = (only_first + 1) / (rows + 2), (only_second + 1) / (rows + 2)
    return 100**2 * (a + b - (b - a) ** 2) / (rows + 2)


def _discordant(first: Tested, second: Tested) -> tuple[int, int]:
    a, b = (each.truth != each.predicted for each in (first, second))
    return int((a & ~b).sum()), int((b & ~a).sum())


def _sampling_variance(first: Tested, second: Tested) -> float:
    """Of one run's difference in error, from drawing its test rows: at least one row's worth."""
    rows = len(first.truth)
    a, b = (count / rows for count in _discordant(first, second))
    return 100**2 * max(a + b - (b - a) ** 2, 1 / rows) / rows
