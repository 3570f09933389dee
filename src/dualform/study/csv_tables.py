"""Writing a study's CSV tables, and summary.json beside them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dualform.files import write_csv, write_json
from dualform.resources import spans
from dualform.selection.candidates import params_text
from dualform.selection.records import KINDS, VALIDATION
from dualform.splits.runs import TEST
from dualform.study.folder import file_name
from dualform.study.results import MethodResults, Results

_ROWS_AT_ONCE = 10_000


def write_summary(path: Path, results: Results, summary: dict[str, Any]) -> None:
    (tables := path / "csv").mkdir(exist_ok=True)
    texts = np.array(results.data["label_texts"], dtype=object)
    write_csv(tables / "grid.csv", _grid_rows(summary))
    write_csv(tables / "selected.csv", _selected_rows(results))
    write_csv(tables / "hardest.csv", _hardest_rows(summary, "ids" in results.arrays))
    write_csv(tables / "timings.csv", _timing_rows(results))
    for name, method in results.methods.items():
        if len(texts):
            write_csv(tables / f"confusion-{file_name(name)}.csv", _confusion_rows(method, texts))
        predictions = _prediction_rows(method, results, texts)
        write_csv(tables / f"predictions-{file_name(name)}.csv", predictions)
    write_json(path / "summary.json", summary)


def _grid_rows(summary: dict[str, Any]) -> Iterator[list[Any]]:
    figures = ["error"] + ["score"] * (summary["metric"] != "error")
    kinds = [f"{kind}_{figure}" for figure in figures for kind in KINDS]
    yield ["method", "params", *(f"{kind}_{part}" for kind in kinds for part in ("mean", "std"))]
    for name, method in summary["methods"].items():
        for cell in method["grid"]:
            parts = (part for kind in kinds for part in cell[kind].values())
            yield [name, params_text(cell["params"]), *parts]


def _selected_rows(results: Results) -> Iterator[list[Any]]:
    names = [metric.name.replace("-", "_") for metric in results.target.metrics]
    yield ["method", "run", "params", f"validation_{names[0]}", f"test_{names[0]}", *names[1:]]
    for name, method in results.methods.items():
        validation = method.at_chosen(method.of_grid(results.target.metric())[VALIDATION])
        figures = np.column_stack([validation, *method.selected.values()]).tolist()
        for run, candidate in enumerate(method.chosen):
            cells = ("" if np.isnan(figure) else figure for figure in figures[run])
            yield [name, run, params_text(method.grid[candidate]), *cells]


def _hardest_rows(summary: dict[str, Any], has_ids: bool) -> Iterator[list[Any]]:
    keys = "row", "label", "usual_prediction", "error", "margin"
    yield ["method", *keys, "id" if has_ids else "rows_count_from"]
    for name, method in summary["methods"].items():
        yield from (
            [name, *(row[key] for key in keys), row.get("id", 0)] for row in method["hardest"]
        )


def _timing_rows(results: Results) -> Iterator[list[Any]]:
    yield ["method", "params", "fits", "fit_seconds", "shared_seconds", "median_final_fit_seconds"]
    for name, method in results.methods.items():
        own, shared = (
            np.nan_to_num(method.arrays[f"fit_{n}"]) for n in ("seconds", "shared_seconds")
        )
        for index, params in enumerate(method.grid):
            finals = own[:, index, -1]
            median = np.median(finals[finals > 0]) if finals.any() else 0
            times = own[:, index].sum(), shared[:, index].sum(), median
            yield [
                name,
                params_text(params),
                np.count_nonzero(own[:, index]),
                *np.round(times, 6).tolist(),
            ]


def _confusion_rows(method: MethodResults, texts: np.ndarray) -> Iterator[list[Any]]:
    yield ["statistic", "true", *texts]
    for statistic, matrix in zip(("mean", "std"), method.confusion, strict=True):
        for text, row in zip(texts, matrix.tolist(), strict=True):
            if statistic == "mean" or len(method.chosen) > 1:
                yield [statistic, text, *("" if np.isnan(cell) else cell for cell in row)]


def _prediction_rows(method: MethodResults, results: Results, texts: np.ndarray) -> Iterator[Any]:
    """A cell is filled where the row is in that run's test set."""
    names = {"row": results.arrays["row_numbers"]}
    names |= {"id": results.arrays["ids"]} if "ids" in results.arrays else {}
    yield [*names, "label", *(f"run_{run}" for run in range(len(method.splits)))]
    decode = texts.__getitem__ if len(texts) else np.asarray
    for part in spans(len(method.labels), _ROWS_AT_ONCE):
        is_test = method.splits[:, part] == TEST
        cells = np.where(is_test, decode(method.held_out[:, part]), None)  # type: ignore[call-overload]
        columns = [*(each[part] for each in names.values()), decode(method.labels[part]), *cells]
        yield from zip(*(column.tolist() for column in columns), strict=True)
