"""From the confidences of a unit's fits to the arrays that are saved."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dualform.kernels.tables import Floats, Indices
from dualform.study.design import Design
from dualform.study.units import Unit

Arrays: TypeAlias = dict[str, NDArray[Any]]
NO_PREDICTION = -1


@dataclass(frozen=True)
class Answer:
    """What one model says of the rows it was asked about. Classes are those it was trained on."""

    predicted: Indices
    confidences: Floats
    counts: dict[str, float] = field(default_factory=dict)


class Recorder:
    """Gathers fits from any thread, and hands on each unit when its last fit is in.

    A unit's arrays:
        final [candidate, row]: The class that the run's final model predicts.
        held_out [candidate, row]: The same for a test row, and out of fold for a training row.
        margins [candidate, row]: How far the held-out prediction was from wrong.
        fit_* [candidate, fit]: Seconds, and whatever the learner counted.
    """

    def __init__(
        self,
        design: Design,
        finish: Callable[[Unit, Arrays], None],
        advance: Callable[[int], None],
    ) -> None:
        self._design, self._finish, self._advance = design, finish, advance
        self._open: dict[Unit, tuple[Arrays, set[int]]] = {}
        self._lock = threading.Lock()

    def add(
        self,
        unit: Unit,
        fold: int,
        known: Indices,
        answers: Sequence[Answer],
        seconds: dict[str, float],
    ) -> None:
        """A final fit answers for every row, and a fold's for its held-out rows."""
        held_out = self._design.held_out_rows(unit.run, fold)
        is_final = fold == self._design.settings.folds
        among_answers = held_out if is_final else slice(None)
        truth = _positions_among(known, self._design.labels[held_out])
        with self._lock:
            if unit not in self._open:
                self._open[unit] = self._blank(unit), set(range(unit.fits))
            arrays, awaited = self._open[unit]
        for candidate, answer in enumerate(answers):
            predicted = known[answer.predicted]
            if is_final:
                arrays["final"][candidate] = predicted
            arrays["held_out"][candidate, held_out] = predicted[among_answers]
            arrays["margins"][candidate, held_out] = margins(
                answer.confidences[among_answers], truth
            )
            shares = {name: value / len(answers) for name, value in seconds.items()}
            for name, value in (answer.counts | shares).items():
                blank = np.full((len(answers), unit.fits), np.nan)
                arrays.setdefault(f"fit_{name}", blank)[candidate, fold] = value
        with self._lock:
            awaited.remove(fold)
            finished = not awaited and self._open.pop(unit)
        self._advance(len(answers))
        if finished:
            self._finish(unit, arrays)

    def _blank(self, unit: Unit) -> Arrays:
        shape = len(unit.positions), len(self._design.labels)
        code = np.min_scalar_type(-len(self._design.classes))
        return {
            "final": np.full(shape, NO_PREDICTION, code),
            "held_out": np.full(shape, NO_PREDICTION, code),
            "margins": np.zeros(shape, np.float32),
        }


def margins(confidences: Floats, truth: Indices) -> Floats:
    """The true class's lead over its best rival, in units that no rescaling of a model changes.

    The unit is the row's range of confidences. With two classes that would always give ±1, so it
    is the root mean square of all the leads. A class that the model does not know, -1, gets -1.

    >>> margins(np.array([[4.0, 2, 0], [4, 2, 0]]), np.array([0, 2])).tolist()
    [0.5, -1.0]
    """
    rows = np.arange(len(truth))
    by_class = np.ascontiguousarray(confidences.T) / (np.abs(confidences).max() or 1.0)
    spread, own = np.ptp(by_class, axis=0), by_class[truth, rows]
    by_class[truth, rows] = -np.inf
    lead = own - by_class.max(axis=0)
    unit = np.sqrt(np.mean(spread**2)) if len(by_class) == 2 else spread
    return np.where(truth < 0, -1.0, lead / np.where(unit > 0, unit, 1.0))


def _positions_among(known: Indices, labels: Indices) -> Indices:
    positions = np.searchsorted(known, labels).clip(max=len(known) - 1)
    return np.where(known[positions] == labels, positions, -1)
