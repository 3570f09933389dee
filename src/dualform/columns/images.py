"""Telling images from tables. Scaling would blow up an image's border, which hardly varies."""

import numpy as np

from dualform.columns.scaling import dense, extremes, some_rows
from dualform.kernels.tables import Table

_SHORTEST_SIDE = 5
_FEWEST_PIXELS, _MOST_PIXELS = 49, 500_000
_SAMPLE = 128


def is_image(numbers: Table) -> bool:
    """Whether the columns share one range, and resemble their neighbours in two directions."""
    pixels = numbers.shape[1]
    if not _FEWEST_PIXELS <= pixels <= _MOST_PIXELS:
        return False
    low, high = extremes(numbers)
    ranges = (high - low)[high > low]
    if not len(ranges) or np.mean(ranges >= (high.max() - low.min()) / 2) < 1 / 3:
        return False
    sample = dense(numbers[some_rows(numbers.shape[0], _SAMPLE)]) / ranges.max()
    sample -= sample.mean(axis=0)
    variance = np.einsum("ij,ij->", sample, sample)

    def covariance(lag: int) -> float:
        return np.einsum("ij,ij->", sample[:, lag:], sample[:, :-lag])

    widths = np.arange(_SHORTEST_SIDE, pixels // _SHORTEST_SIDE + 1)
    # Where strokes are thin, the next pixel but one is the unlike one.
    # The pixel below is a whole line further on, and yet more alike than one half a line on.
    return bool(covariance(1) - min(covariance(2), 0) > 0.15 * variance) and any(
        covariance(width) > max(covariance(width // 2), 0) + 0.1 * variance
        for width in widths[pixels % widths == 0]
    )
