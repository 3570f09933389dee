"""Runs fits on this machine: view by view, kernel by kernel, and each team's folds as one batch."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any, TypeAlias, TypeVar

from scipy import sparse

from dualform.gram.matrix import Gram, matrix_bytes
from dualform.gram.store import GramStore, is_quicker_made, matrices_held, measure_of
from dualform.kernels.tables import Indices, Rows, Table, as_table
from dualform.learners.base import Targets, weighted_rows
from dualform.learners.description import working_bytes
from dualform.resources import (
    Resources,
    Workers,
    budget_for,
    check_cancelled,
    format_size,
    limited_to,
    spans,
)
from dualform.selection.fits import Fit, Result, Team, View, refit
from dualform.solvers.batch import Batch, Solution
from dualform.text import counted

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Deliver: TypeAlias = Callable[[Fit, Result], None]  # Any thread may call it.
Task: TypeAlias = tuple[View, list[Fit]]
_FEW_ROWS = 400
_BRIEF_FIT = 0.003  # Seconds. Most of such a fit is Python, which threads only slow down.
_ROWS_IN_BATCH = 2**23  # Over all its problems, whose lists of rows are held together.


class Executor:
    """If all fits have one view, its matrices are kept for the next call."""

    def __init__(self, targets: Targets, resources: Resources) -> None:
        self._targets, self.resources = targets, resources
        self._kept: _PreparedView | None = None

    def run(self, fits: Sequence[Fit], deliver: Deliver) -> None:
        views = grouped(fits, lambda fit: fit.view)
        if self._kept is not None and list(views) != [self._kept.view]:
            self._kept = None

        def run_view(task: Task, share: Resources) -> None:
            check_cancelled()
            prepared = self._kept or _PreparedView(task[0], self._targets, share)
            self._kept = prepared if len(views) == 1 else None
            prepared.run(task[1], deliver)

        size, tasks = self._view_bytes(fits), list(views.items())
        alone = Resources(Workers(1), self.resources.budget)
        while len(views) > 1 and tasks and _is_small(*tasks[0]):
            started, task = time.perf_counter(), tasks.pop(0)
            with limited_to(1):
                run_view(task, alone)
            if time.perf_counter() - started > _BRIEF_FIT * len(task[1]):
                break
        threads = self.resources.at_once(len(fits), size)
        if len(tasks) == 1 < threads and tasks[0][0].folds == 1:  # One fold shares little work.
            tasks, views = _cut(*tasks[0], len(fits)), {}
        elif len(tasks) > 1 and (last := len(tasks) % threads):  # These would leave threads idle.
            tasks[-last:] = [own for task in tasks[-last:] for own in _cut(*task, threads // last)]
        self.resources.side_by_side(run_view, tasks, size)

    def describe(self, fits: Sequence[Fit]) -> str:
        """The threads and the memory that these fits will take."""
        threads, budget = counted(self.resources.workers.count, "thread"), self.resources.budget
        if not any(fit.team.algorithm for fit in fits):
            return threads
        views = self.resources.at_once(len({fit.view for fit in fits}), self._view_bytes(fits))
        rows, reserved = _demand(fits, self._targets, self.resources.workers.count // views)
        if not (held := rows and matrices_held(rows, budget // views, reserved)):
            return f"{threads}, kernel values made on demand within {format_size(budget)}"
        size = views * (held * matrix_bytes(rows) + reserved)
        return f"{threads}, up to {format_size(min(size, budget))} of kernel matrices"

    def _view_bytes(self, fits: Sequence[Fit]) -> int:
        """Views run side by side only if all fits' needs are known. Each gets two matrices."""
        rows, reserved = _demand(fits, self._targets, threads=1)
        refits = (
            fit.team.fit_bytes or self.resources.budget for fit in fits if not fit.team.algorithm
        )
        return max([2 * matrix_bytes(rows) + reserved, *refits])


