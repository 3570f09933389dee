"""Discussion: where the Gaussian widths came from, and the pilot sweep that checks them."""

from typing import Any

import numpy as np

from dualform.report.document import Cell, Document, Number
from dualform.report.study import curves
from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import fixed, power_of_two, significant
from dualform.selection.records import VALIDATION
from dualform.text import joined


def add_widths(document: Document, study: Study) -> dict[str, Any] | None:
    methods = [method for method in study.methods if _has_pilot(method)]
    if not methods:
        return None
    sweeps, metric = [sweep(method) for method in methods], study.metric
    widths = sorted({width for errors in sweeps for width in errors})
    grid = sorted(methods[0].axes["gamma"])
    rows: list[list[Cell]] = [
        [
            Number(width, power_of_two(width)),
            *(fixed(s[width], metric.digits) if width in s else None for s in sweeps),
        ]
        for width in widths
    ]
    header = [f"{method.name} ({metric.unit or metric.title})" for method in methods]
    document.table("pilot-errors", ["γ", *header], rows)
    with document.figure("pilot", height=2.1) as figure:
        axes = figure.subplots()
        curves.set_parameter_axis(axes, methods[0], "gamma", widths)
        axes.axvspan(grid[0] / 2**0.5, grid[-1] * 2**0.5, color="#e9f1f7", zorder=0)
        for style, (method, errors) in enumerate(zip(methods, sweeps, strict=True)):
            curves.draw_errors(
                axes, list(errors), np.array([[*errors.values()]]), style, method.name
            )
        everything = np.array([error for errors in sweeps for error in errors.values()])
        curves.set_metric_axis(axes, metric, "validation", everything)
        curves.add_legend(axes)
    return {
        "median": significant(study.results.data["median_squared_distance"]),
        "centre": power_of_two(grid[len(grid) // 2]),
        "grid": [power_of_two(grid[0]), power_of_two(grid[-1])],
        "swept": [power_of_two(widths[0]), power_of_two(widths[-1])],
        "minimised": any(len(method.axes) > 1 for method in methods),
        "text": pilot_evidence(methods),
    }


def sweep(method: ReportedMethod) -> dict[float, float]:
    """The first run's validation result at each width, at its best over any other parameters."""
    cells, arrays = [*method.results.grid, *method.definition["pilot"]], method.results.arrays
    pilot = arrays.get("pilot_values", arrays["pilot_errors"])  # Format 1 has only the errors.
    values = np.append(method.results.values[VALIDATION, 0], pilot).round(9).tolist()
    worst_first = sorted(zip(cells, values, strict=True), key=lambda x: method.metric.sign * x[1])
    return dict(sorted({cell["gamma"]: value for cell, value in worst_first}.items()))


def pilot_evidence(methods: list[ReportedMethod]) -> list[str]:
    metric, within, beyond = methods[0].metric, [], []
    for method in methods:
        values, grid = sweep(method), method.axes["gamma"]
        merit = {width: metric.sign * value for width, value in values.items()}
        inside = max((width for width in values if width in grid), key=merit.__getitem__)
        outside = max((width for width in values if width not in grid), key=merit.__getitem__)
        inner, outer = (
            f"{metric.text(values[w])} at γ\xa0=\xa0{power_of_two(w)}" for w in (inside, outside)
        )
        if merit[outside] > merit[inside]:
            beyond.append(f"{method.name} ({outer}, against {inner} inside)")
        else:
            within.append(f"{method.name} ({inner})")
    sentences = []
    if within:
        sentences.append(f"The grid holds the best width of the sweep for {joined(within)}.")
    if beyond:
        sentences.append(f"A width outside the grid does better for {joined(beyond)}.")
    return sentences


def _has_pilot(method: ReportedMethod) -> bool:
    return "pilot_errors" in method.results.arrays and "gamma" in method.axes
