"""A Gram matrix as compiled loops take it, in either precision, with a bound on float32's error."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dualform.errors import InputError
from dualform.kernels.base import TILE, require_finite
from dualform.kernels.formulas import Decaying
from dualform.kernels.loops import DECAY, SPARSE_PRODUCT, STORED, Formula, Source
from dualform.kernels.tables import Floats, Rows, read_only
from dualform.resources import spans
from dualform.vectors import PRODUCT, SQUARED_DIFFERENCE

NARROW = 40  # Up to so many features, a value is made as quickly as it is picked from a long row.
_ROUNDING = 2.0**-24  # Of float32.
_RANGE = 1e10  # Within this factor of 1, no product in float32 overflows or becomes subnormal.
# ‖p‖² + ‖q‖² − 2⟨p, q⟩ loses four digits of the Gaussian once gamma·‖p‖² is this large.
_CANCELS = 1e4
_ASYMMETRY = 1e-4  # Allowed, as a share of the largest value: float32 products leave some.
_NO_TABLE = {kind: read_only(np.empty((0, 0), kind)) for kind in (np.float32, np.float64)}
_NO_CELLS: Any = None, read_only(np.empty(0, np.intp))
_MOST_CELLS = 2**29  # Of a sparse table, since its index counts them in 32 bits.
_COST_OF_A_CELL = 3  # Of a sparse row, in dense features.
# A mask of the rows that are trained on, or True for all. The others must not sway the rounding.
Used: TypeAlias = Any


class Sources(NamedTuple):
    """What a solver trains on, and the same in float64.

    Attributes:
        roughness: K[i, j] from `source` is within roughness[i]·roughness[j] of `exact`'s.
        is_fed: Whether neither can make values, so that Python must.
        gathers: Whether picking values out of a kept row is quicker than making them.
    """

    source: Source
    exact: Source
    roughness: Floats
    is_fed: bool
    gathers: bool


def is_compiled(kernel: Any, points: Any) -> bool:
    """Of sparse rows the loops make only dot products, so a Gaussian's must not cancel."""
    formula = None if kernel is None else kernel._formula()
    if formula is None or not points.is_sparse:
        return formula is not None
    is_small = points.table.nnz < _MOST_CELLS and points.table.shape[1] < 2**31
    return is_small and _cheapest_term(formula, points.squared_norms, True) == PRODUCT


def fed(rows: int) -> Sources:
    nothing = stored_source(_NO_TABLE[np.float64])
    return Sources(nothing, nothing, np.zeros(rows), True, True)


def stored(matrix: Floats, kernel: Any, single: bool, used: Used) -> Sources | None:
    """Here float32 only rounds each value once."""
    exact = stored_source(matrix)
    if not single:
        return Sources(exact, exact, np.zeros(len(matrix)), False, True)
    if isinstance(kernel, Decaying):
        largest = np.ones(len(matrix))
    else:
        top, bottom = (end(axis=1, where=used, initial=0) for end in (matrix.max, matrix.min))
        largest = np.maximum(top, -bottom)
    if kernel is None:
        require_symmetry(matrix, largest.max())
    if not 1 / _RANGE < largest.max(where=used, initial=0) < _RANGE:
        return None
    source = stored_source(matrix, np.float32)
    return Sources(source, exact, np.sqrt(_ROUNDING * largest), False, True)


def computed(kernel: Any, points: Rows, single: bool, used: Used) -> Sources | None:
    """The roundings of a sum over d features add up as a random walk, to about √d of them."""
    formula, table, norms = kernel._formula(), points.table, points.squared_norms
    exact = source_of(formula, table, norms, used=used)
    width = int(np.diff(exact.row_starts).max()) if points.is_sparse else table.shape[1]
    gathers = points.is_sparse or width > NARROW
    with np.errstate(over="ignore", invalid="ignore"):
        if formula.degree != DECAY:  # No value is larger than sizes[i]·sizes[j].
            sizes = (formula.gamma * norms + abs(formula.coef0)) ** (formula.degree / 2)
            require_finite(sizes.max() ** 2)
        if not single:
            return Sources(exact, exact, np.zeros(len(points)), False, gathers)
        if formula.degree != DECAY or points.is_sparse:
            short = table.astype(np.float32)
        else:  # Distances do not change with the origin, and errors shrink.
            short, norms = points.centred(used)
        # An error in the exponent grows with the rows' sizes, but counts only if they are near.
        if formula.term == SQUARED_DIFFERENCE:
            sizes = 1 + 2 * np.sqrt(formula.gamma * norms)
        elif formula.degree == DECAY:
            sizes = np.sqrt(1 + formula.gamma * np.sqrt(width * norms))
        largest = sizes.max(where=used, initial=0) ** 2
        if not all(1 / _RANGE < size < _RANGE for size in (formula.gamma, largest)):
            return None
    error = _ROUNDING * (4 + math.sqrt(width)) * max(1, formula.degree)
    source = source_of(formula, short, norms, used=used)
    return Sources(source, exact, math.sqrt(error) * sizes, False, gathers)


def source_of(
    formula: Formula, table: Any, norms: Floats, term: int | None = None, used: Used = True
) -> Source:
    """For a table of either precision. A `term` overrides the choice for a Gaussian."""
    slope, offsets = formula.gamma, np.full(table.shape[0], formula.coef0 / 2, table.dtype)
    term = _cheapest_term(formula, norms, used) if term is None else term
    if formula.degree == DECAY:
        slope /= -math.log(2)
        if term in (PRODUCT, SPARSE_PRODUCT):
            with np.errstate(over="ignore"):
                offsets[:], slope = slope * norms, -2 * slope
    arrays: Any
    if isinstance(table, np.ndarray):
        arrays, width = (read_only(table), *_NO_CELLS), table.shape[1]
    else:
        features, starts = np.asarray(table.indices, np.int32), np.asarray(table.indptr, np.intp)
        arrays = read_only(table.data[None]), read_only(features), read_only(starts)
        width, term = _COST_OF_A_CELL * table.nnz // max(1, table.shape[0]), SPARSE_PRODUCT
    return Source(*arrays, offsets, _NO_TABLE[np.float64], int(width), term, slope, formula.degree)


def _cheapest_term(formula: Formula, norms: Floats, used: Used) -> int:
    """A Gaussian takes half the arithmetic through dot products, unless they would cancel."""
    is_gaussian = formula.term == SQUARED_DIFFERENCE
    is_safe = is_gaussian and norms.max(where=used, initial=0) < _CANCELS / formula.gamma
    return PRODUCT if is_safe else formula.term


def stored_source(matrix: Floats, dtype: Any = np.float64) -> Source:
    arrays: Any = _NO_TABLE[dtype], *_NO_CELLS, matrix.diagonal().astype(dtype)
    return Source(*arrays, read_only(matrix), matrix.shape[1], STORED, 0.0, 0)


def require_symmetry(matrix: Floats, largest: float) -> None:
    parts = spans(len(matrix), TILE // 4)
    for index, rows in enumerate(parts):
        for columns in parts[index:]:
            gaps = np.abs(matrix[rows, columns] - matrix[columns, rows].T)
            if gaps.max() > _ASYMMETRY * largest:
                i, j = np.add(
                    np.unravel_index(gaps.argmax(), gaps.shape), (rows.start, columns.start)
                )
                raise InputError(
                    f"The precomputed kernel matrix is not symmetric: K[{i}, {j}] is "
                    f"{matrix[i, j]:g}, but K[{j}, {i}] is {matrix[j, i]:g}."
                )
