"""Learning curves of one nearest neighbour. Of equally near examples, the earliest wins.

Arguments are as in `linear`, with one more axis in front for the trials.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from dualform.compiled import compiled, compiled_sum

PACKED_UP_TO = 64


def neighbour_curves(
    X: np.ndarray, y: np.ndarray, tests: np.ndarray, truth: np.ndarray, errors: np.ndarray
) -> None:
    on_cube = X.dtype == np.int8
    loop = _packed_curves if on_cube and X.shape[2] <= PACKED_UP_TO else _euclidean_curves
    loop(X, y, tests, truth, errors)


@intrinsic
def _count_ones(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(values[0])


@compiled
def _pack(x: np.ndarray) -> int:
    word = 0
    for j in range(len(x)):
        word |= np.int64(x[j] > 0) << j  # type: ignore[assignment]
    return word


@compiled
def _packed_curves(
    X: np.ndarray, y: np.ndarray, tests: np.ndarray, truth: np.ndarray, errors: np.ndarray
) -> None:
    """A pattern is one word, and a Hamming distance is one exclusive or and a count of ones.

    Each test pattern keeps its nearest example as (distance, position, label) in one integer.
    Taking a minimum then applies the tie rule without a branch, and the loop vectorises.
    """
    count = tests.shape[1]
    words, positive = np.empty(count, np.int64), np.empty(count, np.int64)
    nearest = np.empty(count, np.int64)
    for trial in range(len(X)):
        for t in range(count):
            words[t], positive[t], nearest[t] = _pack(tests[trial, t]), truth[trial, t] > 0, 2**62
        for i in range(X.shape[1]):
            word, tail = _pack(X[trial, i]), 2 * i + (y[trial, i] > 0)
            wrong = 0
            for t in range(count):
                best = min(nearest[t], (_count_ones(word ^ words[t]) << 48) | tail)
                nearest[t] = best
                wrong += (best ^ positive[t]) & 1
            errors[trial, i] = wrong / count


@compiled_sum
def _euclidean_curves(
    X: np.ndarray, y: np.ndarray, tests: np.ndarray, truth: np.ndarray, errors: np.ndarray
) -> None:
    count = tests.shape[1]
    for trial in range(len(X)):
        nearest, mistaken = np.full(count, np.inf), np.zeros(count, np.int64)
        for i in range(X.shape[1]):
            for t in range(count):
                square = 0.0
                for j in range(X.shape[2]):
                    square += (X[trial, i, j] - tests[trial, t, j]) ** 2
                if square < nearest[t]:
                    nearest[t], mistaken[t] = square, y[trial, i] != truth[trial, t]
            errors[trial, i] = mistaken.sum() / count
