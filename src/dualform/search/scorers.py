"""Which of scikit-learn's scorers have a quick formula, and on which rows it gives their value.

A scorer is known by its metric and that metric's options, so a name and a `make_scorer` are treated
alike. Whatever is not known here, or not defined on some rows, is left to the scorer itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn import get_config, metrics
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyRegressor

from dualform.kernels.tables import Floats
from dualform.learners.base import Targets
from dualform.search import formulas

Formula: TypeAlias = Callable[..., Floats]

_METRIC_SCORER = type(metrics.get_scorer("accuracy"))
_DEFAULT_SCORER = type(metrics.check_scoring(DummyRegressor()))
_OF_LABELS = {
    metrics.accuracy_score: formulas.accuracy,
    metrics.balanced_accuracy_score: formulas.balanced_accuracy,
    metrics.matthews_corrcoef: formulas.matthews,
}
_HIT_SHARES = {
    metrics.precision_score: (0, 1, 0),
    metrics.recall_score: (1, 0, 0),
    metrics.f1_score: (0.5, 0.5, 0),
    metrics.jaccard_score: (1, 1, -1),
}
_OF_QUANTITIES = {
    metrics.r2_score: formulas.r2,
    metrics.explained_variance_score: formulas.explained_variance,
    metrics.mean_squared_error: formulas.squared_error,
    metrics.root_mean_squared_error: formulas.root_squared_error,
    metrics.mean_absolute_error: formulas.absolute_error,
    metrics.mean_absolute_percentage_error: formulas.relative_error,
    metrics.median_absolute_error: formulas.median_error,
    metrics.max_error: formulas.largest_error,
}


class QuickScorer(NamedTuple):
    """A formula, and the estimator's method whose answers it takes."""

    formula: Formula
    method: str
    sign: int = 1

    def is_defined_on(self, rows: Targets) -> bool:
        assert rows.weights is not None
        weighted = rows.values[rows.weights > 0]
        if rows.classes is None:
            needs_spread = self.formula in (formulas.r2, formulas.explained_variance)
            return bool(len(weighted) and (not needs_spread or np.ptp(weighted, axis=0).all()))
        present = np.count_nonzero(np.bincount(rows.values))
        needed = present if self.method == "predict" else len(rows.classes)
        return np.count_nonzero(np.bincount(weighted)) == needed


@dataclass(frozen=True)
class Scoring:
    """What is asked of each fit. `scorer` and its `params` are as scikit-learn made them."""

    scorer: Any
    params: dict[str, Any]
    error_score: Any
    of_training_rows: bool
    keeps_models: bool = False

    @property
    def by_name(self) -> dict[str | None, Any]:
        """A scorer that stands alone has the name None."""
        return dict(getattr(self.scorer, "_scorers", {None: self.scorer}))

    @property
    def needs_answers_only(self) -> bool:
        """Whether nobody sees a whole pipeline, as a user's scoring function would."""
        kinds = {type(each) for each in self.by_name.values()}
        return not self.keeps_models and kinds <= {_METRIC_SCORER, _DEFAULT_SCORER}

    def may_need_probabilities(self, learner: Any) -> bool:
        methods = (_method_of(each, learner) for each in self.by_name.values())
        return not self.needs_answers_only or any("proba" in method for method in methods)

    def quick(self, learner: Any, targets: Targets) -> dict[str | None, QuickScorer]:
        """Every scorer's quick form, or nothing if one has none."""
        is_routed = self.params and get_config()["enable_metadata_routing"]  # Perhaps to only some.
        if is_routed or self.params.keys() - {"sample_weight"}:
            return {}
        found = {}
        for name, scorer in self.by_name.items():
            if (own := _quick_scorer(scorer, learner, targets, bool(self.params))) is None:
                return {}
            found[name] = own
        return found


def _method_of(scorer: Any, learner: Any) -> str:
    """A scorer that lists several methods takes the first that the learner has."""
    listed = np.ravel(getattr(scorer, "_response_method", "predict")).tolist()
    return next((method for method in listed if hasattr(learner, method)), "")


def _quick_scorer(
    scorer: Any, learner: Any, targets: Targets, is_weighted: bool
) -> QuickScorer | None:
    if not (is_classifier(learner) or is_regressor(learner)):
        return None
    if type(scorer) is _DEFAULT_SCORER:
        return QuickScorer(formulas.r2 if targets.classes is None else formulas.accuracy, "predict")
    if type(scorer) is not _METRIC_SCORER or not hasattr(scorer, "_score_func"):
        return None
    metric, options, method = scorer._score_func, dict(scorer._kwargs), _method_of(scorer, learner)
    if not getattr(metric, "__module__", "").startswith("sklearn."):
        return None
    if targets.classes is None:
        formula = _of_quantities(metric, targets, is_weighted) if method == "predict" else None
    elif method == "predict":
        formula = _of_labels(metric, options, targets.classes.tolist())
    elif method == "predict_proba" or (method == "decision_function" and targets.n_classes == 2):
        formula = _of_scores(metric, options, targets.classes.tolist(), method, is_weighted)
    else:
        return None
    # The functions below remove the options that they understand.
    return QuickScorer(formula, method, scorer._sign) if formula and not options else None


def _of_quantities(metric: Any, targets: Targets, is_weighted: bool) -> Formula | None:
    if is_weighted and metric in (metrics.median_absolute_error, metrics.max_error):
        return None
    if metric is metrics.max_error and targets.values.ndim > 1:
        return None
    return _OF_QUANTITIES.get(metric)


def _of_labels(metric: Any, options: dict[str, Any], classes: list[Any]) -> Formula | None:
    share: Any = _HIT_SHARES.get(metric)
    beta = options.pop("beta", None) if metric is metrics.fbeta_score else None
    if isinstance(beta, Real) and 0 <= float(beta) < 1e100:
        square = float(beta) ** 2
        share = square / (1 + square), 1 / (1 + square), 0
    if share is None:
        return _OF_LABELS.get(metric)
    average, label = options.pop("average", "binary"), options.pop("pos_label", 1)
    if options.pop("zero_division", 0) not in (0, "warn"):
        return None
    if average in ("micro", "macro", "weighted"):
        return partial(formulas.hit_share, of=share, average=average)
    if average == "binary" and len(classes) == 2 and label in classes:
        return partial(formulas.hit_share, of=share, average=average, positive=classes.index(label))
    return None


def _of_scores(
    metric: Any, options: dict[str, Any], classes: list[Any], method: str, is_weighted: bool
) -> Formula | None:
    if metric is metrics.roc_auc_score:
        scheme, average = options.pop("multi_class", "raise"), options.pop("average", "macro")
        if average not in ("macro", "weighted") or (scheme == "ovo" and is_weighted):
            return None
        by_scheme = {"ovr": formulas.auc_against_rest, "ovo": formulas.auc_of_pairs}
        if len(classes) == 2:
            return formulas.auc
        return partial(by_scheme[scheme], average=average) if scheme in by_scheme else None
    if metric is metrics.log_loss and method == "predict_proba":
        return formulas.log_loss
    if len(classes) > 2:
        return None
    formula: Formula
    if metric is metrics.average_precision_score:
        formula, label = formulas.average_precision, options.pop("pos_label", 1)
    elif metric is metrics.brier_score_loss and method == "predict_proba":
        formula, label = formulas.brier, options.pop("pos_label", 1 if classes[1] == 1 else None)
    else:
        return None
    return partial(formula, positive=classes.index(label)) if label in classes else None
