"""The named methods that are scikit-learn's."""

from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from dualform.columns.encoding import Sort
from dualform.data.typed import Kind
from dualform.learners.linear import LinearBaseline, LogisticBaseline
from dualform.methods.recipe import Context, Recipe
from dualform.selection.fits import Form
from dualform.targets.target import Classes, Quantity

_MOST_BINS = 255  # scikit-learn's default.


def _trees(kind: str, context: Context, **params: Any) -> Any:
    """Imported on use, which spares other jobs the time."""
    ending = "Classifier" if context.design.n_classes else "Regressor"
    return getattr(import_module("sklearn.ensemble"), kind + ending)(**params)


def _boosting(context: Context) -> Any:
    # To stop early it sets rows of every class aside, which a tiny class cannot spare.
    stops = "auto" if context.design.class_sizes.min(initial=10) >= 10 else False
    return _trees("HistGradientBoosting", context, early_stopping=stops, max_bins=_bins(context))


def _bins(context: Context) -> int:
    """Enough for every value of every column, which gives the same trees as more, and sooner."""
    features, most = context.design.features, 2
    if (
        not {*context.design.encoder.sorts_} <= {Sort.NUMBER, Sort.LEVEL, Sort.GAP}
        or context.design.is_sparse
    ):
        return _MOST_BINS
    for column in range(features.shape[1]):
        if features.kinds.get(column) != Kind.CATEGORY:
            most = max(most, len(np.unique(features.values[:, column])))
        if most >= _MOST_BINS:
            return _MOST_BINS
    return most


_FOREST = Recipe(
    "forest",
    "A baseline: scikit-learn’s random forest.",
    lambda context: _trees("RandomForest", context),
    lambda context: context.boundary_weights,
    ("n_estimators", "max_depth", "max_features", "min_samples_leaf"),
    Quantity.task,
    is_baseline=True,
    can_be_saved=False,
)
_BOOSTING = replace(
    _FOREST,
    name="boosting",
    words="A baseline: scikit-learn’s gradient-boosted trees.",
    estimator=_boosting,
    tunable=("learning_rate", "max_depth", "max_leaf_nodes"),
    default_in=("compare",),
    form=Form.DENSE,
)

RECIPES = (
    Recipe(
        "logistic",
        "A baseline: scikit-learn’s logistic regression, a weighted sum of the columns.",
        lambda context: LogisticBaseline(),
        lambda context: {"C": [0.001, 0.01, 0.1, 1, 10, 1000]} | context.boundary_weights,
        ("C", "class_weight"),
        default_in=("compare",),
        is_start=lambda context, params: params["C"] in (0.1, 1),
        is_baseline=True,
        limits={"C": ("lower", "upper")},
    ),
    Recipe(
        "linear",
        "A baseline: scikit-learn’s ridge regression, a weighted sum of the columns.",
        lambda context: LinearBaseline(),
        lambda context: {"alpha": [0.001, 0.1, 1, 10, 100, 1000]},
        ("alpha",),
        Quantity.task,
        default_in=("study", "compare"),
        is_start=lambda context, params: params["alpha"] in (1, 10),
        is_baseline=True,
        limits={"alpha": ("lower", "upper")},
    ),
    *(
        replace(trees, task=Classes.task, tunable=(*trees.tunable, "class_weight"))
        for trees in (_FOREST, _BOOSTING)
    ),
    _FOREST,
    _BOOSTING,
)
