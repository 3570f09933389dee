"""From the machines' scores to labels, probabilities and intervals, as ONNX operations.

Each function mirrors the one that its docstring names, and tests compare them.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from dualform.errors import InputError
from dualform.learners.expansion import ExpansionLearner
from dualform.models.export.graph import Output, Tensor
from dualform.models.export.kernels import machine_scores
from dualform.models.table_model import TableModel
from dualform.solvers.perceptron import Perceptron
from dualform.solvers.probability import LEAST_CHANCE
from dualform.targets.calibration import Calibration
from dualform.targets.conformal import Intervals, half_width
from dualform.targets.scores import Meaning
from dualform.text import option

_COVERAGE = 0.9
_NO_LABEL = "a row has a missing or infinite value"  # A runtime's error quotes the node's name.


def require_expansion(learner: Any) -> None:
    if not isinstance(learner, ExpansionLearner):
        raise InputError(
            f"A {type(learner).__name__} cannot be exported. The SVMs, the perceptron and kernel "
            f"ridge can: train with {option('method', 'svm-tuned')}, for example."
        )


def classes_of(model: TableModel) -> Any:
    classes = model.schema.classes
    return getattr(model.estimator, "classes_", ()) if classes is None else classes


def outputs_of(model: TableModel, learner: Any, rows: Tensor) -> dict[str, Output]:
    """The first is the prediction."""
    state = learner._state
    scores = machine_scores(state, rows)
    if is_regressor(learner):
        return _of_quantities(model.calibration, state, scores)
    if not is_classifier(learner):
        inside = (scores > 0).as_numbers()
        label = _label(np.array([-1, 1]), (1 - inside).beside(inside), scores)
        return {"label": label, "scores": Output(scores.take(0))}
    count = len(learner.classes_)
    confidences, chances = _confidences(state, scores, count), None
    if model.calibration is not None:
        chances = _calibrated(model.calibration, confidences)
    elif hasattr(learner, "predict_proba") and state.sigmoids is not None:
        chances = _from_sigmoids(state, scores)
    decider = chances if chances and model.labels_by_probability else confidences
    outputs = {"label": _label(classes_of(model), decider, scores)}
    if chances:
        outputs["probabilities"] = Output(chances, (count,))
    raw = Output(scores.take(0)) if count == 2 else Output(confidences, (count,))
    return outputs | {"scores": raw}


def _of_quantities(intervals: Intervals | None, state: Any, values: Tensor) -> dict[str, Output]:
    """`Intervals.ends`. Each stretch between two knots adds a ramp to the interval's size."""
    if not getattr(state, "is_flat", True):
        return {"prediction": Output(values, (len(state.intercept),))}
    outputs = {"prediction": Output(values.take(0))}
    with suppress(InputError):  # Too few rows were held out.
        if intervals is not None:
            factor = half_width(intervals.residuals, _COVERAGE)
            starts = np.append(intervals.knots[0], intervals.knots[:-1])
            lengths = np.maximum(intervals.knots - starts, 1e-300)
            rises = np.diff(intervals.sizes, prepend=intervals.sizes[0])
            sizes = ((values - starts) / lengths).clip(0, 1) @ rises[:, None] + intervals.sizes[0]
            outputs["interval"] = Output(values + sizes * np.array([-factor, factor]), (2,))
    return outputs


def _label(classes: np.ndarray, confidences: Tensor, scores: Tensor) -> Output:
    """A row whose scores are no numbers asks for a class that does not exist, and so fails."""
    if classes.dtype.kind == "O":
        classes = np.array(classes.tolist())
    kind = {"b": bool, "i": np.int64, "u": np.int64, "f": np.float64}.get(classes.dtype.kind)
    labels = classes.astype(kind) if kind else classes.astype(str).astype(object)
    best = confidences.apply("ArgMax", axis=1, keepdims=0)
    is_lost = (scores - scores).sum(False).apply("IsNaN")
    position = is_lost.where(np.array(len(classes), np.int64), best)
    return Output(scores.graph.apply("Gather", labels, position, name=_NO_LABEL), (), labels.dtype)


def _confidences(state: Any, scores: Tensor, n_classes: int) -> Tensor:
    """`Expansion.confidences`"""
    if not state.pairwise:
        return scores * np.array([-1, 1]) if n_classes == 2 else scores
    first, second = (np.eye(n_classes)[side] for side in np.triu_indices(n_classes, 1))
    votes = (scores >= 0).as_numbers() @ (first - second) + second.sum(axis=0)
    sums = scores @ (first - second)
    if not isinstance(state, Perceptron):
        return votes + sums / (3 * (abs(sums) + 1))
    largest = abs(sums).max()
    return votes + sums / (largest > 0).where(largest, 1) / 3


def _calibrated(calibration: Calibration, confidences: Tensor) -> Tensor:
    """`Calibration.probabilities`"""
    slopes, count = calibration.slopes, len(calibration.intercepts)
    if count == 2:
        logits = confidences * np.array([0, slopes[0]])
    elif calibration.meaning == Meaning.MARGINS:
        logits = confidences * slopes[0]
    else:
        votes = confidences.apply("Round")
        squashed = 3 * (confidences - votes)
        sums = squashed / (1 - abs(squashed)).clip(1 / (4 * count), 1)
        logits = votes * slopes[0] + sums * slopes[1]
    return _softmax(logits + calibration.intercepts)


def _from_sigmoids(state: Any, scores: Tensor) -> Tensor:
    """`solvers.probability.probabilities`"""
    logits, present = scores * state.sigmoids[0] + state.sigmoids[1], state.n_support > 0
    if len(present) == 2:
        return _softmax(logits * np.array([0, 1]))
    # log(1/(1 + exp(−z))), in a form that cannot overflow.
    logs = (logits - abs(logits)) / 2 - (1 + (0 - abs(logits)).apply("Exp")).apply("Log")
    if state.pairwise:
        first, second = np.triu_indices(len(present), 1)
        chances = logs.take(np.flatnonzero(present[first] & present[second])).apply("Exp")
        shares = _coupled(chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE), int(present.sum()))
    else:
        shares = _softmax(logs.take(np.flatnonzero(present)))
    return shares @ np.eye(len(present))[present]


def _coupled(chances: Tensor, count: int) -> Tensor:
    """ONNX has no solver, so this is Gauss–Jordan elimination. (Q + 1) needs no pivoting."""
    first, second = np.triu_indices(count, 1)
    pairs, identity = np.arange(len(first)), np.eye(count)
    places = np.full((count, count), 2 * len(pairs))
    places[first, second], places[second, first] = pairs, pairs + len(pairs)
    cells = chances.beside(1 - chances, chances.take([0]) * 0)
    r, opposite = cells.take(places), cells.take(places.T)  # [row, class, class]
    system = 1 - r * opposite + (r * r).sum() * identity
    system = system @ np.eye(count, count + 1) + np.eye(count + 1)[count]  # With its right side.
    for k in range(count):
        pivot_row = system.take([k])
        pivot_row = pivot_row / pivot_row.take([k], axis=2)
        system = system - (system.take([k], axis=2) - identity[:, [k]]) * pivot_row
    shares = system.take(count, axis=2).clip(1e-300, np.inf)
    return shares / shares.sum()


def _softmax(logits: Tensor) -> Tensor:
    return logits.apply("Softmax", axis=1)
