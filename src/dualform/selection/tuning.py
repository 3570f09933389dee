"""The one cross-validation: which fits a method needs, in which order, and what they choose."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Protocol

import numpy as np

from dualform.kernels.tables import Floats
from dualform.selection.candidates import Params, climb
from dualform.selection.design import Design
from dualform.selection.judging import Run
from dualform.selection.method import Method
from dualform.selection.records import (
    EPOCHS,
    FINAL,
    FOLDS,
    GRID,
    PILOT,
    VALIDATION,
    Advance,
    Arrays,
    Unit,
    gathered,
    merged,
    narrowed,
)
from dualform.selection.runner import Runner
from dualform.targets.metrics import ERROR

# A quick search in a study stops at the folds that hold out so many rows, and of each class.
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 1000, 150
Rounds = Iterator[list[Unit]]  # Each round is run before the next is asked for.


class Store(Protocol):
    def has_unit(self, unit: Unit) -> bool: ...
    def save_unit(self, unit: Unit, arrays: Arrays) -> None: ...
    def unit(self, unit: Unit) -> Arrays: ...


class Memory(dict[Unit, Arrays]):
    """A store that is not saved."""

    has_unit, save_unit, unit = dict.__contains__, dict.__setitem__, dict.__getitem__


def run_rounds(tunings: Sequence["Tuning"], runner: Runner, store: Store, advance: Advance) -> None:
    """The methods take their rounds together, so that they share tables, matrices and threads."""
    for units in _together(tuning.rounds() for tuning in tunings):
        runner.run([unit for unit in units if not store.has_unit(unit)], store.save_unit, advance)


class Tuning:
    """Every candidate on every fold and in a final fit, with sweeps on the first run's folds."""

    def __init__(self, design: Design, method: Method, store: Store) -> None:
        self.design, self.method, self._store = design, method, store
        self._units: list[list[Unit]] = [[] for _ in range(design.splits.runs)]
        self._sweeps: dict[str, list[Unit]] = {}
        self._values: dict[Unit, Floats] = {}
        final = design.splits.final
        self._folds, self._final = range(final), range(final, final + 1)
        # Rows that it held out of a sample of each class would not have the classes' real shares.
        self._skips_folds = method.validates_itself and not design.settings.per_class

    def likely_units(self) -> list[Unit]:
        """To plan with, before anything is chosen."""
        middle = self.method.candidates[len(self.method.candidates) // 2]
        return [*self._grid_units(), *self._pilot_units(), *self._epoch_units(middle)]

    def rounds(self) -> Rounds:
        for unit in (units := self._grid_units()):
            self._units[unit.run].append(unit)
        self._sweeps[PILOT] = self._pilot_units()
        yield units + self._sweeps[PILOT]
        if self.method.epoch_stops:
            chosen = self.best(self._validated(self._units[0]))
            self._sweeps[EPOCHS] = self._epoch_units(self.method.candidates[chosen])
            yield self._sweeps[EPOCHS]

    def best(self, values: Floats) -> int:
        return self.design.metric.ranked(values, self.method.simplest_first)[0]

    def of_run(self, run: int) -> Arrays:
        """[candidate, …], but the scores and the margins are those of the `chosen` one alone."""
        design, rows = self.design, Run.of(self.design, run)
        parts = {unit: self._store.unit(unit) for unit in self._units[run]}
        chosen = self.best(self._validated(self._units[run]))
        of_chosen = merged(
            {
                name: own[name][[unit.team.positions.index(chosen)]]
                for name in own
                if name != "scored"
            }
            for unit, own in parts.items()
            if chosen in unit.team.positions
        )
        arrays = gathered(len(self.method.candidates), parts)
        if (metric := design.metric).needs_scores:
            arrays[metric.name] = np.full((len(self.method.candidates), 3), np.nan)
            for unit, own in parts.items():
                if unit.stage != FINAL:
                    arrays[metric.name][[*unit.team.positions]] = rows.values(metric, own).T
            arrays[metric.name][chosen] = rows.values(metric, of_chosen)[:, 0]
        arrays |= {"chosen": np.array(chosen), "grid_margins": mean_of_given(arrays["margins"])}
        arrays |= {k: of_chosen[k][0] for k in ("margins", "scores", "meaning") if k in of_chosen}
        scored = (own for unit, own in parts.items() if chosen in unit.team.positions)
        return arrays | {k: v for k, v in next(scored).items() if k == "scored"}

    def arrays(self) -> Arrays:
        """[run, …], as docs/reference/formats.md lists them for predictions/METHOD.npz."""
        design, runs = self.design, [self.of_run(run) for run in range(len(self._units))]
        names = [name for name in runs[0] if all(name in run for run in runs)]
        arrays = {n: np.stack([run[n] for run in runs]) for n in names if n != "scores"}
        if "scores" in names and arrays["scored"].any():
            arrays["scores"] = np.concatenate([narrowed(run["scores"]) for run in runs])
        arrays["grid_margins"] = mean_of_given(arrays["grid_margins"])
        for stage, units in self._sweeps.items():
            if units:
                size = sum(len(unit.team.positions) for unit in units)
                sweep = gathered(size, {unit: self._store.unit(unit) for unit in units})
                arrays[f"{stage}_held_out"] = sweep["held_out"]
                arrays[f"{stage}_errors"] = Run.of(design, 0).values(ERROR, sweep, (VALIDATION,))[0]
                arrays[f"{stage}_values"] = self._validated(units, size=size)
        return arrays | ({"epochs": np.array(self._epoch_stops)} if EPOCHS in self._sweeps else {})

    def _validated(self, units: list[Unit], size: int = 0) -> Floats:
        """[candidate], the metric over the folds of these units, which are of one run."""
        values = np.full(size or len(self.method.candidates), np.nan)
        rows = Run.of(self.design, units[0].run)
        for unit in (unit for unit in units if unit.stage != FINAL):
            if unit not in self._values:
                arrays = self._store.unit(unit)
                self._values[unit] = rows.values(self.design.metric, arrays, (VALIDATION,))[0]
            values[list(unit.team.positions)] = self._values[unit]
        return values

    def _grid_units(self) -> list[Unit]:
        numbers = self._final if self._skips_folds else range(self._final.stop)
        teams = self.method.teams(self.method.candidates)
        return [Unit(team, GRID, run, numbers) for run in range(len(self._units)) for team in teams]

    def _pilot_units(self) -> list[Unit]:
        return [Unit(team, PILOT, 0, self._folds) for team in self.method.teams(self.method.pilot)]

    def _epoch_units(self, params: Params) -> list[Unit]:
        teams = self.method.teams([params | {"max_iter": stop} for stop in self._epoch_stops])
        return [Unit(team, EPOCHS, 0, self._folds) for team in teams]

    @property
    def _epoch_stops(self) -> list[int]:
        method = self.method
        limits = (each.get("max_iter", method.estimator.max_iter) for each in method.candidates)
        return sorted({*method.epoch_stops, *limits}) if method.epoch_stops else []


class QuickTuning(Tuning):
    """Only what the choice needs: a climb through the grid, and a final fit of the best candidate.

    Without test rows the final fit is left to the caller, who keeps its model.
    """

    def likely_units(self) -> list[Unit]:
        method, units = self.method, []
        first = method.starts or range(len(method.candidates))
        middle = first[len(first) // 2]
        tried = list(chain(*climb(method.candidates, first, lambda: middle)))
        for run in range(len(self._units)):
            if self._is_one_round:
                units += self._search_units(run, first)
            else:
                units += [*self._search_units(run, tried), self.final_unit(run, middle)]
        return units

    def rounds(self) -> Rounds:
        yield from _together(map(self._search, range(len(self._units))))
        if self.design.has_test and not self._is_one_round:
            finals = [
                self.final_unit(run, self.best(self._validated(units)))
                for run, units in enumerate(self._units)
            ]
            for unit in finals:
                self._units[unit.run].append(unit)
            yield finals

    def final_unit(self, run: int, candidate: int) -> Unit:
        [team] = self.method.teams(self.method.candidates, [candidate])
        return Unit(team, FINAL, run, self._final)

    @property
    def _is_one_round(self) -> bool:
        """Whether the final fit can be made before anything is chosen."""
        return self.design.has_test and (self._skips_folds or len(self.method.candidates) == 1)

    def _search(self, run: int) -> Rounds:
        candidates, units = self.method.candidates, self._units[run]
        first = self.method.starts or range(len(candidates))
        for batch in climb(candidates, first, lambda: self.best(self._validated(units))):
            units.extend(added := self._search_units(run, batch))
            yield added

    def _search_units(self, run: int, among: Sequence[int]) -> list[Unit]:
        """The last folds are used, since in a forward split they are the most like the future."""
        design, folds = self.design, len(self._folds)
        numbers = self._folds
        if self._is_one_round:  # One fold is enough to calibrate on.
            numbers = self._final if self._skips_folds else range(folds - 1, folds + 1)
        elif design.has_test and self.method.has_default_grid:
            for first in range(1, folds):
                answers = design.answers[design.splits.marks[0] >= first]
                sizes = np.bincount(answers) if design.n_classes == 2 else [len(answers)]
                if len(answers) >= _ENOUGH_ROWS and min(sizes) >= _ENOUGH_OF_A_CLASS:
                    numbers = range(first, folds)
        teams = self.method.teams(self.method.candidates, among) if numbers else []
        return [Unit(team, FOLDS, run, numbers) for team in teams]


def mean_of_given(values: Floats) -> Floats:
    """Over the first axis, leaving out NaN."""
    counts = np.count_nonzero(~np.isnan(values), axis=0).astype(values.dtype)
    return np.nansum(values, axis=0) / np.where(counts, counts, np.nan)


def _together(each: Iterable[Rounds]) -> Rounds:
    return (list(chain(*parts)) for parts in zip_longest(*each, fillvalue=[]))
