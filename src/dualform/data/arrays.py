"""Tables whose cells already have types: arrays, data frames, records and Arrow tables."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dualform.data.cells import Columns, Matrix, Texts
from dualform.data.dataset import Dataset
from dualform.data.ids import index_ids, read_ids
from dualform.data.limits import check_shape
from dualform.data.numerals import arrow_texts
from dualform.data.reading import Reading
from dualform.data.schema import ColumnType
from dualform.data.spelling import cell_text, clean, label_text, name_key
from dualform.data.table import Table
from dualform.data.typed import Kind
from dualform.errors import InputError
from dualform.text import counted

_NUMERIC = "biuf"
_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def is_pair(source: Any) -> bool:
    """Whether this is (X, y), rather than two rows."""
    if not isinstance(source, tuple) or len(source) != 2:
        return False
    X = source[0]
    is_nested = isinstance(X, list | tuple) and len(X) > 0 and not np.isscalar(X[0])
    return is_nested or len(getattr(X, "shape", ())) > 1


def is_records(source: Any) -> bool:
    return isinstance(source, list | tuple) and len(source) > 0 and isinstance(source[0], Mapping)


def with_positions(reading: Reading, frame: Any) -> Reading:
    """A number that is the title of one of a frame's columns means that column."""
    titles = list(frame.columns) if hasattr(frame, "iloc") and frame.ndim == 2 else []

    def position(column: Any) -> Any:
        is_title = isinstance(column, int | np.integer) and column in titles
        return titles.index(column) + 1 if is_title else column

    roles = {name: position(getattr(reading, name)) for name in ("label", "group", "id", "time")}
    return replace(reading, **roles, drop=[*map(position, reading.drop)])


def memory_table(
    X: Any, y: Any = None, groups: Any = None, name: str = "data", wanted: Collection[str] = ()
) -> Table:
    """A frame's index becomes a column if the key of its name is `wanted`."""
    if hasattr(X, "iloc") and X.ndim == 2:
        table = _frame_table(X, name, wanted)
    elif hasattr(X, "columns") and hasattr(X, "__arrow_c_stream__"):
        table = arrow_table(pa.table(X), name, wanted)
    elif is_records(X):
        table = _records_table(X, name)
    elif isinstance(X, Mapping):
        raise InputError("The rows must be a table. Give one record in a list, as [record].")
    elif hasattr(X, "tocsr"):
        table = _sparse_table(X, name)
    else:
        table = _array_table(X, name)
    rows = table.cells.shape[0]
    if groups is not None:
        table = replace(table, groups=Texts.of_values(_one_per_row(groups, "groups", rows)))
    if y is not None:
        y = _one_per_row(y, "labels", rows)
        is_text = y.dtype.kind in "SU" or any(isinstance(label, str) for label in y[:99])
        table = replace(table, labels=Texts.of_values(y), text_labels=is_text)
    return table


def dataset_table(dataset: Dataset) -> Table:
    """The features of a loaded table again, with each category as its text."""
    X, schema = dataset.X, dataset.schema
    if schema.first_index is not None:
        from scipy import sparse

        stored = sparse.coo_array(X)
        places = stored.row, schema.features[stored.col]
        X = sparse.csr_array((stored.data, places), shape=(X.shape[0], schema.width))
    return Table(
        dataset.name,
        Matrix(X, dataset.categories),
        dataset.feature_names,
        dataset.lines,
        labels=Texts.of_values(dataset.y),
        first_index=schema.first_index,
        image_shape=dataset.image_shape,
        ids=dataset.ids,
    )


def _one_per_row(values: Any, noun: str, rows: int) -> NDArray[Any]:
    array = _series_values(values) if hasattr(values, "isna") else np.asarray(values)
    if array.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"There are {counted(rows, 'row')}, so the {noun} must be {rows:,} single values, "
            f"but their shape is {array.shape}."
        )
    return array.ravel()


