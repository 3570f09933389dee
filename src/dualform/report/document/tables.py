"""Tables: one set of cells, shown in the report and saved as CSV and LaTeX."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from dualform.report.document import latex
from dualform.report.document.text import printable


@dataclass(frozen=True)
class Number:
    """A value that the CSV holds in full and the page shows as `text`."""

    value: float | None
    text: str
    bold: bool = False


@dataclass(frozen=True)
class Spread:
    """Mean ± standard deviation: one cell on the page, two columns in the CSV."""

    mean: float
    std: float | None
    digits: int = 2
    bold: bool = field(default=False, kw_only=True)

    @property
    def text(self) -> str:
        parts = [self.mean] if self.std is None else [self.mean, self.std]
        return " ± ".join(f"{part:z,.{self.digits}f}".replace("-", "−") for part in parts)


Cell = str | int | float | Number | Spread | None


class Table:
    def __init__(self, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        self.header = [printable(name) for name in header]
        self.rows = [[_normalise(cell) for cell in row] for row in rows]
        if any(len(row) != len(header) for row in self.rows):
            raise ValueError(f"Every row needs one cell for each of {self.header}.")
        self.numeric = self._columns_holding(Number | Spread)

    def shown(self) -> dict[str, Any]:
        cells = [[{"text": _text(c), "bold": _is_bold(c)} for c in row] for row in self.rows]
        return {"header": self.header, "numeric": self.numeric, "rows": cells}

    def csv_rows(self) -> list[list[Any]]:
        paired = self._columns_holding(Spread)
        lines: list[list[Any]] = [[] for _ in range(1 + len(self.rows))]
        for column, name in enumerate(self.header):
            lines[0] += [f"{name} mean", f"{name} std"] if paired[column] else [name]
            for line, row in zip(lines[1:], self.rows, strict=True):
                line += _stored(row[column])[: 1 + paired[column]]
        return lines

    def latex(self) -> str:
        rows = [[latex.cell(_text(cell), _is_bold(cell)) for cell in row] for row in self.rows]
        return latex.tabular([latex.cell(name) for name in self.header], rows, self.numeric)

    def _columns_holding(self, kind: Any) -> list[bool]:
        columns = range(len(self.header))
        return [any(isinstance(row[column], kind) for row in self.rows) for column in columns]


_Normal = str | Number | Spread | None


def _normalise(cell: Any) -> _Normal:
    if isinstance(cell, Integral):
        return Number(int(cell), f"{int(cell):,}".replace("-", "−"))
    if isinstance(cell, Real):
        value = float(cell)
        return None if math.isnan(value) else Number(value, f"{value:g}".replace("-", "−"))
    return printable(cell) if isinstance(cell, str) else cell


def _text(cell: _Normal) -> str:
    if cell is None:
        return "–"
    return cell if isinstance(cell, str) else cell.text


def _is_bold(cell: _Normal) -> bool:
    return isinstance(cell, Number | Spread) and bool(cell.bold)


def _stored(cell: _Normal) -> list[Any]:
    if isinstance(cell, Spread):
        return [cell.mean, cell.std]
    return [cell.value if isinstance(cell, Number) else cell, None]
