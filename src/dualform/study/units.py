"""The units of a study's work, each of which is saved as soon as it is done."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from dualform.learners.base import KernelClassifier
from dualform.study.grids import Params
from dualform.study.methods import Method

GRID, PILOT, EPOCHS = "grid", "pilot", "epochs"


@dataclass(frozen=True, eq=False)
class Unit:
    """One run of some candidates that train together, such as all k of one neighbour search.

    Attributes:
        method, stage: Whose candidates they are, and of which list.
        positions, params, variants: Their places in that list, their parameters, their estimators.
        fits: The run's folds, and in the `GRID` stage its final fit too.
    """

    method: str
    stage: str
    run: int
    positions: tuple[int, ...]
    params: tuple[Params, ...]
    variants: tuple[Any, ...]
    fits: int

    @property
    def key(self) -> tuple[str, str, int, int]:
        return self.method, self.stage, self.positions[0], self.run

    @property
    def size(self) -> int:
        return len(self.positions) * self.fits


def units_of(
    method: Method, stage: str, candidates: Sequence[Params], runs: Iterable[int], fits: int
) -> list[Unit]:
    variants = [method.variant(params) for params in candidates]
    teams: dict[Any, list[int]] = {}
    for position, (params, variant) in enumerate(zip(candidates, variants, strict=True)):
        if reads_gram(variant):
            free = variant._grid_params()
            rest = tuple((k, _token(v)) for k, v in params.items() if k not in free)
            teams.setdefault((free, rest), []).append(position)
        else:
            teams[position] = [position]
    members = [
        (tuple(team), tuple(candidates[i] for i in team), tuple(variants[i] for i in team))
        for team in teams.values()
    ]
    return [Unit(method.name, stage, run, *team, fits) for run in runs for team in members]


def reads_gram(estimator: Any) -> bool:
    """A user's subclass may have its own `fit`, which the shared matrix would pass by."""
    is_ours = type(estimator).__module__.startswith("dualform.")
    return is_ours and isinstance(estimator, KernelClassifier) and not estimator._is_precomputed()


def _token(value: Any) -> Any:
    """The cells of a grid share their objects, so identity will do where there is no hash."""
    return value if isinstance(value, Hashable) and not isinstance(value, tuple) else (id(value),)
