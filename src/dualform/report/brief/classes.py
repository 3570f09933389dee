"""What to expect of a classifier: its thresholds, its classes and its hardest rows."""

from typing import Any

import numpy as np

from dualform.kernels.tables import Floats
from dualform.report.document import Cell, Document, Number
from dualform.report.study import classes, hardest, reliability
from dualform.report.study.confusion import leading_confusions
from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import fixed
from dualform.targets.metrics import precision_and_recall

_THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def sections(document: Document, study: Study, method: ReportedMethod) -> dict[str, Any]:
    positive, found = study.metric.positive, None
    if positive is not None and (stated := reliability.statements(study, method)):
        _add_thresholds(document, *stated)
        if study.metric.needs_scores:  # A model that is trained for its scores labels rows so.
            predicted = np.where(stated[0] >= 0.5, positive, 1 - positive)
            found = precision_and_recall(study.test_labels, predicted, 2)
    classes.add_precision(document, study, method, found)
    _add_hardest(document, study, method)
    return {
        "classes": len(study.classes),
        "listed_classes": classes.LISTED_CLASSES,
        "by_chance": found is not None,
        "confusions": leading_confusions(study, method) if len(study.classes) > 2 else [],
        "roc": classes.add_ranking_curves(document, study),
        "reliability": reliability.add_reliability(document, study, method),
    }


def _add_thresholds(document: Document, chances: Floats, is_positive: np.ndarray) -> None:
    rows = []
    for threshold in _THRESHOLDS:
        flagged = chances >= threshold
        hits, count = (flagged & is_positive).sum(), flagged.sum()
        shares = (count, len(flagged)), (hits, count), (hits, is_positive.sum())
        cells = [fixed(100 * part / whole, 1) if whole else None for part, whole in shares]
        rows.append([Number(threshold, f"{threshold:.2f}"), *cells])
    header = ["Threshold", "Rows flagged (%)", "Precision (%)", "Recall (%)"]
    document.table("thresholds", header, rows)


def _add_hardest(document: Document, study: Study, method: ReportedMethod) -> None:
    results = method.results
    rows: list[list[Cell]] = [
        [
            study.results.row_name(row),
            study.classes[study.labels[row]],
            study.classes[results.usual_prediction(row)],
        ]
        for row in results.hardest
        if results.usual_prediction(row) != study.labels[row]
    ]
    if rows:
        document.table("hardest", [hardest.row_heading(study), "Label", "Taken for"], rows)
