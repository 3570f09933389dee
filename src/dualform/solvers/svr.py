"""Support vector regression and novelty detection: one machine for each problem.

Each formulation only sets up the solver's linear term, sides and starting point. Its model scores
x as Σᵢ βᵢ·k(xᵢ, x) + b.
"""

import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from dualform.gram.matrix import Gram
from dualform.gram.sums import Coef
from dualform.kernels.tables import Floats, Indices
from dualform.resources import Workers
from dualform.solvers.batch import Batch, Candidate, Problem, Solution
from dualform.solvers.expansion import values_of
from dualform.solvers.nu import filled
from dualform.solvers.smo import Duals, Machines, solve_duals
from dualform.solvers.svm import Svm, portions

_DENSITY_SAMPLE = 64
_CANCELLED = 1e-6  # A share of α + α*, below which α − α* has lost too many digits.


@dataclass(frozen=True)
class Formulation(Candidate):
    """The candidates of a batch differ in C alone."""

    C: float
    tol: float
    max_iter: int

    def pose(
        self, gram: Gram, rows: Indices, targets: Floats, weights: Floats, workers: Workers
    ) -> tuple[Machines, Floats | None]:
        """The machine on rows of positive weight, and its starting β at C = 1 unless that is 0."""
        raise NotImplementedError

    def mend(self, batch: Batch, machine: Machines, costs: list[float], duals: Duals) -> None:
        """Replace those of one machine's solutions that rounding may have spoilt."""


@dataclass(frozen=True)
class EpsilonRegression(Formulation):
    """Minimise ½·βᵀKβ − yᵀβ + ε·Σ(α + α*), with β = α − α*, Σβ = 0 and 0 ≤ α, α* ≤ C·w."""

    epsilon: float

    def pose(
        self, gram: Gram, rows: Indices, targets: Floats, weights: Floats, workers: Workers
    ) -> tuple[Machines, None]:
        linear = [self.epsilon - targets, self.epsilon + targets]
        return _machine(rows, weights, linear, _spread(targets)), None


@dataclass(frozen=True)
class NuRegression(Formulation):
    """The same with ε = 0 and Σα = Σα* = C·ν·Σw/2. The sides' levels are then b + ε and b − ε."""

    nu: float

    def pose(
        self, gram: Gram, rows: Indices, targets: Floats, weights: Floats, workers: Workers
    ) -> tuple[Machines, Floats]:
        total, linear = self.nu * weights.sum() / 2, [-targets, targets]
        # This is the optimum as C tends to 0: the extreme targets lie outside the tube.
        high, low = (filled(weights, total, np.argsort(own, kind="stable")) for own in linear)
        return _machine(rows, weights, linear, _spread(targets), 2), np.concatenate([high, -low])

    def mend(self, batch: Batch, machine: Machines, costs: list[float], duals: Duals) -> None:
        """α and α* cancel only in a tube of width 0, and that needs no constraint on their sums."""
        beta = duals.beta[:, duals.starts[0] : duals.starts[1]]
        net = np.abs(np.add(*np.hsplit(beta, 2))).sum(axis=1)
        if len(lost := np.flatnonzero(net < _CANCELLED * np.abs(beta).sum(axis=1))):
            free, scales = replace(machine, n_sides=1), [costs[k] for k in lost]
            anew = solve_duals(batch.gram, free, scales, self.tol, self.max_iter, batch.resources)
            beta[lost], duals.levels[lost] = anew.beta, anew.levels
            duals.converged[lost] = anew.converged


