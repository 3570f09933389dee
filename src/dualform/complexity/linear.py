"""Learning curves of the three linear learners, one example at a time.

Each loop trains on X (trials, m, n) with labels y of ±1, and writes to `errors[trial, i]` its
error on that trial's test patterns after i + 1 examples. A score of zero is a coin toss and counts
as half an error.

A call takes the examples from `start` to `stop`. Many short trials share one call; a long trial
takes several, with `memory` carrying the learner from one to the next.
"""

import math

import numpy as np

from dualform.compiled import compiled_sum

# Least squares is rounded, so its zeros are not exact. Both bounds are far above the rounding.
_ZERO_SCORE = 1e-9
_IN_THE_SPAN = 1e-9
_LEAST_EXPONENT = -1000

Memory = tuple[np.ndarray, ...]


@compiled_sum
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@compiled_sum
def _add(target: np.ndarray, factor: float, vector: np.ndarray) -> None:
    for j in range(len(target)):
        target[j] += factor * vector[j]


@compiled_sum
def _sign_error(w: np.ndarray, tests: np.ndarray, truth: np.ndarray, zero: float) -> float:
    halves = 0
    for t in range(len(tests)):
        margin = truth[t] * _dot(w, tests[t])
        halves += (margin <= zero) + (margin < -zero)
    return halves / (2 * len(tests))


def weights_memory(m: int, n: int, test_count: int) -> Memory:
    return np.empty(n), np.empty(n)


@compiled_sum
def perceptron_curves(
    X: np.ndarray,
    y: np.ndarray,
    tests: np.ndarray,
    truth: np.ndarray,
    errors: np.ndarray,
    start: int,
    stop: int,
    memory: Memory,
) -> None:
    """w starts at 0, and w ← w + y·x whenever y·⟨w, x⟩ ≤ 0."""
    w = memory[0]
    for trial in range(len(X)):
        if start == 0:
            w[:] = 0.0
        for i in range(start, stop):
            if y[trial, i] * _dot(w, X[trial, i]) <= 0:  # Always so for i = 0.
                _add(w, float(y[trial, i]), X[trial, i])
                errors[trial, i] = _sign_error(w, tests[trial], truth[trial], 0.0)
            else:
                errors[trial, i] = errors[trial, i - 1]


@compiled_sum
def perceptron_mistakes(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether each example of each trial caused an update."""
    mistakes = np.zeros(y.shape, np.bool_)
    for trial in range(len(X)):
        w = np.zeros(X.shape[2])
        for i in range(X.shape[1]):
            if y[trial, i] * _dot(w, X[trial, i]) <= 0:
                _add(w, float(y[trial, i]), X[trial, i])
                mistakes[trial, i] = True
    return mistakes


@compiled_sum
def _winnow_errs(w: np.ndarray, x: np.ndarray, label: int) -> bool:
    total = 0.0
    for j in range(len(w)):
        total += w[j] * (x[j] > 0)
    return (total >= len(w)) != (label > 0)


@compiled_sum
def winnow_curves(
    X: np.ndarray,
    y: np.ndarray,
    tests: np.ndarray,
    truth: np.ndarray,
    errors: np.ndarray,
    start: int,
    stop: int,
    memory: Memory,
) -> None:
    """A feature is active when positive. Predict 1 when the active weights sum to n or more.

    Weights start at 1. A mistake multiplies the active ones by 2ʸ.
    """
    w, exponents = memory  # A float halved 1,075 times could never double again.
    for trial in range(len(X)):
        if start == 0:
            w[:], exponents[:] = 1.0, 0.0
        for i in range(start, stop):
            x, label = X[trial, i], y[trial, i]
            if _winnow_errs(w, x, label):
                factor = 2.0 if label > 0 else 0.5
                for j in range(len(w)):
                    active = x[j] > 0
                    after = exponents[j] + label * active
                    held = min(exponents[j], after) < _LEAST_EXPONENT
                    w[j] *= factor if active and not held else 1.0
                    exponents[j] = after
            elif i > 0:
                errors[trial, i] = errors[trial, i - 1]
                continue
            wrong = 0
            for t in range(tests.shape[1]):
                wrong += _winnow_errs(w, tests[trial, t], truth[trial, t])
            errors[trial, i] = wrong / tests.shape[1]


def least_squares_memory(m: int, n: int, test_count: int) -> Memory:
    """w, Q, L, z, a and the rank."""
    most = min(m, n)
    shapes = n, (most, n), (most, most), most, most, 1
    return tuple(np.empty(shape) for shape in shapes)


@compiled_sum
def least_squares_curves(
    X: np.ndarray,
    y: np.ndarray,
    tests: np.ndarray,
    truth: np.ndarray,
    errors: np.ndarray,
    start: int,
    stop: int,
    memory: Memory,
) -> None:
    """w = pinv(X)·y for every prefix of the sample, in O(n·rank) a step.

    The shortest solution lies in the span of the patterns, so w = Qᵀa, where the rows of Q are an
    orthonormal basis of the span. What remains, min ‖XQᵀa − y‖, has full column rank, and is held
    as a lower triangular system La = z. A pattern outside the span adds a row to Q and to L, and
    is fitted exactly. A pattern inside it is folded into L by Givens rotations.
    """
    w, Q, L, z, a, saved_rank = memory
    n = X.shape[2]
    outside, row = np.empty(n), np.empty(len(Q))
    for trial in range(len(X)):
        if start == 0:
            w[:], saved_rank[0] = 0.0, 0
        rank = int(saved_rank[0])
        for i in range(start, stop):
            for j in range(n):
                outside[j] = X[trial, i, j]
            length = math.sqrt(_dot(outside, outside))
            distance = _project_out(outside, Q[:rank], row[:rank])
            if rank < n and distance > _IN_THE_SPAN * length:
                for j in range(n):
                    Q[rank, j] = outside[j] / distance
                for j in range(rank):
                    L[rank, j] = row[j]
                L[rank, rank], z[rank] = distance, y[trial, i]
                solved = rank
                rank += 1
            else:
                _fold_in(L, z, row[:rank], float(y[trial, i]))
                w[:] = 0.0
                solved = 0
            for r in range(solved, rank):
                a[r] = (z[r] - _dot(L[r, :r], a[:r])) / L[r, r]
                _add(w, a[r], Q[r])
            errors[trial, i] = _sign_error(w, tests[trial], truth[trial], _ZERO_SCORE)
        saved_rank[0] = rank


@compiled_sum
def _project_out(x: np.ndarray, Q: np.ndarray, coordinates: np.ndarray) -> float:
    """Move x's part in the span of Q into `coordinates`, and return the length of the rest."""
    coordinates[:] = 0.0
    square = _dot(x, x)
    for _ in range(2):
        before = square
        for r in range(len(Q)):
            part = _dot(Q[r], x)
            coordinates[r] += part
            _add(x, -part, Q[r])
        square = _dot(x, x)
        # Gram-Schmidt needs its second pass only when the first cancelled most of x.
        if square >= 0.1 * before or len(Q) == len(x):
            break
    return math.sqrt(square)


@compiled_sum
def _fold_in(L: np.ndarray, z: np.ndarray, row: np.ndarray, label: float) -> None:
    for r in range(len(row) - 1, -1, -1):
        radius = math.hypot(L[r, r], row[r])
        cosine, sine = L[r, r] / radius, row[r] / radius
        for j in range(r + 1):
            L[r, j], row[j] = cosine * L[r, j] + sine * row[j], cosine * row[j] - sine * L[r, j]
        z[r], label = cosine * z[r] + sine * label, cosine * label - sine * z[r]
