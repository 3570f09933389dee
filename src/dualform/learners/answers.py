"""The one way to ask a fitted estimator, ours or another's, for its predictions and scores."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_regressor
from sklearn.pipeline import Pipeline

from dualform.kernels.tables import Floats
from dualform.learners.description import algorithm_of
from dualform.targets.scores import Meaning


class Answers(NamedTuple):
    """Positions in `classes_` and [row, class], or quantities and their two columns of `Scores`."""

    predicted: Any
    values: Floats
    meaning: Meaning


def answers_of(model: Any, X: Any) -> Answers:
    last, X = through_steps(model, X)
    meaning = meaning_of(last, len(getattr(last, "classes_", ())))
    if meaning == Meaning.QUANTITIES:
        values = getattr(last, "_predict_with_spread", last.predict)(X)
        return Answers((values := with_spread(values))[:, 0], values, meaning)
    if is_ours(last):  # Its label is the class with the largest score, so one pass gives both.
        values = (
            last.predict_proba(X) if meaning == Meaning.PROBABILITIES else confidences_of(last, X)
        )
        return Answers(values.argmax(axis=1), values, meaning)
    order = np.argsort(last.classes_)
    predicted = order[np.searchsorted(last.classes_[order], np.ravel(last.predict(X)))]
    values = np.empty((0, 0))
    if meaning == Meaning.PROBABILITIES or hasattr(last, "decision_function"):
        values = (
            last.predict_proba(X) if meaning == Meaning.PROBABILITIES else confidences_of(last, X)
        )
    if values.shape[1] != len(order) or not np.isfinite(values).all():
        values = np.eye(len(order))[predicted]
    return Answers(predicted, np.asarray(values, np.float64), meaning)


def through_steps(model: Any, X: Any) -> tuple[Any, Any]:
    """The learner at the end of a model, and the rows as they reach it."""
    *transformers, last = steps_of(model)
    for transformer in transformers:
        X = transformer.transform(X)
    return last, X


def confidences_of(learner: Any, X: Any) -> Floats:
    """`decision_function` as [row, class]."""
    if hasattr(learner, "_confidences_for"):
        return np.asarray(learner._confidences_for(X))
    scores = np.asarray(learner.decision_function(X))
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores


def meaning_of(learner: Any, n_classes: int) -> Meaning:
    """From what the learner declares.

    Another library's margins need not compare from row to row when there are many classes, so its
    probabilities are preferred there.
    """
    if is_regressor(learner):
        return Meaning.QUANTITIES
    algorithm = algorithm_of(learner)
    if algorithm and algorithm.validates_itself and hasattr(learner, "predict_proba"):
        return Meaning.PROBABILITIES
    is_better = n_classes > 2 or not hasattr(learner, "decision_function")
    if is_better and not hasattr(learner, "_confidences_for") and hasattr(learner, "predict_proba"):
        return Meaning.PROBABILITIES
    return Meaning.VOTES if n_classes > 2 and votes_in_pairs(learner) else Meaning.MARGINS


def with_spread(values: Any) -> Floats:
    """[row, 2] from predictions, which have an equal spread unless they come with their own."""
    values = np.asarray(values, np.float64).reshape(len(values), -1)
    return values if values.shape[1] == 2 else np.column_stack([values, np.ones(len(values))])


def votes_in_pairs(estimator: Any) -> bool:
    last = steps_of(estimator)[-1]
    if hasattr(last, "refit") or (is_ours(last) and hasattr(last, "estimator")):
        return votes_in_pairs(last.estimator)
    algorithm = algorithm_of(last)
    is_pairwise = hasattr(last, "decision_function_shape") or (
        algorithm and algorithm.description.scheme == "ovo"
    )
    return getattr(last, "multiclass", "ovo" if is_pairwise else "ovr") == "ovo"


def steps_of(model: Any) -> list[Any]:
    """The transformers and then the learner, through pipelines and whatever only passes rows on."""
    if type(model) is Pipeline:  # A subclass may have steps that only resample.
        inner = (step for _, step in model.steps if step not in (None, "passthrough"))
        return [step for part in inner for step in steps_of(part)]
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    return (
        steps_of(model.estimator_) if is_ours(model) and hasattr(model, "estimator_") else [model]
    )


def is_ours(estimator: Any) -> bool:
    return any(kind.__module__.startswith("dualform.") for kind in type(estimator).__mro__)
