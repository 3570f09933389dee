"""Compiled passes over a matrix of kernel values."""

import numpy as np

from dualform.compiled import compiled
from dualform.kernels.tables import Floats, Indices

_PANEL = 2048  # Columns at a time, so that the sums of dozens of machines stay in cache.


@compiled
def mirror(tile: Floats, out: Floats, top: int, left: int) -> None:
    """Write a tile and its transpose. On the diagonal, the tile's upper triangle is used."""
    height, width = tile.shape
    for i in range(height):
        source, target = tile[i], out[top + i, left : left + width]
        for j in range(width):
            target[j] = source[j]
    for start in range(0, width, 8):  # One cache line of the tile feeds eight rows of `out`.
        for i in range(height):
            first = max(start, i + 1) if top == left else start
            for j in range(first, min(start + 8, width)):
                out[left + j, top + i] = tile[i, j]


@compiled
def gather(matrix: Floats, rows: Indices, columns: Indices, out: Floats) -> None:
    for i in range(len(rows)):
        source, target = matrix[rows[i]], out[i]
        for j in range(len(columns)):
            target[j] = source[np.uintp(columns[j])]


@compiled
def accumulate(
    matrix: Floats,
    rows: Indices,
    columns: Indices,
    coef: tuple[Indices, Indices, Floats],
    out: Floats,
) -> None:
    """out[m, j] += Σᵢ coef[i, m] · matrix[rows[i], columns[j]], for coef as CSR arrays."""
    starts, machines, weights = coef
    buffer = np.empty(_PANEL)
    for first in range(0, len(columns), _PANEL):
        panel = columns[first : first + _PANEL]
        width = len(panel)
        contiguous = (np.diff(panel) == 1).all()
        for i in range(len(rows)):
            source = matrix[rows[i]]
            if contiguous:
                values = source[panel[0] : panel[0] + width]
            else:
                for j in range(width):
                    buffer[j] = source[np.uintp(panel[j])]
                values = buffer[:width]
            for cell in range(starts[i], starts[i + 1]):
                sums, weight = out[machines[cell], first : first + width], weights[cell]
                for j in range(width):
                    sums[j] += weight * values[j]
