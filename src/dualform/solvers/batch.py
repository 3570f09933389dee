"""What every solver is given, and what it hands back."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dualform.gram.matrix import Gram
from dualform.kernels.tables import Floats, Indices
from dualform.resources import Resources, check_cancelled


@dataclass(frozen=True)
class Problem:
    """One training set. It has the targets of its own rows only, so a solver cannot leak.

    Attributes:
        rows: The training rows, in order, as indices into the Gram matrix.
        targets: Their classes, numbered from 0, or their quantities [row, target].
        n_classes: How many classes there are, or 0.
        queries: The rows of the Gram matrix that are to be scored.
        weights: One weight per row, or None. Rows of weight 0 take no part.
        order: The order in which an online solver visits the rows, or None for theirs.
    """

    rows: Indices
    targets: NDArray[Any]
    n_classes: int
    queries: Indices
    weights: Floats | None = None
    order: Indices | None = None


@dataclass(frozen=True)
class Candidate:
    """A kernel, or None if it is precomputed. Each solver adds its own parameters as fields."""

    kernel: Any

    @property
    def reads(self) -> Any:
        """The kernel of the Gram matrix from which this candidate is solved."""
        return self.kernel


@dataclass(frozen=True)
class Solution:
    """What one candidate made of one problem.

    Attributes:
        confidences: [query, class], of which the largest wins, or the values [query, target].
        model: Assembles the model, which most fits of a search never need.
        counts: Numbers that describe the fit, such as `support`.
        given_prediction: The classes, if they need not be the most confident ones.
    """

    confidences: Floats
    model: Callable[[], Any]
    counts: dict[str, float] = field(default_factory=dict)
    given_prediction: Indices | None = None

    @property
    def predicted(self) -> Indices:
        given = self.given_prediction
        return self.confidences.argmax(axis=1) if given is None else given


@dataclass(frozen=True)
class Batch:
    """Every candidate is to be solved on every problem, in any order that suits the solver.

    `deliver` takes a problem's position, a solution for each candidate, the seconds that these
    took, and their share of the seconds spent on all problems together. Any thread may call it.
    """

    gram: Gram
    problems: Sequence[Problem]
    candidates: Sequence[Any]
    resources: Resources
    deliver: Callable[[int, Sequence[Solution], float, float], None]

    def __post_init__(self) -> None:
        """Compiled loops check no bounds, so every solver's indices are checked here."""
        rows = np.concatenate([own for each in self.problems for own in (each.rows, each.queries)])
        if rows.dtype != np.intp or rows.view(np.uintp).max(initial=0) >= len(self.gram):
            raise IndexError(f"A problem names rows that are not among the {len(self.gram)} given.")

    def each(
        self,
        solve: Callable[[Problem, Resources], Sequence[Solution]],
        size: int = 0,
        seconds_spent: float = 0.0,
    ) -> None:
        """Solve the problems apart, side by side if the `size` bytes that each needs allow it."""

        def run(position: int, resources: Resources) -> None:
            check_cancelled()
            started = time.perf_counter()
            solutions = solve(self.problems[position], resources)
            seconds = time.perf_counter() - started
            self.deliver(position, solutions, seconds, seconds_spent / len(self.problems))

        size = max(size, self.gram.cache_bytes(self.resources))
        self.resources.side_by_side(run, range(len(self.problems)), size)
