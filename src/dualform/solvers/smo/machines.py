"""The compiled loop over groups, machines, scales and rounds.

It is a state machine, so that it can stop between any two moves: to let Ctrl-C in, or to have
Python feed the row cache. Each phase is a function that returns the next one. A phase may post a
job for the cache, which is done before the next phase starts.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dualform.compiled import compiled_lean, inner
from dualform.gram.cache import (
    RowCache,
    Scratch,
    open_cache,
    post_block,
    post_exact_sums,
    post_sums,
    reserve,
    row_length,
    take_chunks,
)
from dualform.kernels.loops import SPARSE_PRODUCT, STORED, diagonal_value, pack, padded
from dualform.solvers.smo.rounds import Dual, choose, is_free, measure_gap, middle, side_of
from dualform.solvers.smo.steps import (
    MOST_PLACES,
    PLACES,
    WorkingSet,
    clear_seats,
    mark,
    take_steps,
)
from dualform.vectors import Pointer, atomic_add, greater, lesser, shifted, struct

UNSOLVED, CONVERGED, UNFINISHED = range(3)  # A machine at one scale.
FINISHED, PAUSED, HUNGRY = range(3)  # Why the loop returned.
_LOAD, _CATCH_UP, _CHOOSE, _BLOCK, _STEP, _APPLY, _UPDATE, _CHECK, _JUDGE = range(9)

_LEAST_STEP_LIMIT, _STEPS_PER_VARIABLE = 10_000_000, 100
_STOP, _AIM = 0.95, 0.9  # Shares of the tolerance: the gap that ends the rounds, and their aim.
_DOUBT = 0.25  # The share of the tolerance that float32 may have moved a residual by.
_STRIKES = 4  # So often may float32 be found wrong by more than that.
_RISK = 0.5  # It is not tried if one β could move a residual by so many units.
_REACHES = 10  # A machine's scale is at most so many times the reach of one step.
_ORDINARY = 100  # A scale from 1 to this counts as 1, so that `tol` is as strict as LIBSVM's.
_NO_MARGIN = 1e-4  # A margin under this share of that reach is not resolved any further.
_ROUNDING = 1e-14  # A gap under this share of the residuals' level is rounding error.

# These shape the path to the optimum, and so the time, but not the stopping rule.
_ALL_AT_ONCE = 192  # Up to so many variables are one working set.
_PER_BUCKET, _FEWEST_BUCKETS, _MOST_BUCKETS = 48, 48, 256  # Each sends two variables to a set.
_REDUCTION = 0.1  # A round, or a shrunken problem, is over when the gap falls to this share.
_STEPS_PER_MEMBER = 20  # Or when it has taken so many steps for each variable of its set.
_OPENING_STEPS = 6  # For each variable, at most.
_SHORT_ROWS = 256  # A sparse table under this width opens on whole rows up to a larger size.
_WORTH_SHRINKING, _ROUNDS_PER_SHRINK = 3000, 4

_COUNTS = (
    *("phase", "turn", "last_turn", "machine", "scale"),  # Where the loop is.
    *("size", "set_size", "cursor", "n_doubted"),  # Variables: all, and those of a job.
    "is_opening",  # Whether the working set is the whole machine, on whole rows.
    *("steps", "step_limit", "next_check", "strikes", "time", "rework"),  # On this scale.
    *("start", "stop", "border", "is_shrunk", "next_shrink"),  # The members in play.
)
PROGRESS = np.dtype(
    [(n, np.intp) for n in _COUNTS] + [(n, float) for n in ("gap", "goal", "until", "tol", "risk")]
)


@struct
class Job(NamedTuple):
    """What all threads share. `Machines` and `Duals` explain most of it.

    The machines of a group are `order[groups[g] : groups[g + 1]]`, and `queue` counts the groups
    that have been taken. `reach` is each machine's, as in `WorkingSet`.
    """

    rows: Pointer
    linear: Pointer
    weights: Pointer
    ceilings: Pointer
    variables: Pointer
    parts: Pointer
    pairs: Pointer
    order: Pointer
    groups: Pointer
    queue: Pointer
    scales: Pointer
    roughness: Pointer
    units: Pointer
    reach: Pointer
    tolerances: Pointer
    starts: Pointer
    beta: Pointer
    levels: Pointer
    steps: Pointer
    status: Pointer
    n_groups: int
    n_machines: int
    n_scales: int
    n_sides: int
    largest_set: int
    max_steps: int
    tol: float
    is_single: bool


@compiled_lean
def advance(
    job: Job,
    now: Any,
    dual: Dual,
    ws: WorkingSet,
    cache: RowCache,
    scratch: Scratch,
    time: int,
    patience: int,
) -> int:
    """Work for about `time` nanoseconds. With `patience`, only help another thread's cache."""
    while True:
        time = take_chunks(cache, scratch, time, patience)
        if time <= 0 or patience:
            return PAUSED
        phase, now.time = now.phase, 100
        if phase == _LOAD:
            now.turn += 1
            if now.turn >= now.last_turn and not _open_group(job, now, dual, cache):
                return FINISHED
            phase = _load(job, now, dual, cache)
        elif phase == _CATCH_UP:
            phase = _catch_up(job, now, dual, ws)
        elif phase == _CHOOSE:
            phase = _choose(job, now, dual, ws, cache)
        elif phase == _STEP:
            phase = _step(job, now, dual, ws, cache)
        elif phase == _UPDATE:
            for v in range(dual.edges[0], dual.edges[2]):
                dual.residual[v] -= cache.sums[dual.member[v]]
            phase = _CATCH_UP if now.cursor >= 0 else _CHOOSE
        elif phase == _CHECK:
            phase = _check(job, now, dual, cache)
        elif phase == _JUDGE:
            phase = _judge(job, now, dual, cache.sums)
        else:
            for a in range(now.set_size):
                ws.members[a] = dual.member[ws.variables[a]]
            if cache.is_fed and reserve(cache, ws.members, now.set_size):
                return HUNGRY
            if phase == _BLOCK:
                post_block(cache, ws.members, now.set_size)
                phase = _STEP
            else:
                phase = _apply(job, now, dual, ws, cache)
        now.phase, time = phase, time - now.time


