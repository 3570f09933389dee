"""Delimited text. Arrow parses it, and Python's `csv` takes the pieces that Arrow cannot.

Those are pieces with ragged rows, padded quotes or cells of several lines.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from dualform.data.amounts import find_decimal
from dualform.data.cells import Columns, in_threads
from dualform.data.header import Head, Row, find_head, usual_width
from dualform.data.limits import MAX_CELL, check_memory, check_shape
from dualform.data.numerals import arrow_texts, is_number, view
from dualform.data.reading import Known, Reading
from dualform.data.spelling import name_key
from dualform.data.table import Table
from dualform.data.text_file import Piece, pieces
from dualform.errors import InputError
from dualform.text import counted, option, quoted

Block = tuple[Any, NDArray[np.intp]]  # An Arrow table of text, and each row's line.
_SEPARATORS = "\t;|, "  # In order of preference. A space stands for any run of white space.
_NO_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_HINT = re.compile(r'[" ]*sep=(.)[" ]*\n', re.I)  # Excel's own way to name the separator.
_TOTALS = re.compile(r"(grand |sub)?totals?|sum|summe|average|mean|gesamt", re.I)
# These may start a row of data too, so they mark a footer only below a blank row.
_SUMMARIES = re.compile(
    rf"({_TOTALS.pattern}|avg|median|count|min(imum)?|max(imum)?|std|source|notes?)\b.*", re.I
)
_FOOTER_ROWS = 12
_PIECE = 3 * 2**20  # Characters. Arrow pays for each column of a piece, so wide tables get more.


def read_delimited(
    start: str, file: IO[str], name: str, reading: Reading, known: Known, in_chunks: bool
) -> Iterator[Table]:
    """`start` is the text after the skipped lines, as far as it has been read from `file`."""
    line, separator = (reading.skip or 0) + 1, reading.separator
    if hint := _HINT.match(start):
        start, line, separator = start[hint.end() :], line + 1, separator or hint[1]
    sample = [text for text in start.split("\n") if text.strip(_SEPARATORS) and text[:2] != "# "]
    if not start.strip(_SEPARATORS + "\n"):
        raise InputError(f"{name} is empty.")
    if separator is None:
        separator = _find_separator(sample[:60], known)
    mark = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(mark) != 1 or mark in '"\r\n':
        raise InputError(f"{option('separator')} is one character, or tab, or space, not {mark!r}.")
    rows = _first_rows(start, mark, line)
    head = find_head(rows, name, reading, known, spaced=mark == " ")
    if head.rows:
        last = rows[head.rows - 1]
        below = last.line + "".join(last.cells).count("\n") + 1
        start, line = start.split("\n", below - line)[-1], below
    size = max(_PIECE, min(_PIECE * head.width // 500, 2**26))
    texts = pieces(file, name, size, line, start, mark, are_kept=not in_chunks)
    blocks = in_threads(lambda piece: _parse(piece, mark, head.width, name), texts)
    yield from text_tables(blocks, head, name, reading, known, mark == ";", in_chunks)


def _find_separator(lines: list[str], known: Known) -> str:
    """A lone column has none, and the commas and spaces in its cells are text."""
    if lines and name_key(lines[0].strip('" ')) in known.names - {""}:
        return _NO_SEPARATOR
    sample = "\n".join([*lines, ""])
    best = max(_SEPARATORS, key=lambda mark: _fit(sample, mark))
    if (
        best == " " and lines and " " not in lines[0].strip()
    ):  # A header may show that spaces are text.
        widths = {mark: {len(r.cells) for r in _first_rows(sample, mark, 1)} for mark in "\t;|,"}
        best = next((mark for mark, each in widths.items() if len(each) == 1 < min(each)), best)
    return _NO_SEPARATOR if best == " " and known.is_one_text else best


def _fit(sample: str, separator: str) -> float:
    """How well a separator explains the lines: rows of one width, and cells of one value each.

    `csv.Sniffer` is no use here: it takes a decimal comma for the separator, and fails on titles.
    """
    rows = [row.cells for row in _first_rows(sample, separator, 1)]
    width = usual_width(rows)
    fitting = [row for row in rows if len(row) == width]
    if width < 2 or 3 * len(fitting) < len(rows):
        return 0.0 if separator == " " else -1.0
    cells = [cell for row in fitting for cell in row[:12]]
    single, numeric = (sum(map(test, cells)) / len(cells) for test in (_is_one_value, is_number))
    # Numbers only break ties, and never in favour of spaces, which many a label contains.
    return len(fitting) / len(rows) + single + 0.1 * (numeric - (separator == " "))


def _is_one_value(cell: str) -> bool:
    several_numbers = sum(map(is_number, cell.split(maxsplit=2)[:2])) == 2
    return is_number(cell) or not (several_numbers or set(cell) & set(_SEPARATORS.strip(" ")))


def _first_rows(text: str, separator: str, line: int) -> list[Row]:
    rows: list[Row] = []
    with suppress(InputError):  # The separator may be wrong, or the text end inside quotes.
        filled = filter(Row.filled, _rows((line, text), separator, ""))
        rows.extend(islice(filled, 1000 + text.count("\n#")))
    return rows


def _parse(piece: Piece, separator: str, width: int, name: str) -> Block:
    line, text = piece
    table = _arrow_table(text, separator, width)
    if table is None and separator == " " and '"' not in text:  # The columns may be aligned.
        squeezed = (b" ".join(line.split()) for line in text.encode().split(b"\n"))
        table = _arrow_table(b"\n".join(squeezed).decode(), separator, width)
    if table is not None:
        lines = np.arange(line, line + text.count("\n"))
        if len(table) < len(lines):
            lines = lines[
                [bool(each.strip() if separator == " " else each) for each in text.split("\n")[:-1]]
            ]
        if len(table) == len(lines):  # Otherwise a cell has several lines.
            return table, lines
    return block_of(list(_rows(piece, separator, name)), width, name)


def _arrow_table(text: str, separator: str, width: int) -> Any:
    """The table of text, or None unless each row is full. Empty lines are passed over."""
    has_quotes, spaced = '"' in text, separator == " "
    is_padded = (
        has_quotes and ' "' in text and re.search(f'[{re.escape(separator)}\n] +"', f"\n{text}")
    )
    if is_padded or (spaced and (has_quotes or "\t" in text)) or width == 1:
        return None
    if not "\0" < separator < "\x80":
        return None
    names = list(map(str, range(width + (spaced and text.endswith(" \n")))))
    content = pa.BufferOutputStream()  # Arrow's threads must not hold a Python object at exit.
    size = content.write(text.encode())
    try:
        table = arrow_csv.read_csv(
            content.getvalue(),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=size + 1),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=spaced,
                column_types=dict.fromkeys(names, pa.string()),
            ),
        )
    except pa.ArrowInvalid:
        return None
    # An empty cell comes from a run of spaces. Only the end of a line may have one.
    if spaced and any(
        c.null_count != (j == width) * len(table) for j, c in enumerate(table.columns)
    ):
        return None
    is_unclosed = len(table) and "\n" in (table.columns[-1][-1].as_py() or "")
    return None if is_unclosed else table.select(range(width))


def _rows(piece: Piece, separator: str, name: str) -> Iterator[Row]:
    """The rows, whatever their widths. A blank line is no row, but bare separators are one."""
    (first, text), done = piece, 0
    lines = text.split("\n")[:-1]
    lines = [f"{s.strip().expandtabs(1) if separator == ' ' else s}\n" for s in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if "\n" in "".join(cells):  # A stray quote must not swallow the next rows unnoticed.
                next(csv.reader(lines[done : reader.line_num], reader.dialect, strict=True))
            if len(cells) > 1 or lines[done].strip().strip("\x1a"):  # DOS ends a file with 1A.
                yield Row(first + done, cells)
            done = reader.line_num
    except csv.Error:
        raise InputError(
            f"{name}, line {first + done}: a quotation mark opens a cell that is not closed, or a "
            f"cell has more than {MAX_CELL:,} characters."
        ) from None


def block_of(rows: list[Row], width: int, name: str) -> Block:
    rows = [row if row.filled() else Row(row.line, [""] * width) for row in rows]
    for position, (line, cells) in enumerate(rows):
        if len(cells) < width or "".join(cells[width:]).strip():
            footer = position and len(rows) - position <= _FOOTER_ROWS
            raise InputError(
                f"{name}, line {line}: the row has {counted(len(cells), 'cell')}, but most rows "
                f"have {width:,}. It starts with {quoted(cells[0])}. Correct it, or give "
                f"{option('separator')} or {option('skip')} if the table was misread."
                + f" If it starts a footer, remove {_span(line, rows[-1].line)}."
                * bool(footer)
            )
    texts, height = arrow_texts([row.cells[j] for j in range(width) for row in rows]), len(rows)
    columns = {str(j): texts.slice(j * height, height) for j in range(width)}
    return pa.Table.from_pydict(columns), np.array([row.line for row in rows], np.intp)


def _span(first: int, last: int) -> str:
    return f"line {first}" if first == last else f"lines {first} to {last}"


def text_tables(
    blocks: Iterable[Block],
    head: Head,
    name: str,
    reading: Reading,
    known: Known,
    doubts_points: bool = False,
    in_chunks: bool = False,
) -> Iterator[Table]:
    """The table of these blocks, or `in_chunks` one for each. Empty rows at the end are no rows."""
    titles = head.rows - (head.names is not None)
    notes = (f"Passed over {counted(titles, 'line')} above the table.",) if titles else ()
    usual, height = known.decimal, 0
    parts: list[Block] = []

    def joined(is_last: bool) -> Table:
        columns = pa.concat_tables([table for table, _ in parts]).columns
        lines = np.concatenate([lines for _, lines in parts])
        check_memory(name, 8 * len(lines) * head.width)
        if is_last:
            _refuse_footer(columns, lines, name)
        decimal = reading.decimal_mark or find_decimal(
            columns,
            lambda cell, row: f"{quoted(cell)} on line {lines[row]}",
            name,
            usual,
            doubts_points,
        )
        return Table(name, Columns(columns, len(lines), decimal), head.names, lines, notes)

    empty: list[Block] = []  # These are rows only if a filled one follows.
    for cells, lines in blocks:
        if end := _filled_height(cells):
            if in_chunks and parts:
                yield (table := joined(is_last=False))
                usual, parts, height = table.cells.decimal, [], 0
            parts += [*empty, (cells[:end], lines[:end])]
            empty = []
        if end < len(lines):
            empty.append((cells[end:], lines[end:]))
        check_shape(name, height := height + len(lines), head.width)
    if not parts:
        raise InputError(f"{name} {'has a header but no rows' if head.names else 'is empty'}.")
    yield joined(is_last=True)


def _filled_height(cells: Any) -> int:
    """How many rows there are, up to the last that holds anything."""
    height = 0
    for column in cells.itercolumns():
        if height < len(cells):
            below = column[-1:] if column[-1].as_py().strip() else column[height:]
            filled = np.flatnonzero(view(pc.binary_length(pc.utf8_trim_whitespace(below))))
            height = len(cells) - len(below) + filled[-1] + 1 if len(filled) else height
    return int(height)


def _refuse_footer(columns: list[Any], lines: NDArray[Any], name: str) -> None:
    """Rows of totals have the table's width, and would pass for examples."""
    start = max(2, len(lines) - _FOOTER_ROWS)
    last_rows = zip(*(column[start:].to_pylist() for column in columns[:20]), strict=True)
    is_apart = False
    for row, cells in enumerate(last_rows, start):
        column, text = next(((j, c) for j, c in enumerate(cells) if c.strip()), (0, ""))
        is_apart |= not text or lines[row] > lines[row - 1] + 1
        word = text.strip(" :")
        is_total = column == 0 and row == len(lines) - 1 and _TOTALS.fullmatch(word)
        is_short = len(word) < 200 and (":" in text or len(word.split()) < 3)
        is_summary = is_total or (is_apart and is_short and _SUMMARIES.fullmatch(word))
        if is_summary and view(pc.match_substring(columns[column], text)).sum() < 2:
            raise InputError(
                f"{name}, line {lines[row]}: {quoted(text)} looks like a row of totals or a "
                f"footer, not an example. Remove {_span(lines[row], lines[-1])}, or move the row "
                "up if it is an example."
            )
