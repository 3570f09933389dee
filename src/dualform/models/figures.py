"""What `train` says of how good its model is."""

from typing import Any

from dualform.methods.plan import Plan
from dualform.selection.candidates import Params
from dualform.selection.judging import Run
from dualform.selection.records import VALIDATION, Arrays
from dualform.targets.metrics import ERROR, Metric
from dualform.targets.scores import Scores


def figures_of(
    plan: Plan, params: Params, folded: Arrays | None, held_out: tuple[Any, Scores] | None
) -> dict[str, Any]:
    """`folded` is the cross-validation's run. `held_out` is what the learner held out itself."""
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
    }


def sentences_on(record: dict[str, Any], metric: Metric) -> list[str]:
    if (value := record["cross_validation_score"]) is None:
        return []
    return [
        f"Its {record['folds']}-fold cross-validation {metric.title}, {metric.text(value)}, is "
        f"the grid's {metric.best} and so a little optimistic. `dualform compare` gives a fair "
        "estimate."
    ]
