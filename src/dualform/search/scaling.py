"""The two usual scalers in plain NumPy. On a small table scikit-learn's checks outlast the fit."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import check_array

from dualform.kernels.tables import Floats

_EPSILON = np.finfo(float).eps


class Scaling(NamedTuple):
    """A whole table, and a function that fits a scaler to some rows and returns its transform."""

    table: Floats
    fit: Callable[[Floats], Callable[[Floats], Floats]]


def quick_scaling(steps: list[tuple[str, Any]], X: Any) -> Scaling | None:
    """If the only step is such a scaler, at its defaults, and it would work in float64."""
    if len(steps) != 1 or (kind := type(scaler := steps[0][1])) not in _FITS:
        return None
    if any(getattr(scaler, name) != default for name, default in vars(kind()).items()):
        return None
    with suppress(TypeError, ValueError):  # Gaps or a sparse table, for example.
        table = check_array(X, dtype=(np.float64, np.float32, np.float16), order="C")
        return Scaling(table, _FITS[kind]) if table.dtype == np.float64 else None
    return None


def _standard(rows: Floats) -> Callable[[Floats], Floats]:
    count, mean = len(rows), rows.mean(axis=0)
    centred = rows - mean
    left_over = centred.sum(axis=0)  # By rounding in the mean.
    variance = (np.square(centred, out=centred).sum(axis=0) - left_over**2 / count) / count
    # A variance that rounding alone could have made is that of a constant column.
    is_constant = variance <= count * _EPSILON * variance + (count * mean * _EPSILON) ** 2
    spread = np.sqrt(np.where(is_constant, 1.0, variance))
    return lambda table: (table - mean) / spread


def _min_max(rows: Floats) -> Callable[[Floats], Floats]:
    least, span = rows.min(axis=0), np.ptp(rows, axis=0)
    factor = 1 / np.where(span < 10 * _EPSILON, 1.0, span)
    return lambda table: table * factor - least * factor


_FITS = {StandardScaler: _standard, MinMaxScaler: _min_max}
