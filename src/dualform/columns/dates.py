"""The parts of a date that come round again."""

import numpy as np

from dualform.kernels.tables import Floats, Indices

PARTS = ("weekday", "day of year", "hour")


def date_parts(seconds: Floats) -> Floats:
    """[row, column × part] of dates [row, column] in seconds since 1970. Each counts from 0.

    >>> date_parts(np.array([[33 * 86400 + 5400.0]]))  # Tuesday 3 February 1970, 01:30
    array([[ 1. , 33. ,  1.5]])
    """
    days = np.floor(seconds / 86400)
    whole_days = days.astype(np.int64)
    new_year = whole_days.view("M8[D]").astype("M8[Y]").astype("M8[D]").view(np.int64)
    parts = np.empty((*seconds.shape, len(PARTS)))
    parts[..., 0] = (whole_days + 3) % 7  # 1970 began on a Thursday.
    parts[..., 1] = whole_days - new_year
    parts[..., 2] = (seconds - days * 86400) / 3600
    return parts.reshape(len(seconds), seconds.shape[1] * len(PARTS))


def varying_parts(seconds: Floats) -> Indices:
    """The columns of `date_parts` that are not constant. Gaps do not count."""
    any_date = np.nan_to_num(np.fmax.reduce(seconds, axis=0))
    parts = date_parts(np.where(np.isnan(seconds), any_date, seconds))
    return np.flatnonzero((parts != parts[0]).any(axis=0))
