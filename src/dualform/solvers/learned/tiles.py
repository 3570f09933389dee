"""Values of exp(−‖p − q‖₁) and exp(−‖p − q‖²) between dense points, in compiled code.

A query's values and sums are made in the same way whatever other queries come with it, so its
prediction is the same to the bit alone or in a batch.
"""

import math
from typing import Any

import numpy as np

from dualform.compiled import compiled, compiled_sum
from dualform.vectors import (
    exp2,
    fma,
    lanes,
    load,
    magnitude,
    pointers,
    shifted,
    spread,
    store,
)

PANEL = 64  # Points. It is a multiple of four vectors on every processor.
_DISAGREE = "The model's parts do not agree in their shapes or types."
_LOG2_E = 1 / math.log(2)


def padded(count: int) -> int:
    return -(-count // PANEL) * PANEL


def packed(points: Any, dtype: Any) -> Any:
    """[panel, coordinate, point], so that one load fetches a coordinate of several points."""
    count, width = padded(len(points)), points.shape[1]
    whole = np.zeros((count, width), dtype)
    whole[: len(points)] = points
    return whole.reshape(count // PANEL, PANEL, width).transpose(0, 2, 1).copy()


def add_values(
    queries: Any, panels: Any, power: int, amplitude: float, out: Any, count: int
) -> None:
    """out[i, j] += amplitude · exp(−Σₖ |queries[i, k] − point j's k| ^ power)

    This is done for the panels that hold the first `count` points.
    """
    queries = np.ascontiguousarray(queries, out.dtype)
    if not (_is_plain(panels, out.dtype) and _is_plain(out, out.dtype)) or not _add_values(
        queries, panels, -(-count // PANEL), power == 2, float(amplitude), out
    ):
        raise ValueError(_DISAGREE)


def weighted_sums(values: Any, coef: Any) -> Any:
    """values @ coef.T"""
    if coef.shape[1:] != values.shape[1:] or not _is_plain(coef, values.dtype):
        raise ValueError(_DISAGREE)
    return _weighted_sums(values, coef)


def signed_sums(pairs: Any, points: Any) -> Any:
    """out[i, k] = Σⱼ pairs[i, j] · sign(points[i, k] − points[j, k])"""
    if pairs.shape != (len(points),) * 2 or not _is_plain(pairs, points.dtype):
        raise ValueError(_DISAGREE)
    return _signed_sums(pairs, points.T.copy())


def _is_plain(array: Any, dtype: Any) -> bool:
    return bool(array.dtype == dtype and array.flags.c_contiguous)


@compiled
def _add_values(
    queries: Any, panels: Any, count: int, squares: bool, amplitude: float, out: Any
) -> bool:
    """For the first `count` panels. False, with nothing done, if the shapes do not fit."""
    (height, width), (out_height, stride), (held, their_width, side) = (
        queries.shape,
        out.shape,
        panels.shape,
    )
    if (
        height != out_height
        or width != their_width
        or side != PANEL
        or count > min(held, stride // PANEL)
    ):
        return False
    source, rows, target = pointers(panels), pointers(queries), pointers(out)
    step, zero = lanes(target), spread(target, 0.0)
    for first in range(0, count * PANEL, 4 * step):
        panel = shifted(source, (first & -PANEL) * width + (first & (PANEL - 1)))
        for i in range(len(queries)):
            a = b = c = d = zero
            for k in range(width):
                own, cells = spread(target, rows[i * width + k]), shifted(panel, k * PANEL)
                p, q = load(cells, 0), load(cells, step)
                r, s = load(cells, 2 * step), load(cells, 3 * step)
                if squares:
                    p, q, r, s = p - own, q - own, r - own, s - own
                    a, b, c, d = fma(p, p, a), fma(q, q, b), fma(r, r, c), fma(s, s, d)
                else:
                    a, b = a + magnitude(p - own), b + magnitude(q - own)
                    c, d = c + magnitude(r - own), d + magnitude(s - own)
            at = i * stride + first
            for distance in (a, b, c, d):
                store(target, at, fma(exp2(distance * -_LOG2_E), amplitude, load(target, at)))
                at += step
    return True


@compiled_sum
def _weighted_sums(values: Any, coef: Any) -> Any:
    out = np.empty((len(values), len(coef)))
    for output in range(len(coef)):
        weights = coef[output]
        for i in range(len(values)):
            row, total = values[i], np.float32(0)
            for j in range(len(row)):
                total += row[j] * weights[j]
            out[i, output] = total
    return out


@compiled_sum
def _signed_sums(pairs: Any, columns: Any) -> Any:
    out, zero = np.empty((len(pairs), len(columns)), pairs.dtype), np.float32(0)
    for i in range(len(pairs)):
        row = pairs[i]
        for k in range(len(columns)):
            column, own, total = columns[k], columns[k, i], zero
            for j in range(len(row)):
                term = row[j]
                total += (term if own > column[j] else zero) - (term if own < column[j] else zero)
            out[i, k] = total
    return out
