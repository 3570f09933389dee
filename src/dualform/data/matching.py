"""Reading a second source by the schema of a first: a test set, or rows to predict."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dualform.data.alignment import align, by_index, column_like, extra_note
from dualform.data.arrays import dataset_table, is_pair, is_records, memory_table, with_positions
from dualform.data.cells import Matrix
from dualform.data.dataset import Dataset
from dualform.data.features import obey_schema
from dualform.data.ids import read_ids
from dualform.data.labels import matching_labels
from dualform.data.limits import dense
from dualform.data.reading import Known, Reading
from dualform.data.records import plain_features, plain_ids, plain_labels
from dualform.data.schema import Role, Schema
from dualform.data.sources import read_tables
from dualform.data.spelling import clean, label_text, name_key
from dualform.data.table import Column, Table, TextColumn
from dualform.data.typed import Features, Kind
from dualform.errors import InputError
from dualform.text import counted, listed

_FEWEST_TO_TELL = 20  # Rows, from which a column without any usable cell can be called gone,
_CHANCE = 1e-6  # if that would be this unlikely among rows like the training table's.
_MOST_PLAIN = 200  # Records. The general reader is faster for more.
_NO_SETTINGS = Reading()


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows that are ready for a model: one for each row of the source, in order.

    Attributes:
        ids: Each row's name as it is stored, from the id column or a frame's index, or None.
        y: The labels, in the training table's type, or None if the source has none. Only the
            rows that `has_label` marks have a meaningful one.
        kept: The title and the cells of each column to print beside the predictions.
        notes: What the reader decided or noticed, a sentence each.
        warnings: What puts a prediction or a score in doubt. They are among the `notes` too.
        lines: Each row's line in its file, or None.
        cells: Gives a feature's cells as the source spells them.
    """

    features: Features
    name: str = "data"
    ids: NDArray[Any] | None = None
    y: NDArray[Any] | None = None
    has_label: NDArray[np.bool_] | None = None
    kept: list[tuple[str, list[str]]] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    image_shape: tuple[int, int] | None = None
    lines: NDArray[Any] | None = None
    cells: Callable[[int], list[str]] = lambda feature: []

    def __len__(self) -> int:
        return len(self.features)


def read_rows(
    source: Any, schema: Schema, reading: Reading = _NO_SETTINGS, label: Column | None = None
) -> Rows:
    """Read a name, a path, a frame, an array, a pair (X, y), records or a Dataset.

    `label` names this source's labels, and `reading.label` is only a hint. A feature that
    `reading.drop` names counts as empty.
    """
    is_plain = is_records(source) and label is None and reading == _NO_SETTINGS
    if is_plain and (quick := _plain_rows(source, schema)) is not None:
        return quick
    (rows,) = _matched(_tables(source, schema, reading, False), schema, reading, label)
    return rows


def read_chunks(
    source: Any, schema: Schema, reading: Reading = _NO_SETTINGS, label: Column | None = None
) -> Iterator[Rows]:
    """Like `read_rows`, but a long text table or Parquet file comes in pieces of bounded size.

    Each note is given once. A fault in a late row is raised when its piece is reached.
    """
    return _matched(_tables(source, schema, reading, True), schema, reading, label)


def load_matching(source: Any, first: Dataset, reading: Reading = _NO_SETTINGS) -> Dataset:
    """Read a test set for `first`, which was read with these settings."""
    reading = with_positions(replace(reading, drop=(), text=(), kind=()), source)
    rows = read_rows(source, first.schema, reading)
    if rows.y is None or rows.has_label is None:
        raise InputError(f"{rows.name} has no column of labels, which a test set needs.")
    if not rows.has_label.any():
        cause = rows.warnings[-1] if rows.warnings else f"{rows.name} has no labels."
        raise InputError(f"{cause} A test set needs labels that are spelt as in training.")
    is_whole = rows.has_label.all()
    kept: Any = slice(None) if is_whole else np.flatnonzero(rows.has_label)
    lacking = counted(int((~rows.has_label).sum()), "row")
    return Dataset(
        rows.features[kept],
        rows.y[kept],
        first.schema,
        rows.name,
        first.label_name,
        (*rows.notes, *[f"Left out {lacking} of {rows.name} without a label."] * (not is_whole)),
        rows.warnings,
        image_shape=rows.image_shape,
        ids=None if rows.ids is None else rows.ids[kept],
        lines=None if rows.lines is None else rows.lines[kept],
        source_rows=None if is_whole else kept,
    )


