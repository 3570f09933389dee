"""A study's results as columns, for data frames. A table of all methods starts with the method."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from dualform.splits.runs import TEST
from dualform.study.importances import ranked_importances
from dualform.study.results import MethodResults, Results

Columns: TypeAlias = dict[str, Any]


def _names(results: Results, rows: np.ndarray) -> Columns:
    if (ids := results.arrays.get("ids")) is None:
        return {"row (from 0)": results.arrays["row_numbers"][rows]}
    return {"id": ids[rows]}


def _confusions(results: Results, method: MethodResults) -> Iterator[Columns]:
    """In percent of the true class's test rows."""
    labels, (mean, std) = np.array(results.data["labels"]), method.confusion
    true, predicted = np.nonzero(~np.eye(len(labels), dtype=bool))
    yield {
        "label": labels[true],
        "prediction": labels[predicted],
        "percent_mean": mean[true, predicted],
        "percent_std": std[true, predicted],
    }


def _classes(results: Results, method: MethodResults) -> Iterator[Columns]:
    precision, recall = method.precision_and_recall
    labels, sizes = results.data["labels"], results.class_sizes
    yield {"label": labels, "rows": sizes, "precision": precision, "recall": recall}


def _hardest(results: Results, method: MethodResults) -> Iterator[Columns]:
    decode, rows = results.target.decode, method.hardest
    yield _names(results, rows) | {
        "label": decode(method.labels[rows]),
        "usual_prediction": decode(np.array(list(map(method.usual_prediction, rows)))),
        "error": np.nan if results.target.classes is None else method.miss_rates[rows],
        "margin": method.mean_margins[rows],
    }


def _predictions(results: Results, method: MethodResults) -> Iterator[Columns]:
    decode, names = results.target.decode, [f"score_{t}" for t in results.data["label_texts"]]
    for run, rows in enumerate(map(np.flatnonzero, method.is_held_out)):
        columns = (
            {"run": run} | _names(results, rows) | {"is_test": method.splits[run, rows] == TEST}
        )
        columns |= {
            "label": decode(method.labels[rows]),
            "prediction": decode(method.held_out[run, rows]),
        }
        if names and (scores := method.scores(run)) is not None:
            columns |= dict(
                zip(["score"] if len(names) == 2 else names, scores[rows].T, strict=True)
            )
        yield columns


def _importances(results: Results, method: MethodResults) -> Iterator[Columns]:
    ranked = ranked_importances(method.arrays, results.data)
    yield {key: [column[key] for column in ranked] for key in ("column", "mean", "std")}


def paired_tests(results: Results) -> Columns:
    pairs = results.comparisons
    ends = [pair.interval or (np.nan, np.nan) for pair in pairs]
    return {
        "better": [pair.better for pair in pairs],
        "worse": [pair.worse for pair in pairs],
        "metric": [results.metric.name] * len(pairs),
        "lead": [pair.lead for pair in pairs],
        "lead_from": [low for low, _ in ends],
        "lead_to": [high for _, high in ends],
        "p": [pair.p for pair in pairs],
        "adjusted_p": [pair.adjusted for pair in pairs],
        "is_clear": [pair.is_clear for pair in pairs],
    }


BY_METHOD: dict[str, Callable[[Results, MethodResults], Iterator[Columns]]] = {
    "confusions": _confusions,
    "classes": _classes,
    "hardest": _hardest,
    "predictions": _predictions,
    "importances": _importances,
}
