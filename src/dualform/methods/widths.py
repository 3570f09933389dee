"""Gaussian widths that suit a table's distances."""

import math

import numpy as np

from dualform.errors import InputError
from dualform.kernels.tables import Table, as_table
from dualform.solvers.neighbors import EuclideanOrder
from dualform.text import option

_GRID_OCTAVES = range(-3, 4)


def median_squared_distance(table: Table) -> float:
    """Over the pairs of rows that differ, or 1 if none do."""
    distances = -2 * EuclideanOrder()(as_table(table))
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def widths(median: float, octaves: range | tuple[int, ...] = _GRID_OCTAVES) -> list[float]:
    """Powers of two. At the central one, gamma × the median squared distance lies in [1, 2).

    >>> widths(240.0, range(-1, 2)) == [1 / 256, 1 / 128, 1 / 64]
    True
    """
    if not 1e-290 < median < 1e290:
        raise InputError(
            f"The rows are too close or too far apart. Give {option('scale', 'standard')}."
        )
    centre = math.ceil(-math.log2(median))
    return [2.0 ** (centre + octave) for octave in octaves]