@inner
def _open_group(job: Job, now: Any, dual: Dual, cache: RowCache) -> bool:
    """Take the next group, if one is left, and make all its rows the members of the cache."""
    group, size = atomic_add(job.queue, 1), 0
    if group >= job.n_groups:
        return False
    now.turn, now.last_turn = job.groups[group], job.groups[group + 1]
    for k in range(2 * now.turn, 2 * now.last_turn):
        part = job.pairs[2 * job.order[k >> 1] + (k & 1)]
        for place in range(job.parts[part], job.parts[part + 1]):
            row = job.rows[job.variables[place]]
            if dual.places[row] >= size or cache.members[dual.places[row]] != row:
                dual.places[row], cache.members[size] = size, row
                size += 1
    now.start, now.stop = 0, size
    open_cache(cache, size)
    return True


@inner
def _load(job: Job, now: Any, dual: Dual, cache: RowCache) -> int:
    """Take up a machine at its first unsolved scale, from the β that is recorded there."""
    now.machine, now.scale, size = job.order[now.turn], 0, 0
    while job.status[_cell(job, now)] != UNSOLVED:
        now.scale += 1
        if now.scale == job.n_scales:
            return _LOAD
    start = _record_of(job, now)
    for side in range(2):
        part, dual.edges[side] = job.pairs[2 * now.machine + side], size
        for place in range(job.parts[part], job.parts[part + 1]):
            own = dual.variable[size] = job.variables[place]
            dual.target[size] = dual.residual[size] = (2 * side - 1) * job.linear[own]
            dual.member[size], dual.beta[size] = dual.places[job.rows[own]], start[size]
            dual.applied[size] = dual.checked[size] = dual.doubt[size] = 0.0
            size += 1
    dual.edges[2] = now.size = size
    # A row that is made alone costs more than one of a strip, which shows on a wide, dense table.
    largest = 0 if cache.gathers else PLACES // 2
    is_sparse = cache.source.term == SPARSE_PRODUCT
    if is_sparse or cache.source.term == STORED:
        largest = MOST_PLACES if is_sparse and cache.source.width < _SHORT_ROWS else PLACES
    now.is_opening = not cache.is_fed and _ALL_AT_ONCE < size <= largest
    limit = greater(_LEAST_STEP_LIMIT, _STEPS_PER_VARIABLE * size)
    now.step_limit = limit if job.max_steps < 0 else job.max_steps
    return _set_scale(job, now, dual, 1.0)


