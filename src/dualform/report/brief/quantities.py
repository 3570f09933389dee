"""What to expect of a method that predicts a quantity: its errors, intervals and worst rows."""

from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from dualform.errors import InputError
from dualform.kernels.tables import Floats
from dualform.report.document import COLOURS, FULL_WIDTH, GREY, Cell, Document, Number
from dualform.report.study import hardest
from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import fixed, quoted, shortened
from dualform.splits.sampling import draw_sample

COVERAGE = 0.9
_MOST_DOTS = 1000  # More make a large file, and a blot.
_MOST_BANDS, _ROWS_IN_BAND = 12, 30
_THIRDS = "Lowest third", "Middle third", "Highest third"


def sections(document: Document, study: Study, method: ReportedMethod) -> dict[str, Any]:
    with document.figure("predictions", FULL_WIDTH, 2.7) as figure:
        left, right = figure.subplots(1, 2)
        draw_predictions(left, study, method)
        draw_residuals(right, study, method)
    if has_time(study):
        with document.figure("drift", height=2.1) as figure:
            draw_drift(figure.subplots(), study, method)
    _add_worst(document, study, method)
    errors = study.test_labels - _predicted(study, method)
    half, most = map(study.quantity, np.percentile(abs(errors), [50, 90]))
    return {
        "errors": f"Half of its predictions are off by at most {half}, and nine in ten by at most "
        f"{most}. On average they are {study.quantity(abs(errors.mean()))} too "
        f"{'low' if errors.mean() > 0 else 'high'}.",
        "dots": f"{_MOST_DOTS:,}" if len(errors) > _MOST_DOTS else None,
        "intervals": _add_coverage(document, study, method),
    }


def has_time(study: Study) -> bool:
    return study.results.resampling.kind == "forward"


def draw_predictions(axes: Axes, study: Study, method: ReportedMethod) -> None:
    _draw_dots(axes, predicted := _predicted(study, method), study.test_labels)
    ends = [predicted.min(), predicted.max()]
    axes.plot(ends, ends, color="black", linestyle=":", linewidth=1)
    axes.set(xlabel="Predicted value", ylabel="True value")


def draw_residuals(axes: Axes, study: Study, method: ReportedMethod) -> None:
    predicted = _predicted(study, method)
    _draw_residuals(axes, predicted, study.test_labels - predicted)
    axes.set_xlabel("Predicted value")


def draw_drift(axes: Axes, study: Study, method: ReportedMethod) -> None:
    """A study saves only each row's block of time. Blocks are hundredths of the rows."""
    blocks = np.concatenate(study.results.resampling.units)
    spread_out = blocks + np.random.default_rng(0).random(len(blocks))
    _draw_residuals(axes, spread_out, study.test_labels - _predicted(study, method))
    column = quoted(shortened([study.results.split["column"] or "time"], 24)[0])
    axes.set_xlabel(f"Place among all rows, in the order of {column} (%)")


def _draw_residuals(axes: Axes, places: Floats, residuals: Floats) -> None:
    _draw_dots(axes, places, residuals)
    axes.axhline(0, color=GREY, linewidth=0.8)
    count = np.clip(len(places) // _ROWS_IN_BAND, 1, _MOST_BANDS)
    bands = np.array_split(np.argsort(places, kind="stable"), count)
    means = ([values[band].mean() for band in bands] for values in (places, residuals))
    axes.plot(*means, "o-", color=COLOURS[1], markersize=3)
    axes.set_ylabel("True − predicted")


def _draw_dots(axes: Axes, x: Floats, y: Floats) -> None:
    shown = draw_sample(np.arange(len(x)), _MOST_DOTS, 0)
    axes.plot(x[shown], y[shown], ".", color=COLOURS[0], alpha=0.4, markeredgewidth=0, markersize=5)
    for axis, values in ((axes.xaxis, x), (axes.yaxis, y)):
        if np.ptp(values) >= 1e3 and abs(values).max() < 1e9:
            axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: fixed(value, 0).text))
    axes.locator_params(axis="x", nbins=4)


def _add_coverage(document: Document, study: Study, method: ReportedMethod) -> str | None:
    """Each run's intervals come from its own folds, which may have too few rows for them."""
    results = method.results
    if not all(results.calibrations):
        return None
    try:
        by_run = enumerate(results.calibrations)
        ends = np.concatenate([own.ends(results.test_scores(run), COVERAGE) for run, own in by_run])
    except InputError:
        return None
    truth, predicted = study.test_labels, _predicted(study, method)
    is_held, halves = (ends[:, 0] <= truth) & (truth <= ends[:, 1]), np.ptp(ends, axis=1) / 2
    order = np.argsort(predicted, kind="stable")
    rows: list[list[Cell]] = [
        [
            name,
            *(_cell(study, predicted[own[end]]) for end in (0, -1)),
            fixed(100 * is_held[own].mean(), 1),
            _cell(study, np.median(halves[own])),
        ]
        for name, own in zip(("All", *_THIRDS), (order, *np.array_split(order, 3)), strict=True)
        if len(own)
    ]
    header = ["Predictions", "From", "To", "Within the interval (%)", "Median reach (±)"]
    document.table("coverage", header, rows)
    return (
        f"An interval that should hold {COVERAGE:.0%} of new rows holds {is_held.mean():.1%} of "
        f"the test rows, and typically reaches {study.quantity(np.median(halves))} to each side."
    )


def _add_worst(document: Document, study: Study, method: ReportedMethod) -> None:
    rows: list[list[Cell]] = []
    for row in method.results.hardest:
        true, predicted = study.labels[row], method.results.usual_prediction(row)
        figures = (_cell(study, value) for value in (true, predicted, true - predicted))
        rows.append([study.results.row_name(row), *figures])
    header = [hardest.row_heading(study), "True", "Predicted", "True − predicted"]
    document.table("hardest", header, rows)


def _predicted(study: Study, method: ReportedMethod) -> Floats:
    return np.asarray(method.results.held_out[study.is_test], float)


def _cell(study: Study, value: float) -> Number:
    return Number(float(value), study.quantity(value))
