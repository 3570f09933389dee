"""Kernel rows that are kept for good, for a solver that passes over all columns again and again."""

from typing import Any

import numpy as np

from dualform.gram.sums import Terms, held_sums
from dualform.kernels.base import Kernel
from dualform.kernels.tables import Floats, Indices, Rows
from dualform.resources import Resources


class KeptRows:
    """K among some members of a table. Member a's row is in slot `slots[a]`, unless that is −1.

    No row is ever dropped: a solver that cycles through more rows than fit would otherwise lose
    each one just before its next use.
    """

    def __init__(
        self, kernel: Kernel, points: Rows, members: Indices, resources: Resources
    ) -> None:
        self._kernel, self._points, self._members = kernel, points, members
        self._workers, size = resources.workers, len(members)
        capacity = min(size, max(0, resources.budget) // (8 * size))
        self._values = np.empty((capacity, size))  # Pages are taken only as rows are written.
        self._kept = np.empty(0, np.intp)
        self._filled: dict[int, int] = {}
        self.slots = np.full(size, -1)

    def keep(self, wanted: Indices) -> None:
        """Keep these rows while there is room. `combine` makes their values."""
        new = wanted[self.slots[wanted] < 0][: len(self._values) - len(self._kept)]
        self.slots[new] = len(self._kept) + np.arange(len(new))
        self._kept = np.concatenate([self._kept, new])

    def combine(self, kept: Indices, coef: Any, columns: slice) -> Floats:
        """out[m, j] = Σᵢ coef[i, m] · K[kept[i], columns[j]], for one of some fixed spans."""
        unmade = slice(self._filled.get(columns.start, 0), len(self._kept))
        self._filled[columns.start] = unmade.stop
        left, right = (self._points[self._members[each]] for each in (self._kept[unmade], columns))
        self._values[unmade, columns] = self._kernel._between(left, right, self._workers)
        places = np.arange(len(self.slots))[columns]
        return held_sums(self._values, [Terms(self.slots[kept], coef, places)], self._workers)[0]
