"""What a kernel is a function of: the dot product, the squared distance or the L1 distance.

A measure fills `out[i, j]` for row i of `left` and row j of `right`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from dualform.compiled import compiled, compiled_sum
from dualform.kernels.tables import Floats, Indices, Rows, read_only

Measure: TypeAlias = Callable[[Rows, Rows, Floats], None]
Compressed: TypeAlias = tuple[Indices, Indices, Floats]  # The arrays of a CSR or a CSC table.

# ‖p‖² + ‖q‖² − 2⟨p,q⟩ loses four digits once it falls to this share of ‖p‖² + ‖q‖².
_CANCELLED = 1e-4


def dot_product(left: Rows, right: Rows, out: Floats) -> None:
    if sparse.issparse(left.table) and sparse.issparse(right.table):
        _sparse_products(_parts(left.table), _parts(right.by_feature), out)
    elif _any_sparse(left, right):
        out[...] = left.table @ right.table.T
    else:
        np.matmul(left.table, right.table.T, out=out)


def squared_distance(left: Rows, right: Rows, out: Floats) -> None:
    """Through the dot product, except for close pairs, whose differences are summed directly."""
    dot_product(left, right, out)
    if not _expand_square(out, left.squared_norms, right.squared_norms):
        return
    if _any_sparse(left, right):
        _sum_marked_sparse(_by_row(left), _by_row(right), True, out)
    else:
        _sum_marked_differences(left.table, right.table, out)


def l1_distance(left: Rows, right: Rows, out: Floats) -> None:
    if _any_sparse(left, right):
        out[...] = -1.0
        _sum_marked_sparse(_by_row(left), _by_row(right), False, out)
    else:
        _dense_l1(left.table, right.table, out)


def _any_sparse(left: Rows, right: Rows) -> bool:
    return bool(sparse.issparse(left.table) or sparse.issparse(right.table))


def _by_row(rows: Rows) -> Compressed:
    return _parts(rows.table if sparse.issparse(rows.table) else sparse.csr_array(rows.table))


def _parts(table: Any) -> Compressed:
    """In fixed types, so that the loops are compiled once."""
    starts, places = (np.asarray(each, np.intp) for each in (table.indptr, table.indices))
    return read_only(starts), read_only(places), read_only(table.data)


@compiled
def _sparse_products(rows: Compressed, by_feature: Compressed, out: Floats) -> None:
    """Each cell of a row meets only those rows on the right that have its feature."""
    (starts, features, values), (their_starts, their_rows, their_values) = rows, by_feature
    for i in range(len(out)):
        target = out[i]
        target[:] = 0.0
        for p in range(starts[i], starts[i + 1]):
            value, first, last = values[p], their_starts[features[p]], their_starts[features[p] + 1]
            for q in range(np.uintp(first), np.uintp(last)):  # Unsigned, so that none wraps around.
                target[np.uintp(their_rows[q])] += value * their_values[q]


@compiled
def _expand_square(products: Floats, left_norms: Floats, right_norms: Floats) -> int:
    """Turn products into squared distances, mark the unreliable ones -1, and count those."""
    marked = 0
    for i in range(len(left_norms)):
        row, left_norm = products[i], left_norms[i]
        for j in range(len(right_norms)):
            norms = left_norm + right_norms[j]
            distance = norms - 2 * row[j]
            reliable = (distance >= _CANCELLED * norms) & (norms < np.inf)
            row[j] = distance if reliable else -1.0
            marked += not reliable
    return marked


@compiled_sum
def _sum_marked_differences(left: Floats, right: Floats, out: Floats) -> None:
    for i in range(len(left)):
        for j in range(len(right)):
            if out[i, j] < 0:
                total = 0.0
                for k in range(left.shape[1]):
                    total += (left[i, k] - right[j, k]) ** 2
                out[i, j] = total


@compiled_sum
def _dense_l1(left: Floats, right: Floats, out: Floats) -> None:
    for start in range(0, len(right), 64):  # 64 rows of `right` stay in cache for all of `left`.
        for i in range(len(left)):
            for j in range(start, min(start + 64, len(right))):
                total = 0.0
                for k in range(left.shape[1]):
                    total += abs(left[i, k] - right[j, k])
                out[i, j] = total


@compiled
def _sum_marked_sparse(left: Compressed, right: Compressed, squares: bool, out: Floats) -> None:
    """Sum the absolute or squared differences of two CSR rows, by merging their sorted cells."""
    (starts, features, values), (their_starts, their_features, their_values) = left, right
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            if not out[i, j] < 0:
                continue
            total, p, q = 0.0, starts[i], their_starts[j]
            p_end, q_end = starts[i + 1], their_starts[j + 1]
            while p < p_end or q < q_end:
                is_left = p < p_end and (q == q_end or features[p] <= their_features[q])
                is_right = q < q_end and (p == p_end or their_features[q] <= features[p])
                gap = (values[p] if is_left else 0.0) - (their_values[q] if is_right else 0.0)
                total += gap * gap if squares else abs(gap)
                p, q = p + is_left, q + is_right
            out[i, j] = total
