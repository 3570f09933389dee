"""The tables and figures of the brief report."""

from pathlib import Path
from typing import Any

import numpy as np

from dualform.report.brief import verdict
from dualform.report.document import Cell, Document, Number
from dualform.report.study import classes, findings, hardest, protocol
from dualform.report.study.algorithms import kind_of
from dualform.report.study.confusion import leading_confusions
from dualform.report.study.context import Study
from dualform.report.study.importances import add_importances
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import fixed, spread
from dualform.study.summary import shown_metrics
from dualform.targets.metrics import precision_and_recall
from dualform.text import counted

SOURCE = Path(__file__).with_name("report.typ")
_THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def sections(document: Document, study: Study) -> dict[str, Any]:
    data, method = study.results.data, verdict.recommended(study) or study.ranked[0]
    _add_ranking(document, study)
    chances = _chances(study, method)
    by_chance = chances is not None and study.metric.needs_scores
    if chances is None or not by_chance:
        classes.add_precision(document, study, method)
    else:  # These are the labels of a model that was trained for its AUC.
        truth, positive = _test_labels(study), study.metric.positive or 0
        found = precision_and_recall(truth, np.where(chances >= 0.5, positive, 1 - positive), 2)
        classes.add_precision(document, study, method, found)
    if chances is not None:
        _add_thresholds(document, study, chances)
    return {
        "name": data["name"],
        "subtitle": f"{data['rows']:,} rows · {counted(data['features'], 'feature')} · "
        f"{data['classes']:,} classes",
        "verdict": verdict.verdict(study),
        "command": verdict.train_command(study),
        "cautions": findings.cautions(study),
        "metric": study.metric_words,
        "metric_choice": verdict.metric_choice(study),
        # It is about the error, which a comparison by the AUC does not show.
        "guessing": [] if study.metric.needs_scores else findings.against_guessing(study),
        "runs": study.runs,
        "fixed_test": study.has_fixed_test,
        "classes": len(study.classes),
        "listed_classes": classes.LISTED_CLASSES,
        "method": {"name": method.name, "slug": method.slug, "is_ours": bool(method.learner)},
        "by_chance": by_chance,
        "confusions": leading_confusions(study, method) if len(study.classes) > 2 else [],
        "roc": classes.add_ranking_curves(document, study),
        "hardest": _add_hardest(document, study, method),
        "row_naming": hardest.row_naming(study),
        "size": protocol.size(study),
        "notes": [
            note
            for note in data["notes"]
            if note not in data["warnings"] and not note.startswith("The labels are")
        ],
        "importances": add_importances(document, study),
        "preparation": data["preparation"],
        "protocol": protocol.protocol(study),
        "methods": [{"name": each.name, "text": _describe(study, each)} for each in study.ranked],
    }


def _add_ranking(document: Document, study: Study) -> None:
    metrics, best = shown_metrics(study.results), study.ranked[0]
    rows: list[list[Cell]] = []
    for method in study.ranked:
        row: list[Cell] = [method.results.title, method.spread(bold=method.rank == best.rank)]
        for metric in metrics[1:]:
            values = method.results.selected[metric.name]
            row.append(None if np.isnan(values).any() else spread(values, metric.digits))
        gap = None
        if method is not best:
            gap = (
                "clearly worse" if study.comparison(best, method).is_clear else "not clearly worse"
            )
        rows.append([*row, gap])
    header = ["Method", *(metric.heading() for metric in metrics), f"Against {best.name}"]
    document.table("ranking", header, rows)


def _test_labels(study: Study) -> np.ndarray:
    return np.broadcast_to(study.labels, study.is_test.shape)[study.is_test]


def _chances(study: Study, method: ReportedMethod) -> np.ndarray | None:
    """Of the positive class, for all runs' test rows. Each run calibrates on its own folds."""
    tested = method.results.tested
    if study.positive is None or tested[0].probabilities is None:
        return None
    return np.concatenate(
        [np.asarray(run.probabilities)[:, study.metric.positive] for run in tested]
    )


def _add_thresholds(document: Document, study: Study, chances: np.ndarray) -> None:
    is_positive, rows = _test_labels(study) == study.metric.positive, []
    for threshold in _THRESHOLDS:
        flagged = chances >= threshold
        hits, count = (flagged & is_positive).sum(), flagged.sum()
        shares = (count, len(flagged)), (hits, count), (hits, is_positive.sum())
        cells = [fixed(100 * part / whole, 1) if whole else None for part, whole in shares]
        rows.append([Number(threshold, f"{threshold:.2f}"), *cells])
    header = ["Threshold", "Rows flagged (%)", "Precision (%)", "Recall (%)"]
    document.table("thresholds", header, rows)


def _add_hardest(document: Document, study: Study, method: ReportedMethod) -> bool:
    """Return whether it misses any row."""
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
    document.table("hardest", [hardest.row_heading(study), "Label", "Taken for"], rows)
    return bool(rows)


def _describe(study: Study, method: ReportedMethod) -> list[str]:
    sentences = [method.results.entry["words"] or kind_of(method, len(study.classes))]
    if method.axes:
        choice = method.choice(int(method.times_chosen.argmax()))
        which = "the usual choice" if study.runs > 1 else "the choice"
        sentences.append(f"Of {len(method.candidates):,} settings, {which} was {choice}.")
    return sentences
