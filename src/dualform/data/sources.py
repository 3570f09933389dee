"""Which reader a name or a file goes to."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from dualform.data.arrays import read_npz, read_parquet
from dualform.data.delimited import split_lines
from dualform.data.libsvm import is_libsvm, read_libsvm
from dualform.data.lines import read_lines
from dualform.data.named import NAMES, read_named
from dualform.data.reading import Reading
from dualform.data.records import Known, text_table
from dualform.data.table import Table
from dualform.errors import InputError

Source = str | PathLike[str]
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(source: Source, reading: Reading, known: Known) -> Table:
    if isinstance(source, str) and source.lower() in NAMES:
        return read_named(source.lower(), lambda path: read_table(path, Reading(), known))
    path = Path(source).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the file that holds the table.")
    if not path.exists():
        raise InputError(f"There is no file {path}. The named data sets are {', '.join(NAMES)}.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path.name} is empty.")
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return read_parquet(path)
    if suffix == ".npz":
        return read_npz(path, reading.label, reading.group)
    if suffix in _WORKBOOKS:
        from dualform.data.workbook import read_workbook

        records, notes = read_workbook(path, reading)
        table = text_table(records, path.name, reading, known, separator=None)
        return replace(table, notes=(*notes, *table.notes))
    lines, skip = read_lines(path, reading.encoding), reading.skip or 0
    if reading.separator is None and is_libsvm(lines, skip):
        return read_libsvm(lines, path.name, skip)
    records, separator = split_lines(lines, path.name, reading.separator, skip)
    del lines
    return text_table(records, path.name, reading, known, separator)
