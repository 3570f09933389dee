"""Nearest neighbours in the distance that a kernel induces."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dualform.errors import InputError
from dualform.gram import tiles
from dualform.kernels.tables import Floats, Indices, Rows, Table
from dualform.learners.base import KernelClassifier, KernelLearner, State, Targets, require_whole
from dualform.learners.description import Algorithm, Description, Parameter
from dualform.learners.regressor import KernelRegressor
from dualform.resources import Workers
from dualform.solvers.neighbors import Nearest, NeighborsCandidate, solve, tie_order

_DESCRIPTION = Description(
    "neighbours",
    "nearest neighbours",
    {"n_neighbors": Parameter("k", "neighbours", -1), "weights": Parameter("weights")},
    one_fit_serves=("n_neighbors", "weights"),
    keeps_every_row=True,
)


@dataclass(frozen=True)
class _State(State):
    """The training rows, their targets and their k(x, x), in the order that settles ties."""

    table: Table
    labels: Indices
    diagonal: Floats

    def is_sound(self, n_classes: int, n_features: int) -> bool:
        rows = len(self.labels)
        return (
            self.diagonal.shape == (rows,)
            and self.labels.ndim == (1 if n_classes else 2)
            and (not n_classes or 0 <= self.labels.min() <= self.labels.max() < n_classes)
            and self.holds_table(self.table, (rows, n_features))
            and (self.kernel is not None or rows == n_features)
        )


_ALGORITHM = Algorithm(
    _DESCRIPTION,
    solve,
    NeighborsCandidate,
    _State,
    class_bytes=lambda learner: 0,
    reads_once=True,
    growth=(1.9, 2),
)


class _Neighbors(KernelLearner):
    """What the classifier and the regressor share."""

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        n_jobs: int | None = None,
        cache_size: float | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.n_jobs = n_jobs
        self.cache_size = cache_size

    def _check_params(self) -> None:
        super()._check_params()
        require_whole("n_neighbors", self.n_neighbors)
        if not callable(self.weights) and self.weights not in ("uniform", "distance"):
            raise InputError(
                f"weights must be 'uniform', 'distance' or a function, not {self.weights!r}."
            )
        if self._is_precomputed() and self.weights != "uniform":
            raise InputError(
                "With a precomputed kernel the weights must be 'uniform': a distance needs "
                "k(x, x) for each new row, which the matrix does not hold."
            )

    def _check_size(self, rows: int, budget: int = 0, budget_name: str = "") -> None:
        if self.n_neighbors > rows:
            raise InputError(
                f"n_neighbors is {self.n_neighbors}, but there are only {rows} training rows."
            )

    def _new_state(self, model: Any, kernel: Any, targets: Targets, table: Table | None) -> State:
        order, diagonal = model
        labels = targets.values if targets.n_classes else targets.values.reshape(len(order), -1)
        kept = None if table is None else table[order]
        return _State(kernel, kept, labels[order], diagonal)

    def _confidences_of(self, queries: Table) -> Floats:
        state, size = self._state, queries.shape[0]
        self._check_params()  # They may be changed without a new fit.
        self._check_size(len(state.labels))
        self._check_state(queries.shape[1])
        candidate = NeighborsCandidate(state.kernel, self.n_neighbors, self.weights)
        points, workers = Rows(queries), Workers(self.n_jobs)
        if state.kernel is None:
            values = tiles.held_tiles(queries, np.arange(size), tie_order(len(state.labels)))
        else:
            values = tiles.made_tiles(candidate.reads, points, Rows(state.table))

        def own() -> Floats:
            return tiles.diagonal(candidate.reads, points, workers)

        nearest = Nearest(size, self.n_neighbors).search(values, state.diagonal, workers)
        return nearest.vote(candidate, state.labels, len(getattr(self, "classes_", ())), own)


class KernelNeighborsClassifier(_Neighbors, KernelClassifier):
    """The vote of the nearest training rows, with d(p, q)² = k(p, p) + k(q, q) − 2k(p, q).

    Training rows i = 0, 1, … at the same distance rank by the fractional part of i·(√5 − 1)/2,
    which draws evenly from a table that is sorted by class. Of two classes with the same vote,
    the one with the nearer neighbour wins. No tie depends on a label's name.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many rows vote.
    weights : "uniform", "distance" or callable, default="uniform"
        "distance" is 1/d, and rows at distance 0 take the whole vote. A function maps an array of
        distances to their weights. A precomputed kernel takes only "uniform".
    kernel, degree, gamma, coef0
        The kernel, as in `SVC`. "linear" and the default "rbf" both give the Euclidean neighbours.
    n_jobs : int, default=None
        Threads. None means all that the host program allows. They change no result.
    cache_size : float, default=None
        Accepted, as for the other learners. The search holds only one small tile for each thread.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The number of columns seen in `fit`. A frame's names are in `feature_names_in_`.

    Examples
    --------
    >>> model = KernelNeighborsClassifier(2).fit([[0], [3], [10]], ["b", "a", "a"])
    >>> model.predict([[1], [2]]).tolist()
    ['b', 'a']
    """

    _algorithm = _ALGORITHM

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote. The winner of a tie has 1e-8 more."""
        return self._confidences_for(X)


class KernelNeighborsRegressor(_Neighbors, KernelRegressor):
    """The mean target of the nearest training rows. The parameters are the classifier's.

    >>> KernelNeighborsRegressor(2).fit([[0], [3], [10]], [1.0, 2.0, 9.0]).predict([[1]]).tolist()
    [1.5]
    """

    _algorithm = _ALGORITHM

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        """Keep the rows of X with their targets."""
        return self._fit(X, y)
