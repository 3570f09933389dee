"""The way from a user's arguments to work that can start, for studies and `train` alike."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from dualform.data.dataset import Dataset
from dualform.data.loading import read_labelled
from dualform.data.matching import load_matching
from dualform.data.reading import Reading
from dualform.errors import InputError
from dualform.methods.frames import frame_of
from dualform.methods.images import image_shape_of
from dualform.methods.presets import default_methods, methods_that_finish, quicker_choices
from dualform.methods.recipe import Context
from dualform.methods.requests import Request, build_method, requests_of
from dualform.resources import Resources, Workers, default_budget, granted, limited_to, parse_size
from dualform.selection.budget import budget_for_fits
from dualform.selection.design import Design
from dualform.selection.drawing import (
    design_warnings,
    draw_design,
    rare_class_warnings,
    require_measurable,
)
from dualform.selection.estimate import seconds_of
from dualform.selection.fits import Form
from dualform.selection.method import Method
from dualform.selection.progress import announce, progress_of, wait_text
from dualform.selection.records import Advance, Unit
from dualform.selection.runner import LocalRunner, Runner
from dualform.selection.settings import Settings
from dualform.splits.choice import choose_splitter, given_rules
from dualform.splits.splitters import Splitter
from dualform.targets.target import Classes, Quantity
from dualform.text import counted, joined, listed, option


@dataclass(frozen=True)
class Order:
    """What a user asked for. `run_study` documents the fields.

    `job` is "study", "compare" or "train". It chooses the default methods.
    """

    job: str
    data: Any
    y: Any
    groups: Any
    reading: Reading
    methods: Any = None
    test: Any = None
    image_shape: Any = None
    n_jobs: int | None = None
    memory: str | None = None
    scheduler: Any = None
    progress: bool = False

    @classmethod
    def of(cls, job: str, asked: dict[str, Any]) -> Self:
        """From the arguments of `run_study` or `train`, by name."""
        if unknown := asked["reading"].keys() - {each.name for each in fields(Reading)}:
            raise TypeError(f"{job}() got an unexpected keyword argument {min(unknown)!r}")
        asked = asked | {"job": job, "reading": Reading(**asked["reading"])}
        return cls(**{each.name: asked[each.name] for each in fields(cls) if each.name in asked})

    def read(self) -> Dataset:
        """A user's own estimators say what the task is."""
        reading = self.reading
        estimators = [r.estimator for r in self.requests or () if r.estimator is not None]
        if estimators and reading.task is None and not isinstance(self.data, Dataset):
            reading = replace(
                reading, task=(Classes if is_classifier(estimators[0]) else Quantity).task
            )
        with limited_to(Workers(self.n_jobs).count):
            dataset = read_labelled(self.data, self.y, self.groups, reading)
        self.announce(dataset.notes)
        return dataset

    def announce(self, sentences: Iterable[str]) -> None:
        for sentence in sentences if self.progress else ():
            announce(sentence)

    @property
    def requests(self) -> list[Request] | None:
        return None if self.methods is None else requests_of(self.methods)


@dataclass(frozen=True)
class Plan:
    """A table that is read and split, and the methods to run on it.

    Attributes:
        splitter: Of all the rows of `dataset`, of which the design may have only some.
        split_reasons: Why the rows are not split at random, in sentences.
        decisions: What was decided about the job unasked, such as some of those.
        budget: The bytes for fits, or None to leave that to a cluster's workers.
    """

    order: Order
    dataset: Dataset
    test: Dataset | None
    context: Context
    methods: list[Method]
    splitter: Splitter
    split_reasons: tuple[str, ...]
    decisions: tuple[str, ...]
    warnings: tuple[str, ...]
    budget: int | None

    @property
    def design(self) -> Design:
        return self.context.design

    @property
    def resources(self) -> Resources:
        return Resources(Workers(self.order.n_jobs), self.budget or default_budget())

    @property
    def notes(self) -> tuple[str, ...]:
        return (
            *self.dataset.notes,
            *(self.test.notes if self.test else ()),
            *dict.fromkeys(self.split_reasons + self.decisions),
        )

    @property
    def preparation(self) -> list[str]:
        """What is done to the features, a sentence each."""
        takers = [method.name for method in self.methods if method.form == Form.FRAME]
        is_used = any(method.form not in (Form.FRAME, Form.TYPED) for method in self.methods)
        sentences = self.design.encoder.describe() if is_used else []
        return sentences + (
            [f"The data frame was given as it is to {joined(takers)}."] if takers else []
        )

    @contextmanager
    def runner(self) -> Iterator[Runner]:
        if self.order.scheduler is None:
            yield LocalRunner(self.design, self.resources)
        else:
            from dualform.selection.cluster import connected

            with connected(self.order.scheduler, self.design, self.budget) as cluster:
                yield cluster

    @contextmanager
    def progress(self, units: Sequence[Unit], runner: Runner, flag: str) -> Iterator[Advance]:
        """If the user wants it, say how long these units will take, and show how far they are."""
        expected = (
            seconds_of(self.design, units, runner.machines()) if self.order.progress else None
        )
        if expected:
            names = [method.name for method in self.methods]
            announce(wait_text(expected, quicker_choices(self.design, names, flag)))
        with progress_of(units, expected, self.order.progress) as advance:
            yield advance


