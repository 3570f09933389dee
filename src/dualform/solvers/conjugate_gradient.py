"""Kernel ridge on more rows than can be factorised, by preconditioned conjugate gradients.

A pass makes every kernel value once and holds none. The preconditioner is the Nyström
approximation K ≈ BBᵀ from some of the rows, the landmarks, plus the diagonal that this misses.
"""

from collections.abc import Callable
from itertools import count

import numpy as np
from scipy.linalg import solve_triangular

from dualform.gram.matrix import Gram
from dualform.kernels.base import TILE
from dualform.kernels.tables import Floats, Indices
from dualform.resources import Resources, Workers, check_cancelled, spans
from dualform.solvers.ridge import factorise

_FOLDS = 4
_TOLERANCE, _MOST_PASSES = 0.03, 100
_LANDMARKS, _LANDMARK_BYTES = 1000, 2**29
_TASKS = 8  # Fixed, so that the order of the sums does not depend on the threads.
_JITTER = 1e-6  # Keeps the landmarks' own matrix positive definite.
_TINY = np.finfo(np.float64).tiny


def conjugate_gradients(
    apply: Callable[[Floats, Indices], Floats],
    precondition: Callable[[Floats, Indices], Floats],
    wanted: Floats,
    are_open: Callable[[Floats, Indices, int], np.ndarray],
) -> tuple[Floats, Floats]:
    """Solve Aₖxₖ = wanted[k] for all k in lock-step. Return each x, and wanted less A·x.

    Arrays are [system, row]. Each function takes some systems' vectors and those systems' numbers.
    `are_open` takes their residuals, and also the steps so far, and says which of them go on.
    """
    solution, residual = np.zeros_like(wanted), wanted.copy()
    systems, direction, previous = (
        np.arange(len(wanted)),
        np.zeros_like(wanted),
        np.ones(len(wanted)),
    )
    for steps in count():
        check_cancelled()
        is_open = are_open(residual[systems], systems, steps)
        if not is_open.any():
            break
        own = residual[systems := systems[is_open]]
        preconditioned = precondition(own, systems)
        size = np.vecdot(own, preconditioned) + _TINY
        direction = preconditioned + (size / previous[is_open])[:, None] * direction[is_open]
        change = apply(direction, systems)
        step, previous = (size / (np.vecdot(direction, change) + _TINY))[:, None], size
        solution[systems] += step * direction
        residual[systems] = own - step * change
    return solution, residual


def leave_folds_out(
    gram: Gram, alpha: Floats, targets: Floats, resources: Resources
) -> tuple[Floats, Floats]:
    """a with (K + diag(alpha))a = targets, and each row's scores in a fit without its fold.

    The rows are in random order, and K's diagonal is 1. The fit on all rows and those without
    each fold share their passes, as arrays [row, fit, target]. They end when the residual is 3% of
    the targets, or after 100 passes.
    """
    folds, workers = spans(len(gram), -(-len(gram) // _FOLDS)), resources.workers
    takes_part = np.ones((len(gram), len(folds) + 1, 1))
    for fit, fold in enumerate(folds):
        takes_part[fold, fit] = 0
    precondition = _nystrom_inverses(gram, alpha, folds, resources)
    residual = takes_part * targets[:, None]
    goal, previous = _TOLERANCE * np.linalg.norm(residual), np.ones(residual.shape[1:])
    coef, scores, direction = np.zeros(targets.shape), np.zeros(targets.shape), 0 * residual
    for _ in range(_MOST_PASSES):
        if np.linalg.norm(residual) <= goal:
            break
        preconditioned = takes_part * precondition(residual)
        size = (residual * preconditioned).sum(axis=0) + _TINY
        direction, previous = preconditioned + size / previous * direction, size
        product = _product(gram, direction.reshape(len(gram), -1), workers).reshape(residual.shape)
        change = takes_part * (product + alpha[:, None, None] * direction)
        step = size / ((direction * change).sum(axis=0) + _TINY)
        residual -= step * change
        coef += step[-1] * direction[:, -1]
        for fit, fold in enumerate(folds):
            scores[fold] += step[fit] * product[fold, fit]
    return coef, scores


def preconditioner_bytes(rows: int) -> int:
    """The size of B, unless the budget is smaller."""
    return min(8 * rows * min(rows, _LANDMARKS), _LANDMARK_BYTES)


def _nystrom_inverses(
    gram: Gram, alpha: Floats, folds: list[slice], resources: Resources
) -> Callable[[Floats], Floats]:
    """(BBᵀ + D)⁻¹ = S(I − C(I + CᵀC)⁻¹Cᵀ)S by Woodbury's identity, with S = D^−½ and C = SB.

    Each fit has its own CᵀC, summed over its own rows.
    """
    size, workers = len(gram), resources.workers
    count = max(1, min(preconditioner_bytes(size), resources.budget) // (8 * size))
    landmarks = np.linspace(0, size - 1, count).astype(np.intp)
    root = np.linalg.cholesky(gram.block(landmarks, workers) + _JITTER * np.eye(count))
    whitening, chosen = solve_triangular(root, np.eye(count), lower=True).T, gram.points[landmarks]
    factor, scales = np.empty((size, count)), np.empty((size, 1, 1))

    def fill(part: slice) -> None:
        gram.kernel._fill_checked(gram.points[part], chosen, factor[part])
        rows = factor[part] @ whitening
        scales[part, 0, 0] = (alpha[part] + (1 - (rows**2).sum(axis=1)).clip(0)) ** -0.5
        factor[part] = scales[part, 0] * rows

    workers.map(fill, spans(size, TILE))
    squares = workers.map(lambda fold: factor[fold].T @ factor[fold], folds)
    total = np.sum(squares, axis=0)
    inner = [factorise(own, 1.0, workers) for own in [*(total - own for own in squares), total]]

    def apply(residual: Floats) -> Floats:
        scaled = scales * residual
        small = np.tensordot(factor, scaled, (0, 0))
        solved = np.stack([own.solve(small[:, fit]) for fit, own in enumerate(inner)], axis=1)
        return np.asarray(scales * (scaled - np.tensordot(factor, solved, 1)))

    return apply


def _product(gram: Gram, vectors: Floats, workers: Workers) -> Floats:
    """K·vectors. A tile above the diagonal also serves as its mirror image."""
    panels = [(part, gram.points[part]) for part in spans(len(gram), TILE // 2)]

    def add_up(task: int) -> Floats:
        sums, scratch = np.zeros(vectors.shape), np.empty(TILE * TILE)
        for index in range(task, len(panels), _TASKS):
            check_cancelled()
            rows, left = panels[index]
            for columns, right in panels[index:]:
                tile = scratch[: len(left) * len(right)].reshape(len(left), len(right))
                gram.kernel._fill_checked(left, right, tile)
                sums[rows] += tile @ vectors[columns]
                if columns != rows:
                    sums[columns] += tile.T @ vectors[rows]
        return sums

    return np.asarray(sum(workers.map(add_up, range(_TASKS))))
