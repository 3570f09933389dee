"""The two forms in which rows reach a kernel: a float64 array or a float64 CSR matrix."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dualform.lazy import cached_property

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Table: TypeAlias = Any  # Floats or scipy.sparse.csr_array

# BLAS on the zeros too beats a sparse product down to about this share of non-zero cells.
_DENSE_SHARE = 0.05


def as_table(X: Any) -> Table:
    """Convert without changing X. Integers become floats here, so that no product wraps."""
    if not sparse.issparse(X):
        return np.require(X, np.float64, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
    table = sparse.csr_array(X, dtype=np.float64, copy=True)
    table.check_format()  # SciPy does not look at the indices of a table that it is handed.
    table.sum_duplicates()
    dense_is_faster = table.nnz >= _DENSE_SHARE * table.shape[0] * table.shape[1]
    return table.toarray() if dense_is_faster else table


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view. Numba compiles a loop once more for each mix of writable arguments."""
    view = array.view()
    view.flags.writeable = False
    return view


class Rows:
    """A table with its squared row norms, which are computed once however many tiles use them."""

    def __init__(self, table: Table) -> None:
        is_laid_out = table.format == "csr" if sparse.issparse(table) else table.flags.c_contiguous
        if not (is_laid_out and table.dtype == np.float64):  # Compiled loops take nothing else.
            table = as_table(table)
        self.is_sparse = sparse.issparse(table)
        self.table = table if self.is_sparse else read_only(table)
        self._centred: tuple[Any, ...] = (None,)

    def __len__(self) -> int:
        return int(self.table.shape[0])

    def __getitem__(self, index: slice | Indices) -> "Rows":
        part = Rows(self.table[index])
        part.squared_norms = self.squared_norms[index]
        return part

    def centred(self, used: Any) -> tuple[Any, Floats]:
        """A dense table in float32 about the mean of its `used` rows, and its squared norms.

        `used` is a mask, or True. The last answer is kept, since a search asks for each width.
        """
        key, known = np.asarray(used).tobytes(), self._centred
        if known[0] != key:
            short = np.empty(self.table.shape, np.float32)
            centre = (self.table if used is True else self.table[used]).mean(axis=0)
            np.subtract(self.table, centre, out=short, casting="same_kind")
            known = self._centred = key, short, np.einsum("ij,ij->i", short, short, dtype=float)
        return known[1], known[2]

    @cached_property
    def squared_norms(self) -> Floats:
        return squared_norms(self.table)

    @cached_property
    def by_feature(self) -> Any:
        """A sparse table as CSC, with the indices that compiled loops take."""
        table = sparse.csc_array(self.table)
        table.indptr, table.indices = table.indptr.astype(np.intp), table.indices.astype(np.intp)
        return table


def squared_norms(table: Table) -> Floats:
    if sparse.issparse(table):
        rows = np.repeat(np.arange(table.shape[0]), np.diff(table.indptr))
        with np.errstate(over="ignore"):
            return np.asarray(np.bincount(rows, table.data**2, table.shape[0]), np.float64)
    return np.asarray(np.einsum("ij,ij->i", table, table))
