"""Compiled passes over a matrix of kernel values."""

import numpy as np

from dualform.compiled import compiled
from dualform.kernels.tables import Floats, Indices

_STREAMS = 4  # Rows read side by side, which keeps the memory busy.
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
    """out[m, j] += Σᵢ coef[i, m] · matrix[rows[i], columns[j]], for coef as CSR arrays.

    The terms are added strictly in order. Rising columns are read fastest.
    """
    starts, machines, weights = coef
    buffer, factors = np.empty((_STREAMS, _PANEL)), np.zeros((len(out), _STREAMS))
    wanted, is_wanted = np.empty(len(out), np.intp), np.zeros(len(out), np.bool_)
    last = len(rows) - 1
    for first in range(0, len(columns), _PANEL):
        panel = columns[first : first + _PANEL]
        width = len(panel)
        contiguous = (np.diff(panel) == 1).all()
        for i in range(0, len(rows), _STREAMS):
            count = 0
            for stream in range(min(_STREAMS, len(rows) - i)):
                for cell in range(starts[i + stream], starts[i + stream + 1]):
                    machine = machines[cell]
                    factors[machine, stream] += weights[cell]
                    if not is_wanted[machine]:
                        wanted[count], is_wanted[machine] = machine, True
                        count += 1
            a, b = matrix[rows[i]], matrix[rows[min(i + 1, last)]]
            c, d = matrix[rows[min(i + 2, last)]], matrix[rows[min(i + 3, last)]]
            if contiguous:
                a, b, c, d = a[panel[0] :], b[panel[0] :], c[panel[0] :], d[panel[0] :]
            else:
                for j in range(width):
                    column = np.uintp(panel[j])
                    buffer[0, j], buffer[1, j] = a[column], b[column]
                    buffer[2, j], buffer[3, j] = c[column], d[column]
                a, b, c, d = buffer[0], buffer[1], buffer[2], buffer[3]
            for machine in wanted[:count]:
                sums, own = out[machine, first : first + width], factors[machine]
                wa, wb, wc, wd = own[0], own[1], own[2], own[3]
                for j in range(width):
                    sums[j] = sums[j] + wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
                own[:], is_wanted[machine] = 0.0, False
