"""The compiled parts of SMO: choosing a working set, solving on it, and updating every row.

The problem and its symbols are stated in `smo`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dualform.compiled import compiled, compiled_sum
from dualform.gram.rows import RowView
from dualform.kernels.tables import Floats, Indices

CONVERGED, STALLED, PAUSED, ROWS_MISSING = range(4)

_CAPACITY = 1024  # The largest working set.
_FEWEST_NEWCOMERS = 64
_LANES = 16  # Working sets are padded to whole vectors.
_STAGGER = 8  # Rows of a block that lay a power of two apart would evict each other.
_PLACE = _CAPACITY - 1  # The low bits of a key hold a place in the working set.
_REDUCTION = 0.3  # A round ends when its gap has shrunk by this factor.
_STEPS_PER_ROUND = 20_000
_ROUNDING = 1e-15  # A curvature under this share of K[i, i] + K[j, j] is noise.
_TINY = 1e-300


class Dual(NamedTuple):
    """One machine: β, its bounds, the residuals y − Kβ, and the diagonal of K.

    `carried` marks the rows that stay in the next working set if they are free.
    """

    beta: Floats
    lower: Floats
    upper: Floats
    residual: Floats
    diagonal: Floats
    carried: NDArray[np.bool_]


@compiled
def run_rounds(
    dual: Dual, view: RowView, tol: float, steps_left: int, work: int
) -> tuple[int, int, Indices]:
    """Run rounds while their rows are in view, for about `work` operations.

    Returns why it stopped, the steps taken, and the working set that was next.
    """
    steps, sums = 0, np.empty(view.values.shape[1])
    while True:
        top, bottom = extremes(dual)
        if not top - bottom >= tol:
            return CONVERGED, steps, np.empty(0, np.intp)
        if work <= 0 or steps >= steps_left:
            return PAUSED, steps, np.empty(0, np.intp)
        chosen = choose_working_set(dual, top, bottom)
        if view.slots[chosen].min() < 0:
            return ROWS_MISSING, steps, chosen
        block = read_block(view, chosen, np.empty((0, 0)))
        taken, moved, changes = optimise(dual, chosen, block, tol, steps_left - steps)
        steps += taken
        if len(moved) == 0:
            return STALLED, steps, chosen
        for start, stop in view.runs:
            sums[start:stop] = 0.0
        add_rows(view, moved, changes, sums)
        for row in range(len(dual.residual)):
            dual.residual[row] -= sums[np.uintp(view.columns[row])]
        work -= taken * len(chosen) + (len(moved) + 32) * len(sums)


@compiled
def extremes(dual: Dual) -> tuple[float, float]:
    """The largest residual of a β that can rise, and the smallest of one that can fall."""
    beta, lower, upper, residual = dual[:4]
    top, bottom = _ordered(-np.inf), _ordered(np.inf)
    for row in range(len(beta)):
        value = residual[row]
        top = max(top, _ordered(value if beta[row] < upper[row] else -np.inf))
        bottom = min(bottom, _ordered(value if beta[row] > lower[row] else np.inf))
    return _unordered(top), _unordered(bottom)


@compiled_sum
def intercept(dual: Dual) -> tuple[float, int]:
    """The mean residual of the free rows and their number, or the middle of the allowed range."""
    beta, lower, upper, residual = dual[:4]
    total, count = 0.0, 0
    for row in range(len(beta)):
        free, value = (lower[row] < beta[row]) & (beta[row] < upper[row]), residual[row]
        total += value if free else 0.0
        count += free
    if count:
        return total / count, count
    top, bottom = extremes(dual)
    return top / 2 + bottom / 2, 0


@compiled
def choose_working_set(dual: Dual, top: float, bottom: float) -> Indices:
    """The free rows, and the worst violators on either side of the intercept.

    Rows that rest at a bound and violate nothing are left out, which is SMO's shrinking. Free
    rows that are too many to keep compete with the rest. Such sets can undo each other's work
    for thousands of rounds, so a round's newcomers stay for the next.
    """
    beta, lower, upper, residual = dual[:4]
    size, carried = len(beta), dual.carried
    if size <= _FEWEST_NEWCOMERS:
        return np.arange(size)
    level, n_free = intercept(dual)
    level = min(max(level, bottom), top)
    # Long rows are made most quickly in large batches, and beside them a block costs little.
    places = min(max(size // 24, _FEWEST_NEWCOMERS), _CAPACITY // 2)
    keeps_free = n_free <= min(3 * places, _CAPACITY - places)
    staying, rising, falling = np.empty((3, size + 1), np.intp)
    n_staying = n_rising = n_falling = 0
    for row in range(size):
        can_rise, can_fall = beta[row] < upper[row], beta[row] > lower[row]
        stays = (keeps_free | carried[row]) & can_rise & can_fall
        rises = can_rise & (residual[row] >= level) & ~stays
        staying[n_staying] = rising[n_rising] = falling[n_falling] = row
        n_staying += stays
        n_rising += rises
        n_falling += can_fall & (residual[row] <= level) & ~stays & ~rises
    to_rise = min(n_rising, max(places // 2, places - n_falling))
    to_fall = min(n_falling, places - to_rise)
    chosen = np.concatenate(
        (
            staying[:n_staying],
            _largest(rising[:n_rising], residual, 1.0, to_rise),
            _largest(falling[:n_falling], residual, -1.0, to_fall),
        )
    )
    carried[:] = False
    carried[chosen[n_staying:]] = True
    return chosen


@compiled
def _largest(rows: Indices, residual: Floats, sign: float, count: int) -> Indices:
    """The `count` rows with the largest sign·residual, by bisection on the values' bits."""
    if count >= len(rows):
        return rows
    keys = np.empty(len(rows), np.int64)
    for place in range(len(rows)):
        keys[place] = _ordered(sign * residual[rows[place]]) >> 1
    low, high, above = keys.min() - 1, keys.max(), 0  # At most `count` keys are above `high`.
    while high - low > 1 and above < count:
        middle, found = low + (high - low) // 2, 0
        for place in range(len(keys)):
            found += keys[place] > middle
        if found <= count:
            high, above = middle, found
        else:
            low = middle
    ties, taken = count - above, 0
    for place in range(len(rows)):
        tied = (keys[place] == high) & (ties > 0)
        rows[taken] = rows[place]
        taken += (keys[place] > high) | tied
        ties -= tied
    return rows[:taken]


