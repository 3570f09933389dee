"""Numbers as people spell them, converted by Arrow to the nearest float64."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# These count as missing among numbers only. As labels or categories they are ordinary words.
_MISSING = {"", "?", "na", "n/a", "nan", "-nan", "<na>", "null", "none", "#n/a"}
_SPACES = "\u00a0\u202f"  # The no-break spaces that spreadsheets put between thousands.


def _pattern(decimal: str, thousands: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return rf"^\s*[-+−]?(?:{digits}|(?i:inf|infinity))\s*$"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_EITHER = re.compile("|".join(PATTERNS.values()))


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return _EITHER.match(text) is not None


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def to_numbers(texts: Any, decimal: str = ".") -> NDArray[np.float64]:
    """The value of each text of an Arrow array, or NaN where it is no number.

    >>> to_numbers(arrow_texts(["1.234,5", " −2 ", "1.5", "many"]), ",")
    array([1234.5,   -2. ,    nan,    nan])
    """
    if decimal == ".":
        try:
            return _floats(texts)
        except pa.ArrowInvalid:
            pass
    valid = pc.match_substring_regex(texts, PATTERNS[decimal])
    plain = pc.ascii_trim_whitespace(texts.filter(valid))
    spelling = bytes(plain.buffers()[2] or b"")
    thousands = "," if decimal == "." else "."
    for old, new in {**dict.fromkeys(thousands + _SPACES, ""), "−": "-", decimal: "."}.items():
        if old != new and old.encode() in spelling:
            plain = pc.replace_substring(plain, old, new)
    numbers = np.full(len(texts), np.nan)
    numbers[flags(valid)] = _floats(plain)
    return numbers


# Arrow's own conversions from Python and to NumPy import pandas, if it is installed, which takes
# longer than reading a table. These go through buffers instead.


def arrow_texts(texts: Sequence[str]) -> Any:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def take(texts: Any, positions: NDArray[Any]) -> Any:
    buffer = pa.py_buffer(np.ascontiguousarray(positions, dtype=np.int64))
    return texts.take(pa.Array.from_buffers(pa.int64(), positions.size, [None, buffer]))


def flags(booleans: Any) -> NDArray[np.bool_]:
    return view(booleans.cast(pa.uint8()), np.bool_)


def view(array: Any, dtype: type) -> NDArray[Any]:
    """An Arrow array of numbers without nulls, as a read-only NumPy array."""
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def _floats(texts: Any) -> NDArray[np.float64]:
    return view(texts.cast(pa.float64()), np.float64)
