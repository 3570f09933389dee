"""A source's columns, before any of them is taken as label or feature."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, Self

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from dualform.data import limits
from dualform.data.cells import Columns, Matrix, Texts
from dualform.data.numerals import view
from dualform.data.schema import ColumnType
from dualform.data.spelling import clean, name_key
from dualform.errors import InputError
from dualform.lazy import cached_property
from dualform.text import counted, listed, option, quoted

Column = str | int


@dataclass(frozen=True, eq=False)
class Table:
    """What a reader of one format returns.

    Attributes:
        names: The header, or None without one.
        lines: Each row's line in the file, from 1.
        labels: The labels, in a format that keeps them beside the columns. So is `groups`.
        text_labels: Whether the source declares those labels to be text, even if they are digits.
        declared: The types that the source declares, other than numbers and text.
        strings: The columns that the source declares to be text.
        unreadable: The columns that can be no feature, each with its type in the source.
        first_index: The index that a LIBSVM file gives to the first column.
        ids: The rows' names, if they are kept beside the columns, as in a data frame's index.
        id_name: The name of that index, if it has one.
        counts_days: Whether a plain number among durations is in days, as in a workbook.
        source_rows: Each row's position in the source, if these are not all of its rows.
    """

    name: str
    cells: Matrix | Columns
    names: tuple[str, ...] | None = None
    lines: NDArray[Any] | None = None
    notes: tuple[str, ...] = ()
    labels: Texts | None = None
    label_name: str | None = None
    text_labels: bool = False
    groups: Texts | None = None
    declared: dict[int, ColumnType] = field(default_factory=dict)
    strings: frozenset[int] = frozenset()
    unreadable: dict[int, str] = field(default_factory=dict)
    first_index: int | None = None
    image_shape: tuple[int, int] | None = None
    credit: str | None = None
    ids: NDArray[Any] | None = None
    id_name: str | None = None
    counts_days: bool = False
    source_rows: NDArray[np.intp] | None = None

    @property
    def height(self) -> int:
        return self.cells.shape[0]

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def take(self, rows: NDArray[np.intp]) -> Self:
        return replace(
            self,
            cells=self.cells.take(rows),
            lines=None if self.lines is None else self.lines[rows],
            labels=self.labels and self.labels.take(rows),
            groups=self.groups and self.groups.take(rows),
            ids=None if self.ids is None else self.ids[rows],
            source_rows=rows,
        )

    def with_decimal(self, mark: str | None) -> Self:
        """A setting also settles the numbers that a frame or a Parquet file holds as text."""
        if mark is None or isinstance(self.cells, Matrix):
            return self
        return replace(self, cells=replace(self.cells, decimal=mark))

    def title(self, column: int) -> str:
        if self.first_index is not None:
            return f"index {column + self.first_index}"
        named = self.names and self.names[column]
        return f"column {quoted(named) if named else column + 1}"

    def setting(self, argument: str, column: int, value: str = "") -> str:
        """How a user gives this column, and perhaps a value for it, to an option."""
        name = self.names[column] if self.names else ""
        given = name if name and name.isprintable() else column + 1
        return option(argument, f"{given}={value}" if value else given)

    def place(self, row: int, column: int | None = None) -> str:
        number = row if self.source_rows is None else self.source_rows[row]
        line = f"row {number + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.name}, {line}" + ("" if column is None else f", {self.title(column)}")

    def find(self, column: Column, argument: str) -> int:
        """The position from 0 of a column given by name, or by position from 1 or from -1."""
        found = self._named(column) if isinstance(column, str) else []
        if len(found) > 1:
            raise InputError(
                f"{self.name} has several columns named {quoted(str(column))}. Give "
                f"{option(argument)} a position: {' or '.join(str(j + 1) for j in found)}."
            )
        if found:
            return found[0]
        if not str(column).strip().removeprefix("-").isdecimal():
            known = f"Its columns are {listed(self.names, 40)}." if self.names else _NO_HEADER
            lack = f"{self.name} has no column {quoted(str(column))}"
            raise InputError(f"{option(argument)}: {lack}. {known}")
        if not 1 <= abs(position := int(column)) <= self.width:
            raise InputError(
                f"{option(argument, position)}: {self.name} has {counted(self.width, 'column')}, "
                "counted from 1. The last is also -1."
            )
        return position - 1 if position > 0 else self.width + position

    def find_each(self, columns: Iterable[Column], argument: str) -> list[int]:
        """Commas separate columns, unless the whole text is one column's name."""
        parts: list[Column] = []
        for column in columns:
            several = isinstance(column, str) and not self._named(column)
            parts += str(column).split(",") if several else [column]
        return [self.find(part, argument) for part in parts]

    def _named(self, wanted: str) -> list[int]:
        names = list(enumerate(self.names or ()))
        if exact := [position for position, name in names if name == clean(wanted)]:
            return exact
        if not any(map(str.isalpha, wanted)):
            return []
        return [position for position, name in names if name_key(name) == name_key(wanted)]


_NO_HEADER = "It has no header, so give the column's position, from 1."


@dataclass(frozen=True)
class TextColumn:
    """One column of a table as text, or with `position` None the labels beside the table."""

    table: Table
    position: int | None

    @cached_property
    def texts(self) -> Texts:
        if self.position is not None:
            return self.table.cells.texts(self.position)
        assert self.table.labels is not None
        return self.table.labels

    def setting(self, argument: str, value: str = "") -> str:
        if self.position is None:
            return option(argument)
        return self.table.setting(argument, self.position, value)

    def names(self, noun: str) -> NDArray[np.str_]:
        """The distinct texts, as ids or labels. NumPy pads each to the longest, hence a limit."""
        lengths = view(pc.utf8_length(self.texts.array))
        if (long := lengths > limits.MAX_NAME).any():
            self.refuse(long, f"is past the limit of {limits.MAX_NAME} characters for {noun}.")
        longest = max(1, int(lengths.max()))
        limits.check_memory(self.table.name, 4 * longest * self.table.height)
        return np.fromiter(self.texts.distinct, f"U{longest}", len(lengths))

    def refuse(self, wrong: Sequence[bool] | NDArray[np.bool_], cause: str) -> NoReturn:
        """Raise an InputError about the first cell that holds one of these distinct texts."""
        row, cell = self.texts.first_row(wrong)
        raise InputError(f"{self.table.place(row, self.position)}: {quoted(cell)} {cause}")
