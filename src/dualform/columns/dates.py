"""The parts of a date that come round again."""

from functools import cache

import numpy as np

from dualform.kernels.tables import Floats, Indices

PARTS = ("weekday", "day of year", "hour")
_CYCLE = 146_097  # After so many days, or 400 years, dates and weekdays repeat.


def date_parts(seconds: Floats) -> Floats:
    """[row, column × part] of dates [row, column] in seconds since 1970. Each counts from 0.

    >>> date_parts(np.array([[33 * 86400 + 5400.0]]))  # Tuesday 3 February 1970, 01:30
    array([[ 1. , 33. ,  1.5]])
    """
    days = np.floor(seconds / 86400)
    parts = _calendar().take((days.astype(np.intp) % _CYCLE), axis=0)
    parts[..., 2] = (seconds - days * 86400) / 3600
    return parts.reshape(len(seconds), seconds.shape[1] * len(PARTS))


def varying_parts(seconds: Floats) -> Indices:
    """The columns of `date_parts` that are not constant. Gaps do not count."""
    any_date = np.nan_to_num(np.fmax.reduce(seconds, axis=0))
    parts = date_parts(np.where(np.isnan(seconds), any_date, seconds))
    return np.flatnonzero((parts != parts[0]).any(axis=0))


@cache
def _calendar() -> Floats:
    """[day since 1970, part], at midnight. Looking a day up is much quicker than working it out."""
    days = np.arange(_CYCLE)
    new_year = days.astype("M8[D]").astype("M8[Y]").astype("M8[D]").astype(np.int64)
    return np.column_stack([(days + 3) % 7, days - new_year, 0.0 * days])  # From a Thursday.
