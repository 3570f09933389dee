"""Collecting figures and tables, and compiling a Typst source to both formats."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dualform.files import csv_text
from dualform.ownership import replace_report
from dualform.report.document.look import WIDTH
from dualform.report.document.tables import Cell, Table
from dualform.report.document.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAME = "[a-z0-9][a-z0-9-]{0,99}"


class Document:
    """Writes report.pdf, report.html, figures/NAME.{svg,pdf} and tables/NAME.{csv,tex}."""

    def __init__(self, folder: Path, force: bool = False) -> None:
        self.folder, self._force = Path(folder), force
        self._figures: dict[str, dict[str, Any]] = {}
        self._tables: dict[str, Table] = {}

    @contextmanager
    def figure(self, name: str, width: float = WIDTH, height: float = 3.1) -> Iterator["Figure"]:
        """Yield an empty figure, sized in inches, which `#plot(name)[caption]` places."""
        from dualform.report.document.figures import styled_figure, to_svg

        self._check_name(name)
        with styled_figure(width, height) as figure:
            yield figure
            self._figures[name] = {"svg": to_svg(figure), "width": 72 * figure.get_figwidth()}

    def table(self, name: str, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        """Add a table, which is saved whether or not `#results(name)[caption]` places it."""
        self._check_name(name)
        self._tables[name] = Table(header, rows)

    def write(self, source: Path, data: Mapping[str, Any]) -> list[Path]:
        """Compile `source`, which sees `data` as `data`. Return the HTML's and the PDF's paths.

        No file is touched until everything has compiled. Then the figures and tables of the last
        report that this one lacks are removed. Only `force` replaces a file of the user's.
        """
        from dualform.report.document.typesetting import typeset

        tables = {name: table.shown() for name, table in self._tables.items()}
        content = _plain({"data": data, "figures": self._figures, "tables": tables})
        files = typeset(source, content)
        for name, figure in self._figures.items():
            files[f"figures/{name}.svg"] = figure["svg"].encode()
        for name, table in self._tables.items():
            for kind, text in ("csv", csv_text(table.csv_rows())), ("tex", table.latex()):
                files[f"tables/{name}.{kind}"] = text.encode(errors="replace")
        replace_report(self.folder, files, self._force)
        return [self.folder / f"report.{kind}" for kind in ("html", "pdf")]

    def _check_name(self, name: str) -> None:
        """Names become file names and labels, so users' text has no place in them."""
        if not re.fullmatch(_NAME, name):
            raise ValueError(f"Name figures and tables with a-z, 0-9 and hyphens: {name!r}")
        if name in self._figures or name in self._tables:
            raise ValueError(f"The document already has a figure or table named {name!r}.")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value
