"""Which column of a second source is which of the first: by name, by position or by index."""

from collections import Counter
from dataclasses import replace
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from dualform.data.cells import Matrix
from dualform.data.labels import class_positions
from dualform.data.numerals import is_number
from dualform.data.reading import Reading
from dualform.data.schema import Schema
from dualform.data.spelling import name_key
from dualform.data.table import Column, Table
from dualform.errors import InputError
from dualform.text import counted, listed, option, quoted

_FEW_VALUES = 12  # A nameless column with no more than these may hold the labels.


def align(
    table: Table, schema: Schema, reading: Reading, label: Column | None, notes: list[str]
) -> tuple[NDArray[np.intp], int | None]:
    """The table's column for each feature, and its column of labels if it has one."""
    if table.first_index is not None:
        return np.arange(table.width), None
    given = None if label is None or table.labels else table.find(label, "label")
    match = _by_name if table.names and schema.names else _by_position
    return match(table, schema, reading, given, notes)


def column_like(table: Table, schema: Schema, column: int | None) -> int | None:
    """Where the table has this unused column of the first source, if it does."""
    if column is None or table.first_index is not None:
        return None
    if table.names and schema.names:
        keys, wanted = list(map(name_key, table.names)), name_key(schema.names[column])
        return keys.index(wanted) if wanted in keys else None
    if table.width == schema.width:
        return column
    if schema.label is not None and table.width == schema.width - 1 > len(schema.features):
        return column - (column > schema.label)
    return None


def by_index(table: Table, schema: Schema, notes: list[str]) -> Table:
    """Give each LIBSVM index the column that it has in the first source."""
    from scipy import sparse

    assert isinstance(table.cells, Matrix) and table.first_index is not None
    cells = table.cells.values.tocoo()
    indices = cells.col + table.first_index
    first_index, width = schema.first_index, schema.width
    if first_index is None:
        first_index, width = table.first_index, len(schema.features)
        if table.width > width:
            raise InputError(
                f"{table.place(cells.row[indices.argmax()])}: index {indices.max()} is past the "
                f"{counted(width, 'feature')} of the training data."
            )
        if first_index == 1 and table.width < width:
            notes.append(f"Index 1 of {table.name} was taken as the first feature.")
    kept = (indices >= first_index) & (indices < first_index + width)
    if not kept.all():
        notes.append(
            f"Left out {counted(int((~kept).sum()), 'value')} of {table.name} whose index is "
            "outside the training data's."
        )
    positions = cells.row[kept], indices[kept] - first_index
    X = sparse.csr_array((cells.data[kept], positions), shape=(cells.shape[0], width))
    if schema.first_index is not None and schema.unused:
        X = X[:, schema.features]
    return replace(table, cells=Matrix(X), first_index=first_index)


def _by_name(
    table: Table, schema: Schema, reading: Reading, given: int | None, notes: list[str]
) -> tuple[NDArray[np.intp], int | None]:
    assert table.names and schema.names
    # A name that repeats is told apart by its turn, and a loose match never beats an exact one.
    found: dict[int, int] = {}
    for key in (str, name_key):
        taken = set(found.values())
        free: dict[str, list[int]] = {}
        for position in reversed(range(table.width)):
            if position not in taken:
                free.setdefault(key(table.names[position]), []).append(position)
        for position, name in enumerate(schema.names):
            if position not in found and free.get(key(name)):
                found[position] = free[key(name)].pop()
    if lacking := [schema.names[j] for j in schema.features if j not in found]:
        raise InputError(
            f"{table.name} lacks {counted(len(lacking), 'column')} that the training data has: "
            f"{listed(lacking)}."
        )
    columns = np.array([found[j] for j in schema.features], dtype=np.intp)
    ours, theirs = Counter(schema.names), Counter(table.names)
    if repeated := [
        table.names[j] for j in columns if theirs[table.names[j]] > max(1, ours[table.names[j]])
    ]:
        raise InputError(f"{table.name} has more than one column named {quoted(repeated[0])}.")
    label = None if schema.label is None else found.get(schema.label)
    if given is not None or (label is None and reading.label is not None and not table.labels):
        label = table.find(str(reading.label), "label") if given is None else given
        if label in columns:
            raise InputError(f"{option('label')}: {table.title(label)} is a feature in training.")
    named = *reading.keep, *reading.drop
    used = {label, *found.values(), *table.find_each(named, "keep" if reading.keep else "drop")}
    if extra := [name for j, name in enumerate(table.names) if name and j not in used]:
        notes.append(extra_note(extra))
    return columns, label


def extra_note(names: list[str]) -> str:
    return f"Left out what the training data does not have: {listed(names)}."


