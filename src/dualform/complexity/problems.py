"""Learning problems: where patterns come from, and how they are labelled."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from dualform.complexity.patterns import TESTING, random_patterns, whole_cube
from dualform.errors import InputError
from dualform.resources import spans

# Up to here, testing on all 2ⁿ patterns costs little more than testing on a sample of them.
EXACT_ERROR_UP_TO = 10
_BLOCK = 256

Examples = tuple[np.ndarray, np.ndarray]  # Patterns (trials, count, n) and ±1 labels.


@dataclass(frozen=True)
class Majority:
    """A problem for `sample_complexity`: the label is the majority of the first coordinates.

    Parameters
    ----------
    k : int
        How many coordinates vote. It must be odd.

    Examples
    --------
    >>> Majority(3)([[1, -1, -1, 1], [-1, 1, 1, -1]]).tolist()
    [-1, 1]
    """

    k: int

    def __post_init__(self) -> None:
        if not isinstance(self.k, Integral) or self.k < 1 or self.k % 2 == 0:
            raise InputError(
                f"A majority needs an odd number of coordinates, such as 3 or 5, not {self.k!r}."
            )

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.sign(np.asarray(X)[..., : self.k].sum(axis=-1)).astype(np.int8)


class CubeProblem:
    """Uniform patterns on {−1, 1}ⁿ, labelled by a function."""

    def __init__(self, rule: Callable[[np.ndarray], Any]) -> None:
        self._rule = rule
        self.k = int(rule.k) if type(rule) is Majority else None
        self.name = _name_of(rule)
        if self.k is not None:
            self.name = "first coordinate" if self.k == 1 else f"majority of {self.k}"

    def draw(self, seed: int, trials: range, role: int, count: int, n: int) -> Examples:
        if role == TESTING and self.tests_every_pattern(n):
            X, y = self.every_example(n)
            return np.tile(X, (len(trials), 1, 1)), np.tile(y, (len(trials), 1))
        X = random_patterns(seed, trials, role, count, n)
        return X, self._label(X.reshape(-1, n)).reshape(X.shape[:2])

    def tests_every_pattern(self, n: int) -> bool:
        return n <= EXACT_ERROR_UP_TO

    def every_example(self, n: int) -> Examples:
        X = whole_cube(n)
        return X, self._label(X)

    def _label(self, X: np.ndarray) -> np.ndarray:
        if self.k is not None:
            return self._rule(X)
        # A user's rule gets floats of its own, so it can neither overflow nor alter the sample.
        blocks = [X[span] for span in spans(len(X), max(1, 2**20 // X.shape[1]))]
        return np.concatenate([_signs(self._rule(b.astype(float)), len(b)) for b in blocks])


class SampledProblem:
    """Examples from the user's own `sample(rng, count, n)`: any distribution, and any noise."""

    k = None

    def __init__(self, source: Any) -> None:
        self._source = source
        self.name = _name_of(source)

    def draw(self, seed: int, trials: range, role: int, count: int, n: int) -> Examples:
        X, y = np.empty((len(trials), count, n)), np.empty((len(trials), count), np.int8)
        for position, trial in enumerate(trials):
            rng = np.random.default_rng([seed, trial, role])
            # Whole blocks, so that a longer sample starts with the shorter one.
            for span in spans(count, _BLOCK):
                patterns, labels = self._block(rng, n)
                X[position, span] = patterns[: span.stop - span.start]
                y[position, span] = labels[: span.stop - span.start]
        return X, y

    def tests_every_pattern(self, n: int) -> bool:
        return False

    def _block(self, rng: np.random.Generator, n: int) -> Examples:
        X, y = self._source.sample(rng, _BLOCK, n)
        X = np.asarray(X, dtype=float)
        if X.shape != (_BLOCK, n) or not np.isfinite(X).all():
            raise InputError(
                f"sample(rng, {_BLOCK}, {n}) must return finite patterns of shape ({_BLOCK}, {n}). "
                f"It returned shape {X.shape} with {np.sum(~np.isfinite(X))} missing or infinite."
            )
        return X, _signs(y, _BLOCK)


Problem = CubeProblem | SampledProblem


def as_problem(problem: Any) -> Problem:
    if problem is None:
        return CubeProblem(Majority(1))
    if not isinstance(problem, type):
        if callable(getattr(problem, "sample", None)):
            return SampledProblem(problem)
        if callable(problem):
            return CubeProblem(problem)
    raise InputError(
        "A problem is a function from patterns to labels, such as Majority(3), or an object with "
        f"a method sample(rng, count, n), not {problem!r}."
    )


def _name_of(problem: Any) -> str:
    name = getattr(problem, "name", getattr(problem, "__name__", type(problem).__name__))
    return "your own rule" if name == "<lambda>" else str(name)


def _signs(labels: Any, count: int) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.shape != (count,):
        raise InputError(
            f"The problem must give one label a pattern: it gave shape {labels.shape} "
            f"for {count} patterns."
        )
    positive = labels == 1
    if not (np.all(positive | (labels == -1)) or np.all(positive | (labels == 0))):
        raise InputError(
            "The problem's labels must be −1 and 1, 0 and 1, or False and True. "
            f"It gave {list(dict.fromkeys(labels.tolist()))[:5]}."
        )
    return np.where(positive, 1, -1).astype(np.int8)
