"""Runs units of work on this machine, giving each fit the rows in the form that it takes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from dualform.data.limits import dense
from dualform.kernels.tables import Indices, Table
from dualform.learners.base import Targets
from dualform.resources import Resources
from dualform.selection.design import Design, RunFold
from dualform.selection.execute import Executor, grouped
from dualform.selection.fits import Fit, Form, View
from dualform.selection.records import GRID, Advance, Finish, Recorder, Unit


class Machines(NamedTuple):
    """Where a job runs: on so many machines, each with these resources."""

    number: int
    each: Resources


class Runner(Protocol):
    """This machine's threads, or a cluster."""

    def run(self, units: Sequence[Unit], finish: Finish, advance: Advance) -> None:
        """Call `finish` for each unit as it ends, and `advance` with the fits done meanwhile."""

    def describe(self, units: Sequence[Unit]) -> str: ...

    def machines(self) -> Machines: ...

    def release(self) -> None:
        """Free the matrices that were kept for further units."""


class LocalRunner:
    """If no fit changes the features, all fits share one view. Otherwise each fold has its own."""

    def __init__(self, design: Design, resources: Resources) -> None:
        self._design, rows = design, np.arange(len(design))
        self._resources = resources
        self.release()
        folds = design.splits.sizes.size
        self._shared = View(partial(_shared_table, design), len(rows), folds=folds)
        self._unprepared = {
            Form.TYPED: View(lambda: (design.features, rows), len(rows), may_hold=False),
            Form.FRAME: View(lambda: (_FrameRows(design.frame), rows), len(rows), may_hold=False),
            Form.KERNEL_MATRIX: View(lambda: (design.features.values, rows), len(rows)),
        }

    def run(self, units: Sequence[Unit], finish: Finish, advance: Advance) -> None:
        fits, recorder = self._fits(units), Recorder(self._design, finish, advance)
        # A view that all runs share needs all of the threads, and so has a turn of its own.
        shared = self._shared, *self._unprepared.values()
        for part in grouped(fits, lambda fit: fit.view in shared and fit.view).values():
            self._executor.run(part, lambda fit, result: recorder.add(*fits[fit], result))

    def describe(self, units: Sequence[Unit]) -> str:
        return self._executor.describe(list(self._fits(units)))

    def machines(self) -> Machines:
        return Machines(1, self._resources)

    def release(self) -> None:
        targets = Targets(self._design.answers, self._design.target.classes)
        self._executor = Executor(targets, self._resources)

    def _fits(self, units: Sequence[Unit]) -> dict[Fit, tuple[Unit, RunFold]]:
        fold_view, fits = cache(self._fold_view), {}
        # Run by run, so that a method that holds Python's lock works beside one that does not.
        by_run = sorted(units, key=lambda unit: unit.run)
        for unit in units if self._design.shares_one_matrix else by_run:
            for number in reversed(unit.numbers):  # The final fit is the longest.
                scores_all = unit.stage == GRID and number == self._design.splits.final
                fold = RunFold(self._design, unit.run, number, scores_all)
                fits[Fit(unit.team, fold, self._view(unit.team.form, fold, fold_view))] = unit, fold
        return fits

    def _view(self, form: Form, fold: RunFold, fold_view: Callable[[RunFold, Form], View]) -> View:
        if form in self._unprepared:
            is_one_of_many = self._design.splits.runs > self._resources.workers.count
            return replace(self._unprepared[form]) if is_one_of_many else self._unprepared[form]
        if form == Form.DENSE and not self._design.is_sparse:
            form = Form.ENCODED
        if self._design.shares_one_matrix and form != Form.DENSE:
            return self._shared
        return fold_view(fold, form)

    def _fold_view(self, fold: RunFold, form: Form) -> View:
        design = self._design

        def prepare() -> tuple[Table, Indices]:
            training = fold.training
            order = _class_order(design, training)
            others = np.setdiff1d(fold.queries, training, assume_unique=True)
            layout = np.concatenate([training[order], others])
            if design.shares_one_table:
                table = design.features.values[layout]
            else:
                encoder = design.new_encoder(of_pixels=form == Form.PIXELS)
                given = design.features[training], design.answers[training]
                parts = [encoder.fit_transform(*given, splitter=fold.splitter)[order]]
                parts += [encoder.transform(design.features[others])] if len(others) else []
                table = (
                    sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.vstack(parts)
                )
            if form == Form.DENSE and sparse.issparse(table):
                table = dense(table, "The encoded table")
            return table, _places(layout, len(design))

        trained, queries = len(fold.training), len(fold.queries)
        size = queries if fold.scores_all else trained + queries
        return View(prepare, size, may_hold=not design.is_mostly_queries or 2 * trained >= size)


class _FrameRows:
    """A data frame that is indexed by row positions, as an array is."""

    def __init__(self, frame: Any) -> None:
        self._frame, self.shape = frame, frame.shape

    def __getitem__(self, rows: Any) -> Any:
        return self._frame.iloc[rows]


def _shared_table(design: Design) -> tuple[Table, Indices]:
    layout = np.arange(len(design))
    layout[: len(design.splitter)] = _class_order(design, layout[: len(design.splitter)])
    return design.features.values[layout], _places(layout, len(design))


def _class_order(design: Design, rows: Indices) -> Indices:
    """An order of these rows in which a class's kernel values adjoin."""
    return (
        np.argsort(design.answers[rows], kind="stable")
        if design.n_classes
        else np.arange(len(rows))
    )


def _places(layout: Indices, rows: int) -> Indices:
    places = np.full(rows, len(layout))
    places[layout] = np.arange(len(layout))
    return places