@compiled
def optimise(
    dual: Dual, chosen: Indices, block: Floats, tol: float, steps_left: int
) -> tuple[int, Indices, Floats]:
    """SMO on the chosen rows, whose kernel values are in `block`.

    Writes their β, but not their residuals. Returns the steps, the rows that moved, and how far.
    """
    size, width = len(chosen), block.shape[1] - _STAGGER
    beta, lower, upper = dual.beta[chosen], dual.lower[chosen], dual.upper[chosen]
    residual, diagonal = np.zeros(width), np.ones(width)
    # Infinity bars a row from rising or falling, without a branch in the loops.
    no_rise, no_fall = np.full(width, np.inf), np.full(width, np.inf)
    for a in range(size):
        # Only differences count, and a large common part would crowd them out of the keys.
        residual[a] = dual.residual[chosen[a]] - dual.residual[chosen[0]]
        diagonal[a] = dual.diagonal[chosen[a]]
        no_rise[a] = 0.0 if beta[a] < upper[a] else np.inf
        no_fall[a] = 0.0 if beta[a] > lower[a] else np.inf

    i = _step_and_lead(residual, no_rise, 0.0, diagonal, diagonal)
    steps, goal = 0, 0.0
    while steps < min(steps_left, _STEPS_PER_ROUND) and i < size and no_rise[i] == 0:
        j, gap = _best_partner(residual, no_fall, diagonal, block[i], i)
        if steps == 0:
            goal = max(_REDUCTION * gap, 0.9 * tol)
        if not gap >= goal or j >= size or no_fall[j] != 0:
            break
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        curvature = _curvature(diagonal[i], diagonal[j], block[i, j])
        step = min((residual[i] - residual[j]) / curvature, room_i, room_j)
        beta[i] = upper[i] if step == room_i else min(beta[i] + step, upper[i])
        beta[j] = lower[j] if step == room_j else max(beta[j] - step, lower[j])
        for a in (i, j):
            no_rise[a] = 0.0 if beta[a] < upper[a] else np.inf
            no_fall[a] = 0.0 if beta[a] > lower[a] else np.inf
        i = _step_and_lead(residual, no_rise, step, block[i], block[j])
        steps += 1

    moved, changes, count = np.empty(size, np.intp), np.empty(size), 0
    for a in range(size):
        moved[count], changes[count] = chosen[a], beta[a] - dual.beta[chosen[a]]
        count += changes[count] != 0
        dual.beta[chosen[a]] = beta[a]
    return steps, moved[:count], changes[:count]


