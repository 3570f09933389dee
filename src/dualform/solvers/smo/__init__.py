"""The dual problems of support vector machines, by sequential minimal optimisation (SMO).

A machine has variables α on two sides. With y = 1 on the first side, y = −1 on the second, and
β = y·α, it is the problem

    minimise ½·βᵀKβ + pᵀα,  subject to 0 ≤ αᵢ ≤ C·wᵢ, with Σβ kept at its starting value.

The ν formulations keep the sum of each side instead. The residuals −y·p − Kβ are the gradient,
negated. β is optimal when no β that can rise has a larger residual than one that can fall, and the
solver stops when that gap is under `tol` times the machine's scale. K need not be positive
semi-definite: every step lowers the objective, and the steps are limited.

The scale is the unit of p: 1 for a classifier, whose margin is 1, and the targets' spread for a
regressor. Where p is 0, it is the margin that the machine has found. A small C or a flat kernel can
keep all scores far below that, so the scale is also held to a few times the largest change that
one step has made. Last, a scale above 1 is divided by up to 100, but not to under 1.

Each round chooses a working set (`rounds`), takes steps on its small block of K (`steps`), and then
updates all residuals from the kernel rows that moved (`gram.cache`). A large problem on a narrow
table spends most rounds shrunk to the variables that may yet move. If rows are cheap, a machine
of moderate size opens with steps on whole rows: few of its first steps use a row twice, so a block
would not repay its making.

Kernel values are float32 at first, while β and the residuals are float64. At the end, a bound on
each residual's error says whether it could hide a violation of a quarter of the tolerance. Those
that could are made anew in float64, and the rounds go on. A machine on which that does not settle
is handed over to float64 values altogether.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dualform.gram.cache import new_cache, new_scratch
from dualform.gram.feeding import Feeder
from dualform.gram.matrix import WORTH_HOLDING, Gram
from dualform.gram.sources import Sources
from dualform.kernels.base import require_finite
from dualform.kernels.tables import Floats, Indices
from dualform.resources import Resources, Workers, check_cancelled
from dualform.resources.activity import tell
from dualform.solvers.smo.machines import (
    CONVERGED,
    FINISHED,
    HUNGRY,
    PROGRESS,
    UNSOLVED,
    Job,
    advance,
)
from dualform.solvers.smo.rounds import new_dual
from dualform.solvers.smo.steps import new_working_set

_LARGEST_SET, _SMALLEST_SET = 1024, 32
_SMALL_MACHINE = 800  # Up to this size, feeding each machine costs more than making all rows.
_WORTH_A_THREAD, _TIME_PER_CALL = 500_000, 30_000_000  # Nanoseconds.
_WORTH_HELPING = 1500  # Variables. The jobs of a smaller machine are too short to share.
_PATIENCE = 100_000  # So often does a helper look for a job before it goes back to Python.
_WORTH_TELLING = 2  # Seconds.
_HARD_MARGIN_CEILING = 1e12  # Once α·K[i, i] is this large, rounding alone moves a score by 1e-4.


@dataclass(frozen=True)
class Machines:
    """Many dual problems on one Gram matrix. Arrays are contiguous, and integers are `np.intp`.

    Attributes:
        rows, linear, weights: For each variable: its row of the Gram matrix, p, and w > 0. Two
            variables may have one row, and several machines may have one variable.
        variables, parts: Part k is the list `variables[parts[k] : parts[k + 1]]`.
        pairs: [machine, 2]: the parts that are its two sides. A part may be empty.
        groups: A number from 0 up for each machine. Those of a group share a cache of kernel rows,
            so they should have many rows in common. It has no effect on any result.
        units: For each machine, the size of p's values, or 0 if p is 0.
        n_sides: 2 if each side keeps its own sum, or else 1.
    """

    rows: Indices
    linear: Floats
    weights: Floats
    variables: Indices
    parts: Indices
    pairs: Indices
    groups: Indices
    units: Floats
    n_sides: int = 1

    @classmethod
    def joined(cls, several: Sequence["Machines"]) -> "Machines":
        """All these machines in a row. Groups with one number become one."""
        if len(several) == 1:
            return several[0]
        shifted, variable, place, part = [], 0, 0, 0
        for own in several:
            moved = own.variables + variable, own.parts + place, own.pairs + part
            shifted.append((own.rows, own.linear, own.weights, *moved, own.groups, own.units))
            variable, place = variable + len(own.rows), place + len(own.variables)
            part += len(own.parts)
        return cls(*map(np.concatenate, zip(*shifted, strict=True)), several[0].n_sides)  # type: ignore[arg-type]


class Duals(NamedTuple):
    """The solutions, for each scale C.

    Attributes:
        starts: Machine m's β are `beta[scale, starts[m] : starts[m + 1]]`, first side first.
        levels: [scale, machine, side]: the residual of free variables. With one side, a machine
            scores x as Σᵢ βᵢ·k(xᵢ, x) + level.
        steps, converged: [scale, machine]
        tolerances: [scale, machine]: the gap that was allowed, in the residuals' own units.
    """

    starts: Indices
    beta: Floats
    levels: Floats
    steps: Indices
    converged: np.ndarray
    tolerances: Floats

    def of(self, machines: slice) -> "Duals":
        starts = self.starts[machines.start : machines.stop + 1]
        own: list[Any] = [each[:, machines] for each in self[2:]]
        return Duals(starts, self.beta, *own)


def solve_duals(
    gram: Gram,
    machines: Machines,
    scales: Sequence[float],
    tol: float,
    max_steps: int,
    resources: Resources,
    start: Floats | None = None,
) -> Duals:
    """Solve each machine at each of the rising `scales`, each from its solution at the one before.

    `start` is a feasible β at a scale of 1, laid out as the result's, and 0 by default. With
    two sides, their sums grow with the scale. `max_steps` of −1 stands for a limit that only a
    hopeless problem reaches. Under any other limit each scale starts afresh, since a head start
    would let it reach what a fit on its own cannot.
    """
    if max_steps >= 0 and len(scales) > 1:
        apart = [
            solve_duals(gram, machines, [scale], tol, max_steps, resources, start)
            for scale in scales
        ]
        return Duals(
            apart[0].starts, *map(np.concatenate, zip(*(own[1:] for own in apart), strict=True))
        )
    sizes = np.diff(machines.parts)[machines.pairs].sum(axis=1)
    starts, shape = np.concatenate([[0], np.cumsum(sizes)]), (len(scales), len(sizes))
    beta, levels = np.zeros((len(scales), starts[-1])), np.zeros((*shape, machines.n_sides))
    steps, status = np.zeros(shape, np.intp), np.zeros(shape, np.int8)
    if start is not None:
        beta[0] = scales[0] * start
    reach, tolerances = np.zeros(len(sizes)), np.zeros(shape)
    if not gram.is_compiled and (len(gram) <= WORTH_HOLDING or sizes.mean() <= _SMALL_MACHINE):
        gram, resources = gram.hold(resources)
    ceilings = _ceilings(gram, machines, scales[-1], resources.workers)
    is_used = np.bincount(machines.rows, minlength=len(gram)) > 0
    used = True if is_used.all() else is_used
    for single in (True, False):
        unsolved = np.flatnonzero(status[-1] == UNSOLVED)
        if len(unsolved) == 0 or (sources := gram.sources(single, used)) is None:
            continue
        order, groups = _schedule(unsolved, machines.groups, sizes, resources.workers.count)
        size = int(sizes.max())
        members = max(size, min(len(gram), int(np.add.reduceat(sizes[order], groups[:-1]).max())))
        threads = min(resources.workers.count, len(groups) - 1)
        budget = resources.budget // threads
        largest_set = _LARGEST_SET
        if sources.is_fed:  # The cache must hold a whole working set.
            largest_set = min(largest_set, max(_SMALLEST_SET, budget // (16 * members)))
        job = Job(
            *(machines.rows, machines.linear, machines.weights, ceilings, machines.variables),
            *(machines.parts, machines.pairs, order, groups, np.zeros(1, np.int64)),
            *(np.array(scales, float), sources.roughness, machines.units, reach, tolerances),
            *(starts, beta, levels, steps, status),
            *(len(groups) - 1, len(sizes), len(scales), machines.n_sides, largest_set),
            *(min(int(max_steps), 2**62), float(tol), single),
        )
        _Team(gram, sources, job, size, members, budget, threads).run(resources.workers)
    require_finite(levels, "scores")
    return Duals(starts, beta, levels, steps, status == CONVERGED, tolerances)


def _schedule(
    machines: Indices, keys: Indices, sizes: Indices, threads: int
) -> tuple[Indices, Indices]:
    """The machines, group by group with the largest first, and where each group starts."""
    if len(machines) == 1:
        return machines, np.arange(2)
    keys = keys[machines]
    if keys.max() < threads - 1:  # Threads with groups of their own do better than helpers.
        keys = keys * threads + np.arange(len(keys)) % threads
    order = np.lexsort((keys, -np.bincount(keys, sizes[machines])[keys]))
    changes = np.flatnonzero(np.diff(keys[order])) + 1
    return machines[order], np.concatenate([[0], changes, [len(order)]])


def _ceilings(gram: Gram, machines: Machines, scale: float, workers: Workers) -> Floats:
    """What stands in for an infinite bound, since the dual has no optimum if classes overlap."""
    if scale * float(machines.weights.max(initial=1.0)) < np.inf:
        return machines.weights  # It is never read.
    sizes = np.abs(gram.diagonal(workers))[machines.rows]
    smallest = max(sizes[sizes > 0].min(), 1e-280) if sizes.any() else 1.0
    return _HARD_MARGIN_CEILING * machines.units.max() / np.maximum(sizes, smallest)


@dataclass
class _Team:
    """Threads that each take groups until none is left, and then help those that are still busy."""

    gram: Gram
    sources: Sources
    job: Job
    size: int
    members: int
    budget: int
    threads: int

    def run(self, workers: Workers) -> None:
        self._busy: dict[int, tuple] = {}
        self._feeders = Workers(workers.count // self.threads)
        first = self._new_state()
        scratch, alone = (
            new_scratch(self.sources.source),
            _WORTH_A_THREAD * (not self.sources.is_fed),
        )
        if advance(*first, scratch, alone, 0) == FINISHED:
            return
        self._helps = self.size >= _WORTH_HELPING and not self.sources.is_fed
        count = workers.count if self._helps else self.threads
        Workers(count).together(self._serve, [first] + [None] * (count - 1))

    def _new_state(self) -> tuple:
        block = min(self.size, self.job.largest_set)
        return (
            self.job,
            np.zeros(1, PROGRESS)[0],
            new_dual(self.size, len(self.gram)),
            new_working_set(self.members, self.sources.source.table.dtype),
            new_cache(self.sources, self.members, block, self.budget),
        )

    def _serve(self, state: tuple | None) -> None:
        scratch = new_scratch(self.sources.source)
        if state is not None or self.job.queue[0] < self.job.n_groups:
            self._solve(state or self._new_state(), scratch)
        while self._helps and (others := list(self._busy.values())):
            check_cancelled()
            advance(*others[0], scratch, _TIME_PER_CALL, _PATIENCE)
            time.sleep(0)  # If the cores are too few, the owner needs this one.

    def _solve(self, state: tuple, scratch: tuple) -> None:
        self._busy[id(state)], started = state, time.monotonic()
        feeder = Feeder(self.gram, state[-1], self._feeders)
        try:
            while (status := advance(*state, scratch, _TIME_PER_CALL, 0)) != FINISHED:
                check_cancelled()
                if time.monotonic() - started > _WORTH_TELLING:
                    steps, gap, tol = (state[1][name] for name in ("steps", "gap", "tol"))
                    tell(f"{steps:,} steps, gap {gap:.2g} to close to {tol:.2g}")
                if status == HUNGRY:
                    feeder.feed()
        finally:
            del self._busy[id(state)]
