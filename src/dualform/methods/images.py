"""Whether the rows of a table are grey images, and of what shape."""

import math
import re
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from dualform.data.dataset import Dataset
from dualform.errors import InputError
from dualform.invariance.gradients import GradientFeatures
from dualform.invariance.virtual import VirtualSupportVectors
from dualform.kernels.tables import Floats
from dualform.selection.design import Design
from dualform.splits.sampling import draw_sample
from dualform.text import option

_SIDES = range(7, 513)
_SAMPLE_CELLS = 2**20
_CLEARLY_MORE = 0.1


def image_shape_of(dataset: Dataset, design: Design, given: Any) -> tuple[int, int] | None:
    """The shape that is given, or known, or inferred from the first training set."""
    width = dataset.X.shape[1]
    if given is not None:
        return _checked_shape(given, dataset)
    side = math.isqrt(width)
    if dataset.image_shape or side**2 != width or side not in _SIDES or dataset.features.kinds:
        return dataset.image_shape
    most = max(50, _SAMPLE_CELLS // width)
    table = design.features.values[
        draw_sample(design.first_training_set(), most, design.settings.seed)
    ]
    table = np.nan_to_num(table.toarray() if sparse.issparse(table) else table)
    return (side, side) if _looks_like_images(table, side) else None


def takes_pixels(estimator: Any) -> bool:
    """Whether it reads rows as images, which they stop being once each column is scaled."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[0]
    return isinstance(estimator, GradientFeatures | VirtualSupportVectors)


def _checked_shape(given: Any, dataset: Dataset) -> tuple[int, int]:
    match = re.fullmatch(r"[(\[]?\s*(\d{1,9})\s*[xX×*, ]\s*(\d{1,9})\s*[)\]]?", _as_text(given))
    if match is None:
        raise InputError(
            f"{option('image_shape')} is a height and a width, such as 28x28, not {given!r}."
        )
    height, width = int(match[1]), int(match[2])
    if dataset.features.kinds:
        raise InputError(
            f"{dataset.name} has columns of text or dates, so its rows are not images."
        )
    if height * width != dataset.X.shape[1]:
        raise InputError(
            f"Images of {height}x{width} have {height * width:,} pixels, but {dataset.name} has "
            f"{dataset.X.shape[1]:,} features."
        )
    return height, width


def _as_text(shape: Any) -> str:
    return "x".join(map(str, shape)) if isinstance(shape, tuple | list) else str(shape).strip()


def _looks_like_images(table: Floats, side: int) -> bool:
    """A pixel resembles those beside and below it more than one that is half a line away.

    A smooth series fails the second test, and unrelated columns fail both.
    """
    centred = table / (np.abs(table).max() or 1.0)
    centred -= centred.mean(axis=0)
    variance = np.mean(centred**2)
    beside, below, away = (
        np.mean(centred[:, lag:] * centred[:, :-lag]) for lag in (1, side, side // 2)
    )
    return bool(min(beside, below) > max(away, 0) + _CLEARLY_MORE * variance)