def _series_values(series: Any) -> NDArray[Any]:
    values = np.asarray(series)
    if values.dtype.kind in _NUMERIC:
        return values
    return np.where(series.isna(), np.array(None), np.asarray(series, dtype=object))


def _column(values: Any) -> Any:
    """An array of numbers or a chunked Arrow array, from a series, an array or a list."""
    if isinstance(dtype := getattr(values, "dtype", None), np.dtype) and dtype.kind in _NUMERIC:
        return np.asarray(values)
    if hasattr(getattr(dtype, "categories", None), "closed"):  # The intervals of `pandas.cut`.
        values = values.map(str, na_action="ignore")
    with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
        cells = pa.array(values, from_pandas=True)
        return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
    return pa.chunked_array([arrow_texts(map(cell_text, values))])  # The cells' types are mixed.


def _frame_table(frame: Any, name: str, wanted: Collection[str]) -> Table:
    check_shape(name, *frame.shape)
    titles = [clean(label_text(title)) for title in frame.columns]
    columns = [_column(series) for _, series in frame.items()]
    levels = [clean(label_text(title)) for title in frame.index.names]
    is_numbered = list(frame.columns) == list(range(frame.shape[1]))
    for level, title in enumerate(levels):
        if title and title not in titles and name_key(title) in wanted and not is_numbered:
            titles.append(title)
            columns.append(_column(frame.index.get_level_values(level)))
    table = _typed_table(name, titles, columns, len(frame))
    is_numbered &= table.width == frame.shape[1]
    names, id_name = None if is_numbered else table.names, ", ".join(filter(None, levels))
    return replace(table, names=names, ids=index_ids(frame.index), id_name=id_name or None)


def _records_table(records: Any, name: str) -> Table:
    """A key that only some records have is a gap in the others."""
    for row, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise InputError(f"{name}, row {row}: it is no dictionary, as the first row is.")
    keys = list(dict.fromkeys(key for record in records for key in record))
    check_shape(name, len(records), len(keys))
    columns = [_column([record.get(key) for record in records]) for key in keys]
    return _typed_table(name, map(label_text, keys), columns, len(records))


def _sparse_table(X: Any, name: str) -> Table:
    from scipy import sparse

    if X.ndim != 2 or X.dtype.kind not in _NUMERIC:
        raise InputError(f"{name} must be a table of real numbers, with one row per example.")
    check_shape(name, X.shape[0], X.shape[1], stored=X.nnz)
    values = sparse.csr_array(X, dtype=np.float64, copy=True)
    values.sum_duplicates()
    return Table(name, Matrix(values))


def _array_table(X: Any, name: str) -> Table:
    try:
        values = np.ma.filled(X.astype(float), np.nan) if np.ma.isMA(X) else np.asarray(X)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None
    if values.ndim == 0 or values.dtype.kind in "cV":
        raise InputError(f"{name} must be a table of real numbers or text, one row per example.")
    image_shape = (values.shape[1], values.shape[2]) if values.ndim == 3 else None
    shape = len(values), prod(values.shape[1:])
    check_shape(name, *shape)
    values = values.reshape(shape)
    if values.dtype.kind in _NUMERIC:
        return Table(name, Matrix(values), image_shape=image_shape)
    titles = [""] * shape[1]
    table = _typed_table(name, titles, [_column(column) for column in values.T], len(values))
    # NumPy turns the numbers of a mixed table into strings, so a string declares nothing.
    return replace(table, names=None, strings=frozenset())


