"""Finding a column that nearly gives the answer by itself, without fitting a model."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.stats import rankdata

from dualform.columns.scaling import dense
from dualform.data.typed import Features, Kind
from dualform.kernels.tables import Floats, Indices
from dualform.targets.metrics import BALANCED_ERROR, R2, auc

# Nearly perfect, for two classes, for more, and for a quantity. Two normal classes with this AUC
# overlap in about 7% of their rows.
_AUC, _BALANCED_ERROR, _R2 = 0.98, 7.0, 0.93
_FEWEST_ROWS, _MOST_ROWS = 20, 6_000
_MOST_SPARSE_COLUMNS = 500
_BLOCK = 2**20  # Cells.
_FINALISTS = 5
_FLAWLESS = 0.1  # Of the flaws that a nearly perfect column may have.
_NEAR_COPY = 0.98  # The correlation of two columns' ranks.


def find_giveaways(features: Features, answers: Any, random: Generator) -> list[int]:
    """The column that does best alone, if that is nearly perfect and there are others.

    Columns that would merely stand in for it follow: its near copies, such as a model's two
    probabilities, and those that are all but flawless. Two good measurements are neither.

    With the rows sorted by a column, each row's answer is guessed from its neighbours. That serves
    for numbers, categories and gaps alike. Classes are integers, and quantities are floats.
    """
    rows = _sample(answers, random)
    values, answers = features.values[rows], answers[rows]
    if len(rows) < _FEWEST_ROWS or features.shape[1] < 2 or not np.ptp(answers):
        return []
    columns = np.arange(features.shape[1])
    if sparse.issparse(values):
        stored = np.bincount(values.indices, minlength=len(columns))
        columns = np.argsort(-stored, kind="stable")[:_MOST_SPARSE_COLUMNS]
    sentences = [j for j, kind in features.kinds.items() if kind == Kind.SENTENCES]
    if not len(columns := np.setdiff1d(columns, sentences)):
        return []
    is_quantity = answers.dtype.kind == "f"
    comparable, jumps = rankdata(answers) if is_quantity else answers, []
    for block in np.array_split(columns, -(-len(columns) * len(rows) // _BLOCK)):
        # The rows are shuffled, so however ties are sorted, that says nothing of their answers.
        steps = np.diff(comparable[np.argsort(dense(values[:, block]).T.copy())])
        jumps.append((abs(steps) if is_quantity else steps != 0).sum(axis=1))
    finalists = columns[np.argsort(np.concatenate(jumps), kind="stable")[:_FINALISTS]]
    cells = dense(values[:, finalists]).T
    flaws = np.array([_flaws(own, answers) for own in cells])
    best, *others = np.argsort(flaws, kind="stable")
    if not flaws[best] <= 1:
        return []
    ranks = rankdata(np.nan_to_num(cells, nan=np.inf), axis=1)
    found = [best] + [
        other
        for other in others
        if flaws[other] <= _FLAWLESS
        or (flaws[other] <= 2 and abs(np.corrcoef(ranks[[best, other]])[0, 1]) > _NEAR_COPY)
    ]
    return finalists[found].tolist() if len(found) < features.shape[1] else []


def _sample(answers: Any, random: Generator) -> Indices:
    """Some rows, shuffled. A rare class keeps all of its own."""
    order = random.permutation(len(answers))
    if answers.dtype.kind == "f":
        return order[:_MOST_ROWS]
    sizes = np.bincount(answers)
    quota = _MOST_ROWS / np.count_nonzero(sizes)
    return order[random.random(len(order)) * sizes[answers[order]] < quota]


def _flaws(cells: Floats, answers: Any) -> float:
    """How this column does alone: 0 is perfect, and up to 1 is nearly so."""
    order = np.argsort(cells, kind="stable")
    cells, answers = cells[order], answers[order]
    if answers.dtype.kind == "f":
        found = _neighbours(cells, answers[:, None], 2 + len(cells) // 500)[:, 0]
        return (1 - R2.of(answers, found)) / (1 - _R2)
    labels = np.unique(answers, return_inverse=True)[1]
    sizes = np.bincount(labels)
    reach = max(1, int(np.sqrt(sizes.min())) // 2)
    shares = _neighbours(cells, np.eye(len(sizes))[labels], reach)
    if len(sizes) > 2:
        return BALANCED_ERROR.of(labels, (shares / sizes).argmax(axis=1)) / _BALANCED_ERROR
    rising = auc(labels, cells[:, None])  # Where it applies, the order itself is less noisy.
    return (1 - max(auc(labels, shares[:, 1:]), rising, 1 - rising)) / (1 - _AUC)


def _neighbours(cells: Floats, targets: Floats, reach: int) -> Floats:
    """The mean over the other rows of equal value, or without any, over the next on each side."""
    rows = np.arange(len(cells))
    starts, ends = cells.searchsorted(cells), cells.searchsorted(cells, "right")
    is_rare = ends - starts <= reach
    starts = np.where(is_rare, np.maximum(rows - reach, 0), starts)
    ends = np.where(is_rare, np.minimum(rows + reach + 1, len(rows)), ends)
    sums = np.vstack([0 * targets[:1], targets.cumsum(axis=0)])
    return (sums[ends] - sums[starts] - targets) / (ends - starts - 1)[:, None]
