"""Strings on their way into a document."""

import re
from typing import Any, LiteralString

# Control characters and the halves of undecodable file names: XML and Typst refuse them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_RAISE = str.maketrans("0123456789-", SUPERSCRIPTS)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def markup(source: LiteralString, /, **values: Any) -> dict[str, Any]:
    """Typst markup, which the template's `rich` evaluates with `values` as plain variables.

    The source is always a literal: `markup("*#name;* has $d = #d$", name=label, d=3)`.
    """
    return {"markup": source, "values": values}


def superscript(exponent: int) -> str:
    return str(exponent).translate(_RAISE)


def power_of_ten(exponent: int) -> str:
    return "10" + superscript(exponent)


def scientific(value: float, digits: int = 3) -> str:
    """
    >>> scientific(123456), scientific(-0.00099999, digits=2)
    ('1.23 × 10⁵', '−1.0 × 10⁻³')
    """
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa.replace('-', '−')} × {power_of_ten(int(exponent))}"
