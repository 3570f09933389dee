"""Every update of the kernel perceptron, in dual and in primal form."""

from typing import TYPE_CHECKING, Any, NamedTuple

import sympy

from dualform.exact import limits
from dualform.exact.document import Document, WorkedExample
from dualform.exact.perceptron_run import Primal, before, dual_score, has_primal, run_dual
from dualform.exact.perceptron_steps import write_trace
from dualform.exact.points import Sample, exact_sample
from dualform.exact.problem import Problem
from dualform.exact.surds import to_sympy
from dualform.kernels import Linear
from dualform.kernels.base import Kernel
from dualform.lazy import cached_property

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Update(NamedTuple):
    epoch: int  # From 1.
    point: int  # From 0.
    score: sympy.Expr  # Before the update. `alpha` and `w` are after it.
    alpha: list[int]
    w: list[sympy.Expr] | None


class PerceptronTrace(WorkedExample):
    """A run of the perceptron with the rule sign(⟨w, φ(x)⟩), as `perceptron_trace` returns it.

    Attributes
    ----------
    alpha : list of int
        The number of updates on each point.
    w : list or None
        The final weights, or None if the kernel has more than 100 features.
    updates : list of named tuples
        For each mistake: its `epoch` (from 1), its `point` (from 0), the `score` before the update,
        and `alpha` and `w` after it.
    epochs : int
        The number of passes made.
    converged : bool
        Whether the last pass made no mistake.
    cycles : bool
        Whether w came back to an earlier value, which proves that it never converges.

    Examples
    --------
    >>> trace = perceptron_trace([[2, 1], [1, 2], [-1, 1]], [1, -1, -1])
    >>> trace.alpha, trace.w, trace.updates[1].score
    ([1, 1, 0], [1, -1], 4)
    """

    def __init__(self, sample: Sample, kernel: Kernel, max_iter: int) -> None:
        max_iter = limits.whole_number("The number of epochs", max_iter, 1, limits.EPOCHS)
        self._problem = Problem(sample, kernel)
        self._run = run_dual(self._problem, max_iter)
        self.alpha = list(self._run.alpha)
        self.epochs = self._run.epochs
        self.converged = self._run.converged
        self.cycles = self._run.repeats is not None

    @cached_property
    def updates(self) -> list[Update]:
        primal = Primal(self._problem) if has_primal(self._problem) else None
        updates = []
        for mistake in self._run.mistakes:
            score = to_sympy(dual_score(self._problem, before(mistake), mistake.index))
            if primal:
                primal.update(mistake.index)
            w = primal.weights() if primal else None
            updates.append(Update(mistake.epoch, mistake.index, score, list(mistake.alpha), w))
        return updates

    @cached_property
    def w(self) -> list[sympy.Expr] | None:
        return self._problem.weights(self.alpha) if has_primal(self._problem) else None

    def plot(self) -> "Figure":
        """The final boundary and each point's count, for one or two coordinates."""
        from dualform.exact.plots import plot_perceptron

        return plot_perceptron(self._problem, self._run)

    def __repr__(self) -> str:
        return f"PerceptronTrace(alpha={self.alpha}, converged={self.converged})"

    def _write(self, document: Document) -> None:
        write_trace(document, self._problem, self._run)


def perceptron_trace(
    X: Any,
    y: Any,
    kernel: Kernel = Linear(),  # noqa: B008
    max_iter: int = 20,
) -> PerceptronTrace:
    """Run the perceptron over the points in their order, and record every update.

    It updates whenever yᵢ·score ≤ 0, and stops early once it converges or provably cycles.

    Parameters
    ----------
    X : array-like of shape (n_points, dim)
        The points. Coordinates are integers, fractions, decimals or sums of square roots, as
        numbers or as text such as "1/3". A float means the decimal that it prints as.
    y : array-like of shape (n_points,)
        Labels of two classes, of which the larger is +1.
    kernel : kernel object, default=Linear()
        One from `dualform.kernels`.
    max_iter : int, default=20
        The most epochs.

    Returns
    -------
    PerceptronTrace
        The run, which prints its steps.

    Examples
    --------
    >>> from dualform.kernels import Polynomial
    >>> xor = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [-1, 1, 1, -1]
    >>> perceptron_trace(*xor).cycles
    True
    >>> perceptron_trace(*xor, Polynomial(2, coef0=1))
    PerceptronTrace(alpha=[1, 1, 1, 1], converged=True)
    """
    return PerceptronTrace(exact_sample(X, y), kernel, max_iter)
