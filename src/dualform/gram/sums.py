"""Weighted sums of kernel rows in float64, which are the scores of every kernel expansion.

Each function returns out[m, j] = Σᵢ coef[i, m] · K[rows[i], columns[j]], for a CSR `coef`. A value
is made or read once, and serves every machine. The terms are added strictly in order.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dualform.compiled import compiled_lean, inner
from dualform.errors import InputError
from dualform.gram.sources import is_compiled, source_of, stored_source
from dualform.kernels.base import TILE, Kernel
from dualform.kernels.loops import PANEL, SPARSE_PRODUCT, STORED, Source, make_strip, pack, padded
from dualform.kernels.tables import Floats, Indices, Rows, read_only
from dualform.resources import Workers, check_cancelled, spans
from dualform.vectors import (
    STRIP,
    Pointer,
    aligned,
    fma,
    lanes,
    lesser,
    load,
    pointers,
    shifted,
    store,
)

_CELLS_IN_CACHE = 2**16  # Of the points of a chunk of columns, or of its sums.
_LONGEST_CHUNK, _BAND = 2048, 16  # Columns and rows, whose cells stay in the core's own cache.
_WORTH_A_THREAD = 2**23  # Values times their cost, which is about 0.5 ms.
_WORK_PER_CALL = 2**30


class Coef(NamedTuple):
    """The parts of a CSR array, where a SciPy one would take too long to make."""

    indptr: Indices
    indices: Any
    data: Floats
    shape: tuple[int, int]


class Terms(NamedTuple):
    """The arguments of one such sum."""

    rows: Indices
    coef: Any
    columns: Indices


def weighted_sums(
    kernel: Kernel,
    support: Rows,
    rows: Indices,
    coef: Any,
    queries: Rows,
    columns: Indices,
    workers: Workers,
) -> Floats:
    """K is the kernel between the rows of two tables."""
    if support.table.shape[1] != queries.table.shape[1] or coef.shape[0] != len(rows):
        raise InputError("The model's support vectors do not match its coefficients or the rows.")
    formula, are_alike = kernel._formula(), support.is_sparse == queries.is_sparse
    if formula is None or not (
        are_alike and all(is_compiled(kernel, t) for t in {support, queries})
    ):
        return _in_tiles(kernel, support, rows, coef, queries, columns, workers)
    if formula.degree == 1 and coef.shape[1] < len(rows) and not support.is_sparse:
        return _through_weights(formula, support, rows, coef, queries, columns, workers)
    left = right = source_of(formula, support.table, support.squared_norms)
    if queries is not support:
        right = source_of(formula, queries.table, queries.squared_norms, left.term)
    return _sums(left, rows, coef, right, columns, workers)


def held_sums(matrix: Floats, several: Sequence[Terms], workers: Workers) -> list[Floats]:
    """Reading the matrix sets the pace, so sums that have a row in common take it in turn."""
    orders = [np.argsort(terms.columns) for terms in several]  # Rising columns are read fastest.
    columns = [terms.columns[order] for terms, order in zip(several, orders, strict=True)]
    layout, parts, column, cell, chunks, work = [], [], 0, 0, 1, 0
    for (rows, coef, _), own in zip(several, columns, strict=True):
        height, width = coef.shape[1], _padded_width(len(own))
        layout.append((column, cell, len(own), width, (np.diff(own) == 1).all()))
        parts.append((slice(cell, cell + height * width), (height, width)))
        column, cell = column + len(own), cell + height * width
        chunks = max(chunks, -(-len(own) // min(_LONGEST_CHUNK, PANEL + _CELLS_IN_CACHE // height)))
        work += len(own) * (16 * len(rows) + 2 * len(coef.data))
    arrays = (
        *(read_only(matrix), _visits(several), np.array(layout, np.intp)),
        np.concatenate(columns, dtype=np.intp),
        np.concatenate([terms.coef.indices for terms in several], dtype=np.int32),
        np.concatenate([terms.coef.data for terms in several], dtype=float),
        out := _zeros(1, cell)[0],
    )
    threads = Workers(max(1, min(workers.count, work // _WORTH_A_THREAD)))
    chunks = max(chunks, threads.count, work // _WORK_PER_CALL)
    room = max(map(len, columns)) // chunks + 2 * PANEL
    threads.together(lambda k: _add_held(*arrays, k, chunks, _zeros(1, room)[0]), range(chunks))
    return [
        out[part].reshape(shape).take(np.argsort(order), axis=1)
        for (part, shape), order in zip(parts, orders, strict=True)
    ]


def _visits(several: Sequence[Terms]) -> Indices:
    """All the sums' rows, band by band of the matrix as far as each sum's own order allows."""
    visits, cell = [], 0
    for number, (rows, coef, _) in enumerate(several):
        edges, passes = coef.indptr + np.intp(cell), np.cumsum(np.diff(rows, prepend=0) < 0)
        visits.append([rows, np.full(len(rows), number), edges[:-1], edges[1:], passes])
        cell += len(coef.data)
    merged = np.concatenate(visits, axis=1, dtype=np.intp)
    return np.ascontiguousarray(merged[:4].T[np.lexsort((merged[0] // _BAND, merged[4]))])


def _through_weights(
    formula: Any,
    support: Rows,
    rows: Indices,
    coef: Any,
    queries: Rows,
    columns: Indices,
    workers: Workers,
) -> Floats:
    """Under a linear kernel each machine is one weight vector."""
    count, features = coef.shape[1], np.arange(support.table.shape[1])
    weights = Rows(held_sums(support.table, [Terms(rows, coef, features)], workers)[0])
    linear, machines = formula._replace(coef0=0.0), np.arange(count)
    left, right = (source_of(linear, each.table, np.zeros(0)) for each in (weights, queries))
    identity = Coef(np.arange(count + 1), machines, np.ones(count), (count, count))
    sums = _sums(left, machines, identity, right, columns, workers)
    if formula.coef0:
        sums += formula.coef0 * np.bincount(coef.indices, coef.data, count)[:, None]
    return sums


def _in_tiles(
    kernel: Kernel,
    support: Rows,
    rows: Indices,
    coef: Any,
    queries: Rows,
    columns: Indices,
    workers: Workers,
) -> Floats:
    out = np.zeros((coef.shape[1], len(columns)))
    cells = _cells(coef)

    def add_up(part: slice) -> None:
        right = queries[columns[part]]
        sums = _zeros(len(out), len(right))
        for share in spans(len(rows), TILE * min(16, TILE // len(right))):
            check_cancelled()
            left = support[rows[share]]
            kernel._fill_checked(left, right, tile := np.empty((len(left), len(right))))
            source, own = stored_source(tile), (cells[0][share.start :], *cells[1:])
            _add(source, np.arange(len(left)), own, source, np.arange(len(right)), sums, 0)
        out[:, part] = sums[:, : len(right)]

    workers.map(add_up, spans(len(columns), TILE))
    return out


def _sums(
    left: Source, rows: Indices, coef: Any, right: Source, columns: Indices, workers: Workers
) -> Floats:
    cells, out = _cells(coef), _zeros(coef.shape[1], len(columns))
    per_column = 1 + len(rows) * (24 + left.width) + 2 * len(cells[2])
    tasks = min(
        per_column * len(columns) // _WORTH_A_THREAD,
        (1 if left.term == SPARSE_PRODUCT else 4) * workers.count,
    )
    step = min(len(columns) // max(1, tasks), _WORK_PER_CALL // per_column)
    step = 2 * PANEL * (step // (2 * PANEL) + 1)

    def add_up(part: slice) -> None:
        _add(left, rows, cells, right, columns[part], out, part.start)

    if len(columns) <= step:
        _add(left, rows, cells, right, columns, out, 0)
    else:
        workers.together(add_up, spans(len(columns), step))
    return out[:, : len(columns)]


def _cells(coef: Any) -> tuple[Indices, Any, Floats]:
    """In fixed types, so that the loop is compiled once."""
    return _plain(coef.indptr, np.intp), _plain(coef.indices, np.int32), _plain(coef.data, float)


def _plain(array: Any, dtype: Any) -> Any:
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.writeable and array.flags.aligned else array.copy()


def _padded_width(width: int) -> int:
    """So that rows start on cache lines, and do not lie a power of two apart."""
    return (width + 15) // 16 * 16 + 8


def _zeros(height: int, width: int) -> Floats:
    width = _padded_width(width)
    out = aligned(height * width)[: height * width].reshape(height, width)
    out.fill(0.0)
    return out


def _add(
    left: Source, rows: Indices, cells: Any, right: Source, columns: Indices, out: Floats, at: int
) -> None:
    depth = 1 if left.term == STORED else left.width + 1
    chunk = max(PANEL, min(256, _CELLS_IN_CACHE // max(depth, len(out))) // PANEL * PANEL)
    if left.term == SPARSE_PRODUCT:  # Each row looks up its features anew for each chunk.
        chunk = padded(min(len(columns) + 1, max(256, _CELLS_IN_CACHE // max(64, len(out)))))
    panels = right.panel_cells(chunk, repeats=chunk)
    room = aligned(padded(panels) + STRIP * (chunk + 8))
    rows, columns = _plain(rows, np.intp), _plain(columns, np.intp)
    starts = np.arange(STRIP) * (chunk + 8) + padded(panels)
    _add_chunks(left, rows, *cells, right, columns, chunk, room, starts, out, at)


@compiled_lean
def _add_chunks(
    left: Source,
    rows: Indices,
    first_cells: Indices,
    machines: Any,
    weights: Floats,
    right: Source,
    columns: Indices,
    chunk: int,
    room: Floats,
    starts: Indices,
    out: Floats,
    at: int,
) -> None:
    """`room` holds the packed points of a chunk of columns, and then a strip at `starts`."""
    cells, strips = pointers(room), pointers(starts)
    for first in range(0, len(columns), chunk):
        count, own = lesser(chunk, len(columns) - first), shifted(pointers(columns), first)
        pack(right, own, count, cells)
        for k in range(0, len(rows), STRIP):
            n_rows, strip = lesser(STRIP, len(rows) - k), shifted(pointers(rows), k)
            make_strip(left, strip, n_rows, own, cells, 0, count, cells, strips)
            for r in range(n_rows):
                values, edges = shifted(cells, strips[r]), shifted(pointers(first_cells), k + r)
                for cell in range(edges[0], edges[1]):
                    start = pointers(machines)[cell] * out.shape[1] + at + first
                    _add_row(shifted(pointers(out), start), pointers(weights)[cell], values, count)


@compiled_lean
def _add_held(
    matrix: Floats,
    visits: Indices,
    layout: Indices,
    columns: Indices,
    machines: Any,
    weights: Floats,
    out: Floats,
    chunk: int,
    chunks: int,
    room: Floats,
) -> None:
    """Add up one of so many chunks of each sum's columns.

    A visit is a row, the number of a sum, and the range of that row's cells in it. A sum's `layout`
    is where its columns and its results start, how many columns it has, its results' width, and
    whether its columns are consecutive.
    """
    for v in range(len(visits)):
        visit = shifted(pointers(visits), v * visits.shape[1])
        own = shifted(pointers(layout), visit[1] * layout.shape[1])
        step = padded(-(-own[2] // chunks))
        count = lesser(step, own[2] - chunk * step)
        row = shifted(pointers(matrix), visit[0] * matrix.shape[1])
        wanted = shifted(pointers(columns), own[0] + chunk * step)
        picked = pointers(room)
        if own[4] and count == step > 0:
            picked = shifted(row, wanted[0])
        else:
            for c in range(count):
                picked[c] = row[wanted[c]]
        for cell in range(visit[2], visit[3]):
            sums = shifted(pointers(out), own[1] + pointers(machines)[cell] * own[3] + chunk * step)
            _add_row(sums, pointers(weights)[cell], picked, count)


@inner
def _add_row(sums: Pointer, weight: float, values: Pointer, count: int) -> None:
    for c in range(0, count, lanes(sums)):
        store(sums, c, fma(load(values, c), weight, load(sums, c)))
