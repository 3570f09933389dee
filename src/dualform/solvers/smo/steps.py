"""Sequential minimal optimisation (SMO) on a working set, whose rows of K are at hand.

A step raises the β with the largest residual, and lowers by as much the one that gains most: the
second-order rule of Fan, Chen and Lin (2005). Both are found only roughly, which costs few steps
and makes each much quicker. β is float64, and all else here has the block's precision.
"""

from typing import NamedTuple

import numpy as np

from dualform.compiled import inner
from dualform.gram.cache import RowCache, fetch_rows, row_length
from dualform.vectors import (
    Pointer,
    aligned,
    fma,
    greater,
    if_above,
    keyed,
    lanes,
    larger,
    largest,
    lesser,
    load,
    place_of_largest,
    roughly_over_root,
    shifted,
    spread,
    store,
    struct,
)

PLACES, MOST_PLACES = 2**11, 2**13  # The more places a key tells apart, the rougher its value.
_AT_BOUND = 1e-12  # A β that ends within this share of its way from a bound has reached it.
_FLAT = 1e-9  # For `reach`, a pair's curvature is at least this share of its kernel values.


@struct
class WorkingSet(NamedTuple):
    """The variables in play. Each has a seat, which is its place in a row of K.

    Attributes:
        marks: Under 1 where β can rise, over −1 where it can fall, and NaN on an empty seat. The
            lowest bits hold the place among the `variables`. Keys take them on, so ties go by
            place and no result depends on the seating. Each side has a row of `length`.
        seats: The seat of each of the `variables`.
        counting: 0, 1, 2, …
        reach: One number: the most that a step has closed the gap between its two variables.
    """

    variables: Pointer
    members: Pointer
    seats: Pointer
    counting: Pointer
    beta: Pointer
    lower: Pointer
    upper: Pointer
    residual: Pointer
    diagonal: Pointer
    marks: Pointer
    reach: Pointer
    length: int
    last_bit: float
    huge: float
    rounding: float
    tiny: float


def new_working_set(seats: int, dtype: np.dtype) -> WorkingSet:
    length = (seats + 63 & -32) + 16
    cells = aligned(4 * length, dtype)
    limits = (2**-23, 1e20, 1e-7, 1e-20) if dtype == np.float32 else (2**-52, 1e140, 1e-15, 1e-300)
    return WorkingSet(
        *np.empty((3, length), np.intp),
        np.arange(length),
        *np.empty((3, length)),
        *(cells, cells[length:], cells[2 * length :], np.empty(1), length, *limits),
    )


@inner
def clear_seats(ws: WorkingSet, size: int, n_sides: int) -> None:
    for a in range(0, size, lanes(ws.residual)):
        store(ws.residual, a, spread(ws.residual, 0.0))
        store(ws.diagonal, a, spread(ws.residual, 0.0))
        for side in range(n_sides):
            store(ws.marks, side * ws.length + a, spread(ws.marks, np.nan))


@inner
def mark(ws: WorkingSet, place: int, can_rise: bool, can_fall: bool) -> float:
    size = (0.25 if can_fall else -2.0) if can_rise else (2.0 if can_fall else np.nan)
    return size * (1 + place * ws.last_bit)


@inner
def take_steps(
    ws: WorkingSet, count: int, cache: RowCache, in_block: bool, sides: int, goal: float, limit: int
) -> int:
    """Step until the gap is under `goal`, and count the steps. Two sides take turns.

    The seats of the `count` variables are those of the cache's block, or else of its whole rows.
    """
    beta, lower, upper, residual, diagonal = ws.beta, ws.lower, ws.upper, ws.residual, ws.diagonal
    size = count if in_block else cache.head.size
    width, never, length = lanes(residual), spread(residual, -ws.huge), row_length(size)
    values, slots = (cache.block, ws.counting) if in_block else (cache.values, cache.slots)
    steps, side, idle, step, centre, risen, fallen = 0, 0, 0, 0.0, 0.0, diagonal, diagonal
    mask = (PLACES if count <= PLACES else MOST_PLACES) - 1
    while steps < limit and idle < sides:
        side = sides - 1 - side
        marks = shifted(ws.marks, side * ws.length)

        # Apply the last step to the residuals, and find the largest whose β can rise.
        best, factor = never, spread(residual, step)
        for a in range(0, size, width):
            value = fma(load(fallen, a) - load(risen, a), factor, load(residual, a))
            own_marks = load(marks, a)
            store(residual, a, value)
            best = larger(
                keyed(if_above(1.0, own_marks, value - centre, never), own_marks, mask), best
            )
        place_i = lesser(place_of_largest(best, mask), count - 1)
        i = ws.seats[place_i]
        if slots[i] < 0:
            fetch_rows(cache, i, i)

        # The gain of a pair is slope² / curvature.
        risen, lead = shifted(values, slots[i] * length), spread(residual, residual[i])
        own, floor = diagonal[i], ws.rounding * abs(diagonal[i]) + ws.tiny
        best, gap = never, spread(residual, 0.0)
        for a in range(0, size, width):
            own_marks = load(marks, a)
            slope = if_above(own_marks, -1.0, lead - load(residual, a), never)
            curvature = larger(fma(load(risen, a), -2.0, load(diagonal, a) + own), floor)
            best = larger(keyed(roughly_over_root(slope, curvature), own_marks, mask), best)
            gap = larger(slope, gap)
        place_j = lesser(place_of_largest(best, mask), count - 1)
        j = ws.seats[place_j]

        rise = np.float64(residual[i] - residual[j])
        if not (largest(gap) >= goal and rise > 0 and marks[i] < 1 and marks[j] > -1):
            step, idle = 0.0, idle + 1
            continue
        if slots[j] < 0:
            fetch_rows(cache, i, j)
        fallen = shifted(values, slots[j] * length)
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        bend = (own - risen[j]) + (diagonal[j] - risen[j])
        step = lesser(rise / greater(bend, floor), lesser(room_i, room_j))
        ws.reach[0] = greater(step * greater(bend, _FLAT * abs(own)), ws.reach[0])
        stays_i = room_i - step > _AT_BOUND * (abs(beta[i]) + step)
        stays_j = room_j - step > _AT_BOUND * (abs(beta[j]) + step)
        beta[i] = beta[i] + step if stays_i else upper[i]
        beta[j] = beta[j] - step if stays_j else lower[j]
        marks[i], marks[j] = mark(ws, place_i, stays_i, True), mark(ws, place_j, True, stays_j)
        # Only differences count, and a large common part would crowd them out of the keys.
        centre = np.float64(residual[j]) if sides == 1 else 0.0
        steps, idle = steps + 1, 0
    return steps
