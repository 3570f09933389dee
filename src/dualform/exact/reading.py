"""Points from the command line or a small file, as rows of text cells.

The cells stay text until `points` reads them, so that 0.1 and 1/3 never pass through a float.
"""

import io
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dualform.data.header import HeaderInDoubtError
from dualform.data.label_choice import SURE_NAMES
from dualform.data.reading import Known, Reading
from dualform.data.sources import read_table, read_text
from dualform.data.spelling import name_key
from dualform.data.table import Table
from dualform.data.text_file import open_text
from dualform.data.workbook import WORKBOOKS
from dualform.errors import InputError
from dualform.exact import limits
from dualform.exact.numerals import NotANumberError, parse_number
from dualform.exact.points import Point, Sample, exact_points, exact_sample
from dualform.text import quoted

EXAMPLES = {
    "three-points": "1,3,+; 2,1,+; 0,1,-",
    "xor": "1,1,-; 1,-1,+; -1,1,+; -1,-1,-",
    # Twelve points on a circle of radius 1, and twelve on one of radius 2.
    "rings": "; ".join(
        f"{radius * x}/5,{radius * y}/5,{label}"
        for radius, label in [(1, "-"), (2, "+")]
        for a, b in [(5, 0), (4, 3), (3, 4)]
        for x, y in [(a, b), (-b, a), (-a, -b), (b, -a)]
    ),
}
# A spreadsheet's #DIV/0! or #N/A is a bad cell, not the start of a comment.
_COMMENT = re.compile(r"(?:^|[ \t])#(?![A-Z/0]+[!?]|N/A).*", re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"[-+−]?\d+,\d+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Cells:
    rows: list[list[str]]
    labelled: bool = False  # Known to end in a label, as from a header or a bare sign.

    def points(self) -> list[Point]:
        return exact_points(self.rows)

    def sample(self) -> Sample:
        if short := [number for number, row in enumerate(self.rows, 1) if len(row) < 2]:
            raise InputError(f"Point {short[0]} needs coordinates and then a label, as in 1,3,+1.")
        return exact_sample([row[:-1] for row in self.rows], [row[-1] for row in self.rows])


def read_cells(arguments: list[str]) -> Cells:
    """From one file, one example's name, or points such as 1,3,+1 or "(1, 3): +"."""
    if len(arguments) == 1:
        (only,) = arguments
        if os.path.exists(only) and not os.path.isdir(only):  # noqa: PTH110, PTH112 (never raise)
            return _read_file(Path(only))
        if only.lower() in EXAMPLES:
            return Cells(_inline_rows([EXAMPLES[only.lower()]]), labelled=True)
        if not _is_number(next(iter(_inline_rows(arguments)), [""])[0]):
            raise InputError(
                f"{quoted(only)} is not a file, a point such as 1,3,+1, or an example "
                f"({', '.join(EXAMPLES)})."
            )
    rows = _inline_rows(arguments)
    signed = all(row[-1] in ("+", "-", "−") for row in rows)
    return Cells(rows, labelled=signed or any(":" in text for text in arguments))


def _inline_rows(arguments: list[str]) -> list[list[str]]:
    rows = []
    for text in re.split(r"[;\n]|(?<=[)\]])\s*,?\s*(?=[(\[])", "\n".join(arguments)):
        # Brackets around the point go. Those inside a number, as in sqrt(2), hold no comma.
        bare = re.sub(r"^\s*[(\[](.*,.*|[^()]*)[)\]]\s*(?=[,:]|[^\s)]*\s*$)", r"\1 ", text.strip())
        cells = [cell for part in re.split("[,:]", bare) for cell in _words(part)]
        rows += [cells] if any(cells) else []
    return rows


def _words(text: str) -> list[str]:
    """Split at spaces, except inside a sum such as 1 + √2. An empty cell stays, to be refused."""
    return re.sub(r" +([-+*/]) +(?=[\d.]*\*?(?:√|sqrt))", r"\1", text).split() or [""]


def _read_file(path: Path) -> Cells:
    """Row names are left out. A column that is named as the label, or holds words, goes last."""
    try:
        table = _table(path)
    except InputError as error:  # The options that the reader offers are not those of `explain`.
        raise InputError(re.sub(", or give .*", ".", str(error))) from None
    limits.require(
        table.cells.shape[0], limits.POINTS, "points", "Exact work is for small examples."
    )
    limits.require(table.width - 1, 2 * limits.DIMENSIONS, "columns")
    texts = map(table.cells.texts, range(table.width))
    cells = [[_with_decimal_point(t.distinct[code]) for code in t.codes] for t in texts]
    columns = list(zip(*filter(any, zip(*cells, strict=True)), strict=True))  # No empty rows.
    names = dict(enumerate(map(name_key, table.names or ())))
    used = [c for c, column in enumerate(columns) if any(column) or names.get(c)]
    words = [c for c in used if any(columns[c]) and not any(map(_is_number, columns[c]))]
    named = [c for c in used if names.get(c) in SURE_NAMES]
    named = named or [c for c in used if names.get(c) == "y" and "x1" in names.values()]
    first, counters = (
        used[0],
        ["", "id", "index", *(["i", "point", "row"] * ("x1" in names.values()))],
    )
    # Two different words may be two classes, unless another column holds those.
    is_unique = len(set(columns[first])) == len(columns[first])
    names_points = first in words and is_unique and (len(columns[first]) > 2 or named or words[1:])
    if len(used) > 1 and first not in named and (names_points or names.get(first) in counters):
        used = used[1:]
    label = (named or [c for c in words if c in used])[-1:]
    axes = [c for c in used if c not in label]
    if all(re.fullmatch("x[0-9]{1,3}", names.get(c, "")) for c in axes):
        axes.sort(key=lambda c: int(names[c][1:]))
    rows = zip(*(columns[c] for c in axes + label), strict=True)
    return Cells(list(map(list, rows)), bool(label))


def _table(path: Path) -> Table:
    """A first row with any number is a point, so that a typo is refused, not taken for a name."""
    text = None
    if path.suffix.lower() not in WORKBOOKS:
        with open_text(path, None) as file:
            text = file.read(limits.FILE_BYTES + 1)
    if (path.stat().st_size if text is None else len(text)) > limits.FILE_BYTES:
        raise InputError(
            f"{quoted(path.name)} is over the limit of 1 MB. Exact work takes at most "
            f"{limits.POINTS} points."
        )

    def read(header: bool | None) -> Table:
        reading, known = Reading(header=header, decimal="point"), Known(is_number=_is_number)
        if text is None:
            return read_table(path, reading, known)
        lines = io.StringIO(_COMMENT.sub("", text.removeprefix("\ufeff")))
        return next(read_text(lines, path.name, reading, known))

    with suppress(HeaderInDoubtError):
        if not any(map(_is_number, (table := read(None)).names or ())):
            return table
    return read(False)


def _with_decimal_point(cell: str) -> str:
    if re.fullmatch(r"[-+−]?[1-9][0-9]{0,2},[0-9]{3}", cell):
        raise InputError(
            f"In {quoted(cell)} the comma may mark decimals or thousands. "
            "Write a decimal point, or no comma."
        )
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def _is_number(cell: str) -> bool:
    try:
        parse_number(cell.replace(",", "."))
    except InputError as error:
        return not isinstance(error, NotANumberError)
    return True
