"""Which reader a name or a file goes to."""

from collections.abc import Iterator
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO

from dualform.data.arff import is_arff, read_arff
from dualform.data.binary import read_npz, read_parquet
from dualform.data.delimited import read_delimited
from dualform.data.libsvm import is_libsvm, read_libsvm
from dualform.data.limits import MAX_LINE
from dualform.data.named import NAMES, read_named
from dualform.data.reading import Known, Reading
from dualform.data.table import Table
from dualform.data.text_file import name_of, next_line, open_text, pieces
from dualform.data.workbook import WORKBOOKS, read_workbook
from dualform.errors import InputError

Source = str | PathLike[str]
_HEAD_CHARACTERS = 2**16  # The format, the separator and the header are judged on these,
_HEAD_LINES = 10  # and on this many more lines, which a wide table needs.


def read_table(source: Source, reading: Reading, known: Known) -> Table:
    (table,) = read_tables(source, reading, known, in_chunks=False)
    return table


def read_tables(source: Source, reading: Reading, known: Known, in_chunks: bool) -> Iterator[Table]:
    """One table, or `in_chunks` a text table or a Parquet file in pieces of bounded size."""
    if isinstance(source, str) and source.lower() in NAMES:
        yield read_named(source.lower(), lambda path: read_table(path, Reading(), Known()))
        return
    path = None if source == "-" else _existing(source)
    suffix = path.suffix.lower() if path else ""
    if path and suffix in (".parquet", ".pq"):
        yield from read_parquet(path, reading, known, in_chunks)
    elif path and suffix == ".npz":
        yield read_npz(path, reading.label, reading.group)
    elif path and suffix in WORKBOOKS:
        yield read_workbook(path, reading, known)
    else:
        with open_text(path, reading.encoding) as file:
            yield from read_text(file, name_of(path), reading, known, in_chunks)


def _existing(source: Source) -> Path:
    path = Path(source).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the file that holds the table.")
    if not path.exists():
        raise InputError(f"There is no file {path}. The named data sets are {', '.join(NAMES)}.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path.name} is empty.")
    return path


def read_text(
    file: IO[str], name: str, reading: Reading, known: Known, in_chunks: bool = False
) -> Iterator[Table]:
    skip, start, rows = reading.skip or 0, "", 0
    for text in islice(iter(lambda: next_line(file, name), ""), skip, None):
        start += text
        rows += not text.startswith(("# ", "#\n", "%"))  # Comments may go on for pages.
        if rows == _HEAD_LINES or len(start) > MAX_LINE:
            break
    start = start.removeprefix("\ufeff")
    line, head = next(pieces(file, name, _HEAD_CHARACTERS, skip + 1, start), (1, ""))
    if is_arff(head):
        yield read_arff(pieces(file, name, 2**20, line, head), name)
    elif reading.separator is None and is_libsvm(head):
        yield read_libsvm(pieces(file, name, 2**20, line, head), name)
    else:
        yield from read_delimited(head, file, name, reading, known, in_chunks)
