"""Small changes to images that leave their class as it is.

Each takes and gives ink [image, line, column]: images less their backgrounds, 0 outside the frame.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from dualform.invariance.pixels import Shape, backgrounds, image_blocks
from dualform.kernels.tables import Floats, Table

Distortion: TypeAlias = Callable[[Floats], Floats]
MOST_COPIES = 8


def distortions_of(shape: Shape, shift: float, rotation: float, thickness: int) -> list[Distortion]:
    """Four shifts, two rotations, and a thicker and a thinner stroke. A size of 0 drops a kind."""
    motions = []
    if shift:
        motions += [(0.0, -shift, 0.0), (0.0, shift, 0.0), (0.0, 0.0, -shift), (0.0, 0.0, shift)]
    if rotation:
        motions += [(-rotation, 0.0, 0.0), (rotation, 0.0, 0.0)]
    changes: list[Distortion] = [partial(_moved, _resampling(shape, *each)) for each in motions]
    if thickness:
        changes += [partial(_restroked, pick, thickness) for pick in (np.maximum, np.minimum)]
    return changes


def with_copies(table: Table, chosen: Table, shape: Shape, changes: list[Distortion]) -> Table:
    """The table, and below it each chosen row's distorted copies, one row's after another's."""
    count, width = table.shape
    is_sparse, blocks = sparse.issparse(table), [table]
    if not is_sparse:
        joined = np.empty((count + len(changes) * len(chosen), width))
        joined[:count] = table
        below = joined[count:].reshape(len(chosen), len(changes), width)
    for part, images in image_blocks(chosen, shape):
        ground = backgrounds(images)
        ink = images - ground
        copies = np.stack([change(ink) + ground for change in changes], axis=1)
        if is_sparse:
            blocks.append(sparse.csr_array(copies.reshape(-1, width)))
        else:
            below[part] = copies.reshape(len(images), -1, width)
    return sparse.vstack(blocks, format="csr") if is_sparse else joined


def _resampling(shape: Shape, degrees: float, down: float, across: float) -> Any:
    """The matrix [new pixel, old pixel] of a turn about the middle and a shift, bilinear."""
    sides = np.array(shape)[:, None]
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = np.indices(shape).reshape(2, -1) - (sides - 1) / 2 - [[down], [across]]
    sources = np.array([[cos, sin], [-sin, cos]]) @ offsets + (sides - 1) / 2
    corners = np.floor(sources) + np.array([[0, 0], [0, 1], [1, 0], [1, 1]])[:, :, None]
    weights = (1 - np.abs(corners - sources)).prod(axis=1)  # [corner, new pixel]
    used = ((corners >= 0) & (corners < sides)).all(axis=1) & (weights > 0)
    old = (corners[:, 0] * shape[1] + corners[:, 1])[used].astype(np.intp)
    return sparse.csr_array((weights[used], (used.nonzero()[1], old)), shape=(used.shape[1],) * 2)


def _moved(resampling: Any, ink: Floats) -> Floats:
    return np.asarray(resampling @ ink.reshape(len(ink), -1).T).T.reshape(ink.shape)


def _restroked(pick: np.ufunc, steps: int, ink: Floats) -> Floats:
    """Half-way to the lightest or darkest pixel within some steps, so that no stroke vanishes."""
    extreme = ink
    for _ in range(steps):
        padded = np.pad(extreme, ((0, 0), (1, 1), (1, 1)))
        above_or_below = pick(padded[:, :-2, 1:-1], padded[:, 2:, 1:-1])
        beside = pick(padded[:, 1:-1, :-2], padded[:, 1:-1, 2:])
        extreme = pick(extreme, pick(above_or_below, beside))
    return ink / 2 + extreme / 2
