"""Gaussian widths that suit a table, from its distances alone."""

import math

import numpy as np

from dualform.errors import InputError
from dualform.kernels.tables import Table, as_table
from dualform.learners.neighbor_search import EuclideanOrder

SAMPLE_ROWS = 1000
GRID_OCTAVES = range(-3, 4)
PILOT_OCTAVES = (-6, -5, -4, 4, 5, 6)


def median_squared_distance(table: Table) -> float:
    """Over the pairs of rows that differ, or 1 if none do."""
    distances = -2 * EuclideanOrder()(as_table(table))
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def widths(median: float, octaves: range | tuple[int, ...] = GRID_OCTAVES) -> list[float]:
    """Powers of two. At the central one, gamma × the median squared distance lies in [1, 2).

    >>> widths(240.0, range(-1, 2)) == [1 / 256, 1 / 128, 1 / 64]
    True
    """
    if not 1e-290 < median < 1e290:
        raise InputError("The rows are too close or too far apart. Give --scale standard.")
    centre = math.ceil(-math.log2(median))
    return [2.0 ** (centre + octave) for octave in octaves]
