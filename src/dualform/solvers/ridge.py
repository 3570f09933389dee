"""The algebra of kernel ridge: factorising K + alpha·I, and fits that leave rows out."""

import numpy as np

from dualform.errors import InputError
from dualform.gram.dense_sums import dense_sums
from dualform.gram.matrix import Gram, matrix_bytes
from dualform.gram.tiles import gather
from dualform.kernels.base import TILE
from dualform.kernels.tables import Floats, Indices, read_only
from dualform.resources import Resources, Workers, spans
from dualform.solvers.cholesky import Cholesky

SINGULAR = 1e-13  # A pivot this small beside the diagonal is mostly rounding error.
_WELL_CONDITIONED = 1e9  # Up to this trace(K)/alpha, an explicit inverse keeps enough digits.


def inverse_pays(gram: Gram, sizes: list[int], alpha: float, resources: Resources) -> bool:
    """Whether one inverse and the small solves cost fewer operations than fits of these sizes."""
    total = len(gram)
    return bool(
        3 * total**3 + sum((total - size) ** 3 for size in sizes) < sum(size**3 for size in sizes)
        and matrix_bytes(total) + matrix_bytes(total - min(sizes)) <= resources.budget
        and gram.diagonal(resources.workers).sum() <= _WELL_CONDITIONED * alpha
    )


class Inverse:
    """P = (K + alpha·I)⁻¹, which maps the targets of all rows to their coefficients."""

    def __init__(self, gram: Gram, alpha: float, workers: Workers) -> None:
        matrix = gram.block(np.arange(len(gram)), workers)
        self._matrix = read_only(factorise(matrix, alpha, workers).into_inverse())

    def without_others(self, rows: Indices, targets: Floats, workers: Workers) -> Floats:
        """The hold-out identity: the coefficients a of a fit on `rows` alone.

        Training on all rows gives a = PY. The rows H outside this fit are given the targets
        that make their coefficients 0, Y[H] = −P[H, H]⁻¹·P[H, rows]·Y[rows]. They then have no
        effect, so the model is the one fitted without them, and Y[H] is its scores for them.
        """
        everything = np.arange(len(self._matrix))
        held_out = np.setdiff1d(everything, rows)
        completed = np.zeros((len(everything), targets.shape[1]))
        completed[rows] = targets
        corner, product = np.zeros((len(held_out), len(held_out))), np.zeros(completed.shape[::-1])
        for part in spans(len(held_out), TILE // 2):  # Only the lower triangle is factorised.
            gather(self._matrix, held_out[part], held_out[: part.stop], corner[part])

        def add_to_product(some: Indices) -> None:
            product[:] += dense_sums(self._matrix, some, completed[some], workers)

        add_to_product(rows)
        completed[held_out] = -Cholesky(corner, workers).solve(product.T[held_out])
        add_to_product(held_out)
        return product.T[rows]


def factorise(matrix: Floats, alpha: float | Floats, workers: Workers) -> Cholesky:
    """Of matrix + alpha·I, in the memory of `matrix`. Each row may have its own alpha."""
    matrix[np.diag_indices(len(matrix))] += alpha
    largest = matrix.diagonal().max()
    try:
        factors = Cholesky(matrix, workers)
    except np.linalg.LinAlgError:
        factors = None
    if factors is None or factors.smallest_pivot < SINGULAR * largest:
        raise not_definite(float(np.min(alpha)), largest)
    return factors


def not_definite(alpha: float, largest: float) -> InputError:
    return InputError(
        f"K + alpha·I is not positive definite to working precision: alpha is {alpha:g} and kernel "
        f"values reach {largest:.3g}. Scale the features or raise alpha, and check that the kernel "
        "is positive semi-definite."
    )