@dataclass(frozen=True)
class OneClass(Formulation):
    """Minimise ½·βᵀKβ, with 0 ≤ β ≤ w and Σβ = ν·Σw."""

    nu: float

    def pose(
        self, gram: Gram, rows: Indices, targets: Floats, weights: Floats, workers: Workers
    ) -> tuple[Machines, Floats]:
        # Support vectors lie where the rows are thin, so the start goes by a rough density.
        sample = rows[:: max(1, len(rows) // _DENSITY_SAMPLE)]
        count = len(sample)
        ones = Coef(np.arange(count + 1), np.zeros(count, np.int32), np.ones(count), (count, 1))
        order = np.argsort(gram.combine(sample, ones, rows, workers)[0], kind="stable")
        start = filled(weights, self.nu * weights.sum(), order)
        return _machine(rows, weights, [np.zeros(len(rows))], unit=0.0), start


def _spread(targets: Floats) -> float:
    """About the standard deviation, but not swayed by a few extreme targets. It is above 0."""
    distances = np.sort(np.abs(targets - np.sort(targets)[len(targets) // 2]))
    distances = distances[distances > 0]
    if len(distances) == 0:
        return abs(float(targets[0])) or 1.0
    return 1.25 * float(distances.clip(max=100 * distances[len(distances) * 3 // 4]).mean())


def _machine(
    rows: Indices, weights: Floats, linear: list[Floats], unit: float, n_sides: int = 1
) -> Machines:
    """Each row has a variable for each linear term: one on the first side, or one on either."""
    size = len(linear) * len(rows)
    return Machines(
        rows=np.tile(rows, len(linear)).astype(np.intp, copy=False),
        linear=np.concatenate(linear),
        weights=np.tile(weights, len(linear)),
        variables=np.arange(size),
        parts=np.array([0, len(rows), size]),
        pairs=np.array([[0, 1]]),
        groups=np.zeros(1, np.intp),
        units=np.array([unit]),
        n_sides=n_sides,
    )


def solve(batch: Batch) -> None:
    """All folds share one cache of kernel rows, and each C starts from the next smaller one."""
    size = 2 * max(len(each.rows) for each in batch.problems) * len(batch.candidates)
    for own, positions in portions(batch, size):
        _solve_together(own, positions)


def _solve_together(batch: Batch, positions: range) -> None:
    started, first, gram = time.perf_counter(), batch.candidates[0], batch.gram
    costs, workers = sorted({float(each.C) for each in batch.candidates}), batch.resources.workers
    kept, posed = [], []
    for problem in (batch.problems[position] for position in positions):
        weights = np.ones(len(problem.rows)) if problem.weights is None else problem.weights
        kept.append(own := np.flatnonzero(weights))
        targets = problem.targets[own, 0]
        posed.append(first.pose(gram, problem.rows[own], targets, weights[own], workers))
    machines, starts = zip(*posed, strict=True)
    start = None if starts[0] is None else np.concatenate(starts)
    duals = solve_duals(
        gram, Machines.joined(machines), costs, first.tol, first.max_iter, batch.resources, start
    )
    seconds = (time.perf_counter() - started) / len(positions)
    for k, position in enumerate(positions):
        own_duals = duals.of(slice(k, k + 1))
        first.mend(batch, machines[k], costs, own_duals)
        found = _solutions(gram, batch.problems[position], kept[k], own_duals, workers)
        in_order = [found[costs.index(float(each.C))] for each in batch.candidates]
        batch.deliver(position, in_order, seconds, 0.0)


def _solutions(
    gram: Gram, problem: Problem, kept: Indices, duals: Duals, workers: Workers
) -> list[Solution]:
    """One for each C. A row's β is the sum of its variables'."""
    beta = duals.beta[:, duals.starts[0] : duals.starts[1]]
    coef = np.zeros((len(problem.rows), len(beta)))
    coef[kept] = beta.reshape(len(beta), -1, len(kept)).sum(axis=1).T
    intercepts = duals.levels.mean(axis=2)
    values = values_of(gram, problem, coef, workers) + intercepts.T

    def model(scale: int) -> Svm:
        support = np.flatnonzero(coef[:, scale])
        cells = coef[support, scale], np.zeros(len(support), np.intp), np.arange(len(support) + 1)
        column, status = sparse.csr_array(cells, (len(support), 1)), ~duals.converged[scale, 0]
        return Svm(support, column, intercepts[scale], False, duals.steps[scale], int(status))

    return [
        Solution(values[:, [scale]], partial(model, scale), {"converged": converged})
        for scale, converged in enumerate(duals.converged[:, 0].tolist())
    ]
