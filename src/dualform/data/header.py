"""Where a table starts among rows of text, and what its columns are called.

docs/reference/data.md states these rules.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dualform.data.label_choice import SURE_NAMES
from dualform.data.limits import check_shape
from dualform.data.numerals import arrow_texts, is_blank, is_missing, is_number, to_numbers
from dualform.data.reading import Known, Reading
from dualform.data.spelling import clean, name_key
from dualform.errors import InputError
from dualform.text import counted, option, quoted

_DIGITS = re.compile("[0-9][0-9.,]*")
_SAMPLE_ROWS = 40
_SAMPLE_COLUMNS = 32  # From each end of a row.


class HeaderInDoubtError(InputError):
    """The first row could be the columns' names or data."""


class Row(NamedTuple):
    line: int
    cells: list[str]

    def filled(self) -> bool:
        return any(cell.strip().strip("\x1a") for cell in self.cells)  # DOS ends a file with 1A.

    def is_comment(self, spaced: bool) -> bool:
        return (self.cells[0] + " " * (spaced or len(self.cells) == 1)).startswith("# ")

    def sample(self) -> list[str]:
        cells, most = self.cells, _SAMPLE_COLUMNS
        return [cell.strip() for cell in cells[:most] + cells[most:][-most:]]


class Head(NamedTuple):
    """The width and names of a table, and how many rows (titles and header) stand above it."""

    width: int
    names: tuple[str, ...] | None
    rows: int


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The commonest width. A row of one cell counts half, since titles look like that."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width] * min(width, 2), width), default=1)


def find_head(rows: list[Row], name: str, reading: Reading, known: Known, spaced: bool) -> Head:
    """`spaced` says that white space separates the cells, so that any sentence looks like a row."""
    start = [*(row.is_comment(spaced) for row in rows), False].index(False)
    width = usual_width(row.cells for row in rows[start:])
    check_shape(name, 0, width)
    if start == len(rows):
        return Head(width, None, start)
    while start < len(rows) - 1 and _is_title(rows[start:], width, reading, known, spaced):
        start += 1
    table, above = rows[start : start + _SAMPLE_ROWS], rows[start - 1] if start else None
    is_header = _is_header(table, width, name, known) if reading.header is None else reading.header
    if reading.header and above and len(above.cells) == width - 1 and _has_row_names(table):
        is_header = not any(map(known.is_number, table[0].cells))
    if is_header:
        return Head(width, _names(table[0], width, table[1:], name), start + 1)
    if above is None or reading.header is False:
        return Head(width, None, start)
    # The last row above the data may be a header in a comment, or one of another width.
    if is_comment := above.cells[0].startswith("#"):
        first = above.cells[0][1:].strip()
        above = Row(above.line, [first] * bool(first) + above.cells[1:])
    filled = list(filter(None, above.sample()))
    if is_comment or spaced:
        lacking = width - len(above.cells)
        is_header = lacking == 0 or (
            lacking == 1 < len(filled) and spaced and _has_row_names(table)
        )
        is_header &= all(above.sample()) and not any(map(known.is_number, filled))
    else:
        is_header = len(filled) > 1 and 2 * len(above.cells) >= width
    return Head(width, _names(above, width, table, name) if is_header else None, start)


def _is_title(rows: list[Row], width: int, reading: Reading, known: Known, spaced: bool) -> bool:
    """Whether the first of these rows stands above the table, and is no damaged row of it."""
    first, second = rows[0].sample(), rows[1].sample()
    filled = list(filter(None, first))
    numbers = sum(map(known.is_number, filled))
    if len(rows[0].cells) != width:
        is_comment = first[0][:1] == "#" != rows[-1].cells[0][:1] and not is_blank(first[0])
        nearly_fits = numbers and len(filled) > 1 and abs(len(rows[0].cells) - width) == 1
        is_data = nearly_fits or 2 * numbers >= len(filled) > 2 or 0 < numbers == len(filled)
        is_sentence = spaced and first[0].isalpha() and known.is_number(rows[-1].cells[0])
        return is_comment or is_sentence or not is_data
    if numbers or reading.skip is not None:
        return reading.skip is None and first[0] == "#"
    # A full row of words is a title if it is emptier than a header just below it.
    if not any(known.is_number(cell) or is_missing(cell) for cell in filter(None, second)):
        has_data = len(rows) > 2 and any(map(known.is_number, rows[2].sample()))
        if first.count("") > second.count("") and (has_data or len(filled) == 1):
            return True
    # So is one lone text, unless it recurs: then it is the label of a row of missing cells.
    is_lone = len(filled) == 1 and width > 2 and sum(map(bool, second)) > 1
    return is_lone and sum(filled[0] in row.sample() for row in rows[1:_SAMPLE_ROWS]) < 2


