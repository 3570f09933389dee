"""All the machines of one SVM, for each C of a grid, and their assembly into one expansion."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from dualform.gram.matrix import Gram
from dualform.gram.rows import KernelRows
from dualform.kernels.tables import Floats, Indices
from dualform.learners.base import Problem
from dualform.learners.expansion import Expansion
from dualform.learners.multiclass import is_pairwise
from dualform.learners.smo import Machine, Solver

_WORTH_HOLDING = 4096  # Past this size, most rows of the matrix would never be read.
_NEVER = -1e30  # The one-vs-rest score of a class that has no rows.


@dataclass(frozen=True)
class Solution(Expansion):
    """With the steps that each machine took."""

    steps: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class _Task:
    """The training rows of one machine, by position, and their signs."""

    members: Indices
    signs: Floats


def train(
    problem: Problem,
    weights: Floats,
    costs: Sequence[float],
    multiclass: str,
    tol: float,
    max_steps: int,
) -> list[Solution]:
    """One solution for each C in `costs`. Row i has the bound C·weights[i]."""
    gram, n_classes = problem.gram, len(problem.classes)
    pairwise = is_pairwise(multiclass, n_classes)
    by_class = [np.flatnonzero((problem.labels == c) & (weights > 0)) for c in range(n_classes)]
    ordered = np.concatenate(by_class)
    rising = sorted(set(costs))
    if len(gram) <= _WORTH_HOLDING:
        gram.hold()

    def solve(task: _Task, share: Gram, rows: KernelRows | None = None) -> list[Machine]:
        if abs(total := task.signs.sum()) == len(task.signs):  # A side has no rows.
            score = _NEVER if total < 0 and n_classes > 2 and not pairwise else np.sign(total)
            return [Machine(np.zeros(len(task.signs)), score, 0, True)] * len(rising)
        solver = Solver(rows or KernelRows(share, problem.rows[task.members]), task.signs)
        with np.errstate(over="ignore"):
            return [solver.solve(C * weights[task.members], tol, max_steps) for C in rising]

    gram.diagonal()  # Made once, before the threads ask for it.
    if pairwise:
        tasks, share = _pairs(by_class), gram.for_one_thread()
        solved = gram.workers.map(lambda task: solve(task, share), tasks)
    else:
        tasks = [
            _Task(ordered, np.where(problem.labels[ordered] == positive, 1.0, -1.0))
            for positive in ([1] if n_classes == 2 else range(n_classes))
        ]
        # These machines share their rows. A cache serves one at a time, filled by all threads.
        rows = KernelRows(gram, problem.rows[ordered])
        if gram.matrix is None:
            solved = [solve(task, gram, rows) for task in tasks]
        else:
            solved = gram.workers.map(lambda task: solve(task, gram, rows), tasks)
    solutions = {
        C: _assemble(tasks, machines, ordered, len(weights), pairwise)
        for C, machines in zip(rising, zip(*solved, strict=True), strict=True)
    }
    return [solutions[C] for C in costs]


def _pairs(by_class: list[Indices]) -> list[_Task]:
    return [
        _Task(np.concatenate([first, second]), np.repeat([1.0, -1.0], [len(first), len(second)]))
        for number, first in enumerate(by_class)
        for second in by_class[number + 1 :]
    ]


def _assemble(
    tasks: list[_Task], machines: Sequence[Machine], ordered: Indices, size: int, pairwise: bool
) -> Solution:
    """Support vectors come class by class, as in `ordered`."""
    used = [np.flatnonzero(machine.beta) for machine in machines]
    rows = np.concatenate([task.members[own] for task, own in zip(tasks, used, strict=True)])
    values = np.concatenate([m.beta[own] for m, own in zip(machines, used, strict=True)])
    support = ordered[np.bincount(rows, minlength=size)[ordered] > 0]
    places = np.empty(size, np.intp)
    places[support] = np.arange(len(support))
    starts = np.cumsum([0, *map(len, used)])
    coef = sparse.csc_array((values, places[rows], starts), shape=(len(support), len(machines)))
    steps = [machine.steps for machine in machines]
    return Solution(
        support=support,
        coef=coef.tocsr(),
        intercept=np.array([machine.intercept for machine in machines], np.float64),
        pairwise=pairwise,
        counts={"iterations": sum(steps), "converged": all(m.converged for m in machines)},
        steps=steps,
    )
