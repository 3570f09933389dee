"""Rows that are one record entered several times. A model that has seen one knows the others."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from dualform.data.typed import Features, Kind
from dualform.kernels.tables import Floats, Indices

_CHANCE = 0.2  # Shuffled columns that give this share of the copies explain them.
_SMALL_SET = 20
_HUGE_SET = 0.05  # Of all rows.
_FEW_DISTINCT = 50
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_copies(features: Features, strata: Indices, random: Generator) -> Indices | None:
    """Each row's set of copies, from 0. None if there are hardly any, or chance explains them.

    With five 0/1 columns equal rows are no accident of record keeping, and new rows will equal old
    ones too. Shuffling each column on its own shows how many rows are equal in that way. A very
    common row, such as all zeros, will also come again, so each of its rows stands alone.
    """
    rows = len(features)
    _, sets, sizes = np.unique(_hashes(features), return_inverse=True, return_counts=True)
    largest = max(_SMALL_SET, _HUGE_SET * rows if len(sizes) > _FEW_DISTINCT else 0)
    is_common = sizes[sets] > largest
    sets = each_alone(sets, is_common)
    if not repeats_matter(sets, strata):
        return None
    enough, firsts = _CHANCE * (rows - sets.max() - 1), first_rows(sets)
    if _repeats(_hashes(features[~is_common], random)) >= enough:
        return None
    distinct = features[firsts[~is_common[firsts]]]
    return None if _near_misses(distinct, random) >= enough else sets


def each_alone(groups: Indices, rows: Any) -> Indices:
    """The same groups, numbered from 0, but with one of its own for each of these rows."""
    groups = np.where(rows, groups.max() + np.cumsum(rows), groups)
    return (np.cumsum(np.bincount(groups) > 0) - 1)[groups]


def repeats_matter(groups: Indices, strata: Indices) -> bool:
    """Whether 1% of all rows, or 5% of a stratum's, are a further row of their group."""
    is_further = np.ones(len(groups), bool)
    is_further[first_rows(groups)] = False
    further = np.bincount(strata, is_further)
    is_much = further >= np.maximum(0.05 * np.bincount(strata), 3)
    return bool(is_further.mean() >= 0.01 or is_much.any())


def first_rows(groups: Indices) -> Indices:
    firsts = np.full(groups.max() + 1, len(groups))
    np.minimum.at(firsts, groups, np.arange(len(groups)))
    return firsts[firsts < len(groups)]


def _near_misses(distinct: Features, random: Generator) -> int:
    """How many of these rows, a copy that is overwritten, repeat once one column is shuffled.

    Columns that go together, such as a job and its hours, make equal rows likelier than shuffling
    all of them shows. Then many rows also differ in nothing but the most varied column.
    """
    if sparse.issparse(values := distinct.values) or distinct.shape[1] < 3:
        return 0
    some = np.sort(values[random.integers(len(values), size=200)], axis=0)
    column = (some[1:] > some[:-1]).sum(axis=0).argmax()
    values[:, column] = random.permutation(values[:, column])
    return _repeats(_hashes(distinct))


def _repeats(hashes: Any) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))


def _hashes(features: Features, random: Generator | None = None) -> Any:
    """64 bits for each row. With `random`, for the table with each column shuffled on its own."""
    rows, width = features.shape
    hashes = np.zeros(rows, np.uint64)
    if random is not None:  # One shuffle, turned by another amount for each column, is enough.
        places, turns = random.permutation(rows), random.integers(rows, size=width)
        # Shuffling says nothing of a lone column, but two sentences are never equal by chance.
        for column, kind in features.kinds.items():
            if kind == Kind.SENTENCES:
                texts = sparse.csr_array(features.values[:, [column]]).toarray()[:, 0]
                hashes += np.where(np.isnan(texts), 0, 1 + np.arange(rows)).astype(np.uint64)
    for own_rows, columns, cells in _blocks(features.values):
        bits = np.where(np.isnan(cells), np.nan, cells + 0.0).view(np.uint64)  # −0 is 0.
        for factor in _MIXER, _MIXER * (2 * np.atleast_1d(columns).astype(np.uint64) + 1), _MIXER:
            bits ^= bits >> np.uint64(32)
            bits *= factor
        if random is not None:
            own_rows = (places[own_rows] + turns[columns]) % rows
        if own_rows.shape == bits.shape:
            np.add.at(hashes, own_rows.ravel(), bits.ravel())
        else:
            hashes[own_rows[:, 0]] += bits.sum(axis=1)
    return hashes


def _blocks(values: Any) -> Iterator[tuple[Indices, Indices, Floats]]:
    """The rows, columns and values of a few cells at a time. A zero adds nothing to a hash."""
    step = max(1, 2**15 * values.shape[0] // max(1, values.size))
    for start in range(0, values.shape[0], step):
        block = values[start : start + step]
        if sparse.issparse(block):
            block = block.tocoo()
            yield start + block.row, block.col, block.data
        else:
            yield start + np.arange(len(block))[:, None], np.arange(block.shape[1]), block
