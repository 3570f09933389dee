"""A labelled table, as every reader returns it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dualform.data.ids import names_an_entity
from dualform.data.schema import Schema
from dualform.data.typed import Features, Kind
from dualform.errors import InputError
from dualform.lazy import cached_property
from dualform.text import counted, quoted

_FEWEST_CODES = 10
_WIDEST_RECORD = 200  # A table with more columns holds counts or pixels, and those are no codes.


class CodeColumn(NamedTuple):
    """A column of many repeating codes, which may say whose row each row is.

    Attributes:
        codes: One integer for each row, from 0. Each gap has a code of its own.
        is_id: Whether it was given as the id.
        feature: Its position among the features, or None if it is no feature.
        column: Its position in the source.
    """

    name: str
    codes: NDArray[np.intp]
    is_id: bool
    is_named_like_id: bool
    feature: int | None
    column: int


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features and labels in file order. It unpacks as `X, y = load_data(...)`.

    Attributes
    ----------
    X : ndarray or CSR array
        One float64 row per example. A gap is NaN, a date is in seconds since 1970, a duration is
        in seconds, and a text is its position in `categories`.
    y : ndarray
        One label per row: integers, booleans or strings, or float64 for a quantity.
    feature_names : tuple of str or None
        The header's names, or None without a header.
    categories : dict
        For each column of categories or sentences, by position in `X`, its distinct texts.
    features : Features
        `X` with the kind of each column.
    schema : Schema
        What each column of the source is, by which a second source is read.
    name : str
        The data set's name, or the file's without its folder.
    label_name : str or None
        Where the labels came from, in words.
    notes : tuple of str
        What the reader decided or noticed, a sentence each.
    warnings : tuple of str
        The notes that put a result in doubt, to be repeated beside it.
    credit : str or None
        Who collected and labelled a named data set.
    image_shape : tuple of int or None
        (height, width) when the rows are known to be grey images.
    groups, times, ids : ndarray or None
        Each row's group, time and name.
    lines : ndarray or None
        Each row's line in its file, from 1.
    source_rows : ndarray or None
        Each row's position in its source, from 0, if rows without a label were left out.
    is_ungrouped : bool
        Whether the group was given as "none", so that no column is to become the group.
    left_out : dict
        The columns of the source that were left out unasked, from 0, each with its note.
    """

    features: Features
    y: NDArray[Any]
    schema: Schema
    name: str = "data"
    label_name: str | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    credit: str | None = None
    image_shape: tuple[int, int] | None = None
    groups: NDArray[Any] | None = None
    times: NDArray[np.float64] | None = None
    ids: NDArray[Any] | None = None
    lines: NDArray[Any] | None = None
    source_rows: NDArray[np.intp] | None = None
    is_ungrouped: bool = False
    left_out: dict[int, str] = field(default_factory=dict)
    # The cells of each id column as numbers, and which of those columns was given as the id.
    _id_values: dict[int, NDArray[np.float64]] = field(default_factory=dict, repr=False)
    _given_id: int | None = field(default=None, repr=False)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))

    @property
    def X(self) -> Any:
        return self.features.values

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self.features.names

    @property
    def categories(self) -> dict[int, tuple[str, ...]]:
        return self.features.texts

    @cached_property
    def code_columns(self) -> tuple[CodeColumn, ...]:
        """The ids, categories and whole numbers that have many values, of which some repeat."""
        schema, found = self.schema, []
        sources: list[tuple[int, int | None]] = [(column, None) for column in self._id_values]
        sources += [(int(schema.features[feature]), feature) for feature in self._coded_features()]
        for column, feature in sources:
            values = self._id_values[column] if feature is None else self.X[:, feature]
            distinct, codes = np.unique(values, return_inverse=True, equal_nan=False)
            filled, is_id = distinct[~np.isnan(distinct)], column == self._given_id
            is_many = len(filled) >= (2 if is_id else _FEWEST_CODES)
            if is_many and len(distinct) < len(codes) and not (filled % 1).any():
                name = schema.name_of(column)
                found.append(CodeColumn(name, codes, is_id, names_an_entity(name), feature, column))
        return tuple(found)

    def _coded_features(self) -> list[int]:
        if not isinstance(self.X, np.ndarray) or self.image_shape or self.X.shape[1] == 1:
            return []
        kinds, names, types = self.features.kinds, self.feature_names, self.schema.feature_types
        has_fractions = (self.X[:100] % 1 > 0).any(axis=0)
        return [
            feature
            for feature in np.flatnonzero(~has_fractions).tolist()
            if kinds.get(feature) == Kind.CATEGORY
            or (feature not in types and self.X.shape[1] <= _WIDEST_RECORD)
            or (feature not in types and names and names_an_entity(names[feature]))
        ]

    def grouped_by(self, name: str) -> "Dataset":
        """The table in which this one of the `code_columns` is the group, and no feature."""
        chosen = next(each for each in self.code_columns if each.name == name)
        gone = [] if chosen.feature is None else [chosen.feature]
        features = self.features.without(gone) if gone else self.features
        schema = self.schema.grouped_by(chosen.column)
        return replace(self, features=features, schema=schema, groups=chosen.codes)

    def refuse_missing(self, remedy: str) -> None:
        """Raise an InputError that names the first gap, if there is one."""
        rows, features = self.features.find(np.isnan)
        if len(rows):
            others = f", and {counted(len(rows) - 1, 'more cell')} too" if len(rows) > 1 else ""
            raise InputError(
                f"{self.place(rows[0], features[0])}: the value is missing{others}. "
                f"Fill in or remove what is missing, or {remedy}."
            )

    def place(self, row: int, feature: int) -> str:
        """Where a cell of X is, in the terms of its source."""
        number = row if self.source_rows is None else self.source_rows[row]
        line = f"row {number + 1}" if self.lines is None else f"line {self.lines[row]}"
        column, names = int(self.schema.features[feature]), self.feature_names
        if self.schema.first_index is not None:
            return f"{self.name}, {line}, index {column + self.schema.first_index}"
        return f"{self.name}, {line}, column {quoted(names[feature]) if names else column + 1}"


class Layout:
    """Pickles from release 0.1 name this class. `models.stored_schema` converts what it held."""
