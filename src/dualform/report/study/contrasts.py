"""Discussions of two methods that differ in one respect: the multiclass scheme, or the kernel."""

from typing import Any

import numpy as np

from dualform.report.document import Document
from dualform.report.study import curves
from dualform.report.study.context import Study
from dualform.report.study.findings import verdict
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import directions, duration
from dualform.selection.candidates import is_number
from dualform.selection.records import TESTING
from dualform.text import joined

_KERNEL_SETTINGS = ("kernel", "degree", "gamma", "coef0")


def scheme_pair(study: Study) -> tuple[ReportedMethod, ReportedMethod] | None:
    is_many = len(study.classes) > 2
    return _twins(study, "multiclass", "ovr", "ovo", ("multiclass",)) if is_many else None


def kernel_pair(study: Study) -> tuple[ReportedMethod, ReportedMethod] | None:
    return _twins(study, "kernel", "rbf", "poly", _KERNEL_SETTINGS)


def add_schemes(document: Document, study: Study) -> dict[str, Any] | None:
    if (pair := scheme_pair(study)) is None:
        return None
    (rest, pairs), classes = pair, len(study.classes)
    shares_axis = len(rest.axes) == 1 and rest.results.grid == pairs.results.grid
    if shares_axis:
        _plot_pair(document, pair)
    return {
        "names": [rest.name, pairs.name],
        "pairs": f"{classes * (classes - 1) // 2:,}",
        "differences": _other_differences(pair, ("multiclass",)),
        "text": [verdict(study, *pair), *(_along_grid(*pair) if shares_axis else ()), _work(*pair)],
    }


def kernels(study: Study) -> dict[str, Any] | None:
    if (pair := kernel_pair(study)) is None:
        return None
    return {
        "names": [method.name for method in pair],
        "differences": _other_differences(pair, _KERNEL_SETTINGS),
        "text": [verdict(study, *pair), *_sensitivity(pair), _work(*pair)],
    }


def _twins(
    study: Study, name: str, first: str, second: str, apart: tuple[str, ...]
) -> tuple[ReportedMethod, ReportedMethod] | None:
    """Two methods of one learner with these values of `name`, and as alike otherwise as any."""
    pairs = [
        (a, b)
        for a in study.methods
        for b in study.methods
        if a.learner is not None
        and a.algorithm == b.algorithm
        and (a.values(name), b.values(name)) == ([first], [second])
        and ("kernel" in apart or a.kernels == b.kernels)
        and ("multiclass" in apart or a.schemes == b.schemes or len(study.classes) == 2)
        and a.values("average") == b.values("average")
    ]
    return min(pairs, key=lambda pair: len(_differing(pair, apart)), default=None)


def _differing(pair: tuple[ReportedMethod, ReportedMethod], apart: tuple[str, ...]) -> list[str]:
    first, second = pair
    names = [*first.parameters, *(first.learner.switches if first.learner else ())]
    names = list(dict.fromkeys([*names, *first.axes, *second.axes]))
    return [n for n in names if n not in apart and first.values(n) != second.values(n)]


def _other_differences(
    pair: tuple[ReportedMethod, ReportedMethod], apart: tuple[str, ...]
) -> str | None:
    if names := _differing(pair, apart):
        symbols = joined(map(pair[0].symbol, names))
        return f"{pair[1].name} also differs from {pair[0].name} in {symbols}, which may matter."
    return None


def _along_grid(first: ReportedMethod, second: ReportedMethod) -> list[str]:
    (name,) = first.axes
    metric, (ours, theirs) = first.metric, (m.results.values[TESTING] for m in (first, second))
    gaps = metric.sign * (ours - theirs).mean(axis=0).round(9)
    parts = []
    for title, leads in (("one-vs-rest", gaps > 0), ("one-vs-one", gaps < 0)):
        if leads.all():
            parts.append(f"{title} at every value")
        elif leads.any():
            values = (first.text(name, first.candidates[c][name]) for c in np.flatnonzero(leads))
            parts.append(f"{title} at {first.symbol(name)}\xa0=\xa0{joined(values)}")
    if not parts:
        return [f"Their mean test {metric.title}s are equal all along the grid."]
    better, where = directions(metric)[0], ", and for ".join(parts)
    return [f"Along the grid, the mean test {metric.title} is {better} for {where}."]


def _sensitivity(pair: tuple[ReportedMethod, ReportedMethod]) -> list[str]:
    metric = pair[0].metric
    parts = [
        f"from {metric.text(m.validation.min())} to {metric.text(m.validation.max())} for {m.name}"
        for m in pair
        if m.axes
    ]
    start = f"Over the grid, the mean validation {metric.title}"
    return [f"{start} runs {joined(parts)}."] if parts else []


def _work(first: ReportedMethod, second: ReportedMethod) -> str:
    parts = []
    for count, words in (("updates", "makes {} updates"), ("support", "keeps {} rows")):
        ours, theirs = (method.final_fits(count) for method in (first, second))
        if ours is not None and theirs is not None:
            parts.append(f"{words.format(f'{ours.mean():,.0f}')} against {theirs.mean():,.0f}")
    parts.append(f"takes {duration(first.fit_seconds)} against {duration(second.fit_seconds)}")
    return f"Beside {second.name}, a typical fit of {first.name} {joined(parts)}."


def _plot_pair(document: Document, pair: tuple[ReportedMethod, ReportedMethod]) -> None:
    ((name, values),) = pair[0].axes.items()
    if not all(map(is_number, values)):
        return
    with document.figure("schemes-curve", height=2.0) as figure:
        axes = figure.subplots()
        curves.set_parameter_axis(axes, pair[0], name, values)
        for style, label in enumerate(("One-vs-rest", "One-vs-one")):
            places = [params[name] for params in pair[style].candidates]
            curves.draw_errors(axes, places, pair[style].results.values[TESTING], style, label)
        means = np.concatenate([method.results.values[TESTING].mean(axis=0) for method in pair])
        curves.set_metric_axis(axes, pair[0].metric, "test", means)
        curves.add_legend(axes)
