"""Feature columns that know their kinds. This is the form in which a table reaches an encoder."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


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
        derived: What has been worked out from `texts`, such as hashed sentences. Subsets of the
            rows share it.
    """

    values: Any
    kinds: dict[int, Kind] = field(default_factory=dict)
    texts: dict[int, tuple[str, ...]] = field(default_factory=dict)
    names: tuple[str, ...] | None = None
    derived: dict[Any, Any] = field(default_factory=dict, repr=False)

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
        # Indexing columns would turn a table that is stored by rows into one stored by columns.
        is_by_rows = isinstance(self.values, np.ndarray) and self.values.flags.c_contiguous
        return Features(
            self.values.take(kept, axis=1) if is_by_rows else self.values[:, kept],
            {new: self.kinds[old] for old, new in places.items()},
            {new: self.texts[old] for old, new in places.items() if old in self.texts},
            self.names and tuple(self.names[column] for column in kept),
        )

    def stacked(self, other: "Features") -> "Features":
        """These rows, and under them others that were read with their schema."""
        if not isinstance(self.values, np.ndarray):
            from scipy import sparse

            return replace(self, values=sparse.vstack([self.values, other.values], format="csr"))
        values, texts = np.vstack([self.values, other.values]), {}
        for column, ours in self.texts.items():
            positions = {text: position for position, text in enumerate(ours)}
            moved = [positions.setdefault(text, len(positions)) for text in other.texts[column]]
            below = values[len(self) :, column]
            filled = ~np.isnan(below)
            below[filled] = np.array(moved)[below[filled].astype(np.intp)]
            texts[column] = tuple(positions)
        return Features(values, self.kinds, texts, self.names)

    def find(self, test: Callable[[Any], Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows and the columns of the cells that pass a test which 0 fails."""
        if isinstance(self.values, np.ndarray):
            passed = test(self.values)
            rows, columns = np.nonzero(passed if passed.any() else passed[:0])
            return rows, columns
        found = np.flatnonzero(test(self.values.data))
        return self.values.indptr.searchsorted(found, side="right") - 1, self.values.indices[found]
