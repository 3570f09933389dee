"""Dot products of sparse rows, through an inverted index of the columns' points.

The index lists the stored cells of those points by feature, so a row meets only the cells that
share a feature with it. Features are dealt into buckets by their lowest bits, which keeps the
index's size apart from the table's width. It lies in one array of floats:

    a header | each column's offset | the cells' values | their columns | their features | buckets

The header and the last three parts are integers. Within a bucket, the columns rise.

Each function first takes `names`, the source's `features`. That is None for a dense table, whose
loops are therefore compiled without these.
"""

from typing import Any

import numpy as np

from dualform.compiled import inner
from dualform.vectors import Pointer, as_integers, lanes, shifted, spread, store, times_if

OFFSETS = 16  # Where the header ends.
_VALUES, _N_CELLS, _MASK = range(3)  # The header: where the values start, how many, buckets less 1.


def index_cells(row_starts: Any, n_columns: int, repeats: int) -> int:
    """The most room that an index of so many rows takes, each listed up to `repeats` times."""
    longest = int((row_starts[1:] - row_starts[:-1]).max(initial=0))
    return 2 * OFFSETS + n_columns + 4 * min(n_columns * longest, repeats * int(row_starts[-1]))


@inner
def build_index(
    names: Pointer, source: Any, rows: Pointer, count: int, padded: int, index: Pointer
) -> None:
    """A counting sort of the cells of these rows, which become the columns 0, 1, …"""
    starts, n_cells, mask = source.row_starts, 0, 1
    for column in range(padded):
        index[OFFSETS + column] = source.offsets[rows[column]] if column < count else 0.0
        n_cells += starts[rows[column] + 1] - starts[rows[column]] if column < count else 0
    while 2 * mask < n_cells:
        mask += mask + 1
    header, values = as_integers(index), shifted(index, OFFSETS + padded)
    header[_VALUES], header[_N_CELLS], header[_MASK] = OFFSETS + padded, n_cells, mask
    columns = as_integers(shifted(values, n_cells))
    features, edges = shifted(columns, n_cells), shifted(columns, 2 * n_cells)
    for bucket in range(mask + 3):
        edges[bucket] = 0
    for column in range(count):
        for cell in range(starts[rows[column]], starts[rows[column] + 1]):
            edges[(names[cell] & mask) + 2] += 1
    for bucket in range(mask + 1):
        edges[bucket + 2] += edges[bucket + 1]
    for column in range(count):  # This moves each edge from its bucket's start to its end.
        for cell in range(starts[rows[column]], starts[rows[column] + 1]):
            feature = names[cell]
            place = edges[(feature & mask) + 1]
            values[place], columns[place], features[place] = source.table[cell], column, feature
            edges[(feature & mask) + 1] = place + 1


@inner
def add_products(
    names: Pointer, source: Any, row: int, index: Pointer, first: int, count: int, out: Pointer
) -> None:
    """out[c] = ⟨row, column first + c⟩"""
    header = as_integers(index)
    values, n_cells, mask = shifted(index, header[_VALUES]), header[_N_CELLS], header[_MASK]
    columns = as_integers(shifted(values, n_cells))
    features, edges = shifted(columns, n_cells), shifted(columns, 2 * n_cells)
    for c in range(0, count, lanes(out)):
        store(out, c, spread(out, 0.0))
    for cell in range(source.row_starts[row], source.row_starts[row + 1]):
        feature, value = names[cell], source.table[cell]
        place, end = np.intp(edges[feature & mask]), np.intp(edges[(feature & mask) + 1])
        left = end - place if first else 0
        while left:  # Bisect to the first column that is wanted.
            half = (left + 1) >> 1
            place, left = place + half * (columns[place + half - 1] < first), left >> 1
        while place < end and columns[place] < first + count:
            # A feature that only shares the bucket adds 0, which is quicker than a branch.
            out[columns[place] - first] += times_if(
                features[place] == feature, value * values[place]
            )
            place += 1
