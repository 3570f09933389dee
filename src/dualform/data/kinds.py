"""Guessing the kind of a column that is not plain numbers, as docs/reference/data.md states."""

import re
from statistics import mean

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from dualform.data.amounts import AMOUNT, is_currency, is_measure, split_amounts
from dualform.data.cells import Texts
from dualform.data.dates import DATE, DURATION
from dualform.data.ids import holds_personal_details, is_scattered
from dualform.data.numerals import arrow_texts, is_number, view
from dualform.data.table import TextColumn
from dualform.data.typed import Kind

_FEW_LEVELS = 10
_SOME_LEVELS = 30
_MANY_LEVELS = 100
_BOUND = r"(?i)^(?:[<>≤≥]=? ?[0-9.]+|[0-9.]+ ?(?:\+|plus|(?:or )?(?:more|less)))$"
_TRUTH = r"(?i)^(?:true|false)$"
_PROSE_NAME = re.compile(
    "text|comment|review|descri|title|note|message|subject|summary|query|feedback|remark", re.I
)
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[\u0e00-\u0e7f]{1,5}|\S*[^\W\d_]\S*")


def guess_kind(column: TextColumn) -> Kind:
    """The kind that most of the cells have. Reading then refuses any cell that does not fit it."""
    texts, sample = column.texts, arrow_texts(column.texts.sample())

    def cells_like(pattern: str) -> NDArray[np.bool_]:
        is_rare = view(pc.match_substring_regex(sample, pattern)).sum() < 0.2 * len(sample)
        is_skipped = is_rare and len(texts.array) > _MANY_LEVELS
        return np.zeros(len(texts.array), bool) if is_skipped else texts.matching(pattern)

    if not len(sample):
        return Kind.NUMBER
    if _holds_codes(column):
        return Kind.CATEGORY
    if not re.search("(?i)[0-9]|true|false", "".join(texts.sample())):
        return Kind.SENTENCES if _holds_sentences(column) else Kind.CATEGORY
    if _prevails(texts, cells_like(DATE)):
        return Kind.DATE
    spans = cells_like(DURATION)
    are_metres = spans.any() and texts.matching("(?i)^[0-9.]+ ?m$")[spans].all()
    if not are_metres and _prevails(texts, spans):
        return Kind.DURATION
    amounts = cells_like(AMOUNT)
    if _prevails(texts, _quantities(texts, amounts) | cells_like(_TRUTH)):
        return Kind.NUMBER
    return Kind.SENTENCES if _holds_sentences(column) else Kind.CATEGORY


def _holds_codes(column: TextColumn) -> bool:
    """Digits that the source declares to be text, such as postcodes, unless they hardly repeat."""
    texts = column.texts
    if column.position not in column.table.strings or not all(map(str.isdecimal, texts.sample())):
        return False
    return bool(texts.matching("^0[0-9]").any()) or not is_scattered(texts, share=0.5)


def _prevails(texts: Texts, fitting: NDArray[np.bool_]) -> bool:
    """Whether the column is of the kind that these texts have, so that any others are slips.

    Treating a quantity as categories would lose it without a sign. But a few values that all
    repeat, such as 2, 4 and "more", are categories, and so are codes of which some are all digits.
    """
    others = ~fitting & ~texts.missing
    if not fitting.any() or not others.any():
        return bool(fitting.any())
    levels, ours, theirs = (~texts.missing).sum(), texts.counts[fitting], texts.counts[others]
    are_bounds = levels <= _MANY_LEVELS and texts.matching(_BOUND)[others].all()
    repeat = levels <= _FEW_LEVELS or (levels <= _SOME_LEVELS and ours.mean() >= 3)
    if (repeat and theirs.min() > 1) or (are_bounds and ours.mean() >= 3):
        return False
    are_codes = texts.matching("^[A-Za-z0-9_-]+$")[others].all()
    are_many = len(theirs) > (_FEW_LEVELS if are_codes else _SOME_LEVELS)
    if are_many and theirs.sum() > 0.1 * texts.counts.sum():
        return False
    return bool(ours.sum() >= theirs.sum() or len(ours) > _FEW_LEVELS * len(theirs))


def _quantities(texts: Texts, amounts: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Those of the amounts that measure something, unlike 11th, 2PM or seat 12A."""
    if not amounts.any():
        return amounts
    sample = Texts.of(texts.sample())
    numbers, _, units = split_amounts(sample)
    if np.mean([is_number(digits) or not digits for digits in numbers.to_pylist()]) < 0.5:
        return np.zeros_like(amounts)  # Telephone numbers, or addresses on a network.
    named = [unit for unit in units.distinct if unit]
    is_bare = units.blank[units.codes] & sample.matching(AMOUNT) & (sample.values != 0)
    is_alike = len(named) <= 1 and (not named or not is_bare.any() or is_currency(named[0]))
    are_levels = len(texts.array) <= min(_FEW_LEVELS, len(texts.codes) // 2)
    are_measures = not are_levels and 2 * sum(map(is_measure, named)) > len(named)
    if is_alike or are_measures or all(map(is_currency, named)):
        return amounts  # Reading refuses them if their units differ.
    return ~np.isnan(texts.values)


def _holds_sentences(column: TextColumn) -> bool:
    """Texts of several words that vary from row to row, and are no names or addresses."""
    texts, table = column.texts, column.table
    levels, rows = (~texts.blank).sum(), texts.counts[~texts.blank].sum()
    cells = [_WORD.findall(text[:500]) for text in texts.sample()]
    length = sum(map(len, cells)) / len(cells)
    if levels <= min(_SOME_LEVELS, rows / 3) or length < 1.5 or holds_personal_details(column):
        return False
    name = table.names[column.position] if table.names and column.position is not None else ""
    is_lower_case = mean(not word[0].isupper() for cell in cells for word in cell) >= 0.4
    if length >= 6 or (is_lower_case and length >= 3):
        return True
    is_prose = _PROSE_NAME.search(name) or table.width <= 2 or (is_lower_case and length >= 2.5)
    return bool(is_prose) and is_scattered(texts, share=0.5)
