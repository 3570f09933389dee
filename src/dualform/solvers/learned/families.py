"""The kernel's terms as functions of parameters that all start at 0, with their gradients.

A family's first two parameters are the logarithms of its amplitude and of its scale.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from dualform.compiled import compiled_sum
from dualform.kernels.tables import Floats, Indices, Table
from dualform.solvers.learned.columns import Blocks
from dualform.solvers.learned.embeddings import Term, warp, weighted
from dualform.solvers.learned.tiles import signed_sums

Parameters: TypeAlias = list[Floats]

_QUANTILES = 16  # A column is cut at these quantiles, and at half as many of its distinct values.
_MIXING = 0.2  # The variance that mixing parameters of size 1 add to a coordinate.


class Embedded(NamedTuple):
    """A term, some rows' points, and two functions of a matrix W of weights for pairs of them.

    Attributes:
        backward: The gradient of −½ Σᵢⱼ Wᵢⱼ · distance(i, j) with respect to the parameters but
            the first, for a symmetric W.
        effects: For each column, its variance times the mean square of the gradient of
            Σⱼ Wᵢⱼ · distance(i, j) along it.
    """

    term: Term
    points: Table
    backward: Callable[[Any], Parameters]
    effects: Callable[[Any], Floats]


class Knots:
    """Where the narrow columns are cut. The first rises are halfway between standardising a column
    and ranking it."""

    def __init__(self, table: Any) -> None:
        knots, rises, distances = zip(*map(_first_warp, table.T.astype(np.float64)), strict=True)
        sizes = [len(each) for each in knots]
        self.starts, self.knots = np.cumsum([0, *sizes]), np.concatenate(knots)
        self.rises, self.mean_distance = np.concatenate(rises), sum(distances)
        self.column = np.repeat(np.arange(len(sizes)), sizes)
        places = warp(table, self.starts, self.knots, np.arange(len(self.knots)))
        self.above = np.ceil(places).astype(np.intp)
        self.short = self.above - places  # The share of its piece that a value has not climbed.
        self.middles = np.rint(places.mean(axis=0)).astype(np.intp)


class Warps:
    """A piece's rise is multiplied by exp(its column's parameter + its own).

    With power 2, a matrix that starts at I then mixes the columns.
    """

    def __init__(self, knots: Knots, power: int) -> None:
        self._knots, self.power, self.block = knots, power, 0
        width = len(knots.starts) - 1
        # The mean distance starts at 1, and the mean squared distance at ½.
        self._rises = knots.rises / (knots.mean_distance if power == 1 else 2 * np.sqrt(width))
        self._unit = np.sqrt(_MIXING / width)
        self.shapes = [(1,), (1,), (width,), (len(knots.knots),), (width, width)][: 3 + power]

    def embed(self, parameters: Parameters, rows: Indices) -> Embedded:
        knots, (log_amplitude, log_scale, by_column, by_piece, *by_pair) = self._knots, parameters
        rises = self._rises * np.exp(log_scale + by_column[knots.column] + by_piece)
        heights = rises.cumsum()
        heights -= heights[knots.middles][knots.column]  # Small points keep their digits.
        mixing = np.eye(len(by_column)) + self._unit * by_pair[0] if by_pair else None
        amplitude = float(np.exp(log_amplitude[0]))
        term = Term(0, self.power, amplitude, knots.starts, knots.knots, heights, mixing)
        above, short = knots.above[rows], knots.short[rows]
        warped = (heights[above] - short * rises[above]).astype(np.float32)
        single = None if mixing is None else mixing.astype(np.float32)
        points = warped if single is None else warped @ single

        def pulls(pairs: Any) -> tuple[Any, Any]:
            """Σⱼ pairs[i, j] · ∂distance(i, j), along the point and along the warped row."""
            if single is None:
                return (pull := signed_sums(pairs, points)), pull
            pull = 2 * (pairs.sum(axis=1)[:, None] * points - pairs @ points)
            return pull, pull @ single.T

        def by_knot(values: Any) -> Any:
            return np.bincount(above.ravel(), values.ravel(), len(rises))

        def backward(pairs: Any) -> Parameters:
            by_point, pull = pulls(pairs)
            # Each column's pulls add up to 0, so one running sum serves all the columns.
            by_rise = rises * (by_knot(pull * short) - by_knot(pull)[::-1].cumsum()[::-1])
            gradients = [by_rise.sum(keepdims=True), np.bincount(knots.column, by_rise), by_rise]
            return gradients + [-self._unit * (warped.T @ by_point) for _ in by_pair]

        return Embedded(term, points, backward, lambda pairs: _effects(warped, pulls(pairs)[1]))


class Weights:
    """For a wide block: each column's weight is multiplied by exp(its parameter).

    The columns are not standardised, since that would blow up rare words or pixels.
    """

    power = 2

    def __init__(self, block: int, table: Table) -> None:
        self.block, self._table = block, table.astype(np.float64)
        variance = (self._table**2).mean(axis=0).sum() - (self._table.mean(axis=0) ** 2).sum()
        self._weight = 1 / np.sqrt(2 * max(variance, 1e-6))  # The mean squared distance is 1.
        self.shapes = [(1,), (1,), (table.shape[1],)]

    def embed(self, parameters: Parameters, rows: Indices) -> Embedded:
        log_amplitude, log_scale, by_column = parameters
        weights = self._weight * np.exp(log_scale + by_column)
        term = Term(self.block, 2, float(np.exp(log_amplitude[0])), None, None, weights)
        points = weighted(self._table[rows], weights)

        def pull(pairs: Any) -> Table:
            """At the stored cells only: no weight moves a zero."""
            pairs = 2 * (np.diag(pairs.sum(axis=1, dtype=np.float64)) - pairs)
            if not sparse.issparse(points):
                return pairs @ points
            cells = points.tocsc()
            starts, places = cells.indptr.astype(np.intp), cells.indices.astype(np.intp)
            cells.data = _product_at_cells(pairs, starts, places, cells.data)
            return cells.tocsr()

        def backward(pairs: Any) -> Parameters:
            by_weight = -(points * pull(pairs)).sum(axis=0)
            return [by_weight.sum(keepdims=True), by_weight]

        return Embedded(term, points, backward, lambda pairs: _effects(points, pull(pairs)))


Family: TypeAlias = Warps | Weights


def families_of(blocks: Blocks) -> list[Family]:
    """Two terms for the narrow block, and one for each wide block."""
    wide = [Weights(number, block) for number, block in enumerate(blocks) if number]
    if not blocks[0].shape[1]:
        return [*wide]
    knots = Knots(blocks[0])
    return [Warps(knots, 1), Warps(knots, 2), *wide]


def _first_warp(column: Floats) -> tuple[Floats, Floats, float]:
    """The knots, the rise up to each, and the mean distance between two warped values."""
    values, levels = np.sort(column), np.linspace(0, 1, _QUANTILES + 1)
    distinct = np.unique(np.r_[0, values, 1])
    if len(distinct) == 2:
        share = values.mean().clip(1 / len(values), 1 - 1 / len(values))
        spread = np.sqrt(share * (1 - share))
        return distinct, np.array([0, 1 / spread]), 2 * spread

    def quantiles(ordered: Floats, levels: Floats) -> Floats:
        return ordered[np.rint(levels * (len(ordered) - 1)).astype(np.intp)]

    knots = np.union1d(quantiles(values, levels), quantiles(distinct, levels[::2]))
    values[[0, -1]] = 0, 1  # A sample of the rows may have missed the ends.
    ranks = values.searchsorted(knots, "left") + values.searchsorted(knots, "right")
    heights = ranks / np.interp(values, knots, ranks).std() + knots / values.std()
    warped = np.interp(values, knots, heights)
    spread, size = warped.std(), len(values)
    distance = 2 * (warped * np.arange(1 - size, size, 2)).sum() / size**2
    return knots, np.diff(heights, prepend=heights[0]) / spread, distance / spread


def _effects(columns: Table, gradient: Table) -> Floats:
    if sparse.issparse(columns):  # The change if a cell were emptied.
        return np.asarray(((columns * gradient) ** 2).mean(axis=0))
    return np.asarray(columns.var(axis=0) * (gradient**2).mean(axis=0), np.float64)


@compiled_sum
def _product_at_cells(matrix: Floats, starts: Indices, rows: Indices, values: Floats) -> Floats:
    """matrix @ table, at the stored cells of a CSC table."""
    out = np.zeros(len(values))
    for k in range(len(starts) - 1):
        for cell in range(starts[k], starts[k + 1]):
            row, total = matrix[rows[cell]], 0.0
            for other in range(starts[k], starts[k + 1]):
                total += row[np.uintp(rows[other])] * values[other]
            out[cell] = total
    return out