def _by_position(
    table: Table, schema: Schema, reading: Reading, given: int | None, notes: list[str]
) -> tuple[NDArray[np.intp], int | None]:
    """The columns are the first source's, or its features alone, each with or without labels."""
    wanted = len(schema.features)
    filler = filler_columns(table, []) if table.width > wanted else set()
    inline = table.labels is None
    if 0 in filler and 0 in schema.categories and table.names and table.width == schema.width:
        # A model of release 0.1 may have R's row names, if they are words, as a feature.
        filler -= {0} if np.isnan(table.cells.texts(0).values).all() else set()
    same_columns = table.width == schema.width and filler <= {schema.label, *schema.unused}
    if same_columns and (inline or schema.label is None) and given in (None, schema.label):
        if given is None and schema.label is not None:
            _require_known_labels(table, schema.label, schema)
        return schema.features, schema.label
    present = np.delete(np.arange(table.width), sorted(filler - {given}))
    # With one unused column, a table could lack that or the labels. Only classes can show which,
    # and only if the feature beside them does not look like them.
    lacks_labels = schema.label is not None and len(present) == schema.width - 1 and given is None
    is_alike = schema.stand_in is not None and schema.stand_in.sum() > 0.5
    may_tell = schema.classes is not None and table.lines is not None and not is_alike
    if len(present) == wanted + 1 and inline and (may_tell or not lacks_labels):
        label = _label_position(table, present, schema, reading) if given is None else given
        if label is not None:
            return present[present != label], label
    if lacks_labels:
        assert schema.label is not None
        if inline and table.lines is not None:
            _refuse_labels(table, int(present[min(schema.label, len(present) - 1)]), schema)
            notes.append(f"{table.name} has one column fewer: it was read as having no labels.")
        return present[schema.features - (schema.features > schema.label)], None
    if given is None and len(present) == wanted:
        return present, None
    remedy = f" If one holds labels, give {option('label')}." if len(present) == wanted + 1 else ""
    besides = "" if given is None else " besides its labels"
    raise InputError(_widths(table, len(present) - (given is not None), schema, besides) + remedy)


def _widths(table: Table, count: int, schema: Schema, besides: str = "") -> str:
    return (
        f"{table.name} has {counted(count, 'column')}{besides}, but the training data has "
        f"{counted(len(schema.features), 'feature')}."
    )


def _require_known_labels(table: Table, column: int, schema: Schema) -> None:
    """A feature too many, or labels at the other end, would otherwise shift every column."""
    if schema.classes is None:
        return
    texts = table.cells.texts(column)
    strange = (class_positions(texts, schema) < 0) & ~texts.missing
    if 2 * texts.counts[strange].sum() > len(texts.codes):
        row, cell = texts.first_row(strange)
        raise InputError(
            f"{_widths(table, table.width, schema)} Its {table.title(column)} should then hold "
            f"labels, but most of its cells, such as {quoted(cell)} ({table.place(row)}), are none "
            f"of {listed(schema.labels)}. Remove a column, or give the labels' position "
            f"with {option('label')}."
        )


def _refuse_labels(table: Table, column: int, schema: Schema) -> None:
    """Refuse a supposed feature that holds only labels, some ten times as often as in training."""
    if schema.stand_in is None:
        return
    texts = table.cells.texts(column)
    if ((classes := class_positions(texts, schema)) < 0).any():
        return
    counts, expected = texts.counts, len(texts.codes) * schema.stand_in[classes]
    all_words = np.isnan(texts.values).all() and not texts.matching("(?i)^(true|false)$").any()
    if (all_words and not schema.types) or (
        len(set(classes)) > 1 and counts[counts > 10 * expected].sum() >= 4
    ):
        raise InputError(
            _widths(table, table.width - 1, schema, f" besides the labels in {table.title(column)}")
            + " If that is a feature, add an empty column where the training data has its labels."
        )


def _label_position(
    table: Table, present: NDArray[np.intp], schema: Schema, reading: Reading
) -> int | None:
    """The column given, or else the one that holds known labels, where labels usually are."""
    if reading.label is not None and (table.names or is_number(str(reading.label))):
        return table.find(reading.label, "label")
    places = {0, len(present) - 1}
    if schema.label is not None:
        places = {int(np.searchsorted(schema.features, schema.label))}
    if schema.classes is None:
        return int(present[places.pop()]) if len(places) == 1 else None
    counts = {}
    for column in present[sorted(places)].tolist():
        classes = class_positions(table.cells.texts(column), schema)
        if 2 * (classes >= 0).sum() > len(classes):
            counts[column] = len(set(classes))
    varying = [column for column, count in counts.items() if count > 1] or list(counts)
    return varying[0] if len(varying) == 1 else None


def filler_columns(table: Table, notes: list[str]) -> set[int]:
    """Nameless columns that an export added: empty ones, and the row names of pandas and R."""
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
        values = texts.values
        # The numbers repeat after `pandas.concat`, or sampling with replacement.
        repeats = len(values) > _FEW_VALUES and not np.isnan(values).any()
        if (repeats or len(values) == len(texts.codes)) and not (values > np.floor(values)).any():
            notes.append("Column 1 has no name and tells the rows apart, so it was left out.")
            filler.add(0)
    return filler


def _is_empty(table: Table, column: int) -> bool:
    return all(table.cells.texts(column, rows).distinct == [""] for rows in (np.arange(1), None))
