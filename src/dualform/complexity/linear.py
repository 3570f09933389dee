"""Learning curves of the three linear learners, one example at a time.

Each function trains on X (m, n) with labels y of ±1, and writes to `errors[i]` its error on the
test patterns after i + 1 examples. A score of zero is a coin toss and counts as half an error.
"""

import math

import numpy as np

from dualform.compiled import compiled_sum

# Least squares is rounded, so its zeros are not exact. Both bounds are far above the rounding.
_ZERO_SCORE = 1e-9
_IN_THE_SPAN = 1e-9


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


@compiled_sum
def perceptron_curve(
    X: np.ndarray, y: np.ndarray, tests: np.ndarray, truth: np.ndarray, errors: np.ndarray
) -> None:
    """w starts at 0, and w ← w + y·x whenever y·⟨w, x⟩ ≤ 0."""
    w = np.zeros(X.shape[1])
    error = 0.5
    for i in range(len(X)):
        if y[i] * _dot(w, X[i]) <= 0:
            _add(w, float(y[i]), X[i])
            error = _sign_error(w, tests, truth, 0.0)
        errors[i] = error


@compiled_sum
def _active_weight(w: np.ndarray, x: np.ndarray) -> float:
    total = 0.0
    for j in range(len(w)):
        total += w[j] * (x[j] > 0)
    return total


@compiled_sum
def winnow_curve(
    X: np.ndarray, y: np.ndarray, tests: np.ndarray, truth: np.ndarray, errors: np.ndarray
) -> None:
    """A feature is active when positive. Predict 1 when the active weights sum to n or more.

    Weights start at 1. A mistake multiplies the active ones by 2ʸ.
    """
    n = X.shape[1]
    w = np.ones(n)
    exponents = np.zeros(n, np.int64)  # A float halved 1,075 times could never double again.
    for i in range(len(X)):
        mistake = (_active_weight(w, X[i]) >= n) != (y[i] > 0)
        if mistake:
            for j in range(n):
                if X[i, j] > 0:
                    exponents[j] += y[i]
                    w[j] = math.ldexp(1.0, max(exponents[j], -1000))
        if mistake or i == 0:
            wrong = 0
            for t in range(len(tests)):
                wrong += (_active_weight(w, tests[t]) >= n) != (truth[t] > 0)
            errors[i] = wrong / len(tests)
        else:
            errors[i] = errors[i - 1]


@compiled_sum
def least_squares_curve(
    X: np.ndarray, y: np.ndarray, tests: np.ndarray, truth: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """w = pinv(X)·y for every prefix of the sample, in O(n·rank) a step. Returns the last w.

    The shortest solution lies in the span of the patterns, so w = Qᵀa, where the rows of Q are an
    orthonormal basis of the span. What remains, min ‖XQᵀa − y‖, has full column rank, and is held
    as a lower triangular system La = z. A pattern outside the span adds a row to Q and to L, and
    is fitted exactly. A pattern inside it is folded into L by Givens rotations.
    """
    m, n = X.shape
    most = min(m, n)
    Q, L = np.empty((most, n)), np.empty((most, most))
    z, a, row = np.empty(most), np.empty(most), np.empty(most)
    w, outside = np.zeros(n), np.empty(n)
    rank = 0
    for i in range(m):
        for j in range(n):
            outside[j] = X[i, j]
        length = math.sqrt(_dot(outside, outside))
        distance = _project_out(outside, Q[:rank], row[:rank])
        if rank < n and distance > _IN_THE_SPAN * length:
            for j in range(n):
                Q[rank, j] = outside[j] / distance
            for j in range(rank):
                L[rank, j] = row[j]
            L[rank, rank], z[rank] = distance, y[i]
            rank += 1
            solved = rank - 1
        else:
            _fold_in(L, z, row[:rank], float(y[i]))
            w[:] = 0.0
            solved = 0
        for r in range(solved, rank):
            a[r] = (z[r] - _dot(L[r, :r], a[:r])) / L[r, r]
            _add(w, a[r], Q[r])
        errors[i] = _sign_error(w, tests, truth, _ZERO_SCORE)
    return w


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


# One call a batch, because a trial can be shorter than a call from Python.


@compiled_sum
def perceptron_curves(
    X: np.ndarray, y: np.ndarray, tests: np.ndarray, truth: np.ndarray, errors: np.ndarray
) -> None:
    for trial in range(len(X)):
        perceptron_curve(X[trial], y[trial], tests[trial], truth[trial], errors[trial])


@compiled_sum
def winnow_curves(
    X: np.ndarray, y: np.ndarray, tests: np.ndarray, truth: np.ndarray, errors: np.ndarray
) -> None:
    for trial in range(len(X)):
        winnow_curve(X[trial], y[trial], tests[trial], truth[trial], errors[trial])


@compiled_sum
def least_squares_curves(
    X: np.ndarray, y: np.ndarray, tests: np.ndarray, truth: np.ndarray, errors: np.ndarray
) -> None:
    for trial in range(len(X)):
        least_squares_curve(X[trial], y[trial], tests[trial], truth[trial], errors[trial])
