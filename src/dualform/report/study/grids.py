"""Results: every candidate of every method, as one table and as curves."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dualform.report.document import COLOURS, HALF_WIDTH, WIDTH, Cell, Document, Number
from dualform.report.study import curves
from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import shortened, spread
from dualform.selection.candidates import is_number
from dualform.selection.records import TESTING, TRAINING, VALIDATION
from dualform.selection.tuning import mean_of_given

_LISTED_CANDIDATES = 20


def add_grids(document: Document, study: Study) -> dict[str, Any]:
    kinds = [kind + " (%)" * bool(study.metric.unit) for kind in ("Training", "Validation", "Test")]
    rows: list[list[Cell]] = []
    for method in study.methods:
        _add_whole_grid(document, method, kinds)
        rows += [
            [method.name, method.choice(c) or None, *_figures(method, c)] for c in _listed(method)
        ]
    document.table("grids", ["Method", "Candidate", *kinds, "Times chosen"], rows)
    lone, crossed = [], []
    for method in study.methods:
        if len(method.axes) == 1:
            lone.append((_plot(document, method, HALF_WIDTH, 1.85), method.name))
        elif method.axes:
            crossed.append((_plot(document, method, WIDTH, 2.9), method.name))
    return {
        "lone": lone,
        "crossed": crossed,
        "listed": _LISTED_CANDIDATES,
        "abridged": [m.name for m in study.methods if len(m.candidates) > _LISTED_CANDIDATES],
        "thinned": any(len(_lines(m)[1]) > len(COLOURS) for m in study.methods if m.axes),
    }


def _listed(method: ReportedMethod) -> list[int]:
    order = np.lexsort((-method.metric.sign * method.validation, -method.times_chosen))
    return sorted(order[:_LISTED_CANDIDATES].tolist())


def _figures(method: ReportedMethod, candidate: int) -> list[Cell]:
    values = (spread(kind[:, candidate], method.metric.digits) for kind in method.results.values)
    return [*values, method.times_chosen[candidate] if method.axes else None]


def _add_whole_grid(document: Document, method: ReportedMethod, kinds: list[str]) -> None:
    rows = [
        [
            *(_value_cell(method, name, params.get(name)) for name in method.axes),
            *_figures(method, c),
        ]
        for c, params in enumerate(method.candidates)
    ]
    header = [*map(method.symbol, method.axes), *kinds, "Times chosen"]
    document.table(f"grid-{method.slug}", header, rows)


def _value_cell(method: ReportedMethod, name: str, value: Any) -> Cell:
    text = method.text(name, value)
    return Number(value, text) if is_number(value) else text


def _plot(document: Document, method: ReportedMethod, width: float, height: float) -> str:
    with document.figure(name := f"curve-{method.slug}", width, height) as figure:
        draw_curve(axes := figure.subplots(), method)
        curves.add_legend(axes)
    return name


def _lines(method: ReportedMethod) -> tuple[str, dict[str, list[int]]]:
    """The grid's longest axis, and the candidates along it at each setting of the others."""
    name = max(
        method.axes, key=lambda n: (all(map(is_number, method.axes[n])), len(method.axes[n]))
    )
    lines = defaultdict(list)
    for candidate, params in enumerate(method.candidates):
        lines[method.assignments(params, [n for n in method.axes if n != name])].append(candidate)
    return name, lines


def draw_curve(axes: Axes, method: ReportedMethod) -> None:
    results, metric, others = method.results, method.metric, len(method.axes) > 1
    name, lines = _lines(method)
    lost = np.nan_to_num(-metric.sign * method.validation, nan=np.inf)
    least = {line: lost[cells].min() for line, cells in lines.items()}
    shown = sorted((line for line in lines if least[line] < np.inf), key=least.__getitem__)
    shown = [line for line in lines if line in shown[: len(COLOURS)]]
    values = [params.get(name) for params in method.candidates]
    by_text = {repr(value): value for value in values}
    positions = curves.set_parameter_axis(axes, method, name, list(by_text.values()))
    place_of = dict(zip(by_text, positions, strict=True))
    places = np.array([place_of[repr(value)] for value in values])
    kinds = {"Test": TESTING, "Validation": VALIDATION, "Training": TRAINING}
    if np.isnan(results.values[TESTING]).any():
        kinds = {"Validation": VALIDATION}  # A quick search tests only what it chose.
    title, judged = next((title, results.values[kind]) for title, kind in kinds.items())
    if others:
        for style, (line, label) in enumerate(zip(shown, shortened(shown, 40), strict=True)):
            cells = lines[line]
            curves.draw_errors(axes, list(places[cells]), judged[:, cells], style, label)
    else:
        for style, (label, kind) in enumerate(kinds.items()):
            curves.draw_errors(axes, list(places), results.values[kind], style, label)
    if not all(map(is_number, values)):  # Nothing lies between two categories.
        for drawn in axes.lines:
            drawn.set_linestyle("none")
    curves.set_metric_axis(axes, metric, title.lower() if others else "", mean_of_given(judged))
