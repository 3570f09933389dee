"""The perceptron's inner loops. Each visits rows in order and returns its number of updates.

Visit j is of a row of class `labels[j]`, which has the sign `signs[labels[j], slot]` in the
machine of each slot. An update adds 1 to `counts[j, slot]` and its step to `stamps[j, slot]`.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from dualform.compiled import compiled, compiled_sum
from dualform.kernels.tables import Floats, Indices

Counts: TypeAlias = NDArray[np.int64]
# labels, counts, stamps, and the step of the first visit
Visits: TypeAlias = tuple[Indices, Counts, Counts, int]

_AHEAD = 8  # Rows scored by one product. An update spoils its machine's scores for the rest.


@compiled
def sweep_rest(
    visits: Visits, places: Indices, matrix: Floats, signs: Floats, scores: Floats
) -> int:
    """`scores[machine]` runs over every row of the matrix: an update adds one whole kernel row."""
    labels, counts, stamps, first_step = visits
    updates = 0
    for j in range(len(places)):
        place = places[j]
        for slot in range(len(scores)):
            sign = signs[labels[j], slot]
            if sign * scores[slot, place] <= 0:
                running, row = scores[slot], matrix[place]
                for column in range(len(row)):
                    running[column] += sign * row[column]
                counts[j, slot] += 1
                stamps[j, slot] += first_step + j
                updates += 1
    return updates


@compiled
def sweep_pairs(
    visits: Visits,
    seats: Indices,
    matrix: Floats,
    places: Indices,
    class_starts: Indices,
    margins: Floats,
) -> int:
    """Rows are seated class by class, and `places[seat]` is a seat's row of the matrix.

    `margins[b, seat]` is y·score in the machine that sets the seat's class against class b, so
    an update touches the rows of two classes only.
    """
    labels, counts, stamps, first_step = visits
    updates = 0
    for j in range(len(seats)):
        own, seat = labels[j], seats[j]
        for other in range(len(margins)):
            if other != own and margins[other, seat] <= 0:
                row = matrix[places[seat]]
                start, stop = class_starts[own], class_starts[own + 1]
                _add_gathered(margins[other, start:stop], 1.0, row, places[start:stop])
                start, stop = class_starts[other], class_starts[other + 1]
                _add_gathered(margins[own, start:stop], -1.0, row, places[start:stop])
                counts[j, other] += 1
                stamps[j, other] += first_step + j
                updates += 1
    return updates


@compiled
def _add_gathered(target: Floats, sign: float, row: Floats, places: Indices) -> None:
    for i in range(len(places)):
        target[i] += sign * row[np.uintp(places[i])]


@compiled_sum
def sweep_primal(
    visits: Visits,
    table: Floats,
    affine: tuple[float, float],
    machines: Indices,
    signs: Floats,
    weights: Floats,
    biases: Floats,
) -> int:
    """For k = a·⟨p, q⟩ + b the score is a·⟨Σ αᵢxᵢ, x⟩ + b·Σ αᵢ. Returns -1 on an overflow."""
    labels, counts, stamps, first_step = visits
    slope, offset = affine
    updates, scores_ahead = 0, signs.shape[1] > 1 and (signs != 0).all()
    ahead, is_current = np.empty((len(weights), _AHEAD)), np.zeros(len(weights), np.bool_)
    for j in range(len(table)):
        x, label = table[j], labels[j]
        if scores_ahead and j % _AHEAD == 0:
            is_current[:] = is_whole = j + _AHEAD <= len(table)
            if is_whole:
                np.dot(weights, table[j : j + _AHEAD].T, ahead)
        for slot in range(signs.shape[1]):
            sign, machine = signs[label, slot], machines[label, slot]
            if sign == 0:
                continue
            if is_current[machine]:
                product = ahead[machine, j % _AHEAD]
            else:
                product = 0.0
                for feature in range(len(x)):
                    product += weights[machine, feature] * x[feature]
            score = slope * product + offset * biases[machine]
            if not np.isfinite(score):
                return -1
            if sign * score <= 0:
                for feature in range(len(x)):
                    weights[machine, feature] += sign * x[feature]
                is_current[machine] = False
                biases[machine] += sign
                counts[j, slot] += 1
                stamps[j, slot] += first_step + j
                updates += 1
    return updates
