"""What a run of the lab found."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

FORMULA, ENUMERATION, SIMULATION = "formula", "enumeration", "simulation"


@dataclass(frozen=True)
class Point:
    """The sample complexity `m` in `n` dimensions, with its 95% interval from `low` to `high`.

    `m` and `high` are None where the search ended before the target was reached, and `stopped`
    then names the limit: "examples", "trials" or "time". `checks` holds the same point as found
    by other methods.
    """

    n: int
    m: int | None
    low: int
    high: int | None
    exact: bool
    method: str
    trials: int | None = None
    stopped: str | None = None
    checks: tuple["Point", ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Settings:
    problem: str
    k: int | None  # The majority's size, or None for the user's own problem.
    cube: bool  # Whether patterns are uniform on {−1, 1}ⁿ.
    target: float
    precision: float
    seed: int
    classifiers: dict[str, str]  # The user's own learners, as they print.


@dataclass(frozen=True)
class ComplexityResult:
    """`learners` maps each learner's name to its points, in order of dimension."""

    learners: dict[str, list[Point]]
    _settings: Settings = field(repr=False)
    _evidence: dict[str, Any] = field(repr=False)

    def save(self, folder: str | PathLike[str], force: bool = False) -> None:
        """Write summary.json and complexity.csv. `dualform report FOLDER` adds the report."""
        from dualform.complexity.store import save

        save(self, Path(folder).expanduser(), force)

    def __str__(self) -> str:
        from dualform.complexity.display import as_text

        return as_text(self)
