"""The kernel: a sum of terms, each a decaying function of the distance between mapped rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from dualform.compiled import compiled
from dualform.kernels.measures import squared_distance
from dualform.kernels.tables import Floats, Indices, Rows, Table
from dualform.solvers.learned.columns import Blocks
from dualform.solvers.learned.tiles import add_values, packed, padded


class Term(NamedTuple):
    """amplitude · exp(−Σₖ |u(p)ₖ − u(q)ₖ| ^ power), where the map u reads one block of columns.

    On the narrow block, u warps each column by a rising, piecewise linear function. A steep piece
    acts like a threshold. It may then mix the columns. On a wide block, u weighs each column.

    Attributes:
        starts, knots, heights: Column k's warp has those from `starts[k]` up to `starts[k + 1]`.
            A wide block has no knots, and its `heights` are its weights.
        mixing: The matrix that follows the warp, if there is one.
    """

    block: int
    power: int
    amplitude: float
    starts: Indices | None
    knots: Floats | None
    heights: Floats
    mixing: Floats | None = None

    def points(self, blocks: Blocks) -> Table:
        table = blocks[self.block]
        if self.knots is None:
            return weighted(table, self.heights)
        points = warp(table, self.starts, self.knots, self.heights)
        return points if self.mixing is None else points @ self.mixing

    def prepared(self, points: Table, dtype: Any = np.float32) -> Any:
        """The form in which `add_values` takes the points on its right."""
        return Rows(points) if self.knots is None else packed(points, dtype)

    def add_values(self, points: Table, prepared: Any, out: Any, count: int) -> None:
        """Add the term's values against the first `count` prepared points."""
        if self.knots is not None:
            add_values(points, prepared, self.power, self.amplitude, out, count)
            return
        squared_distance(Rows(points), prepared, distances := np.empty((len(out), len(prepared))))
        values = np.exp(np.maximum(-distances[:, :count], -40).astype(out.dtype))
        out[:, :count] += out.dtype.type(self.amplitude) * values


def points_of(terms: Sequence[Term], blocks: Blocks) -> list[Table]:
    return [term.points(blocks) for term in terms]


def prepare(terms: Sequence[Term], points: list[Table], dtype: Any = np.float32) -> list[Any]:
    return [term.prepared(own, dtype) for term, own in zip(terms, points, strict=True)]


def kernel_values(
    terms: Sequence[Term], points: list[Table], prepared: list[Any], count: int, dtype: Any
) -> Any:
    """[point, prepared point], in whole panels. Columns past `count` mean nothing."""
    out = np.zeros((points[0].shape[0], padded(count)), dtype)
    for term, own, others in zip(terms, points, prepared, strict=True):
        term.add_values(own, others, out, count)
    return out


def weighted(table: Table, weights: Floats) -> Table:
    if isinstance(table, np.ndarray):
        return table * weights
    cells = table.data * weights[table.indices], table.indices, table.indptr
    return sparse.csr_array(cells, shape=table.shape)


def warp(table: Any, starts: Any, knots: Any, heights: Any) -> Floats:
    """Interpolate each column between its knots."""
    points = np.array(table, np.float64, order="C")
    arrays = np.array(starts, np.intp), np.array(knots, float), np.array(heights, float)
    if not _warp(points, *arrays):
        raise ValueError("The model's parts do not agree: a warp's knots are not its columns'.")
    return points


@compiled
def _warp(points: Floats, starts: Indices, knots: Floats, heights: Floats) -> bool:
    """In place. False, with nothing done, if the knots do not fit the columns."""
    width = points.shape[1]
    if len(starts) != width + 1 or starts[0] or not starts[-1] == len(knots) == len(heights):
        return False
    for k in range(width):
        if starts[k + 1] < starts[k] + 2:
            return False
    for i in range(len(points)):
        for k in range(width):
            value, below = points[i, k], starts[k]
            for knot in range(starts[k] + 1, starts[k + 1] - 1):
                below += knots[knot] <= value
            share = (value - knots[below]) / (knots[below + 1] - knots[below])
            points[i, k] = heights[below] + share * (heights[below + 1] - heights[below])
    return True
