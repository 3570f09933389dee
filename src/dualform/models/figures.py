"""What `train` says of how good its model is."""

from dataclasses import replace
from typing import Any

import numpy as np

from dualform.methods.plan import Plan
from dualform.selection.design import Design
from dualform.selection.judging import Run
from dualform.selection.records import VALIDATION, Arrays
from dualform.selection.tuning import Memory
from dualform.study.cautions import second_look
from dualform.study.outlook import Outlook
from dualform.study.significance import Resampling
from dualform.study.winner import guess
from dualform.targets.metrics import ERROR, Tested
from dualform.targets.scores import Meaning, Scores

_RIVALS = 30  # Candidates further down than this had no chance to be chosen.


def outlook_of(
    plan: Plan, store: Memory, chosen: int, held_out: tuple[Any, Scores] | None
) -> Outlook | None:
    """From the folds in `store`, or else from what the learner `held_out` itself, if anything."""
    [method], design = plan.methods, plan.design
    if held_out is not None and len(method.candidates) == 1:
        rows, scores = held_out
        by_class = scores.values if scores.values.shape[1] > 1 else scores.values * [-1, 1]
        predicted = by_class.argmax(axis=1) if design.n_classes else scores.values[:, 0]
        candidates = [_tested(design, rows, predicted, scores)]
    elif store:
        rows, candidates = _of_folds(design, store, chosen)
    else:
        return None
    metric, splitter = design.metric, design.splitter
    overlap = None if splitter.kind == "forward" else 1.0
    resampling = Resampling([splitter.units[rows]], splitter.kind, overlap)
    tested = {f"{method.name}{f' {k}' * (k > 0)}": [each] for k, each in enumerate(candidates)}
    guesses = [guess(metric, design.answers, design.answers[rows])]
    outlook = Outlook.of(tested, guesses, metric, resampling, splitter.column)
    cautions = second_look(plan, method, method.candidates[chosen], outlook)
    return replace(outlook, cautions=cautions, choices=len(method.candidates), are_settings=True)


def figures_of(plan: Plan, folded: Arrays | None, outlook: Outlook | None) -> dict[str, Any]:
    """The model's `training` record. `folded` is the cross-validation's run."""
    folded = folded if len(plan.methods[0].candidates) > 1 else None
    design, error, score = plan.design, None, None
    if folded:
        metrics = design.metric, ERROR if design.n_classes else design.metric
        score, error = (
            float(Run.of(design, 0).values(metric, folded, (VALIDATION,))[0, folded["chosen"]])
            for metric in metrics
        )
    return {
        "folds": folded and design.settings.folds,
        "cross_validation_error": error if design.n_classes else None,
        "cross_validation_score": score,
        "expected": outlook and outlook.saved(),
        "cautions": outlook.saved_cautions() if outlook else [],
        "alarms": outlook.alarms() if outlook else [],
        "expectation": outlook.expectation() if outlook else [],
    }


def _of_folds(design: Design, store: Memory, chosen: int) -> tuple[Any, list[Tested]]:
    """The held-out rows, and what the best candidates made of them, the chosen one first."""
    places = {
        k: (own, at) for unit, own in store.items() for at, k in enumerate(unit.team.positions)
    }
    own, at = places[chosen]
    rows = np.flatnonzero(design.target.is_given(own["held_out"][at]))

    def of_candidate(own: Arrays, at: int) -> Tested:
        scores = None
        if design.metric.needs_scores:
            scores = Scores(own["scores"][at, rows], Meaning(own["meaning"][at]))
        return _tested(design, rows, own["held_out"][at, rows], scores)

    first = of_candidate(*places.pop(chosen))
    rivals = [of_candidate(*place) for place in places.values()]
    rivals.sort(key=lambda each: -design.metric.sign * design.metric.of(*each))
    return rows, [first, *rivals[:_RIVALS]]


def _tested(design: Design, rows: Any, predicted: Any, scores: Scores | None) -> Tested:
    truth, chances = design.answers[rows], None
    if design.metric.reads == "probabilities":
        assert scores is not None
        chances = design.target.calibrate(scores, truth).probabilities(scores)
    predicted = predicted.astype(truth.dtype)
    return Tested(truth, predicted, None if scores is None else scores.values, chances)
