"""The compiled loops that find each query's smallest keys.

Inserting every promising row into a long sorted list would take most of a search. So rows are only
gathered while their key is under a bound. Whenever the room is full, a histogram of the keys lowers
the bound. The few that are left at the end are sorted.
"""

from typing import NamedTuple

import numpy as np

from dualform.compiled import compiled_lean, inner
from dualform.kernels.tables import Floats, Indices
from dualform.vectors import Pointer, greater, lesser, pointers, shifted, struct

TIED = 1e-11  # Keys this close, relatively, differ only by rounding.


@struct
class Gathered(NamedTuple):
    """For each query, `room` cells of `keys` and `positions`, of which the first `sizes` are used.

    They include its best `wanted` so far, and no better key is above its bound. The last three
    arrays are scratch space for one query.
    """

    keys: Pointer
    positions: Pointer
    sizes: Pointer
    bounds: Pointer
    wanted: int
    room: int
    edges: Pointer
    spare_keys: Pointer
    spare_positions: Pointer


def new_gathered(queries: int, count: int) -> Gathered:
    room = 2 * count + 8
    lists = np.empty((queries, room)), np.empty((queries, room), np.intp)
    state = np.zeros(queries, np.intp), np.full(queries, np.finfo(float).max)
    scratch = np.empty(room + 1, np.intp), np.empty(room), np.empty(room, np.intp)
    return Gathered(*lists, *state, count, room, *scratch)


@compiled_lean
def scan(
    matrix: Floats,
    queries: Indices,
    columns: Indices,
    diagonal: Floats,
    their_positions: Indices,
    found: Gathered,
) -> None:
    """Gather from one tile. Its column j has the key diagonal[j] − 2·matrix[query, columns[j]]."""
    for query in range(len(queries)):
        row = shifted(pointers(matrix), matrix.shape[1] * queries[query])
        first, bound = query * found.room, found.bounds[query]
        for j in range(len(columns)):
            key = diagonal[j] - 2 * row[columns[j]]
            if key <= bound:
                cell = first + found.sizes[query]
                found.keys[cell], found.positions[cell] = key, their_positions[j]
                found.sizes[query] += 1
                if found.sizes[query] == found.room:
                    _lower_bound(found, query)
                    if 2 * found.sizes[query] > found.wanted + found.room:  # Too many are tied.
                        _keep_best(found, query)
                    bound = found.bounds[query]


@compiled_lean
def finish(found: Gathered, queries: int) -> None:
    """Leave each query's best at the start of its room, in order."""
    for query in range(queries):
        _keep_best(found, query)


@inner
def _histogram(found: Gathered, keys: Pointer, size: int) -> tuple[float, float]:
    """Set edges[b] to the number of keys before bin b. Return the least key, and bins per unit."""
    low, high = np.inf, -np.inf
    for k in range(size):
        low, high, found.edges[k + 1] = lesser(keys[k], low), greater(keys[k], high), 0
    found.edges[0], density = 0, size / (high - low)
    for k in range(size):
        found.edges[_bin(keys[k], low, density, size) + 1] += 1
    for k in range(size):
        found.edges[k + 1] += found.edges[k]
    return low, density


@inner
def _bin(key: float, low: float, density: float, size: int) -> np.intp:
    return np.intp(lesser((key - low) * density, size - 1.0))  # NaN gives the last.


@inner
def _lower_bound(found: Gathered, query: int) -> None:
    """Drop the keys beyond the bin that holds the last of the best."""
    keys, positions = (
        shifted(found.keys, query * found.room),
        shifted(found.positions, query * found.room),
    )
    low, density = _histogram(found, keys, found.room)
    bins = kept = 0
    while found.edges[bins] < found.wanted:
        bins += 1
    bound = lesser(_with_slack(low + (bins + 0.01) / density), found.bounds[query])
    for k in range(found.room):
        key = keys[kept] = keys[k]
        positions[kept] = positions[k]
        kept += key <= bound
    found.sizes[query], found.bounds[query] = kept, bound


@inner
def _keep_best(found: Gathered, query: int) -> None:
    """Sorting by bins first leaves each insertion little to move."""
    keys, positions = (
        shifted(found.keys, query * found.room),
        shifted(found.positions, query * found.room),
    )
    size, count = found.sizes[query], found.wanted
    low, density = _histogram(found, keys, size)
    for k in range(size):
        own = _bin(keys[k], low, density, size)
        found.spare_keys[found.edges[own]] = keys[k]
        found.spare_positions[found.edges[own]] = positions[k]
        found.edges[own] += 1
    for k in range(size, count):
        keys[k], positions[k] = np.inf, 0
    for k in range(size):
        _insert(
            keys, positions, lesser(k, count), count, found.spare_keys[k], found.spare_positions[k]
        )
    found.sizes[query] = lesser(size, count)
    found.bounds[query] = lesser(_with_slack(keys[count - 1]), found.bounds[query])


@compiled_lean
def pick(
    listed_keys: Floats,
    listed_rows: Indices,
    queries: Indices,
    their_positions: Indices,
    keys: Floats,
    positions: Indices,
) -> None:
    """From each query's sorted list, take the best of the rows that have a position."""
    count = keys.shape[1]
    for query in range(len(queries)):
        best, size = shifted(pointers(keys), count * query), 0
        for j in range(listed_keys.shape[1]):
            key = listed_keys[queries[query], j]
            if key > _with_slack(best[count - 1]):
                break
            position = their_positions[listed_rows[queries[query], j]]
            if position >= 0:
                _insert(
                    best, shifted(pointers(positions), count * query), size, count, key, position
                )
                size = lesser(size + 1, count)


@inner
def _insert(
    best: Pointer, found: Pointer, size: int, count: int, key: float, position: int
) -> None:
    """Into a sorted list of `size`, which has room for `count`. Ties go by position."""
    slack, place = TIED * abs(key), size
    while place > 0 and (
        key + slack < best[place - 1]
        or (key - slack <= best[place - 1] and position < found[place - 1])
    ):
        place -= 1
        if place + 1 < count:
            best[place + 1], found[place + 1] = best[place], found[place]
    if place < count:
        best[place], found[place] = key, position


@inner
def _with_slack(key: float) -> float:
    return key + 2 * TIED * abs(key)
