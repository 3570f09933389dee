"""From the results of fits to arrays: of one unit of work, and of a whole run."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dualform.kernels.tables import Floats, Indices
from dualform.learners.answers import Answers, meaning_of, with_spread
from dualform.selection.design import Design, RunFold
from dualform.selection.fits import Form, Refitted, Result, Team
from dualform.solvers.batch import Solution
from dualform.targets.scores import Meaning, Scores

Arrays: TypeAlias = dict[str, NDArray[Any]]
GRID, FOLDS, FINAL, PILOT, EPOCHS = "grid", "folds", "final", "pilot", "epochs"
TRAINING, VALIDATION, TESTING = range(3)
KINDS = {"train": TRAINING, "validation": VALIDATION, "test": TESTING}


@dataclass(frozen=True, eq=False)
class Unit:
    """Some fits of one team in one run, by their `numbers`. They are saved together."""

    team: Team
    stage: str
    run: int
    numbers: range

    @property
    def size(self) -> int:
        return len(self.team.positions) * len(self.numbers)


Advance: TypeAlias = Callable[[Unit, int, float], None]  # So many of its fits took so many seconds.
Finish: TypeAlias = Callable[[Unit, Arrays], None]


class Recorder:
    """Gathers fits from any thread, and hands on each unit when its last fit is in.

    A unit's arrays, which are blank (NaN, or −1 for a class) where no fit gave a value:
        final [candidate, row]: What the run's final model predicts. Outside `GRID`, for test rows.
        held_out [candidate, row]: The same for a test row, and out of fold for a training row.
        margins [candidate, row]: How far the held-out prediction was from wrong.
        scores [candidate, row of `scored`, column]: Held out. `meaning` [candidate] is theirs.
        final_scores [candidate, row, column]: The final model's, if the metric reads scores.
        importances [candidate, column]: The final model's, if it has them.
        fit_* [candidate, fit]: Seconds, and whatever the learner counted.
    """

    def __init__(self, design: Design, finish: Finish, advance: Advance) -> None:
        self._design, self._finish, self._advance = design, finish, advance
        self._open: dict[Unit, tuple[Arrays, set[int]]] = {}
        self._lock = threading.Lock()

    def add(self, unit: Unit, fold: RunFold, result: Result) -> None:
        size, fits = len(result.solutions), self._design.splits.final + 1
        seconds = {"seconds": result.seconds / size, "shared_seconds": result.shared_seconds / size}
        with self._lock:
            if unit not in self._open:
                self._open[unit] = self._blank(unit), set(unit.numbers)
            arrays, awaited = self._open[unit]
        for candidate, solution in enumerate(result.solutions):
            self._add_solution(unit, fold, candidate, solution, result.classes, arrays)
            for name, value in (solution.counts | seconds).items():
                blank = np.full((size, fits), np.nan)
                arrays.setdefault(f"fit_{name}", blank)[candidate, fold.number] = value
        with self._lock:
            awaited.remove(fold.number)
            finished = not awaited and self._open.pop(unit)
        self._advance(unit, size, result.seconds + result.shared_seconds)
        if finished:
            if not self._design.metric.needs_scores:
                arrays["scores"] = narrowed(arrays["scores"])
            self._finish(unit, arrays)

    def _add_solution(
        self,
        unit: Unit,
        fold: RunFold,
        candidate: int,
        solution: Solution,
        classes: Any,
        arrays: Arrays,
    ) -> None:
        design, rows, estimator = self._design, fold.held_out, unit.team.estimators[candidate]
        known = None if classes is None else design.target.encode(classes)
        own_held_out = None
        if isinstance(solution, Refitted):
            answers = Answers(solution.predicted, solution.confidences, solution.meaning)
            own_held_out = solution.held_out if len(unit.numbers) == 1 else None
        elif known is None:
            values = with_spread(solution.confidences)
            answers = Answers(values[:, 0], values, Meaning.QUANTITIES)
        else:
            meaning = meaning_of(estimator, design.n_classes)
            answers = Answers(solution.predicted, solution.confidences, meaning)
        arrays["meaning"][candidate] = answers.meaning

        def hold_out(rows: Indices, predicted: Any, values: Floats) -> None:
            predicted, truth = (
                predicted if known is None else known[predicted],
                design.answers[rows],
            )
            arrays["held_out"][candidate, rows] = predicted
            # The sign follows the label, since another library may settle a tie in its own way.
            signs = np.where(predicted == truth, 1.0, -1.0)
            arrays["margins"][candidate, rows] = np.copysign(margins(values, truth, known), signs)
            if (is_scored := arrays["scored"][rows]).any():
                places = (np.cumsum(arrays["scored"]) - 1)[rows[is_scored]]
                arrays["scores"][candidate, places] = self._columns(values[is_scored], known)

        if not len(rows):
            return
        own = rows if fold.scores_all else slice(None)
        hold_out(rows, answers.predicted[own], answers.values[own])
        if not fold.is_final:
            return
        final = answers.predicted if known is None else known[answers.predicted]
        arrays["final"][candidate, fold.queries] = final
        if fold.scores_all and "final_scores" in arrays:
            arrays["final_scores"][candidate] = self._columns(answers.values, known)
        if own_held_out is not None and len(own_held_out[0]):
            among, values = own_held_out
            predicted = values[:, 0] if known is None else values.argmax(axis=1)
            hold_out(fold.training[among], predicted, values)
        if "importances" in arrays:
            arrays["importances"][candidate] = solution.model().feature_importances_

    def _columns(self, values: Floats, known: Indices | None) -> Floats:
        """As `Scores` has them. A class that the model does not know gets the lowest score."""
        if known is None:
            return values
        widened = np.full((len(values), self._design.n_classes), values.min())
        widened[:, known] = values
        return Scores.by_class(widened, Meaning.MARGINS).values

    def _blank(self, unit: Unit) -> Arrays:
        design, team = self._design, unit.team
        size, columns = len(team.positions), design.target.score_columns
        scored = design.scored[unit.run] & (unit.stage not in (PILOT, EPOCHS))
        scored |= design.metric.needs_scores
        arrays = {
            "final": design.target.blank((size, len(design))),
            "held_out": design.target.blank((size, len(design))),
            "margins": np.full((size, len(design)), np.nan, np.float32),
            "meaning": np.array([max(Meaning, key=len)] * size),
            "scored": scored,
            "scores": np.full((size, scored.sum(), columns), np.nan),
        }
        if design.splits.final in unit.numbers:
            if design.metric.needs_scores and unit.stage == GRID:
                arrays["final_scores"] = np.full((size, len(design), columns), np.nan)
            if team.form == Form.TYPED and hasattr(
                type(team.estimators[0]), "feature_importances_"
            ):
                arrays["importances"] = np.full((size, design.features.shape[1]), np.nan)
        return arrays


def narrowed(scores: Floats) -> Any:
    """Many columns take half the room in single precision, which a perceptron may outgrow."""
    largest = np.fmax.reduce(np.abs(scores), axis=None, initial=0)
    return scores.astype(np.float32) if scores.shape[-1] > 2 and 1e-20 < largest < 1e30 else scores


def margins(values: Floats, truth: NDArray[Any], known: Indices | None) -> Floats:
    """The true class's lead over its best rival, in units that no rescaling of a model changes.

    The unit is the row's range of scores. With two classes that would always give ±1, so it is the
    root mean square of all the leads. A class that is not `known` to the model gets −1. The margin
    of a quantity is −|residual|.

    >>> margins(np.array([[4.0, 2, 0], [4, 2, 0]]), np.array([0, 2]), np.arange(3)).tolist()
    [0.5, -1.0]
    """
    if known is None:
        return -np.abs(truth - values[:, 0])
    rows, places = np.arange(len(truth)), np.searchsorted(known, truth).clip(max=len(known) - 1)
    by_class = np.ascontiguousarray(values.T) / (np.abs(values).max() or 1.0)
    spread, own = np.ptp(by_class, axis=0), by_class[places, rows]
    by_class[places, rows] = -np.inf
    lead = own - by_class.max(axis=0)
    unit = np.sqrt(np.mean(spread**2)) if len(by_class) == 2 else spread
    return np.where(known[places] == truth, lead / np.where(unit > 0, unit, 1.0), -1.0)


def gathered(candidates: int, parts: dict[Unit, Arrays]) -> Arrays:
    """The arrays of one run's units, but for the scores, with every candidate in its place."""
    arrays: Arrays = {}
    for unit, own in parts.items():
        places = list(unit.team.positions)
        for name in own.keys() - {"scored", "scores", "final_scores", "meaning"}:
            if name not in arrays:
                blank = np.nan if own[name].dtype.kind == "f" else -1
                arrays[name] = np.full((candidates, *own[name].shape[1:]), blank, own[name].dtype)
            arrays[name][places] = np.fmax(arrays[name][places], own[name])  # A blank always loses.
    return dict(sorted(arrays.items()))


def merged(parts: Iterable[Arrays]) -> Arrays:
    """The arrays of the same candidates from different fits, with each other's blanks filled."""
    arrays: Arrays = {}
    for own in parts:
        arrays = (
            arrays
            | own
            | {k: np.fmax(arrays[k], own[k]) for k in arrays.keys() & own.keys() - {"meaning"}}
        )
    return arrays
