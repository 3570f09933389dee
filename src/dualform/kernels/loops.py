"""The named kernels, in compiled code.

Values are made a strip at a time: a few rows against many columns. The columns' points are first
packed. Dense ones go into panels, each two vectors wide, so that a feature of a whole panel is one
load. Sparse ones go into an inverted index (`sparse_loops`). Each value sums its features in order,
on its own. It is therefore the same to the bit in whatever strip or thread it is made, and K is
exactly symmetric.
"""

from typing import NamedTuple

from dualform.compiled import compiled_lean, inner
from dualform.kernels.sparse_loops import OFFSETS, add_products, build_index, index_cells
from dualform.vectors import (
    Pointer,
    exp2,
    fma,
    lanes,
    load,
    pointers,
    shifted,
    spread,
    store,
    struct,
    sum_terms,
)

STORED, SPARSE_PRODUCT = -1, -2  # In the place of one of the terms that `sum_terms` knows.
DECAY = -1  # In the place of a degree.
PANEL = 32  # Rows of kernel values are padded to a multiple of this, the widest panel.


class Formula(NamedTuple):
    """With m the sum of `term` over the features: (gamma·m + coef0)^degree, or exp(−gamma·m)."""

    term: int
    gamma: float
    coef0: float = 0.0
    degree: int = DECAY


@struct
class Source(NamedTuple):
    """Kernel values in the form that compiled loops make them.

    With m the sum of `term` over the features of rows i and j of `table`, and
    t = slope·m + offsets[i] + offsets[j], K[i, j] is t to the `degree`, or 2ᵗ if that is `DECAY`.
    If `term` is `STORED`, K is `matrix`, and `offsets` its diagonal. Either has `width` columns.

    If `term` is `SPARSE_PRODUCT`, `table`, `features` and `row_starts` are the arrays of a CSR
    table, and `width` is that of a dense table whose values would take about as long to make.
    """

    table: Pointer
    features: Pointer
    row_starts: Pointer
    offsets: Pointer
    matrix: Pointer
    width: int
    term: int
    slope: float
    degree: int

    def panel_cells(self, count: int, repeats: int = 1) -> int:
        """The room in which to `pack` so many columns, each row being at most `repeats` of them."""
        if self.term == SPARSE_PRODUCT:
            return index_cells(self.row_starts, padded(count), repeats)
        return 0 if self.term == STORED else padded(count) * (self.width + 1)


@inner
def padded(count: int) -> int:
    return (count + PANEL - 1) & -PANEL


@inner
def pack(source: Source, columns: Pointer, count: int, panels: Pointer) -> None:
    """Lay out these rows of the table as [panel, feature or offset, row]. The last one pads."""
    if source.term == SPARSE_PRODUCT:
        build_index(source.features, source, columns, count, padded(count), panels)
    if source.term == STORED or source.term == SPARSE_PRODUCT:
        return
    width, step = source.width, 2 * lanes(panels)
    for column in range(padded(count)):
        row = columns[column if column < count else count - 1]
        point = shifted(source.table, row * width)
        target = shifted(panels, (column & -step) * (width + 1) + (column & (step - 1)))
        for feature in range(width):
            target[feature * step] = point[feature]
        target[width * step] = source.offsets[row]


@inner
def make_strip(
    source: Source,
    rows: Pointer,
    n_rows: int,
    columns: Pointer,
    panels: Pointer,
    first: int,
    count: int,
    out: Pointer,
    starts: Pointer,
) -> None:
    """out[starts[r] + c] = K[rows[r], columns[first + c]], for up to `STRIP` rows.

    It writes whole vectors. `first` is a multiple of `PANEL`.
    """
    width, step = source.width, lanes(out)
    if source.term == STORED:
        floor = 1e-30 if step > lanes(source.matrix) else 0.0  # Subnormal numbers are slow.
        for r in range(n_rows):
            values, target = shifted(source.matrix, rows[r] * width), shifted(out, starts[r])
            for c in range(count):
                value = values[columns[first + c]]
                target[c] = 0.0 if abs(value) < floor else value
            for c in range(count, padded(count)):
                target[c] = 0.0
        return
    if source.term == SPARSE_PRODUCT:
        for r in range(n_rows):
            target = shifted(out, starts[r])
            add_products(source.features, source, rows[r], panels, first, count, target)
        width, panels = 0, shifted(panels, OFFSETS + first)  # Its offsets are featureless panels.
    else:
        panels = shifted(panels, first * (width + 1))
        for c in range(0, count, 2 * step):
            panel, target = shifted(panels, c * (width + 1)), shifted(out, c)
            sum_terms(source.term, source.table, width, rows, n_rows, panel, target, starts)
    slope, degree = spread(out, source.slope), source.degree
    for r in range(n_rows):
        target, own = shifted(out, starts[r]), spread(out, source.offsets[rows[r]])
        for c in range(0, count, step):
            offsets = load(panels, (c & -2 * step) * (width + 1) + 2 * step * width + (c & step))
            base = fma(load(target, c), slope, offsets + own)
            if degree == DECAY:
                value = exp2(base)
            else:  # Square and multiply: exact on integers, which pow is not.
                value, left = spread(out, 1.0), degree
                while left:
                    value = value * base if left & 1 else value
                    base, left = base * base, left >> 1
            store(target, c, value)


@inner
def diagonal_value(source: Source, row: int) -> float:
    """K[row, row], up to rounding."""
    if source.term == STORED:
        return source.offsets[row]
    if source.degree == DECAY:
        return 1.0
    start, stop, square, value = row * source.width, (row + 1) * source.width, 0.0, 1.0
    if source.term == SPARSE_PRODUCT:
        start, stop = source.row_starts[row], source.row_starts[row + 1]
    for cell in range(start, stop):
        square += source.table[cell] * source.table[cell]
    for _ in range(source.degree):
        value *= source.slope * square + 2 * source.offsets[row]
    return value


@compiled_lean
def decay(distances: Pointer, slope: float, out: Pointer, spare: Pointer) -> None:
    """out = 2^(slope·distances). The cells after the last whole vector pass through `spare`."""
    source, target, rest = pointers(distances), pointers(out), pointers(spare)
    whole = len(out) & -lanes(target)
    for cell in range(0, whole, lanes(target)):
        store(target, cell, exp2(load(source, cell) * slope))
    for cell in range(whole, len(out)):
        store(rest, 0, exp2(spread(rest, source[cell]) * slope))
        target[cell] = rest[0]
