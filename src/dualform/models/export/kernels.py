"""Σᵢ coef[i, m] · k(xᵢ, x) + intercept[m] as ONNX operations: the form that the learners share.

ONNX's own SVM operators work in float32 and settle tied votes in another way.
"""

from typing import Any

import numpy as np

from dualform.columns.scaling import dense
from dualform.errors import InputError
from dualform.kernels.base import Product, Scaled, Sum
from dualform.kernels.formulas import Gaussian, Laplace, Linear, Polynomial, Sigmoid
from dualform.kernels.tables import Floats, squared_norms
from dualform.learners.expansion import ExpansionState
from dualform.models.export.graph import Tensor

_CANCELS = 1e6  # Up to this gamma·‖p‖², ‖p‖² + ‖q‖² − 2⟨p, q⟩ leaves the Gaussian nine digits.


def machine_scores(state: ExpansionState, rows: Tensor) -> Tensor:
    """[row, machine]"""
    if state.kernel is None:
        raise InputError("A model with a precomputed kernel cannot be exported.")
    (count, width), machines = state.support_vectors.shape, len(state.intercept)
    if line := state.kernel._affine() if count else (0.0, 0.0):  # Each machine is one vector.
        rows.graph.require_room(width * machines)
        weights = dense(state.support_vectors.T @ state.coef)
        return rows @ (line[0] * weights) + (line[1] * state.coef.sum(axis=0) + state.intercept)
    rows.graph.require_room(count * (width + machines))
    values = _values(state.kernel, rows, dense(state.support_vectors))
    return values @ dense(state.coef) + state.intercept


def _values(kernel: Any, rows: Tensor, vectors: Floats) -> Tensor:
    """[row, vector]"""
    match kernel:
        case Linear():
            return rows @ vectors.T
        case Polynomial():
            return (rows @ vectors.T * kernel.gamma + kernel.coef0) ** kernel.degree
        case Sigmoid():
            return (rows @ vectors.T * kernel.gamma + kernel.coef0).apply("Tanh")
        case Gaussian():
            return _decayed(_squared_distances(rows, vectors, kernel.gamma), kernel.gamma)
        case Laplace():
            distances = rows.graph.for_each_row(rows, lambda row: abs(row - vectors).sum(False))
            return _decayed(distances, kernel.gamma)
        case Sum():
            return _values(kernel.left, rows, vectors) + _values(kernel.right, rows, vectors)
        case Product():
            return _values(kernel.left, rows, vectors) * _values(kernel.right, rows, vectors)
        case Scaled():
            return _values(kernel.kernel, rows, vectors) * kernel.factor
    name = getattr(kernel, "metric", type(kernel).__name__)
    raise InputError(f"A model with the kernel {name!r} cannot be exported.")


def _decayed(distances: Tensor, gamma: float) -> Tensor:
    """Like `Decaying`, it gives 0 for the least values, which could otherwise decide a label."""
    values = (distances * -gamma).apply("Exp")
    return (values < 1e-304).where(0, values)


def _squared_distances(rows: Tensor, vectors: Floats, gamma: float) -> Tensor:
    centred = vectors - (centre := np.median(vectors, axis=0))
    norms = squared_norms(centred)
    if gamma * norms.max() > _CANCELS:
        return rows.graph.for_each_row(rows, lambda row: ((row - vectors) ** 2).sum(False))
    rows = rows - centre
    return rows @ (-2 * centred.T) + norms + (rows * rows).sum()
