"""A symmetric matrix as QTQᵀ, with Q orthogonal and T tridiagonal.

Adding alpha·I changes only T's diagonal, so one such form solves the systems of every penalty. It
also gives least-squares solutions. It is made in short calls of LAPACK, so that Ctrl-C is heard.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_banded

from dualform.kernels.tables import Floats
from dualform.resources import check_cancelled, spans
from dualform.solvers.lapack import call, require_square
from dualform.solvers.ridge import SINGULAR

_IN_ONE_CALL = 1000  # Rows.
_PANEL, _CELLS_PER_CALL = 32, 2**29  # Each row of a panel reads all the rows that are left.
_PROJECTIONS = 4


class Tridiagonal:
    """The matrix is used up: it keeps the reflectors whose product is Q."""

    def __init__(self, matrix: Floats) -> None:
        require_square(matrix)
        self._matrix, self._largest, size = matrix, matrix.diagonal().max(), len(matrix)
        self._diagonal, beside, self._scalars = np.empty((3, size))
        room, done = np.empty(2 * _PANEL * size), 0
        while (left := size - done) > _IN_ONE_CALL:
            check_cancelled()
            width = max(1, min(_PANEL, _CELLS_PER_CALL // left**2))
            rest, results = matrix[done:, done:], (beside[done:], self._scalars[done:])
            call("lapack", "dlatrd", b"L", left, width, rest, size, *results, room, left)
            update = -1.0, rest[:, width:], size, room[width:], left, 1.0
            call(
                "blas",
                "dsyr2k",
                b"L",
                b"N",
                left - width,
                width,
                *update,
                rest[width:, width:],
                size,
            )
            self._diagonal[done : done + width] = rest.diagonal()[:width]
            done += width
        last = self._diagonal[done:], beside[done:], self._scalars[done:]
        call("lapack", "dsytrd", b"L", left, matrix[done:, done:], size, *last, room, len(room), 0)
        self._beside = beside[:-1]

    def solve(self, alphas: Floats, wanted: Floats) -> Floats:
        """(matrix + alpha·I)⁻¹·column, each with its own alpha. NaN if not positive definite."""
        turned = self._turn(b"T", wanted.T)
        for own, alpha in zip(turned, alphas, strict=True):
            pivots, _, solved, failed = lapack.dptsv(self._diagonal + alpha, self._beside, own)
            is_singular = failed or pivots.min() < SINGULAR * (self._largest + alpha)
            own[:] = np.nan if is_singular else solved
        return self._turn(b"N", turned).T

    def least_squares(self, alpha: float, wanted: Floats) -> Floats:
        """The shortest least-squares solutions. Eigenvalues within rounding of 0 count as 0.

        The real part of (T + iδ)⁻¹ maps an eigenvalue λ to λ/(λ² + δ²), which inverts those well
        above δ. Its imaginary part gives λ²/(λ² + δ²), whose powers remove those below δ.
        """
        sides = self._beside, self._diagonal + alpha, self._beside
        matrix = sparse.diags_array(sides, offsets=(1, 0, -1), shape=self._matrix.shape)
        norm = np.abs(matrix.data).sum(axis=0).max() or 1.0
        delta = max(len(wanted), 100) * np.finfo(float).eps
        bands = matrix.data / norm + np.array([[0], [1j * delta], [0]])

        def invert(vectors: Floats) -> Floats:
            for step in range(2 * _PROJECTIONS + 1):
                check_cancelled()
                solved = solve_banded((1, 1), bands, vectors.astype(complex))
                is_middle = step == _PROJECTIONS
                vectors = solved.real / norm if is_middle else vectors + delta * solved.imag
            return vectors

        turned = self._turn(b"T", wanted.T).T
        solution = invert(turned)
        solution += invert(turned - matrix @ solution)  # This makes the cut at δ much sharper.
        return self._turn(b"N", solution.T).T

    def _turn(self, how: bytes, vectors: Floats) -> Floats:
        """Q times each of the vectors, or Qᵀ if `how` is T."""
        size, out = len(self._matrix), np.array(vectors, np.float64, order="C")
        room = np.empty(2 * _PANEL * (len(out) + 4 * _PANEL))
        for part in spans(len(out), max(1, 8 * _CELLS_PER_CALL // size**2)):
            check_cancelled()
            own, reflectors = out[part], (self._matrix, size, self._scalars)
            shape = size, len(own)
            call(
                "lapack",
                "dormtr",
                b"L",
                b"L",
                how,
                *shape,
                *reflectors,
                own,
                size,
                room,
                len(room),
                0,
            )
        return out
