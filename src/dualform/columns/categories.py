"""Columns of categories: the commonest levels one-hot, and statistics of every level."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.utils import check_random_state

from dualform.errors import InputError
from dualform.kernels.tables import Floats, Indices
from dualform.splits.splitters import Fold, Random, Splitter

_FOLDS = 5
_RARE_ROWS = 0.05  # The share of the rows whose counts are not told apart from an unknown level's.
_MOST_MEANS = 10  # For each column, however many classes there are.
_MOST_PAIRED, _PAIRS_OUTPUTS = 10, 100  # Columns that are paired, and all the pairs' outputs.
_REPEATED_PAIRS = 0.1  # The least share of the rows that have their combination in common.

# Two columns, the one with more levels first, and the sorted keys of their combinations.
Pair: TypeAlias = tuple[int, int, Indices]


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels of all the columns of categories, in one list.

    Each column has a place for each of its codes, then one for unknown codes and one for a gap.

    Attributes:
        sizes: For each column, the first code that is unknown.
        starts: For each column, its first place.
        flags: For each place, the position of its 0/1 output among all of those, or -1.
    """

    sizes: Indices
    starts: Indices
    flags: Indices

    @classmethod
    def flagging(cls, sizes: Indices, flagged: list[Indices]) -> Self:
        """Give an output to each of these codes of each column, which are sorted."""
        starts = np.cumsum(sizes + 2) - (sizes + 2)
        flags = np.full((sizes + 2).sum(), -1)
        places = np.concatenate([start + own for start, own in zip(starts, flagged, strict=True)])
        flags[places] = np.arange(len(places))
        return cls(sizes, starts, flags)

    def places(self, codes: Floats) -> Indices:
        """[row, column]"""
        return _own_places(codes, self.sizes) + self.starts

    def flagged(self) -> tuple[Indices, Indices]:
        """The column and the code of each 0/1 output."""
        places = np.flatnonzero(self.flags >= 0)
        columns = self.starts.searchsorted(places, side="right") - 1
        return columns, places - self.starts[columns]


def choose_levels(codes: Floats, most: int, paired: int = 0) -> tuple[Levels, Indices]:
    """Flag up to `most` levels of each column. Also gives the crowded columns, which have more.

    Those share twice `most` flags. The last `paired` columns are crowded, and get none.
    """
    sizes, counts = np.empty(codes.shape[1], np.intp), []
    for column, own in enumerate(map(np.ascontiguousarray, codes.T)):
        sizes[column] = np.fmax.reduce(own, initial=-1) + 1
        counts.append(np.bincount(_own_places(own, sizes[column])))
    flagged, singles = list(map(np.flatnonzero, counts)), len(sizes) - paired
    crowded = [column for column in range(singles) if len(flagged[column]) > most]
    for column in crowded:
        share = np.clip(2 * most // len(crowded), most // 5, most)
        commonest = np.argsort(-counts[column], kind="stable")[:share]
        flagged[column] = np.sort(commonest[counts[column][commonest] > 1])
    flagged[singles:] = [np.empty(0, np.intp)] * paired
    return Levels.flagging(sizes, flagged), np.array(
        [*crowded, *range(singles, len(sizes))], np.intp
    )


def choose_pairs(codes: Floats, crowded: Indices, outputs: int) -> tuple[Pair, ...]:
    """Pairs of the most crowded columns whose combinations repeat. Each will have `outputs`."""
    columns = sorted(crowded.tolist(), key=lambda column: -len(np.unique(codes[:, column])))
    pairs: list[Pair] = []
    for first, second in combinations(columns[:_MOST_PAIRED], 2):
        if (len(pairs) + 1) * outputs > _PAIRS_OUTPUTS:
            break
        keys, counts = np.unique(_pair_keys(codes, first, second), return_counts=True)
        if counts[counts > 1].sum() >= _REPEATED_PAIRS * len(codes):
            pairs.append((first, second, keys))
    return tuple(pairs)


def with_pairs(codes: Floats, pairs: tuple[Pair, ...]) -> Floats:
    """The codes, and a further column of them for each pair."""
    more = []
    for first, second, keys in pairs:
        found = keys.searchsorted(own := _pair_keys(codes, first, second))
        more.append(np.where(keys.take(found, mode="clip") == own, found, len(keys)))
    return np.column_stack([codes, *more]) if more else codes


def target_columns(y: Any, is_quantity: bool) -> Floats:
    """[row, mean]: what is averaged over the rows of a level."""
    if is_quantity:
        return np.asarray(y, np.float64)[:, None]
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) <= 2:
        return labels[:, None].astype(np.float64)
    if len(classes) <= _MOST_MEANS:
        return np.eye(len(classes))[labels]
    # Random directions keep the distances between mixtures of classes, in fewer columns.
    return np.random.default_rng(0).standard_normal((len(classes), _MOST_MEANS))[labels]


