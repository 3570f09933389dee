"""The member made of small trees, which finds the sharp thresholds that a smooth kernel blurs.

Its features are the leaves of symmetric trees, which ask the same question all along a level. They
are added one tree at a time by gradient boosting, once for each fold, until the folds' held-out
loss stops falling. The member is the mean of the folds' models.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dualform.kernels.tables import Floats, read_only
from dualform.resources import Workers, check_cancelled
from dualform.solvers.learned.folds import Plan
from dualform.solvers.learned.responses import Responses
from dualform.solvers.learned.tree_loops import BINS, DEPTH, LEAVES, Binned, add_tree, leaf_sums

_ROUNDS_A_LOOK, _PATIENCE, _PROGRESS = 10, 2, 0.9995
_FEWEST_ROUNDS, _MOST_ROUNDS, _ROWS_A_ROUND = 130, 250, 60  # Of the rounds that are allowed.
_MOST_OUTPUT_ROUNDS = 2000  # Many classes get fewer rounds, with longer steps.
# The rate rises, so that a noisy table stops after short steps and a clean one gets long ones.
_FIRST_RATE, _LAST_RATE = 0.09, 0.55
_LARGE = 20_000  # More rows than this bear a higher first rate.
_COLUMN_SHARE, _MOST_CANDIDATES = 0.35, 64  # The columns that one level chooses among.
_ROWS_A_BIN, _FEWEST_BINS = 24, 64
_ROWS_FOR_EDGES = 2**16
_LUCK = 1.5
_PENALTY = 1.0


class Trees(NamedTuple):
    """Level l of a tree adds 2ˡ to a row's leaf if its cell in `columns` is above `thresholds`.

    Attributes:
        columns, thresholds: [tree, level]
        values: [tree, leaf, output]
    """

    baseline: Floats
    columns: Any
    thresholds: Any
    values: Any

    def __call__(self, table: Any) -> Floats:
        shape = len(self.values), DEPTH
        arrays = self.columns, self.thresholds, self.values
        if not (
            self.columns.shape == self.thresholds.shape == shape
            and self.values.shape[1:] == (LEAVES, len(self.baseline))
            and [each.dtype for each in arrays] == [np.uint16, np.float32, np.float32]
            and self.columns.max() < table.shape[1]
        ):
            raise ValueError("The model's parts do not agree: its trees do not fit its columns.")
        by_column = np.array(table.T, np.float32, order="C")
        return np.asarray(self.baseline + leaf_sums(by_column, *map(read_only, arrays)))

    def effects(self, table: Any) -> Floats:
        """For each column, the mean squared change in the scores when that column is shuffled."""
        effects = np.zeros(table.shape[1])
        for column in np.unique(self.columns):
            own = (self.columns == column).any(axis=1)
            users = Trees(self.baseline, *(each[own] for each in self[1:]))
            shuffled = table.copy()
            shuffled[:, column] = np.roll(table[:, column], 1)
            effects[column] = ((users(shuffled) - users(table)) ** 2).mean()
        return effects


class Grid(NamedTuple):
    """A table in bins, and the edges [column, bin] between them."""

    binned: Binned
    edges: Any


def grid_of(table: Any) -> Grid:
    rows, width = table.shape
    most = int(np.clip(rows // _ROWS_A_BIN, _FEWEST_BINS, BINS))
    edges, bins = np.full((width, BINS), np.inf, np.float32), np.empty((width, rows), np.uint8)
    sizes, usual, others = np.empty(width, np.intp), np.empty(width, np.intp), []
    for k in range(width):
        check_cancelled()
        own = _edges(np.sort(table[:: 1 + rows // _ROWS_FOR_EDGES, k]), most)
        edges[k, : len(own)], sizes[k], bins[k] = own, len(own) + 1, own.searchsorted(table[:, k])
        usual[k] = np.bincount(bins[k]).argmax()
        others.append(np.flatnonzero(bins[k] != usual[k]).astype(np.uint32))
    starts = np.cumsum([0, *map(len, others)])
    return Grid(Binned(bins, sizes, usual, starts, np.concatenate(others)), edges)


def fit_trees(
    grid: Grid,
    responses: Responses,
    plan: Plan,
    workers: Workers,
    random: np.random.Generator,
    haste: float = 1.0,
) -> tuple[Trees, Floats]:
    """The member, and the judged rows' held-out scores. `haste` gives fewer and longer steps."""
    (rows, outputs), width = responses.targets.shape, len(grid.edges)
    if grid.binned.bins.shape != (width, rows) or responses.weights.shape != (rows,):
        raise ValueError("The answers are not those of the table's rows.")
    rounds = min(rows // _ROWS_A_ROUND, _MOST_ROUNDS, _MOST_OUTPUT_ROUNDS // outputs)
    rounds = int(max(rounds, _FEWEST_ROUNDS) / haste)
    first_rate = haste * _FIRST_RATE * max(1, rows / _LARGE) ** 0.35 * max(1, outputs / 4) ** 0.5
    rates = np.linspace(min(first_rate, _LAST_RATE), _LAST_RATE, rounds)
    tried = min(width, _MOST_CANDIDATES, max(2, math.ceil(_COLUMN_SHARE * width)))
    targets, baseline = np.array(responses.targets, np.float32, order="C"), responses.baseline
    penalty, folds = _PENALTY * (1 if responses.are_classes else 3), len(plan.fits)
    weights = np.zeros((folds, rows), np.float32)
    for fold, (training, _) in enumerate(plan.fits):
        weights[fold, training] = responses.weights[training]
    scores = np.tile(baseline.astype(np.float32), (folds, rows, 1))
    cuts = np.zeros((folds, rounds, DEPTH, 2), np.intp)
    values = np.zeros((folds, rounds, LEAVES, outputs), np.float32)
    randoms, judged = random.spawn(folds), [responses.take(fold.held_out) for fold in plan.fits]

    def advance(start: int, fold: int) -> float:
        own, count = randoms[fold], min(_ROUNDS_A_LOOK, rounds - start)
        candidates = own.random((count, DEPTH, width)).argsort()[..., :tried].copy()
        luck = _LUCK * own.standard_normal(candidates.shape)
        sides = (own.random((count, outputs)).argsort() < max(1, outputs // 2)).astype(np.float32)
        for k, tree in enumerate(range(start, start + count)):
            check_cancelled()
            answers = targets, weights[fold], responses.are_classes, sides[k]
            results = scores[fold], cuts[fold, tree], values[fold, tree]
            add_tree(grid.binned, *answers, candidates[k], luck[k], penalty, rates[tree], *results)
        return judged[fold].loss(scores[fold, plan.fits[fold].held_out])[0]

    least, kept, held_out = np.inf, 0, np.zeros((rows, outputs))
    for start in range(0, rounds, _ROUNDS_A_LOOK):
        loss = sum(workers.map(partial(advance, start), range(folds)))
        if loss < _PROGRESS * least:
            least, kept = loss, start + _ROUNDS_A_LOOK
            for fold, (_, own) in enumerate(plan.fits):
                held_out[own] = scores[fold, own]
        elif start + _ROUNDS_A_LOOK - kept >= _PATIENCE * _ROUNDS_A_LOOK:
            break
    columns, bins = cuts[plan.final, :kept].reshape(-1, DEPTH, 2).transpose(2, 0, 1)
    final = values[plan.final, :kept]
    mean = final.reshape(-1, LEAVES, outputs) / np.float32(len(final))
    trees = Trees(
        baseline, columns.astype(np.uint16, order="C"), grid.edges[columns, bins].copy(), mean
    )
    return trees, held_out[plan.judged]


def _edges(ordered: Any, most: int) -> Any:
    """Fewer than `most`, between distinct values: at quantiles of the rows, and of those values."""
    distinct = np.unique(ordered)
    below = np.arange(len(distinct) - 1)
    if len(distinct) > most:
        of_rows, of_values = most * 3 // 4, most // 4
        quantiles = ordered[np.arange(1, of_rows) * len(ordered) // of_rows]
        evenly = np.arange(of_values) * len(distinct) // of_values
        below = np.intersect1d(below, np.r_[distinct.searchsorted(quantiles), evenly])
    return (distinct[below] + distinct[below + 1]) / 2
