"""Preconditioned conjugate gradients, for several systems at once."""

from collections.abc import Callable
from itertools import count

import numpy as np

from dualform.kernels.tables import Floats, Indices
from dualform.resources import check_cancelled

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
