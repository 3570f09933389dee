"""Kernel rows among some members of a Gram matrix, for a compiled solver that picks them itself.

Rows are made when they are first needed, and kept if that pays. No result depends on what is
kept, or on which thread made it: each value is the same to the bit, and sums run in one order.

The thread that owns a cache posts each job on a board, in chunks. Idle threads may take some.
"""

from typing import Any, NamedTuple

import numpy as np

from dualform.compiled import inner
from dualform.gram.dense_sums import add_rows
from dualform.gram.sources import Sources
from dualform.kernels.loops import PANEL, SPARSE_PRODUCT, STORED, Source, make_strip, pack, padded
from dualform.vectors import (
    STRIP,
    Pointer,
    aligned,
    atomic_add,
    atomic_read,
    atomic_swap,
    greater,
    lanes,
    lesser,
    shifted,
    spread,
    store,
    struct,
)

_SUMS, _BLOCK, _EXACT_SUMS = range(3)
_TAKEN, _POSTED, _DONE = 0, 8, 16  # Counts of chunks, each on a cache line of its own.
_STAGGER = 16  # Rows that lay a power of two apart would evict each other.
_LONGEST_CHUNK, _EXACT_CHUNK = 2048, 128  # Columns.
_SPARSE_FACTOR = 4  # A sparse row looks up its features anew for each chunk, so those are longer.
_REPEATS = 2  # A regressor has two variables for each row.
_PANEL_CELLS = 2**17  # A chunk's points stay in the core's own cache.
# Cells. Under a narrow table, a row that comes from main memory is no quicker than a new one.
_WORTH_KEEPING = 2**23
_HEAD = np.dtype(
    [
        (name, np.intp)
        for name in (
            *("size", "capacity", "hand", "clock"),  # Members, slots, and the eviction's state.
            *("job", "first_chunk", "chunk", "n_rows", "n_missing", "start", "stop", "keeps"),
            "chunk_time",  # Times are rough nanoseconds, which keep compiled calls short.
        )
    ]
)


@struct
class Scratch(NamedTuple):
    """One thread's own room."""

    strip: Pointer
    exact_strip: Pointer
    exact_panels: Pointer
    starts: Pointer


@struct
class RowCache(NamedTuple):
    """K[members[a], members[b]] is cell b of the row in slot `slots[a]`, unless that is −1.

    `source` makes values in the cache's precision, and `exact` in float64. If `is_fed`, neither
    can, and the owner has `missing` rows written by a `Feeder`. If `gathers`, picking values out
    of a kept row is quicker than making them.
    """

    source: Source
    exact: Source
    is_fed: bool
    gathers: bool
    room: int
    members: Pointer
    panels: Pointer
    values: Pointer
    slots: Pointer
    owners: Pointer
    last_used: Pointer
    head: Any
    board: Pointer
    # A job's arguments and results.
    rows: Pointer
    weights: Pointer
    starts: Pointer
    missing: Pointer
    missing_starts: Pointer
    columns: Pointer
    sums: Pointer
    block_panels: Pointer
    block: Pointer


