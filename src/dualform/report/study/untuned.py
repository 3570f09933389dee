"""Discussion: the parameters that were not cross-validated."""

import math
from typing import Any, NamedTuple

import numpy as np

from dualform.report.document import GREY, Cell, Document
from dualform.report.study import curves
from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import fixed
from dualform.targets.metrics import ERROR
from dualform.text import joined


def add_untuned(document: Document, study: Study) -> dict[str, Any] | None:
    if not any(method.fixed for method in study.methods):
        return None
    rows: list[list[Cell]] = [
        [method.name, _chosen_text(method), _fixed_text(method)] for method in study.methods
    ]
    document.table("fixed", ["Method", "Cross-validated", "Fixed"], rows)
    swept = [method for method in study.methods if "epochs_errors" in method.results.arrays]
    return {
        "fixed": sorted(
            {f"{m.learner.key}.{n}" for m in study.methods if m.learner for n in m.fixed}
        ),
        "offset": any(m.fixed.get("coef0") == 0 and "poly" in m.kernels for m in study.methods),
        "epochs": _add_epochs(document, study, swept) if swept else [],
        "limit_drawn": len(_limits(swept)) == 1,
    }


class _Sweep(NamedTuple):
    """Validation errors, and the standard error of the one at the study's limit."""

    first: float
    used: float
    lowest: float
    best_epochs: int
    noise: float


def epoch_evidence(study: Study, methods: list[ReportedMethod]) -> list[str]:
    sweeps = {method.name: _sweep(study, method) for method in methods}
    gains = {name: sweep.used - sweep.lowest for name, sweep in sweeps.items()}
    if real := [name for name in sweeps if gains[name] > sweeps[name].noise]:
        return [f"Another limit would gain more than one standard error for {joined(real)}."]
    if max(gains.values()) < 1e-9:
        return ["No other limit that was tried does better."]
    return ["What another limit would gain is within one standard error, so it could be chance."]


def _sweep(study: Study, method: ReportedMethod) -> _Sweep:
    stops, errors = (method.results.arrays[key] for key in ("epochs", "epochs_errors"))
    used = float(errors[stops == method.candidates[method.results.chosen[0]]["max_iter"]][0])
    noise = math.sqrt(used * (100 - used) / study.training_rows[0])
    return _Sweep(errors[0], used, errors.min(), int(stops[errors.argmin()]), noise)


def _add_epochs(document: Document, study: Study, methods: list[ReportedMethod]) -> list[str]:
    rows: list[list[Cell]] = []
    for method in methods:
        *errors, epochs, noise = _sweep(study, method)
        converged = method.final_fits("converged")
        settled = None if converged is None else int(converged.sum())
        rows.append([method.name, *map(fixed, errors), epochs, fixed(noise), settled])
    header = ["Method", "After one epoch", "At the limit", "Lowest", "At epoch", "Standard error"]
    document.table("epoch-limits", [*header, "Runs settled"], rows)
    _plot_epochs(document, methods)
    return epoch_evidence(study, methods)


def _chosen_text(method: ReportedMethod) -> str | None:
    parts = list(map(method.symbol, method.axes))
    if method.self_tuned:
        parts.append(f"{joined(map(method.symbol, method.self_tuned))} inside each fit")
    return ", ".join(parts) or None


def _fixed_text(method: ReportedMethod) -> str | None:
    if method.learner is None:
        given = method.assignments(method.fixed, method.fixed)
        if method.results.is_baseline:
            return f"{given}, and otherwise " * bool(given) + "scikit-learn’s defaults"
        return given or None
    own_kernel = ["kernel"] * (len(method.kernels) == 1 and not method.named_kernels)
    return method.assignments(method.candidates[0], [*own_kernel, *method.fixed]) or None


def _limits(methods: list[ReportedMethod]) -> set[int]:
    return {limit for method in methods for limit in method.values("max_iter")}


def _plot_epochs(document: Document, methods: list[ReportedMethod]) -> None:
    with document.figure("epochs", height=2.1) as figure:
        axes = figure.subplots()
        stops = sorted(
            {int(stop) for method in methods for stop in method.results.arrays["epochs"]}
        )
        curves.set_parameter_axis(axes, methods[0], "max_iter", stops)
        for style, method in enumerate(methods):
            arrays = method.results.arrays
            curves.draw_errors(
                axes, list(arrays["epochs"]), arrays["epochs_errors"][None], style, method.name
            )
        if len(limits := _limits(methods)) == 1:
            axes.axvline(*limits, color=GREY, linestyle=":", linewidth=1)
        errors = np.concatenate([method.results.arrays["epochs_errors"] for method in methods])
        curves.set_metric_axis(axes, ERROR, "validation", errors)
        curves.add_legend(axes)
