"""What a reader is told: the user's settings, and what its caller knows of the file."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from dualform.data import numerals
from dualform.data.schema import ColumnType
from dualform.data.table import Column, Table
from dualform.data.typed import Kind
from dualform.errors import InputError
from dualform.text import joined, option, quoted

_DECIMALS = {None: None, ".": ".", "point": ".", ",": ",", "comma": ","}
_KINDS = {kind.value: ColumnType(kind) for kind in Kind} | {
    "day-first": ColumnType(Kind.DATE, day_first=True),
    "month-first": ColumnType(Kind.DATE, day_first=False),
}
_NEXT_KIND = re.compile("|".join(f"(?<=={kind})," for kind in _KINDS))  # In "a=date,b=number".


@dataclass(frozen=True)
class Reading:
    """The settings of `load_data`, which documents them, and the columns that `predict` keeps.

    `drop`, `text` and `keep` take one column or several, and become tuples. `kind` becomes a
    tuple of (column, kind) pairs.
    """

    label: Column | None = None
    group: Column | None = None
    drop: Any = None
    text: Any = None
    header: bool | None = None
    skip: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    id: Column | None = None
    keep: Any = None
    time: Column | None = None
    kind: Any = None
    task: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in _DECIMALS:
            raise InputError(f"{option('decimal')} is point or comma, not {self.decimal!r}.")
        if self.skip is not None and self.skip < 0:
            raise InputError(f"{option('skip')} is a number of lines, 0 or more, not {self.skip}.")
        if self.task not in (None, "classify", "regress"):
            raise InputError(f"{option('task')} is classify or regress, not {self.task!r}.")
        for name in ("drop", "text", "keep", "kind"):
            given = getattr(self, name)
            if isinstance(given, str) or not hasattr(given, "__iter__"):
                given = () if given is None else (given,)
            is_pairs = name == "kind" and isinstance(given, Mapping)
            object.__setattr__(self, name, tuple(given.items() if is_pairs else given))
        several = (
            _NEXT_KIND.split(each) if isinstance(each, str) else [each] for each in self.kind
        )
        object.__setattr__(self, "kind", tuple(map(_kind_pair, chain.from_iterable(several))))

    @property
    def decimal_mark(self) -> str | None:
        return _DECIMALS[self.decimal]

    def named(self) -> list[str]:
        """Every text that a setting may mean as a column's name."""
        roles = self.label, self.group, self.id, self.time
        columns = *roles, *self.drop, *self.text, *self.keep, *dict(self.kind)
        texts = [str(column) for column in columns if column is not None]
        return [part for text in texts for part in (text, *text.split(","))]

    def types_in(self, table: Table) -> dict[int, ColumnType]:
        """The types that `text` and `kind` give to columns of this table."""
        types = dict.fromkeys(table.find_each(self.text, "text"), _KINDS[Kind.CATEGORY])
        for columns, kind in self.kind:
            types |= dict.fromkeys(table.find_each([columns], "kind"), _KINDS[kind])
        return types


def _kind_pair(given: Any) -> tuple[Column, str]:
    """From a (column, kind) pair, or from a text such as "a=date"."""
    if isinstance(given, tuple | list) and len(given) == 2:
        column, kind = given
    else:
        column, _, kind = str(given).rpartition("=")
    if column == "" or (kind := str(kind).strip().lower()) not in _KINDS:
        raise InputError(
            f"{option('kind')} takes COLUMN=KIND, where KIND is {joined(_KINDS, 'or')}, "
            f"not {quoted(given if isinstance(given, str) else f'{column}={kind}')}."
        )
    return column, kind


@dataclass(frozen=True)
class Known:
    """What the training table says of a second file, and what counts as a number.

    Attributes:
        names: The keys of its columns' names.
        categories: Its categories and labels.
        is_headless: Whether it had no header.
        is_one_text: Whether its only feature holds sentences.
    """

    names: frozenset[str] = frozenset()
    categories: frozenset[str] = frozenset()
    decimal: str | None = None
    is_headless: bool = False
    is_one_text: bool = False
    is_number: Callable[[str], bool] = numerals.is_number
