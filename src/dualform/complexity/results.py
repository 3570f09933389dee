"""What a run of the lab found, and its few lines of text."""

from dataclasses import asdict, dataclass, field
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dualform.complexity import store
from dualform.complexity.growth import fit_growth
from dualform.complexity.points import Point, Settings
from dualform.text import html_table

if TYPE_CHECKING:
    import pandas

_ROWS = 12
_ROUND_DIMS = [factor * 10**power for power in range(8) for factor in (1, 2, 5)]


@dataclass(frozen=True)
class ComplexityResult:
    """What `sample_complexity` returns. It prints as a table, in a notebook too.

    Attributes
    ----------
    learners : dict
        Each learner's points, in order of dimension. A point has the dimension `n`, the sample
        complexity `m`, the ends `low` and `high` of its 95% interval, and the other fields of a
        point in summary.json.

    Examples
    --------
    >>> from dualform.complexity import sample_complexity
    >>> result = sample_complexity("1nn", dims=[10, 20], simulate_up_to=0)
    >>> result.to_frame()["m"].tolist()
    [173, 8805]
    """

    learners: dict[str, list[Point]]
    _settings: Settings = field(repr=False)
    _evidence: dict[str, Any] = field(repr=False)

    def save(self, folder: str | PathLike[str], force: bool = False) -> None:
        """Write summary.json and complexity.csv. `dualform report FOLDER` adds the report."""
        store.save(self.learners, self._settings, self._evidence, Path(folder).expanduser(), force)

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each learner and dimension, with the columns of complexity.csv."""
        import pandas

        points = ({"learner": n} | asdict(p) for n, own in self.learners.items() for p in own)
        return pandas.DataFrame(points).drop(columns="checks")

    def _repr_html_(self) -> str:
        return html_table(self._rows(), self._title)

    @property
    def _title(self) -> str:
        settings = self._settings
        return f"Examples for an expected error of {percent(settings.target)} ({settings.problem})"

    def _rows(self) -> list[list[str]]:
        curves = list(self.learners.values())
        dims = [point.n for point in curves[0]]
        rows = ([f"{dims[i]:,}", *(cell(curve[i]) for curve in curves)] for i in chosen_rows(dims))
        return [["n", *self.learners], *rows]

    def __str__(self) -> str:
        rows, lines = self._rows(), [self._title]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", *("  ".join(map(str.rjust, row, widths)) for row in rows), ""]
        lines += ["A range is a simulation's 95% interval. A number without one is exact."]
        for name, points in self.learners.items():
            growth = fit_growth(points)
            if growth is not None:
                doubt = "" if growth.is_clear else " (another form fits almost as well)"
                lines.append(f"{name}: {growth.best.form}, m ≈ {growth.best.formula}{doubt}")
        return "\n".join(lines)


def load_complexity(folder: str | PathLike[str]) -> ComplexityResult:
    """Open the saved results of a run of the lab.

    Parameters
    ----------
    folder : str or path
        Where `dualform complexity`, or a result's `save`, wrote them.

    Returns
    -------
    ComplexityResult
        Equal to the result that was saved.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from dualform.complexity import sample_complexity
    >>> with TemporaryDirectory() as folder:
    ...     sample_complexity("1nn", dims=[10], simulate_up_to=0).save(folder)
    ...     load_complexity(folder).learners["1nn"][0].m
    173
    """
    return ComplexityResult(*store.load(folder))


def chosen_rows(dims: list[int]) -> list[int]:
    """The positions of a few dimensions that span them all, round ones if there are enough."""
    if len(dims) <= _ROWS:
        return list(range(len(dims)))
    round_ones = {i for i, n in enumerate(dims) if n in _ROUND_DIMS} | {0, len(dims) - 1}
    if len(round_ones) >= 5:
        return sorted(round_ones)
    return np.linspace(0, len(dims) - 1, 7).round().astype(int).tolist()


def cell(point: Point) -> str:
    if point.m is None:
        return "not run" if point.trials is None else f"≥ {count(point.low)}"
    if point.exact:
        return count(point.m)
    return f"{count(point.m)} ({count(point.low)}–{count(point.high) if point.high else '?'})"


def count(m: int) -> str:
    """
    >>> count(8805), count(3 * 10**400)
    ('8,805', '3.00e+400')
    """
    return f"{m:,}" if m < 10**10 else f"{Decimal(m):.2e}"


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"
