"""One sheet of a workbook, read as the CSV file that it would be saved as."""

import re
import warnings
import zipfile
from dataclasses import replace
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from dualform.data.delimited import block_of, text_tables
from dualform.data.header import Row, find_head
from dualform.data.limits import check_memory, check_shape
from dualform.data.reading import Known, Reading
from dualform.data.spelling import cell_text, name_key
from dualform.data.table import Table
from dualform.data.text_file import UNPACKING_ERRORS
from dualform.errors import InputError
from dualform.text import listed, option, quoted

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,9})"[^<>/]*>\s*<(?!/)')
_UNSAVED_FORMULA = re.compile(
    rb'<c r="([A-Z]+[0-9]+)"(?![^<>]*t="str")[^<>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_BYTES_PER_CELL = 64


def read_workbook(path: Path, reading: Reading, known: Known) -> Table:
    """The named sheet, or else the largest that is visible."""
    name = path.name
    try:
        unsaved = _check_sheets(path)
        with CalamineWorkbook.from_path(path) as book:
            titles = book.sheet_names
            wanted = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if reading.sheet is not None:
                alike = [t for t in titles if name_key(t) == name_key(str(reading.sheet))]
                wanted = [reading.sheet] if reading.sheet in titles else alike
            if not wanted:
                raise InputError(
                    f"{name} has no sheet {reading.sheet!r}, only {listed(titles, 40)}."
                )
            # calamine warns that a default will change, which concerns only merged cells.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                sheet = max(map(book.get_sheet_by_name, wanted), key=lambda s: s.height * s.width)
    except (CalamineError, *UNPACKING_ERRORS) as error:
        raise InputError(f"{name} is damaged or is not a workbook: {error}") from None
    if place := unsaved.get(f"xl/worksheets/sheet{titles.index(sheet.name) + 1}.xml"):
        raise InputError(
            f"{name}, cell {place}: the formula has no saved value, as when a library has written "
            "the workbook. Open it in a spreadsheet program and save it, or export it as CSV."
        )
    decimal = reading.decimal_mark or "."
    numbered = enumerate(sheet.to_python(), sheet.start[0] + 1 if sheet.start else 1)
    stored = {line: cells for line, cells in numbered if line > (reading.skip or 0)}
    rows = [Row(line, [cell_text(c, decimal) for c in cells]) for line, cells in stored.items()]
    filled = list(islice(filter(Row.filled, rows), 1000))
    head = find_head(filled, name, reading, known, spaced=False)
    rows = [row for row in rows if not head.rows or row.line > filled[head.rows - 1].line]
    (table,) = text_tables([block_of(rows, head.width, name)], head, name, reading, known)
    # A text such as 02134 was stored as text on purpose. Other numbers often are by accident.
    strings = {
        j
        for row in rows
        for j, cell in enumerate(stored[row.line])
        if isinstance(cell, str) and cell[:1] == "0" and cell[1:].isdecimal()
    }
    table = replace(table, strings=frozenset(strings), counts_days=True)
    choice = f"Read the largest sheet, {quoted(sheet.name)}. {option('sheet')} names another."
    return replace(table, notes=(choice, *table.notes)) if len(wanted) > 1 else table


def _check_sheets(path: Path) -> dict[str, str]:
    """Check each sheet's size, and find in each the first formula that has no saved value.

    A sheet is loaded as the full rectangle around its values, however few they are.
    """
    unsaved: dict[str, str] = {}
    if not zipfile.is_zipfile(path):
        return unsaved
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.filename.startswith("xl/worksheets/"):
                check_memory(path.name, 3 * member.file_size)
                content = archive.read(member)
                if b"<f" in content and (formula := _UNSAVED_FORMULA.search(content)):
                    unsaved[member.filename] = formula[1].decode()
                places = _FILLED_CELL.findall(content) or [(b"A", b"1")]
                letters = max({letters.rjust(3, b"@") for letters, _ in places})
                width = sum((letter - ord("@")) * 26**i for i, letter in enumerate(letters[::-1]))
                check_shape(path.name, height := int(places[-1][1]), width)
                check_memory(path.name, height * width * _BYTES_PER_CELL)
    return unsaved
