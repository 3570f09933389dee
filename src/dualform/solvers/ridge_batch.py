"""Kernel ridge: solve (K + alpha·W⁻¹)a = y, where W holds the rows' weights.

A classifier's targets are ±1, with a column for each class. Each penalty and target of a problem is
a column of its coefficients, NaN until it is solved. These routes are tried in turn, and each takes
the columns for which it is the cheapest:

1. One partial factorisation for all folds and penalties (`ridge_together`).
2. One inverse for all folds, if they are many.
3. One tridiagonal form for all penalties, if they are many.
4. A Cholesky factorisation for each. If that fails, a regressor gets least squares.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from dualform.errors import InputError
from dualform.gram.matrix import Gram, matrix_bytes
from dualform.kernels.tables import Floats
from dualform.resources import Resources, Workers, check_cancelled
from dualform.solvers.batch import Batch, Candidate, Problem, Solution
from dualform.solvers.expansion import Expansion, machine_table, values_of
from dualform.solvers.lapack import factor_in_place
from dualform.solvers.ridge import SINGULAR, Inverse, factorise, inverse_pays, not_definite
from dualform.solvers.ridge_together import solve_together
from dualform.solvers.tridiagonal import Tridiagonal

_MANY_PENALTIES = 7  # A tridiagonal form costs about as much as so many factorisations.
# Rows. A call of LAPACK cannot be interrupted and has one thread, so larger systems go in tiles.
_LARGEST_ALONE, _LARGEST_SIDE_BY_SIDE = 1200, 4000


@dataclass(frozen=True)
class RidgeCandidate(Candidate):
    """The candidates of a batch differ in alpha alone, which is one number or one a target."""

    alpha: float | Floats
    fit_intercept: bool


def solve(batch: Batch) -> None:
    """A regressor's fit that needed least squares has not converged."""
    started, gram, has_intercept = (
        time.perf_counter(),
        batch.gram,
        batch.candidates[0].fit_intercept,
    )
    n_classes = max(each.n_classes for each in batch.problems)
    n_targets = n_classes - (n_classes == 2) or batch.problems[0].targets.shape[1]
    alphas = np.array([np.broadcast_to(each.alpha, n_targets) for each in batch.candidates], float)
    # An intercept needs the solution for a column of ones, under each of a candidate's penalties.
    n_ones = has_intercept * (1 if (alphas == alphas[:, :1]).all() else n_targets)
    alphas = np.hstack([alphas, alphas[:, :n_ones]])
    posed = [_posed(each, n_targets, n_ones) for each in batch.problems]
    problems, centres = [problem for problem, _ in posed], [centre for _, centre in posed]
    sizes = [len(problem.rows) for problem in problems]
    # An inverse costs the same for any number of classes, where each adds to a step's products.
    if (
        n_classes > 2
        and np.ptp(alphas) == 0
        and inverse_pays(gram, sizes, alphas.min(), batch.resources)
    ):
        coefs = [np.full((size, alphas.size), np.nan) for size in sizes]
    else:
        coefs = solve_together(gram, problems, alphas.ravel(), batch.resources)
    largest = _LARGEST_ALONE if len(problems) == 1 else _LARGEST_SIDE_BY_SIDE
    left, shared = set(range(len(problems))), (time.perf_counter() - started) / len(problems)

    def finish(k: int, share: Resources, spent: float = 0.0, spent_together: float = 0.0) -> None:
        started, problem = time.perf_counter(), problems[k]
        in_tiles = len(problem.rows) > largest
        singular = _fill_directly(gram, problem, alphas.ravel(), coefs[k], in_tiles, share.workers)
        coef, for_ones = np.split(coefs[k].reshape(-1, *alphas.shape), [n_targets], axis=2)
        intercepts = np.zeros(coef.shape[1:])  # [candidate, target]
        if has_intercept:  # With G = (K + alpha·W⁻¹)⁻¹, a = Gy − b·G1 sums to 0.
            intercepts = coef.sum(axis=0) / for_ones.sum(axis=0)
            coef, intercepts = coef - for_ones * intercepts, intercepts + centres[k]
        values = values_of(gram, problem, coef.reshape(len(coef), -1), share.workers)
        values = values.reshape(len(values), *intercepts.shape) + intercepts
        solutions = [
            _solution(problem, values[:, c], coef[:, c], intercepts[c], not own.any())
            for c, own in enumerate(singular.reshape(alphas.shape))
        ]
        left.remove(k)
        batch.deliver(k, solutions, spent + time.perf_counter() - started, shared + spent_together)

    if len(problems) > 1:
        _fill_from_inverses(gram, problems, alphas.ravel(), coefs, batch.resources, finish)
    need = matrix_bytes(max(map(len, coefs))) * (1 + (len(alphas) >= _MANY_PENALTIES))
    batch.resources.side_by_side(finish, sorted(left), need)


