"""The kernel perceptron in exact arithmetic, with the primal perceptron checked beside it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from dualform.exact import limits
from dualform.exact.points import dot
from dualform.exact.problem import Problem
from dualform.exact.surds import Exact, divide, sign


@dataclass(frozen=True)
class Mistake:
    epoch: int
    index: int
    alpha: tuple[int, ...]  # After the update.


@dataclass(frozen=True)
class Run:
    mistakes: list[Mistake]
    epochs: int
    converged: bool = False
    repeats: int | None = None  # The epoch that began with the w on which the last one ended.

    @property
    def alpha(self) -> tuple[int, ...]:
        return self.mistakes[-1].alpha  # The first point scores 0, so there is always a mistake.


def run_dual(problem: Problem, max_epochs: int) -> Run:
    """Visit the points in order, and add 1 to αᵢ whenever yᵢ·Σⱼ αⱼyⱼk(xⱼ, xᵢ) ≤ 0."""
    algebraic = problem.expansion.is_polynomial
    judge = _AlgebraicJudge(problem) if algebraic else _ExponentialJudge(problem)
    alpha = [0] * len(problem.labels)
    mistakes: list[Mistake] = []
    beginnings = {judge.state(alpha): 1}
    for epoch in range(1, max_epochs + 1):
        so_far = len(mistakes)
        for i in range(len(alpha)):
            if not judge.is_right(i, alpha):
                alpha[i] += 1
                judge.update(i)
                mistakes.append(Mistake(epoch, i, tuple(alpha)))
        if len(mistakes) == so_far:
            return Run(mistakes, epoch, converged=True)
        if (earlier := beginnings.setdefault(judge.state(alpha), epoch + 1)) <= epoch:
            return Run(mistakes, epoch, repeats=earlier)
        if len(mistakes) >= limits.UPDATES:
            break
    return Run(mistakes, epoch)


def has_primal(problem: Problem) -> bool:
    return problem.expansion.is_polynomial and problem.feature_count <= limits.PRIMAL_FEATURES


def dual_score(problem: Problem, alpha: tuple[int, ...], index: int) -> Any:
    signed = [count * label for count, label in zip(alpha, problem.labels, strict=True)]
    if not problem.expansion.is_polynomial:
        return sympy.Add(*(s * value for s, value in zip(signed, problem.gram[index], strict=True)))
    gram, scale = problem.whole_gram
    return divide(dot(signed, gram[index]), scale)


def before(mistake: Mistake) -> tuple[int, ...]:
    return tuple(count - (i == mistake.index) for i, count in enumerate(mistake.alpha))


class Primal:
    """The perceptron on explicit features. It never sees the kernel or the counts.

    Feature m is √weightₘ·xᵐ, so it keeps w/√weight, and the roots meet again in each score.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._monomials = [[f.monomial(p) for f in problem.features] for p in problem.points]
        self.moments: list[Exact] = [0] * len(problem.features)

    def update(self, index: int) -> None:
        label = self._problem.labels[index]
        pairs = zip(self.moments, self._monomials[index], strict=True)
        self.moments = [moment + label * value for moment, value in pairs]

    def score(self, index: int) -> Exact:
        terms = zip(self._problem.features, self.moments, self._monomials[index], strict=True)
        return sum(feature.weight * moment * value for feature, moment, value in terms)

    def weights(self) -> list[sympy.Expr]:
        pairs = zip(self._problem.features, self.moments, strict=True)
        return [feature.times_coefficient(moment) for feature, moment in pairs]


class _AlgebraicJudge:
    """Keeps every point's running score, times the Gram matrix's common denominator."""

    def __init__(self, problem: Problem) -> None:
        self._gram, self._labels = problem.whole_gram[0], problem.labels
        self._scores = np.zeros(len(self._labels), dtype=object)

    def is_right(self, index: int, alpha: list[int]) -> bool:
        return bool(self._labels[index] * self._scores[index] > 0)

    def update(self, index: int) -> None:
        self._scores += self._labels[index] * self._gram[index]

    def state(self, alpha: list[int]) -> tuple[Exact, ...]:
        """Equal scores mean an equal w, since w lies in the span of the points."""
        return tuple(self._scores)


class _ExponentialJudge:
    """Floats settle the clear signs, and SymPy the rest.

    Powers of e with distinct algebraic exponents are linearly independent (Lindemann and
    Weierstrass), so a score is 0 only if its terms cancel symbolically.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._gram = problem.gram.astype(float) * problem.labels

    def is_right(self, index: int, alpha: list[int]) -> bool:
        with np.errstate(all="ignore"):
            terms = self._gram[index] * alpha
            score, doubt = terms.sum(), 1e-12 * np.abs(terms).sum() + 1e-300
        if not abs(score) > doubt:
            score = sign(dual_score(self._problem, tuple(alpha), index))
        return bool(self._problem.labels[index] * score > 0)

    def update(self, index: int) -> None:
        pass

    def state(self, alpha: list[int]) -> tuple[Exact, ...]:
        """The net count at each distinct point. Equal counts mean an equal w."""
        points = self._problem.points
        net = dict.fromkeys(points, 0)
        for point, count, label in zip(points, alpha, self._problem.labels, strict=True):
            net[point] += count * label
        return tuple(net.values())
