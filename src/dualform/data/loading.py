"""From a name, a file or arrays to a labelled table."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from dualform.data.arrays import memory_table
from dualform.data.dataset import Dataset
from dualform.data.features import dense, feature_notes, read_features, refuse_infinite
from dualform.data.labels import choose_label, class_values, read_labels, refuse_empty
from dualform.data.reading import Reading
from dualform.data.records import Known
from dualform.data.sources import Source, read_table
from dualform.data.table import Column, Table
from dualform.errors import InputError

_DENSE_SHARE = 0.1  # A LIBSVM file this full is an ordinary table, and is treated like its CSV.
_FEW_VALUES = 12  # A nameless column with no more than these may hold the labels.


def load_data(
    source: Source = "digits",
    *,
    label: Column | None = None,
    group: Column | None = None,
    drop: Column | Iterable[Column] | None = None,
    text: Column | Iterable[Column] | None = None,
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a named data set or a file. What is not given is found from the content.

    A column is given by its name, or by its position from 1 (-1 is the last).

    Args:
        source: "digits", "usps", "usps-train", "usps-test", or the path of a text table, a
            workbook, or a Parquet, LIBSVM or npz file.
        label: The column of the labels.
        group: A column whose value keeps rows on one side of every split. It is no feature.
        drop: Columns to leave out.
        text: Columns that hold categories, even if they are written as numbers.
        header: Whether the first row names the columns.
        skip: How many lines stand above the table.
        separator: One character, "tab", or "space" for any run of white space.
        decimal: The decimal mark, "point" or "comma".
        encoding: The encoding of a text file, if it is not UTF-8.
        sheet: The sheet of a workbook, if it is not the largest.

    Returns:
        A table that unpacks as `X, y`. Its `notes` say what was decided and what looks doubtful.

    Raises:
        ValueError: The file cannot be read, or can be read in two ways. The message says why.

    >>> X, y = load_data("digits")
    >>> X.shape, y[:3]
    ((1797, 64), array([0, 1, 2]))
    """
    reading = Reading(label, group, drop, text, header, skip, separator, decimal, encoding, sheet)
    return _assemble(read_table(source, reading, Known()), reading)


def from_memory(X: Any, y: Any, groups: Any = None) -> Dataset:
    """Take an array, a sparse matrix or a data frame, with one label and group per row."""
    if y is None:
        raise InputError("The rows need labels: y is None.")
    return _assemble(memory_table(X, y, groups), Reading())


def _assemble(table: Table, reading: Reading) -> Dataset:
    if not table.cells.shape[0]:
        raise InputError(f"{table.name} has no rows.")
    notes = list(table.notes)
    unused = table.find_all(reading.drop, "--drop")
    groups = table.groups
    if groups is not None:
        refuse_empty(table, groups, None, "group")
    elif reading.group is not None:
        group = table.find(reading.group, "--group")
        refuse_empty(table, groups := table.cells.texts(group), group, "group")
        unused.add(group)
    label = _given_label(table, reading, unused)
    unused |= filler_columns(table, notes) - {label}
    if table.width - len(unused) < (1 if table.labels else 2):
        raise InputError(
            f"{table.name} has no column left for the features. "
            "If its rows were not split into cells, give --separator."
        )
    if label is not None:
        notes.append(f"The labels are {table.title(label)}.")
    elif table.labels is None:
        label, reason = choose_label(table, [j for j in range(table.width) if j not in unused])
        notes.append(f"The labels are {table.title(label)}, {reason}. --label names another.")
    text = table.find_all(reading.text, "--text")
    y, label_notes = read_labels(table, label, as_text=label in text)
    layout = table.layout(label, unused)
    X, categories = read_features(table, layout.features, text | set(table.text_columns))
    if table.first_index is not None and X.nnz >= _DENSE_SHARE * X.shape[0] * X.shape[1]:
        X = dense(X, table.name)
    dataset = Dataset(
        X,
        y,
        table.name,
        feature_names=feature_names(table, layout.features),
        label_name=table.label_name if label is None else table.title(label),
        categories=categories,
        image_shape=table.image_shape if len(layout.features) == table.width else None,
        credit=table.credit,
        groups=None if groups is None else class_values(groups)[groups.codes],
        lines=table.lines,
        layout=layout,
    )
    refuse_infinite(dataset)
    notes += label_notes + feature_notes(table, layout.features, X, categories)
    return replace(dataset, notes=tuple(notes))


def _given_label(table: Table, reading: Reading, unused: set[int]) -> int | None:
    if table.first_index is not None and table.labels is None:
        raise InputError(f"{table.name} has no labels before its index:value pairs.")
    if reading.label is None:
        return None
    if table.labels is not None:
        if table.label_name == f"array {reading.label!r}":
            return None
        raise InputError(
            f"--label does not apply to {table.name}, whose labels are apart from its columns."
        )
    label = table.find(reading.label, "--label")
    if label in unused:
        raise InputError(f"--label: {table.title(label)} is also given to --drop or --group.")
    return label


def filler_columns(table: Table, notes: list[str]) -> set[int]:
    """Nameless columns that an export added: empty ones, and the row numbers of pandas and R."""
    if table.lines is None or table.first_index is not None:
        return set()
    filler: set[int] = set()
    if table.names is None:
        for columns in (range(table.width), range(table.width - 1, -1, -1)):
            filler.update(takewhile(lambda column: _is_empty(table, column), columns))
        return filler
    filler = {j for j, name in enumerate(table.names) if not name and _is_empty(table, j)}
    if table.names[0] in ("", "Unnamed: 0") and 0 not in filler:
        texts = table.cells.texts(0)
        values = texts.values()
        # The numbers repeat after `pandas.concat`, or sampling with replacement.
        repeats = len(values) > _FEW_VALUES and not np.isnan(values).any()
        if (repeats or len(values) == len(texts.codes)) and not (values % 1 > 0).any():
            notes.append("Column 1 has no name and numbers the rows, so it was left out.")
            filler.add(0)
    return filler


def _is_empty(table: Table, column: int) -> bool:
    return all(table.cells.texts(column, rows).distinct == [""] for rows in (np.arange(1), None))


def feature_names(table: Table, columns: Iterable[int]) -> tuple[str, ...] | None:
    names = table.names
    return None if names is None else tuple(names[j] or f"column {j + 1}" for j in columns)
