"""summary.json and the CSV tables, from a study's results."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dualform.files import write_csv, write_json
from dualform.study.folder import FORMAT, file_name
from dualform.study.grids import numeric_axes, params_text
from dualform.study.results import MethodResults, Results, mean_and_std
from dualform.study.splits import TEST

_DATA_KEYS = ("name", "hash", "rows", "features", "classes", "labels")


def summary_of(results: Results) -> dict[str, Any]:
    """It holds no timing, so one seed gives one summary."""
    return {
        "format": FORMAT,
        "data": {key: results.data[key] for key in _DATA_KEYS},
        "settings": results.settings,
        "methods": {name: _of_method(method, results) for name, method in results.methods.items()},
    }


def write_summary(path: Path, results: Results, summary: dict[str, Any]) -> None:
    (tables := path / "csv").mkdir(exist_ok=True)
    texts = np.array(results.data["label_texts"], dtype=object)
    write_csv(tables / "grid.csv", _grid_rows(summary))
    write_csv(tables / "selected.csv", _selected_rows(results))
    write_csv(tables / "hardest.csv", _hardest_rows(summary))
    write_csv(tables / "timings.csv", _timing_rows(results))
    for name, method in results.methods.items():
        write_csv(tables / f"confusion-{file_name(name)}.csv", _confusion_rows(method, texts))
        predictions = _prediction_rows(method, results, texts)
        write_csv(tables / f"predictions-{file_name(name)}.csv", predictions)
    write_json(path / "summary.json", summary)


def _spread(values: Any) -> dict[str, float | None]:
    return dict(zip(("mean", "std"), mean_and_std(values), strict=True))


def _of_method(method: MethodResults, results: Results) -> dict[str, Any]:
    chosen = [method.grid[candidate] for candidate in method.chosen]
    mean, std = (np.where(np.isnan(part), None, part).tolist() for part in method.confusion)  # type: ignore[call-overload]
    labels = results.data["labels"]
    return {
        "grid": [
            {
                "params": params,
                "train_error": _spread(method.train_errors[:, candidate]),
                "test_error": _spread(method.test_errors[:, candidate]),
                "validation_error": _spread(method.validation_errors[:, candidate]),
            }
            for candidate, params in enumerate(method.grid)
        ],
        "selected": {
            "params": chosen,
            "param_spread": {
                name: _spread([params[name] for params in chosen]) for name in numeric_axes(chosen)
            },
            "test_error": _spread(method.selected_errors),
            "test_errors": method.selected_errors.tolist(),
            "balanced_error": _spread(method.balanced_errors),
        },
        "confusion": {"mean": mean, "std": std if len(chosen) > 1 else None},
        "hardest": [
            {
                "row": int(results.arrays["row_numbers"][row]),
                "label": labels[method.labels[row]],
                "usual_prediction": labels[method.usual_prediction(row)],
                "error": float(method.miss_rates[row]),
                "margin": round(float(method.mean_margins[row]), 4),
            }
            for row in method.hardest
        ],
        "warnings": method.warnings,
    }


def _grid_rows(summary: dict[str, Any]) -> Iterator[list[Any]]:
    kinds = "train_error", "validation_error", "test_error"
    yield ["method", "params", *(f"{kind}_{part}" for kind in kinds for part in ("mean", "std"))]
    for name, method in summary["methods"].items():
        for cell in method["grid"]:
            figures = (figure for kind in kinds for figure in cell[kind].values())
            yield [name, params_text(cell["params"]), *figures]


def _selected_rows(results: Results) -> Iterator[list[Any]]:
    yield ["method", "run", "params", "validation_error", "test_error", "balanced_error"]
    for name, method in results.methods.items():
        validation = method.at_chosen(method.validation_errors)
        figures = np.column_stack([validation, method.selected_errors, method.balanced_errors])
        for run, candidate in enumerate(method.chosen):
            yield [name, run, params_text(method.grid[candidate]), *figures[run].tolist()]


def _hardest_rows(summary: dict[str, Any]) -> Iterator[list[Any]]:
    keys = "row", "label", "usual_prediction", "error", "margin"
    yield ["method", *keys]
    for name, method in summary["methods"].items():
        yield from ([name, *(row[key] for key in keys)] for row in method["hardest"])


def _timing_rows(results: Results) -> Iterator[list[Any]]:
    yield ["method", "params", "fits", "fit_seconds", "shared_seconds", "median_final_fit_seconds"]
    for name, method in results.methods.items():
        own, shared = method.arrays["fit_seconds"], method.arrays["fit_shared_seconds"]
        for index, params in enumerate(method.grid):
            times = own[:, index].sum(), shared[:, index].sum(), np.median(own[:, index, -1])
            yield [name, params_text(params), own[:, index].size, *np.round(times, 6).tolist()]


def _confusion_rows(method: MethodResults, texts: np.ndarray) -> Iterator[list[Any]]:
    yield ["statistic", "true", *texts]
    for statistic, matrix in zip(("mean", "std"), method.confusion, strict=True):
        for text, row in zip(texts, matrix.tolist(), strict=True):
            if statistic == "mean" or len(method.chosen) > 1:
                yield [statistic, text, *("" if np.isnan(cell) else cell for cell in row)]


def _prediction_rows(method: MethodResults, results: Results, texts: np.ndarray) -> list[list[Any]]:
    """A cell is filled where the row is in that run's test set."""
    cells = np.where(method.splits == TEST, texts[method.held_out], None)  # type: ignore[call-overload]
    table = np.column_stack([results.arrays["row_numbers"], texts[method.labels], cells.T])
    return [["row", "label", *(f"run_{run}" for run in range(len(cells)))], *table.tolist()]
