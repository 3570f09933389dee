"""From lines of text to records: finding the separator, and undoing quotes."""

import csv
from collections.abc import Iterator
from itertools import islice

import numpy as np

from dualform.data.numerals import is_number
from dualform.data.records import Record, usual_width
from dualform.data.text_cells import JOINT
from dualform.errors import InputError

_SEPARATORS = "\t;|, "  # In order of preference. A space stands for any run of white space.
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 100_000
_SAMPLE_CELLS = 12


def split_lines(
    lines: list[str], name: str, separator: str | None, skip: int
) -> tuple[list[Record], str]:
    """The records that hold anything, and their separator."""
    if not any(line.strip(_SEPARATORS) for line in islice(lines, skip, None)):
        return [], " "
    hint = lines[skip].strip('" ')
    if len(hint) == 5 and hint.lower().startswith("sep="):  # Excel's own way to name it.
        separator, skip = separator or hint[4], skip + 1
    if separator is None:
        sample = _sample(lines, skip)
        separator = max(_SEPARATORS, key=lambda candidate: _fit(sample, candidate))
    separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator is one character, or tab, or space, not {separator!r}.")
    numbered, padded = (
        islice(enumerate(lines, 1), skip, None),
        separator == " " and _has_runs(lines),
    )
    return list(_records(numbered, separator, name, padded)), separator


def _has_runs(lines: list[str]) -> bool:
    """Whether two blanks meet anywhere. Python's search of each line takes five times as long."""
    for start in range(0, len(lines), 64):
        text = "\n".join(lines[start : start + 64]).replace("\t", " ")
        blank = np.frombuffer(text.encode(), np.uint8) == ord(" ")
        if (blank[1:] & blank[:-1]).any():
            return True
    return False


def _sample(lines: list[str], skip: int) -> list[str]:
    sample: list[str] = []
    size = 0
    for line in islice(lines, skip, None):
        if len(sample) == _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and len(sample) >= 8):
            break
        if line.strip() and not line.startswith("# "):
            sample.append(line)
            size += len(line)
    return sample


def _fit(sample: list[str], separator: str) -> float:
    """How well a separator explains the lines: rows of one width, and cells of one value each.

    `csv.Sniffer` is no use here: it takes a decimal comma for the separator, and fails on titles.
    """
    rows: list[list[str]] = []
    try:
        for record in _records(enumerate(sample), separator, ""):
            rows.append(record.cells())
    except InputError:  # The sample may end inside a quoted cell, which says nothing against it.
        pass
    width = usual_width(map(len, rows))
    fitting = [row for row in rows if len(row) == width]
    if width < 2 or 3 * len(fitting) < len(rows):
        return 0.0 if separator == " " else -1.0
    cells = [cell for row in fitting for cell in row[:_SAMPLE_CELLS]]
    single = sum(map(_is_one_value, cells)) / len(cells)
    numeric = sum(map(is_number, cells)) / len(cells)
    # Numbers only break ties, and never in favour of spaces, which many a label contains.
    return len(fitting) / len(rows) + single + 0.1 * (numeric - (separator == " "))


def _is_one_value(cell: str) -> bool:
    if is_number(cell):
        return True
    words = cell.split(maxsplit=2)[:2]
    several_numbers = len(words) == 2 and all(map(is_number, words))
    return not several_numbers and not any(mark in cell for mark in _SEPARATORS.strip(" "))


def _records(
    lines: Iterator[tuple[int, str]], separator: str, name: str, padded: bool = True
) -> Iterator[Record]:
    for number, line in lines:
        if separator == " ":
            line = line.strip().replace("\t", " ")
        if '"' in line:
            text = JOINT.join(_unquoted(line, lines, separator, f"{name}, line {number}"))
        elif separator == " " and padded and "  " in line:
            text = JOINT.join(filter(None, line.split(" ")))
        else:
            text = line.replace(separator, JOINT)
        if text and not text.isspace():  # Python counts the joint as white space.
            yield Record(number, text)


def _unquoted(line: str, rest: Iterator[tuple[int, str]], separator: str, place: str) -> list[str]:
    """The cells of the record that starts on this line, and may go on over the next ones."""
    taken = [line + "\n"]

    def source() -> Iterator[str]:
        yield taken[0]
        for _, following in rest:
            taken.append(following + "\n")
            yield taken[-1]
        raise csv.Error

    try:
        cells = next(csv.reader(source(), delimiter=separator, skipinitialspace=True))
        if len(taken) > 1:  # A stray quote must not swallow rows up to the next one unnoticed.
            next(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise InputError(
            f"{place}: a quotation mark opens a cell that is not closed, or that has more than "
            f"{csv.field_size_limit():,} characters."
        ) from None
    return cells