def new_cache(sources: Sources, size: int, block: int, budget: int) -> RowCache:
    """For up to `size` members, and blocks of up to `block` of them."""
    source, exact, _, is_fed, gathers = sources
    dtype = source.table.dtype
    size, block = size + 2 * PANEL, block + 2 * PANEL
    room = min(budget // dtype.itemsize, size * size, size * size if gathers else _WORTH_KEEPING)
    room = max(room, (block if is_fed else 2) * size)
    size *= 1 if gathers else 2  # For the members of a shrunken problem.
    members, slots, owners, last_used, rows, columns = np.empty((6, size), np.intp)
    starts, missing, missing_starts = np.empty((3, block), np.intp)
    return RowCache(
        *(source, exact, is_fed, gathers, room, members),
        *(aligned(source.panel_cells(size), dtype), aligned(room, dtype), slots, owners, last_used),
        *(np.zeros(1, _HEAD)[0], np.zeros(_DONE + 1, np.int64)),
        *(rows, np.empty(size), starts, missing, missing_starts, columns, aligned(size)),
        *(aligned(source.panel_cells(block, _REPEATS), dtype), aligned(block * block, dtype)),
    )


def new_scratch(source: Source) -> Scratch:
    cells = STRIP * (_LONGEST_CHUNK + _STAGGER)
    columns = _EXACT_CHUNK * (_SPARSE_FACTOR if source.term == SPARSE_PRODUCT else 1)
    return Scratch(
        aligned(cells, source.table.dtype),
        aligned(cells),
        aligned(source.panel_cells(columns, _REPEATS)),
        np.empty(STRIP, np.intp),
    )


@inner
def row_length(count: int) -> int:
    return padded(count) + _STAGGER


@inner
def open_cache(cache: RowCache, size: int) -> None:
    """Start anew, on the first `size` of `members`."""
    head = cache.head
    head.size, head.hand = size, 0
    head.capacity = lesser(size, cache.room // row_length(size))
    if not cache.gathers and 8 * head.capacity < size:  # Each row would be gone by its next use.
        head.capacity = 2
    for member in range(size):
        cache.slots[member] = cache.owners[member] = cache.last_used[member] = -1
    pack(cache.source, cache.members, size, cache.panels)


@inner
def reserve(cache: RowCache, wanted: Pointer, count: int) -> int:
    """Give these members slots, and list in `missing` the rows that are yet to be made."""
    head, slots, length = cache.head, cache.slots, row_length(cache.head.size)
    head.clock += 1
    for k in range(count):
        if slots[wanted[k]] >= 0:
            cache.last_used[slots[wanted[k]]] = head.clock
    n_missing = 0
    for k in range(count):
        member = wanted[k]
        if slots[member] < 0:
            while cache.last_used[head.hand] == head.clock:
                head.hand = (head.hand + 1) % head.capacity
            slot = head.hand
            if cache.owners[slot] >= 0:
                slots[cache.owners[slot]] = -1
            slots[member], cache.owners[slot], cache.last_used[slot] = slot, member, head.clock
            head.hand = (slot + 1) % head.capacity
            cache.missing[n_missing] = cache.members[member]
            cache.missing_starts[n_missing] = slot * length
            n_missing += 1
        cache.starts[k] = slots[member] * length
    head.n_missing = n_missing
    return n_missing


@inner
def fetch_rows(cache: RowCache, first: int, second: int) -> None:
    """Have two rows kept at once, with no job posted."""
    cache.columns[0], cache.columns[1] = first, second
    count, size = reserve(cache, cache.columns, 2), cache.head.size
    rows, starts, out = cache.missing, cache.missing_starts, cache.values
    make_strip(cache.source, rows, count, cache.members, cache.panels, 0, size, out, starts)


@inner
def post_sums(cache: RowCache, wanted: Pointer, count: int, start: int, stop: int) -> None:
    """sums[b] = Σₖ weights[k]·K[wanted[k], b], for the members b from `start` to `stop`.

    Members past the cache's size are those of a shrunken problem, and no row is kept for them.
    """
    head = cache.head
    head.keeps = start == 0 and head.capacity >= count
    head.n_missing = count
    if head.keeps:
        reserve(cache, wanted, count)
    else:
        for k in range(count):
            cache.missing[k] = cache.members[wanted[k]]
    head.n_rows, head.start, head.stop = count, start, stop
    chunk = lesser(greater((stop - start) // 8, 256), _LONGEST_CHUNK if head.keeps else 512)
    if cache.source.term == SPARSE_PRODUCT:  # Rounded up, so that no short chunk is left over.
        chunk = _SPARSE_FACTOR * chunk + 68 * head.keeps
    elif head.n_missing:
        chunk = lesser(chunk, _PANEL_CELLS // _depth(cache.source))
    time = head.n_missing * (16 + _depth(cache.source)) + count * (12 if head.keeps else 6)
    _post(cache, _SUMS, stop - start, chunk, time)


@inner
def post_block(cache: RowCache, wanted: Pointer, count: int) -> None:
    """block[a·row_length(count) + b] = K[wanted[a], wanted[b]]"""
    head, length, n_missing, n_kept = cache.head, row_length(count), 0, 0
    gathers = cache.gathers and cache.source.term != SPARSE_PRODUCT
    for k in range(count):
        member = wanted[k]
        cache.columns[k], cache.rows[k] = member, cache.members[member]
        if gathers and member < head.size and cache.slots[member] >= 0:
            cache.starts[n_kept] = k
            n_kept += 1
        else:
            cache.missing[n_missing], cache.missing_starts[n_missing] = cache.rows[k], k * length
            n_missing += 1
    if n_missing:
        pack(cache.source, cache.rows, count, cache.block_panels)
    head.n_rows, head.n_missing = count, n_missing
    time = n_missing * (16 + _depth(cache.source)) + n_kept * 64
    _post(cache, _BLOCK, count, 64, time)


@inner
def post_exact_sums(cache: RowCache, n_rows: int, n_columns: int) -> None:
    """sums[b] = Σₖ weights[k]·K[rows[k], columns[b]] in float64, for rows of the Gram matrix."""
    head = cache.head
    head.n_rows, head.start, head.stop = n_rows, 0, n_columns
    depth = _depth(cache.exact)
    chunk = lesser(_EXACT_CHUNK, _PANEL_CELLS // 2 // depth)
    if cache.exact.term == SPARSE_PRODUCT:
        chunk = _SPARSE_FACTOR * _EXACT_CHUNK
    _post(cache, _EXACT_SUMS, n_columns, chunk, n_rows * (48 + 2 * depth))


@inner
def _depth(source: Source) -> int:
    return 32 if source.term == STORED else source.width + 1


@inner
def _post(cache: RowCache, job: int, length: int, chunk: int, time: int) -> None:
    """`time` is for one of the job's `length` parts, in 32nds of a nanosecond."""
    head, chunk = cache.head, greater(chunk & -64, 64)
    head.job, head.chunk, head.first_chunk = job, chunk, cache.board[_POSTED]
    head.chunk_time = time * length // 32 // ((length + chunk - 1) // chunk)
    atomic_add(shifted(cache.board, _POSTED), (length + chunk - 1) // chunk)


@inner
def take_chunks(cache: RowCache, scratch: Scratch, time: int, patience: int) -> int:
    """Work on the posted job for up to `time`, and return what is left of that.

    The owner has a `patience` of 0, and stops when all is done. A helper stops once it has looked
    so many times in vain.
    """
    head, board, looks = cache.head, cache.board, 0
    while time > 0:
        taken, posted = atomic_read(shifted(board, _TAKEN)), atomic_read(shifted(board, _POSTED))
        if taken >= posted:
            looks += 1
            if looks > patience if patience else atomic_read(shifted(board, _DONE)) == posted:
                break
            continue
        if not atomic_swap(shifted(board, _TAKEN), taken, taken + 1):
            continue
        first = (taken - head.first_chunk) * head.chunk
        if head.job == _BLOCK:
            _fill_block(cache, first, lesser(first + head.chunk, head.n_rows))
        else:
            first += head.start
            count = lesser(head.chunk, head.stop - first)
            sums = shifted(cache.sums, first)
            for c in range(0, padded(count), lanes(sums)):
                store(sums, c, spread(sums, 0.0))
            for r in range(STRIP):
                scratch.starts[r] = r * row_length(count)
            if head.job == _SUMS:
                _add_up(cache, scratch, first, count, sums)
            else:
                _add_up_exactly(cache, scratch, shifted(cache.columns, first), count, sums)
        time, looks = time - head.chunk_time - 100, 0
        atomic_add(shifted(board, _DONE), 1)
    return time


@inner
def _add_up(cache: RowCache, scratch: Scratch, first: int, count: int, sums: Pointer) -> None:
    head, source = cache.head, cache.source
    out = shifted(cache.values, first) if head.keeps else scratch.strip
    for k in range(0, head.n_missing, STRIP):
        n_rows, rows = lesser(STRIP, head.n_missing - k), shifted(cache.missing, k)
        starts = shifted(cache.missing_starts, k) if head.keeps else scratch.starts
        make_strip(source, rows, n_rows, cache.members, cache.panels, first, count, out, starts)
        if not head.keeps:
            add_rows(out, starts, shifted(cache.weights, k), n_rows, count, sums)
    if head.keeps:
        add_rows(out, cache.starts, cache.weights, head.n_rows, count, sums)


@inner
def _add_up_exactly(
    cache: RowCache, scratch: Scratch, columns: Pointer, count: int, sums: Pointer
) -> None:
    panels, out, starts = scratch.exact_panels, scratch.exact_strip, scratch.starts
    pack(cache.exact, columns, count, panels)
    for k in range(0, cache.head.n_rows, STRIP):
        n_rows, rows = lesser(STRIP, cache.head.n_rows - k), shifted(cache.rows, k)
        make_strip(cache.exact, rows, n_rows, columns, panels, 0, count, out, starts)
        add_rows(out, starts, shifted(cache.weights, k), n_rows, count, sums)


@inner
def _fill_block(cache: RowCache, first: int, last: int) -> None:
    """The block's rows that are to be made count first, and then those that are kept."""
    count, n_missing, columns = cache.head.n_rows, cache.head.n_missing, cache.columns
    for k in range(first, lesser(last, n_missing), STRIP):
        rows, starts = shifted(cache.missing, k), shifted(cache.missing_starts, k)
        n_rows, panels = lesser(STRIP, n_missing - k), cache.block_panels
        make_strip(cache.source, rows, n_rows, cache.rows, panels, 0, count, cache.block, starts)
    for k in range(greater(first, n_missing), last):
        a = cache.starts[k - n_missing]
        row = shifted(cache.values, cache.slots[columns[a]] * row_length(cache.head.size))
        target = shifted(cache.block, a * row_length(count))
        for b in range(count):
            target[b] = row[columns[b]]
        for b in range(count, padded(count)):
            target[b] = 0.0
