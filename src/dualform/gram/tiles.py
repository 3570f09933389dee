"""Kernel values made tile by tile: each tile is one general matrix product on one thread."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from dualform.compiled import compiled
from dualform.kernels.base import TILE, Kernel
from dualform.kernels.tables import Floats, Indices, Rows, read_only
from dualform.resources import Workers, check_cancelled, spans

Fill: TypeAlias = Callable[[Rows, Rows, Floats], None]


class Tile(NamedTuple):
    """`values[rows[i], columns[j]]` is row i against the column at `positions[j]`."""

    values: Floats
    rows: Indices
    columns: Indices
    positions: Indices


Tiles: TypeAlias = Callable[[slice], Iterator[Tile]]  # Those that cover a slice of the rows.


def made_tiles(kernel: Kernel, rows: Rows, columns: Rows) -> Tiles:
    def of_part(part: slice) -> Iterator[Tile]:
        left = rows[part]
        scratch, own = np.empty(len(left) * TILE), np.arange(len(left))
        for share in spans(len(columns), TILE):
            check_cancelled()
            right = columns[share]
            tile = scratch[: len(left) * len(right)].reshape(len(left), len(right))
            kernel._fill_checked(left, right, tile)
            places = np.arange(len(right))
            yield Tile(read_only(tile), own, places, share.start + places)

    return of_part


def held_tiles(matrix: Floats, rows: Indices, columns: Indices) -> Tiles:
    positions = np.argsort(columns)  # A row of the matrix is read fastest from left to right.
    return lambda part: iter([Tile(read_only(matrix), rows[part], columns[positions], positions)])


def symmetric_matrix(fill: Fill, rows: Rows, workers: Workers, out: Floats) -> Floats:
    """Fill one triangle and mirror it: half the work, and symmetric to the last bit."""
    parts = [(part.start, rows[part]) for part in spans(len(rows), TILE)]

    def fill_panel(index: int) -> None:
        top, left = parts[index]
        scratch = np.empty(len(left) * len(left))
        for start, right in parts[index:]:
            check_cancelled()
            tile = scratch[: len(left) * len(right)].reshape(len(left), len(right))
            fill(left, right, tile)
            mirror(tile, out, top, start)

    workers.map(fill_panel, range(len(parts)))
    return out


def diagonal(kernel: Kernel, rows: Rows, workers: Workers) -> Floats:
    def of_part(part: Rows) -> Floats:
        kernel._fill_checked(part, part, tile := np.empty((len(part), len(part))))
        return tile.diagonal().copy()

    return np.concatenate(workers.map(of_part, [rows[part] for part in spans(len(rows), 64)]))


@compiled
def mirror(tile: Floats, out: Floats, top: int, left: int) -> None:
    """Write a tile and its transpose. On the diagonal, the tile's upper triangle is used."""
    height, width = tile.shape
    for i in range(height):
        source, target = tile[i], out[top + i, left : left + width]
        for j in range(width):
            target[j] = source[j]
    for start in range(0, width, 8):  # One cache line of the tile feeds eight rows of `out`.
        for i in range(height):
            first = max(start, i + 1) if top == left else start
            for j in range(first, min(start + 8, width)):
                out[left + j, top + i] = tile[i, j]


@compiled
def gather(matrix: Floats, rows: Indices, columns: Indices, out: Floats) -> None:
    for i in range(len(rows)):
        source, target = matrix[rows[i]], out[i]
        for j in range(len(columns)):
            target[j] = source[np.uintp(columns[j])]
