"""The perceptron's inner loops. Each visits some rows in order and counts its updates."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dualform.compiled import compiled_lean, inner
from dualform.kernels.tables import Floats, Indices
from dualform.vectors import (
    Pointer,
    fma,
    lanes,
    lesser,
    load,
    pointers,
    prefetch,
    shifted,
    spread,
    store,
    struct,
    total,
)

Counts: TypeAlias = NDArray[np.int64]
HIGHEST_POWER = 15
_AHEAD = 4  # Visits by which a row of the table is fetched before its use.


@struct
class Visits(NamedTuple):
    """Visit j is step `first_step + j`, to a row of the class `labels[j]`, found at `places[j]`.

    A row takes part in one machine for each of its `slots`. An update there adds 1 to
    `counts[j, slot]`, and its step to `stamps[j, slot]`.
    """

    labels: Indices
    places: Indices
    counts: Counts
    stamps: Counts
    size: int
    slots: int
    first_step: int


@struct
class Rest(NamedTuple):
    """One-vs-rest machines, each with its own power of the matrix as its kernel.

    A machine is positive for the class `positives[machine]`, and `scores` is [machine, row of the
    matrix]. `updates` counts each one's, and `due` is room for the visit of its next mistake.
    """

    positives: Indices
    powers: Indices
    scores: Floats
    updates: Counts
    due: Indices


@compiled_lean
def sweep_rest(visits: Visits, matrix: Floats, rest: Rest, moving: Indices, at_once: int) -> int:
    """Train the `moving` machines, `at_once` of them side by side."""
    width, updates = len(matrix), 0
    for first in range(0, len(moving), at_once):
        machines, count = shifted(pointers(moving), first), lesser(at_once, len(moving) - first)
        updates += _sweep_machines(visits, pointers(matrix), width, rest, machines, count)
    return updates


@inner
def _sweep_machines(
    visits: Visits, matrix: Pointer, width: int, rest: Rest, machines: Pointer, count: int
) -> int:
    """An update adds one whole kernel row to a machine's scores, and reading it sets the pace.

    Machines are independent, so each looks ahead to its next mistake. A row on which several err
    is read once, and the coming row is fetched while this one is added.
    """
    j, updates = visits.size, 0
    for k in range(count):
        rest.due[k] = _next_mistake(visits, width, rest, machines[k], 0)
        j = lesser(j, rest.due[k])
    while j < visits.size:
        erring, coming = 0, visits.size - 1
        for k in range(count):
            erring += rest.due[k] == j
            coming = coming if rest.due[k] == j else lesser(coming, rest.due[k])
        row = shifted(matrix, width * visits.places[j])
        wanted, share = shifted(matrix, width * visits.places[coming]), 1 / erring
        following = visits.size
        for k in range(count):
            if rest.due[k] == j:
                machine = machines[k]
                sign = 1.0 if visits.labels[j] == rest.positives[machine] else -1.0
                scores = shifted(rest.scores, width * machine)
                _add_row(scores, sign, row, width, rest.powers[machine], wanted, int(share * 2**16))
                wanted = shifted(wanted, int(share * width))
                _record(visits, j, machine)
                rest.updates[machine] += 1
                rest.due[k] = _next_mistake(visits, width, rest, machine, j + 1)
            following = lesser(following, rest.due[k])
        j, updates = following, updates + erring
    return updates


@inner
def _next_mistake(visits: Visits, width: int, rest: Rest, machine: int, j: int) -> int:
    positive, scores = rest.positives[machine], shifted(rest.scores, width * machine)
    while j < visits.size:
        if (2 * (visits.labels[j] == positive) - 1) * scores[visits.places[j]] <= 0:
            break
        j += 1
    return j


@inner
def _add_row(
    scores: Pointer, sign: float, row: Pointer, width: int, power: int, wanted: Pointer, pace: int
) -> None:
    """scores += sign · row^power. For every 2¹⁶ cells, `pace` of the `wanted` ones are fetched."""
    step, column = lanes(row), 0
    second_bit = 4 if power >= 8 else (power >= 2) + (power >= 4)
    while column + 4 * step <= width:  # Four vectors at a time, so that the branches cost little.
        at_a, at_b, at_c, at_d = column, column + step, column + 2 * step, column + 3 * step
        prefetch(wanted, at_a * pace >> 16)
        prefetch(wanted, at_b * pace >> 16)
        prefetch(wanted, at_c * pace >> 16)
        prefetch(wanted, at_d * pace >> 16)
        bases = load(row, at_a), load(row, at_b), load(row, at_c), load(row, at_d)
        a, b, c, d = _raised(bases, power, second_bit)
        store(scores, at_a, fma(a, sign, load(scores, at_a)))
        store(scores, at_b, fma(b, sign, load(scores, at_b)))
        store(scores, at_c, fma(c, sign, load(scores, at_c)))
        store(scores, at_d, fma(d, sign, load(scores, at_d)))
        column += 4 * step
    while column < width:
        scores[column] += sign * _raised((row[column], 0.0, 0.0, 0.0), power, second_bit)[0]
        column += 1


@inner
def _raised(bases: Any, power: int, bit: int) -> Any:
    """Square and multiply, from the power's second highest bit down, just as `Polynomial` does."""
    a, b, c, d = bases
    while bit:
        a, b, c, d = a * a, b * b, c * c, d * d
        if power & bit:
            a, b, c, d = a * bases[0], b * bases[1], c * bases[2], d * bases[3]
        bit >>= 1
    return a, b, c, d


