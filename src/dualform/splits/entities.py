"""Finding the column that says whose row each row is, such as a customer's or a patient's."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from dualform.data.dataset import CodeColumn, Dataset
from dualform.kernels.tables import Indices
from dualform.splits.copies import each_alone, first_rows, repeats_matter

_FEWEST_IDS, _FEWEST_CODES = 10, 16  # Codes count as if they were of equal size.
_COMMON_CODE = 0.2  # A code with this share of the rows, such as "guest", is nobody in particular.
# How much an entity's rows may disagree, beside shuffled answers. Squared differences shrink
# faster than counts do, and a town may well explain four fifths of a price's variance.
_MOST_DISAGREEMENT = {"classify": 0.2, "regress": 0.1}
_LEAST_EVIDENCE = 8  # Shuffled answers must be expected to disagree in so many rows.


def find_entity(dataset: Dataset, strata: Indices, copies: Indices | None) -> CodeColumn | None:
    """The given id if it repeats, or else the codes whose rows agree most, if they nearly all do.

    A name alone is not enough: a shop or a manager is a fair feature, and comes again.
    """
    candidates = list(filter(_has_many_codes, dataset.code_columns))
    for column in candidates:
        if column.is_id and repeats_matter(column.codes, strata):
            return column
    if not candidates:
        return None
    # Copies agree whatever their codes, so each set counts once.
    rows = slice(None) if copies is None else first_rows(copies)
    is_quantity = dataset.schema.task == "regress"
    answers = rankdata(dataset.y[rows]) if is_quantity else _positions(dataset.y[rows])
    found: list[tuple[Any, ...]] = []
    for column in candidates:
        codes = entities_of(column)[rows]
        share = disagreement(codes, answers)
        if share < _MOST_DISAGREEMENT[dataset.schema.task] and repeats_matter(codes, strata[rows]):
            is_code = _is_id(column) or column.feature in dataset.features.kinds
            if is_code or not _is_amount(column.codes[rows], answers):
                found.append((not _is_id(column), round(share, 1), codes.max(), len(found), column))
    return min(found)[-1] if found else None


def entities_of(column: CodeColumn) -> Indices:
    """Each row's entity, from 0."""
    sizes = np.bincount(column.codes)
    return each_alone(column.codes, sizes[column.codes] > _COMMON_CODE * len(column.codes))


def disagreement(codes: Indices, answers: Any) -> float:
    """How much a row differs from the others of its code, over what shuffled answers would.

    Classes, which are integers, differ or do not. Quantities differ by their squared distance.
    """
    is_shared = np.bincount(codes)[codes] > 1
    codes, answers = codes[is_shared], answers[is_shared]
    if not len(codes) or not (shuffled := _differences(np.zeros_like(codes), answers)):
        return 1.0
    in_rows = shuffled if answers.dtype.kind == "i" else len(codes) / 2
    if in_rows * (1 - len(first_rows(codes)) / len(codes)) < _LEAST_EVIDENCE:
        return 1.0
    return _differences(codes, answers) / shuffled


def _differences(codes: Indices, answers: Any) -> float:
    """The sum over the rows of each one's mean difference from the others of its code."""
    sizes = np.bincount(codes)
    if answers.dtype.kind == "i":
        classes = answers.max() + 1
        cells, counts = np.unique(codes * classes + answers, return_counts=True)
        pairs = sizes**2 - np.bincount(cells // classes, counts**2, len(sizes))
    else:
        means = np.bincount(codes, answers) / np.maximum(sizes, 1)
        pairs = 2 * sizes * np.bincount(codes, (answers - means[codes]) ** 2)
    return float((pairs / np.maximum(sizes - 1, 1)).sum())


def _is_amount(codes: Indices, answers: Any) -> bool:
    """Whether most values are alone, or neighbouring values agree too, as ages do and ids don't."""
    in_order = answers[first_rows(codes)]
    if len(in_order) > 0.6 * len(codes):
        return True
    pairs = np.column_stack([in_order[:-1], in_order[1:]]).ravel()
    places = np.arange(len(pairs))
    return _differences(places // 2, pairs) < 0.6 * _differences(0 * places, pairs)


def _has_many_codes(column: CodeColumn) -> bool:
    """An amount that is mostly 0 may have many values, but they do not share out the rows."""
    shares = np.bincount(column.codes) / len(column.codes)
    return (
        len(shares) >= _FEWEST_IDS if _is_id(column) else float(shares @ shares) < 1 / _FEWEST_CODES
    )


def _is_id(column: CodeColumn) -> bool:
    return column.is_id or column.is_named_like_id or column.feature is None


def _positions(labels: Any) -> Indices:
    return np.unique(labels, return_inverse=True)[1]
