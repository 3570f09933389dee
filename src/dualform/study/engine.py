"""Runs units on this machine, making each kernel's matrix once for all the fits that read it."""

import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from typing import TypeVar

import numpy as np

from dualform.data.dataset import counted
from dualform.gram.matrix import Gram, matrix_bytes
from dualform.gram.store import GramStore, matrices_held, measure_of
from dualform.kernels.tables import Indices, Rows, as_table
from dualform.learners.base import KernelClassifier
from dualform.memory import format_size
from dualform.study.design import Design
from dualform.study.fits import Fit, View, fits_at_once
from dualform.study.methods import require_memory
from dualform.study.records import Arrays, Recorder
from dualform.study.splits import TEST
from dualform.study.units import Unit
from dualform.workers import Workers, check_cancelled

Key = TypeVar("Key", bound=Hashable)


class Engine:
    """If no fit changes the features, all fits index one matrix. Otherwise each fold has its own
    dot products or distances, which every kernel and method of that fold shares.
    """

    def __init__(self, design: Design, workers: Workers, budget: int) -> None:
        self._design, self._workers, self._budget = design, workers, budget
        self._shared: _Bench | None = None

    def run(
        self,
        units: Sequence[Unit],
        finish: Callable[[Unit, Arrays], None],
        advance: Callable[[int], None],
    ) -> None:
        """Call `finish` for each unit as it ends, and `advance` with the fits done meanwhile."""
        if not units:
            return
        design, recorder = self._design, Recorder(self._design, finish, advance)
        # A final fit is the longest, so it starts first.
        fits = [Fit(design, unit, fold) for unit in units for fold in reversed(range(unit.fits))]
        for fit in fits:  # A worker knows its own budget only now.
            with fit.named_in_errors():
                require_memory(fit.unit.variants[0], design, self._budget)
        if design.shares_one_table:
            self._shared = self._shared or _Bench(self._workers, self._budget)
            self._shared.work(self._shared.view or self._shared_view(fits), fits, recorder)
            return
        folds = _grouped(fits, lambda fit: (fit.unit.run, fit.fold))
        abreast = self._folds_abreast(units)
        workers = self._workers if abreast == 1 else Workers(1)

        def work_on_fold(key: tuple[int, int]) -> None:
            _Bench(workers, self._budget // abreast).work(
                self._fold_view(*key), folds[key], recorder
            )

        Workers(abreast).map(work_on_fold, sorted(folds))

    @property
    def threads(self) -> str:
        return counted(self._workers.count, "thread")

    def describe(self, units: Sequence[Unit]) -> str:
        """The threads and the memory that these units will take."""
        rows = len(self._design.labels)
        if not any(Fit(self._design, unit, 0).reads_gram for unit in units):
            return self.threads
        abreast = 1 if self._design.shares_one_table else self._folds_abreast(units)
        held = abreast * matrices_held(rows, self._budget // abreast, _reserved_bytes(units, rows))
        if not held:
            return (
                f"{self.threads}, kernel values made on demand within {format_size(self._budget)}"
            )
        size = held * matrix_bytes(rows) + abreast * _reserved_bytes(units, rows)
        return f"{self.threads}, up to {format_size(min(size, self._budget))} of kernel matrices"

    def release(self) -> None:
        self._shared = None

    def _folds_abreast(self, units: Sequence[Unit]) -> int:
        if not all(Fit(self._design, unit, 0).reads_gram for unit in units):
            return 1
        rows = len(self._design.labels)
        each = 2 * matrix_bytes(rows) + _reserved_bytes(units, rows)
        return max(1, min(self._workers.count, self._budget // each))

    def _shared_view(self, fits: Sequence[Fit]) -> View:
        rows = np.arange(len(self._design.labels))
        if any(fit.takes_kernel_matrix for fit in fits):
            return View(self._design.X, rows)
        return self._view(rows[: len(rows) - self._design.given_test], rows, None)

    def _fold_view(self, run: int, fold: int) -> View:
        design = self._design
        training, rows = design.training_rows(run, fold), np.arange(len(design.labels))
        if fold < design.settings.folds:
            rows = rows[design.splits[run] != TEST]
        return self._view(training, rows, training)

    def _view(self, by_class: Indices, rows: Indices, fitted_on: Indices | None) -> View:
        """The rows that may be trained on go first, by class, so that a class's cells adjoin."""
        first = by_class[np.argsort(self._design.labels[by_class], kind="stable")]
        layout = np.concatenate([first, np.setdiff1d(rows, by_class)])
        places = np.full(len(self._design.labels), len(layout))
        places[layout] = np.arange(len(layout))
        return View(self._design.prepared(layout, fitted_on), places)


class _Bench:
    """The fits on one view, kernel by kernel. It keeps its matrices for the next call."""

    def __init__(self, workers: Workers, budget: int) -> None:
        self._workers, self._budget = workers, budget
        self.view: View | None = None
        self._store: GramStore | None = None
        self._reserved = 0

    def work(self, view: View, fits: Sequence[Fit], recorder: Recorder) -> None:
        self.view = view
        kernels = _grouped([f for f in fits if f.reads_gram], lambda fit: fit.gram_kernel(view))
        for kernel in sorted(
            kernels, key=lambda kernel: getattr(measure_of(kernel), "__name__", "")
        ):
            started = time.perf_counter()
            with kernels[kernel][0].named_in_errors():
                gram = self._store_for(view, fits).gram(kernel, kernels)
            seconds = (time.perf_counter() - started) / len(kernels[kernel])
            for team in _grouped(kernels[kernel], lambda fit: fit.unit.key[:3]).values():
                self._work_on_gram(view, gram, team, seconds, recorder)
        others = (fit for fit in fits if not fit.reads_gram)
        for team in _grouped(others, lambda fit: fit.unit.method).values():
            self._store = None
            self._refit(view, team, recorder)

    def _refit(self, view: View, fits: Sequence[Fit], recorder: Recorder) -> None:
        room = min(
            fits_at_once(unit.variants[0], fits[0].design, self._budget)
            for unit in {fit.unit for fit in fits}
        )
        abreast = min(self._workers.count, len(fits), room)
        threads, budget = self._workers.count // abreast, self._budget // abreast

        def run(fit: Fit) -> None:
            check_cancelled()
            started = time.perf_counter()
            with fit.named_in_errors():
                known, answers = fit.by_refitting(view, threads, budget)
            spent = {"seconds": time.perf_counter() - started, "shared_seconds": 0.0}
            recorder.add(fit.unit, fit.fold, known, answers, spent)

        if abreast > 1:
            Workers(abreast).map(run, fits)
        else:  # Outside `map`, an estimator from elsewhere keeps its BLAS threads.
            for fit in fits:
                run(fit)

    def _store_for(self, view: View, fits: Sequence[Fit]) -> GramStore:
        reserved = _reserved_bytes({fit.unit for fit in fits}, view.table.shape[0])
        if self._store is None or reserved > self._reserved:
            self._store, self._reserved = None, reserved  # Free the old matrices first.
            points = Rows(as_table(view.table))
            self._store = GramStore(points, self._workers, self._budget, reserved)
        return self._store

    def _work_on_gram(
        self, view: View, gram: Gram, fits: Sequence[Fit], shared_seconds: float, recorder: Recorder
    ) -> None:
        gram, started = copy(gram), time.perf_counter()
        gram.shared = {}
        with fits[0].named_in_errors():
            need = fits[0].unit.variants[0]._share(gram, [len(fit.training_rows) for fit in fits])
        shared_seconds += (time.perf_counter() - started) / len(fits)
        # Without a held matrix a fit is mostly matrix products, which use every thread well.
        abreast = min(self._workers.count, len(fits), gram.budget // need if need else len(fits))
        if gram.matrix is None or abreast < 1:
            abreast = 1
        if abreast > 1:
            gram.workers = Workers(abreast)
            gram = gram.for_one_thread()

        def run(fit: Fit) -> None:
            started = time.perf_counter()
            with fit.named_in_errors():
                known, answers = fit.on_gram(view, copy(gram))
            spent = {"seconds": time.perf_counter() - started, "shared_seconds": shared_seconds}
            recorder.add(fit.unit, fit.fold, known, answers, spent)

        Workers(abreast).map(run, fits)


def _reserved_bytes(units: Iterable[Unit], rows: int) -> int:
    learners = (unit.variants[0] for unit in units)
    return max(
        (each._reserved_bytes(rows) for each in learners if isinstance(each, KernelClassifier)),
        default=0,
    )


def _grouped(fits: Iterable[Fit], key: Callable[[Fit], Key]) -> dict[Key, list[Fit]]:
    groups: dict[Key, list[Fit]] = {}
    for fit in fits:
        groups.setdefault(key(fit), []).append(fit)
    return groups
