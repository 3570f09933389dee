"""From a name, a file or arrays to a labelled table."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dualform.data.alignment import filler_columns
from dualform.data.arrays import is_pair, memory_table, with_positions
from dualform.data.cells import Matrix
from dualform.data.dataset import Dataset
from dualform.data.feature_choice import choose_features, kind_notes, without_label_copies
from dualform.data.features import Typed, read_column
from dualform.data.ids import is_short, read_ids
from dualform.data.kinds import guess_kind
from dualform.data.label_choice import choose_label
from dualform.data.labels import class_positions, class_values, read_labels, unlabelled
from dualform.data.reading import Known, Reading
from dualform.data.schema import PLAIN_NUMBER, ColumnType, Schema
from dualform.data.sources import Source, read_table
from dualform.data.spelling import name_key
from dualform.data.table import Column, Table, TextColumn
from dualform.data.typed import Features, Kind
from dualform.errors import InputError
from dualform.text import counted, option

_NO_SETTINGS = Reading()
_MOST_NOTES = 10


def load_data(
    source: Source = "digits",
    *,
    label: Column | None = None,
    group: Column | None = None,
    id: Column | None = None,
    time: Column | None = None,
    drop: Column | Iterable[Column] | None = None,
    text: Column | Iterable[Column] | None = None,
    kind: Mapping[Column, str] | str | Iterable[str] | None = None,
    task: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a named data set or a file. What is not given is found from the content.

    A column is given by its name, or by its position from 1 (-1 is the last).

    Parameters
    ----------
    source : str or path, default="digits"
        "digits", "usps", "usps-train", "usps-test", "-" for standard input, or the path of a text
        table, a workbook, or a Parquet, LIBSVM, ARFF or npz file.
    label : str or int, optional
        The column to predict.
    group : str or int, optional
        A column whose value keeps rows on one side of every split. It is no feature. With "none",
        no column becomes the group unasked.
    id : str or int, optional
        A column that names the rows. It is no feature. With "none", columns that look like ids
        stay features.
    time : str or int, optional
        A column of dates or numbers that orders the rows. Dates stay a feature too.
    drop : column or iterable of columns, optional
        Columns to leave out.
    text : column or iterable of columns, optional
        Columns that hold categories, even if they are written as numbers.
    kind : dict or str or iterable of str, optional
        Kinds in place of the guessed ones, as {"opened": "day-first"} or "opened=day-first". A
        kind is number, category, date, day-first, month-first, duration or sentences.
    task : {"classify", "regress"}, optional
        Whether the labels are classes or a quantity.
    header : bool, optional
        Whether the first row names the columns.
    skip : int, optional
        How many lines stand above the table.
    separator : str, optional
        One character, "tab", or "space" for any run of white space.
    decimal : {"point", "comma"}, optional
        The decimal mark.
    encoding : str, optional
        The encoding of a text file, if it is not UTF-8.
    sheet : str, optional
        The sheet of a workbook, if it is not the largest that is visible.

    Returns
    -------
    Dataset
        A table that unpacks as `X, y`. Its `notes` say what was decided.

    Raises
    ------
    InputError
        The file cannot be read, or can be read in two ways. The message says why.

    Examples
    --------
    >>> X, y = load_data("digits")
    >>> X.shape, y[:3]
    ((1797, 64), array([0, 1, 2]))
    """
    form = header, skip, separator, decimal, encoding, sheet
    reading = Reading(label, group, drop, text, *form, id, time=time, kind=kind, task=task)
    return read_labelled(source, reading=reading)


def read_labelled(
    source: Any, y: Any = None, groups: Any = None, reading: Reading = _NO_SETTINGS
) -> Dataset:
    """Read a name, a path, a frame, an array, records or a pair (X, y). A Dataset passes through.

    `groups` is one value for each row, or a column like `reading.group`.
    """
    if isinstance(groups, str | int):
        groups, reading = None, replace(reading, group=groups)
    if isinstance(source, Dataset):
        return _already_loaded(source, y, groups, reading)
    if isinstance(source, str | PathLike):
        if y is not None or groups is not None:
            raise InputError(
                "A file brings its own labels and groups: name their columns with "
                f"{option('label')} and {option('group')}."
            )
        return _assemble(read_table(source, reading, Known()), reading)
    if y is None and is_pair(source):
        source, y = source
    if y is not None and reading.label is not None:
        raise InputError("Give the labels as y, or name their column with label, not both.")
    reading = with_positions(reading, source)
    table = memory_table(source, y, groups, wanted=set(map(name_key, reading.named())))
    if y is None and reading.label is None and table.names is None:
        raise InputError("The rows need labels: give y, or name their column with label.")
    return _assemble(table, reading)


