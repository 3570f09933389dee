"""The plots of a study's report, drawn on a user's own axes."""

from collections.abc import Callable

import matplotlib
from matplotlib.axes import Axes

from dualform.errors import InputError
from dualform.report.brief import quantities
from dualform.report.study import classes, comparison, confusion, grids, importances, reliability
from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod
from dualform.study.importances import ranked_importances, with_importances
from dualform.study.results import MethodResults, Results
from dualform.text import joined, option

_Draw = Callable[[Axes, Study, ReportedMethod], None]


def _draw_confusion(axes: Axes, study: Study, method: ReportedMethod) -> None:
    mesh = confusion.draw_confusion(axes, study, method)
    axes.figure.colorbar(mesh, ax=axes, label="% of the true class")


_OF_BOTH: dict[str, _Draw] = {
    "ranking": lambda axes, study, method: comparison.draw_runs(axes, study),
    "grid": lambda axes, study, method: grids.draw_curve(axes, method),
    "importances": lambda axes, study, method: importances.draw_importances(
        axes, ranked_importances(method.results.arrays, study.results.data)
    ),
}
_OF_CLASSES: dict[str, _Draw] = {
    "roc": lambda axes, study, method: classes.draw_roc(axes, study),
    "precision-recall": lambda axes, study, method: classes.draw_precision_recall(axes, study),
    "confusion": _draw_confusion,
    "reliability": reliability.draw_reliability,
}
_OF_A_QUANTITY: dict[str, _Draw] = {
    "predictions": quantities.draw_predictions,
    "residuals": quantities.draw_residuals,
    "drift": quantities.draw_drift,
}


def plot(results: Results, kind: str, methods: list[MethodResults], axes: Axes | None) -> Axes:
    """A plot of one method shows the first of `methods` that has it."""
    kind, study = str(kind).lower().replace("_", "-"), Study(results)
    kinds = _OF_BOTH | (_OF_CLASSES if study.classes else _OF_A_QUANTITY)
    if kind not in kinds:
        choices = joined(map(repr, kinds), "or")
        raise InputError(f"For {results.target.noun}, kind must be {choices}, not {kind!r}.")
    if kind == "importances":
        methods = with_importances(methods)
    method = ReportedMethod(methods[0])
    if kind in ("roc", "precision-recall") and not classes.with_curves(study):
        raise InputError("This curve needs two classes, and scores, which format 1 did not save.")
    if kind == "reliability" and not reliability.bands(study, method):
        raise InputError(f"{method.name} has no saved probabilities, or too few test rows.")
    if kind == "drift" and not quantities.has_time(study):
        raise InputError(f"This plot needs test rows that were split off by {option('time')}.")
    if kind == "grid" and not method.axes:
        raise InputError(f"{method.name} has one candidate, and so no curve.")
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.subplots(layout="constrained")[1]
    with matplotlib.rc_context({"text.parse_math": False}):  # Labels are users' text.
        kinds[kind](axes, study, method)
        if axes.get_legend_handles_labels()[1]:
            axes.legend()
    return axes