def plan_of(order: Order, dataset: Dataset, settings: Settings, has_folds: bool = True) -> Plan:
    requests, doubts = order.requests, []
    budget = None if order.memory is None else granted(parse_size(str(order.memory)))
    budget = budget or (default_budget() if order.scheduler is None else None)
    is_kernel_matrix = bool(requests and requests[0].takes_kernel_matrix)
    if is_kernel_matrix:
        settings = _for_kernel_matrix(settings, dataset, order.test is not None)
    if dataset.schema.task == Classes.task:
        doubts += rare_class_warnings(dataset, settings.folds * has_folds, order.job != "study")
        strata = np.unique(dataset.y, return_inverse=True)[1]
    else:
        _require_a_quantity(dataset, settings)
        strata = Quantity().strata(dataset.y)
    detects = not dataset.is_ungrouped and not is_kernel_matrix
    rules = given_rules(dataset)
    dataset, splitter, found = choose_splitter(
        dataset, strata * settings.stratify, detects, settings.seed
    )
    test, reasons = None, (*rules, *found)
    if order.test is not None:
        with limited_to(Workers(order.n_jobs).count):
            test = _with_known_classes(
                load_matching(order.test, dataset, order.reading), dataset, doubts
            )
    order.announce((*reasons, *(test.notes if test else ())))
    design = draw_design(dataset, test, splitter, settings, has_folds)
    shape = None if is_kernel_matrix else image_shape_of(dataset, design, order.image_shape)
    frame = None
    if any(request.estimator is not None for request in requests or ()):
        frame = frame_of([order.data, *[order.test] * (test is not None)], dataset, design)
    design = replace(design, frame=frame, is_known_image=shape is not None)
    changes: list[str] = []
    if requests is None:
        names = default_methods(order.job, design.target.task)
        if order.job == "compare":
            names, changes = methods_that_finish(names, design)
        requests = requests_of(names)
    order.announce(changes)
    context = Context(design, shape, is_kernel_matrix)
    methods = [build_method(request, context, budget) for request in requests]
    if not settings.impute and any(method.form != Form.FRAME for method in methods):
        for source in filter(None, (dataset, test)):
            source.refuse_missing(f"give {option('impute', True)}")
    if has_folds:
        require_measurable(design, max(len(method.candidates) for method in methods))
        budget = budget and budget_for_fits(design, methods, budget, order.memory is not None)
    doubts += [*design_warnings(design), *dataset.warnings, *(test.warnings if test else ())]
    said = reasons, (*found, *changes), (*doubts,)
    return Plan(order, dataset, test, context, methods, splitter, *said, budget)


def default_metric(dataset: Dataset) -> str:
    """Of `study` and `train`. Only `compare` suits its metric to the classes' sizes."""
    classes = dataset.schema.classes
    return (Quantity() if classes is None else Classes(classes)).metric().name


def _require_a_quantity(dataset: Dataset, settings: Settings) -> None:
    if settings.per_class is not None:
        raise InputError(f"{option('per_class')} needs classes, and the labels are a quantity.")
    if not np.ptp(dataset.y):
        raise InputError(
            f"{dataset.name} has one value for all its labels, so there is nothing to learn."
        )


def _with_known_classes(test: Dataset, dataset: Dataset, doubts: list[str]) -> Dataset:
    """A third class among the test rows would change what the metrics of two classes mean."""
    classes = dataset.schema.classes
    if classes is None or len(classes) != 2 or (is_known := np.isin(test.y, classes)).all():
        return test
    labels = listed(np.unique(test.y[~is_known]).tolist())
    if not is_known.any():
        raise InputError(f"The labels of {test.name} are {labels}, which no training row has.")
    doubts.append(
        f"Left out {counted(int((~is_known).sum()), 'test row')} labelled {labels}: "
        "no training row has such a label."
    )
    rows = np.flatnonzero(is_known)
    return replace(
        test,
        features=test.features[rows],
        y=test.y[rows].astype(dataset.y.dtype),
        ids=None if test.ids is None else test.ids[rows],
        lines=None if test.lines is None else test.lines[rows],
        source_rows=rows if test.source_rows is None else test.source_rows[rows],
    )


def _for_kernel_matrix(settings: Settings, dataset: Dataset, has_test: bool) -> Settings:
    """The cells of a precomputed kernel matrix must not change."""
    if dataset.X.shape[0] != dataset.X.shape[1]:
        raise InputError(f"A precomputed kernel matrix must be square, not {dataset.X.shape}.")
    if has_test or settings.per_class or settings.scale == "standard":
        raise InputError("test, per_class and scale do not apply to a kernel matrix.")
    return replace(settings, scale="none", impute=False)
