"""The passes over all the variables of one machine that lie between its working sets."""

from typing import NamedTuple

import numpy as np

from dualform.compiled import inner
from dualform.solvers.smo.steps import WorkingSet
from dualform.vectors import (
    Pointer,
    aligned,
    greater,
    if_above,
    lanes,
    larger,
    largest,
    lesser,
    load,
    spread,
    store,
    struct,
)


@struct
class Dual(NamedTuple):
    """The variables of the machine in hand. Those of a shrunken problem follow the others.

    Attributes:
        variable, member: A variable's place among those of all machines, and in the row cache.
        places: For a row of the Gram matrix, its place in the row cache if it has one.
        applied: The β that the residuals stand for.
        checked, doubt: β at the last check of precision, and bounds on the residuals' errors then.
        origin: The variable that one of a shrunken problem is a copy of.
        edges: Where the first side starts, where the second does, and where that ends.
        top, bottom: For each side, the largest residual of a β that can rise, and the smallest of
            one that can fall.
    """

    beta: Pointer
    lower: Pointer
    upper: Pointer
    residual: Pointer
    target: Pointer
    applied: Pointer
    checked: Pointer
    doubt: Pointer
    member: Pointer
    origin: Pointer
    variable: Pointer
    places: Pointer
    edges: Pointer
    top: Pointer
    bottom: Pointer
    spare: Pointer


def new_dual(size: int, rows: int) -> Dual:
    length = (size + size // 2 + 96) & -32
    floats = aligned(8 * length)[: 8 * length].reshape(8, length)
    spare = np.arange(32.0)  # The first lanes count, and the rest is room for vectors.
    edges, (top, bottom) = np.empty(3, np.intp), np.empty((2, 2))
    return Dual(
        *floats, *np.empty((3, length), np.intp), np.zeros(rows, np.intp), edges, top, bottom, spare
    )


@inner
def measure_gap(dual: Dual, n_sides: int) -> float:
    """Set `top` and `bottom`, and return the largest violation, which is their difference."""
    residual, gap = dual.residual, -np.inf
    for side in range(n_sides):
        start, stop = dual.edges[side], dual.edges[side + 3 - n_sides]
        top = depth = spread(residual, -np.inf)
        for v in range(start, stop, lanes(residual)):
            beta = load(dual.beta, v)
            value = if_above(stop - v, load(dual.spare, 0), load(residual, v), np.nan)
            top = larger(if_above(load(dual.upper, v), beta, value, np.nan), top)
            depth = larger(if_above(beta, load(dual.lower, v), value * -1.0, np.nan), depth)
        dual.top[side], dual.bottom[side] = largest(top), -largest(depth)
        gap = greater(gap, dual.top[side] - dual.bottom[side])
    return gap


@inner
def middle(dual: Dual, side: int) -> float:
    """Of `top` and `bottom`, or of those that are finite."""
    top, bottom = dual.top[side], dual.bottom[side]
    if top == -np.inf:
        return bottom if bottom < np.inf else 0.0
    return top / 2 + bottom / 2 if bottom < np.inf else top


@inner
def is_free(dual: Dual, v: int) -> bool:
    return (dual.lower[v] < dual.beta[v]) & (dual.beta[v] < dual.upper[v])


@inner
def side_of(dual: Dual, v: int, n_sides: int) -> int:
    return n_sides - 1 if v >= dual.edges[1] else 0


@inner
def choose(dual: Dual, ws: WorkingSet, size: int, n_sides: int, buckets: int, keep: int) -> int:
    """Replace the working set of `size` variables by the next, and return its size.

    Up to `keep` of its free variables stay, the latest first. The others are dealt into buckets,
    and each bucket sends its worst violator in either direction. That needs no sorting, and gives
    more varied rows than the worst violators overall.
    """
    residual, width, chosen, n_kept = dual.residual, lanes(dual.residual), ws.variables, 0
    for a in range(size):
        v = chosen[a]
        if n_kept < keep and is_free(dual, v):
            ws.members[n_kept], ws.beta[n_kept] = v, residual[v]
            residual[v] = np.nan  # It wins no comparison.
            n_kept += 1
    size = 0
    for side in range(n_sides):
        start, stop = dual.edges[side], dual.edges[side + 3 - n_sides]
        for first in range(start, lesser(start + buckets, stop), width):
            high, low = spread(residual, dual.bottom[side]), spread(residual, dual.top[side])
            riser = faller = spread(residual, -1.0)
            for v in range(first, stop, buckets):
                beta, place = load(dual.beta, v), load(dual.spare, 0) + v
                value = if_above(stop, place, load(residual, v), np.nan)
                rising = if_above(load(dual.upper, v), beta, value, np.nan)
                falling = if_above(beta, load(dual.lower, v), value, np.nan)
                riser, high = if_above(rising, high, place, riser), larger(rising, high)
                faller = if_above(low, falling, place, faller)
                low = if_above(low, falling, falling, low)
            store(dual.spare, 8, riser)
            store(dual.spare, 16, faller)
            for lane in range(width):
                rises, falls = np.intp(dual.spare[8 + lane]), np.intp(dual.spare[16 + lane])
                chosen[size] = rises
                size += rises >= 0  # type: ignore[assignment]
                chosen[size] = falls
                size += falls >= 0 and falls != rises  # type: ignore[assignment]
    for a in range(n_kept):
        chosen[size + a], residual[ws.members[a]] = ws.members[a], ws.beta[a]
    return size + n_kept
