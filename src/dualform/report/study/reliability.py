"""Whether the probabilities that a method states come true as often as they say."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from dualform.kernels.tables import Floats
from dualform.report.document import COLOURS, GREY, Document
from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import quoted, shortened
from dualform.study.significance import exact_interval

_BANDS = 10
_FEWEST_ROWS = 5


class Band(NamedTuple):
    """Test rows of like probability. All figures are percentages."""

    stated: float
    found: float
    low: float
    high: float


def statements(study: Study, method: ReportedMethod) -> tuple[Floats, np.ndarray] | None:
    """For all runs' test rows, a probability and whether it came true. None without probabilities.

    It is that of the positive class or, among many classes, of the most probable one.
    """
    by_run = [
        run.probabilities for run in method.results.calibrated if run.probabilities is not None
    ]
    if not by_run:
        return None
    chances, positive = np.concatenate(by_run), study.metric.positive
    if positive is None:
        return chances.max(axis=1), chances.argmax(axis=1) == study.test_labels
    return chances[:, positive], study.test_labels == positive


def bands(study: Study, method: ReportedMethod) -> list[Band]:
    if (both := statements(study, method)) is None:
        return []
    (stated, is_true), units = both, study.is_test.nonzero()[1]
    if study.results.resampling.kind == "grouped":
        units = study.results.arrays["units"][units]
    places, found = np.minimum(stated * _BANDS, _BANDS - 1).astype(int), []
    for rows in (places == place for place in range(_BANDS)):
        # A row that several runs test, or a group, is only one piece of evidence.
        if (trials := len(np.unique(units[rows]))) >= _FEWEST_ROWS:
            rate = is_true[rows].mean()
            ends = exact_interval(rate * trials, trials)
            found.append(Band(100 * stated[rows].mean(), 100 * rate, *ends))
    return found


def add_reliability(
    document: Document, study: Study, method: ReportedMethod
) -> dict[str, str] | None:
    if not (both := statements(study, method)) or not bands(study, method):
        return None
    with document.figure("reliability", 3.6, 2.5) as figure:
        draw_reliability(figure.subplots(), study, method)
    stated, found = (f"{part.mean():.1%}" for part in both)
    text = f"{study.positive} a probability of {stated}, and its real share is {found}"
    if study.positive is None:
        text = f"the most probable class {stated}, and that class is right for {found} of the rows"
    return {
        "text": f"On average {method.name} gives {text}.",
        "caption": f"The probabilities of {method.name} on test rows, in bands of ten points, "
        "against what happened. On the dotted line they mean what they say. Bars are 95% "
        "intervals, and a band with hardly any rows is left out.",
    }


def draw_reliability(axes: Axes, study: Study, method: ReportedMethod) -> None:
    stated, found, low, high = np.array(bands(study, method)).T
    axes.plot([0, 100], [0, 100], color=GREY, linestyle=":", linewidth=0.8)
    axes.vlines(stated, low, high, color=COLOURS[0], linewidth=0.7)
    axes.plot(stated, found, "o-", color=COLOURS[0], clip_on=False)
    titles = "Probability of the most probable class (%)", "Right (%)"
    if (positive := study.metric.positive) is not None:
        name = quoted(shortened(study.classes, 20)[positive])
        titles = f"Probability of {name} (%)", "Real share (%)"
    axes.set(xlim=(0, 100), ylim=(0, 100), xlabel=titles[0], ylabel=titles[1])
