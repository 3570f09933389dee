"""Numbers, labels and lists as the report spells them."""

import math
from collections.abc import Sequence
from typing import Any

from dualform.report.document import Number, Spread
from dualform.report.document.text import superscript
from dualform.selection.candidates import is_number
from dualform.study.results import mean_and_std
from dualform.study.significance import LEVEL
from dualform.targets.metrics import ERROR, Metric

_CODE = "<code> "  # How a study marks the name of a user's function or class.


def spread(values: Any, digits: int = 2, bold: bool = False) -> Spread:
    return Spread(*mean_and_std(values), digits, bold=bold)


def measured(values: Any, metric: Metric = ERROR) -> str:
    """
    >>> measured([2.0, 3.0]), measured([2.0])
    ('2.50\\xa0±\\xa00.71%', '2.00%')
    """
    return spread(values, metric.digits).text.replace(" ", "\xa0") + metric.unit


def amount(difference: float, metric: Metric) -> str:
    """With more digits where it would pass for 0.

    >>> amount(-0.126, ERROR), amount(0.0012, ERROR), amount(1e-15, ERROR)
    ('−0.13', '0.001', '0.00')
    """
    size = round(abs(difference), 9)
    is_tiny = 0 < size < 10**-metric.digits / 2
    return fixed(difference, -math.floor(math.log10(size)) if is_tiny else metric.digits).text


def points(difference: float, metric: Metric) -> str:
    return amount(abs(difference), metric) + " points" * bool(metric.unit)


def p_cell(p: float, bold: bool = False) -> Number:
    text = "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"
    return Number(p, f"< {LEVEL}" if p < LEVEL and text == f"{LEVEL:.3f}" else text, bold)


def p_text(p: float) -> str:
    text = p_cell(p).text
    return f"p {text if text.startswith('<') else '= ' + text}".replace(" ", "\xa0")


def directions(metric: Metric) -> tuple[str, str]:
    """The words for a better value and for a worse one."""
    return ("lower", "higher") if metric.sign < 0 else ("higher", "lower")


def shortfall(values: Any, metric: Metric) -> Any:
    """How far from perfect, in hundredths unless the metric is a percentage already."""
    return abs(values - metric.bounds[metric.sign > 0]) * (1 if metric.unit else 100)


def share(part: float, whole: float) -> str:
    """In percent, never rounded to none or to all.

    >>> share(1, 3), share(1, 9999), share(9998, 9999), share(4, 4)
    ('33%', 'under 0.1%', 'over 99%', '100%')
    """
    value = 100 * part / whole
    if 0 < value < 0.1:
        return "under 0.1%"
    if 99 < value < 100:
        return "over 99%"
    return f"{value:.1f}%" if 0 < value < 9.95 else f"{value:.0f}%"


def fixed(value: float, digits: int = 2) -> Number:
    return Number(float(value), f"{value:z,.{digits}f}".replace("-", "−"))


def significant(value: float) -> str:
    """
    >>> significant(1234.5), significant(12.34), significant(0.01234)
    ('1,234', '12.3', '0.0123')
    """
    return f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"


def duration(seconds: float) -> str:
    return f"{significant(seconds)}\xa0s" if seconds >= 1 else f"{significant(1e3 * seconds)}\xa0ms"


def count_range(counts: Any) -> str:
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))


def some_of(part: int, whole: int, noun: str) -> str:
    """
    >>> some_of(2, 5, "run"), some_of(5, 5, "run"), some_of(0, 2, "run"), some_of(1, 1, "run")
    ('2 of the 5 runs', 'all 5 runs', 'none of the 2 runs', 'the only run')
    """
    if part == whole:
        return {1: f"the only {noun}", 2: f"both {noun}s"}.get(whole, f"all {whole:,} {noun}s")
    if whole == 1:
        return f"no {noun}"
    return f"{f'{part:,}' if part else 'none'} of the {whole:,} {noun}s"


def quoted(label: str) -> str:
    return f"“{label}”"


def shortened(names: Sequence[str], most: int) -> list[str]:
    """For a figure: on one line, and still distinct.

    >>> shortened(["a long label, one", "a long label, two", "b"], 9)
    ['a lo… one', 'a lo… two', 'b']
    """
    lines = [" ".join(name.split()) for name in names]
    head, tail = most // 2, (most - 1) // 2
    cut = [line if len(line) <= most else f"{line[:head]}…{line[-tail:]}" for line in lines]
    if len(set(cut)) < len(set(names)):
        return [f"{place + 1}: {line}" for place, line in enumerate(cut)]
    return cut


def is_power_of_two(value: Any) -> bool:
    return is_number(value) and math.frexp(value)[0] == 0.5


def power_of_two(value: float) -> str:
    return "2" + superscript(round(math.log2(value)))


def value_text(value: Any) -> str:
    """A saved parameter, which is JSON."""
    if isinstance(value, dict) and value.keys() == {"class", "params"}:
        inner = ", ".join(f"{name}={value_text(v)}" for name, v in value["params"].items())
        return f"{value['class'].removeprefix(_CODE)}({inner})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {value_text(v)}" for key, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, str) and value.startswith(_CODE):
        return f"{value.removeprefix(_CODE)} (user’s code)"
    return "∞" if value == "inf" else str(value)
