"""Values of exp(−‖p − q‖₁) and exp(−‖p − q‖²) between dense points, in compiled code.

A query's values and sums are made in the same way whatever other queries come with it, so its
prediction is the same to the bit alone or in a batch.
"""

import math
from typing import Any

import numpy as np

from dualform.compiled import compiled, compiled_sum
from dualform.kernels.tables import read_only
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
    queries, count = np.ascontiguousarray(queries, out.dtype), padded(count)
    panels = panels[: count // PANEL]
    _require(panels, (count // PANEL, queries.shape[1], PANEL), out.dtype)
    _require(out, (len(queries), max(count, out.shape[1])), out.dtype)
    _add_values(queries, panels, power == 2, float(amplitude), out)


def weighted_sums(values: Any, coef: Any) -> Any:
    """values @ coef.T"""
    _require(coef, (len(coef), values.shape[1]), values.dtype)
    return _weighted_sums(values, read_only(coef))


def signed_sums(pairs: Any, points: Any) -> Any:
    """out[i, k] = Σⱼ pairs[i, j] · sign(points[i, k] − points[j, k])"""
    _require(pairs, (len(points), len(points)), points.dtype)
    return _signed_sums(pairs, points.T.copy())


def _require(array: Any, shape: tuple[int, ...], dtype: Any) -> None:
    if array.shape != shape or array.dtype != dtype or not array.flags.c_contiguous:
        raise ValueError(f"The model's parts do not agree: {array.shape} is not {shape} {dtype}.")


@compiled
def _add_values(queries: Any, panels: Any, squares: bool, amplitude: float, out: Any) -> None:
    width, stride = queries.shape[1], out.shape[1]
    source, rows, target = pointers(panels), pointers(queries), pointers(out)
    step, zero = lanes(target), spread(target, 0.0)
    for first in range(0, len(panels) * PANEL, 4 * step):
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
