"""The tables and figures of the brief report."""

from pathlib import Path
from typing import Any

import numpy as np

from dualform.report.brief import classes, quantities, verdict
from dualform.report.document import Cell, Document
from dualform.report.study import findings, hardest, protocol
from dualform.report.study.algorithms import kind_of
from dualform.report.study.context import Study
from dualform.report.study.importances import add_importances
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import spread
from dualform.study.summary import shown_metrics
from dualform.text import counted

SOURCE = Path(__file__).with_name("report.typ")


def sections(document: Document, study: Study) -> dict[str, Any]:
    data, method = study.results.data, verdict.recommended(study) or study.ranked[0]
    _add_ranking(document, study)
    outlook, sentences = study.results.outlook, verdict.verdict(study)
    lead = max(1, len(outlook.sentences()))
    sizes = [f"{data['rows']:,} rows", counted(data["features"], "feature")]
    return {
        "name": data["name"],
        "subtitle": " · ".join(sizes + [f"{data['classes']:,} classes"] * bool(study.classes)),
        "is_quantity": not study.classes,
        "outlook": sentences[:lead],
        "contest": sentences[lead:],
        "has_second_test": outlook.beats_guessing and bool(outlook.cautions),
        "best": study.ranked[0].name,
        "python": "\n".join(verdict.python_lines(study)),
        "command": verdict.train_command(study),
        "cautions": findings.cautions(study),
        "metric": study.metric_words,
        "metric_choice": verdict.metric_choice(study),
        # It is about the error, which a comparison by the AUC does not show.
        "guessing": findings.against_guessing(study) if study.metric.reads == "counts" else [],
        "runs": study.runs,
        "method": {"name": method.name, "slug": method.slug},
        "expected": (classes if study.classes else quantities).sections(document, study, method),
        "row_naming": hardest.row_naming(study),
        "size": protocol.size(study),
        "notes": protocol.notes(study),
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
    end = None if study.comparisons else -1
    document.table("ranking", header[:end], [row[:end] for row in rows])


def _describe(study: Study, method: ReportedMethod) -> list[str]:
    sentences = [method.results.entry["words"] or kind_of(method, len(study.classes))]
    if method.axes:
        choice = method.choice(int(method.times_chosen.argmax()))
        which = "the usual choice" if study.runs > 1 else "the choice"
        tried, count = np.count_nonzero(~np.isnan(method.validation)), len(method.candidates)
        among = f"{tried:,} settings" + " that a search tried" * bool(tried < count)
        sentences.append(f"Of the {among}, {which} was {choice}.")
    return sentences