def level_statistics(
    levels: Levels, columns: Indices, codes: Floats, targets: Floats, folds: list[Fold]
) -> tuple[Floats, Floats]:
    """The target's means and log(1 + rows) for each level, and the same for each training row.

    A mean that holds a row's own answer would give that answer away. So a training row gets the
    statistics of other folds. Means are shrunk towards that of all rows, as far as chance
    explains the differences between a column's levels.

    Args:
        codes: [row, column] of all the columns of `levels`, of which `columns` are wanted.
        targets: [row, mean].

    Returns:
        [place, statistic] and [row, wanted column, statistic].
    """
    rows, unknown = len(codes), np.append(targets.mean(axis=0), 0.0)
    table = np.tile(unknown, (len(levels.flags), 1))
    crossed = np.tile(unknown, (len(columns), rows, 1))
    # With a column of ones, the sums hold the counts too.
    terms = np.vstack([targets.T - unknown[:-1, None], np.ones(rows)])
    for column, of_rows in zip(columns, crossed, strict=True):
        own, count = _own_places(codes[:, column], levels.sizes[column]), levels.sizes[column] + 2
        every, of_levels = _sums(own, terms, count), table[levels.starts[column] :][:count]
        prior_rows = _prior_rows(every, float(np.vdot(terms[:-1], terms[:-1])))
        of_levels += _shifts(every, prior_rows, rows)
        for training, held_out in folds:
            if len(training) + len(held_out) == rows:
                sums = every - _sums(own[held_out], terms[:, held_out], count)
            else:
                sums = _sums(own[training], terms[:, training], count)
            of_rows[held_out] = (unknown + _shifts(sums, prior_rows, rows)).take(own[held_out], 0)
        # Where every level is common, a new one's count of 0 would set its rows far from all.
        least = np.quantile(of_rows[:: 1 + rows // 10_000, -1], _RARE_ROWS)
        for counts in of_rows[:, -1], of_levels[:, -1]:
            np.maximum(counts, least, out=counts)
    return table, crossed.transpose(1, 0, 2)


def _pair_keys(codes: Floats, first: int, second: int) -> Indices:
    both = np.fmax(codes[:, [first, second]] + 1, 0).astype(np.int64)  # A gap is 0.
    return both[:, 0] << 32 | both[:, 1]


def _own_places(codes: Floats, sizes: Any) -> Indices:
    # `minimum` keeps a gap's NaN, and `fmin` replaces it.
    return np.fmin(np.minimum(codes, sizes), sizes + 1).astype(np.intp)


def _sums(own: Indices, terms: Floats, count: int) -> Floats:
    """[level, term]"""
    return np.column_stack([np.bincount(own, term, count) for term in terms])


def _shifts(sums: Floats, prior_rows: float, rows: int) -> Floats:
    """How each level's statistics differ from an unknown level's. Counts are out of `rows`."""
    totals, sizes = sums[:, :-1], sums[:, -1:]
    # About the mean of these rows alone, which knows nothing of the held-out ones.
    excess = totals - sizes * (totals.sum(axis=0) / sizes.sum())
    return np.hstack([excess / (sizes + prior_rows), np.log1p(sizes * (rows / sizes.sum()))])


def _prior_rows(sums: Floats, squares: float) -> float:
    """The variance within levels over that between them, by one-way analysis of variance."""
    totals, sizes = sums[:, :-1], sums[:, -1:]
    rows, levels = sizes.sum(), np.count_nonzero(sizes)
    between = (totals**2 / np.maximum(sizes, 1)).sum()
    within = (squares - between) / max(rows - levels, 1)
    excess = (between - (levels - 1) * within) / max(rows - (sizes**2).sum() / rows, 1)
    return float(np.clip(within / excess, 1, 20)) if excess > 0 else 20.0


def folds_of_all_rows(rows: int, splitter: Splitter | None, random_state: Any) -> list[Fold]:
    """The splitter's folds, and random ones of the rows that it never holds out: the earliest."""
    random = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    folds: list[Fold] = []
    for count in _FOLDS, 2:
        if splitter is not None and not folds:
            with suppress(InputError):  # There are too few groups or times.
                folds = splitter.folds(count, random)
    is_left = np.ones(rows, bool)
    for fold in folds:
        is_left[fold.held_out] = False
    if len(left := np.flatnonzero(is_left)) > 1:
        more = Random(np.zeros_like(left)).folds(min(_FOLDS, len(left)), random)
        folds = [*folds, *(Fold(left[training], left[held_out]) for training, held_out in more)]
    return folds
