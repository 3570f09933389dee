"""Overlapping cells of nearby rows, so that the work on a large table is linear in its rows.

A row belongs to the cells of its two nearest centres, and a query is answered by the same two.
Each cell's share is how much nearer its centre is than the third, so answers change smoothly.
"""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np
from scipy import sparse

from dualform.kernels.tables import Floats, Indices
from dualform.resources import check_cancelled, spans

OVERLAP = 2
_ROWS_A_CENTRE, _ROUNDS = 64, 6  # Of k-means, which need not converge.
_TIE = 1e-6  # Centres that are equally near get equal shares.
_DISTANCES = 2**18  # Those that are held at a time.


def choose_centres(coordinates: Any, count: int, random: np.random.Generator) -> Floats:
    """A few rounds of k-means on a sample."""
    sample = coordinates[random.permutation(len(coordinates))[: count * _ROWS_A_CENTRE]]
    centres = sample[:count].astype(np.float64)
    for _ in range(_ROUNDS):
        nearest = _nearest(sample, centres, 1)[0][:, 0]
        members = sparse.csr_array((np.ones(len(sample)), (nearest, np.arange(len(sample)))))
        sizes = members.sum(axis=1)
        is_used = np.flatnonzero(sizes)
        centres[is_used] = (members @ sample)[is_used] / sizes[is_used, None]
    return centres


def by_cell(coordinates: Any, centres: Floats) -> Iterator[tuple[int, Any, Floats]]:
    """Each cell that has any of these rows, with those rows and its share in each one's answer."""
    if len(coordinates) == 1:  # The same answer, in a fifth of the time.
        squares = ((centres - coordinates) ** 2).sum(axis=1)
        nearest = squares.argsort(kind="stable")[: OVERLAP + 1]
        leads = squares[nearest[-1]] - squares[nearest[:-1]] + _TIE
        yield from zip(nearest.tolist(), repeat(slice(None)), (leads / leads.sum())[:, None])
        return
    cells, distances = _nearest(coordinates, centres, OVERLAP + 1)
    shares = distances[:, -1:] - distances[:, :-1] + _TIE
    shares = (shares / shares.sum(axis=1, keepdims=True)).ravel()
    order = np.argsort(cells := cells[:, :-1].ravel(), kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1):
        yield int(cells[own[0]]), own // OVERLAP, shares[own]


def _nearest(coordinates: Any, centres: Floats, count: int) -> tuple[Indices, Floats]:
    """[row, count]: the nearest centres, and their squared distances less the row's own square."""
    cells = np.empty((len(coordinates), count), np.intp)
    found, squares, doubled = np.empty(cells.shape), (centres**2).sum(axis=1), -2 * centres.T
    for part in spans(len(coordinates), max(64, _DISTANCES // len(centres))):
        check_cancelled()
        distances = coordinates[part] @ doubled
        distances += squares
        rows = np.arange(len(distances))
        for k in range(count):
            cells[part, k] = nearest = distances.argmin(axis=1)
            found[part, k], distances[rows, nearest] = distances[rows, nearest], np.inf
    return cells, found
