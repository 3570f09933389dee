"""Intervals around predicted quantities, from the residuals of held-out rows."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from dualform.errors import InputError
from dualform.kernels.tables import Floats
from dualform.targets.scores import Scores

_ROWS_IN_BAND, _MOST_BANDS = 80, 10
_LEAST_SIZE = 0.05  # Of the mean residual, so that no interval shrinks to nothing.
_MOST_RESIDUALS = 20_000


@dataclass(frozen=True)
class Intervals:
    """An interval is the prediction ± q · size, and q is a quantile of |residual| / size.

    A row's size is the learner's own estimate of its error, if it has one, times the mean residual
    of the held-out rows with like predictions.

    Attributes:
        knots, sizes: Some predictions, rising, and the mean residual around each.
        residuals: |residual| / size of the held-out rows.
    """

    knots: Floats
    sizes: Floats
    residuals: Floats

    @classmethod
    def fit(cls, scores: Scores, truth: Floats) -> Self:
        order = np.argsort(scores.values[:, 0], kind="stable")
        predicted, spread = scores.values[order].T
        residuals = np.abs(truth[order] - predicted) / spread
        bands = np.array_split(
            np.arange(len(truth)), np.clip(len(truth) // _ROWS_IN_BAND, 1, _MOST_BANDS)
        )
        knots = np.array([np.median(predicted[band]) for band in bands])
        sizes = np.array([residuals[band].mean() for band in bands])
        sizes = np.maximum(sizes, _LEAST_SIZE * sizes.mean() or 1.0)
        residuals = np.sort(residuals / np.interp(predicted, knots, sizes))
        return cls(knots, sizes, residuals[:: -math.ceil(len(truth) / _MOST_RESIDUALS)].copy())

    def ends(self, scores: Scores, coverage: float) -> Floats:
        """[row, 2]"""
        predicted, spread = scores.values.T
        sizes = spread * np.interp(predicted, self.knots, self.sizes)
        half = half_width(self.residuals, coverage) * sizes
        return np.column_stack([predicted - half, predicted + half])


def half_width(residuals: Floats, coverage: float) -> float:
    """The size that a new residual stays within, with a probability of at least `coverage`.

    Among n + 1 exchangeable residuals, the new one is as likely to take any rank as another.

    >>> half_width(np.arange(1.0, 20.0), 0.9)
    18.0
    """
    if not isinstance(coverage, Real) or not 0 < coverage < 1:
        raise InputError(f"The coverage is a share between 0 and 1, such as 0.9, not {coverage!r}.")
    rank = max(1, math.ceil(round((len(residuals) + 1) * coverage, 9)))
    if rank > len(residuals):
        needed = math.ceil(round(coverage / (1 - coverage), 6))
        raise InputError(
            f"An interval that holds {100 * coverage:g}% of new rows needs {needed:,} held-out "
            f"rows, and this model had {len(residuals):,}. Ask for less, or train on more rows."
        )
    return float(np.partition(np.abs(residuals), rank - 1)[rank - 1])