def arrow_table(content: Any, name: str, wanted: Collection[str] = (), start: int = 0) -> Table:
    """pandas' metadata says which columns hold categories, and which are the frame's index.

    The index names the rows, and is a column only if the key of its name is `wanted`. `start` is
    the first row's position in a file that comes in pieces.
    """
    check_shape(name, *content.shape)
    saved = content.schema.pandas_metadata or {}
    types = {column.get("field_name"): column["pandas_type"] for column in saved.get("columns", ())}
    index = saved.get("index_columns", [])
    pairs = list(zip(content.column_names, content.columns, strict=True))
    for span in index:  # Evenly spaced ids are stored as their first and their step.
        if isinstance(span, dict) and span.get("name") is not None:
            counts = span["start"] + span["step"] * np.arange(start, start + content.num_rows)
            pairs, index = [*pairs, (str(span["name"]), counts)], [str(span["name"])]
    titles, columns, ids, id_name = [], [], None, None
    for title, cells in pairs:
        is_unnamed = title.startswith("__index_level_")
        if title in index and not is_unnamed and id_name is None:
            ids = read_ids(_typed_table(name, [title], [cells], content.num_rows), 0)
            id_name = clean(title)
        if not (title in index or is_unnamed) or name_key(title) in wanted:
            is_category = types.get(title) == "categorical"
            titles.append(title)
            columns.append(cells.dictionary_encode() if is_category else cells)
    return replace(_typed_table(name, titles, columns, content.num_rows), ids=ids, id_name=id_name)


def _typed_table(name: str, titles: Iterable[str], columns: Iterable[Any], height: int) -> Table:
    """A column of lists of one length, such as embeddings, becomes that many columns."""
    names: list[str] = []
    cells: list[Any] = []
    declared, strings, unreadable = {}, set(), {}
    for title, column in zip(titles, columns, strict=True):
        if not isinstance(column, np.ndarray):
            if (vectors := _vectors(column)) is not None:
                names += [f"{clean(title)}[{index}]" for index in range(vectors.shape[1])]
                cells += list(vectors.T)
                continue
            is_category = pa.types.is_dictionary(column.type)
            stored = column.type.value_type if is_category else column.type
            if getattr(stored, "extension_name", "").startswith("pandas."):  # Periods, intervals.
                cells_as_text = arrow_texts(map(label_text, column.to_pandas()))
                column, stored = pa.chunked_array([cells_as_text]), pa.string()
            column = column.cast(stored) if is_category else column
            column, kind = _plain(column)
            if is_category or kind:
                declared[len(cells)] = ColumnType(kind or Kind.CATEGORY)
            if "string" in str(stored) and not pa.types.is_nested(stored):
                strings.add(len(cells))
            if not isinstance(column, np.ndarray) and column.type != pa.string():
                unreadable[len(cells)] = str(stored)
        names.append(clean(title))
        cells.append(column)
    return Table(
        name,
        Columns(cells, height),
        tuple(names),
        declared=declared,
        strings=frozenset(strings),
        unreadable=unreadable,
    )


def _vectors(column: Any) -> NDArray[np.float64] | None:
    if "list" in str(column.type).partition("<")[0]:
        with suppress(pa.ArrowException, ValueError, TypeError):
            vectors = np.stack(column.to_numpy(), dtype=np.float64)
            return vectors if vectors.ndim == 2 else None
    return None


def _plain(column: Any) -> tuple[Any, Kind | None]:
    """The cells as numbers, or else as text, or else as they are, and the kind that they have."""
    stored, is_a = column.type, pa.types
    if is_a.is_time(stored):
        column = column.cast(pa.time64("ns")).cast(pa.int64()).cast(stored := pa.duration("ns"))
    if is_a.is_duration(stored):
        return column.cast(pa.int64()).to_numpy() / _TICKS[stored.unit], Kind.DURATION
    # As floats, 64-bit integers with a gap would be rounded.
    is_whole = (is_a.is_integer(stored) or is_a.is_boolean(stored)) and not column.null_count
    if is_whole or is_a.is_floating(stored):
        return column.to_numpy(), None
    if is_a.is_decimal(stored):  # A direct cast does not give the nearest float.
        return column.cast(pa.string()).cast(pa.float64()).to_numpy(), None
    if is_a.is_timestamp(stored):
        column = column.cast(pa.timestamp("us"), safe=False)  # In UTC, if it has a zone.
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.timestamp("s"))
    with suppress(pa.ArrowException):
        column = column.cast(pa.string()).fill_null("")
    return column, Kind.DATE if is_a.is_temporal(stored) else None
