"""A study's summary, as scripts and notebooks see it."""

import json
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dualform.errors import InputError
from dualform.selection.candidates import numeric_axes, params_text
from dualform.selection.records import KINDS
from dualform.study.csv_tables import write_summary
from dualform.study.folder import Folder, complete, locked
from dualform.study.importances import ranked_importances, with_importances
from dualform.study.results import MethodResults, Results, mean_and_std
from dualform.study.tables import BY_METHOD, paired_tests
from dualform.targets.metrics import BALANCED_ERROR, ERROR, LOG_LOSS, Metric
from dualform.text import html_table, joined, listed

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_DATA_KEYS = ("name", "hash", "rows", "features", "classes", "labels")


class StudyResult:
    """What `compare`, `run_study` and `load_study` return. It prints as a ranking.

    Attributes
    ----------
    summary : dict
        The content of summary.json.
    folder : Path or None
        Where the study is saved, if it is.

    Examples
    --------
    >>> from dualform import run_study
    >>> result = run_study("digits", methods={"knn": {"n_neighbors": 1}}, runs=2, per_class=10)
    >>> result.to_frame("runs")[["method", "run"]].values.tolist()
    [['knn', 0], ['knn', 1]]
    """

    def __init__(self, results: Results, folder: Path | None) -> None:
        self.summary, self.folder = summary_of(results), folder
        self._results = results

    def save(self, folder: str | PathLike[str], force: bool = False) -> Path:
        """Write the study to a folder, as the argument `out` would have.

        Parameters
        ----------
        folder : str or path
            Where to write.
        force : bool, default=False
            Replace a study that is there.

        Returns
        -------
        Path
            The folder.
        """
        with locked(path := Path(folder).expanduser()):
            (saved := Folder(path)).begin(self._results.manifest, force)
            saved.save_rows(self._results.arrays)
            for name, method in self._results.methods.items():
                saved.save_method(name, method.arrays)
            results = Results.load(path)
            write_summary(path, results, summary_of(results))
        self.folder = path
        return path

    def to_frame(self, table: str = "selected", method: str | None = None) -> "pandas.DataFrame":
        """Give one of the study's tables as a data frame. Errors are in percent.

        Parameters
        ----------
        table : str, default="selected"
            What the frame has a row for: each method ("selected"), candidate ("grid"), run
            ("runs"), class ("classes"), pair of classes ("confusions"), hard row ("hardest"),
            held-out prediction ("predictions"), column ("importances") or pair of methods
            ("tests").
        method : str, optional
            One method's name. By default, all are included.

        Returns
        -------
        pandas.DataFrame
            If the rows have ids, the column `id` joins "hardest" and "predictions" to your table.
        """
        import pandas

        if table not in (tables := ("selected", "grid", "runs", *BY_METHOD, "tests")):
            raise InputError(f"table must be {joined(map(repr, tables), 'or')}, not {table!r}.")
        results = self._results
        methods = list(results.methods.values()) if method is None else [self._method(method)]
        if table == "tests":
            pairs = pandas.DataFrame(paired_tests(results))
            return pairs[pairs[["better", "worse"]].isin([m.name for m in methods]).any(axis=1)]
        if table not in BY_METHOD:
            return pandas.DataFrame(self._summary_rows(table, methods))
        if table in ("classes", "confusions") and results.target.classes is None:
            raise InputError(f"A study of a quantity has no table {table!r}.")
        if table == "importances":
            methods = with_importances(methods)
        parts = (
            {"method": m.name} | part for m in methods for part in BY_METHOD[table](results, m)
        )
        return pandas.concat(map(pandas.DataFrame, parts), ignore_index=True)

    def plot(
        self, kind: str = "ranking", method: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw one of the report's plots.

        Parameters
        ----------
        kind : str, default="ranking"
            "ranking" shows all methods, and "grid" and "importances" show one. Classes also have
            "roc", "precision-recall", "confusion" and "reliability". A quantity has "predictions",
            "residuals" and "drift".
        method : str, optional
            The method to show. By default all, or the best.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that hold the plot.
        """
        from dualform.report.plots import plot

        methods = [self._method(method)] if method else self._results.ranked
        return plot(self._results, kind, methods, ax)

    def _method(self, name: str) -> MethodResults:
        if name not in (methods := self._results.methods):
            raise InputError(f"This study has no method {name!r}, only {listed([*methods], 20)}.")
        return methods[name]

    def _summary_rows(self, table: str, methods: list[MethodResults]) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = []
        for results in methods:
            method = self.summary["methods"][name := results.name]
            chosen = method["selected"]
            if table == "selected":
                rows.append({"method": name, "usual_params": usual_choice(chosen)} | _flat(chosen))
            elif table == "grid":
                rows += [
                    {"method": name, **_columns(c["params"]), **_flat(c)} for c in method["grid"]
                ]
            else:
                rows += [
                    {"method": name, "run": run, **_columns(params), "test_error": error}
                    | {k: v[run] for k, v in results.selected.items() if not k.endswith("error")}
                    for run, (params, error) in enumerate(
                        zip(chosen["params"], chosen["test_errors"], strict=True)
                    )
                ]
        return rows

    def __repr__(self) -> str:
        rows = self._headline()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, *self._results.outlook.sentences()])

    def _repr_html_(self) -> str:
        return html_table(self._headline(), " ".join(self._results.outlook.sentences()))

    def _headline(self) -> list[list[str]]:
        """A header, then the methods from the best cross-validated test result down."""
        results = self._results
        metrics = shown_metrics(results)
        rows = [["Method", metrics[0].heading("test"), *(m.heading() for m in metrics[1:])]]
        rows[0].append("Usual choice")
        for method in results.ranked:
            chosen = self.summary["methods"][method.name]["selected"]
            figures = (
                spread_text(_spread(method.selected[m.name]), f",.{m.digits}f") for m in metrics
            )
            rows.append([method.title, *figures, usual_choice(chosen)])
        return rows


def shown_metrics(results: Results) -> list[Metric]:
    """The study's metric, the error, and for uneven classes the balanced error.

    `compare` shows those of the labels or those of the scores, since a choice by the scores leaves
    open where the boundary lies. A quantity shows all of its metrics.
    """
    metric, every = results.metric, results.target.metrics
    metrics = [metric, ERROR, *[BALANCED_ERROR] * results.is_skewed]
    if results.is_brief or results.target.classes is None:
        alike = (m for m in every if m.needs_scores or not metric.needs_scores)
        metrics = [metric, *(m for m in alike if metric.needs_scores or m.name != LOG_LOSS.name)]
    return list({metric.name: metric for metric in metrics}.values())


def default_folder(data_name: str, command: str = "study") -> Path:
    return Path(f"{command}-{Path(data_name).name.lstrip('.').partition('.')[0]}")


def load_study(folder: str | PathLike[str]) -> StudyResult:
    """Open a saved study, without training and without its data.

    Parameters
    ----------
    folder : str or path
        Where `compare`, `study` or a result's `save` wrote it.

    Returns
    -------
    StudyResult
        The study's tables.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from dualform import run_study
    >>> with TemporaryDirectory() as folder:
    ...     _ = run_study("digits", methods="knn", runs=1, per_class=30, out=folder)
    ...     list(load_study(folder).summary["methods"])
    ['knn']
    """
    path = Path(folder).expanduser()
    with complete(path):
        result = StudyResult(Results.load(path), path)
    with suppress(OSError, ValueError, KeyError, TypeError):  # Warnings stay as they were worded.
        for name, saved in json.loads((path / "summary.json").read_bytes())["methods"].items():
            result.summary["methods"][name]["warnings"] = saved["warnings"]
    return result


def summary_of(results: Results) -> dict[str, Any]:
    """It holds no timing, so one seed gives one summary. One of format 1 stays as it was."""
    summary = {
        "format": results.manifest["format"],
        "data": {key: results.data[key] for key in _DATA_KEYS},
        "settings": {name: value for name, value in results.settings.items() if name != "metric"},
        "methods": {name: _of_method(method, results) for name, method in results.methods.items()},
    }
    if summary["format"] > 2:
        summary["split"] = {key: results.split[key] for key in ("kind", "column")}
        summary["cautions"] = results.outlook.saved_cautions()
        summary["expected"] = results.outlook.saved()
    if summary["format"] > 1:
        summary["metric"] = results.metric.name
        for name, method in results.methods.items():
            scores = {metric: _spread(values) for metric, values in method.selected.items()}
            summary["methods"][name]["selected"]["scores"] = scores
            if importances := ranked_importances(method.arrays, results.data):
                summary["methods"][name]["importances"] = importances
    return summary


def _spread(values: Any) -> dict[str, float | None]:
    """Over the runs in which it is defined."""
    defined = [value for value in values if not np.isnan(value)]
    mean, std = mean_and_std(defined) if defined else (None, None)
    return {"mean": mean, "std": std}


def _of_candidate(method: MethodResults, candidate: int) -> dict[str, Any]:
    """Its errors, and beside them the study's metric, if that is another."""
    figures = {"error": method.errors}
    if method.metric.name != ERROR.name:
        figures["score"] = method.values
    return {"params": method.grid[candidate]} | {
        f"{name}_{figure}": _spread(values[kind, :, candidate])
        for figure, values in figures.items()
        for name, kind in KINDS.items()
    }


def _of_method(method: MethodResults, results: Results) -> dict[str, Any]:
    chosen = [method.grid[candidate] for candidate in method.chosen]
    labels, confusion = results.data["labels"], None
    if labels:
        mean, std = map(_with_nulls, method.confusion)
        confusion = {"mean": mean, "std": std if len(chosen) > 1 else None}
    decode = labels.__getitem__ if labels else float
    return {
        "grid": [_of_candidate(method, candidate) for candidate in range(len(method.grid))],
        "selected": {
            "params": chosen,
            "param_spread": {
                name: _spread([params[name] for params in chosen]) for name in numeric_axes(chosen)
            },
            "test_error": _spread(method.selected_errors),
            "test_errors": _with_nulls(method.selected_errors),
            "balanced_error": _spread(method.balanced_errors),
        },
        "confusion": confusion,
        "hardest": [
            {
                "row": int(results.arrays["row_numbers"][row]),
                **({"id": results.arrays["ids"][row].item()} if results.id_name else {}),
                "label": decode(method.labels[row]),
                "usual_prediction": decode(method.usual_prediction(row)),
                "error": float(method.miss_rates[row]) if labels else None,
                "margin": round(float(method.mean_margins[row]), 4),
            }
            for row in method.hardest
        ],
        "warnings": method.warnings,
    }


def _with_nulls(values: Any) -> Any:
    return np.where(np.isnan(values), np.array(None), values).tolist()


def usual_choice(selected: dict[str, Any]) -> str:
    choices = list(map(params_text, selected["params"]))
    return max(dict.fromkeys(choices), key=choices.count)


def spread_text(spread: dict[str, Any], style: str = ".2f") -> str:
    return " ± ".join(f"{part:{style}}" for part in spread.values() if part is not None)


def _columns(params: dict[str, Any]) -> dict[str, Any]:
    return {f"param_{k}" if k in ("method", "run") else k: v for k, v in params.items()}


def _flat(entry: dict[str, Any]) -> dict[str, Any]:
    errors = {name: spread for name, spread in entry.items() if name.endswith(("_error", "_score"))}
    errors |= {k: v for k, v in entry.get("scores", {}).items() if not k.endswith("error")}
    return {
        f"{name}_{part}": float("nan") if value is None else value
        for name, spread in errors.items()
        for part, value in spread.items()
    }
