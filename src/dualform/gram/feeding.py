"""Kernel rows for a compiled solver that cannot make them, such as those of a user's function."""

import numpy as np

from dualform.gram.cache import RowCache, row_length
from dualform.gram.matrix import Gram
from dualform.kernels.tables import Indices, Rows
from dualform.resources import Workers, spans

_HEIGHT, _WIDTH = 128, 2048  # Of a tile. Few rows are asked for at once, so it is wide.


class Feeder:
    """Keeps the members' points from call to call, since gathering them outlasts a few rows."""

    def __init__(self, gram: Gram, cache: RowCache, workers: Workers) -> None:
        self._gram, self._cache, self._workers = gram, cache, workers
        self._members: Indices = np.empty(0, np.intp)
        self._parts: list[tuple[slice, Rows]] = []

    def feed(self) -> None:
        """Write the cache's `missing` rows."""
        cache, points = self._cache, self._gram.points
        count, members = cache.head["n_missing"], cache.members[: cache.head["size"]]
        if not np.array_equal(members, self._members):
            self._members = members.copy()
            self._parts = [(part, points[members[part]]) for part in spans(len(members), _WIDTH)]
        length = row_length(len(members))
        kept = cache.values[: cache.head["capacity"] * length].reshape(-1, length)

        def fill(tile: tuple[Indices, Rows, slice, Rows]) -> None:
            slots, left, columns, right = tile
            values = np.empty((len(left), len(right)))
            self._gram.kernel._fill_checked(left, right, values)
            kept[slots, columns] = values

        wanted = [
            (cache.missing_starts[part] // length, points[cache.missing[part]])
            for part in spans(count, _HEIGHT)
        ]
        self._workers.map(fill, [(*rows, *columns) for columns in self._parts for rows in wanted])
