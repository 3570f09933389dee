"""Reading labels without changing what they say, and telling classes from a quantity."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dualform.data import limits
from dualform.data.amounts import is_currency
from dualform.data.cells import Texts
from dualform.data.features import read_column
from dualform.data.kinds import guess_kind
from dualform.data.schema import PLAIN_NUMBER, ColumnType, Schema
from dualform.data.spelling import clean, label_text, loosely
from dualform.data.table import TextColumn
from dualform.data.typed import Kind
from dualform.errors import InputError
from dualform.text import listed, option, quoted

FEW_CLASSES = 20
_MANY_VALUES = 100
# The counts of equally common classes vary by chance: by this share at eight rows for each.
_EVEN_SPREAD = 0.35


class Labels(NamedTuple):
    """`classes` is None for a quantity, whose spelling is in `type`."""

    y: NDArray[Any]
    classes: NDArray[Any] | None
    type: ColumnType
    note: str
    warnings: tuple[str, ...] = ()


def unlabelled(texts: Texts, as_text: bool) -> NDArray[np.bool_]:
    """Which distinct texts are no label. Among words, NA and None are words."""
    if as_text:
        return texts.blank
    filled = ~texts.missing
    is_typed = texts.matching("[0-9]|(?i)^(true|false)$")[filled].all() and filled.sum() >= 2
    return texts.missing if is_typed else texts.blank | texts.matching(r"^\?$")


def read_labels(column: TextColumn, task: str | None, given: ColumnType | None) -> Labels:
    """`given` is the type that a setting or the source gives to the column."""
    texts, table = column.texts, column.table
    is_text = table.text_labels if column.position is None else column.position in table.strings
    if not is_text and not np.isnan(texts.values).any() and np.isinf(texts.values).any():
        column.refuse(np.isinf(texts.values), "is no label. Correct it, or remove the row.")
    are_categories = given is not None and given.kind == Kind.CATEGORY
    if task == "regress" or not (task or are_categories or (is_text and len(texts.array) <= 100)):
        quantity = _quantity(column, task, None if are_categories else given)
        if quantity is not None:
            values, spelling = quantity
            other = f" {option('task', 'classify')} takes them as classes." * (task is None)
            ends = (
                f"{v:,.0f}" if abs(v) >= 1000 else f"{v:.4g}" for v in (values.min(), values.max())
            )
            note = f"The task is to predict a quantity, from {' to '.join(ends)}."
            return Labels(values, None, spelling, note + other)
    if len(texts.array) > limits.MAX_CLASSES:
        raise InputError(
            f"{table.name}: the labels have {len(texts.array):,} different values, and the limit "
            f"is {limits.MAX_CLASSES:,} classes. For another column, give {option('label')}. "
            f"For a quantity, give {option('task', 'regress')}."
        )
    stands_for = class_values(column, "a label", is_text)
    classes = np.unique(stands_for)
    note = f"The task is to tell {len(classes):,} classes apart."
    if task is None and classes.dtype.kind in "if" and len(classes) > 2:
        note += f" {option('task', 'regress')} takes them as a quantity."
    doubts = _doubts(texts) if classes.dtype.kind == "U" else ()
    return Labels(stands_for[texts.codes], classes, PLAIN_NUMBER, note, doubts)


def _quantity(
    column: TextColumn, task: str | None, given: ColumnType | None
) -> tuple[NDArray[np.float64], ColumnType] | None:
    """The values and their spelling, or None for classes. See docs/reference/data.md."""
    texts = column.texts
    if given is None and task is None and not np.isfinite(texts.values).all():
        if len(texts.array) <= 2 or (kind := guess_kind(column)) not in (
            Kind.NUMBER,
            Kind.DURATION,
        ):
            return None
        if len(texts.array) <= FEW_CLASSES and not texts.matching(r"[\p{Sc}%]").all():
            return None
        given = ColumnType(kind)
    elif given is None:
        is_span = task and np.isnan(texts.values).all() and guess_kind(column) == Kind.DURATION
        given = ColumnType(Kind.DURATION) if is_span else PLAIN_NUMBER
    typed = read_column(column, given, is_new=True)
    values, spelling = typed.values, typed.type
    if not np.isfinite(values).all():
        wrong = np.bincount(texts.codes, ~np.isfinite(values)) > 0
        column.refuse(wrong, "is not a finite number. Correct it, or remove the row.")
    counts = np.unique(values, return_counts=True)[1]
    is_measured = (values % 1).any() or is_currency(spelling.unit) or given.kind != Kind.NUMBER
    if task == "regress" or (is_measured and len(counts) > 2):
        return values, spelling
    is_even = counts.min() > 1 and counts.std() <= _EVEN_SPREAD * counts.mean()
    if len(counts) <= FEW_CLASSES or (is_even and len(counts) <= limits.MAX_CLASSES):
        return None
    if len(counts) > _MANY_VALUES or spelling.unit:
        return values, spelling
    raise InputError(
        f"{column.table.name}: the labels are {len(counts)} different whole numbers, from "
        f"{values.min():.0f} to {values.max():.0f}, which could be classes or a quantity. Give "
        f"{option('task', 'classify')} or {option('task', 'regress')}."
    )


def class_values(column: TextColumn, noun: str, as_text: bool = False) -> NDArray[Any]:
    """What each distinct text stands for: a truth or a number, if all are and none is lost."""
    texts, values = column.texts, column.texts.values
    if not as_text and texts.matching("(?i)^(true|false)$").all():
        return texts.matching("(?i)^true$")
    if not as_text and (np.abs(values) < 2**53).all() and not texts.matching("^0[0-9]+$").any():
        if not len(fractions := values[values % 1 != 0]):
            return values.astype(np.int64)
        if len(np.unique(fractions)) == len(fractions):  # Unlike sections 1.1 and 1.10.
            return values
    return column.names(noun)


def _doubts(texts: Texts) -> tuple[str, ...]:
    """Labels are never merged, but a likely slip is pointed out."""
    notes = []
    if alike := look_alikes(texts.distinct):
        notes.append(f"The labels {listed(alike)} look alike, but count as different classes.")
    if (absent := texts.missing & ~texts.matching("(?i)^none$")).any():
        label = quoted(texts.distinct[absent.argmax()])
        notes.append(f"The label {label} counts as a class, not as a missing value.")
    return tuple(notes)


def look_alikes(texts: Any) -> list[str]:
    """The first texts that differ only in letter case, spacing or a full stop, if there are any."""
    spellings: dict[str, list[str]] = {}
    for text in texts:
        spellings.setdefault(loosely(text).rstrip("."), []).append(text)
    return next((sorted(group) for group in spellings.values() if len(group) > 1), [])


def class_positions(texts: Texts, schema: Schema) -> NDArray[np.intp]:
    """The class that each distinct text names, or -1. 6.0000 is 6, and Yes is yes."""
    assert schema.classes is not None
    shown = texts.distinct
    if schema.classes.dtype.kind in "biuf":
        as_number = np.where(texts.matching("(?i)^true$"), 1, texts.values)
        as_number[texts.matching("(?i)^false$")] = 0
        pairs = zip(shown, as_number, strict=True)
        shown = [label_text(value) if abs(value) < 2**53 else text for text, value in pairs]
    labels = ["01"[bool(c)] for c in schema.classes] if schema.classes.dtype == bool else None
    known = ColumnType(Kind.CATEGORY, tuple(map(clean, labels or schema.labels)))
    return np.array([-1 if code is None else code for code in map(known.code_of, shown)], np.intp)


def matching_labels(
    column: TextColumn, schema: Schema
) -> tuple[NDArray[Any], NDArray[np.bool_], list[str]]:
    """Labels in the type of the training table's, which rows have one, and any that are new."""
    texts, classes = column.texts, schema.classes
    if classes is None:
        known = None if schema.label is None else schema.types.get(schema.label)
        # Labels that came beside the table have no column, and so no stored spelling.
        y = read_column(column, known or PLAIN_NUMBER, schema.label is None, schema.decimal).values
        return y, np.isfinite(y), []
    positions = class_positions(texts, schema)
    is_new = (positions < 0) & ~texts.missing
    values = classes[positions]
    if is_new.any() and classes.dtype.kind not in "biuf":
        values = np.where(is_new, column.names("a label"), values)
    elif is_new.any() and (positions >= 0).any():
        if (words := is_new & (~np.isfinite(texts.values) | (classes.dtype == bool))).any():
            column.refuse(words, f"is unlike the training data's labels: {listed(schema.labels)}.")
        numbers = np.where(is_new, texts.values, values)
        values = (
            numbers if classes.dtype.kind == "f" or (numbers % 1).any() else numbers.astype(int)
        )
    new = sorted(text for text, flag in zip(texts.distinct, is_new, strict=True) if flag)
    has_label = (is_new | (positions >= 0)) & (positions >= 0).any()
    return values[texts.codes], has_label[texts.codes], new