def _plain_rows(records: Any, schema: Schema) -> Rows | None:
    """What `_matched` would give for a few records, or None if they need it."""
    names, keys = schema.names or (), records[0].keys()
    if len(records) > _MOST_PLAIN or schema.is_sparse or not len(set(names)) == len(names) > 0:
        return None
    if not all(isinstance(row, Mapping) and row.keys() == keys for row in records):
        return None
    extra = [key for key in keys if key not in names] if keys - names else []
    lacking = [names[j] for j in (schema.label, *schema.unused) if j is not None] if extra else []
    if not all(isinstance(key, str) and key == clean(key) != "" for key in extra) or (
        {*map(name_key, extra)} & {*map(name_key, lacking)}
    ):
        return None
    features = plain_features(records, schema)
    if features is None or (
        len(records) >= _FEWEST_TO_TELL and not _has_usable_cells(features, schema).all()
    ):
        return None
    y = has_label = ids = None
    if (label := schema.name_for(Role.LABEL)) in keys:
        if (y := plain_labels([row[label] for row in records], schema)) is None:
            return None
        has_label = np.ones(len(y), bool)
    kept = []
    if (id_name := schema.name_for(Role.ID)) in keys:
        if (ids := plain_ids([row[id_name] for row in records])) is None:
            return None
        kept = [(str(id_name), list(map(str, ids.tolist())))]
    warnings = tuple(unknown_categories(features, schema, "data").values())
    notes = (*[extra_note(extra)] * bool(extra), *warnings)

    def cells(feature: int) -> list[str]:
        return [label_text(row[names[schema.features[feature]]]) for row in records]

    return Rows(features, "data", ids, y, has_label, kept, notes, warnings, cells=cells)


def _tables(source: Any, schema: Schema, reading: Reading, in_chunks: bool) -> Iterator[Table]:
    names = frozenset(map(name_key, schema.names or ()))
    if isinstance(source, str | PathLike):
        texts = frozenset(schema.labels).union(*schema.categories.values())
        kinds = [each.kind for each in schema.feature_types.values()]
        is_one_text = len(schema.features) == 1 and kinds == [Kind.SENTENCES]
        known = Known(names, texts, schema.decimal, schema.names is None, is_one_text)
        return read_tables(source, reading, known, in_chunks)
    if isinstance(source, Dataset):
        return iter([dataset_table(source)])
    X, y = source if is_pair(source) else (source, None)
    table = memory_table(X, y, wanted=names | set(map(name_key, reading.named())))
    if isinstance(table.cells, Matrix) and any(
        each.kind == Kind.SENTENCES or any(text != str(i) for i, text in enumerate(each.levels))
        for each in schema.feature_types.values()
    ):
        # `load_data` numbers each file's texts anew, so its X alone cannot be matched.
        raise InputError(
            "The training data has columns of text, but these rows are all numbers. Give a file's "
            "path, a data frame, or the whole result of load_data."
        )
    return iter([table])


