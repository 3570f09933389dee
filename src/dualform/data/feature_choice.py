"""Which columns are features. Ids, empty columns and copies of the label are left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dualform.data.features import settle_features
from dualform.data.ids import whole_number_ids
from dualform.data.labels import FEW_CLASSES, look_alikes
from dualform.data.limits import dense
from dualform.data.schema import ColumnType, Schema
from dualform.data.table import Table
from dualform.data.typed import Features, Kind
from dualform.errors import InputError
from dualform.text import counted, listed, option, quoted

_DENSE_SHARE = 0.1  # A sparse file this full is an ordinary table, and is treated like its CSV.
_CHANCE = 1e-6  # A column is a copy of the label only if luck would make one this rarely.
_FEW_LEVELS = 200  # More are codes, in which letter case may well count.
_PLURALS = {
    Kind.NUMBER: "amounts",
    Kind.CATEGORY: "categories",
    Kind.DATE: "dates",
    Kind.DURATION: "durations",
    Kind.SENTENCES: "sentences",
}


@dataclass(frozen=True)
class Chosen:
    """Features with their `columns` in the source. The dictionaries are by those columns."""

    features: Features
    columns: NDArray[np.intp]
    types: dict[int, ColumnType]
    ids: dict[int, NDArray[np.float64]] = field(default_factory=dict)
    left_out: dict[int, str] = field(default_factory=dict)

    def without(self, features: list[int], notes: list[str]) -> Self:
        if not features:
            return self
        gone = self.columns[features].tolist()
        return replace(
            self,
            features=self.features.without(features),
            columns=np.delete(self.columns, features),
            types={j: each for j, each in self.types.items() if j not in gone},
            left_out=self.left_out | dict(zip(gone, notes, strict=True)),
        )

    def schema(self, table: Table, label: int | None) -> Schema:
        unused = np.delete(np.arange(table.width), self.columns).tolist()
        is_sparse = not isinstance(self.features.values, np.ndarray)
        return Schema(
            table.width,
            table.names,
            types=self.types,
            label=label,
            unused=tuple(j for j in unused if j != label),
            decimal=table.cells.decimal,
            first_index=table.first_index,
            is_sparse=is_sparse,
            usable=None if is_sparse else _usable_shares(self.features),
        )


def choose_features(
    table: Table, columns: NDArray[np.intp], given: Mapping[int, ColumnType], keeps_all: bool
) -> Chosen:
    """The features among these columns. One whose type is `given` stays, whatever it holds."""
    features, typed = settle_features(table, columns, given, keeps_all)
    is_full = getattr(features.values, "nnz", -1) >= _DENSE_SHARE * prod(features.shape)
    if is_full and table.lines is not None:
        features = replace(features, values=dense(features.values, table.name))
    X, types = features.values, {int(columns[f]): each.type for f, each in typed.items()}
    chosen = Chosen(features, columns, types)
    if keeps_all or not isinstance(X, np.ndarray):
        return chosen
    text_ids = [feature for feature, each in typed.items() if each.is_id]
    is_free = ~np.isin(columns, list(given))
    empty = [
        f for f in np.flatnonzero(np.isnan(X[0]) & is_free).tolist() if np.isnan(X[:, f]).all()
    ]
    ids = [f for f in whole_number_ids(X, features.names) if is_free[f] and f not in typed]
    ids = [] if table.image_shape else [f for f in ids if f not in empty]
    if len({*text_ids, *ids, *empty}) == len(columns):
        ids = []  # A number may be all that there is to go by.
    ids = sorted(ids + text_ids)
    if len(ids) + len(empty) == len(columns):
        column = int(columns[(ids or empty)[0]])
        flags = f"{table.setting('kind', column, 'sentences')} or {table.setting('text', column)}"
        cause = f"looks like an id. If it is none, give {flags}" if ids else "is empty"
        raise InputError(f"{table.name} has nothing to learn from: {table.title(column)} {cause}.")
    notes = [
        f"Left out {table.title(column)}, which looks like an id. {option('id', 'none')} keeps it."
        for column in columns[ids].tolist()
    ]
    notes += [
        f"Left out {table.title(column)}, which is empty." for column in columns[empty].tolist()
    ]
    values = {int(columns[feature]): X[:, feature].copy() for feature in ids}
    return replace(chosen, ids=values).without([*ids, *empty], notes)


def without_label_copies(
    y: NDArray[Any], table: Table, chosen: Chosen, given: Mapping[int, ColumnType]
) -> Chosen:
    """Leave out each column that is one-to-one with the label.

    A quantity may hardly repeat, and then neither does many a fair feature. So its copy must also
    be in the same order, or the reverse.
    """
    X, kinds = chosen.features.values, chosen.features.kinds
    if not isinstance(X, np.ndarray) or X.shape[1] == 1 or table.image_shape:
        return chosen
    _, first, codes, counts = np.unique(y, True, True, True)
    is_ordered = y.dtype.kind == "f" and len(counts) > FEW_CLASSES
    agreement = float(((counts / len(y)) ** 2).sum())  # The chance of it in one row, by luck.
    if not is_ordered and X.shape[1] * agreement ** (len(y) - len(counts)) > _CHANCE:
        return chosen
    some = np.arange(len(y))[:: -len(y) // 50]
    ours, theirs = X[some], X[first[codes[some]]]
    agree = ((ours == theirs) | (np.isnan(ours) & np.isnan(theirs))).all(axis=0)
    copies = []
    for feature in np.flatnonzero(agree & ~np.isin(chosen.columns, list(given))).tolist():
        values = X[first, feature]
        if is_ordered:
            steps = np.diff(values)
            is_distinct = feature not in kinds and ((steps > 0).all() or (steps < 0).all())
        else:
            is_distinct = len(np.unique(values)) == len(values)
        if is_distinct and np.array_equal(X[:, feature], values[codes], equal_nan=True):
            copies.append(feature)
    notes = [
        f"Left out {table.title(column)}, which is the label in another form. "
        f"{table.setting('kind', column, kinds.get(feature, Kind.NUMBER))} keeps it."
        for feature, column in zip(copies, chosen.columns[copies].tolist(), strict=True)
    ]
    return chosen if len(copies) == X.shape[1] else chosen.without(copies, notes)


def _usable_shares(features: Features) -> NDArray[np.float32]:
    """A new cell is an unknown category about as often as a cell is the only one of its level."""
    usable = len(features) - np.isnan(features.values).sum(axis=0)
    for feature, kind in features.kinds.items():
        if kind == Kind.CATEGORY:
            codes = features.values[:, feature]
            usable[feature] -= (np.bincount(codes[~np.isnan(codes)].astype(np.intp)) == 1).sum()
    return (usable / (len(features) + 1)).astype(np.float32)


def kind_notes(schema: Schema) -> list[str]:
    """Which features are of which kind, and categories that may be one."""
    notes = []
    typed = {j: each for j, each in sorted(schema.types.items()) if j != schema.label}
    for kind, plural in _PLURALS.items():
        if names := [schema.name_of(j) for j, each in typed.items() if each.kind == kind]:
            notes.append(f"{counted(len(names), 'column')} of {plural}: {listed(names)}.")
    for column, each in typed.items():
        alike = listed(look_alikes(each.levels)) if len(each.levels) <= _FEW_LEVELS else ""
        if alike and len(notes) < 2 * len(_PLURALS):
            name = quoted(schema.name_of(column))
            notes.append(
                f"In column {name}, {alike} look alike, but count as different categories."
            )
    return notes
