"""A model's numbers for some rows, together with what they mean."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from dualform.kernels.tables import Floats


class Meaning(StrEnum):
    MARGINS = "margins"  # On any scale. The largest is the predicted class's.
    VOTES = "votes"  # Wins against the other classes, plus up to ±1/3 that breaks ties.
    PROBABILITIES = "probabilities"  # The model's own, which may not be calibrated.
    QUANTITIES = "quantities"


@dataclass(frozen=True)
class Scores:
    """`values` is [row, column].

    Many classes have a column each. Two classes have one, which is half of the second's lead over
    the first. A quantity has two: the prediction, and the relative size of its expected error.
    """

    values: Floats
    meaning: Meaning

    @classmethod
    def by_class(cls, values: Floats, meaning: Meaning) -> Self:
        """From [row, class]."""
        return cls(
            values[:, 1:] / 2 - values[:, :1] / 2 if values.shape[1] == 2 else values, meaning
        )

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.values[rows], self.meaning)
