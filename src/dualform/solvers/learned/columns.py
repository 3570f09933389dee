"""What comes before learning: the columns that matter, put on one scale, in blocks.

The first block is narrow and dense, and every member reads it. A wide block holds very many
columns, or sentences. It may stay sparse, and only the kernel reads it.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from dualform.errors import InputError
from dualform.kernels.tables import Floats, Indices, Table

Blocks: TypeAlias = list[Table]

WIDE = 1024  # The most columns of the narrow block.
_FILLED = 0.05  # A column or a block with a smaller share of non-zero cells counts as sparse.
_LARGEST = 1e307  # Ranges could overflow beyond this.
_ROUNDING = 1e-14  # A range this small beside the values is rounding error in a constant.
_TAIL, _FENCE = 0.02, 10.0  # A wild value lies so many ranges beyond all but this share.
_REACH = 5.0  # A trend is followed for so many ranges past the training rows.


class Columns(NamedTuple):
    """The columns of one block. Each is clipped to [low, high], and divided by that range."""

    read: Indices
    low: Floats
    high: Floats
    stays_sparse: bool

    def __call__(self, table: Table) -> Table:
        if not self.stays_sparse:
            cells = np.maximum(dense_columns(table, self.read), self.low)
            np.minimum(cells, self.high, out=cells)
            cells -= self.low
            cells /= self.high - self.low
            return cells
        cells = sparse.csr_array(table[:, self.read])
        low, high = self.low[cells.indices], self.high[cells.indices]
        cells.data = cells.data.clip(low, high) / (high - low)
        cells.sort_indices()
        return cells

    def excess(self, table: Table, least: Floats, most: Floats) -> Floats | None:
        """How far each cell is outside [least, most], in ranges. None if no cell is."""
        cells = dense_columns(table, self.read)
        if not ((cells < least) | (cells > most)).any():
            return None
        with np.errstate(over="ignore"):
            excess = (cells - cells.clip(least, most)) / (self.high - self.low)
        return np.asarray(excess.clip(-_REACH, _REACH))


def choose_columns(table: Table) -> tuple[list[Columns], Any]:
    """The narrow block's columns and, if there are too many for it, a wide block's.

    Constant columns are skipped, and so are narrow ones that repeat or mirror another. The matrix
    [column, column read] marks which stand for which.
    """
    low, high = ends(table)
    if max(-low.min(initial=0), high.max(initial=0)) > _LARGEST:
        raise InputError(f"Some features exceed {_LARGEST:g} in size. Scale the features.")
    narrow = varied = np.flatnonzero(high - low > _ROUNDING * np.maximum(-low, high))
    if len(varied) > WIDE:
        filled = (table != 0).sum(axis=0) / table.shape[0]
        narrow = varied[filled[varied] >= _FILLED]
        narrow = narrow[: len(narrow) * (len(narrow) <= WIDE)]
    wide = np.setdiff1d(varied, narrow)
    stays_sparse = bool(len(wide) and filled[wide].mean() < _FILLED)
    first: dict[int, int] = {}
    originals = np.arange(len(low))
    for some in np.array_split(narrow if stays_sparse else varied, 1 + len(varied) // 16):
        for column, cells in zip(some, dense_columns(table, some).T.copy(), strict=True):
            low[column], high[column] = tame_ends(cells)
            cells = cells.clip(low[column], high[column])
            shape = (np.abs(cells - cells[0]) / (high[column] - low[column])).astype(np.float32)
            is_flag = ((cells == low[column]) | (cells == high[column])).all()
            key = hash((shape if is_flag else cells).tobytes())
            originals[column] = first.setdefault(key, column)
    originals[wide] = wide
    reads = [np.unique(originals[narrow]), wide][: 1 + bool(len(wide))]
    places = np.zeros(len(low), np.intp)
    places[np.concatenate(reads)] = np.arange(count := sum(map(len, reads)))
    marks = np.ones(len(varied)), (varied, places[originals[varied]])
    blocks = [Columns(r, low[r], high[r], r is wide and stays_sparse) for r in reads]
    return blocks, sparse.csr_array(marks, (len(low), count))


def ends(table: Table) -> tuple[Floats, Floats]:
    """Each column's least and greatest value."""
    least, most = table.min(axis=0), table.max(axis=0)
    if sparse.issparse(table):
        return least.toarray().ravel(), most.toarray().ravel()
    return least, most


def tame_ends(values: Floats) -> tuple[float, float]:
    """The range of the values, but that wild ones are brought to just outside the others.

    A marker such as −3.4e38 would otherwise leave the others no digits. It is found among the
    distinct values, so that it may be frequent.

    >>> tame_ends(np.array([-3.4e38, -3.4e38, 0, 5, 10]))
    (-1.0, 10.0)
    """
    distinct = np.unique(values)
    if len(distinct) < 3:
        return float(distinct[0]), float(distinct[-1])
    tail = max(1, int(_TAIL * len(distinct)))
    inner = distinct[tail:-tail]
    # Of a handful of values, the inner ones say too little of the scale.
    widths = np.ptp(distinct[tail:]), np.ptp(distinct[:-tail])
    below, above = (np.ptp(inner),) * 2 if len(distinct) > 6 else widths
    with np.errstate(over="ignore"):
        is_tame = (distinct >= inner[0] - _FENCE * below) & (distinct <= inner[-1] + _FENCE * above)
    low, high = distinct[is_tame][[0, -1]]
    margin = (high - low) / 10
    return float(max(distinct[0], low - margin)), float(min(distinct[-1], high + margin))


def dense_columns(table: Table, columns: Indices) -> Floats:
    if isinstance(table, np.ndarray):
        return table.take(columns, axis=1)
    return np.asarray(table[:, columns].toarray(order="C"))


def rows_of(blocks: Blocks, rows: Indices | slice) -> Blocks:
    return [block[rows] for block in blocks]
