"""Results: the tables and the figure that set the methods against each other."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dualform.report.document import COLOURS, FULL_WIDTH, GREY, Cell, Document
from dualform.report.study.context import Study
from dualform.report.study.wording import directions, fixed, p_cell, shortened, some_of, spread
from dualform.study.summary import shown_metrics

_DOTTED_RUNS = 100
_LISTED_RUNS = 50


def add_comparison(document: Document, study: Study) -> dict[str, Any]:
    _add_ranking(document, study)
    _add_runs(document, study)
    if study.comparisons:
        _add_tests(document, study)
        _plot(document, study)
    return {
        "text": _run_by_run(study),
        "pairs": len(study.comparisons),
        "clear": sum(pair.is_clear for pair in study.comparisons),
        "constant": [f"{c.better} and {c.worse}" for c in study.comparisons if c.constant],
        "equal": any(pair.interval is None for pair in study.comparisons),
        "counted": any(pair.discordant for pair in study.comparisons),
        "dotted": 1 < study.runs <= _DOTTED_RUNS,
        "list_runs": 1 < study.runs <= _LISTED_RUNS and len(study.methods) <= 8,
    }


def _run_by_run(study: Study) -> list[str]:
    if study.runs == 1 or not study.comparisons:
        return []
    (best, second, *_), (better, worse) = study.ranked, directions(study.metric)
    leads = study.leads(best, second)
    if not leads.any():
        return [f"{best.name} and {second.name} have the same {study.metric.title} in every run."]
    lost = f", and a {worse} one in {(leads < 0).sum():,}" * bool((leads < 0).any())
    return [
        f"Of the first two, {best.name} has a {better} {study.metric.title} than {second.name} in "
        f"{some_of((leads > 0).sum(), study.runs, 'run')}{lost}."
    ]


def _add_ranking(document: Document, study: Study) -> None:
    others, chooses = shown_metrics(study.results)[1:], any(method.axes for method in study.methods)
    header = ["Method", study.metric.heading("test"), *(metric.heading() for metric in others)]
    header += ["Usual choice" if study.runs > 1 else "Choice"] * chooses
    rows: list[list[Cell]] = []
    for method in study.ranked:
        is_best = method.rank == study.ranked[0].rank and len(study.methods) > 1
        row: list[Cell] = [method.results.title, method.spread(is_best)]
        row += [spread(method.results.of_chosen(metric), metric.digits) for metric in others]
        row += [method.choice(int(method.times_chosen.argmax())) or None] * chooses
        rows.append(row)
    document.table("ranking", header, rows)


def _add_runs(document: Document, study: Study) -> None:
    rows: list[list[Cell]] = [
        [run, *(fixed(method.by_run[run], study.metric.digits) for method in study.methods)]
        for run in range(study.runs)
    ]
    document.table("runs", ["Run", *(method.name for method in study.methods)], rows)


def _add_tests(document: Document, study: Study) -> None:
    counts, digits = ["Only A wrong", "Only B wrong"], study.metric.digits
    rows: list[list[Cell]] = []
    for pair in study.comparisons:
        ends = [fixed(end, digits) for end in pair.interval] if pair.interval else [None, None]
        row: list[Cell] = [pair.better, pair.worse, fixed(pair.lead, digits), *ends]
        rows.append([*row, *(pair.discordant or ()), p_cell(pair.p)])
        rows[-1].append(p_cell(pair.adjusted, pair.is_clear))
    header = ["A", "B", "Lead of A", "Interval from", "Interval to"]
    header += counts * bool(study.comparisons[0].discordant)
    document.table("tests", [*header, "Raw p", "Adjusted p"], rows)


def _plot(document: Document, study: Study) -> None:
    with document.figure("errors", FULL_WIDTH, 0.6 + 0.28 * len(study.methods)) as figure:
        left, right = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        draw_runs(left, study)
        for place, method in enumerate(study.ranked[1:], start=1):
            pair = study.comparison(study.ranked[0], method)
            right.plot(pair.interval or [0, 0], [place, place], color=COLOURS[1])
            fill = COLOURS[1] if pair.is_clear else "white"
            right.plot(pair.lead, place, "o", color=COLOURS[1], markerfacecolor=fill, markersize=5)
        if not any(pair.interval for pair in study.comparisons):
            right.set_xlim(-1, 1)
        right.axvline(0, color=GREY, linewidth=0.8)
        right.set_xlabel("Behind the best" + " (points)" * bool(study.metric.unit))
        right.locator_params(axis="x", nbins=4)
        right.grid(False, axis="y")


def draw_runs(axes: Axes, study: Study) -> None:
    methods = study.ranked
    for place, method in enumerate(methods):
        if 1 < study.runs <= _DOTTED_RUNS:
            heights = place + np.linspace(0.12, 0.34, study.runs)
            axes.plot(method.by_run, heights, ".", color=COLOURS[5], markersize=3.5)
        result = method.spread()
        axes.errorbar(result.mean, place - 0.08, xerr=result.std, fmt="o", color=COLOURS[0])
    axes.set_yticks(range(len(methods)), shortened([method.name for method in methods], 24))
    axes.set(xlabel=study.metric.heading("test"), ylim=(len(methods) - 0.45, -0.5))
    left, right = axes.get_xlim()
    axes.set_xlim(left=max(left, study.metric.bounds[0] - 0.01 * abs(right)))
    axes.grid(False, axis="y")