@inner
def _set_scale(job: Job, now: Any, dual: Dual, factor: float) -> int:
    """Set the bounds, and multiply β by a factor, which is 1 or that by which they grow."""
    scale, risk = job.scales[now.scale], 0.0
    for v in range(now.size):
        own, sign = dual.variable[v], 1.0 if v < dual.edges[1] else -1.0
        bound, roughness = scale * job.weights[own], job.roughness[job.rows[own]]
        bound = bound if bound < np.inf else job.ceilings[own]
        if factor != 1:
            alpha = sign * dual.beta[v]
            alpha = bound if alpha == dual.upper[v] - dual.lower[v] else alpha * factor
            dual.beta[v] = dual.applied[v] = dual.checked[v] = sign * lesser(alpha, bound)
            dual.residual[v] = dual.target[v] - factor * (dual.target[v] - dual.residual[v])
            dual.doubt[v] *= factor
        dual.lower[v], dual.upper[v] = lesser(sign * bound, 0.0), greater(sign * bound, 0.0)
        risk = greater(bound * roughness * roughness, risk)
    now.steps, now.strikes, now.rework, now.cursor = job.steps[_cell(job, now)], 0, 0, 0
    now.next_check, now.next_shrink = _next_check(now), _ROUNDS_PER_SHRINK
    now.time += 20 * now.size
    now.risk = risk
    if risk > _RISK * _nominal_scale(job, now):
        _record(job, now, dual, UNSOLVED)
        return _LOAD
    return _CATCH_UP


@inner
def _catch_up(job: Job, now: Any, dual: Dual, ws: WorkingSet) -> int:
    """List the next variables whose β the residuals do not reflect yet."""
    count, v = 0, now.cursor
    while v < now.size and count < job.largest_set:
        ws.variables[count] = v
        count += dual.beta[v] != dual.applied[v]
        v += 1
    now.set_size, now.cursor = count, v if count else -1
    if count:
        return _APPLY
    _list_free(job, now, dual, ws)
    return _CHOOSE


@inner
def _list_free(job: Job, now: Any, dual: Dual, ws: WorkingSet) -> None:
    count = 0
    for v in range(dual.edges[0], dual.edges[2]):
        if count < job.largest_set and is_free(dual, v):
            ws.variables[count] = v
            count += 1
    now.set_size = count


