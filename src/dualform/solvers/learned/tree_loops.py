"""The compiled loops that grow and read small symmetric trees. `trees.py` checks their input."""

from typing import Any, NamedTuple

import numpy as np

from dualform.compiled import compiled, compiled_sum

DEPTH = 6
LEAVES = 2**DEPTH
BINS = 256


class Binned(NamedTuple):
    """A table whose cells are the numbers of bins.

    Attributes:
        bins: [column, row]
        sizes, usual: Each column's number of bins, and its commonest bin.
        starts, rows: The rows outside column k's commonest bin are rows[starts[k]:starts[k + 1]].
            Only those are visited, so a 0/1 column costs little.
    """

    bins: Any
    sizes: Any
    usual: Any
    starts: Any
    rows: Any


@compiled_sum
def _best_cut(
    table: Binned, column: int, leaves: Any, slopes: Any, totals: Any, room: Any, penalty: float
) -> tuple[Any, int]:
    """The largest Σ G²/(H + penalty) over the halves of all leaves, and the last bin on its left.

    `slopes` holds each row's gradient and curvature, and `totals` their sums [leaf, 2].
    """
    count, size, bins = len(totals) // 2, table.sizes[column], table.bins[column]
    width = 2 * count
    sums = room[: (size + 1) * width]
    sums[:] = 0
    for row in table.rows[table.starts[column] : table.starts[column + 1]]:
        at = np.uintp(bins[row] * width + leaves[row])
        sums[at] += slopes[row, 0]
        sums[at + np.uintp(count)] += slopes[row, 1]
    usual, left = sums[table.usual[column] * width :][:width], sums[size * width :]
    for place in range(size):
        own = sums[place * width :]
        for k in range(width):
            left[k] += own[k]
    for k in range(width):
        usual[k], left[k] = totals[k] - left[k], 0
    best, cut, extra = np.float32(-1), 0, np.float32(penalty)
    left_h, total_h = left[count:], totals[count:]
    for place in range(size - 1):
        own_g, own_h, gain = sums[place * width :], sums[place * width + count :], np.float32(0)
        for k in range(count):
            g, h = left[k] + own_g[k], left_h[k] + own_h[k]
            left[k], left_h[k] = g, h
            other_g, other_h = totals[k] - g, abs(total_h[k] - h) + extra
            h = abs(h) + extra
            gain += (g * g * other_h + other_g * other_g * h) / (h * other_h)
        if gain > best:
            best, cut = gain, place
    return best, cut


@compiled_sum
def _grow(
    table: Binned, slopes: Any, candidates: Any, luck: Any, penalty: float, leaves: Any, cuts: Any
) -> None:
    """Choose a column and a bin for each level in `cuts` [level, 2], and each row's leaf.

    A level takes the best of its `candidates` columns, after their `luck` is added to the gains.
    """
    room, squares, curvature = np.empty((BINS + 1) * LEAVES, np.float32), 0.0, 1e-30
    for row in range(len(leaves)):
        squares += slopes[row, 0] ** 2
        curvature += slopes[row, 1]
    for level in range(DEPTH):
        count = max(8, 1 << level)  # No fewer than fill a vector.
        totals = np.zeros(2 * count, np.float32)
        for row in range(len(leaves)):
            totals[leaves[row]] += slopes[row, 0]
            totals[count + leaves[row]] += slopes[row, 1]
        best = -np.inf
        for k in range(candidates.shape[1]):
            column = candidates[level, k]
            gain, cut = _best_cut(table, column, leaves, slopes, totals, room, penalty)
            gain += luck[level, k] * squares / curvature  # What a useless cut gains in one leaf.
            if gain > best:
                best, cuts[level, 0], cuts[level, 1] = gain, column, cut
        bins, last, bit = table.bins[cuts[level, 0]], np.uint8(cuts[level, 1]), np.uint8(1 << level)
        for row in range(len(leaves)):
            leaves[row] |= bit if bins[row] > last else np.uint8(0)


@compiled_sum
def _predict(scores: Any, are_classes: bool) -> Any:
    """The probabilities or quantities [row, output] that these scores stand for."""
    out = scores.copy()
    for row in range(len(out) * are_classes):
        top = total = np.float32(0)
        for output in range(out.shape[1]):
            top = max(top, out[row, output])
        for output in range(out.shape[1]):
            out[row, output] = np.exp(max(out[row, output] - top, np.float32(-30)))
            total += out[row, output]
        if out.shape[1] == 1:  # The first of two classes has the score 0.
            total += np.exp(-top)
        for output in range(out.shape[1]):
            out[row, output] /= total
    return out


@compiled_sum
def add_tree(
    table: Binned,
    targets: Any,
    weights: Any,
    are_classes: bool,
    sides: Any,
    candidates: Any,
    luck: Any,
    penalty: float,
    rate: float,
    scores: Any,
    cuts: Any,
    values: Any,
) -> None:
    """Grow one tree into `cuts` and `values` [leaf, output], and add it to `scores` [row, output].

    The cuts are those that best tell apart the classes on the two `sides`, 0 and 1, so their cost
    does not grow with the classes. Each leaf then takes a shortened Newton step for every output.
    """
    rows, outputs = scores.shape
    predicted, slopes = _predict(scores, are_classes), np.empty((rows, 2), np.float32)
    one = np.float32(1)
    for row in range(rows):
        wanted = got = np.float32(0)
        for output in range(outputs):
            wanted += sides[output] * targets[row, output]
            got += sides[output] * predicted[row, output]
        slopes[row, 0] = weights[row] * (wanted - got)
        slopes[row, 1] = weights[row] * (abs(got * (one - got)) if are_classes else one)
    leaves = np.zeros(rows, np.uint8)
    _grow(table, slopes, candidates, luck, penalty, leaves, cuts)
    gradients, curvatures = np.zeros((LEAVES, outputs)), np.zeros((LEAVES, outputs))
    for row in range(rows):
        leaf, weight = leaves[row], weights[row]
        for output in range(outputs):
            got = predicted[row, output]
            gradients[leaf, output] += weight * (targets[row, output] - got)
            curvatures[leaf, output] += weight * (got * (one - got) if are_classes else one)
    for leaf in range(LEAVES):
        for output in range(outputs):
            step = gradients[leaf, output] / (curvatures[leaf, output] + penalty)
            values[leaf, output] = rate * (min(max(step, -4.0), 4.0) if are_classes else step)
    for row in range(rows):
        for output in range(outputs):
            scores[row, output] += values[leaves[row], output]


@compiled
def leaf_sums(by_column: Any, columns: Any, thresholds: Any, values: Any) -> Any:
    """[row, output]: the sum over the trees of each row's leaf. `by_column` is [column, row]."""
    rows, outputs = by_column.shape[1], values.shape[2]
    out, leaves = np.zeros((rows, outputs)), np.empty(rows, np.uint32)
    for tree in range(len(columns)):
        leaves[:] = 0
        for level in range(columns.shape[1]):
            column, threshold = columns[tree, level], thresholds[tree, level]
            for row in range(rows):
                leaves[row] |= np.uint32(by_column[column, row] > threshold) << np.uint32(level)
        for output in range(outputs):
            for row in range(rows):
                out[row, output] += values[tree, leaves[row], output]
    return out
