"""How good some held-out predictions are. Classes are positions in their sorted order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from dualform.kernels.tables import Floats, Indices

_LEAST_PROBABILITY = 1e-15


class Tested(NamedTuple):
    """Some rows' true classes or quantities, and what a model made of them.

    `scores` are the values of its `Scores`, and `probabilities` [row, class] are calibrated.
    """

    truth: Any
    predicted: Any
    scores: Floats | None = None
    probabilities: Floats | None = None

    def take(self, rows: Any) -> "Tested":
        return Tested(*(None if part is None else part[rows] for part in self))


class Counts(NamedTuple):
    """[…, class]: the rows of a class, those predicted as it, and those that are both."""

    true: Any
    predicted: Any
    hits: Any

    @classmethod
    def of(cls, truth: Indices, predicted: Indices, classes: int = 2) -> "Counts":
        classes = max(classes, int(truth.max()) + 1, int(predicted.max()) + 1)
        parts = truth, predicted, truth[truth == predicted]
        return cls(*(np.bincount(part, minlength=classes) for part in parts))


@dataclass(frozen=True)
class Metric:
    """One number for some rows.

    Attributes:
        title: Its name in a sentence.
        reads: What it is made from. Its formula takes `Counts` and `positive` for "counts", and
            otherwise the truth and that field of `Tested`.
        sign: 1 if more is better, and −1 if less is.
        bounds: The least and the greatest value that it can take.
        digits: The decimals to show.
        positive: Of two classes, the one that is sought. None averages over the classes.
    """

    name: str
    title: str
    reads: Literal["counts", "predicted", "scores", "probabilities"]
    formula: Callable[[Any, Any], Any]
    sign: int = -1
    bounds: tuple[float, float] = (0, np.inf)
    unit: str = ""
    digits: int = 3
    positive: int | None = None

    @property
    def needs_scores(self) -> bool:
        """Whether it judges a classifier's scores, and not its labels."""
        return self.reads in ("scores", "probabilities")

    @property
    def best(self) -> str:
        return "lowest" if self.sign < 0 else "highest"

    def heading(self, kind: str = "") -> str:
        """
        >>> ERROR.heading("test"), BALANCED_ERROR.heading(), AUC.heading()
        ('Test error (%)', 'Balanced error (%)', 'AUC')
        """
        words = f"{kind} {self.title}".strip()
        return words[0].upper() + words[1:] + (f" ({self.unit})" if self.unit else "")

    def text(self, value: float) -> str:
        return f"{value:,.{self.digits}f}{self.unit}"

    def of(
        self, truth: Any, predicted: Any, scores: Any = None, probabilities: Any = None
    ) -> float:
        """For the fields of `Tested`. NaN where it is not defined."""
        judged = {"scores": scores, "probabilities": probabilities}.get(self.reads, predicted)
        if judged is None or not len(truth):
            return np.nan
        if self.reads == "counts":
            return float(self.formula(Counts.of(truth, predicted), self.positive))
        return float(self.formula(truth, judged))

    def ranked(self, values: Floats, simplest_first: Sequence[int]) -> list[int]:
        """The candidates from the best down, and then those without a value.

        A tie, even after rounding in a sum, goes to the simpler one.
        """
        merits = np.nan_to_num(self.sign * np.asarray(values), nan=-np.inf)
        return sorted(simplest_first, key=lambda each: -float(f"{merits[each]:.11g}"))


def precision_and_recall(truth: Indices, predicted: Indices, classes: int) -> tuple[Floats, Floats]:
    """[class], from 0 to 1. NaN for a class that is never predicted, or is not there."""
    counts = Counts.of(truth, predicted, classes)
    with np.errstate(invalid="ignore"):
        return counts.hits / counts.predicted, counts.hits / counts.true


def auc(truth: Indices, scores: Floats) -> float:
    """The chance that a class's row outscores another row, averaged over the classes present.

    >>> auc(np.array([0, 0, 1, 1]), np.array([[0.1], [0.4], [0.4], [0.8]]))
    0.875
    """
    areas = [outranked(own[is_in], own[~is_in]).mean() for is_in, own in rankings(truth, scores)]
    return float(np.mean(areas)) if areas else np.nan


def rankings(truth: Indices, scores: Floats) -> Iterator[tuple[np.ndarray, Floats]]:
    """Each ranking of one class against the rest: which rows are in it, and their scores."""
    if len(present := np.unique(truth)) > 1:
        if scores.shape[1] == 1:
            yield truth == 1, scores[:, 0]
        else:
            yield from ((truth == label, scores[:, label]) for label in present)


def outranked(scores: Floats, rivals: Floats) -> Floats:
    """The share of the rivals below each score. A tie counts as half."""
    ordered = np.sort(rivals)
    below, not_above = ordered.searchsorted(scores), ordered.searchsorted(scores, "right")
    return (below + not_above) / (2 * len(rivals))


def log_losses(truth: Indices, probabilities: Floats) -> Floats:
    """[row], −log of the true class's probability."""
    return -np.log(np.maximum(probabilities[np.arange(len(truth)), truth], _LEAST_PROBABILITY))


def _error(counts: Counts, positive: int | None) -> Any:
    rows = counts.true.sum()
    return 100 * (rows - counts.hits.sum(axis=-1)) / rows


def _balanced_error(counts: Counts, positive: int | None) -> Any:
    """The mean of the errors of the classes that are there."""
    present = counts.true > 0
    return 100 * np.mean((counts.true - counts.hits)[..., present] / counts.true[present], axis=-1)


def _f1(counts: Counts, positive: int | None) -> Any:
    """Of the positive class, or the mean over the classes that are there or are predicted."""
    either = counts.true + counts.predicted
    each = 2 * counts.hits / np.maximum(either, 1)
    if positive is not None:
        return each[..., positive]
    return each.sum(axis=-1) / np.count_nonzero(either, axis=-1)


def _r2(truth: Floats, predicted: Floats) -> float:
    return 1 - np.mean((truth - predicted) ** 2) / truth.var() if np.ptp(truth) else np.nan


_PERCENT: dict[str, Any] = {"bounds": (0, 100), "unit": "%", "digits": 2}
ERROR = Metric("error", "error", "counts", _error, **_PERCENT)
BALANCED_ERROR = Metric("balanced-error", "balanced error", "counts", _balanced_error, **_PERCENT)
AUC = Metric("auc", "AUC", "scores", auc, 1, (0, 1))
F1 = Metric("f1", "F1", "counts", _f1, 1, (0, 1))
LOG_LOSS = Metric("log-loss", "log loss", "probabilities", lambda y, p: log_losses(y, p).mean())
RMSE = Metric("rmse", "RMSE", "predicted", lambda y, found: np.sqrt(np.mean((y - found) ** 2)))
MAE = Metric("mae", "MAE", "predicted", lambda y, found: np.mean(np.abs(y - found)))
R2 = Metric("r2", "R²", "predicted", _r2, 1, (-np.inf, 1))
