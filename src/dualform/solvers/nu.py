"""The ν classifier, in which a share ν of the rows takes the place of the cost C.

Each machine minimises ½·βᵀKβ with 0 ≤ αᵢ ≤ wᵢ, while the α of each side sum to ν·Σw/2 (Schölkopf,
Smola, Williamson and Bartlett, 2000). The levels of the sides are b − ρ and b + ρ. Dividing by the
margin ρ gives the machine that C = 1/ρ would.
"""

from dataclasses import dataclass, replace

import numpy as np

from dualform.kernels.tables import Floats, Indices
from dualform.solvers.batch import Batch, Problem
from dualform.solvers.smo import Duals, Machines, solve_duals
from dualform.solvers.svm import SvmCandidate

_RESOLVED = 50  # A margin is known if its width is so many tolerances, or as many as `tol` asks.


@dataclass(frozen=True)
class NuCandidate(SvmCandidate):
    """C is 1, and the candidates of a batch are all alike."""

    nu: float

    def duals(
        self, batch: Batch, positions: range, machines: Machines, costs: list[float]
    ) -> Duals:
        factors = np.concatenate([_factors_of_sides(batch.problems[k]) for k in positions])
        start = _start(machines, factors, float(self.nu))
        machines = replace(
            machines, linear=np.zeros(len(machines.rows)), units=0 * machines.units, n_sides=2
        )
        duals = solve_duals(
            batch.gram, machines, costs, self.tol, self.max_iter, batch.resources, start
        )
        return _at_unit_margin(duals, np.diff(machines.parts)[machines.pairs] > 0, self.tol)


@dataclass(frozen=True, kw_only=True)
class NuProblem(Problem):
    """`factors` are the class weights, which `weights` include.

    With factors f and g, the α of each side sum to ν·n/(1/f + 1/g), where n is the rows' weight
    without them. So ν still bounds the shares of support vectors and of margin errors.
    """

    factors: Floats


def filled(weights: Floats, total: float, order: Indices) -> Floats:
    """α with this total, made by filling the bounds `weights` in this order."""
    alpha, bounds = np.empty(len(weights)), weights[order]
    alpha[order] = _share(total, np.cumsum(bounds) - bounds, bounds)
    return alpha


def _factors_of_sides(problem: Problem) -> Floats:
    """[machine, side]"""
    assert isinstance(problem, NuProblem)
    classes = np.arange(problem.n_classes)
    pairs = [[1, 0]] if len(classes) == 2 else np.argwhere(classes[:, None] < classes)
    return np.asarray(problem.factors[pairs])


def _start(machines: Machines, factors: Floats, nu: float) -> Floats:
    """Each side's first rows are filled, for all machines at once."""
    sizes, firsts = (a[machines.pairs].ravel() for a in (np.diff(machines.parts), machines.parts))
    sides = np.repeat(np.arange(len(sizes)), sizes)
    places = np.arange(len(sides)) + (firsts - np.cumsum(sizes) + sizes)[sides]
    weights = machines.weights[machines.variables]
    before = np.concatenate(
        [np.cumsum(part) - part for part in np.split(weights, machines.parts[1:-1])]
    )
    sums = np.bincount(sides, weights[places], len(sizes)).reshape(-1, 2)
    factors = np.where(sums > 0, factors, 1.0)
    totals = nu * (sums / factors).sum(axis=1) / (1 / factors).sum(axis=1)
    # A class may be too light for that in an inner fold, or by its factor. It then gives its all.
    totals = np.minimum(totals, sums.min(axis=1))[sides // 2]
    return (1 - 2 * (sides % 2)) * _share(totals, before[places], weights[places])


def _share(total: Floats | float, before: Floats, bounds: Floats) -> Floats:
    """What each bound takes of the total, after those before it, less any rounding error."""
    left, rounding = total - before, 1e-12 * np.minimum(total, bounds)
    return np.where(left > bounds - rounding, bounds, np.where(left > rounding, left, 0.0))


def _at_unit_margin(duals: Duals, has_rows: np.ndarray, asked: float) -> Duals:
    """A margin that is lost in the tolerance means that the classes overlap too much for ν."""
    is_contest, (low, high) = has_rows.all(axis=1), duals.levels[0].T
    tol, resolved = duals.tolerances[0], min(_RESOLVED, 1 / asked)
    margins = np.where(high > low, high - low, tol) / 2
    walkover = 1.0 * has_rows[:, 0] - has_rows[:, 1]
    return duals._replace(
        beta=duals.beta / np.repeat(margins, np.diff(duals.starts)),
        levels=np.where(is_contest, (low + high) / 2 / margins, walkover)[None, :, None],
        converged=duals.converged & (~is_contest | (high - low > resolved * tol)),
    )
