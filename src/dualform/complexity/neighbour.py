"""Learning curves of one nearest neighbour. Of equally near examples, the earliest wins.

Arguments are as in `linear`.
"""

from typing import Any

import numpy as np

from dualform.compiled import compiled, compiled_sum
from dualform.complexity.linear import Memory
from dualform.vectors import count_ones

_DISTANCE_SHIFT = 36  # Leaves room for 2³⁵ examples and 2²⁶ dimensions.


def neighbour_memory(m: int, n: int, test_count: int) -> Memory:
    return np.empty(test_count, np.int64), np.empty(test_count)


def neighbour_curves(X: np.ndarray, y: np.ndarray, tests: np.ndarray, *rest: Any) -> None:
    on_cube = X.dtype == np.int8
    (_packed_curves if on_cube else _euclidean_curves)(X, y, tests, *rest)


@compiled
def _pack(x: np.ndarray, part: int) -> Any:
    word = np.int64(0)
    for j in range(min(64, len(x) - 64 * part)):
        word |= np.int64(x[64 * part + j] > 0) << j
    return word


@compiled
def _packed_curves(
    X: np.ndarray,
    y: np.ndarray,
    tests: np.ndarray,
    truth: np.ndarray,
    errors: np.ndarray,
    start: int,
    stop: int,
    memory: Memory,
) -> None:
    """A word holds 64 coordinates, and a Hamming distance is an exclusive or and a count of ones.

    Each test pattern keeps its nearest example as (distance, position, label) in one integer.
    Taking a minimum then applies the tie rule without a branch, and the loop vectorises.
    """
    nearest = memory[0]
    count, parts = tests.shape[1], (X.shape[2] + 63) // 64
    words, positive = np.empty((parts, count), np.int64), np.empty(count, np.int64)
    first, beyond_first = words[0], np.zeros(count, np.int64)
    for trial in range(len(X)):
        if start == 0:
            nearest[:] = 2**62
        for t in range(count):
            positive[t] = truth[trial, t] > 0
            for part in range(parts):
                words[part, t] = _pack(tests[trial, t], part)
        for i in range(start, stop):
            if parts > 1:
                beyond_first[:] = 0
            for part in range(1, parts):
                word = _pack(X[trial, i], part)
                for t in range(count):
                    beyond_first[t] += count_ones(word ^ words[part, t])
            word, tail = _pack(X[trial, i], 0), 2 * i + (y[trial, i] > 0)
            wrong = 0
            for t in range(count):
                distance = count_ones(word ^ first[t]) + beyond_first[t]
                best = min(nearest[t], (distance << _DISTANCE_SHIFT) | tail)
                nearest[t] = best
                wrong += (best ^ positive[t]) & 1
            errors[trial, i] = wrong / count


@compiled_sum
def _euclidean_curves(
    X: np.ndarray,
    y: np.ndarray,
    tests: np.ndarray,
    truth: np.ndarray,
    errors: np.ndarray,
    start: int,
    stop: int,
    memory: Memory,
) -> None:
    mistaken, nearest = memory
    count = tests.shape[1]
    for trial in range(len(X)):
        for i in range(start, stop):
            for t in range(count):
                square = 0.0
                for j in range(X.shape[2]):
                    square += (X[trial, i, j] - tests[trial, t, j]) ** 2
                if i == 0 or square < nearest[t]:
                    nearest[t], mistaken[t] = square, y[trial, i] != truth[trial, t]
            errors[trial, i] = mistaken.sum() / count