@compiled
def read_block(view: RowView, chosen: Indices, fresh: Floats) -> Floats:
    """K among the chosen rows, padded. `fresh` is K among those that are not in view.

    Scattered reads are the dearest part of a round, so one triangle is read and mirrored.
    """
    size, slots, columns = len(chosen), view.slots[chosen], view.columns[chosen]
    block = np.empty((size, -(-size // _LANES) * _LANES + _STAGGER))
    places_in_fresh = np.cumsum(slots < 0) - 1
    for a in range(size):
        target = block[a]
        if slots[a] >= 0:
            source = view.values[slots[a]]
            for b in range(a + 1):
                target[b] = source[np.uintp(columns[b])]
            continue
        for b in range(a + 1):
            if slots[b] >= 0:
                target[b] = view.values[slots[b], columns[a]]
            else:
                target[b] = fresh[places_in_fresh[a], places_in_fresh[b]]
    for a in range(size):
        target = block[a]
        for b in range(np.uintp(a + 1), np.uintp(size)):
            target[b] = block[b, a]
        target[size:] = 0.0
    return block


@compiled
def _step_and_lead(
    residual: Floats, no_rise: Floats, step: float, risen: Floats, fallen: Floats
) -> int:
    """Apply a step to the residuals, and find the largest one whose β can rise.

    A search for the place of a maximum does not vectorise. A maximum of integers does, so each
    key is a value's bits with its place in the lowest of them.
    """
    best = _ordered(-np.inf)
    for a in range(len(residual)):
        value = residual[a] - step * (risen[a] - fallen[a])
        residual[a] = value
        best = max(best, _ordered(value - no_rise[a]) & ~_PLACE | a)
    return best & _PLACE


@compiled
def _best_partner(
    residual: Floats, no_fall: Floats, diagonal: Floats, row: Floats, i: int
) -> tuple[int, float]:
    """The row whose fall gains most beside the rise of row i, and the largest violation."""
    lead, own, best, gap = residual[i], diagonal[i], 0, 0
    for a in range(len(residual)):
        slope = lead - residual[a] - no_fall[a]
        gain = slope * abs(slope) / _curvature(own, diagonal[a], row[a])
        best = max(best, _bits(gain) & ~_PLACE | a)  # A negative float is a negative integer.
        gap = max(gap, _bits(slope))
    return best & _PLACE, _unordered(gap)


@compiled
def _curvature(first: float, second: float, between: float) -> float:
    curvature = (first - between) + (second - between)
    floor = _ROUNDING * abs(first + second) + _TINY
    return curvature if curvature > floor else floor


@compiled
def add_rows(view: RowView, rows: Indices, weights: Floats, sums: Floats) -> None:
    """sums += Σ weight · kernel row, strictly in order, so that batches do not change a bit."""
    values, slots, _, runs = view
    whole = len(rows) - len(rows) % 4
    for k in range(0, whole, 4):  # Four streams at once keep the memory busy.
        wa, wb, wc, wd = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for run in range(len(runs)):
            start, stop = runs[run, 0], runs[run, 1]
            a, b = values[slots[rows[k]], start:stop], values[slots[rows[k + 1]], start:stop]
            c, d = values[slots[rows[k + 2]], start:stop], values[slots[rows[k + 3]], start:stop]
            out = sums[start:stop]
            for j in range(len(out)):
                out[j] = out[j] + wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
    for k in range(whole, len(rows)):
        weight = weights[k]
        for run in range(len(runs)):
            start, stop = runs[run, 0], runs[run, 1]
            a, out = values[slots[rows[k]], start:stop], sums[start:stop]
            for j in range(len(out)):
                out[j] += weight * a[j]


@compiled
def _bits(value: float) -> int:
    return np.float64(value).view(np.int64)  # type: ignore[return-value]


@compiled
def _ordered(value: float) -> int:
    """An integer that sorts as the float does."""
    bits = _bits(value)
    return bits ^ ((bits >> 63) & 0x7FFF_FFFF_FFFF_FFFF)


@compiled
def _unordered(key: int) -> float:
    return np.int64(key ^ ((key >> 63) & 0x7FFF_FFFF_FFFF_FFFF)).view(np.float64)
