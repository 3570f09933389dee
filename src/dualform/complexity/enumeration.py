"""The definition itself, in fractions: the mean error over all 2ⁿᵐ samples and 2ⁿ patterns.

Samples that leave a learner in the same state are counted together instead of being followed
apart. That changes no sum, and reaches a few more dimensions. Nothing here is shared with the
compiled learners, so each checks the other.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from operator import mul
from typing import Any

from dualform.complexity.problems import CubeProblem

ENUMERATED_UP_TO = 4
_WORK = 150_000  # Pairs of a state and a pattern, before a dimension is left to simulation.
_LONGEST_SAMPLE = 200

Pattern = tuple[int, ...]


@dataclass(frozen=True)
class _Rules:
    start: Hashable
    learn: Callable[[Any, Pattern, int], Hashable]
    scores: Callable[[Any], Sequence[Any]]  # For every pattern: the sign is the prediction.
    effort: int = 1


def enumerated_errors(learner: str, problem: CubeProblem, n: int) -> Iterator[Fraction]:
    """Yield the expected error after 1, 2, … examples, for as long as the work stays small."""
    X, y = problem.every_example(n)
    cube, labels = [tuple(x) for x in X.tolist()], y.tolist()
    rules = _RULES[learner](cube)
    samples: Counter[Hashable] = Counter([rules.start])
    work = 0
    for m in range(1, _LONGEST_SAMPLE + 1):
        longer: Counter[Hashable] = Counter()
        for state, count in samples.items():
            for x, label in zip(cube, labels, strict=True):
                longer[rules.learn(state, x, label)] += count
        samples = longer
        work += rules.effort * len(samples) * len(cube)
        if work > _WORK:
            return
        halves = sum(
            count * sum((margin <= 0) + (margin < 0) for margin in map(mul, labels, scores))
            for count, scores in zip(samples.values(), map(rules.scores, samples), strict=True)
        )
        yield Fraction(halves, 2 * len(cube) ** (m + 1))


def enumerated_complexity(
    learner: str, problem: CubeProblem, n: int, target: Fraction
) -> int | None:
    errors = enumerate(enumerated_errors(learner, problem, n), start=1)
    return next((m for m, error in errors if error <= target), None)


def _dot(a: Sequence[Any], b: Sequence[Any]) -> Any:
    return sum(map(mul, a, b))


def _perceptron(cube: list[Pattern]) -> _Rules:
    def learn(w: Pattern, x: Pattern, y: int) -> Pattern:
        return w if y * _dot(w, x) > 0 else tuple(a + y * b for a, b in zip(w, x, strict=True))

    return _Rules((0,) * len(cube[0]), learn, lambda w: [_dot(w, x) for x in cube])


def _winnow(cube: list[Pattern]) -> _Rules:
    n = len(cube[0])

    def predict(exponents: Pattern, x: Pattern) -> int:
        # Scaled to whole numbers: no weight is halved more often than there are examples.
        total = sum(1 << (e + _LONGEST_SAMPLE) for e, b in zip(exponents, x, strict=True) if b > 0)
        return 1 if total >= n << _LONGEST_SAMPLE else -1

    def learn(exponents: Pattern, x: Pattern, y: int) -> Pattern:
        if predict(exponents, x) == y:
            return exponents
        return tuple(e + y * (b > 0) for e, b in zip(exponents, x, strict=True))

    return _Rules((0,) * n, learn, lambda exponents: [predict(exponents, x) for x in cube])


def _least_squares(cube: list[Pattern]) -> _Rules:
    """The state is the sorted list of the vectors y·x, which give both XᵀX and Xᵀy."""

    def learn(rows: tuple[Pattern, ...], x: Pattern, y: int) -> Hashable:
        return tuple(sorted((*rows, tuple(y * value for value in x))))

    def scores(rows: tuple[Pattern, ...]) -> list[int]:
        columns = list(zip(*rows, strict=True))
        A = [[_dot(a, b) for b in columns] for a in columns]
        # The shortest solution of Aw = Xᵀy is the one of the form Az.
        z = _a_solution([[_dot(a, b) for b in A] for a in A], [sum(a) for a in columns])
        w = [_dot(a, z) for a in A]
        return [_dot(w, x) for x in cube]

    return _Rules((), learn, scores, effort=3)


def _a_solution(A: list[list[int]], b: list[int]) -> list[int]:
    """A positive multiple of a solution of Az = b, for a positive semi-definite A."""
    rows = [[*row, value] for row, value in zip(A, b, strict=True)]
    for i in range(len(rows)):
        pivot = rows[i]
        if pivot[i]:  # Otherwise its whole row is zero, and z[i] is free.
            rows = [
                row
                if row is pivot
                else [pivot[i] * p - row[i] * q for p, q in zip(row, pivot, strict=True)]
                for row in rows
            ]
    scale = math.lcm(*(row[i] or 1 for i, row in enumerate(rows)))
    return [scale * row[-1] // row[i] if row[i] else 0 for i, row in enumerate(rows)]


def _neighbour(cube: list[Pattern]) -> _Rules:
    """The state holds, for each pattern, its nearest example's distance and label."""
    n = len(cube[0])
    distances = {x: [(n - _dot(x, other)) // 2 for other in cube] for x in cube}

    def learn(nearest: tuple[tuple[int, int], ...], x: Pattern, y: int) -> Hashable:
        pairs = zip(nearest, distances[x], strict=True)
        return tuple((d, y) if d < best[0] else best for best, d in pairs)

    return _Rules(((n + 1, 0),) * len(cube), learn, lambda nearest: [y for _, y in nearest])


_RULES = {
    "perceptron": _perceptron,
    "winnow": _winnow,
    "least-squares": _least_squares,
    "1nn": _neighbour,
}
