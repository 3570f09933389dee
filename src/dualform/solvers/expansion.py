"""Machines that are weighted sums of kernel values, and how their scores become confidences.

Two classes need one machine, which is positive for the second class. One-vs-rest has a machine
for each class. One-vs-one has a machine for each pair (a, b) with a < b, in the order (0, 1),
(0, 2), …, (1, 2), …, which is positive for a.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from dualform.compiled import compiled_lean
from dualform.gram.matrix import Gram
from dualform.gram.sums import Coef, Terms
from dualform.kernels.base import require_finite
from dualform.kernels.tables import Floats, Indices
from dualform.resources import Workers, spans
from dualform.solvers.batch import Problem, Solution

Sums: TypeAlias = Callable[[slice], Floats]  # [machine, query] for some queries, less intercepts.
_SCORES_AT_ONCE = 2**20  # One-vs-one has many machines, so rows are scored in batches.


@dataclass(frozen=True)
class Expansion:
    """Machine m scores x as Σᵢ coef[i, m] · k(xᵢ, x) + intercept[m].

    Attributes:
        support: The rows xᵢ, as positions among the training rows.
        coef: A CSR array [support vector, machine].
        intercept: One number for each machine.
        pairwise: Whether the machines are one-vs-one.
    """

    support: Indices
    coef: Any
    intercept: Floats
    pairwise: bool

    def confidences(self, sums: Sums, n_queries: int, n_classes: int) -> Floats:
        """[query, class]"""
        return np.asarray(self.stacked_confidences(sums, n_queries, n_classes, 1)[0])

    def stacked_confidences(
        self, sums: Sums, n_queries: int, n_classes: int, n_models: int
    ) -> Floats:
        """[model, query, class], if the machines are those of several models in a row."""
        confidences = np.empty((n_models, n_queries, n_classes))
        for part in spans(n_queries, max(16, _SCORES_AT_ONCE // len(self.intercept))):
            scores = np.add(sums(part), self.intercept[:, None], order="C")
            scores = scores.reshape(n_models, -1, scores.shape[1])
            require_finite(scores, "scores")
            if self.pairwise:
                votes, summed = count_votes(scores, n_classes)
                confidences[:, part] = (votes + self.tie_break(summed)).transpose(1, 2, 0)
            elif n_classes == 2:
                confidences[:, part, 0], confidences[:, part, 1] = -scores[:, 0], scores[:, 0]
            else:
                confidences[:, part] = scores.transpose(0, 2, 1)
        require_finite(confidences, "scores")
        return confidences

    def tie_break(self, sums: Floats) -> Floats:
        """Map one-vs-one summed scores [class, …] into ±1/3, in order, as scikit-learn does."""
        return np.asarray(sums / (3 * (np.abs(sums) + 1)))

    def sums_on(self, gram: Gram, problem: Problem, workers: Workers) -> Sums:
        rows = problem.rows[self.support]
        return lambda part: gram.combine(rows, self.coef, problem.queries[part], workers)

    def solution(
        self,
        gram: Gram,
        problem: Problem,
        workers: Workers,
        known_sums: Floats | None = None,
        **counts: float,
    ) -> Solution:
        """Score the queries. A solver may know the sums [machine, row of `gram`] already."""
        sums = self.sums_on(gram, problem, workers)
        if known_sums is not None:
            sums = lambda part: known_sums[:, problem.queries[part]]  # noqa: E731
        confidences = self.confidences(sums, len(problem.queries), problem.n_classes)
        return Solution(confidences, lambda: self, {"support": len(self.support)} | counts)


def sums_together(
    expansions: Sequence[Expansion], problems: Sequence[Problem], gram: Gram, workers: Workers
) -> list[Sums]:
    """Several are added up at once and whole, so they must be small."""
    if len(problems) == 1:
        return [expansions[0].sums_on(gram, problems[0], workers)]
    both = zip(expansions, problems, strict=True)
    several = [Terms(problem.rows[own.support], own.coef, problem.queries) for own, problem in both]
    return [partial(_columns_of, sums) for sums in gram.combine_each(several, workers)]


def _columns_of(sums: Floats, part: slice) -> Floats:
    return sums[:, part]


def values_of(gram: Gram, problem: Problem, coef: Floats, workers: Workers) -> Floats:
    """Σᵢ coef[i, m] · k(training row i, query), as [query, m], for a dense `coef`."""
    if len(problem.queries) == 0:
        return np.empty((0, coef.shape[1]))
    used = np.flatnonzero(coef.any(axis=1))
    rows, columns = np.nonzero(coef := coef[used])
    starts = np.searchsorted(rows, np.arange(len(used) + 1))
    cells = Coef(starts, columns, coef[rows, columns], (len(used), coef.shape[1]))
    values = gram.combine(problem.rows[used], cells, problem.queries, workers)
    require_finite(values, "scores")
    return values.T


def is_pairwise(multiclass: str, n_classes: int) -> bool:
    return multiclass == "ovo" and n_classes > 2


def machine_table(multiclass: str, n_classes: int) -> tuple[Indices, Floats]:
    """The machines that a row trains, and its sign in each, as two arrays [class, slot].

    In one-vs-one the slot is the opposing class, and a class's own slot has the sign 0.
    """
    if n_classes == 2:
        return np.zeros((2, 1), np.intp), np.array([[-1.0], [1.0]])
    classes = np.arange(n_classes)
    if multiclass == "ovr":
        return np.tile(classes, (n_classes, 1)), 2 * np.eye(n_classes) - 1
    machines = np.zeros((n_classes, n_classes), np.intp)
    first, second = np.triu_indices(n_classes, 1)
    machines[first, second] = machines[second, first] = np.arange(len(first))
    return machines, np.sign(classes[None, :] - classes[:, None]).astype(np.float64)


def count_votes(scores: Floats, n_classes: int) -> Floats:
    """Each class's votes and summed scores, [2, class, model, row], from [model, machine, row]."""
    if scores.shape[1] != n_classes * (n_classes - 1) // 2:
        raise ValueError(f"{scores.shape[1]} machines are not the pairs of {n_classes} classes.")
    _count_votes(scores, *(both := np.zeros((2, n_classes, len(scores), scores.shape[2]))))
    return both


@compiled_lean
def _count_votes(scores: Floats, votes: Floats, sums: Floats) -> None:
    """A score of exactly 0 votes for the first class of its pair."""
    for model in range(len(scores)):
        machine = 0
        for first in range(len(votes)):
            for second in range(first + 1, len(votes)):
                for row in range(scores.shape[2]):
                    score = scores[model, machine, row]
                    votes[first, model, row] += score >= 0
                    votes[second, model, row] += score < 0
                    sums[first, model, row] += score
                    sums[second, model, row] -= score
                machine += 1
