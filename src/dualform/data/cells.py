"""The two ways in which a table's cells are held: as one matrix, or column by column.

Both give columns as `texts`, or as float64 `numbers` with NaN in every cell that holds no number.
"""

import re
import unicodedata
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dualform.data import numerals
from dualform.data.limits import dense
from dualform.data.numerals import all_bytes, arrow_texts, end_to_end, take, to_numbers, view
from dualform.data.spelling import PADDING, clean, label_text
from dualform.lazy import cached_property
from dualform.resources import Workers

_TILE_COLUMNS = 8  # At least these are converted together: a row of them fills a cache line.
_FEW_VALUES = 100
_MANY_VALUES = 10_000
_TILE_CELLS = 2**17


@dataclass(frozen=True)
class Texts:
    """A column as text: row i holds `array[codes[i]]`, and `array` has each text once.

    The texts stay in Arrow, since a column of ids or amounts has about as many as it has rows.
    """

    array: Any
    codes: NDArray[Any]
    decimal: str | None = None

    @classmethod
    def of(cls, texts: Iterable[str], codes: Any = slice(None)) -> Self:
        encoded = arrow_texts(map(clean, texts)).dictionary_encode()
        return cls(encoded.dictionary, view(encoded.indices)[codes])

    @classmethod
    def of_values(cls, values: NDArray[Any]) -> Self:
        if values.dtype == object:
            return cls.of(map(label_text, values))
        distinct, codes = np.unique(values, return_inverse=True)
        decimal = "." if values.dtype.kind in "iuf" else None
        if len(distinct) < _MANY_VALUES or values.dtype.kind not in "iuf":
            return replace(cls.of(map(label_text, distinct), codes), decimal=decimal)
        # Arrow spells numbers much faster, but would write large whole floats as 1e+15.
        is_whole = np.isfinite(distinct).all() and not (distinct % 1).any()
        distinct = (
            distinct.astype(np.int64) if is_whole and abs(distinct).max() < 1e18 else distinct
        )
        distinct = distinct.astype(distinct.dtype.newbyteorder("="))
        return cls(pa.array(distinct, from_pandas=True).cast(pa.string()).fill_null(""), codes, ".")

    @classmethod
    def of_arrow(cls, texts: Any, decimal: str | None = None) -> Self:
        encoded = pa.array([], pa.large_string()).dictionary_encode()
        if len(texts):  # Older releases of Arrow cannot combine no chunks.
            encoded = texts.cast(pa.large_string()).dictionary_encode().combine_chunks()
        distinct, codes = encoded.dictionary, view(encoded.indices)
        if not unicodedata.is_normalized("NFC", all_bytes(distinct).decode()):
            return replace(cls.of(distinct.to_pylist(), codes), decimal=decimal)
        if (trimmed := pc.utf8_trim(distinct, PADDING)).equals(distinct):
            return cls(distinct, codes, decimal)
        encoded = trimmed.dictionary_encode()
        return cls(encoded.dictionary, view(encoded.indices)[codes], decimal)

    @cached_property
    def distinct(self) -> list[str]:
        return self.array.to_pylist()

    @cached_property
    def values(self) -> NDArray[np.float64]:
        """Each distinct text's number, or NaN."""
        return to_numbers(self.array, self.decimal or ".")

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.array))

    @cached_property
    def missing(self) -> NDArray[np.bool_]:
        """Which distinct texts are a gap among numbers or dates."""
        return self._all_like(numerals.MISSING)

    @cached_property
    def blank(self) -> NDArray[np.bool_]:
        """Which distinct texts are a gap even among words."""
        return self._all_like(numerals.BLANK)

    def _all_like(self, pattern: str) -> NDArray[np.bool_]:
        if len(self.array) > _FEW_VALUES:
            return self.matching(pattern)
        # Arrow would compile the pattern anew for each column of a wide table.
        return np.array([re.match(pattern, text) is not None for text in self.distinct], bool)

    def matching(self, pattern: str) -> NDArray[np.bool_]:
        return view(pc.match_substring_regex(self.array, pattern))

    def sample(self, most: int = 300) -> list[str]:
        """Some distinct texts from all over the column, without the gaps."""
        filled = np.flatnonzero(~self.missing)
        return take(self.array, filled[:: len(filled) // most + 1]).to_pylist()

    def take(self, rows: NDArray[np.intp]) -> Self:
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return replace(self, array=take(self.array, used), codes=codes)

    def first_row(self, wanted: Sequence[bool] | NDArray[np.bool_]) -> tuple[int, str]:
        """The first row that holds one of the wanted texts, and its text."""
        row = int(np.argmax(np.asarray(wanted)[self.codes]))
        return row, self.array[int(self.codes[row])].as_py()


@dataclass(frozen=True)
class Matrix:
    """Numbers, dense or CSR. In a column that has `categories`, they are positions in those."""

    values: Any
    categories: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    decimal = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def take(self, rows: NDArray[np.intp]) -> Self:
        return replace(self, values=self.values[rows])

    def holds_text(self, column: int) -> bool:
        return column in self.categories

    def numbers(self, columns: NDArray[np.intp], skipped: Collection[int] = ()) -> Any:
        everything = np.array_equal(columns, np.arange(self.shape[1]))
        X = self.values if everything else self.values[:, columns]
        if coded := np.flatnonzero(np.isin(columns, list(self.categories))).tolist():
            X = dense(X, "the table")
            for feature in coded:
                texts = self.texts(columns[feature])
                X[:, feature] = texts.values[texts.codes]
        return np.ascontiguousarray(X, np.float64) if isinstance(X, np.ndarray) else X

    def texts(self, column: int, rows: NDArray[np.intp] | None = None) -> Texts:
        values = self.values[:, [column]]
        values = np.ravel(values if isinstance(values, np.ndarray) else values.toarray())
        values = values if rows is None else values[rows]
        if (texts := self.categories.get(column)) is None:
            return Texts.of_values(values)
        used, codes = np.unique(values, return_inverse=True)
        return Texts.of(("" if np.isnan(code) else texts[int(code)] for code in used), codes)


@dataclass(frozen=True)
class Columns:
    """Each column is a NumPy array of numbers, or a chunked Arrow array, mostly of text.

    `decimal` is the mark that the numbers in a text file have, if any of them has one.
    """

    columns: Sequence[Any]
    height: int
    decimal: str | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, len(self.columns)

    def take(self, rows: NDArray[np.intp]) -> Self:
        taken = [c[rows] if isinstance(c, np.ndarray) else take(c, rows) for c in self.columns]
        return replace(self, columns=taken, height=len(rows))

    def head(self, height: int) -> Self:
        return replace(self, columns=[column[:height] for column in self.columns], height=height)

    def holds_text(self, column: int) -> bool:
        return not isinstance(self.columns[column], np.ndarray)

    def numbers(self, columns: NDArray[np.intp], skipped: Collection[int] = ()) -> Any:
        """The `skipped` columns are left for the caller to fill in.

        A table that has any is stored column by column, which is how it is read and encoded.
        """
        is_mixed = not set(skipped).isdisjoint(columns.tolist())
        out = np.empty((self.height, len(columns)), order="F" if is_mixed else "C")
        step = max(1 if is_mixed else _TILE_COLUMNS, _TILE_CELLS // self.height)
        decimal = self.decimal or "."

        def convert(start: int) -> None:
            features = range(start, min(start + step, len(columns)))
            wanted = [feature for feature in features if columns[feature] not in skipped]
            tile = [self.columns[j] for j in columns[wanted]]
            if len(tile) > _TILE_COLUMNS and not any(isinstance(c, np.ndarray) for c in tile):
                # Arrow's cost for each call would outweigh columns as short as these.
                values: Any = to_numbers(end_to_end(tile), decimal).reshape(-1, self.height)
            else:
                values = [c if isinstance(c, np.ndarray) else to_numbers(c, decimal) for c in tile]
            if len(wanted) == len(features) > 1:
                out[:, start : start + step] = np.transpose(values)
            else:
                for feature, column in zip(wanted, values, strict=True):
                    out[:, feature] = column

        list(in_threads(convert, range(0, len(columns), step)))
        return out

    def texts(self, column: int, rows: NDArray[np.intp] | None = None) -> Texts:
        cells = self.columns[column]
        if isinstance(cells, np.ndarray):
            return Texts.of_values(cells if rows is None else cells[rows])
        cells = cells if rows is None else take(cells, rows)
        if cells.type != pa.string():
            return Texts.of(map(label_text, cells.to_pylist()))
        return Texts.of_arrow(cells, self.decimal)


def in_threads(task: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """Like `map`, a few items ahead. `Workers.map` would first gather them all."""
    is_single = isinstance(items, Collection) and len(items) < 2
    if is_single or (threads := min(4, Workers().count)) == 1:
        yield from map(task, items)
        return
    running: deque[Future[Any]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            running.append(pool.submit(task, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)
