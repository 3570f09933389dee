"""Columns that name rows or people. A model must neither learn from them nor store them."""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from dualform.data.cells import Columns, Texts
from dualform.data.limits import MAX_NAME
from dualform.data.numerals import view
from dualform.data.spelling import name_key
from dualform.data.table import Table, TextColumn

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|index|key|no|nr|number|row|unnamed: 0)\W*$|^id[\W_])|[a-z]I[dD]$"
    r"|(?i:(account|client|cust|customer|member|order|passenger|patient|record|row|subject|user)"
    r"_?(id|no|num|number)$)"
)
_PERSON = "customer|client|patient|user|contact|employee|passenger|member|student|owner|person"
_PERSONAL_NAME = re.compile(
    rf"^({_PERSON})?(first|last|full|sur|given|family|middle|fore)?name$"
    r"|(address|street|phone|mobile|ssn|iban)(line|number|no)?[0-9]?$"
)
_PERSONAL_CELL = re.compile(
    r"\S+@\S+\.\w+$|[0-9]+\w?,? (\S+ ){1,4}(st|street|rd|road|ave|avenue|lane|ln|drive|dr|way|blvd"
    r"|court|ct|place|close)\b|(\S+ ){0,3}\S*(straße|strasse|weg|gasse|platz) [0-9]",
    re.I,
)
_FULL_NAME = re.compile(r"[A-ZÀ-Þ][^\W\d]+,?( [A-ZÀ-Þ][^\s\d]*){1,3}$")
_FEWEST_ROWS = 10  # In fewer rows, any column can look like an id.
_FEW_NAMES = 12  # A column called "name" with no more than these names products or places.


def is_named_like_id(name: str) -> bool:
    return _ID_NAME.search(name) is not None


def names_an_entity(name: str) -> bool:
    """Whether a column of this name says whose row each row is."""
    is_person = re.fullmatch(f"{_PERSON}|subject|participant", name_key(name))
    return is_named_like_id(name) or is_person is not None


def is_scattered(texts: Texts, share: float = 0.9) -> bool:
    """Whether the number of different texts is over this share of the filled cells."""
    filled = texts.counts[~texts.missing]
    return filled.sum() >= _FEWEST_ROWS and len(filled) > share * filled.sum()


def holds_personal_details(column: TextColumn) -> bool:
    """Whether the cells are names or addresses, by their shape or by the column's name."""
    sample, names = column.texts.sample(), column.table.names
    if 2 * sum(bool(_PERSONAL_CELL.match(text[:200])) for text in sample) > len(sample):
        return True
    name = name_key(names[column.position]) if names and column.position is not None else ""
    return len(sample) > _FEW_NAMES and _PERSONAL_NAME.search(name) is not None


def holds_text_ids(column: TextColumn) -> bool:
    """Texts that hardly repeat, or that identify people even if they do."""
    texts, sample = column.texts, column.texts.sample()
    are_full_names = sum(bool(_FULL_NAME.match(text[:200])) for text in sample) > 0.9 * len(sample)
    return is_scattered(texts, 0.5 if are_full_names else 0.9) or holds_personal_details(column)


def whole_number_ids(X: Any, names: tuple[str, ...] | None) -> list[int]:
    """The columns of X that hardly repeat, and are named like an id or nearly consecutive."""
    if not isinstance(X, np.ndarray) or len(X) < _FEWEST_ROWS:
        return []
    some = np.sort(X[np.linspace(0, len(X) - 1, min(len(X), 50)).astype(np.intp)], axis=0)
    possible = ~(some > np.floor(some)).any(axis=0) & ((some[1:] > some[:-1]).mean(axis=0) > 0.6)
    found = []
    for feature in np.flatnonzero(possible).tolist():
        values = np.sort(X[:, feature])
        values = values[: np.searchsorted(values, np.nan)]
        steps = np.diff(values)
        if np.count_nonzero(steps) < 0.9 * len(steps) or (values != np.floor(values)).any():
            continue
        is_named = names and (
            is_named_like_id(names[feature]) or _PERSONAL_NAME.search(name_key(names[feature]))
        )
        if is_named or np.mean(steps == 1) >= 0.85:
            found.append(feature)
    return found


def is_short(table: Table, column: int) -> bool:
    """Whether each cell is short enough to name a row."""
    if isinstance(table.cells, Columns) and table.cells.holds_text(column):
        return view(pc.utf8_length(table.cells.columns[column])).max() <= MAX_NAME
    return True


def read_ids(table: Table, column: int) -> NDArray[Any]:
    """Whole numbers that the source stores as such, and otherwise texts as they are spelt."""
    cells = table.cells
    stored = cells.columns[column] if isinstance(cells, Columns) else None
    if isinstance(stored, np.ndarray) and stored.dtype.kind in "iu":
        return stored
    texts = TextColumn(table, column)
    return texts.names("an id")[texts.texts.codes]


def index_ids(index: Any) -> NDArray[Any] | None:
    """A data frame's index, unless it only counts the rows."""
    if not any(index.names) and np.array_equal(index, np.arange(len(index))):
        return None
    values = np.asarray(index)
    return values if values.dtype.kind in "iu" else np.array(list(map(str, index)), dtype=str)
