"""How long a job will take, from timing its real fits on growing samples of its rows."""

import math
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dualform.compiled import timing_compilation
from dualform.kernels.tables import Floats, Indices
from dualform.learners.description import algorithm_of, working_bytes
from dualform.resources import MEGABYTE, Resources, Workers
from dualform.selection.design import Design
from dualform.selection.execute import grouped
from dualform.selection.fits import Form
from dualform.selection.records import FOLDS, Arrays, Unit
from dualform.selection.runner import LocalRunner, Machines
from dualform.targets.target import Classes

# A table under all three is not worth timing: its own first fits soon tell how long it takes.
_FEWEST_ROWS, _FEWEST_VALUES, _FEWEST_CLASSES = 2_500, 1_000_000, 30
_SMALLEST_SAMPLE = 150
_MOST_SECONDS, _MOST_SHARE = 5.0, 0.02  # For the timing: in all, and of the job's own time.
_MOST_TEAMS = 6  # Of one method. The others take the time of the nearest.
# A refitted method is timed on so many columns and classes, at most.
_MOST_COLUMNS, _MOST_CLASSES = 200, 4
_THREAD_GAIN = 0.8  # n threads are taken to be nᵖ times as quick as one.
_GROWTH_OF_OTHERS = 1.0, 2.2
_LEAST_BUDGET = 16 * MEGABYTE


def seconds_of(
    design: Design, units: Sequence[Unit], machines: Machines
) -> dict[Unit, float] | None:
    """Each unit's part of the wait. None if the table is small, or a method fails on samples."""
    is_small = len(design) < _FEWEST_ROWS and design.features.values.size < _FEWEST_VALUES
    if (is_small and design.n_classes < _FEWEST_CLASSES) or not units:
        return None
    methods, turns = grouped(units, lambda unit: unit.team.method), _turns(design)
    found: dict[Unit, float] = {}
    left = _MOST_SECONDS
    for done, own in enumerate(methods.values()):
        timing = _Timing(design, own, machines)
        if (seconds := timing.seconds(turns, left / (len(methods) - done))) is None:
            return None
        left -= timing.spent
        found |= dict(zip(own, seconds.tolist(), strict=True))
    return found


def _turns(design: Design) -> Floats:
    """[row], from 0 to 1. The rows under any value have their share of each class and each fold."""
    marks, strata = design.splits.marks[0], design.target.strata(design.answers)
    strata = 4 * strata + np.where(marks >= 0, marks == design.splits.final - 1, marks) + 2
    order = np.random.default_rng(0).permutation(len(strata))
    order = order[strata[order].astype(np.min_scalar_type(strata.max())).argsort(kind="stable")]
    sizes, own, turns = np.bincount(strata), strata[order], np.empty(len(strata))
    turns[order] = (np.arange(len(strata)) - (np.cumsum(sizes) - sizes)[own]) / sizes[own]
    return turns


class _Rung(NamedTuple):
    """`seconds` [unit] is what the whole job would take on so many rows."""

    rows: int
    seconds: Floats
    spent: float


