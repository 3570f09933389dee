"""Drawing errors against a parameter."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from dualform.report.document import COLOURS, MARKERS
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import shortened
from dualform.selection.candidates import is_number
from dualform.targets.metrics import Metric

_MOST_TICKS = 13
_WIDE_RANGE = 6  # Past this ratio, a linear axis hides the differences among the good values.


def set_parameter_axis(
    axes: Axes, method: ReportedMethod, name: str, values: Sequence[Any]
) -> list[float]:
    """Label the horizontal axis, and return where each value lies on it."""
    axes.set_xlabel(shortened([method.heading(name)], 50)[0])
    texts = shortened([method.text(name, value) for value in values], 14)
    numeric = all(map(is_number, values))
    places = [float(value) for value in (values if numeric else range(len(values)))]
    if numeric and min(places) > 0 and max(places) >= 16 * min(places):
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    ticks = sorted(dict(zip(places, texts, strict=True)).items())
    scaled = axes.xaxis.get_transform().transform(np.array([place for place, _ in ticks]))
    gap = np.ptp(scaled) / min(_MOST_TICKS, _letters(axes) / (1 + max(map(len, texts))))
    kept, last = [], -np.inf
    for tick, position in zip(ticks, scaled, strict=True):
        if position - last >= gap * 0.99 or (not numeric and len(ticks) <= 2 * _MOST_TICKS):
            kept.append(tick)
            last = position
    crowded = not numeric and sum(len(text) + 1 for _, text in kept) > _letters(axes)
    axes.set_xticks([place for place, _ in kept], [t for _, t in kept], rotation=90 * crowded)
    return places


def draw_errors(
    axes: Axes, places: Sequence[float], errors: np.ndarray, style: int, label: str
) -> None:
    """`errors` is [run, place], with NaN where not tried. Bars are one standard deviation."""
    runs = np.count_nonzero(~np.isnan(errors), axis=0)
    order = [place for place in np.argsort(places) if runs[place]]
    errors, runs = errors[:, order], runs[order]
    mean, bars = np.nanmean(errors, axis=0), None
    if len(errors) > 1:
        deviation = np.sqrt(np.nansum((errors - mean) ** 2, axis=0) / np.maximum(runs - 1, 1))
        bars = [np.where(mean < 0, deviation, np.minimum(deviation, mean)), deviation]
    axes.errorbar(
        np.asarray(places)[order],
        mean,
        yerr=bars,
        color=COLOURS[style % len(COLOURS)],
        marker=MARKERS[style % len(MARKERS)],
        elinewidth=0.7,
        clip_on=False,
        label=label,
    )


def set_metric_axis(axes: Axes, metric: Metric, kind: str, held_out: np.ndarray) -> None:
    """`held_out` has the mean values that must be told apart."""
    axes.set_ylabel(metric.heading(kind))
    if not metric.unit:
        return
    if np.nanmax(held_out) <= _WIDE_RANGE * max(np.nanmin(held_out), 1):
        axes.set_ylim(0, None if axes.dataLim.y1 > 1e-9 else 1)
        return
    top = min(105, 1.15 * axes.dataLim.y1)
    axes.set_yscale("symlog", linthresh=1, linscale=0.4)
    ticks = [tick for tick in (0, 1, 2, 5, 10, 20, 50, 100) if tick <= top]
    axes.set_yticks(ticks, map(str, ticks))
    axes.yaxis.set_minor_locator(ticker.NullLocator())
    axes.set_ylim(0, top)
    axes.set_ylabel(f"{metric.heading(kind)}\nlog scale above 1")


def add_legend(axes: Axes) -> None:
    """Above the plot, where it can cover no curve."""
    handles, labels = axes.get_legend_handles_labels()
    abreast = max(1, min(len(labels), int(1.3 * _letters(axes) / (max(map(len, labels)) + 5))))
    spacing = {"handlelength": 1.3, "handletextpad": 0.4, "columnspacing": 1, "borderpad": 0}
    axes.figure.legend(handles, labels, loc="outside upper center", ncols=abreast, **spacing)


def _letters(axes: Axes) -> float:
    """About how many fit along the horizontal axis."""
    return 11.5 * axes.figure.bbox.width / axes.figure.dpi