class _PreparedView:
    def __init__(self, view: View, targets: Targets, resources: Resources) -> None:
        self.view, self._targets, self._resources = view, targets, resources
        self._table, self._places = view.prepare()
        self._store: GramStore | None = None
        self._reserved = 0

    def run(self, fits: Sequence[Fit], deliver: Deliver) -> None:
        if in_batches := [fit for fit in fits if fit.team.algorithm]:
            self._run_by_kernel(in_batches, deliver)
        others = (fit for fit in fits if not fit.team.algorithm)
        for of_method in grouped(others, lambda fit: fit.team.method).values():
            self._store = None
            self._refit(of_method, deliver)

    def _run_by_kernel(self, fits: Sequence[Fit], deliver: Deliver) -> None:
        reserved = _demand(fits, self._targets, self._resources.workers.count)[1]
        reserved = reserved if self.view.may_hold else self._resources.budget
        if self._store is None or reserved > self._reserved:
            self._store, self._reserved = None, reserved  # Free the old matrices first.
            self._store = GramStore(Rows(as_table(self._table)), self._resources, reserved)
        candidates = {fit: self._candidates(fit) for fit in fits}
        kernels = grouped(fits, lambda fit: candidates[fit][0].reads)
        measures = Counter(map(measure_of, kernels))
        for kernel in sorted(kernels, key=lambda each: getattr(measure_of(each), "__name__", "")):
            own, started = kernels[kernel], time.perf_counter()
            made = shared = Gram(kernel, self._store.points)
            if any(self._holds(fit, made, len(kernels)) for fit in own):
                with own[0].team.named_in_errors():
                    shared = self._store.gram(kernel, measures[measure_of(kernel)] > 1)
            seconds = (time.perf_counter() - started) / len(own)
            for alike in grouped(own, lambda fit: (fit.team, candidates[fit][0].kernel)).values():
                gram = shared if self._holds(alike[0], made, len(kernels)) else made
                working = _working_bytes(alike[0].team, self.view.size, self._targets)
                room = self._store.spare.budget // (1 + 2 * working)  # Half is for kernel values.
                for part in spans(len(alike), max(1, min(room, _ROWS_IN_BATCH // len(gram)))):
                    with alike[0].team.named_in_errors():
                        self._solve(gram, alike[part], candidates[alike[0]], seconds, deliver)

    def _holds(self, fit: Fit, made: Gram, kernels: int) -> bool:
        """Whether the whole matrix would repay its making."""
        algorithm = fit.team.algorithm
        assert algorithm is not None
        if kernels > 1 and sparse.issparse(made.points.table):  # Sparse products are slow.
            return True
        if algorithm.reads_once:
            return self.view.folds > 1
        return not (algorithm.makes_rows and is_quicker_made(made, self.view.folds))

    def _candidates(self, fit: Fit) -> list[Any]:
        made: list[Table] = []

        def training_table() -> Table:
            if not made:
                rows, weights = fit.fold.training, self._targets.weights
                table = self._table[self._places[rows]]
                made.append(weighted_rows(table, None if weights is None else weights[rows]))
            return made[0]

        with fit.team.named_in_errors():
            return [estimator._candidate(training_table) for estimator in fit.team.estimators]

    def _solve(
        self, gram: Gram, fits: Sequence[Fit], candidates: list[Any], spent: float, deliver: Deliver
    ) -> None:
        assert self._store is not None
        check_cancelled()
        first, problems, classes = fits[0].team.estimators[0], [], []
        spare, n_classes = self._store.spare, self._targets.n_classes
        for fit in fits:
            rows, queries = fit.fold.training, self._places[fit.fold.queries]
            first._check_size(len(rows), spare.budget, "memory")
            if need := working_bytes(first, len(rows), n_classes):
                budget_for(need, spare.budget, "memory", True, "A fit")
            targets = self._targets.take(rows)
            problems.append(_seeded(first, fit)._problem(self._places[rows], targets, queries))
            classes.append(targets.classes)

        def pass_on(index: int, solved: Sequence[Solution], seconds: float, shared: float) -> None:
            deliver(fits[index], Result(classes[index], solved, seconds, shared + spent))

        working = _working_bytes(fits[0].team, self.view.size, self._targets)
        left = spare.less(spare.at_once(len(fits)) * working)
        with limited_to(1):  # BLAS has one thread, so that no sum depends on the number of threads.
            first._algorithm.solve(Batch(gram, problems, candidates, left, pass_on))

    def _refit(self, fits: Sequence[Fit], deliver: Deliver) -> None:
        def run(fit: Fit, share: Resources) -> None:
            check_cancelled()
            started, own = time.perf_counter(), self._targets.take(fit.fold.training)
            with fit.team.named_in_errors():
                solution = refit(fit, self._table, self._places, own, share)
            deliver(fit, Result(own.classes, [solution], time.perf_counter() - started))

        working = _working_bytes(fits[0].team, self.view.size, self._targets)
        size = working + max(fit.team.fit_bytes or self._resources.budget for fit in fits)
        self._resources.side_by_side(run, fits, size)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _is_small(view: View, fits: list[Fit]) -> bool:
    return view.size < _FEW_ROWS and all(fit.team.algorithm for fit in fits)


def _cut(view: View, fits: list[Fit], count: int) -> list[Task]:
    """Deal a view's teams into up to so many tasks, which prepare it once between them."""
    once, turn = cache(view.prepare), threading.Lock()

    def prepare() -> tuple[Table, Indices]:
        with turn:
            return once()

    teams = list(grouped(fits, lambda fit: fit.team).values())
    hands = (teams[k::count] for k in range(min(count, len(teams))))
    return [(replace(view, prepare=prepare), list(chain(*hand))) for hand in hands]


def _demand(fits: Sequence[Fit], targets: Targets, threads: int) -> tuple[int, int]:
    """The rows of the largest matrix that may be held, and the bytes to leave to the solvers."""
    rows = max((fit.view.size for fit in fits if fit.view.may_hold), default=0)
    needs = (
        team.algorithm.memory(rows) * 3 // 2 + threads * _working_bytes(team, size, targets)
        for team, size in {(fit.team, fit.view.size) for fit in fits}
        if team.algorithm
    )
    return rows, max(needs, default=0)


def _working_bytes(team: Team, rows: int, targets: Targets) -> int:
    """Of a fit that trains on all of a view's rows, and scores them."""
    return working_bytes(team.estimators[0], rows, targets.n_classes, rows, len(team.positions))


def _seeded(estimator: Any, fit: Fit) -> Any:
    """Like a clone, each fit gets its own generator."""
    if not hasattr(estimator, "random_state"):
        return estimator
    seeded, state = copy(estimator), estimator.random_state
    seeded.random_state = fit.fold.seed if state is None else deepcopy(state)
    return seeded
