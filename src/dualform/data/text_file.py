"""Opening a text file, plain or compressed, and reading it in pieces of whole lines."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from dualform.data import limits
from dualform.errors import InputError
from dualform.text import option

# zipfile raises RuntimeError for a password, or for a method of compression that it lacks.
UNPACKING_ERRORS = OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile
Piece = tuple[int, str]  # The number of its first line, and whole lines.
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_DOCUMENT = re.compile(r'\s*(\{\s*"|\[\s*[{[]|<\?xml|<!doctype|<html|<table|%PDF-|\{\\rtf)', re.I)
_WORKING_COPIES = 3  # Of the text: its cells, their offsets and their numbers.


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:  # A member stays readable after this closes.
        members = [m for m in archive.namelist() if not m.endswith("/") and "__MACOSX/" not in m]
        if len(members) != 1:
            raise InputError(f"{path.name} holds {len(members)} files. Unpack the one to read.")
        return archive.open(members[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
    ".zst": lambda path: io.BufferedReader(pa.input_stream(path.open("rb"), compression="zstd")),
}


def name_of(path: Path | None) -> str:
    return "standard input" if path is None else path.name


def _open_bytes(path: Path | None) -> Any:
    if path is None:
        return io.BufferedReader(sys.stdin.buffer)
    return _OPENERS.get(path.suffix.lower(), lambda path: path.open("rb"))(path)


@contextmanager
def open_text(path: Path | None, encoding: str | None) -> Iterator[IO[str]]:
    """A file, or standard input, as text. A fault in decoding or unpacking becomes a refusal."""
    name = name_of(path)
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"{option('encoding', encoding)} names no text encoding.") from None
    try:
        with _open_bytes(path) as stream, io.TextIOWrapper(stream, encoding or "utf-8") as file:
            _refuse_other_files(stream.peek(4096)[:4096], name, file.encoding)
            yield file
    except UnicodeError:
        raise InputError(
            f"{name} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or give "
            f"{option('encoding')}: Excel writes cp1252 in Western Europe and the Americas, and "
            "utf-16 as 'Unicode Text'."
        ) from None
    except UNPACKING_ERRORS as error:
        raise InputError(f"{name} cannot be read: {error}") from None


def _refuse_other_files(start: bytes, name: str, encoding: str) -> None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return  # It is text, and decoding will say whether the encoding fits.
    text = start.decode(encoding, "replace").removeprefix("\ufeff")
    if _DOCUMENT.match(text) or (_CONTROL.search(text) and ("\0" in text or "\ufffd" in text)):
        raise InputError(
            f"{name} is not a text table. Export it as CSV, or in another format that Dualform "
            "reads: TSV, LIBSVM, ARFF, xlsx, xls, ods, Parquet or npz, under its usual ending."
        )
    if 3 * text.count("\0") > len(text):
        raise UnicodeError


def pieces(
    file: IO[str],
    name: str,
    size: int,
    line: int,
    start: str = "",
    separator: str | None = None,
    are_kept: bool = True,
) -> Iterator[Piece]:
    """`start`, which begins on this line, and the rest of the file, `size` characters at a time.

    With a `separator`, no piece ends inside a quoted cell. The limits apply if pieces `are_kept`.
    """
    total = checked = 0
    while text := start + file.read(size):
        text += "" if text.endswith("\n") else next_line(file, name) or "\n"
        is_open, more = separator and _ends_in_quotes(text, separator, False), ""
        while is_open and len(more) < limits.MAX_CELL and (last := next_line(file, name)):
            is_open, more = separator and _ends_in_quotes(last, separator, True), more + last
        yield line, (text := text + more)
        start, line, total = "", line + text.count("\n"), total + len(text)
        if are_kept:
            limits.check_shape(name, line - 2, 1)  # Blank lines count, but not a header.
        if are_kept and total > 1.2 * checked:  # Asking for the free memory is slow.
            limits.check_memory(name, _WORKING_COPIES * (checked := total))


def _ends_in_quotes(text: str, separator: str, starts_in_quotes: bool) -> bool:
    """Going back from the end, over each run of an odd number of quotation marks.

    Such a run at the start of a cell opens or closes one. Anywhere else it closes one or is a
    stray, as in 5" nail, and either way the text after it is outside quotes.
    """
    is_switched, end = False, len(text)
    while (last := text.rfind('"', 0, end)) >= 0:
        end = last
        while end and text[end - 1] == '"':
            end -= 1
        if (last - end) % 2 == 0:
            before = text[max(0, end - 99) : end].rstrip(" " * (separator != " "))[-1:]
            if before not in ("", "\n", separator):
                return is_switched
            is_switched = not is_switched
    return is_switched != starts_in_quotes


def next_line(file: IO[str], name: str) -> str:
    line = file.readline(limits.MAX_LINE)
    if len(line) == limits.MAX_LINE:
        raise InputError(f"{name} has a line past the limit of {limits.MAX_LINE:,} characters.")
    return line and line.removesuffix("\n") + "\n"
