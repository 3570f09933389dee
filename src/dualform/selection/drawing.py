"""From a labelled table to a design. Whatever can be refused before training is refused here."""

from dataclasses import replace
from typing import Any

import numpy as np

from dualform.data.dataset import Dataset
from dualform.data.spelling import label_text
from dualform.errors import InputError
from dualform.kernels.tables import Indices
from dualform.selection.design import Design
from dualform.selection.settings import Settings
from dualform.splits.runs import TEST, Splits
from dualform.splits.sampling import draw_at_shares, draw_per_class
from dualform.splits.splitters import Splitter
from dualform.targets.metrics import AUC, ERROR, F1
from dualform.targets.target import Classes, Quantity, Target
from dualform.text import counted, listed, option, quoted

MAX_PREDICTIONS = 500_000_000  # Of one method: candidates × runs × rows.
_RARE_SHARE = 0.25  # Of the rows, at most, in classes that are too small for every fold.


def draw_design(
    dataset: Dataset,
    test: Dataset | None,
    splitter: Splitter,
    settings: Settings,
    has_folds: bool = True,
) -> Design:
    """`splitter` is of all the rows of `dataset`."""
    features, labels, ids = dataset.features, dataset.y, dataset.ids
    rows, numbers = np.arange(len(labels)), _row_numbers(dataset)
    thinning: dict[str, Any] = {}
    if (most := settings.per_class) is not None:
        codes = np.unique(labels, return_inverse=True)[1]
        share = most / np.bincount(codes).min() / (1 - (settings.test_size or 0))
        rows = draw_at_shares(codes, share, settings.seed)
        features, labels, splitter, codes = (
            features[rows],
            labels[rows],
            splitter.take(rows),
            codes[rows],
        )
        thinning["trained_among"] = lambda own: own[draw_per_class(codes[own], most, settings.seed)]
        ids, numbers = None if ids is None else ids[rows], numbers[rows]
    if test is not None:
        features, labels = features.stacked(test.features), np.concatenate([labels, test.y])
        numbers = np.concatenate([numbers, _row_numbers(dataset)[-1] + 1 + _row_numbers(test)])
        unnamed = [f"test row {row} (from 0)" for row in _row_numbers(test)]
        ids = (
            None
            if ids is None
            else np.concatenate([ids, unnamed if test.ids is None else test.ids])
        )
    require_storable(settings.runs * len(labels))
    given_test = len(labels) - len(rows)
    counts = (
        settings.runs,
        settings.folds * has_folds,
        settings.test_size,
        settings.seed,
        given_test,
    )
    splits = Splits.draw(splitter, *counts, **thinning)
    untested = splits.is_trained[0] | (splits.marks[0] >= 0)
    target: Target
    if dataset.schema.task == Quantity.task:
        target = Quantity.of(labels[untested])
    else:
        classes = np.unique(labels)
        target = Classes.of(classes, classes.searchsorted(labels[untested]))
    answers = target.encode(labels)
    design = Design(features, answers, target, splitter, splits, settings, numbers, given_test, ids)
    _require_something_to_learn(design)
    metric = target.metric(settings.metric)
    if settings.metric is None:
        metric = target.suitable_metric(answers[untested])
        if metric.name == AUC.name and not given_test and not tests_two_classes(design):
            metric = F1  # The rare class has too few rows for every test set to get one.
    return replace(design, settings=replace(settings, metric=metric.name))


def _row_numbers(dataset: Dataset) -> Indices:
    return np.arange(len(dataset.y)) if dataset.source_rows is None else dataset.source_rows


def tests_two_classes(design: Design) -> bool:
    """Whether no run's test rows are all alike."""
    return all(len(np.unique(design.answers[own == TEST])) != 1 for own in design.splits.marks)


def design_warnings(design: Design) -> list[str]:
    """Without the rare class, F1 is 0 for any method, and ignoring that class costs nothing."""
    if not design.n_classes or design.metric.name == ERROR.name or tests_two_classes(design):
        return []
    return [
        f"A test set holds only one class, so the test {design.metric.title} is misleading. "
        "Every test set needs rows of the rare class."
    ]


def rare_class_warnings(dataset: Dataset, folds: int, are_allowed: bool) -> list[str]:
    """Classes with fewer rows than folds are refused, unless they are allowed and hold few rows."""
    classes, sizes = np.unique(dataset.y, return_counts=True)
    if len(classes) < 2:
        raise InputError(
            f"{dataset.name} has only one class, {quoted(label_text(classes[0]))}, and learning "
            f"needs two. If the labels are in another column, give {option('label')}."
        )
    if not len(small := np.flatnonzero(sizes < folds)):
        return []
    first, *others = rare = [label_text(label) for label in classes[small]]
    if are_allowed and sizes[small].sum() <= _RARE_SHARE * sizes.sum():
        return [f"Fewer than {folds} rows are labelled {listed(rare)}: too few to learn or test."]
    also = f" So do {listed(others)}." if others else ""
    lower = f", or give {option('folds', int(sizes.min()))}" if sizes.min() > 1 else ""
    other = f" For a quantity, give {option('task', 'regress')}." * (classes.dtype.kind in "iuf")
    raise InputError(
        f"{dataset.name}: the class {quoted(first)} has {counted(int(sizes[small[0]]), 'row')}, "
        f"fewer than the {folds} folds.{also} Merge or remove such classes{lower}.{other}"
    )


def require_storable(predictions: int) -> None:
    if predictions > MAX_PREDICTIONS:
        raise InputError(
            f"One method would make {predictions:,} predictions or more (grid × runs × rows), "
            f"and the limit is {MAX_PREDICTIONS:,}. Lower {option('runs')}, or use "
            f"{option('per_class')}."
        )


def require_measurable(design: Design, candidates: int) -> None:
    """Refuse a metric that these splits leave undefined, or that needs too many scores."""
    require_storable(design.splits.marks.size * candidates)
    metric, settings = design.metric, design.settings
    if metric.name == AUC.name and not tests_two_classes(design):
        can_stratify = not design.given_test and not settings.stratify
        remedy = option("stratify", True) if can_stratify else "more test rows"
        raise InputError(
            f"A test set holds only one class, and the AUC needs two. Give {remedy}, or another "
            f"{option('metric')}."
        )
    scores = max(2 * candidates, settings.runs) * len(design) * design.target.score_columns
    if metric.needs_scores and scores > MAX_PREDICTIONS:
        raise InputError(
            f"The {metric.title} of {design.n_classes:,} classes on so many rows needs too many "
            f"scores. Give another {option('metric')}, or use fewer rows, runs or candidates."
        )


def _require_something_to_learn(design: Design) -> None:
    splits, splitter = design.splits, design.splitter
    for run, number in np.ndindex(splits.bits.shape[:2]) if design.n_classes else ():
        present = design.answers[splits.training(run, number)]
        if len(present) and present.min() < present.max():
            continue
        absent = np.setdiff1d(np.arange(design.n_classes), present)[0]
        remedy = f"Lower {option('test_size')}, or add rows."
        if splitter.column:
            undo = f"{option('group', 'none')}, or no {option('time')}"
            remedy = (
                f"The split follows {quoted(splitter.column)}. To split at random, give {undo}."
            )
        elif not design.settings.stratify:
            remedy = f"Give {option('stratify', True)}."
        raise InputError(
            f"A split left no row of the class {quoted(label_text(design.target.classes[absent]))} "
            f"to train on, and so only one class. {remedy}"
        )
