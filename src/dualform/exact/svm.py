"""The hard-margin support vector machine, solved and verified exactly."""

from typing import TYPE_CHECKING, Any

import sympy

from dualform.errors import InputError
from dualform.exact.document import Document, WorkedExample, listed
from dualform.exact.expansion import expand_kernel
from dualform.exact.pivoting import Solution
from dualform.exact.points import Sample, dot, exact_sample
from dualform.exact.problem import Problem
from dualform.exact.surds import Exact, divide, to_sympy
from dualform.exact.svm_steps import write_overlap, write_solution
from dualform.kernels import Linear
from dualform.kernels.base import Kernel
from dualform.lazy import cached_property

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class HardMarginSVM(WorkedExample):
    """The rule sign(⟨w, φ(x)⟩ − t) of widest margin, as `hard_margin_svm` returns it.

    All numbers are exact SymPy numbers.

    Attributes
    ----------
    alpha : list
        One multiplier for each point.
    support : list of int
        The positions, from 0, of the points whose multiplier is positive.
    w : list
        The weights, one for each feature of ``feature_map(kernel, dim)``.
    t : number
        The threshold.
    margin : number
        1/‖w‖, the distance from the boundary to the nearest point in feature space.

    Examples
    --------
    >>> svm = hard_margin_svm([[0], [3], [5]], [-1, 1, 1])
    >>> svm.support, svm.margin
    ([0, 1], 3/2)
    """

    def __init__(self, problem: Problem, solution: Solution) -> None:
        self._problem, self._solution = problem, solution
        self._outputs = _verified_outputs(problem, solution)
        self.alpha: list[sympy.Expr] = [to_sympy(value) for value in solution.alpha]
        self.support = [i for i, value in enumerate(solution.alpha) if value > 0]
        self.t: sympy.Expr = to_sympy(solution.t)

    @cached_property
    def w(self) -> list[sympy.Expr]:
        return self._problem.weights(self._solution.alpha)

    @cached_property
    def margin(self) -> sympy.Expr:
        return 1 / sympy.sqrt(to_sympy(sum(self._solution.alpha)))  # ‖w‖² = Σ αᵢ at the optimum.

    def plot(self) -> "Figure":
        """The boundary, the margins and the support vectors, for one or two coordinates."""
        from dualform.exact.plots import plot_svm

        return plot_svm(self._problem, self._solution)

    def __repr__(self) -> str:
        return f"HardMarginSVM(alpha={self.alpha}, t={self.t})"

    def _write(self, document: Document) -> None:
        write_solution(document, self._problem, self._solution, self._outputs)


class Overlap(WorkedExample):
    """Proof that no boundary exists: a weighted mean of each class, and the two are equal.

    Attributes
    ----------
    weights : one for each point. They are 0 or more, and sum to 1 within each class.
    """

    def __init__(self, problem: Problem, solution: Solution) -> None:
        self._problem = problem
        self._weights = _verified_weights(problem, solution)
        self.weights: list[sympy.Expr] = [to_sympy(value) for value in self._weights]

    def plot(self) -> "Figure":
        """The points, with those that the proof uses ringed."""
        from dualform.exact.plots import plot_overlap

        return plot_overlap(self._problem, self._weights)

    def __repr__(self) -> str:
        return f"Overlap(weights={self.weights})"

    def _write(self, document: Document) -> None:
        write_overlap(document, self._problem, self._weights)


class NotSeparableError(InputError):
    """No boundary separates the classes under this kernel. It is a `ValueError`.

    Attributes
    ----------
    proof : Overlap
        A weighted mean that both classes share. It has the points' `weights`, and prints its steps.

    Examples
    --------
    >>> try:
    ...     hard_margin_svm([-1, "1/3", 2], [1, -1, 1])
    ... except NotSeparableError as error:
    ...     print(error.proof.weights)
    [5/9, 1, 4/9]
    """

    proof: Overlap


def hard_margin_svm(X: Any, y: Any, kernel: Kernel = Linear()) -> HardMarginSVM:  # noqa: B008
    """Minimise ‖w‖ subject to yᵢ(⟨w, φ(xᵢ)⟩ − t) ≥ 1, exactly.

    Parameters
    ----------
    X : array-like of shape (n_points, dim)
        The points. Coordinates are integers, fractions, decimals or sums of square roots, as
        numbers or as text such as "1/3". A float means the decimal that it prints as.
    y : array-like of shape (n_points,)
        Labels of two classes, of which the larger is +1.
    kernel : kernel object, default=Linear()
        A linear or polynomial kernel, or a sum or product of those.

    Returns
    -------
    HardMarginSVM
        The solution, which prints its steps.

    Raises
    ------
    NotSeparableError
        If no boundary separates the classes.

    Examples
    --------
    >>> svm = hard_margin_svm([[1, 3], [2, 1], [0, 1]], [1, 1, -1])
    >>> svm.alpha, svm.w, svm.t, svm.margin
    ([1/4, 3/8, 5/8], [1, 1/2], 3/2, 2*sqrt(5)/5)
    """
    return solve_sample(exact_sample(X, y), kernel)


def solve_sample(sample: Sample, kernel: Kernel) -> HardMarginSVM:
    if not expand_kernel(kernel).is_polynomial:
        raise InputError(
            "The exact SVM needs a linear or polynomial kernel. The values of a Gaussian or "
            "Laplace kernel are powers of e, so its multipliers are not fractions or square roots. "
            "dualform.SVC with a large C solves that problem numerically."
        )
    problem = Problem(sample, kernel)
    solution = problem.solve()
    if solution.separable:
        return HardMarginSVM(problem, solution)
    used = [i for i, value in enumerate(solution.alpha) if value > 0]
    error = NotSeparableError(
        f"The classes are not separable with this kernel: {listed('point', used)} alone "
        "cannot be separated, so there is no hard-margin SVM."
    )
    error.proof = Overlap(problem, solution)
    raise error


def _verified_outputs(problem: Problem, solution: Solution) -> list[Exact]:
    """yᵢ(⟨w, φ(xᵢ)⟩ − t) for each point, once the KKT conditions hold on the Gram matrix itself."""
    alpha, labels = solution.alpha, problem.labels
    outputs = [y * (s - solution.t) for y, s in zip(labels, problem.scores(alpha), strict=True)]
    if dot(alpha, labels) != 0 or not all(
        a >= 0 and output >= 1 and (a == 0 or output == 1)
        for a, output in zip(alpha, outputs, strict=True)
    ):
        raise ArithmeticError("The solution fails the KKT conditions. This is a bug in Dualform.")
    return outputs


def _verified_weights(problem: Problem, solution: Solution) -> list[Exact]:
    ray = solution.alpha
    if min(ray) < 0 or dot(ray, problem.labels) != 0 or any(s != 0 for s in problem.scores(ray)):
        raise ArithmeticError("The proof of overlap does not hold. This is a bug in Dualform.")
    total = sum(ray)
    return [divide(2 * value, total) for value in ray]
