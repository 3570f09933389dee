"""The nearest training rows in the distance d(p, q)² = k(p, p) + k(q, q) − 2k(p, q)."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dualform.errors import InputError
from dualform.gram.tiles import Tiles
from dualform.kernels.base import TILE, Kernel, ProfileKernel, Scaled, require_finite
from dualform.kernels.formulas import Decaying, Gaussian, Laplace
from dualform.kernels.measures import l1_distance, squared_distance
from dualform.kernels.tables import Floats, Indices
from dualform.resources import Resources, Workers, spans
from dualform.solvers import neighbor_loops
from dualform.solvers.batch import Batch, Candidate, Problem, Solution

_TIE_BONUS = 1e-8
_SPARE = 8  # With twice k and these, a shared list seldom holds too few of a problem's rows.


@dataclass(frozen=True)
class EuclideanOrder(ProfileKernel):
    """−‖p − q‖²/2, which induces the Euclidean distance."""

    _measure = squared_distance

    def _profile(self, measured: Floats, out: Floats) -> None:
        np.multiply(measured, -0.5, out=out)


@dataclass(frozen=True)
class ManhattanOrder(EuclideanOrder):
    """−‖p − q‖₁/2, which induces the root of the L1 distance."""

    _measure = l1_distance


@dataclass(frozen=True)
class NeighborsCandidate(Candidate):
    n_neighbors: int
    weights: Any

    @property
    def reads(self) -> Any:
        return self.kernel and ordering_kernel(self.kernel)


def solve(batch: Batch) -> None:
    """One search, for the largest k, serves every candidate.

    If the problems together would read the matrix several times, each row's nearest among all rows
    are listed once, and a problem picks its own rows from that list. The model is the training
    rows' order, with their k(x, x) in it.
    """
    gram, count = batch.gram, max(each.n_neighbors for each in batch.candidates)
    workers, started, shortlist = batch.resources.workers, time.perf_counter(), None
    diagonal, everything = gram.diagonal(workers), np.arange(len(gram))
    length = (2 * count + _SPARE) * len(gram) // min(len(each.rows) for each in batch.problems)
    reads = sum(len(each.rows) * len(each.queries) for each in batch.problems)
    if length < len(gram) and reads > len(gram) * (2 * len(gram) + 2 * length**2):
        shortlist = Nearest(len(gram), length)
        shortlist.search(gram.tiles(everything, everything), diagonal, workers)

    def solve_one(problem: Problem, share: Resources) -> list[Solution]:
        order, queries = tie_order(len(problem.rows)), problem.queries
        rows, labels = problem.rows[order], problem.targets[order]
        nearest, unsure = Nearest(len(queries), count), np.arange(len(queries))
        if shortlist is not None:
            unsure = nearest.pick(shortlist, queries, rows)
        if len(unsure):
            found = Nearest(len(unsure), count)
            found.search(gram.tiles(queries[unsure], rows), diagonal[rows], share.workers)
            nearest.keys[unsure], nearest.positions[unsure] = found.keys, found.positions
        return [
            Solution(
                nearest.vote(each, labels, problem.n_classes, lambda: diagonal[queries]),
                lambda: (order, diagonal[rows]),
            )
            for each in batch.candidates
        ]

    batch.each(solve_one, seconds_spent=time.perf_counter() - started)


def tie_order(rows: int) -> Indices:
    return np.argsort(np.arange(rows) * ((5**0.5 - 1) / 2) % 1, kind="stable")


def ordering_kernel(kernel: Kernel) -> Kernel:
    """A kernel with the same neighbours, whose values neither underflow nor cancel."""
    if isinstance(kernel, Scaled):
        return ordering_kernel(kernel.kernel)
    if isinstance(kernel, Gaussian) or kernel._affine() is not None:
        return EuclideanOrder()
    return ManhattanOrder() if isinstance(kernel, Laplace) else kernel


def induced_distances(kernel: Kernel, ordered: Floats) -> Floats:
    """The kernel's own distances, from the squared distances of its ordering kernel."""
    if isinstance(kernel, Scaled):
        return np.asarray(induced_distances(kernel.kernel, ordered) * float(kernel.factor) ** 0.5)
    if isinstance(kernel, Decaying):
        return np.sqrt(-2 * np.expm1(-float(kernel.gamma) * ordered))
    slope, _ = kernel._affine() or (1.0, 0.0)
    return np.sqrt(slope * ordered)


