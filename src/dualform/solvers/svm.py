"""Support vector classifiers: all the machines of a batch, and their assembly into expansions."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from dualform.compiled import compiled_lean
from dualform.gram.matrix import Gram
from dualform.gram.sums import Coef
from dualform.kernels.tables import Floats, Indices
from dualform.resources import Resources, Workers, spans
from dualform.solvers.batch import Batch, Candidate, Problem, Solution
from dualform.solvers.expansion import Expansion, Sums, is_pairwise, sums_together
from dualform.solvers.smo import Duals, Machines, solve_duals

_NEVER = -1e30  # The one-vs-rest score of a class that has no rows.
_BETAS_AT_ONCE = 2**24
_CELLS_AT_ONCE = 2**22
_SCORES_TOGETHER = 2**23
_WORTH_THREADS = 1e-3  # Seconds. Problems that were solved more quickly are scored by one thread.


@dataclass(frozen=True)
class SvmCandidate(Candidate):
    """The candidates of a batch differ in C alone."""

    C: float
    tol: float
    max_iter: int
    multiclass: str

    def duals(
        self, batch: Batch, positions: range, machines: Machines, costs: list[float]
    ) -> Duals:
        """Solve the machines of the problems at these positions."""
        return solve_duals(batch.gram, machines, costs, self.tol, self.max_iter, batch.resources)


@dataclass(frozen=True)
class Svm(Expansion):
    """With the steps of each machine, and a status that is 1 if any did not converge."""

    n_iter: Indices
    fit_status: int


def solve(batch: Batch) -> None:
    """A pair of classes is solved for all problems in a row, while its rows of K are at hand."""
    for own, positions in portions(batch, _most_betas(batch)):
        _solve_together(own, positions)


def stacked_models(batch: Batch) -> Iterator[tuple[int, slice, Expansion]]:
    """In place of solutions: a problem's position, some of the `costs_of` the batch, and the
    machines of those costs in a row.
    """
    for own, positions in portions(batch, _most_betas(batch)):
        for position, layout, duals in zip(positions, *_solved(own, positions), strict=True):
            cells = 1 + duals.starts[-1] - duals.starts[0]
            for scales in spans(len(duals.beta), max(1, _CELLS_AT_ONCE // cells)):
                yield position, scales, layout.stacked(duals, scales)[0]


def costs_of(batch: Batch) -> list[float]:
    return sorted({float(each.C) for each in batch.candidates})


def portions(batch: Batch, size: int) -> Iterator[tuple[Batch, range]]:
    """The problems that are solved together, if each has `size` β, and the batch to solve them on.

    Where a step limit stops a machine depends on how its kernel values were rounded. So under a
    limit each problem goes alone, on values that are made just as in a fit of its own.
    """
    gram, at_once = batch.gram, max(1, min(_BETAS_AT_ONCE, batch.resources.budget // 16) // size)
    if batch.candidates[0].max_iter >= 0:
        at_once = 1
        gram = made if (made := Gram(gram.kernel, gram.points)).is_compiled else gram
    for part in spans(len(batch.problems), at_once):
        left = batch.resources.less(8 * size * (part.stop - part.start - 1))  # For the others' β.
        yield replace(batch, gram=gram, resources=left), range(part.start, part.stop)


def _most_betas(batch: Batch) -> int:
    return max(len(each.rows) * each.n_classes for each in batch.problems) * len(batch.candidates)


def _solved(batch: Batch, positions: range) -> tuple[list["_Layout"], list[Duals]]:
    first = batch.candidates[0]
    layouts = [_Layout(batch.problems[position], first.multiclass) for position in positions]
    machines = Machines.joined([layout.machines for layout in layouts])
    duals = first.duals(batch, positions, machines, costs_of(batch))
    ends = accumulate((len(layout.machines.pairs) for layout in layouts), initial=0)
    return layouts, [duals.of(slice(*edges)) for edges in pairwise(ends)]


def _solve_together(batch: Batch, positions: range) -> None:
    started, costs, workers = time.perf_counter(), costs_of(batch), batch.resources.workers
    layouts, solved = _solved(batch, positions)
    seconds = (time.perf_counter() - started) / len(layouts)

    # Problems that are scored together share each read of a kernel row.
    scores = len(costs) * max(len(own.machines.pairs) * len(own.problem.queries) for own in layouts)
    room = min(_SCORES_TOGETHER, batch.resources.budget // (16 * workers.count))
    together = max(1, min(room // (1 + scores), -(-len(layouts) // workers.count)))

    def deliver(part: slice, share: Resources) -> None:
        started, own = time.perf_counter(), layouts[part]
        found = _solutions(own, solved[part], batch.gram, share.workers)
        spent = seconds + (time.perf_counter() - started) / len(own)
        for position, solutions in zip(positions[part], found, strict=True):
            in_order = [solutions[costs.index(float(each.C))] for each in batch.candidates]
            batch.deliver(position, in_order, spent, 0.0)

    if seconds < _WORTH_THREADS:
        workers = Workers(1)
    Resources(workers, batch.resources.budget).side_by_side(deliver, spans(len(layouts), together))


def _solutions(
    layouts: list["_Layout"], solved: list[Duals], gram: Gram, workers: Workers
) -> list[list[Solution]]:
    """[problem, C]. Several C are scored as one expansion, so that they share kernel values."""
    found: list[list[Solution]] = [[] for _ in layouts]
    cells = 1 + sum(duals.starts[-1] - duals.starts[0] for duals in solved)
    for scales in spans(len(solved[0].beta), max(1, _CELLS_AT_ONCE // cells)):
        stacks = [own.stacked(duals, scales) for own, duals in zip(layouts, solved, strict=True)]
        problems = [layout.problem for layout in layouts]
        sums = sums_together([stack for stack, _ in stacks], problems, gram, workers)
        for k, layout in enumerate(layouts):
            found[k] += layout.solutions(solved[k], scales, *stacks[k], sums[k])
    return found


@lru_cache(maxsize=1)
def _pairs_of(n_classes: int) -> Indices:
    return np.column_stack(np.triu_indices(n_classes, 1))


class _Layout:
    """The machines of one problem. Its variables are its rows of some weight, class by class."""

    def __init__(self, problem: Problem, multiclass: str) -> None:
        self.problem, count = problem, problem.n_classes
        self._pairwise = is_pairwise(multiclass, count)
        weights = np.ones(len(problem.rows)) if problem.weights is None else problem.weights
        labels = np.where(weights > 0, problem.targets, count)
        self._sizes = np.bincount(labels, minlength=count + 1)[:count]
        parts = np.array([0, *accumulate(self._sizes.tolist())])
        self._ordered = labels.argsort(kind="stable")[: parts[-1]]
        variables = np.arange(parts[-1])
        if self._pairwise:
            pairs = _pairs_of(count)
        elif count == 2:
            pairs = np.array([[1, 0]])
        else:  # After the classes comes the rest of each.
            rests = [np.delete(variables, slice(*edges)) for edges in pairwise(parts)]
            variables = np.concatenate([variables, *rests])
            parts = np.concatenate([parts, parts[-1] + np.cumsum(parts[-1] - self._sizes)])
            pairs = np.arange(2 * count).reshape(2, count).T.copy()
        self.machines = Machines(
            rows=problem.rows[self._ordered].astype(np.intp, copy=False),
            linear=np.full(len(self._ordered), -1.0),
            weights=weights[self._ordered],
            variables=variables,
            parts=parts,
            pairs=pairs,
            groups=np.arange(len(pairs)) * self._pairwise,
            units=np.ones(len(pairs)),
        )

    def solutions(
        self, duals: Duals, scales: slice, stack: Expansion, n_support: Indices, sums: Sums
    ) -> Iterator[Solution]:
        shape = len(self.problem.queries), self.problem.n_classes, len(n_support)
        steps, converged = duals.steps.sum(axis=1), np.asarray(duals.converged.all(axis=1))
        for k, confidences in enumerate(stack.stacked_confidences(sums, *shape)):
            scale = scales.start + k
            counts = {
                "support": n_support[k],
                "iterations": steps[scale],
                "converged": bool(converged[scale]),
            }
            alone = stack if len(n_support) == 1 else None
            yield Solution(confidences, partial(self._model, duals, scale, alone), counts)

    def _model(self, duals: Duals, scale: int, known: Expansion | None) -> Svm:
        own = known or self.stacked(duals, slice(scale, scale + 1))[0]
        coef = sparse.csr_array(own.coef[2::-1], shape=own.coef.shape)
        status = int(not duals.converged[scale].all())
        return Svm(own.support, coef, own.intercept, own.pairwise, duals.steps[scale], status)

    def stacked(self, duals: Duals, scales: slice) -> tuple[Expansion, Indices]:
        """The machines of these scales in a row, and how many support vectors each scale has."""
        machines, beta, intercept = self.machines, duals.beta[scales], duals.levels[scales, :, 0]
        if not self._pairwise and len(self._sizes) > 2:
            intercept = np.where(self._sizes > 0, intercept, _NEVER)
        layout = beta, duals.starts, machines.pairs, machines.parts, machines.variables
        counts = np.zeros((len(beta), len(self._ordered)), np.intp)
        _transpose(*layout, counts, np.empty(0, np.int32), np.empty(0), False)
        totals = counts.sum(axis=0)
        ends, is_used = totals.cumsum(), totals > 0
        indptr = np.concatenate([[0], ends[is_used]])
        indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1])
        _transpose(*layout, (ends - totals)[None], indices, data, True)
        shape = len(indptr) - 1, intercept.size
        coef = Coef(
            indptr.astype(np.int32 if indptr[-1] < 2**31 else np.intp), indices, data, shape
        )
        stack = Expansion(self._ordered[is_used], coef, intercept.ravel(), self._pairwise)
        return stack, (counts > 0).sum(axis=1)


@compiled_lean
def _transpose(
    beta: Floats,
    starts: Indices,
    pairs: Indices,
    parts: Indices,
    variables: Indices,
    cells: Indices,
    indices: Any,
    data: Floats,
    writes: bool,
) -> None:
    """Count the β that are not 0 in `cells` [scale, variable]. Or, given each variable's first
    cell there, write them to a CSR array [variable, scale and machine].
    """
    for scale in range(len(beta)):
        for machine in range(len(pairs)):
            source = starts[machine]
            for side in range(2):
                part = pairs[machine, side]
                for place in range(parts[part], parts[part + 1]):
                    value, at = beta[scale, source], (0 if writes else scale, variables[place])
                    if writes and value != 0:
                        indices[cells[at]], data[cells[at]] = scale * len(pairs) + machine, value
                    cells[at] += value != 0
                    source += 1