def _posed(problem: Problem, n_targets: int, n_ones: int) -> tuple[Problem, Floats]:
    """With the columns that are solved for as its targets, and what was subtracted from them."""
    targets = problem.targets
    if problem.n_classes:  # A fold that lacks a class has a column of zeros to spare.
        signs = machine_table("ovr", problem.n_classes)[1]
        targets = np.pad(signs, ((0, 0), (0, n_targets - signs.shape[1])))[targets]
    centre = np.average(targets, axis=0, weights=problem.weights) if n_ones else np.zeros(n_targets)
    columns = np.hstack([targets - centre, np.ones((len(targets), n_ones))])
    return replace(problem, targets=columns), centre


def _solution(
    problem: Problem, values: Floats, coef: Floats, intercept: Floats, converged: bool
) -> Solution:
    if not problem.n_classes:
        return Solution(values, partial(_model, coef, intercept), {"converged": converged})
    own = slice(1 if problem.n_classes == 2 else problem.n_classes)
    scores = values[:, own] * ([-1, 1] if problem.n_classes == 2 else 1)
    return Solution(scores, partial(_model, coef[:, own], intercept[own]), {"support": len(coef)})


def _model(coef: Floats, intercept: Floats) -> Expansion:
    return Expansion(np.arange(len(coef)), sparse.csr_array(coef), intercept, False)


def _fill_from_inverses(
    gram: Gram,
    problems: list[Problem],
    alphas: Floats,
    coefs: list[Floats],
    resources: Resources,
    finish: Callable[[int, Resources, float, float], None],
) -> None:
    """Finish each problem as soon as it is whole, with its own and its shared seconds."""
    if any(problem.weights is not None for problem in problems):
        return
    seconds = np.zeros((len(problems), 2))

    def fill(inverse: Inverse, columns: np.ndarray, k: int, share: Resources) -> None:
        check_cancelled()
        started, wanted = time.perf_counter(), problems[k].targets.take(columns, 1, mode="wrap")
        coefs[k][:, columns] = inverse.without_others(problems[k].rows, wanted, share.workers)
        seconds[k, 0] += time.perf_counter() - started
        if not np.isnan(coefs[k][0]).any():
            finish(k, share, *seconds[k])

    spare = resources.less(matrix_bytes(len(gram)))
    for alpha in np.unique(alphas):
        started, columns = time.perf_counter(), np.flatnonzero(alphas == alpha)
        left = [k for k, coef in enumerate(coefs) if np.isnan(coef[0, columns]).any()]
        sizes = [len(coefs[k]) for k in left]
        if not (left and inverse_pays(gram, sizes, alpha, resources)):
            continue
        try:
            task = partial(fill, Inverse(gram, alpha, resources.workers), columns)
        except InputError:  # The kernel is indefinite, which a refit can deal with.
            continue
        seconds[left, 1] += (time.perf_counter() - started) / len(left)
        spare.side_by_side(task, left, matrix_bytes(len(gram) - min(sizes)))
        del task  # The next inverse needs its memory.


def _fill_directly(
    gram: Gram, problem: Problem, alphas: Floats, coef: Floats, in_tiles: bool, workers: Workers
) -> np.ndarray:
    """Return which columns were singular.

    With S = √W, a = Sz and (SKS + alpha·I)z = Sy, which allows a weight of 0.
    """
    roots = np.ones((1, 1)) if problem.weights is None else np.sqrt(problem.weights)[:, None]
    wanted = roots * problem.targets.take(np.arange(len(alphas)), axis=1, mode="wrap")

    def scaled_block() -> Floats:
        matrix = gram.block(problem.rows, workers)
        if problem.weights is not None:
            matrix *= roots
            matrix *= roots.T
        return matrix

    def fill(_: None) -> None:
        left = np.isnan(coef[0])
        if len(set(alphas[left])) >= _MANY_PENALTIES and 2 < len(coef) <= _LARGEST_SIDE_BY_SIDE:
            coef[:, left] = roots * Tridiagonal(scaled_block()).solve(alphas[left], wanted[:, left])
        for alpha in set(alphas[np.isnan(coef[0])]):
            check_cancelled()
            own = alphas == alpha
            solved = _by_cholesky(scaled_block(), alpha, wanted[:, own], in_tiles, workers)
            if solved is None and problem.n_classes:
                raise not_definite(alpha, gram.diagonal(workers)[problem.rows].max())
            if solved is None:
                solved = Tridiagonal(scaled_block()).least_squares(alpha, wanted[:, own])
                singular[own] = True
            coef[:, own] = roots * solved

    singular = np.zeros(len(alphas), bool)
    workers.map(fill, [None])  # Inside `map`, BLAS has one thread.
    return singular


def _by_cholesky(
    matrix: Floats, alpha: float, wanted: Floats, in_tiles: bool, workers: Workers
) -> Floats | None:
    """None unless matrix + alpha·I is positive definite to working precision."""
    if in_tiles:
        with suppress(InputError):
            return factorise(matrix, alpha, workers).solve(wanted)
        return None
    matrix.flat[:: len(matrix) + 1] += alpha
    largest = matrix.diagonal().max()
    if not factor_in_place(matrix) or matrix.diagonal().min() ** 2 < SINGULAR * largest:
        return None
    return np.asarray(lapack.dpotrs(matrix.T, wanted, lower=True)[0])
