"""A few dictionaries as rows, in plain Python. Arrow's cost for each call would dwarf the work.

Only cells that can be read in one way are taken here. Anything else, and every fault, is left to
the general reader, so that the answers and the messages are the same.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from math import isinf, nan
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dualform.data.amounts import unit_key
from dualform.data.cells import Columns
from dualform.data.features import read_column, text_codes
from dualform.data.limits import MAX_CELL, MAX_NAME
from dualform.data.numerals import arrow_texts
from dualform.data.schema import PLAIN_NUMBER, ColumnType, Schema
from dualform.data.spelling import clean, label_text
from dualform.data.table import Table, TextColumn
from dualform.data.typed import Features, Kind

_AMOUNT = re.compile(
    r"(-?)([$€£]|(?:USD|EUR|GBP) |)((?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]+)?)"
    r"( ?[%€a-zA-Z]{1,9}|)"
)
_ISO_DATE = re.compile(
    r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2})?(Z|[-+][0-9]{2}:[0-9]{2})?)?"
)
_YEAR_LAST = re.compile(r"([0-9]{1,2})[-./]([0-9]{1,2})[-./]([12][0-9]{3})")
_TIMER = re.compile(r"(?:([0-9]{1,4}) days )?([0-9]{1,2}):([0-5][0-9]):([0-5][0-9])")
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def plain_features(records: Sequence[Mapping[Any, Any]], schema: Schema) -> Features | None:
    """The features, or None unless each record has each by its exact name, and plainly spelt."""
    names, types = schema.feature_names or (), schema.feature_types
    columns, texts = [], {}
    try:
        for feature, name in enumerate(names):
            known = types.get(feature, PLAIN_NUMBER)
            if known.kind in (Kind.CATEGORY, Kind.SENTENCES):
                codes, texts[feature] = text_codes([_text(row[name]) for row in records], known)
                columns.append(codes)
            else:
                # Among several rows, the others could settle how a date or a number is spelt.
                read = _any_number if len(records) == 1 or known.kind == Kind.DURATION else _number
                columns.append([read(row[name], known, schema.decimal) for row in records])
    except (KeyError, ValueError, OverflowError):
        return None
    kinds: dict[int, Kind] = {f: each.kind for f, each in types.items() if each.kind != Kind.NUMBER}
    return Features(np.array(columns, np.float64).T.copy(), kinds, texts, names)


def plain_labels(cells: list[Any], schema: Schema) -> NDArray[Any] | None:
    if schema.classes is None:
        is_plain = schema.label not in schema.types and all(type(c) in (int, float) for c in cells)
        return y if is_plain and np.isfinite(y := np.array(cells, np.float64)).all() else None
    try:
        return schema.classes[[schema.labels.index(label_text(cell)) for cell in cells]]
    except ValueError:
        return None


def plain_ids(cells: list[Any]) -> NDArray[Any] | None:
    if all(type(cell) is int and abs(cell) < 2**63 for cell in cells):
        return np.array(cells)
    are_texts = all(type(cell) is str and len(cell) <= MAX_NAME for cell in cells)
    return np.array(list(map(clean, cells))) if are_texts else None


def _text(cell: Any) -> str:
    is_plain = cell is None or isinstance(cell, (str, *_NUMBERS))
    if not is_plain or len(text := clean(label_text(cell))) > MAX_CELL:
        raise ValueError
    return text


def _any_number(cell: Any, known: ColumnType, decimal: str | None) -> float:
    try:
        return _number(cell, known, decimal)
    except ValueError:
        if not isinstance(cell, str) or len(cell) > MAX_NAME:
            raise
    return _read_alone(cell, known, decimal)


@lru_cache(4096)
def _read_alone(text: str, known: ColumnType, decimal: str | None) -> float:
    """The general reader's answer. Cells such as "2h" or "NA" come again and again."""
    table = Table("data", Columns([pa.chunked_array([arrow_texts([text])])], 1))
    if isinf(value := read_column(TextColumn(table, 0), known, False, decimal).values[0]):
        raise ValueError
    return value


def _number(cell: Any, known: ColumnType, decimal: str | None) -> float:
    """Raises ValueError for a cell that is not plain."""
    if isinstance(cell, _NUMBERS):
        is_plain = known.kind == Kind.NUMBER and (known.unit != "%" or _is_fraction(cell))
        if (is_plain or cell != cell) and not isinf(cell):
            return float(cell)
    elif cell is None or (isinstance(cell, str) and not cell):
        return nan
    elif known.kind == Kind.DATE:
        return _date(cell, known.day_first)
    elif known.kind == Kind.DURATION:
        if isinstance(cell, timedelta):
            return cell.total_seconds()
        if isinstance(cell, str) and (parts := _TIMER.fullmatch(cell)):
            days, hours, minutes, seconds = map(int, parts.groups("0"))
            return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    elif isinstance(cell, str) and (parts := _AMOUNT.fullmatch(cell)) and len(cell) < 99:
        sign, before, digits, after = parts.groups()
        unit, mark = unit_key(before + after), known.decimal or decimal
        is_sure = mark == "." or not ("," in digits or (digits[-4:-3] == "." and (mark or unit)))
        if is_sure and (unit == known.unit or (not unit and known.unit != "%")):
            return float(sign + digits.replace(",", "")) / (100 if unit == "%" else 1)
    raise ValueError


def _is_fraction(cell: Any) -> bool:
    return isinstance(cell, int | float) and abs(cell) <= 1


def _date(cell: Any, day_first: bool | None) -> float:
    if isinstance(cell, str):
        if _ISO_DATE.fullmatch(cell):
            cell = datetime.fromisoformat(cell)
        elif day_first is not None and (parts := _YEAR_LAST.fullmatch(cell)):
            first, second, year = map(int, parts.groups())
            cell = datetime(year, second, first) if day_first else datetime(year, first, second)
    if not isinstance(cell, date):
        raise ValueError
    if not isinstance(cell, datetime):
        cell = datetime(cell.year, cell.month, cell.day)
    return (cell if cell.tzinfo else cell.replace(tzinfo=UTC)).timestamp()