def _matched(
    tables: Iterator[Table], schema: Schema, reading: Reading, label: Column | None
) -> Iterator[Rows]:
    """The first piece settles which column is which, and hands its spellings on to the next."""
    table: Table | None = next(tables)
    assert table is not None
    if not table.height:
        raise InputError(f"{table.name} has no rows.")
    notes = list(table.notes)
    if table.first_index is not None:
        table = by_index(table, schema, notes)
    columns, label_column = align(table, schema, reading, label, notes)
    emptied = set(table.find_each(reading.drop, "drop"))
    types, given = dict(schema.feature_types), reading.types_in(table)
    for feature, each in types.items():
        if (order := given.get(int(columns[feature]), each).day_first) != each.day_first:
            types[feature] = replace(each, day_first=order)
    height, has_usable = 0, np.isin(columns, list(emptied))
    said: set[Any] = set()
    while table is not None:
        table = table.with_decimal(reading.decimal_mark)
        features, typed = obey_schema(table, columns, schema, types, emptied)
        types |= {feature: each.type for feature, each in typed.items()}
        height, following = height + table.height, next(tables, None)
        if schema.usable is not None and height >= _FEWEST_TO_TELL:
            has_usable |= _has_usable_cells(features, schema)
            if following is None:
                _refuse_gone(table, columns, schema.usable, has_usable, height)
        doubts: dict[Any, str] = unknown_categories(features, schema, table.name)
        y = has_label = None
        if label_column is not None or table.labels is not None:
            y, has_label, new = matching_labels(TextColumn(table, label_column), schema)
            if new:
                doubts["labels"] = _new_labels(table.name, new, schema, has_label.any())
        warnings = tuple(doubt for about, doubt in doubts.items() if about not in said)
        said |= doubts.keys()
        id_column = column_like(table, schema, schema.id)
        id_column = id_column if reading.id in (None, "none") else table.find(reading.id, "id")
        yield Rows(
            replace(features, values=_stored_like(features.values, schema, table.name)),
            table.name,
            table.ids if id_column is None else read_ids(table, id_column),
            y,
            has_label,
            _kept(table, table.find_each(reading.keep, "keep"), id_column),
            (*notes, *warnings),
            warnings,
            table.image_shape,
            table.lines,
            partial(_spelt_feature, table, columns),
        )
        table, notes = following, []


def unknown_categories(features: Features, schema: Schema, name: str) -> dict[int, str]:
    """A sentence for each feature that has a category which the training table lacks."""
    return {
        feature: f"{name}, column {listed([schema.name_of(int(schema.features[feature]))])}: the "
        f"training data lacks {listed(features.texts[feature][len(each.levels) :], 3)}, which "
        "count as none of its categories."
        for feature, each in schema.feature_types.items()
        if each.kind == Kind.CATEGORY and len(features.texts[feature]) > len(each.levels)
    }


def _new_labels(name: str, new: list[str], schema: Schema, has_known: Any) -> str:
    note = f"{name} has labels that the training data lacks: {listed(new)}."
    unscored = f" It has none of {listed(schema.labels)}, so it cannot be scored."
    return note if has_known else note + unscored


def _has_usable_cells(features: Features, schema: Schema) -> NDArray[np.bool_]:
    if not isinstance(features.values, np.ndarray):
        return np.ones(features.shape[1], bool)
    least = np.fmin.reduce(features.values, axis=0)  # Unknown categories have the highest codes.
    for feature, levels in schema.categories.items():
        least[feature] = least[feature] if least[feature] < len(levels) else np.nan
    return ~np.isnan(least)


def _refuse_gone(
    table: Table, columns: Any, expected: NDArray[Any], has_usable: NDArray[np.bool_], height: int
) -> None:
    """A sorted file may lack what most training rows lacked, however long it is."""
    for feature in np.flatnonzero(~has_usable & (expected > 0.5)):
        if (1 - float(expected[feature])) ** height < _CHANCE:
            column = int(columns[feature])
            is_empty = table.cells.texts(column).missing.all()
            raise InputError(
                f"{table.name}, {table.title(column)}: all {height:,} cells are "
                f"{'empty' if is_empty else 'unlike those of the training data'}, so the model "
                f"would do without a feature. Correct the column, or give "
                f"{table.setting('drop', column)} to predict without it."
            )


def _kept(
    table: Table, columns: Iterable[int], id_column: int | None
) -> list[tuple[str, list[str]]]:
    """The columns that were asked for, or else the ids."""
    kept = []
    for column in dict.fromkeys(columns or ([] if id_column is None else [id_column])):
        title = (table.names and table.names[column]) or f"column {column + 1}"
        kept.append((title, _spelt(table, column)))
    if not kept and table.ids is not None and table.id_name:
        kept.append((table.id_name, list(map(label_text, table.ids.tolist()))))
    return kept


def _spelt(table: Table, column: int) -> list[str]:
    texts = table.cells.texts(column)
    return np.array(texts.distinct, object)[texts.codes].tolist()


def _spelt_feature(table: Table, columns: NDArray[np.intp], feature: int) -> list[str]:
    return _spelt(table, int(columns[feature]))


def _stored_like(X: Any, schema: Schema, name: str) -> Any:
    if isinstance(X, np.ndarray) != schema.is_sparse:
        return X
    from scipy import sparse

    return sparse.csr_array(X) if schema.is_sparse else dense(X, name)
