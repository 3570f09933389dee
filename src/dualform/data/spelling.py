"""When two texts are the same cell, name or category."""

import re
import unicodedata
from typing import Any

import numpy as np

PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0"
_JOINERS = str.maketrans("", "", "_-.")
# pandas writes 1 as 1.0 once its column has a gap, and a day with its midnight.
_ADDED_ZEROS = re.compile(r"(?<=[0-9])( 00:00:00)?([.,]0|\.0{6,9})?$")


def clean(text: str) -> str:
    """Without padding, and with each accent stored in one way."""
    return unicodedata.normalize("NFC", text.strip(PADDING))


def label_text(value: Any) -> str:
    """A label or a cell as it is shown: whole numbers have no point, and nothing is empty.

    >>> [label_text(value) for value in (6.0, 0.5, "NA", None)]
    ['6', '0.5', 'NA', '']
    """
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        if float(value).is_integer() and abs(float(value)) < 1e18:
            return str(int(value))
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeError:
            return value.hex()
    is_gap = value is None or type(value).__name__ in ("NAType", "NaTType")  # Those of pandas.
    return "" if is_gap else str(value)


def cell_text(value: Any, decimal: str = ".") -> str:
    """A stored value as a text file would hold it. 1.234 must not pass for a thousand and more."""
    text = label_text(value)
    if not isinstance(value, float):
        return text
    return (text + "0" * (text[-4:-3] == "." and "e" not in text)).replace(".", decimal)


def loosely(text: str) -> str:
    """What is left of a text without its letter case and spacing.

    >>> loosely("New  York") == loosely("new york"), loosely("7.0")
    (True, '7')
    """
    return _folded(_ADDED_ZEROS.sub("", text))


def name_key(name: str) -> str:
    """What is left of a column's name without its letter case and the marks between words."""
    return _folded(name).translate(_JOINERS)


def _folded(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