class Nearest:
    """For each query, the best `count` training rows, nearest first.

    Attributes:
        keys: k(p, p) − 2k(p, query), which is d² less the query's own k(query, query).
        positions: The rows p, as positions among the training rows. Of two at the same
            distance, the earlier comes first.
    """

    def __init__(self, queries: int, count: int) -> None:
        self.keys = np.full((queries, count), np.inf)
        self.positions = np.zeros((queries, count), np.intp)

    def search(self, tiles: Tiles, diagonal: Floats, workers: Workers) -> Self:
        """`tiles` cover k(query, p), and `diagonal` is k(p, p)."""

        def search(part: slice) -> None:
            found = neighbor_loops.new_gathered(size := part.stop - part.start, count)
            for values, rows, columns, positions in tiles(part):
                neighbor_loops.scan(values, rows, columns, diagonal[positions], positions, found)
            neighbor_loops.finish(found, size)
            self.keys[part], self.positions[part] = (
                found.keys[:, :count],
                found.positions[:, :count],
            )

        count = self.keys.shape[1]
        workers.map(search, spans(len(self.keys), TILE))
        return self

    def pick(self, shortlist: "Nearest", queries: Indices, rows: Indices) -> Indices:
        """Take the nearest of these rows from a list of all. Return the queries that it fails."""
        positions = np.full(len(shortlist.keys), -1)
        positions[rows] = np.arange(len(rows))
        neighbor_loops.pick(
            shortlist.keys, shortlist.positions, queries, positions, self.keys, self.positions
        )
        last = self.keys[:, -1]
        return np.flatnonzero(
            ~(last + 4 * neighbor_loops.TIED * np.abs(last) < shortlist.keys[queries, -1])
        )

    def vote(
        self,
        candidate: NeighborsCandidate,
        labels: Any,
        n_classes: int,
        own: Callable[[], Floats],
    ) -> Floats:
        """Each class's share [query, class], or with no classes the mean of the targets.

        `own` gives k(query, query), if weights need it.
        """
        require_finite(self.keys, "distances")
        voters = labels[self.positions[:, : candidate.n_neighbors]]
        weights = np.ones(voters.shape[:2])
        if candidate.weights != "uniform" and len(voters):
            squares = np.maximum(self.keys[:, : candidate.n_neighbors] + own()[:, None], 0.0)
            weights = _weights(candidate.weights, induced_distances(candidate.kernel, squares))
        if not n_classes:
            return np.asarray(
                np.einsum("qk,qkt->qt", weights / weights.sum(1, keepdims=True), voters)
            )
        queries = np.arange(len(voters))
        cells = (queries[:, None] * n_classes + voters).ravel()
        shares = np.bincount(cells, weights.ravel(), len(voters) * n_classes).reshape(-1, n_classes)
        shares = shares / weights.sum(axis=1, keepdims=True)
        leads = shares >= shares.max(axis=1, keepdims=True) - _TIE_BONUS / 100
        winners = voters[queries, leads[queries[:, None], voters].argmax(axis=1)]
        shares[queries, winners] += _TIE_BONUS * (leads.sum(axis=1) > 1)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _weights(rule: Any, distances: Floats) -> Floats:
    if callable(rule):
        weights = np.asarray(rule(distances), dtype=np.float64)
        usable = weights.shape == distances.shape and np.isfinite(weights).all()
        if not (usable and (weights >= 0).all() and weights.any(axis=1).all()):
            raise InputError(
                "The weights function must give each distance a finite weight, 0 or more, "
                "and each row a weight above 0."
            )
        return weights
    closest = distances.min(axis=1, keepdims=True)
    return np.divide(closest, distances, out=np.ones_like(distances), where=distances > 0)
