"""A pipeline's earlier steps as ONNX operations."""

from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)

from dualform.columns.encoder import TableEncoder
from dualform.errors import InputError
from dualform.models.export.graph import Tensor
from dualform.text import listed

_EPSILON = np.finfo(float).eps


def transformed(step: Any, rows: Tensor) -> Tensor:
    match step:
        case TableEncoder():
            return _encoded(step, rows)
        case StandardScaler():
            rows = rows - step.mean_ if step.with_mean else rows
            return rows / step.scale_ if step.with_std else rows
        case RobustScaler():
            rows = rows - step.center_ if step.with_centering else rows
            return rows / step.scale_ if step.with_scaling else rows
        case MinMaxScaler():
            rows = rows * step.scale_ + step.min_
            return rows.clip(*step.feature_range) if step.clip else rows
        case MaxAbsScaler():
            rows = rows / step.scale_
            return rows.clip(-1, 1) if getattr(step, "clip", False) else rows
        case Normalizer():
            if step.norm == "l2":
                sizes = (rows * rows).sum().apply("Sqrt")
            else:
                sizes = abs(rows).sum() if step.norm == "l1" else abs(rows).max()
            return rows / (sizes < 10 * _EPSILON).where(1, sizes)
        case PCA():
            rows = (rows - step.mean_) @ step.components_.T
            spreads = np.maximum(np.sqrt(step.explained_variance_), _EPSILON)
            return rows / spreads if step.whiten else rows
    raise InputError(f"This model's {type(step).__name__} cannot be exported.")


def _encoded(encoder: TableEncoder, rows: Tensor) -> Tensor:
    own = encoder._encoding
    if others := [*own.categories, *own.numbers[own.dates], *own.terms]:
        names = listed([f"column {column + 1}" for column in sorted(others)])
        raise InputError(f"Only a model of numeric columns can be exported, unlike {names}.")
    is_gap = rows.apply("IsNaN")
    if own.medians is not None:
        rows = is_gap.where(own.medians, rows)
    if (scaling := own.scaling) is not None:
        rows = rows if scaling.limits is None else rows.clip(*scaling.limits)
        rows = (rows if scaling.center is None else rows - scaling.center) / scaling.spread
    return rows.beside(is_gap.as_numbers().take(own.gaps)) if len(own.gaps) else rows
