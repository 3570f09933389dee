"""The ridge systems of all folds and penalties of a search, by conjugate gradients in lock-step.

With S = √W, and a weight of 0 for the rows outside a fold, each system is (SKS + alpha·I)z = Sy
on all the rows, and a = Sz. So one product with K serves a step of every system. One partial
Cholesky factorisation K ≈ BBᵀ, with random pivots (Chen, Epperly, Tropp and Webber, 2022),
preconditions them all. It changes how quickly they converge, and not to what.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from dualform.gram.matrix import Gram, HeldGram
from dualform.kernels.tables import Floats, Indices
from dualform.resources import Resources, check_cancelled, spans
from dualform.solvers.batch import Problem
from dualform.solvers.conjugate_gradient import conjugate_gradients
from dualform.solvers.few_vectors import products, substitute
from dualform.solvers.lapack import factor_in_place

_TOLERANCE = 1e-8  # Of the residual, as a share of the targets' spread.
_FEWEST_ROWS, _FEWEST_FITS, _MOST_SYSTEMS = 500, 3, 256  # Outside these, factorising is quicker.
_ROWS_PER_PENALTY = 64  # With fewer, a tridiagonal form is quicker.
_PIVOTS_AT_ONCE, _ROWS_PER_PIVOT, _MOST_PIVOTS = 64, 4, 1536
_READING_K = 12  # Fetching K from memory takes as long as multiplying it by so many vectors.
_STEPS_PER_REVIEW = 8


def solve_together(
    gram: Gram, problems: Sequence[Problem], alphas: Floats, resources: Resources
) -> list[Floats]:
    """Each problem's a [row, column], with NaN in the columns that are left to a direct method.

    Column c has the penalty `alphas[c]`, and the columns go round the problem's targets.
    """
    coefs = [np.full((len(problem.rows), len(alphas)), np.nan) for problem in problems]
    n_fits, n_systems = len(problems) * len(set(alphas)), len(problems) * len(alphas)
    rank = min(len(gram) // _ROWS_PER_PIVOT, _MOST_PIVOTS)
    need = 8 * (
        len(gram) * ((2 + len(problems)) * rank + 10 * n_systems)
        + (n_fits + 2 * len(problems)) * rank**2
    )
    if not (
        isinstance(gram, HeldGram)
        and min(map(len, coefs)) >= max(_FEWEST_ROWS, _ROWS_PER_PENALTY * len(set(alphas)))
        and n_fits >= _FEWEST_FITS
        and n_systems <= _MOST_SYSTEMS
        and alphas.min() > 0
        and need <= resources.budget
    ):
        return coefs
    with np.errstate(all="ignore"):  # Whatever goes wrong fails the last check of the residuals.
        try:
            systems = _Systems(gram.whole(resources.workers), problems, alphas, rank, resources)
        except np.linalg.LinAlgError:
            return coefs
        found = systems.solve().reshape(len(problems), len(alphas), -1)
    return [own.T[problem.rows] for own, problem in zip(found, problems, strict=True)]


class _Systems:
    """Arrays are [system, row of K], and the systems run problem by problem."""

    def __init__(
        self,
        matrix: Floats,
        problems: Sequence[Problem],
        alphas: Floats,
        rank: int,
        resources: Resources,
    ) -> None:
        self._matrix, self._workers = matrix, resources.workers
        self._roots, self._wanted = np.zeros((2, len(problems) * len(alphas), len(matrix)))
        self._alphas, self._goals = np.tile(alphas, len(problems)), np.empty(len(self._roots))
        # The cost of solving a system directly, in products of K with one vector.
        size, n_targets = max(len(each.rows) for each in problems), problems[0].targets.shape[1]
        self._direct_cost = size**3 / (10 * matrix.size * n_targets)
        for own, problem in zip(spans(len(self._roots), len(alphas)), problems, strict=True):
            roots = 1.0 if problem.weights is None else np.sqrt(problem.weights)
            targets = np.tile(problem.targets.T, (len(alphas) // n_targets, 1))
            self._roots[own, problem.rows], self._wanted[own, problem.rows] = roots, roots * targets
            spread = roots * (targets - targets.mean(axis=1, keepdims=True))
            sizes = np.linalg.norm(spread, axis=1)
            sizes = np.where(sizes > 0, sizes, np.linalg.norm(self._wanted[own], axis=1))
            self._goals[own] = _TOLERANCE * sizes
        factor, missed = _partial_cholesky(matrix, rank, alphas.min())
        self._factor = factor.astype(np.float32)  # It is as good a B, and is read twice as fast.

        self._transposed = np.ascontiguousarray(self._factor.T)
        penalties, places = np.unique(alphas, return_inverse=True)
        self._inner = np.empty((len(problems) * len(penalties), *[len(self._factor)] * 2))
        self._places = (len(penalties) * np.arange(len(problems))[:, None] + places).ravel()

        def factor_inner(k: int) -> None:
            """BᵀWB + μI, where μ is alpha and the mean diagonal that BBᵀ misses."""
            roots = self._roots[k * len(alphas)]
            scaled = self._transposed[roots > 0] * roots[roots > 0, None]
            square, shift = scaled.T @ scaled, (roots**2 * missed)[roots > 0].mean()
            for alpha, own in zip(penalties, self._inner[k * len(penalties) :], strict=False):
                own[...] = square
                own.flat[:: len(own) + 1] += alpha + shift
                if not factor_in_place(own):
                    own[...] = np.nan  # That ends its systems' steps at once.

        self._workers.map(factor_inner, range(len(problems)))

    def solve(self) -> Floats:
        """The true residuals have the last word: a system that fails them is NaN."""
        solution, _ = conjugate_gradients(
            self._apply, self._precondition, self._wanted, self._are_open
        )
        everything = np.arange(len(solution))
        errors = np.linalg.norm(self._wanted - self._apply(solution, everything), axis=1)
        return np.where((errors <= 10 * self._goals)[:, None], self._roots * solution, np.nan)

    def _are_open(self, residuals: Floats, systems: Indices, steps: int) -> np.ndarray:
        norms = np.linalg.norm(residuals, axis=1)
        is_open = norms > self._goals[systems]
        if steps and steps % _STEPS_PER_REVIEW == 0:
            is_open[is_open] = self._are_worth_going_on(systems[is_open], norms[is_open], steps)
        return np.asarray(is_open)

    def _are_worth_going_on(self, systems: Indices, norms: Floats, steps: int) -> np.ndarray:
        """Keep as many of the quickest as costs least, if each goes on at its rate so far."""
        gained = np.log(np.linalg.norm(self._wanted[systems], axis=1) / norms).clip(1e-9)
        needed = steps * np.log(norms / self._goals[systems]) / gained
        ordered = np.sort(needed.clip(steps / 8))  # The floor ends one that stalls near its goal.
        kept = np.arange(1, len(ordered) + 1)
        savings = kept * self._direct_cost - _READING_K * ordered - np.cumsum(ordered)
        if savings.max(initial=0) <= 0:
            return np.zeros(len(systems), bool)
        return np.asarray(needed <= ordered[savings.argmax()])

    def _apply(self, vectors: Floats, systems: Indices) -> Floats:
        roots = self._roots[systems]
        product = products(roots * vectors, self._matrix, self._workers)
        return roots * product + self._alphas[systems, None] * vectors

    def _precondition(self, vectors: Floats, systems: Indices) -> Floats:
        """μ·(SBBᵀS + μI)⁻¹ = I − SB(BᵀWB + μI)⁻¹BᵀS, by Woodbury's identity."""
        roots = self._roots[systems]
        small = products(roots * vectors, self._factor, self._workers)
        substitute(self._inner, self._places[systems], small, self._workers)
        return vectors - roots * products(small, self._transposed, self._workers)