def read_features(X: Any, reading: Reading = _NO_SETTINGS) -> tuple[Features, Schema]:
    """Type the columns of a frame or an array that has no labels.

    Ids and empty columns of a frame are left out. An array of numbers is taken as it is.
    """
    table = memory_table(X)
    if not table.height or not table.width:
        raise InputError(f"{table.name} has no {'columns' if table.height else 'rows'}.")
    keeps_all = isinstance(table.cells, Matrix) or reading.id == "none"
    columns = np.delete(np.arange(table.width), table.find_each(reading.drop, "drop"))
    chosen = choose_features(table, columns, reading.types_in(table), keeps_all)
    return chosen.features, chosen.schema(table, None)


def _already_loaded(dataset: Dataset, y: Any, groups: Any, reading: Reading) -> Dataset:
    is_ungrouped = reading.group == "none" and dataset.groups is None
    settled = replace(reading, group=None) if is_ungrouped else reading
    if reading.task == dataset.schema.task:
        settled = replace(settled, task=None)
    if y is not None or groups is not None or settled != _NO_SETTINGS:
        raise InputError("Loaded data has its labels, groups and ids: give those to load_data.")
    return replace(dataset, is_ungrouped=True) if is_ungrouped else dataset


class _Roles(NamedTuple):
    """The column that has each role. Those `aside` can be no feature."""

    label: int | None
    id: int | None
    group: int | None
    time: int | None
    aside: set[int]


def _assemble(table: Table, reading: Reading) -> Dataset:
    if not table.height:
        raise InputError(f"{table.name} has no rows.")
    table = table.with_decimal(reading.decimal_mark)
    notes, given = list(table.notes), reading.types_in(table)
    label, given_id, group, time, aside = _find_roles(table, reading, notes)
    types: dict[Any, ColumnType] = table.declared | given
    is_text = label in given and types[label].kind == Kind.CATEGORY
    if label is not None and is_text:
        table = replace(table, strings=table.strings | {label})
    answers = _labelled_rows(TextColumn(table, label), is_text, notes)
    table, labels = answers.table, read_labels(answers, reading.task, types.get(label))
    times = None
    if time is not None:
        times = _read_times(TextColumn(table, time), types.get(time))
        given[time] = times.type
        aside |= set() if times.type.kind == Kind.DATE else {time}
    columns = np.delete(np.arange(table.width), list(aside))
    if not len(columns):
        raise InputError(f"{table.name} has no column left for the features, besides the time.")
    chosen = choose_features(table, columns, given, reading.id is not None and given_id is None)
    chosen = without_label_copies(labels.y, table, chosen, given)
    id_column, id_values = given_id, dict(chosen.ids)
    if given_id is not None:
        id_values[given_id] = _codes(table, given_id)
    elif table.ids is None:
        id_column = _naming_column(table, chosen.ids)
    schema = chosen.schema(table, label)
    if label is not None and labels.type != PLAIN_NUMBER:
        schema = replace(schema, types=schema.types | {label: labels.type})
    schema = replace(schema, classes=labels.classes, id=id_column, group=group, time=time)
    notes += [labels.note, *labels.warnings, *kind_notes(schema)]
    notes += list(chosen.left_out.values())[:_MOST_NOTES]
    if (more := len(chosen.left_out) - _MOST_NOTES) > 0:
        notes.append(f"Left out {counted(more, 'more column')} for such reasons.")
    return Dataset(
        chosen.features,
        labels.y,
        replace(schema, stand_in=_stand_in(table, schema)),
        table.name,
        label_name=table.label_name if label is None else table.title(label),
        notes=tuple(notes),
        warnings=labels.warnings,
        credit=table.credit,
        image_shape=table.image_shape if len(chosen.columns) == table.width else None,
        groups=_read_groups(table, group),
        times=None if times is None else times.values,
        ids=table.ids if id_column is None else read_ids(table, id_column),
        lines=table.lines,
        source_rows=table.source_rows,
        is_ungrouped=reading.group is not None and group is None and not table.groups,
        left_out=chosen.left_out,
        _id_values=id_values,
        _given_id=given_id,
    )


