"""Weighted sums of kernel rows over fixed blocks of columns, with some of the rows kept."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dualform.gram import tiles
from dualform.gram.matrix import Gram
from dualform.kernels.tables import Floats, Indices, read_only


class Panels:
    """Each block of columns has a panel of the kept rows, which is filled when it is next read.

    Rows are kept until `budget` bytes are full, and never dropped: a solver that cycles through
    more rows than fit would lose each one just before its next use.
    """

    def __init__(self, gram: Gram, blocks: Sequence[Indices], budget: int) -> None:
        self._gram, self._blocks = gram, blocks
        self._capacity = min(len(gram), max(0, budget) // (8 * sum(map(len, blocks))))
        # Pages are taken only as rows are written.
        self._panels = [np.empty((self._capacity, len(columns))) for columns in blocks]
        self._filled = [0] * len(blocks)
        self._kept = np.empty(0, np.intp)
        self._slots = np.full(len(gram), -1)

    def keep(self, rows: Indices) -> None:
        new = rows[self._slots[rows] < 0][: self._capacity - len(self._kept)]
        self._slots[new] = len(self._kept) + np.arange(len(new))
        self._kept = np.concatenate([self._kept, new])

    def combine(self, support: Indices, coef: Any, block: int) -> Floats:
        """`Gram.combine` on the columns of one block."""
        gram, columns, slots = self._gram, self._blocks[block], self._slots[support]
        is_kept = slots >= 0
        if not is_kept.any():
            return gram.combine(support, coef, columns)
        panel, places = self._panel(block), np.arange(len(columns))
        kept = tiles.held_sums(panel, slots[is_kept], coef[is_kept], places, gram.workers)
        others = gram.combine(support[~is_kept], coef[~is_kept], columns)
        with np.errstate(over="ignore", invalid="ignore"):
            return kept + others

    def _panel(self, block: int) -> Floats:
        gram, panel = self._gram, self._panels[block]
        missing = slice(self._filled[block], len(self._kept))
        if missing.start < missing.stop:
            left, right = gram.points[self._kept[missing]], gram.points[self._blocks[block]]
            tiles.rectangle(gram.kernel, left, right, gram.workers, panel[missing])
            self._filled[block] = missing.stop
        return read_only(panel)