def _partial_cholesky(matrix: Floats, rank: int, alpha: float) -> tuple[Floats, Floats]:
    """Bᵀ, and the diagonal of K − BBᵀ. A pivot's chance is its share of that diagonal.

    It stops short of `rank` rows once the penalty `alpha` outweighs what is missed.
    """
    factor, missed = np.empty((rank, len(matrix))), matrix.diagonal().clip(0)
    generator, made, rounding = np.random.default_rng(0), 0, 1e-12 * missed.max()
    while made < rank - _PIVOTS_AT_ONCE // 2:
        check_cancelled()
        keys = missed / generator.exponential(size=len(missed))
        pivots = np.argsort(-keys)[: min(_PIVOTS_AT_ONCE, rank - made)]
        rows = matrix[pivots] - factor[:made, pivots].T @ factor[:made]
        corner, order, found, _ = lapack.dpstrf(rows[:, pivots], tol=rounding, lower=True)
        if found == 0:
            break
        inverse = np.tril(lapack.dtrtri(corner[:found, :found], lower=True)[0])
        new = factor[made : made + found] = inverse @ rows[order[:found] - 1]
        made, missed = made + found, (missed - np.square(new).sum(axis=0)).clip(0)
        if found < len(pivots) or missed.mean() < alpha / 10:
            break
    if made == 0:
        raise np.linalg.LinAlgError("The matrix has no positive pivot.")
    return factor[:made], missed
