"""How well each class is found: precision and recall, and with two classes their curves."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import precision_recall_curve, roc_curve

from dualform.kernels.tables import Floats
from dualform.report.document import COLOURS, FULL_WIDTH, GREY, Cell, Document
from dualform.report.study import curves
from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import fixed, quoted, shortened
from dualform.targets.metrics import AUC

LISTED_CLASSES = 30
_STEPS = np.linspace(0, 1, 401)
_DASHES = ("-", "--", "-.")


def add_precision(
    document: Document,
    study: Study,
    method: ReportedMethod,
    found: tuple[Floats, Floats] | None = None,
) -> None:
    """Of many classes, those with the lowest recall. `found` replaces the method's own figures."""
    precision, recall = found or method.results.precision_and_recall
    tested = np.bincount(study.test_labels, minlength=len(study.classes))
    rows: list[list[Cell]] = [
        [study.classes[c], tested[c], _share(precision[c]), _share(recall[c])]
        for c in _listed(recall)
    ]
    header = ["Class", "Test rows", "Precision (%)", "Recall (%)"]
    document.table(f"precision-{method.slug}", header, rows)


def add_all_precisions(document: Document, study: Study) -> None:
    """One table for all methods, whose longer side runs down the page."""
    for method in study.methods:
        add_precision(document, study, method)
    listed = _listed(study.ranked[0].results.precision_and_recall[1])
    lines = [["Class", *(method.name for method in study.ranked)]]
    for c in listed:
        found = (method.results.precision_and_recall for method in study.ranked)
        cells = (" / ".join(_percent(part[c]) for part in both) for both in found)
        lines.append([study.classes[c], *cells])
    if len(listed) < len(study.methods):
        lines[0][0] = "Method"
        lines = [list(column) for column in zip(*lines, strict=True)]
    document.table("precisions", lines[0], lines[1:])


def add_ranking_curves(document: Document, study: Study) -> dict[str, Any] | None:
    if not (methods := with_curves(study)):
        return None
    with document.figure("roc", FULL_WIDTH, 2.9) as figure:
        left, right = figure.subplots(1, 2)
        draw_roc(left, study)
        draw_precision_recall(right, study)
        curves.add_legend(left)
    missing = [method.name for method in study.methods if method not in methods]
    return {"positive": study.positive, "missing": missing}


def with_curves(study: Study) -> list[ReportedMethod]:
    """The methods that have scores for two classes."""
    return [
        method
        for method in study.ranked
        if len(study.classes) == 2 and not np.isnan(method.results.of_chosen(AUC)).all()
    ]


def draw_roc(axes: Axes, study: Study) -> None:
    def found(is_positive: np.ndarray, scores: Floats) -> Floats:
        return np.interp(_STEPS, *roc_curve(is_positive, scores)[:2])

    _draw(axes, study, found)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=0.8)
    axes.set(xlabel="False positive rate", ylabel=_recall_title(study))


def draw_precision_recall(axes: Axes, study: Study) -> None:
    def precision(is_positive: np.ndarray, scores: Floats) -> Floats:
        """At the highest threshold that reaches each recall."""
        precisions, recalls, _ = precision_recall_curve(is_positive, scores)
        return precisions[::-1][np.searchsorted(recalls[::-1], np.maximum(_STEPS, 1e-12))]

    _draw(axes, study, precision)
    is_positive = study.labels == study.metric.positive
    share = (study.is_test & is_positive).sum() / study.is_test.sum()
    axes.axhline(share, color=GREY, linestyle=":", linewidth=0.8)
    axes.set(xlabel=_recall_title(study), ylabel="Precision")


def _draw(axes: Axes, study: Study, curve: Callable[[np.ndarray, Floats], Floats]) -> None:
    """Each method's curve is the mean height over the runs that test both classes."""
    methods, positive = with_curves(study), study.metric.positive
    names = shortened([method.name for method in methods], 24)
    for style, (method, name) in enumerate(zip(methods, names, strict=True)):
        heights = [
            curve(truth == positive, scores[:, 0] if positive else -scores[:, 0])
            for truth, _, scores, _ in method.results.tested
            if scores is not None and np.ptp(truth)
        ]
        colour, dashes = COLOURS[style % len(COLOURS)], _DASHES[style % len(_DASHES)]
        axes.plot(_STEPS, np.mean(heights, axis=0), color=colour, linestyle=dashes, label=name)
    axes.set(xlim=(0, 1), ylim=(0, 1.02))


def _recall_title(study: Study) -> str:
    return f"Recall of {quoted(shortened(study.classes, 20)[study.metric.positive or 0])}"


def _listed(recall: Floats) -> list[int]:
    return sorted(np.argsort(recall, kind="stable")[:LISTED_CLASSES].tolist())


def _percent(value: float) -> str:
    return "–" if np.isnan(value) else f"{100 * value:.1f}"


def _share(value: float) -> Cell:
    return None if np.isnan(value) else fixed(100 * value, 1)
