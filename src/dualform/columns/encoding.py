"""A fitted map from typed columns to numbers. `TableEncoder` is its scikit-learn face."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from dualform.columns.categories import (
    Levels,
    Pair,
    choose_levels,
    choose_pairs,
    folds_of_all_rows,
    level_statistics,
    with_pairs,
)
from dualform.columns.dates import PARTS, date_parts, varying_parts
from dualform.columns.images import is_image
from dualform.columns.scaling import Scaling, dense, fill, medians, some_rows
from dualform.columns.sentences import Terms, count_terms
from dualform.data.typed import Features, Kind
from dualform.errors import InputError
from dualform.kernels.tables import Floats, Indices, Table
from dualform.resources.workers import Workers, spans
from dualform.splits.splitters import Splitter
from dualform.text import option, quoted

_DENSE_FLAGS = 1000  # With more 0/1 outputs than this, the table is sparse.
_ENOUGH_ROWS = 2**16  # Medians and scales of so many are right to about 0.5% of a column's spread.
_BLOCK = 2**17  # Cells.


class Sort(IntEnum):
    """What an output column holds. Outputs come in this order, but means and counts alternate."""

    NUMBER = 0
    DATE_PART = 1
    TARGET_MEAN = 2
    COUNT = 3
    GAP = 4
    LEVEL = 5
    TERM = 6


class Encoded(NamedTuple):
    """Encoded rows in two blocks.

    Attributes:
        table: Every output but the terms. It is sparse if the input is, or has very many levels.
        sentences: The terms of all columns of sentences in CSR, or None if there are none.
    """

    table: Table
    sentences: Any = None

    def joined(self) -> Table:
        if self.sentences is None:
            return self.table
        return sparse.hstack([sparse.csr_array(self.table), self.sentences], format="csr")


def _no_columns() -> Indices:
    return np.empty(0, np.intp)


@dataclass(frozen=True, eq=False)
class Encoding:
    """What the training rows said. Model files hold these fields by name.

    Attributes:
        width: How many columns come in.
        categories: The columns of categories.
        terms: For each column of sentences, its terms. All other columns are the numbers.
        medians: For each number, what fills a gap. None if gaps are refused.
        gaps: The numbers, by position among those, whose gaps are marked.
        dates: The numbers that are dates.
        date_parts: Of all the parts of those dates, the ones that vary.
        pairs: Pairs of categories, each of which counts as one more category.
        levels: The levels of the categories, and then of the pairs.
        crowded: The categories, by position among those, with more levels than get a 0/1 output.
        statistics: [place in `levels`, statistic] for those: the target's means, then the count.
        scaling: For the numbers, date parts and statistics, if they are scaled.
        is_image: Whether the rows are evidently images.
    """

    width: int
    categories: Indices = field(default_factory=_no_columns)
    terms: dict[int, Terms] = field(default_factory=dict)
    medians: Floats | None = None
    gaps: Indices = field(default_factory=_no_columns)
    dates: Indices = field(default_factory=_no_columns)
    date_parts: Indices = field(default_factory=_no_columns)
    pairs: tuple[Pair, ...] = ()
    levels: Levels | None = None
    crowded: Indices = field(default_factory=_no_columns)
    statistics: Floats | None = None
    scaling: Scaling | None = None
    is_image: bool = False
    _numbers: Indices | None = field(init=False)  # None stands for all columns.
    _flags: int = field(init=False)

    def __post_init__(self) -> None:
        others = np.array([*self.categories, *self.terms], np.intp)
        numbers = np.delete(np.arange(self.width), others) if len(others) else None
        flags = len(self.gaps) + (int(self.levels.flags.max()) + 1 if self.levels else 0)
        vars(self).update(_numbers=numbers, _flags=flags)

    @property
    def numbers(self) -> Indices:
        """The columns of numbers, dates and durations."""
        return np.arange(self.width) if self._numbers is None else self._numbers

    def __call__(self, features: Features, crossed: Floats | None = None) -> Encoded:
        """`crossed` is for the training rows: their own statistics, from `fit_encoding`."""
        values = features.values
        if self.medians is None:
            _refuse_gaps(self.raw_numbers(values), self.numbers, features.names)
        if not self._flags and not self.levels:
            table = self._scaled(self.raw_numbers(values), None, crossed)
        elif isinstance(values, np.ndarray) and self._flags <= _DENSE_FLAGS:
            table = self._dense_table(values, crossed)
        else:
            table = self._sparse_table(values, crossed)
        if not self.terms:
            return Encoded(table)
        blocks = [terms(_term_counts(features, column)) for column, terms in self.terms.items()]
        return Encoded(table, sparse.hstack(blocks, format="csr") if blocks[1:] else blocks[0])

    def raw_numbers(self, values: Table) -> Table:
        return values if self._numbers is None else _columns(values, self._numbers)

    def amounts(self, numbers: Table, statistics: Floats | None) -> Table:
        """The outputs that may be scaled, before they are."""
        filled = numbers if self.medians is None else fill(numbers, self.medians)
        blocks = [filled]
        if len(self.date_parts):
            blocks.append(date_parts(dense(_columns(filled, self.dates))).take(self.date_parts, 1))
        if statistics is not None:
            blocks.append(
                statistics.reshape(len(statistics), len(self.crowded) * statistics.shape[2])
            )
        if len(blocks) == 1:
            return filled
        if isinstance(filled, np.ndarray):
            return np.concatenate(blocks, axis=1)
        return sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr")

    def outputs(self) -> Iterator[tuple[Sort, Indices, Any]]:
        """The outputs in runs of one sort, with the input column of each and what tells it apart.

        That is a date's part, a level's code, a term's hash, or a statistic's partners and number.
        """
        numbers = self.numbers
        yield Sort.NUMBER, numbers, numbers
        dates, parts = np.divmod(self.date_parts, len(PARTS))
        yield Sort.DATE_PART, numbers[self.dates[dates]], parts
        if self.statistics is not None:
            means = np.arange(self.statistics.shape[1] - 1)
            owners = [[j] for j in self.categories] + [
                self.categories[[*p[:2]]] for p in self.pairs
            ]
            for column, *partner in (owners[each] for each in self.crowded):
                yield Sort.TARGET_MEAN, np.full(len(means), column), [(partner, k) for k in means]
                yield Sort.COUNT, np.array([column]), [(partner, 0)]
        yield Sort.GAP, numbers[self.gaps], self.gaps
        if self.levels:
            categories, codes = self.levels.flagged()
            is_gap = codes > self.levels.sizes[categories]
            yield Sort.LEVEL, self.categories[categories], np.where(is_gap, -1, codes)
        for column, terms in self.terms.items():
            yield Sort.TERM, np.full(len(terms.buckets), column), terms.buckets

    def _places(self, values: Table) -> Any:
        if self.levels is None:
            return None
        return self.levels.places(with_pairs(dense(_columns(values, self.categories)), self.pairs))

    def _scaled(self, numbers: Table, places: Any, statistics: Any) -> Table:
        if statistics is None and self.statistics is not None:
            statistics = self.statistics.take(places.take(self.crowded, 1), 0)
        amounts = self.amounts(numbers, statistics)
        return self.scaling(amounts) if self.scaling else amounts

    def _dense_table(self, values: Floats, crossed: Floats | None) -> Floats:
        """Made a few rows at a time, so that the steps between stay in the processor's cache."""
        start = len(self.numbers) + len(self.date_parts)
        start += 0 if self.statistics is None else len(self.crowded) * self.statistics.shape[1]
        table, first_level = np.zeros((len(values), start + self._flags)), start + len(self.gaps)

        def write(rows: slice) -> None:
            own, block = np.ascontiguousarray(values[rows]), table[rows]
            numbers, places = self.raw_numbers(own), self._places(own)
            statistics = None if crossed is None else crossed[rows]
            block[:, :start] = self._scaled(numbers, places, statistics)
            if len(self.gaps):
                block[:, start:first_level] = np.isnan(numbers.take(self.gaps, 1))
            if self.levels:
                flags = self.levels.flags.take(places)
                origins = np.arange(first_level, first_level + block.size, table.shape[1])
                block.put((flags + origins[:, None])[flags >= 0], 1.0)

        blocks = spans(len(values), max(1, _BLOCK // self.width))
        if len(blocks) == 1:  # Asking for threads would take as long as one row does.
            write(blocks[0])
        else:
            Workers().together(write, blocks)
        return table

    def _sparse_table(self, values: Table, crossed: Floats | None) -> Table:
        numbers, places = self.raw_numbers(values), self._places(values)
        is_gap = np.isnan(dense(_columns(numbers, self.gaps)))
        blocks = [self._scaled(numbers, places, crossed), is_gap]
        if self.levels:
            flags = self.levels.flags[places]
            cells = (flags >= 0).nonzero()[0].astype(np.int32), flags[flags >= 0].astype(np.int32)
            shape = len(flags), self._flags - len(self.gaps)
            blocks.append(sparse.coo_array((np.ones(len(cells[0])), cells), shape=shape))
        return sparse.hstack([sparse.csr_array(b, dtype=np.float64) for b in blocks], format="csr")


def fit_encoding(
    features: Features,
    targets: Callable[[], Floats],
    splitter: Splitter | None,
    *,
    scale: str,
    impute: bool,
    mark_gaps: bool,
    pairs: bool,
    max_levels: int,
    random_state: Any,
) -> tuple[Encoding, Floats | None]:
    """The encoding, and the training rows' cross-fitted statistics if it has any.

    Args:
        targets: Gives what is averaged for each level, [row, mean]. Most tables do not need it.
    """

    def of_kind(kind: Kind) -> Indices:
        return np.array(sorted(j for j, own in features.kinds.items() if own == kind), np.intp)

    terms = {int(j): Terms.of(_term_counts(features, j)) for j in of_kind(Kind.SENTENCES)}
    encoding = Encoding(features.shape[1], of_kind(Kind.CATEGORY), terms)
    values, crossed = features.values, None
    if len(encoding.categories):
        codes = dense(_columns(values, encoding.categories))
        levels, crowded = choose_levels(codes, max_levels)
        if len(crowded):
            answers, folds = targets(), folds_of_all_rows(len(codes), splitter, random_state)
            if pairs and (found := choose_pairs(codes, crowded, answers.shape[1] + 1)):
                encoding, codes = replace(encoding, pairs=found), with_pairs(codes, found)
                levels, crowded = choose_levels(codes, max_levels, len(found))
            statistics, crossed = level_statistics(levels, crowded, codes, answers, folds)
            encoding = replace(encoding, statistics=statistics)
        encoding = replace(encoding, levels=levels, crowded=crowded)
    # A sparse table's columns are rare, and so need all rows.
    rows = slice(None) if sparse.issparse(values) else some_rows(len(features), _ENOUGH_ROWS)
    numbers = encoding.raw_numbers(values[rows])
    if impute:
        gaps = np.flatnonzero(np.isin(encoding.numbers, _with_gaps(values)))
        encoding = replace(encoding, medians=medians(numbers), gaps=gaps if mark_gaps else gaps[:0])
    else:
        _refuse_gaps(encoding.raw_numbers(values), encoding.numbers, features.names)
    if len(dates := of_kind(Kind.DATE)):
        dates = encoding.numbers.searchsorted(dates)
        parts = varying_parts(dense(_columns(numbers, dates)))
        encoding = replace(encoding, dates=dates, date_parts=parts)
    amounts = encoding.amounts(numbers, None if crossed is None else crossed[rows])
    if scale == "auto" and not features.kinds:
        if is_image(amounts):  # Marks would spoil its shape.
            encoding = replace(encoding, is_image=True, gaps=_no_columns())
        scale = "none" if encoding.is_image or _is_weighted_words(amounts) else scale
    if amounts.shape[1] and scale != "none":
        encoding = replace(encoding, scaling=Scaling.of(amounts))
    return encoding, crossed


def _refuse_gaps(numbers: Table, columns: Indices, names: tuple[str, ...] | None) -> None:
    for column in columns[_with_gaps(numbers)]:
        raise InputError(
            f"Column {quoted(names[column]) if names else column + 1} has a gap (NaN). Fill it in, "
            f"or fit with {option('impute', True)}."
        )


def _is_weighted_words(numbers: Table) -> bool:
    """Standardising such a table would blow up its rarest words."""
    return sparse.issparse(numbers) and abs(numbers.data).max(initial=0) <= 1


def _columns(table: Table, columns: Indices) -> Table:
    is_quick = isinstance(table, np.ndarray) and table.flags.c_contiguous  # Or `take` copies it.
    return table.take(columns, axis=1) if is_quick else table[:, columns]


def _with_gaps(numbers: Table) -> Indices:
    if sparse.issparse(numbers):
        return np.unique(numbers.indices[np.isnan(numbers.data)]).astype(np.intp)
    return np.flatnonzero(np.isnan(numbers).any(axis=0))


def _term_counts(features: Features, column: int) -> Any:
    """[row, bucket]. The distinct texts are hashed once for all subsets of a table's rows."""
    if column not in features.texts:
        raise InputError(f"Column {column + 1} held sentences in training, and now has numbers.")
    texts, key = features.texts[column], ("terms", column)
    if features.derived.get(key, [None])[0] is not texts:
        features.derived[key] = texts, count_terms([*texts, ""])
    codes = dense(features.values[:, [column]])[:, 0]
    return features.derived[key][1][np.fmin(codes, len(texts)).astype(np.intp)]