@inner
def _record(visits: Visits, j: int, slot: int) -> None:
    visits.counts[j * visits.slots + slot] += 1
    visits.stamps[j * visits.slots + slot] += visits.first_step + j


@struct
class Pairs(NamedTuple):
    """One-vs-one machines. The rows are seated class by class, and a visit's place is its seat.

    Class c has the seats from `starts[c]` to `starts[c + 1]`, and `rows[seat]` is a row of the
    matrix. `margins[b, seat]` is y·score in the machine that sets the seat's class against b.
    """

    rows: Indices
    starts: Indices
    margins: Floats


@compiled_lean
def sweep_pairs(visits: Visits, matrix: Floats, pairs: Pairs) -> int:
    """An update touches the rows of two classes only."""
    return _sweep_pairs(visits, pointers(matrix), len(matrix), pairs)


@inner
def _sweep_pairs(visits: Visits, matrix: Pointer, width: int, pairs: Pairs) -> int:
    seats, updates = pairs.starts[visits.slots], 0
    for j in range(visits.size):
        own, seat = visits.labels[j], visits.places[j]
        for other in range(visits.slots):
            if pairs.margins[other * seats + seat] <= 0 and other != own:
                row = shifted(matrix, width * pairs.rows[seat])
                _add_to_class(shifted(pairs.margins, other * seats), 1.0, row, pairs, own)
                _add_to_class(shifted(pairs.margins, own * seats), -1.0, row, pairs, other)
                _record(visits, j, other)
                updates += 1
    return updates


@inner
def _add_to_class(margins: Pointer, sign: float, row: Pointer, pairs: Pairs, label: int) -> None:
    seat, stop = pairs.starts[label], pairs.starts[label + 1]
    while seat < stop:
        margins[seat] += sign * row[pairs.rows[seat]]
        seat += 1


@struct
class Primal(NamedTuple):
    """For k = slope·⟨p, q⟩ + offset, a score is slope·⟨Σ αᵢxᵢ, x⟩ + offset·Σ αᵢ.

    `machines` and `signs` are [class, slot], and `weights` and `biases` hold each machine's two
    sums. `products` is room for one row's.
    """

    slope: float
    offset: float
    machines: Indices
    signs: Floats
    weights: Floats
    biases: Floats
    products: Floats


@compiled_lean
def sweep_primal(visits: Visits, table: Floats, primal: Primal) -> int:
    """Returns −1 on an overflow."""
    return _sweep_primal(visits, pointers(table), table.shape[1], primal)


@inner
def _sweep_primal(visits: Visits, table: Pointer, width: int, primal: Primal) -> int:
    updates = 0
    for j in range(visits.size):
        row, first = shifted(table, width * visits.places[j]), visits.labels[j] * visits.slots
        wanted = shifted(table, width * visits.places[lesser(j + _AHEAD, visits.size - 1)])
        _multiply(row, width, primal, shifted(primal.machines, first), visits.slots, wanted)
        for slot in range(visits.slots):
            sign, machine = primal.signs[first + slot], primal.machines[first + slot]
            score = primal.slope * primal.products[slot] + primal.offset * primal.biases[machine]
            if sign != 0 and not -math.inf < score < math.inf:
                return -1
            if sign != 0 and sign * score <= 0:
                _add_row(shifted(primal.weights, width * machine), sign, row, width, 1, row, 0)
                primal.biases[machine] += sign
                _record(visits, j, slot)
                updates += 1
    return updates


@inner
def _multiply(
    row: Pointer, width: int, primal: Primal, machines: Pointer, count: int, wanted: Pointer
) -> None:
    """The row's products with the weights of some machines, five in each pass over it."""
    step, last, products = lanes(row), count - 1, primal.products
    for slot in range(0, count, 5):
        a = shifted(primal.weights, width * machines[slot])
        b = shifted(primal.weights, width * machines[lesser(slot + 1, last)])
        c = shifted(primal.weights, width * machines[lesser(slot + 2, last)])
        d = shifted(primal.weights, width * machines[lesser(slot + 3, last)])
        e = shifted(primal.weights, width * machines[lesser(slot + 4, last)])
        va = vb = vc = vd = ve = spread(row, 0.0)
        k = 0
        while k + step <= width:
            prefetch(wanted, k)
            x = load(row, k)
            va, vb, vc = fma(load(a, k), x, va), fma(load(b, k), x, vb), fma(load(c, k), x, vc)
            vd, ve = fma(load(d, k), x, vd), fma(load(e, k), x, ve)
            k += step
        pa, pb, pc, pd, pe = total(va), total(vb), total(vc), total(vd), total(ve)
        while k < width:
            pa, pb, pc = pa + a[k] * row[k], pb + b[k] * row[k], pc + c[k] * row[k]
            pd, pe = pd + d[k] * row[k], pe + e[k] * row[k]
            k += 1
        products[slot], products[slot + 1], products[slot + 2] = pa, pb, pc
        products[slot + 3], products[slot + 4] = pd, pe
