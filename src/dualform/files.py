"""Writing results so that a crash leaves no half file, and a spreadsheet runs no formula."""

import csv
import io
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

PARTIAL_SUFFIX = ".partial"
PARTIAL_PATTERN = f".{'[0-9a-f]' * 32}{PARTIAL_SUFFIX}"
_LISTING = ".report-files"
_LISTING_HEAD = "# format 1: the files that the last report wrote"


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Yield a binary file that replaces `path` only once it is complete and on disk."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode(errors="replace"))  # A file name need not be valid Unicode.


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([spreadsheet_cell(cell) for cell in row] for row in rows)
    write_text(path, text.getvalue())


def listed_report_files(folder: Path) -> set[str]:
    listing = folder / _LISTING
    return set(listing.read_text("ascii", "replace").split() if listing.is_file() else ())


def relist_report_files(folder: Path, names: Sequence[str]) -> None:
    """Remove what the last report listed and `names` lacks. The user's own figures are safe."""
    listing = folder / _LISTING
    for name in listed_report_files(folder) - set(names):
        if re.fullmatch(r"(report|(figures|tables)/[a-z0-9-]+)\.(html|svg|pdf|csv|tex)", name):
            (folder / name).unlink(missing_ok=True)
    if names:
        write_text(listing, "\n".join([_LISTING_HEAD, *names, ""]))
    else:
        listing.unlink(missing_ok=True)


def spreadsheet_cell(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run. Numbers such as -1 are safe."""
    if not isinstance(cell, str) or not cell.lstrip(" ").startswith(tuple("=+-@\t\r\n")):
        return cell
    try:
        float(cell)
    except ValueError:
        return f"'{cell}"
    return cell
