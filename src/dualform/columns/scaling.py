"""Medians, means and standard deviations of columns, in dense or sparse tables."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from dualform.kernels.tables import Floats, Table

_ROUNDING = 2**-45  # A column that varies by less than this share of its size is constant.
_SAMPLE = 2048  # So many rows show where the bulk of a column lies.
_BLOCK = 2**22  # Cells that are sorted at a time.


@dataclass(frozen=True, eq=False)
class Scaling:
    """Gives each column mean 0 and standard deviation 1. A constant column is not divided.

    Attributes:
        center: The means, or None for a sparse table, which is only divided so that it stays so.
        spread: The standard deviations.
        limits: [2, column]. Cells are clipped to these first, so that one wild value, such as a
            marker for "no data", does not flatten the rest of its column.
    """

    center: Floats | None
    spread: Floats
    limits: Floats | None = None

    @classmethod
    def of(cls, numbers: Table) -> Self:
        low, high = extremes(numbers)
        if sparse.issparse(numbers):
            varies, unit = _ranges(low, high)
            variance = mean_variance_axis(numbers @ sparse.diags_array(1 / unit), axis=0)[1]
            return cls(None, np.where(varies, np.sqrt(variance) * unit, 1.0))
        limits = _limits(numbers, low, high)
        low, high = low.clip(*limits), high.clip(*limits)
        varies, unit = _ranges(low, high)
        # In units of each column's range, no square overflows or vanishes.
        shares = numbers.clip(*limits)
        shares -= low
        shares /= unit
        shares -= (mean := shares.mean(axis=0))
        spread = np.sqrt(np.einsum("ij,ij->j", shares, shares) / len(shares))
        return cls(low + mean * unit, np.where(varies, spread * unit, 1.0), limits)

    def __call__(self, numbers: Table) -> Table:
        if self.center is None:
            return numbers @ sparse.diags_array(1 / self.spread)
        numbers = dense(numbers)
        if self.limits is None:
            scaled = numbers - self.center
        else:
            scaled = np.maximum(numbers, self.limits[0])
            np.minimum(scaled, self.limits[1], out=scaled)
            scaled -= self.center
        scaled /= self.spread
        return scaled


def medians(numbers: Table) -> Floats:
    """Each column's median without its gaps, or 0 where it has no value at all."""
    rows, width = numbers.shape
    found, columns = np.zeros(width), np.arange(width)
    if sparse.issparse(numbers):  # Only a column that is half filled can have another median.
        columns = np.flatnonzero(2 * np.bincount(numbers.indices, minlength=width) >= rows)
    step = max(1, _BLOCK // rows)
    for start in range(0, len(columns), step):
        block = columns[start : start + step]
        ordered = np.ascontiguousarray(dense(numbers[:, block]).T)
        ordered.sort()  # Gaps come last.
        known = rows - np.count_nonzero(np.isnan(ordered), axis=1)
        middle = np.take_along_axis(ordered, np.column_stack([known - 1, known]) // 2, axis=1)
        found[block] = np.where(known > 0, (middle / 2).sum(axis=1), 0.0)
    return found


def fill(numbers: Table, values: Floats) -> Table:
    """Put each column's value into its gaps. A table without gaps is returned as it is."""
    is_dense = isinstance(numbers, np.ndarray)
    is_gap = np.isnan(numbers if is_dense else numbers.data)
    if not np.count_nonzero(is_gap):
        return numbers
    if is_dense:
        return np.where(is_gap, values, numbers)
    numbers = numbers.copy()
    numbers.data[is_gap] = values[numbers.indices[is_gap]]
    return numbers


def extremes(numbers: Table) -> tuple[Floats, Floats]:
    return dense(numbers.min(axis=0)).ravel(), dense(numbers.max(axis=0)).ravel()


def dense(table: Any) -> Floats:
    return table if isinstance(table, np.ndarray) else table.toarray()


def some_rows(rows: int, most: int) -> Any:
    """An index that takes up to `most` of the rows, drawn alike each time."""
    if rows <= most:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _ranges(low: Floats, high: Floats) -> tuple[Any, Floats]:
    """Which columns vary, and their ranges, with 1 for the others."""
    varies = high - low > _ROUNDING * np.maximum(high, -low)
    return varies, np.where(varies, high - low, 1.0)


def _limits(numbers: Floats, low: Floats, high: Floats) -> Floats:
    """[2, column]: where each column is clipped.

    The bulk of a column is its distinct values, without the outer hundredth. A cell is wild if it
    is many times the bulk's width beyond it. Wild cells land one width past the others.
    """
    ordered = np.vstack([numbers[some_rows(len(numbers), _SAMPLE)], low, high]).T.copy()
    ordered.sort()
    ranks = np.zeros(ordered.shape, np.int16)
    np.cumsum(ordered[:, 1:] > ordered[:, :-1], axis=1, dtype=np.int16, out=ranks[:, 1:])
    last = ranks[:, -1]
    outer, has_many = 1 + last // 100, last >= 20

    def ranked(rank: Any) -> Floats:
        return ordered[np.arange(len(ordered)), (ranks >= rank[:, None]).argmax(axis=1)]

    # The lower side is mirrored, so that both are upper limits.
    edges, ends = np.array([-ranked(outer), ranked(last - outer)]), np.array([-low, high])
    with np.errstate(over="ignore"):
        # A few values say little of what is usual, so more is allowed beyond them.
        widths = edges + np.where(has_many, edges, ends)[::-1]
        limits = edges + widths * np.where(has_many, 30, 1000)
    limits[widths <= _ROUNDING * abs(edges)] = np.inf
    signs = np.array([[-1], [1]])
    for side, column in np.argwhere(ends > limits):
        cells = signs[side] * numbers[:, column]
        limits[side, column] = cells[cells <= limits[side, column]].max() + widths[side, column]
    return signs * limits
