"""What each column of a table is. It is decided once, saved with a model and obeyed by predict."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from dualform.data.spelling import clean, label_text, loosely
from dualform.data.typed import Kind
from dualform.lazy import cached_property

Task = Literal["classify", "regress"]


class Role(StrEnum):
    FEATURE = "feature"
    LABEL = "label"
    ID = "id"
    GROUP = "group"
    TIME = "time"
    LEFT_OUT = "left out"


@dataclass(frozen=True)
class ColumnType:
    """A column's kind, and how the training table spelt its cells.

    Attributes:
        levels: The categories. A category's code is its position here.
        unit: An amount's currency or unit. Durations have "s" if they were plain numbers, and
            "m:s" if 12:30 means minutes and seconds.
        decimal: An amount's decimal mark, if any cell had one.
        day_first: Whether 01/02/2024 is in February. None if no date was written in that way.
        largest: The largest percentage, as a fraction. It tells 12 for 12% from 12 for 1,200%.
        gaps: Words that stand for a gap here, such as "unknown". Only a given kind has any.
    """

    kind: Kind = Kind.NUMBER
    levels: tuple[str, ...] = ()
    unit: str = ""
    decimal: str | None = None
    day_first: bool | None = None
    largest: float = 0.0
    gaps: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", Kind(self.kind))  # A model file holds it as text.

    def code_of(self, text: str) -> int | None:
        """A category's code. Letter case and spacing count only where two levels differ in them."""
        code = self._exact_codes.get(text)
        return self._loose_codes.get(loosely(text)) if code is None else code

    @cached_property
    def _exact_codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _loose_codes(self) -> dict[str, int | None]:
        codes: dict[str, int | None] = {}
        for code, key in enumerate(map(loosely, self.levels)):
            codes[key] = None if key in codes else code
        return codes


PLAIN_NUMBER = ColumnType()


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns of a training table, each given by its position in the source, from 0.

    Attributes:
        width: How many columns the source has.
        names: Their names, or None without a header.
        classes: The sorted labels, or None if the label is a quantity or there is none.
        types: The type of each feature, and of a quantity to predict, that is no plain number.
        label: The label's column, or None if the labels came beside the table. `id`, `group` and
            `time` are like it. One column may serve as several of those three.
        unused: The columns that are neither a feature nor the label.
        decimal: The decimal mark, if the source was text and any number had one.
        first_index: The index that a LIBSVM file gives to its first column. None in other formats.
        is_sparse: Whether the features are stored as a sparse matrix.
        usable: For each feature, the share of new cells that should be neither a gap nor an
            unknown category. None if that is not known.
        stand_in: For each class, the share of cells that read as that label in the feature next
            to the labels. It tells a file without labels from one that lacks a feature.
    """

    width: int
    names: tuple[str, ...] | None = None
    classes: NDArray[Any] | None = None
    types: dict[int, ColumnType] = field(default_factory=dict)
    label: int | None = None
    id: int | None = None
    group: int | None = None
    time: int | None = None
    unused: tuple[int, ...] = ()
    decimal: str | None = None
    first_index: int | None = None
    is_sparse: bool = False
    usable: NDArray[np.float32] | None = None
    stand_in: NDArray[np.float64] | None = None

    @classmethod
    def of_numbers(cls, width: int, names: Any = None, classes: Any = None) -> Self:
        """The schema of a table in which every column is a feature and a plain number."""
        return cls(int(width), None if names is None else tuple(map(clean, names)), classes)

    def with_classes(self, classes: NDArray[Any] | None) -> Self:
        """The same columns, for an estimator that was fitted on labels of its own."""
        changed = replace(self, classes=classes)
        return changed if changed.labels == self.labels else replace(changed, stand_in=None)

    @property
    def task(self) -> Task:
        return "regress" if self.classes is None else "classify"

    @cached_property
    def labels(self) -> list[str]:
        """The classes as they are shown."""
        return [] if self.classes is None else list(map(label_text, self.classes))

    @cached_property
    def features(self) -> NDArray[np.intp]:
        """The column of each feature."""
        label = [] if self.label is None else [self.label]
        return np.delete(np.arange(self.width), [*label, *self.unused])

    @cached_property
    def feature_names(self) -> tuple[str, ...] | None:
        return self.names and tuple(map(self.name_of, self.features.tolist()))

    @cached_property
    def feature_types(self) -> dict[int, ColumnType]:
        """The types that are no plain number, by position among the features."""
        typed = sorted(self.types.keys() - {self.label})
        return {int(self.features.searchsorted(j)): self.types[j] for j in typed}

    @property
    def categories(self) -> dict[int, tuple[str, ...]]:
        """The levels of each column of categories, by position among the features."""
        types = self.feature_types.items()
        return {feature: each.levels for feature, each in types if each.kind == Kind.CATEGORY}

    def name_of(self, column: int) -> str:
        return (self.names and self.names[column]) or f"column {column + 1}"

    def name_for(self, role: Role | str) -> str | None:
        """The name of the label, id, group or time column, or None if there is no such column."""
        column = getattr(self, Role(role))
        return None if column is None else self.name_of(column)

    def role_of(self, column: int) -> Role:
        for role in (Role.LABEL, Role.GROUP, Role.TIME, Role.ID):
            if getattr(self, role) == column:
                return role
        return Role.LEFT_OUT if column in self.unused else Role.FEATURE

    def grouped_by(self, column: int) -> Self:
        """The schema in which this column is the group, and so no feature."""
        return replace(
            self,
            group=column,
            unused=tuple(sorted({*self.unused, column})),
            types={j: each for j, each in self.types.items() if j != column},
            usable=None if self.usable is None else self.usable[self.features != column],
        )

    def is_sound(self) -> bool:
        """Whether the parts have their types and agree. A model file may have been edited."""
        roles = [j for j in (self.label, self.id, self.group, self.time) if j is not None]
        positions = *roles, *self.unused, *self.types
        return (
            type(self.width) is int
            and all(type(j) is int and 0 <= j < self.width for j in positions)
            and (self.names is None or (_are_texts(self.names) and len(self.names) == self.width))
            and (self.classes is None or self.classes.ndim == 1)
            and self.types.keys().isdisjoint(self.unused)
            and all(map(_is_sound_type, self.types.values()))
            and self.decimal in (None, ".", ",")
            and (self.first_index is None or type(self.first_index) is int)
            and type(self.is_sparse) is bool
            and (self.usable is None or np.isfinite(self.usable).shape == self.features.shape)
            and (self.stand_in is None or np.isfinite(self.stand_in).shape == (len(self.labels),))
        )


def _is_sound_type(each: ColumnType) -> bool:
    return (
        _are_texts(each.levels)
        and _are_texts(each.gaps)
        and isinstance(each.unit, str)
        and each.decimal in (None, ".", ",")
        and each.day_first in (None, True, False)
        and isinstance(each.largest, float)
    )


def _are_texts(values: Any) -> bool:
    return isinstance(values, tuple) and all(isinstance(value, str) for value in values)
