"""From a table's columns to typed features. Training settles each type, and new rows obey it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from dualform.data import limits
from dualform.data.amounts import read_amounts
from dualform.data.cells import Columns, Matrix, Texts, in_threads
from dualform.data.dates import read_dates, read_durations
from dualform.data.ids import holds_text_ids
from dualform.data.kinds import guess_kind
from dualform.data.numerals import is_blank, take, view
from dualform.data.schema import PLAIN_NUMBER, ColumnType, Schema
from dualform.data.spelling import loosely
from dualform.data.table import Table, TextColumn
from dualform.data.typed import Features, Kind
from dualform.errors import InputError

_TALL = 20_000  # From this many rows, it pays to see whether a column starts with words.
_MOST_GAP_WORDS = 10
_NOUNS = {Kind.NUMBER: "a number", Kind.DATE: "a date", Kind.DURATION: "a duration"}


@dataclass(frozen=True)
class Typed:
    """One column: a number for each row, its type, and the texts that those numbers stand for."""

    values: NDArray[np.float64]
    type: ColumnType
    texts: tuple[str, ...] = ()
    is_id: bool = False


def settle_features(
    table: Table, columns: NDArray[np.intp], given: Mapping[int, ColumnType], keeps_ids: bool
) -> tuple[Features, dict[int, Typed]]:
    """The features of a training table, and by feature those that are no plain numbers."""
    known = {**table.declared, **given}
    wordy = {*known, *table.strings}
    if table.height >= _TALL and isinstance(table.cells, Columns):
        first = table.cells.head(20).numbers(columns)
        wordy |= set(columns[np.isnan(first).all(axis=0)].tolist())

    def settle(column: TextColumn) -> Typed:
        if column.position in known:
            stated = known[column.position]
            stated = _with_gaps(column, stated) if column.position in given else stated
            return read_column(column, stated, is_new=True)
        kind = guess_kind(column)
        if kind == Kind.CATEGORY and not keeps_ids and holds_text_ids(column):
            codes = np.where(column.texts.blank, np.nan, np.arange(len(column.texts.array)))
            return Typed(codes[column.texts.codes], PLAIN_NUMBER, is_id=True)
        return read_column(column, ColumnType(kind), is_new=True)

    return _features(table, columns, wordy, settle)


def _with_gaps(column: TextColumn, stated: ColumnType) -> ColumnType:
    """If a setting says that a column holds numbers or dates, a few words in it are gaps."""
    if stated.kind not in _NOUNS or not column.table.cells.holds_text(column.position or 0):
        return stated
    words = np.flatnonzero(_are_words(column.texts))
    if len(words) > _MOST_GAP_WORDS:
        return stated
    return replace(
        stated, gaps=tuple(loosely(text) for text in take(column.texts.array, words).tolist())
    )


def _are_words(texts: Texts) -> NDArray[np.bool_]:
    return ~texts.missing & ~texts.matching("[0-9]|(?i)^(true|false|-?inf)$")


def obey_schema(
    table: Table,
    columns: NDArray[np.intp],
    schema: Schema,
    types: Mapping[int, ColumnType],
    emptied: Collection[int] = (),
) -> tuple[Features, dict[int, Typed]]:
    """The features of new rows. `types` is by feature, and the `emptied` columns become gaps."""
    known = {int(columns[feature]): each for feature, each in types.items()}
    wordy = {*known, *emptied, *(j for j, t in table.declared.items() if t.kind != Kind.CATEGORY)}
    if schema.decimal == "," and table.lines is None:  # Texts in a frame, as the file had them.
        wordy |= set(filter(table.cells.holds_text, columns.tolist()))

    def obey(column: TextColumn) -> Typed:
        wanted = known.get(column.position or 0, PLAIN_NUMBER)
        if column.position in emptied:
            return Typed(np.full(table.height, np.nan), wanted, wanted.levels)
        return read_column(column, wanted, is_new=False, decimal=schema.decimal)

    features, typed = _features(table, columns, wordy, obey)
    return replace(features, names=schema.feature_names), typed


def _features(
    table: Table, columns: NDArray[np.intp], wordy: set[int], read: Callable[[TextColumn], Typed]
) -> tuple[Features, dict[int, Typed]]:
    """Plain numbers are converted together. `read` gets the `wordy` columns, and any with words."""
    for column in table.unreadable.keys() & set(columns.tolist()):
        raise InputError(
            f"{table.name}, {table.title(column)}: its cells ({table.unreadable[column]}) are not "
            f"numbers, text or lists of numbers of one length. {table.setting('drop', column)} "
            "leaves it out."
        )
    X = table.cells.numbers(columns, wordy)
    special = set(np.flatnonzero(np.isin(columns, list(wordy))).tolist())
    if special and isinstance(table.cells, Matrix):
        X = limits.dense(X, table.name)  # It may be sparse, or the caller's own.
    odd = np.flatnonzero(~np.isfinite(X).all(axis=0)).tolist() if isinstance(X, np.ndarray) else []

    def convert(feature: int) -> Typed | None:
        column = int(columns[feature])
        if feature not in special and not _has_words(table, column, X[:, feature]):
            return None
        each = read(TextColumn(table, column))
        X[:, feature] = each.values
        return replace(each, values=X[:, feature])

    order = sorted({*special, *odd})
    results = in_threads(convert, order) if table.height >= _TALL else map(convert, order)
    typed = {
        feature: each
        for feature, each in zip(order, results, strict=True)
        if each and (each.is_id or each.type != PLAIN_NUMBER)
    }
    features = Features(
        X,
        {f: each.type.kind for f, each in typed.items() if each.type.kind != Kind.NUMBER},
        {f: each.texts for f, each in typed.items() if each.type.kind not in _NOUNS},
        table.names and tuple(table.names[j] or f"column {j + 1}" for j in columns),
    )
    if (order or not isinstance(X, np.ndarray)) and len((found := features.find(np.isinf))[0]):
        raise InputError(
            f"{table.place(found[0][0], int(columns[found[1][0]]))}: the value is infinite, or too "
            "large for a 64-bit float. Replace it, or remove the row."
        )
    return features, typed


def _has_words(table: Table, column: Any, values: NDArray[np.float64]) -> bool:
    if not table.cells.holds_text(column):
        return False
    return not table.cells.texts(column, np.flatnonzero(np.isnan(values))).missing.all()


def read_column(
    column: TextColumn, known: ColumnType, is_new: bool, decimal: str | None = None
) -> Typed:
    """Read a column as this type. One that `is_new` adds its levels and spelling to the type."""
    table, position, kind = column.table, column.position, known.kind
    if kind not in _NOUNS:
        return _read_texts(column, known, is_new)
    if position is not None and not table.cells.holds_text(position):
        is_span = table.declared.get(position, PLAIN_NUMBER).kind == Kind.DURATION
        is_loaded = isinstance(table.cells, Matrix) and not is_new  # As `load_data` gave them.
        is_stored_so = kind == (Kind.DURATION if is_span else Kind.NUMBER) and known.unit != "%"
        if is_loaded or is_stored_so:
            values = table.cells.numbers(np.array([position]))
            return Typed(np.ravel(limits.dense(values, table.name)), known)
        if is_span and not is_new:
            raise InputError(
                f"{table.name}, {table.title(position)} holds durations, but in the training data "
                f"each cell is {_NOUNS[kind]}."
            )
    texts = column.texts
    if known == PLAIN_NUMBER and texts.decimal and np.isfinite(texts.values).all():
        values = texts.values
    elif kind == Kind.NUMBER:
        values, known = read_amounts(column, known, texts.decimal or decimal, is_new)
    elif kind == Kind.DATE:
        values, known = read_dates(column, known)
    else:
        values, known = read_durations(column, known, is_new)
    wrong = np.isnan(values) & ~texts.missing
    if known.gaps:
        wrong[wrong] = [
            loosely(t) not in known.gaps for t in take(texts.array, np.flatnonzero(wrong)).tolist()
        ]
    if wrong.any() and not is_new:
        column.refuse(wrong, f"is not {_NOUNS[kind]}, as the training data's cells there are.")
    if wrong.any():
        is_gap = wrong.sum() <= _MOST_GAP_WORDS and _are_words(texts)[wrong].all()
        gap = f"{column.setting('kind', kind)} if it stands for a gap, " * bool(is_gap)
        column.refuse(
            wrong,
            f"is not {_NOUNS[kind]}. Correct it, or give {gap}{column.setting('text')} if the "
            f"column holds categories, or {column.setting('drop')}.",
        )
    return Typed(values[texts.codes], known)


def _read_texts(column: TextColumn, known: ColumnType, is_new: bool) -> Typed:
    texts = column.texts
    if (long := view(pc.utf8_length(texts.array)) > limits.MAX_CELL).any():
        column.refuse(
            long,
            f"is past the limit of {limits.MAX_CELL:,} characters for a cell. Shorten it, or give "
            f"{column.setting('drop')}.",
        )
    if is_new and known.kind == Kind.CATEGORY:
        if (count := int((~texts.blank).sum())) > limits.MAX_LEVELS:
            raise InputError(
                f"{column.table.name} has a column of {count:,} categories, and the limit is "
                f"{limits.MAX_LEVELS:,}. {column.setting('drop')} leaves it out."
            )
        levels = (
            text for text, blank in zip(texts.distinct, texts.blank, strict=True) if not blank
        )
        known = replace(known, levels=tuple(sorted(levels)))
    codes, all_texts = text_codes(texts.distinct, known)
    return Typed(np.array(codes)[texts.codes], known, all_texts)


def text_codes(texts: list[str], known: ColumnType) -> tuple[list[float], tuple[str, ...]]:
    """Each text's code, and the texts that the codes stand for: the levels, then any others."""
    others: dict[str, int] = {}
    codes: list[float] = []
    for text in texts:
        code = known.code_of(text) if known.levels else None
        if code is None and not is_blank(text):
            code = len(known.levels) + others.setdefault(text, len(others))
        codes.append(np.nan if code is None else float(code))
    return codes, (*known.levels, *others) if others else known.levels