def _is_header(rows: list[Row], width: int, name: str, known: Known) -> bool:
    """A header has words above columns of numbers, and no text that recurs below it."""
    if len(rows[0].cells) != width:
        return False
    first, body = rows[0].sample(), [row.sample() for row in rows[1:] if len(row.cells) == width]
    numbers = list(filter(known.is_number, first))
    texts = {
        j: cell for j, cell in enumerate(first) if not is_missing(cell) and cell not in numbers
    }
    keys = set(map(name_key, texts.values()))
    if 2 * len(keys & known.names) > len(keys):
        return True
    words = recurring = 0
    for j, cell in texts.items():
        below = [row[j] for row in body if not is_missing(row[j])]
        if below and 2 * sum(map(known.is_number, below)) >= len(below):
            words += 1
        else:
            # A date or an amount recurs in its shape.
            shapes = [_DIGITS.sub("0", text) for text in (cell, *below) if not text[0].isalpha()]
            is_alike = not cell[0].isalpha() and "0" in shapes[0] and shapes[0] in shapes[1:]
            recurring += is_alike or cell in below or clean(cell) in known.categories
    if not numbers:
        return bool(words or (texts and not recurring and not known.is_headless))
    if recurring or words > len(numbers):
        return not recurring
    # Numbers can be names: pandas counts its columns, and spectra have wavelengths.
    familiar = len(numbers) > 1 and known.names.issuperset(map(name_key, first))
    counting = any(numbers == [str(i + base) for i in range(len(numbers))] for base in (0, 1))
    ordered = _is_ordered(numbers) and bool(texts) and not any(map(_is_ordered, body))
    whole = all(map(str.isdecimal, numbers))
    unlike = whole and any("." in cell for row in body for cell in row)
    if len(numbers) >= 5 and (counting or familiar or ordered):
        return True
    if (familiar and unlike) or (whole and _is_ordered(numbers) and keys & set(SURE_NAMES)):
        return True
    if counting and len(numbers) > 2:
        doubtful = unlike or (len(body) >= 10 and all(row[-1] != first[-1] for row in body))
    else:
        years = whole and all(len(number) == 4 for number in numbers)
        doubtful = ordered and not counting and len(body) >= 10 and (unlike or years)
    if words or familiar or doubtful:
        raise HeaderInDoubtError(
            f"{name}, line {rows[0].line}: {quoted(', '.join(first))} could be the columns' names "
            f"or a row of data. Give {option('header', True)} or {option('header', False)}."
        )
    return False


def _is_ordered(cells: list[str]) -> bool:
    """Whether the numbers among the cells only rise, or only fall."""
    values = to_numbers(arrow_texts([cell.replace(",", ".") for cell in cells]))
    return set(np.sign(np.diff(values[np.isfinite(values)]))) in ({1}, {-1})


def _names(header: Row, width: int, rows: list[Row], name: str) -> tuple[str, ...]:
    names = list(map(clean, header.cells))
    while len(names) > width and not names[-1]:
        names.pop()
    if len(names) == width - 1 and not any(row.cells[-1].strip() for row in rows):
        names.append("")  # The rows end with a separator.
    elif len(names) == width - 1 and _has_row_names(rows):
        names.insert(0, "")
    if len(names) != width:
        raise InputError(
            f"{name}, line {header.line}: the header has {counted(len(names), 'name')}, but the "
            f"rows have {width:,} cells. Correct it, or give {option('skip', header.line)}."
        )
    return tuple(names)


def _has_row_names(rows: list[Row]) -> bool:
    """R writes each row's name or number before it, and no name for that column."""
    firsts = {row.cells[0].strip() for row in rows if row.cells[0].strip()}
    return len(firsts) == len(rows) and all(f.isdecimal() or not is_number(f) for f in firsts)
