"""A study's tables in the terminal."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dualform.selection.candidates import params_text
from dualform.study.results import MethodResults, Results
from dualform.study.summary import StudyResult, spread_text
from dualform.text import escaped


def print_tables(result: StudyResult) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    texts = [escaped(text) for text in result._results.data["label_texts"]]
    metric = result._results.metric
    figure, style = "error" if metric.name == "error" else "score", f".{metric.digits}f"
    kinds = [f"{kind} ({metric.unit or metric.title})" for kind in ("Train", "Test")]
    for name, method in result._results.methods.items():
        summary = result.summary["methods"][name]
        rows = (
            [
                params_text(cell["params"]),
                *(spread_text(cell[f"{kind}_{figure}"], style) for kind in ("train", "test")),
                str(np.count_nonzero(method.chosen == candidate) or ""),
            ]
            for candidate, cell in enumerate(summary["grid"])
        )
        console.print(_table(method.title, ["Parameters", *kinds, "Times chosen"], rows))
        for line in _findings(result._results, method, summary, texts):
            console.print(line, soft_wrap=True)
        console.print()
    print_ranking(result)


def print_ranking(result: StudyResult) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    header, *headline = result._headline()
    # The rest is in the report, and would not fit in 80 columns.
    if result._results.is_brief or len(header) > 4:
        headline = [[*row[:2], *(c.split(" ±")[0] for c in row[2:-1]), row[-1]] for row in headline]
    if result._results.is_brief:
        header, headline = header[:-1], [row[:-1] for row in headline]
    table = _table("With parameters chosen by cross-validation", header, headline)
    table.columns[0].no_wrap, table.min_width = True, len(table.title or "")
    console.print(table)


def _table(title: str, header: list[str], rows: Iterable[list[str]]) -> Table:
    table = Table(
        title=Text(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, show_edge=False
    )
    for place, name in enumerate(header):
        table.add_column(name, justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def _findings(
    results: Results, method: MethodResults, summary: dict[str, Any], texts: list[str]
) -> Iterable[str]:
    selected = summary["selected"]
    chosen = [f"{k} {spread_text(v, '.3g')}" for k, v in selected["param_spread"].items()]
    metric = method.metric
    value = spread_text(selected["scores"][metric.name], f".{metric.digits}f") + metric.unit
    yield f"Chosen: {', '.join([*chosen, f'test {metric.title}'])} {value}"
    if texts and (cells := method.leading_confusions):
        mean = method.confusion[0]
        yield "Confused: " + ", ".join(
            f"{texts[a]} as {texts[b]} {mean[a, b]:.1f}%" for a, b in cells
        )
    shown = texts.__getitem__ if texts else "{:g}".format
    rows = (
        f"{escaped(results.row_name(row))} ({shown(method.labels[row])})" for row in method.hardest
    )
    naming = f"by {escaped(results.id_name)}" if results.id_name else "counted from 0"
    yield f"Hardest rows (label): {', '.join(rows)}; {naming}"
