"""The second look: testing the winner in another way, where the table suggests one.

A random split is right for filling in a period and wrong for forecasting. A column may be known in
advance, or only afterwards. Nothing in the table says which, so a clearly worse figure is reported
beside the first.
"""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dualform.columns.scaling import dense
from dualform.data.dataset import Dataset
from dualform.data.typed import Kind
from dualform.errors import InputError
from dualform.kernels.tables import Indices
from dualform.methods.plan import Plan
from dualform.selection.candidates import Params
from dualform.selection.design import Design
from dualform.selection.drawing import draw_design
from dualform.selection.method import Method
from dualform.selection.runner import LocalRunner
from dualform.selection.tuning import Memory, QuickTuning, run_rounds
from dualform.splits.choice import joined_groups
from dualform.splits.copies import first_rows, repeats_matter
from dualform.splits.entities import entities_of
from dualform.splits.runs import TEST
from dualform.splits.splitters import Forward, Grouped, Splitter
from dualform.study.giveaways import find_giveaways
from dualform.study.outlook import Caution, Outlook
from dualform.study.results import MethodResults
from dualform.study.significance import Resampling
from dualform.study.winner import Figure, figure_of

_ENOUGH_TEST_ROWS, _MOST_RUNS = 600, 3
_MOST_COLUMNS = 2  # Of dates, and of ids.
_MANY_GROUPS = 100
_STANDARD_ERRORS = 2
_LOST_SKILL = 0.05  # Of the way from the first figure to guessing. Less is not worth a word.
_BIRTH = re.compile(r"birth|born|\bdob\b", re.I)


class Look(NamedTuple):
    """Another way to test. `without` are features to leave out."""

    kind: Any
    columns: list[str]
    splitter: Splitter
    without: tuple[int, ...] = ()


def second_look(
    plan: Plan, method: Method, params: Params, outlook: Outlook
) -> tuple[Caution, ...]:
    """`params` is the method's usual choice."""
    if not outlook.beats_guessing or plan.design.is_known_image or plan.context.is_kernel_matrix:
        return ()
    sign, first = outlook.metric.sign, outlook.score

    def is_clearly_worse(figure: Figure) -> bool:
        chance = _STANDARD_ERRORS * math.sqrt(outlook.variance + figure.variance)
        return sign * (first - figure.value) > max(
            chance, _LOST_SKILL * abs(first - outlook.guessing)
        )

    cautions, as_chosen = [], replace(method, candidates=[params], starts=())
    for look in looks_at(plan):
        # There may be too few dates or codes to split by. The first test has given its warnings.
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            design, units = _design_for(plan, look)
            figure = _figure(plan, design, units, as_chosen)
            if look.kind == "leak" and is_clearly_worse(figure) and len(method.candidates) > 1:
                # The other columns may need other parameters.
                figure = _figure(plan, design, units, method)
            if is_clearly_worse(figure):
                cautions += [Caution(look.kind, column, figure.value) for column in look.columns]
    return tuple(sorted(cautions, key=lambda caution: sign * caution.score))


def looks_at(plan: Plan) -> Iterator[Look]:
    """The tests that the table suggests. A given test set, or time, settles how to split."""
    dataset, splitter = plan.dataset, plan.splitter
    if features := _giveaways(plan.design):
        yield Look("leak", [_name(dataset, each) for each in features], splitter, (*features,))
    if plan.test is not None or isinstance(splitter, Forward):
        return
    groups = splitter.groups if isinstance(splitter, Grouped) else None
    for feature, times in _dates(dataset):
        yield Look("drift", [_name(dataset, feature)], Forward(splitter.strata, times, groups))
    ids = [
        each
        for each in dataset.code_columns
        if each.is_named_like_id and each.name != splitter.column and not dataset.is_ungrouped
    ]
    ids = [each for each in ids if repeats_matter(each.codes, splitter.strata)]
    for each in sorted(ids, key=lambda each: -each.codes.max())[:_MOST_COLUMNS]:
        unseen = Grouped(splitter.strata, joined_groups(entities_of(each), groups))
        yield Look("entity", [each.name], unseen)


def _giveaways(design: Design) -> list[int]:
    """Among training rows. Within a group any column can seem to tell, so one row of each does."""
    rows = design.first_training_set()
    if isinstance(design.splitter, Grouped):
        firsts = first_rows(design.splitter.groups[rows])
        rows = rows[firsts] if len(firsts) >= _MANY_GROUPS else rows
    random = np.random.default_rng(design.settings.seed)
    return find_giveaways(design.features[rows], design.answers[rows], random)


def _dates(dataset: Dataset) -> list[tuple[int, Any]]:
    """The dates that may say when a row arose, the most recent first. A gap counts as the past."""
    found = []
    for feature, kind in dataset.features.kinds.items():
        if kind == Kind.DATE and not _BIRTH.search(_name(dataset, feature).replace("_", " ")):
            times = dense(dataset.X[:, [feature]])[:, 0]
            if np.isnan(times).mean() < 0.5:
                found.append((feature, np.where(np.isnan(times), np.nanmin(times), times)))
    return sorted(found, key=lambda each: -each[1].mean())[:_MOST_COLUMNS]


def _design_for(plan: Plan, look: Look) -> tuple[Design, Indices]:
    """With each row's unit. Inside a training set all stays as in the first test."""
    usual, sources = plan.design, [plan.dataset, plan.test]
    share = None if plan.test else usual.settings.test_size or 0.2
    runs = min(math.ceil(_ENOUGH_TEST_ROWS / (len(usual) * (share or 1))), _MOST_RUNS)
    runs = 1 if look.kind == "drift" or plan.test else runs
    if usual.has_test and isinstance(plan.splitter, Forward):
        runs = usual.settings.runs  # Other steps would be other periods.
    frame = usual.frame
    if look.without:
        sources = [
            own and replace(own, features=own.features.without(look.without)) for own in sources
        ]
        if frame is not None:  # A user's pipeline may name the columns, so they are made constant.
            first_row = frame.iloc[[0] * len(frame)]
            frame = frame.assign(**{j: first_row[j].array for j in look.columns if j in frame})
    settings = replace(usual.settings, runs=runs, test_size=share)
    design = draw_design(*sources, look.splitter, settings)  # type: ignore[call-arg,arg-type]
    # Without drift, rows of one time are as independent as any. So blocks of time are no units.
    units = None if plan.test else getattr(design.splitter, "groups", None)
    units = np.arange(len(design)) if units is None else units
    return replace(design, splitter=usual.splitter, target=usual.target, frame=frame), units


def _figure(plan: Plan, design: Design, units: Indices, method: Method) -> Figure:
    tuning = QuickTuning(design, method, store := Memory())
    run_rounds([tuning], LocalRunner(design, plan.resources), store, lambda *done: None)
    splits = design.splits
    rows = {"labels": design.answers, "splits": splits.marks, "is_trained": splits.is_trained}
    results = MethodResults(method.name, {}, tuning.arrays(), rows, design.target, design.metric)
    resampling = Resampling([units[marks == TEST] for marks in splits.marks])
    return figure_of(results.tested, design.metric, resampling)


def _name(dataset: Dataset, feature: int) -> str:
    return dataset.schema.name_of(int(dataset.schema.features[feature]))
