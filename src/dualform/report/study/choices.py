"""Results: what cross-validation chose, and how much the choice matters."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from dualform.report.document import Cell, Document
from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import shortfall, spread
from dualform.selection.candidates import is_least, numeric_axes, open_ends
from dualform.selection.records import TRAINING
from dualform.text import counted, joined

_MUCH_WORSE = 1.5  # A smaller ratio of errors is given no cause.
_CAUSES = {
    "even": "Every even degree does worse than every odd one for {}. Without an offset, a kernel "
    "of even degree cannot tell a row from its negative.",
    "underfit": "The worst candidate underfits, as it does worse on its own training rows too, "
    "for {}.",
    "overfit": "The worst candidate overfits, and does far better on its training rows than on "
    "others, for {}.",
}


def add_choices(document: Document, study: Study) -> dict[str, Any]:
    rows: list[list[Cell]] = []
    for method in study.ranked:
        training = method.results.at_chosen(method.results.values[TRAINING])
        chosen = "; ".join(_chosen(method, name) for name in method.axes) or None
        rows.append([method.name, chosen, spread(training, study.metric.digits), method.spread()])
    headings = (study.metric.heading(kind) for kind in ("training", "test"))
    document.table("choices", ["Method", "Chosen", *headings], rows)
    methods = [method for method in study.ranked if method.axes]
    return {
        "widths": any(method.binary_axes for method in methods) and study.runs > 1,
        "ends": _ends(study, methods),
        "text": [*_sensitivity(methods), *failures(methods)] if methods else [],
    }


def runs_at_open_ends(method: ReportedMethod) -> int:
    """How many runs chose an end of an axis that could be extended."""
    ends = _open_ends(method)
    at_end = [any(params[name] == value for name, value in ends) for params in method.candidates]
    return int(method.times_chosen[at_end].sum())


def failures(methods: list[ReportedMethod]) -> list[str]:
    """Why the worst candidates are bad, in one sentence for each cause."""
    by_cause = defaultdict(list)
    for method in methods:
        if cause := _cause(method):
            worst, metric = _worst(method), method.metric
            training = metric.text(method.results.values[TRAINING, :, worst].mean())
            where = (
                f" at {method.choice(worst)} ({training} in training, "
                f"{metric.text(method.validation[worst])} in validation)"
            )
            by_cause[cause].append(method.name + where * (cause != "even"))
    return [text.format(joined(by_cause[key])) for key, text in _CAUSES.items() if by_cause[key]]


def _chosen(method: ReportedMethod, name: str) -> str:
    """A number's mean and standard deviation over the runs, or else the usual value."""
    values = [method.candidates[c].get(name) for c in method.results.chosen]
    if len(values) > 1 and name in numeric_axes(method.results.grid):
        symbol, numbers = method.symbol(name), np.array(values, float)
        text = _mean(symbol, numbers)
        if name in method.binary_axes:
            text += f" ({_mean(f'log₂ {symbol}', np.log2(numbers))})"
        return text
    usual = max(method.axes[name], key=values.count)
    times = f" in {counted(values.count(usual), 'run')}" * (len(values) > 1)
    return method.assignments({name: usual}, [name]) + times


def _mean(symbol: str, values: np.ndarray) -> str:
    size = abs(values.mean())
    digits = 2 + (math.ceil(-math.log10(size)) if 0 < size < 1 else 0)
    return f"{symbol} = {spread(values, digits).text}".replace(" ", "\xa0")


def _open_ends(method: ReportedMethod) -> list[tuple[str, Any]]:
    if not shortfall(method.validation, method.metric).all():  # Nothing could do better.
        return []
    ends = open_ends(method.results.grid, method.results.entry.get("limits"))
    return [(name, value) for name, value, _ in ends if not is_least(name, value)]


def _ends(study: Study, methods: list[ReportedMethod]) -> list[str]:
    parts = []
    for method in methods:
        chosen = [method.candidates[candidate] for candidate in method.results.chosen]
        ends = [
            method.assignments({name: value}, [name])
            + f" in {counted(times, 'run')}" * (study.runs > 1)
            for name, value in _open_ends(method)
            if (times := sum(params[name] == value for params in chosen))
        ]
        parts += [f"{method.name} ({', '.join(ends)})"] if ends else []
    if not parts:
        return []
    return [
        f"A better value may lie beyond an end of the grid that was chosen, for {joined(parts)}."
    ]


def _sensitivity(methods: list[ReportedMethod]) -> list[str]:
    metric, ranges = methods[0].metric, {m: np.ptp(m.validation).round(9) for m in methods}
    most, least = max(ranges, key=ranges.__getitem__), min(ranges, key=ranges.__getitem__)

    def span(method: ReportedMethod) -> str:
        low, high = (metric.text(end) for end in (method.validation.min(), method.validation.max()))
        return f"is {low} throughout" if low == high else f"runs from {low} to {high}"

    if not ranges[most]:
        return [f"The choice does not matter: no method’s validation {metric.title} depends on it."]
    if most is least:
        return [f"Over its grid, the validation {metric.title} of {most.name} {span(most)}."]
    return [
        f"The choice matters most to {most.name}, whose validation {metric.title} {span(most)} "
        f"over the grid, and least to {least.name}, where it {span(least)}."
    ]


def _worst(method: ReportedMethod) -> int:
    return int((method.metric.sign * method.validation).argmin())


def _cause(method: ReportedMethod) -> str | None:
    metric, training = method.metric, method.results.values[TRAINING].mean(axis=0)
    lost, unfitted = shortfall(method.validation, metric), shortfall(training, metric)
    if _even_degrees_fail(method, lost):
        return "even"
    order = method.definition["simplest_first"]
    best, worst = metric.ranked(method.validation, order)[0], _worst(method)
    gap, in_training = lost[worst] - lost[best], unfitted[worst] - unfitted[best]
    if lost[worst] < _MUCH_WORSE * lost[best] or gap < 1:
        return None
    if in_training >= gap / 2:
        return "underfit"
    fits_well = in_training <= gap / 10 and 2 * unfitted[worst] < lost[worst]
    return "overfit" if fits_well and order.index(worst) > order.index(best) else None


def _even_degrees_fail(method: ReportedMethod, validation: np.ndarray) -> bool:
    if method.kernels != ["poly"] or method.values("coef0") != [0]:
        return False
    is_even = np.array([params["degree"] % 2 == 0 for params in method.candidates])
    even, odd = validation[is_even], validation[~is_even]
    return min(len(even), len(odd)) > 1 and bool(even.min() > odd.max())
