"""Each column's share in a row's score, as a Shapley value (Štrumbelj and Kononenko, 2014).

A walk starts at a typical row, and gives it the explained row's cells one column at a time. A
column's contribution is the change in score at its step, averaged over walks. The changes of a walk
add up to the row's score less the typical row's, so contributions add up exactly, and a column that
never changes the score gets exactly 0.

Each typical row is walked in one random order and in its reverse, which shares the joint effect of
any two columns evenly. The walks are the same for every row, so a row's reasons do not depend on
the rows beside it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dualform.columns.scaling import dense, some_rows
from dualform.data.typed import Features, Kind
from dualform.kernels.tables import Floats, Indices, Table
from dualform.resources import spans

MOST_COLUMNS = 5000  # A row costs up to 32 predictions for each column.
_TYPICAL_ROWS, _SAMPLE = 16, 4096
_CELLS_AT_ONCE = 2**21


class Reasons(NamedTuple):
    """`contributions` [row, feature] add up to the row's score less its `baselines`' entry.

    `baselines` has the typical rows' mean score for each class, or for the quantity.
    """

    contributions: Floats
    baselines: Floats


def typical_rows(features: Features) -> Floats | None:
    """Made-up rows in which each column has its values at evenly spaced ranks, gaps included.

    Each column is shuffled on its own, and sentences are left empty, so no row is anyone's record.
    """
    if features.shape[1] > MOST_COLUMNS:
        return None
    ordered = np.sort(dense(features.values[some_rows(len(features), _SAMPLE)]), axis=0)
    ranks = (np.arange(_TYPICAL_ROWS) + 0.5) * len(ordered) // _TYPICAL_ROWS
    rows = np.random.default_rng(0).permuted(ordered[ranks.astype(np.intp)], axis=0)
    rows[:, [column for column, kind in features.kinds.items() if kind == Kind.SENTENCES]] = np.nan
    return rows


def reasons_for(
    scores_of: Callable[[Floats], Floats], rows: Table, explained: Indices, typical: Floats
) -> Reasons:
    """`scores_of` maps rows to [row, score], and `explained` picks one score for each row."""
    width, generator = rows.shape[1], np.random.default_rng(0)
    orders = np.array([generator.permutation(width) for _ in typical])
    orders, starts = np.vstack([orders, orders[:, ::-1]]), np.vstack([typical, typical])
    turns, at_starts = orders.argsort(axis=1), np.tile(scores_of(typical), (2, 1))
    start_cells = np.take_along_axis(starts, orders, 1)
    contributions = np.empty(rows.shape)
    for part in spans(rows.shape[0], max(1, _CELLS_AT_ONCE // (8 * orders.size))):
        own, picked = dense(rows[part]), explained[part]
        cells = own[:, orders]  # [row, walk, step]. A step that changes no cell is passed over.
        is_same = (cells == start_cells) | np.isnan(cells) & np.isnan(start_cells)
        row, walk, step = np.nonzero(~is_same)
        is_last = np.diff(row * len(orders) + walk, append=-1) != 0
        after, between = scores_of(own)[row, picked[row]], np.flatnonzero(~is_last)
        for some in (between[each] for each in spans(len(between), _CELLS_AT_ONCE // width)):
            is_given = turns[walk[some]] <= step[some, None]
            scores = scores_of(np.where(is_given, own[row[some]], starts[walk[some]]))
            after[some] = scores[np.arange(len(some)), picked[row[some]]]
        before = np.where(np.roll(is_last, 1), at_starts[walk, picked[row]], np.roll(after, 1))
        changes = np.bincount(row * width + orders[walk, step], after - before, own.size)
        contributions[part] = changes.reshape(own.shape) / len(orders)
    return Reasons(contributions, at_starts.mean(axis=0))
