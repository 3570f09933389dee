"""The methods that are known by name."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sklearn.pipeline import Pipeline

from dualform.errors import InputError
from dualform.invariance.gradients import GradientFeatures
from dualform.invariance.virtual import VirtualSupportVectors, default_step
from dualform.kernels.tables import Indices
from dualform.learners.neighbors import KernelNeighborsClassifier
from dualform.learners.perceptron import KernelPerceptron
from dualform.learners.ridge import KernelRidgeClassifier
from dualform.learners.svc import SVC
from dualform.study import widths
from dualform.study.design import Design
from dualform.study.grids import Axes, parse_axes
from dualform.study.images import pixel_preparation
from dualform.study.splits import draw_sample

DEFAULT_METHODS = ("perceptron-poly", "perceptron-gaussian", "perceptron-ovo", "svm", "knn")
_NEIGHBOURS = (1, 3, 5, 7, 11, 15, 25)
_INVARIANT_OCTAVES = range(-1, 2)
_ALIASES = {"d": "degree", "k": "n_neighbors", "epochs": "max_iter"}


@dataclass(frozen=True)
class Context:
    """What a default grid may depend on. It is never the labels."""

    design: Design
    image_shape: tuple[int, int] | None
    is_kernel_matrix: bool = False

    @cached_property
    def median_squared_distance(self) -> float:
        return widths.median_squared_distance(self.design.prepared(self.sample))

    @property
    def sample(self) -> Indices:
        rows = self.design.first_training_set()
        return draw_sample(rows, widths.SAMPLE_ROWS, self.design.settings.seed)


@dataclass(frozen=True)
class Recipe:
    """A named method. `tunable` is what a user's grid may set, and `pilot` widens default axes.

    `tuned_part` is the path to the nested learner whose parameters those are, if there is one.
    """

    estimator: Callable[[Context], Any]
    axes: Callable[[Context], Axes]
    tunable: tuple[str, ...]
    pilot: Callable[[Context], Axes] = lambda context: {}
    tuned_part: str = ""


def _polynomial_perceptron(**params: Any) -> Recipe:
    return Recipe(
        lambda context: KernelPerceptron("poly", gamma=1, random_state=None, **params),
        lambda context: {"degree": list(range(1, 8))},
        ("degree", "coef0", "max_iter"),
    )


def _gaussian(estimator: Callable[[], Any], *tunable: str) -> Recipe:
    return Recipe(
        lambda context: estimator(),
        lambda context: {"gamma": widths.widths(context.median_squared_distance)},
        ("gamma", *tunable),
        lambda context: {
            "gamma": widths.widths(context.median_squared_distance, widths.PILOT_OCTAVES)
        },
    )


def _invariant_svm(context: Context) -> VirtualSupportVectors:
    shape = context.image_shape
    if shape is None:
        raise InputError(
            "svm-invariant needs rows that are grey images, and these do not look like square "
            "ones. If they are images, give --image-shape HxW. Otherwise use the method svm."
        )
    steps = [("features", GradientFeatures(shape)), ("svm", SVC(C=3))]
    step = default_step(shape)  # Spelt out, so that a saved study states it.
    return VirtualSupportVectors(Pipeline(steps), shape, shift=step, thickness=step)


def _invariant_widths(context: Context) -> Axes:
    pixels = pixel_preparation(context.design).fit_transform(context.design.X[context.sample])
    median = widths.median_squared_distance(
        GradientFeatures(context.image_shape).fit_transform(pixels)
    )
    return {"gamma": widths.widths(median, _INVARIANT_OCTAVES)}


RECIPES = {
    "perceptron-poly": _polynomial_perceptron(),
    "perceptron-gaussian": _gaussian(lambda: KernelPerceptron(random_state=None), "max_iter"),
    "perceptron-ovo": _polynomial_perceptron(multiclass="ovo"),
    "perceptron-averaged": _polynomial_perceptron(average=True),
    "svm": _gaussian(lambda: SVC(C=10), "C", "class_weight", "tol"),
    "knn": Recipe(
        lambda context: KernelNeighborsClassifier(kernel="linear"),
        lambda context: {
            "n_neighbors": [k for k in _NEIGHBOURS if k <= context.design.smallest_fit]
        },
        ("n_neighbors", "weights"),
    ),
    "ridge": _gaussian(lambda: KernelRidgeClassifier(alpha=0.1), "alpha"),
    "svm-invariant": Recipe(
        _invariant_svm,
        _invariant_widths,
        ("gamma", "C", "class_weight", "tol"),
        tuned_part="estimator__svm",
    ),
}


def method_names(names: str | Iterable[str]) -> list[str]:
    """Known names, from a list or from one text with commas."""
    names = names.replace(",", " ").split() if isinstance(names, str) else names
    return list(dict.fromkeys(map(known_name, names)))


def known_name(name: Any) -> str:
    spelling = str(name).strip().lower().replace("_", "-")
    if spelling not in RECIPES:
        close = difflib.get_close_matches(spelling, RECIPES, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise InputError(f"There is no method {name!r}.{hint} The methods: {', '.join(RECIPES)}.")
    return spelling


def grids_from_flags(methods: Iterable[str], flags: Iterable[str]) -> dict[str, Axes]:
    """Each method's own axes. An axis with no method goes to all that have its parameter.

    >>> grids_from_flags(["svm", "knn"], ["C=1,10", "knn:k=3"])
    {'svm': {'C': [1, 10]}, 'knn': {'n_neighbors': [3]}}
    """
    grids: dict[str, Axes] = {method: {} for method in methods}
    for prefix, typed, values in (axis for flag in flags for axis in parse_axes(flag)):
        meant = list(grids) if prefix is None else [known_name(prefix)]
        if meant[0] not in grids:
            raise InputError(f"--grid names {meant[0]}, which is not among the methods to run.")
        if typed == "c":
            raise InputError("--grid: write C for the SVM's cost, or gamma for a Gaussian's width.")
        name = "C" if typed == "C" else _ALIASES.get(typed.lower(), typed.lower())
        takers = [method for method in meant if name in RECIPES[method].tunable]
        if not takers:
            offers = "; ".join(f"{each} takes {', '.join(RECIPES[each].tunable)}" for each in meant)
            raise InputError(f"--grid: there is no parameter {typed!r}. {offers}.")
        for method in takers:
            grids[method].setdefault(name, []).extend(values)
    return grids
