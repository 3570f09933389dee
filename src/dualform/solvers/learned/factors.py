"""Cholesky's factorisation A = LLᵀ of a small float32 matrix, through LAPACK without the GIL.

A matrix may have spare columns on its right. Only its lower triangle is read.
"""

from typing import Any

import numpy as np

from dualform.solvers.lapack import call


def factorise(matrix: Any) -> bool:
    """Put L in the place of A. False if A is not positive definite."""
    return _on_triangle("spotrf", matrix) == 0


def solve(factor: Any, targets: Any) -> Any:
    """A⁻¹ · targets"""
    solved = np.array(targets, np.float32, order="F")
    if len(solved) != len(factor):
        raise ValueError("The targets do not have the matrix's rows.")
    size, status = len(factor), np.zeros(1, np.intc)
    call(
        "lapack", "spotrs", b"U", size, solved.shape[1], factor, _step(factor), solved, size, status
    )
    return solved


def inverse(matrix: Any) -> Any:
    """A⁻¹, whole. A is used up."""
    if not factorise(matrix):
        raise np.linalg.LinAlgError
    _on_triangle("spotri", matrix)
    square = matrix[:, : len(matrix)]
    return np.where(np.tri(len(matrix), dtype=bool), square, square.T)


def last_of_inverse_diagonal(factor: Any, count: int) -> Any:
    """The last cells of diag(A⁻¹). They need only that corner of L, and use it up."""
    corner = factor[len(factor) - count :, len(factor) - count :]
    _on_triangle("strtri", corner, b"N")
    lower = np.tril(corner[:, :count])
    return np.einsum("ij,ij->j", lower, lower)


def _on_triangle(routine: str, matrix: Any, *flags: bytes) -> int:
    """LAPACK reads by columns, so its upper triangle is our lower one."""
    status = np.zeros(1, np.intc)
    call("lapack", routine, b"U", *flags, len(matrix), matrix, _step(matrix), status)
    return int(status[0])


def _step(matrix: Any) -> int:
    """The cells from one row to the next."""
    if matrix.dtype != np.float32 or matrix.strides[1] != 4 or matrix.shape[1] < len(matrix):
        raise TypeError("LAPACK was given a matrix that is not float32 in whole rows.")
    return int(matrix.strides[0] // 4)