class _Timing:
    """One method's units. One fit of some of its teams is timed, on one thread.

    `spent` leaves out the waits for the compiler, or a first run would have no time for samples.
    """

    def __init__(self, design: Design, units: list[Unit], machines: Machines) -> None:
        self._design, self._machines, self.spent = design, machines, 0.0
        self._estimator, algorithm = (
            units[0].team.estimators[0],
            algorithm_of(units[0].team.estimators[0]),
        )
        self._growth = algorithm.growth if algorithm else _GROWTH_OF_OTHERS
        teams = grouped(units, lambda unit: repr(unit.team.params))
        step = math.ceil(len(teams) / _MOST_TEAMS)
        self._teams = [own[0].team for own in teams.values()][::step]
        places = {unit: k // step for k, own in enumerate(teams.values()) for unit in own}
        self._places = [places[unit] for unit in units]
        final, sizes = design.splits.final, design.splits.sizes
        self._number = max(min(unit.numbers[0] for unit in units), final - 1)
        # How many times each unit repeats the timed fit's own work, and its shared work.
        power, timed = self._growth[0], sizes[0, self._number]
        own = [((sizes[unit.run, unit.numbers] / timed) ** power).sum() for unit in units]
        once = {unit: 1 / len(alike) for alike in teams.values() for unit in alike}
        shared = [once[unit] for unit in units] if design.shares_one_matrix else own
        self._repeats = np.column_stack([own, shared])

    def seconds(self, turns: Floats, allowed: float) -> Floats | None:
        """Double the sample for as long as the next one is cheap beside the job."""
        total, estimate = len(self._design), None
        rungs: list[_Rung] = []
        for halvings in range(max(1, int(math.log2(total / _SMALLEST_SAMPLE))), 0, -1):
            rows = np.flatnonzero(turns < 0.5**halvings)
            if rungs and len(rows) < 1.4 * rungs[-1].rows:  # Many classes keep a sample large.
                continue
            if estimate is not None:
                coming = rungs[-1].spent * self._factor(rungs, len(rows))
                is_dear = len(rungs) > 1 and coming > _MOST_SHARE * estimate.sum()
                if is_dear or coming > allowed - self.spent:
                    break
            if rung := self._rung(rows):
                rungs.append(rung)
                estimate = rung.seconds * self._factor(rungs, total)
            elif self.spent > allowed:
                break
        return estimate

    def _factor(self, rungs: list[_Rung], rows: int) -> float:
        """How many times longer so many rows take than the last rung's.

        Time is taken as a + b·rowsᵖ. The last three rungs give p, since their differences cancel a.
        """
        last, work = rungs[-1], getattr(self._estimator, "_work", None)
        if work:
            share = self._design.largest_fit / len(self._design)
            return float(work(round(share * rows)) / work(round(share * last.rows)))
        least, most = self._growth
        times = [float(rung.seconds.sum()) for rung in rungs[-3:]]
        if len(times) == 1:
            return float((rows / last.rows) ** least)
        step, rises = last.rows / rungs[-2].rows, np.diff(times).clip(min=0.1 * times[-1])
        ratio = rises[-1] / rises[0] if len(rises) == 2 else times[-1] / times[0]
        power = np.clip(math.log(ratio, step), least, most)
        growing = min(1.0, rises[-1] / (1 - step**-power) / times[-1])
        return float(1 - growing + growing * (rows / last.rows) ** power)

    def _rung(self, rows: Indices) -> _Rung | None:
        """None if a fit fails. One that waited for the compiler is timed again."""
        (count, each), (sample, factor) = self._machines, self._sample(rows)
        # The same share of the kernel values fits in memory as in the job itself.
        budget = int(each.budget * (len(rows) / len(self._design)) ** 2)
        budget = max(budget, _LEAST_BUDGET) if self._teams[0].algorithm else each.budget
        budget += working_bytes(self._estimator, len(rows), sample.n_classes)
        units = [
            Unit(team, FOLDS, 0, range(self._number, self._number + 1)) for team in self._teams
        ]
        for _ in range(2):
            compiling: list[float] = []
            done: dict[Unit, Arrays] = {}
            started = time.perf_counter()
            with (
                timing_compilation(compiling.append),
                warnings.catch_warnings(action="ignore"),
                suppress(Exception),  # A sample may be too small. The job reports a real fault.
            ):
                runner = LocalRunner(sample, Resources(Workers(1), budget))
                runner.run(units, done.__setitem__, lambda *fits: None)
            spent = time.perf_counter() - started - sum(compiling)
            self.spent += spent
            if len(done) < len(units):
                return None
            if sum(compiling) < 0.1 * spent:
                break
        names = "fit_seconds", "fit_shared_seconds"
        times = np.array([[np.nansum(done[unit][name]) for name in names] for unit in units])
        speed = count * each.workers.count**_THREAD_GAIN
        seconds = (self._repeats * times[self._places]).sum(axis=1) * factor / speed
        return _Rung(len(rows), seconds, spent)

    def _sample(self, rows: Indices) -> tuple[Design, float]:
        """The design on these rows, and how many times longer its whole width would take."""
        sample, team, factor = self._design.sample(rows), self._teams[0], 1.0
        features = sample.features
        if team.form == Form.KERNEL_MATRIX:
            return replace(sample, features=replace(features, values=features.values[:, rows])), 1.0
        if team.algorithm or team.form in (Form.FRAME, Form.PIXELS):
            return sample, 1.0
        if isinstance(features.values, np.ndarray) and (width := features.shape[1]) > _MOST_COLUMNS:
            sample = replace(sample, features=features.without(range(_MOST_COLUMNS, width)))
            factor *= width / _MOST_COLUMNS
        if sample.n_classes > _FEWEST_CLASSES:
            factor *= sample.n_classes / _MOST_CLASSES
            target = Classes(np.arange(_MOST_CLASSES))
            sample = replace(sample, answers=sample.answers % _MOST_CLASSES, target=target)
        # Trees repeat their work for each column and class. Our learners share most of it.
        return sample, factor**0.5 if algorithm_of(self._estimator) else factor
