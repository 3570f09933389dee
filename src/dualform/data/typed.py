"""Feature columns that know their kinds. This is the form in which a table reaches an encoder."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

import numpy as np


class Kind(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"
    DURATION = "duration"
    SENTENCES = "sentences"


@dataclass(frozen=True, eq=False)
class Features:
    """The feature columns of some rows. Indexing takes rows, and is as cheap as for an array.

    Attributes:
        values: [row, column] in float64, dense or CSR, with NaN for a gap. A date is in seconds
            since 1970 and a duration in seconds. A category or a sentence is its position in
            `texts`. Rows that are read with a schema number their categories as the training
            table did, and unknown categories come after those.
        kinds: The kind of each column that is not a plain number, by position.
        texts: The distinct texts of each column of categories or sentences, by position.
        names: The user's names for the columns, or None without a header.
    """

    values: Any
    kinds: dict[int, Kind] = field(default_factory=dict)
    texts: dict[int, tuple[str, ...]] = field(default_factory=dict)
    names: tuple[str, ...] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, values=self.values[rows])

    def without(self, columns: Collection[int]) -> "Features":
        kept = np.delete(np.arange(self.shape[1]), list(columns))
        places = {old: int(kept.searchsorted(old)) for old in self.kinds if old not in columns}
        return Features(
            self.values[:, kept],
            {new: self.kinds[old] for old, new in places.items()},
            {new: self.texts[old] for old, new in places.items() if old in self.texts},
            self.names and tuple(self.names[column] for column in kept),
        )
