"""Dates and durations as people write them, in seconds. Arrow and pandas do the parsing."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dualform.data.numerals import view
from dualform.data.schema import ColumnType
from dualform.data.table import TextColumn

# pandas reads almost anything as a date, so it is shown only the texts that have these shapes.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"[0-9]{1,2}(?:st|nd|rd|th|\.)?", r"(?:[0-9]{4}|[0-9]{2})"
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?"
_TO_12, _TO_31 = "(?:0?[1-9]|1[0-2])", "(?:0?[1-9]|[12][0-9]|3[01])"  # 20-45-67 is a code.
_DAYS = (
    r"[0-9]{4}[-./][0-9]{1,2}[-./][0-9]{1,2}",
    r"[0-9]{1,2}[-./][0-9]{1,2}[-./][0-9]{4}",
    rf"(?:{_TO_12}[-/]{_TO_31}|{_TO_31}[-/]{_TO_12})[-/][0-9]{{2}}",
    r"[0-3][0-9]\.[0-3][0-9]\.[0-9]{2}",
    rf"{_DAY}[- /]?{_MONTH},?[- /]?{_YEAR}|{_MONTH}[- ]{_DAY},?[- ]{_YEAR}",
    rf"[0-9]{{4}}[- ]{_MONTH}[- ]{_DAY}|{_MONTH}[- ][0-9]{{4}}|(?:19|20)[0-9]{{2}}-[01][0-9]",
)
DATE = (
    rf"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:{'|'.join(_DAYS)})"
    rf"(?:(?:t|,? +){_CLOCK}(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[-+][0-9]{{2}}(?::?[0-9]{{2}})?))?)?$"
)
_COMPACT_DATE = r"^(?:1[6-9]|2[01])[0-9]{2}(?:[01][0-9][0-3][0-9])?$"  # 20240131, or a year.
YEAR_LAST = r"^(?:[A-Za-z]+,? )?(?P<first>[0-9]{1,2})[-./](?P<second>[0-9]{1,2})[-./]([0-9]+)"
# Two-digit years run from 1969 to 2068, as in POSIX. pandas would let them move with the clock.
_CENTURIES = {"19": "69|[7-9][0-9]", "20": "[0-9]{2}"}
_SHORT_YEAR = (
    r"(?i)^((?:[a-z]+,? )?(?:[0-9]{1,2}[a-z]*[-./ ]+[0-9a-z]+|[a-z]+\.? [0-9]{1,2}[a-z]*)[-./, ]+)"
)

_SPAN = r"[0-9]+(?:\.[0-9]+)? ?(?:days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s|ms)"
_TIMER = r"[0-9]+:[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?"
DURATION = (
    rf"(?i)^(?:-?(?:{_SPAN},? ?)+|(?:-?[0-9]+ days?,? \+?|-)?{_TIMER}|{_CLOCK} ?[ap]m"
    r"|P(?:[0-9]+D)?T(?:[0-9.]+[HMS])+|P[0-9]+D)$"
)
_RACE_TIMES = r"^(2[4-9]|[3-5][0-9]):[0-9]{2}$", r"^[0-9]+:[0-9]{2}:[0-9]{2}"
_SERIAL_OF_1970 = 25_569  # A spreadsheet's date without its format is a number of days.
_DAY_SECONDS = 86_400


def read_dates(column: TextColumn, known: ColumnType) -> tuple[NDArray[np.float64], ColumnType]:
    """Each distinct text's seconds since 1970 or NaN, and the type with its order of day and month.

    A time with a zone is converted to UTC.
    """
    texts = column.texts
    seconds = np.full(len(texts.array), np.nan)
    with suppress(pa.ArrowInvalid):  # ISO 8601 needs nothing more.
        filled = texts.array.filter(pc.binary_length(texts.array).cast(pa.bool_()))
        filled[:100].cast(pa.timestamp("us"))
        micros = view(filled.cast(pa.timestamp("us")).cast(pa.int64()))
        seconds[view(pc.binary_length(texts.array)) > 0] = micros / 1e6
        return seconds, known
    shaped = texts.matching(DATE) | texts.matching(_COMPACT_DATE)
    known = replace(known, day_first=_is_day_first(column, known.day_first))
    dates = texts.array.filter(pa.array(shaped))
    for century, years in _CENTURIES.items():
        pattern = rf"{_SHORT_YEAR}({years})($|[ ,T])"
        dates = pc.replace_substring_regex(dates, pattern, rf"\1{century}\2\3")
    if known.day_first is not None or texts.matching(YEAR_LAST).any():
        order = r"\3-\2-\1" if known.day_first else r"\3-\1-\2"
        dates = pc.replace_substring_regex(dates, YEAR_LAST, order)
    seconds[shaped] = _parsed_dates(dates)
    is_serial = (texts.values >= 10_000) & (texts.values < 80_000)  # From 1927 to 2119.
    seconds[is_serial] = ((texts.values[is_serial] - _SERIAL_OF_1970) * _DAY_SECONDS).round()
    return seconds, known


def _is_day_first(column: TextColumn, known: bool | None) -> bool | None:
    """The order that the whole column allows. It is None if no cell depends on it."""
    parts = pc.extract_regex(column.texts.array, YEAR_LAST.replace("([0-9]+)", "[0-9]{2}"))
    has_order = view(parts.is_valid())
    first, second = np.zeros((2, len(has_order)), np.int64)
    for numbers, name in ((first, "first"), (second, "second")):
        numbers[has_order] = view(parts.drop_null().field(name).cast(pa.int64()))
    day_first, month_first = (first > 12) & (second <= 12), (second > 12) & (first <= 12)
    if known is not None:
        if (against := month_first if known else day_first).any():
            ours, theirs = ("day", "month") if known else ("month", "day")
            column.refuse(
                against,
                f"has the {theirs} first, but this column's dates have the {ours} first. Correct "
                f"it, or give {column.setting('kind', f'{theirs}-first')} if they are all like it.",
            )
        return known
    if day_first.any() or month_first.any():
        counts = column.texts.counts
        return _is_day_first(column, bool(counts[day_first].sum() >= counts[month_first].sum()))
    if (doubtful := (first != second) & (first <= 12)).any():
        column.refuse(
            doubtful,
            "could have the day or the month first, and so could the rest of the column. Give "
            f"{column.setting('kind', 'day-first')} or {column.setting('kind', 'month-first')}.",
        )
    return None


def _parsed_dates(texts: Any) -> NDArray[np.float64]:
    import pandas as pd

    dates = pd.to_datetime(texts.to_pylist(), format="mixed", utc=True, errors="coerce")
    return np.where(dates.isna(), np.nan, dates.as_unit("us").asi8 / 1e6)


def read_durations(
    column: TextColumn, known: ColumnType, is_new: bool
) -> tuple[NDArray[np.float64], ColumnType]:
    """Each distinct text's seconds or NaN, and the type with its spelling.

    A time of day is the time since midnight. 12:30 is hours and minutes, except in a column that
    has both 59:30 and 1:02:03.
    """
    import pandas as pd

    texts = column.texts
    seconds = np.full(len(texts.array), np.nan)
    if is_new and not np.isnan(texts.values[~texts.missing]).any():
        known = replace(known, unit="s")
    elif is_new and all(texts.matching(form).any() for form in _RACE_TIMES):
        known = replace(known, unit="m:s")
    if known.unit == "s":
        seconds[:] = texts.values
    elif column.table.counts_days:
        seconds[:] = (texts.values * _DAY_SECONDS).round(5)
    shaped = texts.matching(DURATION)
    on_clock = shaped & texts.matching("(?i)[ap]m$")
    times = [f"1970-01-01 {text}" for text in texts.array.filter(pa.array(on_clock)).to_pylist()]
    seconds[on_clock] = _parsed_dates(pa.array(times, pa.string()))
    spans = texts.array.filter(pa.array(shaped & ~on_clock))
    in_full = r"\10:\2" if known.unit == "m:s" else r"\1\2:00"
    spans = pc.replace_substring_regex(spans, r"^(-?)([0-9]+:[0-9]+)$", in_full)
    spelt = [
        s if s[0] == "P" else re.sub("(hr|min|sec)s", r"\1", s.lower()) for s in spans.tolist()
    ]
    with warnings.catch_warnings(action="ignore"):  # pandas prefers "D" to "d".
        parsed = pd.to_timedelta(spelt, errors="coerce")
    seconds[shaped & ~on_clock] = np.where(parsed.isna(), np.nan, parsed.as_unit("us").asi8 / 1e6)
    return seconds, known