@inner
def _choose(job: Job, now: Any, dual: Dual, ws: WorkingSet, cache: RowCache) -> int:
    """End the rounds, or shrink the problem, or choose the next working set."""
    size, gap = dual.edges[2] - dual.edges[0], measure_gap(dual, job.n_sides)
    now.gap, now.time, now.next_shrink = gap, now.time + 3 * size, now.next_shrink - 1
    now.tol = _tolerance(job, now, dual)
    is_violated = gap >= (now.until if now.is_shrunk else _STOP * now.tol)
    if is_violated and gap < 2 * now.risk and 10 * now.tol < job.tol * _nominal_scale(job, now):
        now.strikes = _STRIKES + 1  # Its scale has turned out too fine for float32.
    if (
        not is_violated
        or now.strikes > _STRIKES
        or now.steps >= lesser(now.step_limit, now.next_check)
    ):
        return _unshrink(now, dual, cache.head.size) if now.is_shrunk else _CHECK
    if now.next_shrink <= 0 and size >= _WORTH_SHRINKING and not (now.is_shrunk or cache.gathers):
        now.until = greater(gap * _REDUCTION, _STOP * now.tol)
        now.next_shrink = _ROUNDS_PER_SHRINK
        if _shrink(job, now, dual, cache):
            _list_free(job, now, dual, ws)
            return _CHOOSE
    if now.is_opening or size <= lesser(_ALL_AT_ONCE, job.largest_set):
        for a in range(size):
            ws.variables[a] = dual.edges[0] + a
        now.set_size, now.goal = size, gap * 4e-4  # The keys resolve no more than this.
        return _STEP if now.is_opening else _BLOCK
    buckets = lesser(greater(now.size // _PER_BUCKET, _FEWEST_BUCKETS), _MOST_BUCKETS)
    buckets = (lesser(buckets, job.largest_set >> 2) // job.n_sides + 7) & -8
    # Free variables that move again and again settle sooner if they stay in the set together.
    keep = buckets + np.intp(0.1 * math.sqrt(now.rework)) if now.rework > 0 else 0
    keep = lesser(keep, job.largest_set - 2 * job.n_sides * buckets)
    now.set_size = choose(dual, ws, now.set_size, job.n_sides, buckets, keep)
    now.goal = gap * _REDUCTION
    return _BLOCK


@inner
def _tolerance(job: Job, now: Any, dual: Dual) -> float:
    """`tol` times the machine's own scale, which the package's docstring defines."""
    unit, reach, level = job.units[now.machine], job.reach[now.machine], middle(dual, 0)
    reach = reach if reach else greater(now.gap, 0.0)  # No step has been taken yet.
    if unit == 0:
        margin = abs(level) if job.n_sides == 1 else (middle(dual, 1) - level) / 2
        unit = lesser(greater(margin, lesser(_NO_MARGIN * reach, 1.0)), reach)
    tolerance = job.tol * lesser(_tempered(unit), _REACHES * reach)
    return greater(tolerance, greater(_ROUNDING * abs(level), 1e-300))


@inner
def _nominal_scale(job: Job, now: Any) -> float:
    """The machine's scale, as far as it is known before any step."""
    return _tempered(job.units[now.machine]) if job.units[now.machine] else 1.0


@inner
def _tempered(scale: float) -> float:
    return lesser(scale, greater(scale / _ORDINARY, 1.0))


@inner
def _step(job: Job, now: Any, dual: Dual, ws: WorkingSet, cache: RowCache) -> int:
    """Seat the working set, and take its steps."""
    size, in_block, source = now.set_size, not now.is_opening, cache.source
    seats, now.is_opening = size if in_block else cache.head.size, False
    clear_seats(ws, seats, job.n_sides)
    for place in range(size):
        v = ws.variables[place]
        a = ws.seats[place] = place if in_block else dual.member[v]
        if in_block:
            ws.diagonal[a] = cache.block[a * row_length(size) + a]
        elif 0 <= ws.members[a] < place and ws.seats[ws.members[a]] == a:
            now.set_size = 0  # Two variables have one row, and cannot share its seat.
            return _CHOOSE
        else:
            ws.diagonal[a] = diagonal_value(source, cache.members[a])
            ws.members[a] = place
        side, beta = side_of(dual, v, job.n_sides), dual.beta[v]
        ws.beta[a], ws.lower[a], ws.upper[a] = beta, dual.lower[v], dual.upper[v]
        ws.residual[a] = dual.residual[v] - middle(dual, side)
        ws.marks[side * ws.length + a] = mark(ws, place, beta < ws.upper[a], beta > ws.lower[a])
    limit = _STEPS_PER_MEMBER * size + 100 if in_block else _OPENING_STEPS * size
    limit, goal = lesser(limit, now.step_limit - now.steps), greater(now.goal, _AIM * now.tol)
    ws.reach[0] = job.reach[now.machine]
    steps = take_steps(ws, size, cache, in_block, job.n_sides, goal, limit)
    job.reach[now.machine] = ws.reach[0]
    for place in range(size):
        dual.beta[ws.variables[place]] = ws.beta[ws.seats[place]]
    now.steps += steps
    now.time += steps * (90 + (seats >> 1)) + 30 * size
    if in_block:
        return _APPLY
    now.cursor = 0
    return _CATCH_UP


@inner
def _apply(job: Job, now: Any, dual: Dual, ws: WorkingSet, cache: RowCache) -> int:
    """Have the kernel rows of the variables that moved summed, to update the residuals by."""
    count = fresh = 0
    for a in range(now.set_size):
        v = ws.variables[a]
        ws.members[count], cache.weights[count] = dual.member[v], dual.beta[v] - dual.applied[v]
        moved = dual.beta[v] != dual.applied[v]
        count, fresh = count + moved, fresh + (moved & (dual.applied[v] == dual.checked[v]))
        dual.applied[v] = dual.beta[v]
    if count:
        post_sums(cache, ws.members, count, now.start, now.stop)
        # Kernel values spent on variables that had moved before, less those spent on new ones.
        now.rework += (count - 2 * fresh) * (dual.edges[2] - dual.edges[0])
        return _UPDATE
    if now.is_shrunk:  # Rounding leaves no step. The whole problem may have one.
        now.next_shrink = 2**40
        return _unshrink(now, dual, cache.head.size)
    now.strikes += (_STRIKES + 1) * job.is_single
    return _CHECK


@inner
def _shrink(job: Job, now: Any, dual: Dual, cache: RowCache) -> bool:
    """Copy the variables that may yet move into a problem of their own, if they are few."""
    first, start, count, border = padded(now.size), padded(cache.head.size), 0, 0
    for v in range(now.size):
        side, beta, residual = side_of(dual, v, job.n_sides), dual.beta[v], dual.residual[v]
        may_rise = (beta < dual.upper[v]) & (residual > dual.bottom[side])
        if may_rise | (beta > dual.lower[v]) & (residual < dual.top[side]):
            if 2 * count >= now.size:
                return False
            copy = first + count
            dual.origin[copy], dual.member[copy] = v, start + count
            dual.beta[copy] = dual.applied[copy] = beta
            dual.checked[copy] = dual.checked[v]
            dual.lower[copy], dual.upper[copy] = dual.lower[v], dual.upper[v]
            dual.residual[copy] = residual
            cache.members[start + count] = cache.members[dual.member[v]]
            count, border = count + 1, border + (v < dual.edges[1])
    panels = shifted(cache.panels, start * (cache.source.width + 1))
    pack(cache.source, shifted(cache.members, start), count, panels)
    now.is_shrunk, now.border, now.start, now.stop = True, dual.edges[1], start, start + count
    dual.edges[0], dual.edges[1], dual.edges[2] = first, first + border, first + count
    return True


@inner
def _unshrink(now: Any, dual: Dual, n_members: int) -> int:
    for copy in range(dual.edges[0], dual.edges[2]):
        dual.beta[dual.origin[copy]] = dual.beta[copy]
    dual.edges[0], dual.edges[1], dual.edges[2] = 0, now.border, now.size
    now.is_shrunk, now.start, now.stop, now.cursor = False, 0, n_members, 0
    return _CATCH_UP


@inner
def _check(job: Job, now: Any, dual: Dual, cache: RowCache) -> int:
    """Bound each residual's error, and have those that it could turn into violators made anew."""
    drift, n_rows, count = 0.0, 0, 0
    for v in range(now.size):
        row = cache.rows[n_rows] = cache.members[dual.member[v]]
        drift += job.roughness[row] * abs(dual.beta[v] - dual.checked[v])
        dual.checked[v] = cache.weights[n_rows] = dual.beta[v]
        n_rows += dual.beta[v] != 0
    for v in range(now.size):
        row, side = cache.members[dual.member[v]], side_of(dual, v, job.n_sides)
        doubt = dual.doubt[v] = dual.doubt[v] + job.roughness[row] * drift
        beta, residual, top, bottom = (
            dual.beta[v],
            dual.residual[v],
            dual.top[side],
            dual.bottom[side],
        )
        may_rise = (beta < dual.upper[v]) & (residual + doubt >= lesser(top, bottom))
        may_fall = (beta > dual.lower[v]) & (residual - doubt <= greater(top, bottom))
        dual.origin[count], cache.columns[count] = v, row
        count += (doubt > _DOUBT * now.tol) & (may_rise | may_fall)
    now.n_doubted = count
    if count:
        post_exact_sums(cache, n_rows, count)
    return _JUDGE


@inner
def _judge(job: Job, now: Any, dual: Dual, sums: Pointer) -> int:
    """Carry on, hand the machine over to float64, or record it and go to the next scale."""
    error, is_due = 0.0, now.next_check <= now.steps < now.step_limit
    for k in range(now.n_doubted):
        v = dual.origin[k]
        error = greater(abs(dual.target[v] - sums[k] - dual.residual[v]), error)
        dual.residual[v], dual.doubt[v] = dual.target[v] - sums[k], 0.0
    now.strikes += error > _DOUBT * now.tol
    now.next_check = _next_check(now)
    if now.strikes <= _STRIKES and (now.n_doubted or is_due):
        return _CHOOSE
    status = CONVERGED if now.gap < now.tol else UNFINISHED
    _record(job, now, dual, status if now.strikes <= _STRIKES else UNSOLVED)
    now.scale += 1
    if now.scale == job.n_scales or now.strikes > _STRIKES:
        return _LOAD
    # If many β rest at their bounds, most will at the next scale too, so they grow with them.
    ratio, gain, curvature = job.scales[now.scale] / job.scales[now.scale - 1], 0.0, 0.0
    for v in range(now.size):
        gain += dual.target[v] * dual.beta[v]
        curvature += (dual.target[v] - dual.residual[v]) * dual.beta[v]
    grows = gain >= curvature * (1 + 0.3 * (ratio - 1)) and ratio < 1e6
    job.reach[now.machine] *= lesser(ratio, 1e6)
    return _set_scale(job, now, dual, ratio if grows or job.n_sides == 2 else 1.0)


@inner
def _record(job: Job, now: Any, dual: Dual, status: int) -> None:
    """A side's level is the mean residual of its free β, or else the middle of its range.

    The one-class machine's lies just above all of those, so that no free row is novel by rounding.
    """
    out, cell, scale = _record_of(job, now), _cell(job, now), job.scales[now.scale]
    for side in range(job.n_sides):
        total, count = 0.0, 0
        for v in range(dual.edges[side], dual.edges[side + 3 - job.n_sides]):
            beta = out[v] = dual.beta[v]
            free = is_free(dual, v)
            total, count = total + free * dual.residual[v], count + free  # Overflow gives NaN.
            is_capped = (beta != 0) & (scale * job.weights[dual.variable[v]] == np.inf)
            status = UNFINISHED if status == CONVERGED and is_capped and not free else status
        level = total / count if count else total + middle(dual, side)
        if job.units[now.machine] == 0 and job.n_sides == 1:
            level = greater(dual.top[side], level) + _DOUBT * now.tol
        job.levels[cell * job.n_sides + side] = level
    job.steps[cell], job.status[cell], job.tolerances[cell] = now.steps, status, now.tol


@inner
def _next_check(now: Any) -> int:
    """A slow machine is checked on the way too, in case rounding is what holds it up."""
    return now.steps + 200 * now.size + 100_000


@inner
def _cell(job: Job, now: Any) -> int:
    return now.scale * job.n_machines + now.machine


@inner
def _record_of(job: Job, now: Any) -> Pointer:
    return shifted(job.beta, now.scale * job.starts[job.n_machines] + job.starts[now.machine])
