"""Which column holds the labels, if no setting says. docs/reference/data.md states the rule."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dualform.data.cells import Texts
from dualform.data.dates import DATE
from dualform.data.labels import FEW_CLASSES
from dualform.data.spelling import name_key
from dualform.data.table import Table
from dualform.errors import InputError
from dualform.text import joined, listed, option

_SETTLING_NAMES = ("label", "target")
SURE_NAMES = (*_SETTLING_NAMES, "labels", "class", "classlabel")
_LIKELY_NAMES = ("y", "outcome", "diagnosis", "species", "digit", "survived")
_OUTCOME = "churn|exited|attrition|default|fraud|target|label|class|outcome|response"
_WHOLE_OUTCOME = re.compile(
    rf"(is|has|did)?({_OUTCOME}|churned|defaulted|fraudulent|survived|died|diagnosis|spam|converted"
    r"|purchased|approved|readmitted|cancell?ed|clicked)"
)
_QUANTITY = re.compile(r"y|outcome|response|.*(price|cost|charges|sales|revenue|profit|salary)")
_SAMPLE_ROWS = 2000


class Candidate(NamedTuple):
    """A column that looks like classes: it holds text or whole numbers, which repeat."""

    column: int
    is_text: bool
    values: int
    varies: bool  # Its values repeat, and are not one with a few strays, as in a corner pixel.


def choose_label(table: Table, columns: Sequence[int], task: str | None) -> tuple[int, str]:
    """The label column among these, and the reason. A doubt raises InputError."""
    keys = {j: name_key(table.names[j]) if table.names else "" for j in columns}
    if settling := [j for j in columns if keys[j] in _SETTLING_NAMES]:
        candidates, reason = settling, "because of its name"
    elif task == "regress":
        named = [j for j in columns if _QUANTITY.fullmatch(keys[j]) and _is_quantity(table, j)]
        reason = "because of its name" if named else "since it is the last"
        candidates = named or [columns[-1]]
    else:
        candidates, reason = _usual_candidates(table, keys, task)
        outcomes = (j for j in columns if _WHOLE_OUTCOME.fullmatch(keys[j]))
        candidates += [j for j in outcomes if j not in candidates and _candidate(table, j)]
        if not reason and candidates:  # A name alone is a doubt, and the last column its rival.
            candidates = list(dict.fromkeys([*candidates, columns[-1]]))
    if len(candidates) == 1:
        return candidates[0], reason or "because of its name"
    if not candidates:
        known = f" Its columns are {listed(table.names, 40)}." if table.names else ""
        raise InputError(
            f"{table.name}: neither its first column nor its last looks like classes. Name the "
            f"labels' column with {option('label')}, as in {table.setting('label', columns[-1])}."
            f"{known}"
        )
    raise InputError(
        f"{table.name}: the labels could be {joined(map(table.title, candidates), 'or')}. Say "
        f"which: {joined((table.setting('label', j) for j in candidates), 'or')}."
    )


def _usual_candidates(
    table: Table, keys: dict[int, str], task: str | None
) -> tuple[list[int], str]:
    """The column that its name or its place speaks for, then any rival, and the reason."""
    named, columns = {key: j for j, key in keys.items()}, list(keys)
    for name in SURE_NAMES + _LIKELY_NAMES:
        if name in named and (name in SURE_NAMES or _candidate(table, named[name])):
            return [named[name]], "because of its name"
    after_id = len(columns) > 2 and _is_unique(table, columns[0])
    first, last = _candidate(table, columns[after_id]), _candidate(table, columns[-1])
    end = columns[-1]
    ends_in_quantity = task is None and _is_quantity(table, end)
    ends_in_price = ends_in_quantity and _QUANTITY.fullmatch(keys[end]) is not None
    if first and last and 1 not in (first.values, last.values):
        best, other = _better_end(table, first, last, columns[-2])
        is_rival = other.varies and (best is first or other.is_text or other.values <= FEW_CLASSES)
        if _is_outcome(keys[best.column]) and not _is_outcome(keys[other.column]):
            is_rival = False
        reason = f"which looks more like classes than {table.title(other.column)} does"
        return [best.column, other.column] if is_rival else [best.column], reason
    only = max(filter(None, (last, first)), key=lambda each: each.values > 1, default=None)
    if only is None:
        return ([end], "because of its name") if ends_in_price else ([], "")
    if only is last:
        return [end], "since it is the last" if ends_in_quantity else "which looks like classes"
    # An age or a number of rooms may come first in a table that ends in a quantity.
    is_count = table.names is not None and not only.is_text and only.values > FEW_CLASSES
    is_rival = ends_in_price or (ends_in_quantity and is_count)
    return [only.column, end] if is_rival else [only.column], "which looks like classes"


def _is_outcome(key: str) -> bool:
    return bool(re.search(_OUTCOME, key) or _WHOLE_OUTCOME.fullmatch(key))


def _better_end(
    table: Table, first: Candidate, last: Candidate, before_last: int
) -> tuple[Candidate, Candidate]:
    if last.is_text:
        first_wins = first.is_text and first.values == 2 < last.values and not table.names
    elif first.is_text:
        before = _candidate(table, before_last)
        ends_in_flags = first.values > FEW_CLASSES / 2 and before and before.values <= 2
        first_wins = bool(last.values > 2 or ends_in_flags)
    else:
        first_wins = (not first.varies, first.values) < (not last.varies, last.values)
    return (first, last) if first_wins else (last, first)


def _sample(table: Table, column: int) -> Texts:
    height = table.cells.shape[0]
    rows = np.linspace(0, height - 1, min(height, _SAMPLE_ROWS)).astype(np.intp)
    return table.cells.texts(column, rows)


def _is_unique(table: Table, column: int) -> bool:
    texts = _sample(table, column)
    values = texts.values
    return len(values) > 0.9 * len(texts.codes) > 9 and not (values > np.floor(values)).any()


def _is_quantity(table: Table, column: int) -> bool:
    texts = _sample(table, column)
    is_numeric = texts.matching("[0-9]")[~texts.missing].all()
    return bool(is_numeric) and len(texts.array) > min(FEW_CLASSES, len(texts.codes) / 2)


def _candidate(table: Table, column: int) -> Candidate | None:
    texts = _sample(table, column)
    counts, rows = texts.counts, len(texts.codes)
    numbers = texts.values[np.isfinite(texts.values)]
    words = (np.isnan(texts.values) & ~texts.missing).sum()
    most = rows if words and rows < 10 else max(2, rows * 2 // 3)
    is_date = len(counts) > FEW_CLASSES and texts.matching(DATE).any()
    if (numbers % 1).any() or len(counts) > most or is_date:
        return None
    strays = len(counts) > 2 and counts.min() <= 2 and counts.max() >= 0.8 * rows
    strays |= not words and len(counts) == rows
    is_text = words > len(numbers) or column in table.declared
    return Candidate(column, bool(is_text), len(counts), not strays)
