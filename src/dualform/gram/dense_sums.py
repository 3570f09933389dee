"""Weighted sums of stored rows, when every row has a weight in every sum."""

import numpy as np

from dualform.compiled import compiled_lean, inner
from dualform.kernels.loops import PANEL
from dualform.kernels.tables import Floats, Indices
from dualform.resources import Workers, spans
from dualform.vectors import (
    Pointer,
    fma,
    lanes,
    lesser,
    load,
    load_double,
    pointers,
    shifted,
    store,
)

_STREAMS = 4  # Rows read side by side, which keeps the memory busy.
_BAND, _CHUNK = 8, 2048  # Rows and columns, whose cells stay in the core's own cache.


def dense_sums(matrix: Floats, rows: Indices, coef: Floats, workers: Workers) -> Floats:
    """coefᵀ·matrix[rows], without the copy of those rows that a matrix product would need."""
    width, weights = matrix.shape[1], np.ascontiguousarray(coef.T)
    out, starts, whole = np.zeros((len(weights), width)), rows * np.intp(width), width & -PANEL
    workers.together(
        lambda part: _add_columns(matrix, starts, weights, part.start, part.stop, out),
        spans(whole, _CHUNK),
    )
    out[:, whole:] = np.einsum("mi,ij->mj", weights, matrix[rows, whole:])  # No whole vectors.
    return out


@compiled_lean
def _add_columns(
    matrix: Floats, starts: Indices, weights: Floats, first: int, stop: int, out: Floats
) -> None:
    values = shifted(pointers(matrix), first)
    for k in range(0, len(starts), _BAND):
        band, n_rows = shifted(pointers(starts), k), lesser(_BAND, len(starts) - k)
        for m in range(len(weights)):
            own = shifted(pointers(weights), m * len(starts) + k)
            sums = shifted(pointers(out), m * out.shape[1] + first)
            add_rows(values, band, own, n_rows, stop - first, sums)


@inner
def add_rows(
    values: Pointer, starts: Pointer, weights: Pointer, n_rows: int, count: int, sums: Pointer
) -> None:
    """sums += Σ weight·row, in float64 and strictly in order."""
    whole = n_rows & -_STREAMS
    for k in range(0, whole, _STREAMS):
        a, b, c, d = starts[k], starts[k + 1], starts[k + 2], starts[k + 3]
        wa, wb, wc, wd = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for j in range(0, count, lanes(sums)):
            total = fma(load_double(values, a + j), wa, load(sums, j))
            total = fma(load_double(values, b + j), wb, total)
            total = fma(load_double(values, c + j), wc, total)
            store(sums, j, fma(load_double(values, d + j), wd, total))
    for k in range(whole, n_rows):
        a, wa = starts[k], weights[k]
        for j in range(0, count, lanes(sums)):
            store(sums, j, fma(load_double(values, a + j), wa, load(sums, j)))
