"""The lines of a text file, plain or compressed."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from dualform.data import limits
from dualform.errors import InputError

# zipfile raises RuntimeError for a password, or for a method of compression that it lacks.
UNPACKING_ERRORS = OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile
_CHUNK = 2**20
_WORKING_COPIES = 5  # Of the text, while it is split and converted.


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
    ".zst": lambda path: pa.input_stream(path.open("rb"), compression="zstd"),
}


def read_lines(path: Path, encoding: str | None) -> list[str]:
    """Every line without its end, blank ones included."""
    opener = _OPENERS.get(path.suffix.lower(), lambda path: path.open("rb"))
    try:
        with opener(path) as stream, io.TextIOWrapper(stream, encoding or "utf-8") as file:
            lines = _within_limits(file, path.name)
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is not the name of a text encoding.") from None
    except UnicodeError:
        raise InputError(_not_text(path.name, encoding)) from None
    except UNPACKING_ERRORS as error:
        raise InputError(f"{path.name} cannot be read: {error}") from None
    if lines:
        lines[0] = lines[0].removeprefix("\ufeff")
        if lines[0].count("\0") * 3 > len(lines[0]):
            raise InputError(_not_text(path.name, encoding))
    return lines


def _within_limits(file: io.TextIOWrapper, name: str) -> list[str]:
    lines: list[str] = []
    size = 0
    while chunk := file.read(_CHUNK):
        rest = file.readline(limits.MAX_LINE)
        lines += (chunk + rest).removesuffix("\n").split("\n")
        if len(rest) == limits.MAX_LINE:
            raise InputError(
                f"{name}, line {len(lines)}: the line is longer than the limit of "
                f"{limits.MAX_LINE:,} characters."
            )
        size += len(chunk) + len(rest)
        limits.check_shape(name, len(lines) - 1, 1)
        limits.check_memory(name, _WORKING_COPIES * size)
    return lines


def _not_text(name: str, encoding: str | None) -> str:
    return (
        f"{name} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or give --encoding: "
        "Excel writes cp1252 in Western Europe and the Americas, and utf-16 as 'Unicode Text'."
    )
