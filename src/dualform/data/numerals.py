"""Numbers as people spell them, converted by Arrow to the nearest float64."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_SPREADSHEET_ERROR = r"#(?:N/[AD]|NV|[¡¿]?[A-ZÀ-ÞА-Я][A-ZÀ-ÞА-Я/0]+[!?])"
BLANK = rf"^(?:{_SPREADSHEET_ERROR})?$"  # These are gaps in any column.
# These are gaps among numbers and dates. As labels or categories, most are ordinary words.
MISSING = rf"(?i)^(?:\?|na|n/a|-?nan|nat|<na>|null|none|0000-00-00|{_SPREADSHEET_ERROR})?$"
_SPACES = "\u00a0\u202f'’"  # Between thousands: spreadsheets' no-break spaces, and Swiss marks.


def _pattern(decimal: str, thousands: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}][0-9]{{3}})+)"
    if decimal == ".":
        whole = rf"(?:{whole}|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})"  # 12,34,567, as in India.
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return rf"^\s*[-+−]?(?:{digits}|(?i:inf|infinity))\s*$"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_EITHER = re.compile("|".join(PATTERNS.values()))
_BLANK, _MISSING = re.compile(BLANK), re.compile(MISSING)


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return _EITHER.match(text) is not None


def is_blank(text: str) -> bool:
    return _BLANK.match(text) is not None


def is_missing(text: str) -> bool:
    return _MISSING.match(text) is not None


def to_numbers(texts: Any, decimal: str = ".") -> NDArray[np.float64]:
    """The value of each text of an Arrow array, or NaN where it is no number.

    >>> to_numbers(arrow_texts(["1.234,5", " −2 ", "1.5", "many"]), ",")
    array([1234.5,   -2. ,    nan,    nan])
    """
    if decimal == "." and (numbers := _cast(texts)) is not None:
        return numbers
    numbers = np.full(len(texts), np.nan)
    if decimal == ".":
        filled = pc.binary_length(texts).cast(pa.bool_())
        if not view(filled).all() and (values := _cast(texts.filter(filled))) is not None:
            numbers[view(filled)] = values
            return numbers
    valid = pc.match_substring_regex(texts, PATTERNS[decimal])
    if not view(valid).any():
        return numbers
    plain = pc.ascii_trim_whitespace(texts.filter(valid))
    spelling = all_bytes(plain)
    thousands = "," if decimal == "." else "."
    for old, new in {**dict.fromkeys(thousands + _SPACES, ""), "−": "-", decimal: "."}.items():
        if old != new and old.encode() in spelling:
            plain = pc.replace_substring(plain, old, new)
    numbers[view(valid)] = view(plain.cast(pa.float64()))
    return numbers


def _cast(texts: Any) -> NDArray[np.float64] | None:
    try:
        texts[:100].cast(pa.float64())  # Arrow is slow to fail on a whole column of words.
        return view(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


# Arrow's own conversions from Python and to NumPy import pandas, if it is installed, which takes
# longer than reading a table. These go through buffers instead.


def arrow_texts(texts: Iterable[str]) -> Any:
    encoded = list(map(str.encode, texts))
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def take(texts: Any, positions: NDArray[Any]) -> Any:
    buffer = pa.py_buffer(np.ascontiguousarray(positions, dtype=np.int64))
    return texts.take(pa.Array.from_buffers(pa.int64(), positions.size, [None, buffer]))


def end_to_end(columns: Iterable[Any]) -> Any:
    return pa.concat_arrays([chunk for column in columns for chunk in column.chunks])


def all_bytes(texts: Any) -> bytes:
    """The texts' bytes, to see quickly whether any of them holds a mark."""
    parts = []
    for chunk in filter(len, getattr(texts, "chunks", [texts])):
        _, offsets, content = chunk.buffers()
        ends = np.frombuffer(offsets, np.int32 if chunk.type == pa.string() else np.int64)
        # A slice shares the buffer of the whole array.
        parts.append((content or b"")[ends[chunk.offset] : ends[chunk.offset + len(chunk)]])
    return b"".join(parts)


def view(array: Any) -> NDArray[Any]:
    """An Arrow array of numbers or truths without nulls, as a read-only NumPy array."""
    if not len(array):
        return np.empty(0, bool if array.type == pa.bool_() else np.intp)
    if array.type == pa.bool_():
        return view(array.cast(pa.uint8())).view(np.bool_)
    is_chunked = isinstance(array, pa.ChunkedArray)
    return np.from_dlpack(array.combine_chunks() if is_chunked else array)
