"""Numbers that come with a decimal mark, a currency or a unit, such as 1.218,59 € or 12%."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dualform.data.cells import Texts
from dualform.data.numerals import PATTERNS, all_bytes, arrow_texts, to_numbers, view
from dualform.data.schema import ColumnType
from dualform.data.table import TextColumn
from dualform.errors import InputError
from dualform.text import option, quoted

_CURRENCY = (
    r"(?i:[a-z]{0,2}[$€£¥₹₩₽₺₪₫₴₦฿¢]|usd|eur|gbp|jpy|chf|cad|aud|nzd|cny|rmb|inr|brl|mxn|sek|nok"
    r"|dkk|pln|czk|huf|zar|sgd|hkd|krw|rub|aed|sar|ils|thb|idr|myr|ngn|kes|rs\.?|kr\.?|zł|kč)"
)
_MEASURE = re.compile(
    rf"(?i){_CURRENCY}(k|m|bn?)?|[%‰]|°.?|k|bn|[kmc]?[mglw][23²³]?|[kmgt]b|k?wh"
    r"|lbs?|oz|in|ft|mi|mph|km/h"
)
_SPACE, _SIGN = "[ \u00a0\u202f]*", "[-+−]?"
_LETTER = "A-Za-z$%¢-\uffff"  # With the symbols of units. Arrow is slow to compile \pL.
# Only a currency may come before the number: c39353 and city_103 are codes.
AMOUNT = (
    rf"^(?P<before>\(?{_SIGN}{_SPACE}(?:(?:{_CURRENCY}|%){_SPACE})?\(?{_SIGN})"
    r"(?P<number>[.,]?[0-9](?:[0-9.,'’ \x{a0}\x{202f}]*[0-9])?[.]?(?:[eE][-+]?[0-9]+)?)"
    rf"(?P<after>\)?{_SPACE}(?:[{_LETTER}][{_LETTER}/. ]{{0,11}}(?:m[23])?|m[23])?\)?)$"
)
_NOTHING = arrow_texts([""])[0]
_WORDS = {"true": 1, "false": 0, "inf": np.inf, "-inf": -np.inf}
_SYMBOLS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "inr": "₹"}


class Amounts(NamedTuple):
    """The parts of each distinct text. The number of a text that is no amount is empty."""

    numbers: Any
    signs: NDArray[np.float64]
    units: Texts


def split_amounts(texts: Texts) -> Amounts:
    cells = texts.array.cast(pa.string())
    shapes, digits, is_usual = cells, cells, None
    example = pc.extract_regex(cells[:100], AMOUNT).drop_null()[:1].to_pylist()
    if example:  # Taking a text apart is slow, so those that look like the first are only cut.
        before, _, after = example[0].values()
        is_usual = pc.match_substring_regex(cells, rf"^\Q{before}\E[0-9][0-9.,]*\Q{after}\E$")
        digits = pc.utf8_slice_codeunits(cells, len(before), -len(after) or None)
        shapes = pc.if_else(is_usual, arrow_texts([f"{before}1{after}"])[0], cells)
    shaped = shapes.dictionary_encode()
    parts, codes = pc.extract_regex(shaped.dictionary, AMOUNT), view(shaped.indices)
    numbers = pc.replace_substring(parts.field("number"), " ", "\u00a0").take(shaped.indices)
    around = pc.binary_join_element_wise(parts.field("before"), parts.field("after"), _NOTHING)
    affixes = Texts.of_arrow(pa.chunked_array([around]))
    signs = np.where(affixes.matching("[-−(]"), -1.0, 1.0)  # Accounts put a loss in brackets.
    codes = affixes.codes[codes]
    numbers = pc.if_else(is_usual, digits, numbers) if example else numbers
    return Amounts(numbers, signs[codes], Texts.of(map(unit_key, affixes.distinct), codes))


def unit_key(text: str) -> str:
    """One spelling for each unit.

    >>> [unit_key(text) for text in ("-$", "USD", "(Years)", "KG")]
    ['$', '$', 'year', 'kg']
    """
    unit = re.sub(r"[-+−()\s.]", "", text).casefold()
    return _SYMBOLS.get(unit, unit.removesuffix("s") if len(unit) > 3 else unit)


def is_currency(unit: str) -> bool:
    return re.fullmatch(_CURRENCY, unit) is not None


def is_measure(unit: str) -> bool:
    """Whether this is surely a unit, unlike the letter in seat 12A."""
    return _MEASURE.fullmatch(unit) is not None


def read_amounts(
    column: TextColumn, known: ColumnType, decimal: str | None, is_new: bool
) -> tuple[NDArray[np.float64], ColumnType]:
    """Each distinct text's number or NaN, and the type with its spelling. 12% is 0.12.

    `decimal` is the mark to take if the column's own cells allow both. A column that `is_new`
    settles its unit, and any other must have the `known` one, or none.
    """
    texts, (numbers, signs, units) = column.texts, split_amounts(column.texts)
    is_amount = view(pc.binary_length(numbers)) > 0
    rows = np.bincount(units.codes, texts.counts * is_amount) * ~units.blank
    unit = units.distinct[rows.argmax()] if rows.any() else known.unit
    # A workbook stores a price as a plain number, and its CSV file shows the currency.
    unit = unit if is_new or (not known.unit and is_currency(unit)) else known.unit
    has_unit = ~units.blank[units.codes]
    fitting = np.array([each in ("", unit) for each in units.distinct])[units.codes]

    def where(_: str, index: int) -> str:
        row, cell = texts.first_row(np.arange(len(signs)) == index)
        return f"{quoted(cell)} ({column.table.place(row, column.position)})"

    # A price has thousands far more often than three decimals, which only a point can mark.
    is_price = bool(unit) and is_currency(unit)
    usual = known.decimal or decimal or ("." if is_price and b"," in all_bytes(numbers) else None)
    if column.position is not None and not column.table.cells.holds_text(column.position):
        usual = "."
    mark = find_decimal([numbers], where, column.table.name, usual, doubts_points=is_price)
    values = signs * to_numbers(numbers, mark or ".")
    if (odd := ~fitting & ~np.isnan(values)).any() and (unit or is_new):
        others = "the column's other amounts" if not known.unit else "the training data's amounts"
        column.refuse(
            odd,
            f"has another unit than {others}, which are in {quoted(unit)}. Convert it"
            + (f", or give {column.setting('text')} or {column.setting('drop')}." * is_new or "."),
        )
    values[~fitting] = np.nan
    for word in np.flatnonzero(~is_amount & texts.matching(f"(?i)^({'|'.join(_WORDS)})$")):
        values[word] = _WORDS[texts.array[int(word)].as_py().lower()]
    largest = known.largest
    if unit == "%":
        values[has_unit] /= 100
        largest = float(np.nanmax(np.abs(values[has_unit]), initial=0)) if is_new else largest
        if (bare := ~has_unit & (np.abs(values) > max(1, 2 * largest))).any():
            column.refuse(bare, "stands among percentages. Write 12% as 12% or as 0.12.")
    elif is_new and unit and not is_currency(unit) and (bare := ~has_unit & (values > 0)).any():
        # Beside 12k, 500 is not in thousands.
        column.refuse(
            bare,
            f"has no unit, where other cells have {quoted(unit)}. Write them alike, or give "
            f"{column.setting('text')} or {column.setting('drop')}.",
        )
    is_plain = not unit and mark in (None, texts.decimal or ".")
    spelt = replace(known, unit=unit, decimal=None if is_plain else mark, largest=largest)
    return values, spelt


def find_decimal(
    columns: Sequence[Any],
    where: Callable[[str, int], str],
    name: str,
    usual: str | None,
    doubts_points: bool = False,
) -> str | None:
    """The one decimal mark that all the numbers allow, or None if no number has a mark.

    1,234 and 1.234 allow both marks. If the numbers do not settle it, the `usual` mark is taken.
    Without one, 1,234 is refused, and so is 1.234 if the caller `doubts_points`.
    """
    found: dict[str, str] = {}
    for cells in columns:
        # A large column mostly shows its mark at once. After that, only the other mark matters.
        for part in (cells[:1000], cells) if len(cells) > 5000 else (cells,):
            content = all_bytes(part)
            has = {mark: mark.encode() in content for mark in ".,"}
            if not any(has[mark] for mark in ".," if mark not in found):
                continue
            point, comma = (view(pc.match_substring_regex(part, PATTERNS[m])) for m in ".,")
            evidence = {".": point & ~comma, ",": comma & ~point}
            for mark in filter(has.get, ".,") if not found.keys() & {".", ","} else ():
                evidence[f"either{mark}"] = point & comma & view(pc.match_substring(part, mark))
            for kind, rows in evidence.items():
                if kind not in found and rows.any():
                    row = int(rows.argmax())
                    found[kind] = where(part[row].as_py().strip(), row)
    marks = [mark for mark in ".," if mark in found]
    if len(marks) == 2 and not usual:
        doubt = f"there is a decimal point in {found['.']}, and a decimal comma in {found[',']}"
    elif marks or not found or usual:
        return marks[0] if len(marks) == 1 else usual
    elif "either," in found or doubts_points:
        cell = found.get("either,") or found["either."]
        doubt = f"the mark in {cell} could come before decimals or between thousands"
    else:
        return "."
    choice = f"{option('decimal', 'point')} or {option('decimal', 'comma')}"
    raise InputError(f"{name}: {doubt}. Say which mark is the decimal one: {choice}.")