def _find_roles(table: Table, reading: Reading, notes: list[str]) -> _Roles:
    group = None if table.groups else _column_or_none(table, reading.group, "group")
    id_column = _column_or_none(table, reading.id, "id")
    time = None if reading.time is None else table.find(reading.time, "time")
    aside = {j for j in (*table.find_each(reading.drop, "drop"), group, id_column) if j is not None}
    label = _given_label(table, reading, {*aside, time})
    aside |= filler_columns(table, notes) - {label}
    others = [j for j in range(table.width) if j not in aside and j != time]
    if len(others) < (1 if table.labels else 2) - (time is not None):
        raise InputError(
            f"{table.name} has no column left for the features. "
            f"If its rows were not split into cells, give {option('separator')}."
        )
    if label is not None:
        notes.append(f"The labels are {table.title(label)}.")
    elif table.labels is None:
        label, reason = choose_label(table, others, reading.task)
        notes.append(
            f"The labels are {table.title(label)}, {reason}. {option('label')} names another."
        )
    return _Roles(label, id_column, group, time, aside if label is None else {*aside, label})


def _column_or_none(table: Table, column: Column | None, argument: str) -> int | None:
    is_none = column in ("none", "None") and column not in (table.names or ())
    return None if column is None or is_none else table.find(column, argument)


def _given_label(table: Table, reading: Reading, taken: set[Any]) -> int | None:
    if table.first_index is not None and table.labels is None:
        raise InputError(f"{table.name} has no labels before its index:value pairs.")
    if reading.label is None:
        return None
    if table.labels is not None:
        if table.label_name == f"array {reading.label!r}":
            return None
        raise InputError(f"{table.name} has its own labels, so {option('label')} does not apply.")
    label = table.find(reading.label, "label")
    if label in taken:
        others = f"{option('drop')}, {option('group')}, {option('time')} or {option('id')}"
        raise InputError(f"{option('label')}: {table.title(label)} is also given to {others}.")
    return label


def _labelled_rows(labels: TextColumn, as_text: bool, notes: list[str]) -> TextColumn:
    lacking = unlabelled(labels.texts, as_text)
    if not lacking.any():
        return labels
    if lacking.all():
        labels.refuse(lacking, "is no label, and no other row has one.")
    table, (row, _) = labels.table, labels.texts.first_row(lacking)
    rows = counted(int(labels.texts.counts[lacking].sum()), "row")
    notes.append(f"Left out {rows} without a label. The first is at {table.place(row)}.")
    return TextColumn(table.take(np.flatnonzero(~lacking[labels.texts.codes])), labels.position)


def _read_groups(table: Table, column: int | None) -> NDArray[Any] | None:
    if column is None and table.groups is None:
        return None
    groups = TextColumn(replace(table, labels=table.groups), column)
    if groups.texts.blank.any():
        row, _ = groups.texts.first_row(groups.texts.blank)
        raise InputError(
            f"{table.place(row, column)}: the group is missing. Fill it in, or remove the row."
        )
    return class_values(groups, "a group", column in table.strings)[groups.texts.codes]


def _read_times(column: TextColumn, given: ColumnType | None) -> Typed:
    known = given or ColumnType(guess_kind(column))
    if known.kind in (Kind.CATEGORY, Kind.SENTENCES):
        column.refuse(
            ~column.texts.missing,
            f"is neither a date nor a number, which {option('time')} needs. Write dates as "
            "2024-01-31.",
        )
    times = read_column(column, known, is_new=True)
    for row in np.flatnonzero(~np.isfinite(times.values))[:1]:
        raise InputError(
            f"{column.table.place(row, column.position)}: the time is missing. Fill it in, or "
            "remove the row."
        )
    return times


def _codes(table: Table, column: int) -> NDArray[np.float64]:
    texts = table.cells.texts(column)
    return np.where(texts.blank[texts.codes], np.nan, texts.codes)


def _naming_column(table: Table, ids: Iterable[int]) -> int | None:
    """Of the columns that were left out as ids, one that is called so, or else the first."""
    names = table.names or [""] * table.width
    for column in sorted(ids, key=lambda j: (not name_key(names[j]).endswith("id"), j)):
        if is_short(table, column):
            return column
    return None


def _stand_in(table: Table, schema: Schema) -> NDArray[np.float64] | None:
    if schema.label is None or schema.classes is None:
        return None
    column = schema.label + (1 if schema.label < schema.width - 1 else -1)
    if column in schema.unused:
        return None
    rows = np.arange(0, table.height, table.height // 10_000 + 1)
    texts = table.cells.texts(column, rows)
    classes = class_positions(texts, schema)
    counts = np.bincount(classes + 1, texts.counts, len(schema.classes) + 1)[1:]
    return (counts + 1) / (len(rows) + 1)
