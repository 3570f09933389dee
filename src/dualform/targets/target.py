"""The two things that can be predicted: one of some classes, or a quantity."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from dualform.errors import InputError
from dualform.kernels.tables import Indices
from dualform.targets.calibration import Calibration
from dualform.targets.conformal import Intervals
from dualform.targets.metrics import AUC, BALANCED_ERROR, ERROR, F1, LOG_LOSS, MAE, R2, RMSE, Metric
from dualform.targets.scores import Scores
from dualform.text import joined, option

_UNEVEN = 1.5  # The largest class over the smallest.
_AFFIRMATIVE = ("yes", "y", "true", "t")
_QUANTILES = 10


class Target(ABC):
    """A row's *answer* is its class's position in `classes`, or its quantity."""

    task: ClassVar[str]
    noun: ClassVar[str]
    classes: Any  # None for a quantity.

    @property
    @abstractmethod
    def metrics(self) -> tuple[Metric, ...]:
        """The default comes first."""

    @property
    @abstractmethod
    def score_columns(self) -> int: ...

    @abstractmethod
    def encode(self, labels: NDArray[Any]) -> NDArray[Any]: ...

    @abstractmethod
    def decode(self, answers: NDArray[Any]) -> NDArray[Any]: ...

    @abstractmethod
    def blank(self, shape: tuple[int, ...]) -> NDArray[Any]:
        """Room for predicted answers, none of which `is_given` yet."""

    @abstractmethod
    def is_given(self, predicted: NDArray[Any]) -> NDArray[np.bool_]: ...

    @abstractmethod
    def strata(self, answers: NDArray[Any]) -> Indices: ...

    @abstractmethod
    def calibrate(self, scores: Scores, answers: NDArray[Any]) -> Any:
        """From held-out rows: what turns scores into probabilities, or into intervals."""

    def suitable_metric(self, answers: NDArray[Any]) -> Metric:
        return self.metrics[0]

    def metric(self, name: Any = None) -> Metric:
        """The metric of this name, or the default."""
        known = {metric.name: metric for metric in self.metrics}
        spelling = "-".join(str(name).lower().replace("_", " ").split()).removeprefix("roc-")
        spelling = spelling.replace("logloss", "log-loss")
        if name is not None and spelling not in known:
            raise InputError(
                f"For {self.noun}, {option('metric')} must be {joined(known, 'or')}, not "
                f"{name!r}. If the labels are not {self.noun}, give {option('task')}."
            )
        return self.metrics[0] if name is None else known[spelling]


@dataclass(frozen=True, eq=False)
class Classes(Target):
    """`classes` are the sorted labels. Of two, `positive` is the one that is sought."""

    task, noun = "classify", "classes"
    classes: NDArray[Any]
    positive: int | None = None

    @classmethod
    def of(cls, classes: NDArray[Any], answers: Indices) -> "Classes":
        """The positive class is the second, such as 1 or "yes", or a much rarer other word.

        >>> answers = np.repeat([0, 1], [10, 90])
        >>> [Classes.of(np.array(pair), answers).positive for pair in [("N", "Y"), ("ill", "well")]]
        [1, 0]
        """
        if len(classes) != 2:
            return cls(classes)
        is_word = isinstance(classes[1], str) and classes[1].lower() not in _AFFIRMATIVE
        sizes = np.bincount(answers, minlength=2)
        return cls(classes, 0 if is_word and sizes[1] > _UNEVEN * sizes[0] else 1)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        every = ERROR, BALANCED_ERROR, AUC, F1, LOG_LOSS
        return tuple(replace(metric, positive=self.positive) for metric in every)

    @property
    def score_columns(self) -> int:
        return 1 if len(self.classes) == 2 else len(self.classes)

    def encode(self, labels: NDArray[Any]) -> Indices:
        return np.searchsorted(self.classes, labels)

    def decode(self, answers: Indices) -> NDArray[Any]:
        return self.classes[answers]

    def blank(self, shape: tuple[int, ...]) -> NDArray[Any]:
        return np.full(shape, -1, np.min_scalar_type(-len(self.classes)))

    def is_given(self, predicted: NDArray[Any]) -> NDArray[np.bool_]:
        return predicted >= 0

    def strata(self, answers: Indices) -> Indices:
        return answers

    def calibrate(self, scores: Scores, answers: Indices) -> Calibration:
        return Calibration.fit(scores, answers)

    def suitable_metric(self, answers: Indices) -> Metric:
        """Plain error rewards ignoring a rare class."""
        if not are_uneven(sizes := np.bincount(answers)):
            return self.metric()
        return self.metric(AUC.name if np.count_nonzero(sizes) == 2 else F1.name)


@dataclass(frozen=True, eq=False)
class Quantity(Target):
    """`scale` is the standard deviation of the training rows' answers."""

    task, noun, classes = "regress", "a quantity", None
    scale: float = 1.0

    @classmethod
    def of(cls, answers: NDArray[Any]) -> "Quantity":
        return cls(float(np.std(answers)) or 1.0)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        digits = max(0, 3 - math.floor(math.log10(self.scale)))
        return replace(RMSE, digits=digits), replace(MAE, digits=digits), R2

    @property
    def score_columns(self) -> int:
        return 2

    def encode(self, labels: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(labels, np.float64)

    def decode(self, answers: NDArray[Any]) -> NDArray[Any]:
        return answers

    def blank(self, shape: tuple[int, ...]) -> NDArray[Any]:
        return np.full(shape, np.nan)

    def is_given(self, predicted: NDArray[Any]) -> NDArray[np.bool_]:
        return ~np.isnan(predicted)

    def strata(self, answers: NDArray[Any]) -> Indices:
        return np.sort(answers).searchsorted(answers) * _QUANTILES // len(answers)

    def calibrate(self, scores: Scores, answers: NDArray[Any]) -> Intervals:
        return Intervals.fit(scores, answers)


def are_uneven(sizes: Indices) -> bool:
    return bool(sizes.max() > _UNEVEN * sizes[sizes > 0].min())
