"""A Cholesky factorisation in tiles.

LAPACK's threaded one crashes on large matrices, and SciPy's wrappers cannot be interrupted.
Here nearly all the work is general matrix products, each on one thread.
"""

import numpy as np
from scipy.linalg.lapack import dtrtri

from dualform.kernels.tables import Floats
from dualform.resources import Workers, check_cancelled, spans

_SIDE = 256
_TALL = 3 * _SIDE


class Cholesky:
    """A = LLᵀ, in the memory of A, from its lower triangle.

    Raises LinAlgError unless A is positive definite.

    Attributes:
        smallest_pivot: min L[i, i]², which is small when A is nearly singular.
    """

    def __init__(self, matrix: Floats, workers: Workers) -> None:
        self._matrix, self._workers = matrix, workers
        self._blocks = spans(len(matrix), _SIDE)
        self.smallest_pivot = np.inf
        for block in self._blocks:
            self._factor_column(block)

    def _factor_column(self, block: slice) -> None:
        """Below the diagonal goes L. A diagonal block gets the inverse of L's, to multiply by."""
        A, done = self._matrix, slice(0, block.start)

        def factor_corner(_: None) -> None:
            corner = np.linalg.cholesky(A[block, block] - A[block, done] @ A[block, done].T)
            self.smallest_pivot = min(self.smallest_pivot, float(corner.diagonal().min() ** 2))
            A[block, block] = dtrtri(corner, lower=True)[0]

        def eliminate(rows: slice) -> None:
            A[rows, block] = (A[rows, block] - A[rows, done] @ A[block, done].T) @ A[block, block].T

        self._workers.map(factor_corner, [None])
        below = range(block.stop, len(A), _TALL)
        self._workers.map(eliminate, [slice(start, start + _TALL) for start in below])

    def solve(self, targets: Floats) -> Floats:
        """A⁻¹·targets"""

        def substitute(x: Floats) -> Floats:
            A = self._matrix
            for block in self._blocks:
                check_cancelled()
                before = slice(0, block.start)
                x[block] = A[block, block] @ (x[block] - A[block, before] @ x[before])
            for block in reversed(self._blocks):
                check_cancelled()
                before = slice(0, block.start)
                x[block] = A[block, block].T @ x[block]
                x[before] -= A[block, before].T @ x[block]
            return x

        return self._workers.map(substitute, [targets.copy()])[0]

    def into_inverse(self) -> Floats:
        """A⁻¹ = L⁻ᵀL⁻¹, again in the same memory. The factorisation is used up."""
        for count, block in enumerate(self._blocks):
            self._invert_row(block, self._blocks[:count])
        for count, block in enumerate(self._blocks):
            self._square_row(block, self._blocks[: count + 1])
        return self._matrix

    def _invert_row(self, block: slice, columns: list[slice]) -> None:
        A = self._matrix

        def entry(column: slice) -> Floats:
            between = slice(column.start, block.start)
            return -A[block, block] @ (A[block, between] @ A[between, column])

        for column, tile in zip(columns, self._workers.map(entry, columns), strict=True):
            A[block, column] = tile

    def _square_row(self, block: slice, columns: list[slice]) -> None:
        A, below = self._matrix, slice(block.start, None)
        tiles = self._workers.map(lambda column: A[below, block].T @ A[below, column], columns)
        for column, tile in zip(columns, tiles, strict=True):
            A[block, column], A[column, block] = tile, tile.T
