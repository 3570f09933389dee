"""SciPy's BLAS and LAPACK, called so that threads can run them side by side.

SciPy's own wrappers hold the GIL, and copy a block of a larger matrix. Fortran reads a contiguous
array as its transpose, so its lower triangle is the upper one here.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np

from dualform.compiled import cython_address
from dualform.kernels.tables import Floats


def factor_in_place(matrix: Floats) -> bool:
    """Put Cholesky's L in the upper triangle, as Lᵀ. False if it is not positive definite."""
    require_square(matrix)
    call("lapack", "dpotrf", b"L", len(matrix), matrix, len(matrix), status := np.zeros(1, np.intc))
    return bool(status[0] == 0)


def require_square(matrix: Floats) -> None:
    if not (
        matrix.flags.carray and matrix.dtype == np.float64 and matrix.shape[0] == matrix.shape[1]
    ):
        raise TypeError("LAPACK was given a matrix that is not square, contiguous and float64.")


def call(library: str, name: str, *arguments: Any) -> None:
    """Every argument goes by reference. An array stands for the address of its first cell."""
    arrays = [np.asarray(each, np.intc if isinstance(each, int) else None) for each in arguments]
    _routine(library, name, len(arrays))(*(each.ctypes.data for each in arrays))


@cache
def _routine(library: str, name: str, n_arguments: int) -> Any:
    address = cython_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)
