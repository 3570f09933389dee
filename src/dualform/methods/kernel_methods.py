"""The named methods that are one of Dualform's estimators with a grid."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dualform.learners.kernel_ridge import KernelRidge
from dualform.learners.learned import LearnedKernelClassifier, LearnedKernelRegressor
from dualform.learners.neighbors import KernelNeighborsClassifier, KernelNeighborsRegressor
from dualform.learners.perceptron import KernelPerceptron
from dualform.learners.ridge import KernelRidgeClassifier
from dualform.learners.svc import SVC
from dualform.learners.svr import SVR
from dualform.methods.recipe import Context, Recipe
from dualform.methods.widths import widths
from dualform.selection.candidates import Axes, Params
from dualform.selection.fits import Form
from dualform.targets.target import Quantity

_NEIGHBOURS = (1, 3, 5, 7, 11, 15, 25)
_NEIGHBOURS_TO_RANK = (3, 7, 15, 25, 51, 101, 201)
_EPOCH_STOPS = (1, 2, 3, 4, 5, 7, 10, 14, 20, 30, 40)
_PILOT_OCTAVES = (-6, -5, -4, 4, 5, 6)
_RIDGE_OCTAVES = (-6, -4, -2, -1, 0, 1, 2, 4)
# For each width, in octaves from the central one: the least and the greatest power of 4 for C.
# A wide kernel is nearly linear with the cost γ·C, so the useful costs rise as γ falls.
_TUNED_COSTS = {
    -9: (2, 5),
    -6: (0, 5),
    -4: (-1, 4),
    -2: (-1, 4),
    0: (-2, 4),
    1: (-1, 3),
    2: (-1, 3),
    4: (0, 3),
    6: (0, 2),
}
_TUNED_STARTS = ((-6, 2), (-2, 1), (0, 0), (2, 0))  # Each is an octave and a power of 4.


def _polynomial_perceptron(name: str, words: str, *default_in: str, **params: Any) -> Recipe:
    def estimator(context: Context) -> KernelPerceptron:
        """Without a constant, an even degree cannot tell x from −x. Pixels do not need one."""
        constant: dict[str, Any] = {} if context.is_image else {"coef0": 1}
        return KernelPerceptron("poly", gamma=1, random_state=None, **constant, **params)

    return Recipe(
        name,
        words,
        estimator,
        lambda context: {"degree": list(range(1, 8))},
        ("degree", "coef0", "max_iter"),
        default_in=default_in,
        epoch_stops=_EPOCH_STOPS,
    )


def _gaussian(
    name: str, words: str, estimator: Callable[[], Any], *tunable: str, **more: Any
) -> Recipe:
    return Recipe(
        name,
        words,
        lambda context: estimator(),
        lambda context: {"gamma": widths(context.median_squared_distance)},
        ("gamma", *tunable),
        pilot=lambda context: {"gamma": widths(context.median_squared_distance, _PILOT_OCTAVES)},
        **more,
    )


def _octave(context: Context, params: Params) -> int:
    [centre] = widths(context.median_squared_distance, (0,))
    return round(math.log2(params["gamma"] / centre))


def _power(context: Context, params: Params) -> int:
    return round(math.log(params["C"] / context.unit, 4))


def _tuned_axes(context: Context) -> Axes:
    least, *_, greatest = sorted(power for ends in _TUNED_COSTS.values() for power in ends)
    return {
        "gamma": widths(context.median_squared_distance, tuple(_TUNED_COSTS)),
        "C": [context.unit * 4.0**power for power in range(least, greatest + 1)],
    } | context.class_weights


def _is_useless_cost(context: Context, params: Params) -> bool:
    least, greatest = _TUNED_COSTS[_octave(context, params)]
    return not least <= _power(context, params) <= greatest


def _is_tuned_start(context: Context, params: Params) -> bool:
    """Balanced weights usually win, unless the metric is the plain error."""
    usual = None if context.design.metric.name == "error" else "balanced"
    place = _octave(context, params), _power(context, params)
    return place in _TUNED_STARTS and params.get("class_weight", usual) == usual


def _neighbours(context: Context) -> Axes:
    """A vote of a few neighbours has too few values to rank rows by."""
    sizes = _NEIGHBOURS_TO_RANK if context.design.metric.needs_scores else _NEIGHBOURS
    return {"n_neighbors": [k for k in sizes if k <= context.design.smallest_fit] or [1]}


_TUNED_SVM = Recipe(
    "svm-tuned",
    "A support vector machine, whose boundary may be nearly straight or very curved.",
    lambda context: SVC(),
    _tuned_axes,
    ("gamma", "C", "class_weight", "tol"),
    default_in=("compare",),
    most_rows=30_000,
    is_start=_is_tuned_start,
    trim=_is_useless_cost,
    limits={"gamma": ("lower",), "C": ("lower",)},
)
_LEARNED = Recipe(
    "learned",
    "A kernel model that learns which columns matter, and on what scale, helped by small trees.",
    lambda context: LearnedKernelClassifier(random_state=None),
    lambda context: context.boundary_weights,
    ("class_weight",),
    default_in=("compare",),
    most_rows=1_000_000,
    form=Form.TYPED,
)
_KNN = Recipe(
    "knn",
    "A vote among the k most similar training rows.",
    lambda context: KernelNeighborsClassifier(kernel="linear"),
    _neighbours,
    ("n_neighbors", "weights"),
    default_in=("study", "compare"),
    most_rows=400_000,
)
_RIDGE_WORDS = "Least squares with a Gaussian kernel, and a penalty that keeps it smooth."

RECIPES = (
    _polynomial_perceptron(
        "perceptron-poly", "A perceptron for each class, with a polynomial kernel.", "study"
    ),
    _gaussian(
        "perceptron-gaussian",
        "A perceptron for each class, with a Gaussian kernel.",
        lambda: KernelPerceptron(random_state=None),
        "max_iter",
        default_in=("study",),
        epoch_stops=_EPOCH_STOPS,
    ),
    _polynomial_perceptron(
        "perceptron-ovo",
        "A perceptron for each pair of classes, with a polynomial kernel.",
        "study",
        multiclass="ovo",
    ),
    _polynomial_perceptron(
        "perceptron-averaged",
        "A perceptron for each class, with a polynomial kernel, averaged over its training.",
        average=True,
    ),
    _gaussian(
        "svm",
        "A support vector machine with a Gaussian kernel, of which only the width is tuned.",
        lambda: SVC(C=10),
        *("C", "class_weight", "tol"),
        default_in=("study", "train"),
    ),
    _TUNED_SVM,
    _LEARNED,
    _KNN,
    _gaussian("ridge", _RIDGE_WORDS, lambda: KernelRidgeClassifier(alpha=0.1), "alpha"),
    replace(
        _TUNED_SVM,
        task=Quantity.task,
        words="Support vector regression, whose curve may be nearly straight or very bent.",
        estimator=lambda context: SVR(epsilon=context.unit / 10),
        tunable=("gamma", "C", "epsilon", "tol"),
    ),
    replace(
        _LEARNED,
        task=Quantity.task,
        estimator=lambda context: LearnedKernelRegressor(random_state=None),
        tunable=(),
        default_in=("study", "compare", "train"),
    ),
    replace(
        _KNN,
        task=Quantity.task,
        words="The mean of the k most similar training rows.",
        estimator=lambda context: KernelNeighborsRegressor(kernel="linear"),
    ),
    Recipe(
        "ridge",
        _RIDGE_WORDS,
        lambda context: KernelRidge(kernel="rbf", fit_intercept=True),
        lambda context: {
            "gamma": widths(context.median_squared_distance, _RIDGE_OCTAVES),
            "alpha": [0.001, 0.01, 0.1, 1.0, 10.0],
        },
        ("gamma", "alpha"),
        Quantity.task,
        is_start=lambda context, params: (
            params["alpha"] == 0.1 and _octave(context, params) in (-4, 0)
        ),
        limits={"gamma": ("lower",)},
    ),
)
