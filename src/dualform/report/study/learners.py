"""The algorithms that the report can define. `definitions.typ` has the text of each."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Parameter:
    symbol: str
    meaning: str


@dataclass(frozen=True)
class Learner:
    """An algorithm, as the report knows it.

    Attributes:
        key: Its entry in `definitions.typ`.
        parameters: Those that can change a result, apart from the kernel's and from `switches`.
        switches: Those that select a variant, which is described in words.
        one_fit_serves: The parameters whose whole grid is solved by one fit.
        scheme: How it handles many classes, if no `multiclass` parameter says.
        builds_on: The algorithm that its definition refers to, which is then defined too.
    """

    key: str
    title: str
    parameters: dict[str, Parameter]
    switches: tuple[str, ...] = ()
    one_fit_serves: tuple[str, ...] = ()
    scheme: str | None = None
    builds_on: "Learner | None" = None


PERCEPTRON = Learner(
    "perceptron",
    "kernel perceptron",
    {"max_iter": Parameter("E", "limit on epochs")},
    switches=("average", "shuffle", "random_state"),
    one_fit_serves=("max_iter",),
)
SVM = Learner(
    "svm",
    "support vector machine",
    {
        "C": Parameter("C", "cost"),
        "tol": Parameter("ε", "tolerance"),
        "class_weight": Parameter("class weights", ""),
        "max_iter": Parameter("step limit", ""),
    },
    one_fit_serves=("C",),
)
NEIGHBOURS = Learner(
    "neighbours",
    "nearest neighbours",
    {"n_neighbors": Parameter("k", "neighbours"), "weights": Parameter("weights", "")},
    one_fit_serves=("n_neighbors", "weights"),
)
RIDGE = Learner(
    "ridge",
    "kernel ridge",
    {"alpha": Parameter("λ", "penalty")},
    switches=("fit_intercept",),
    scheme="ovr",
)
INVARIANT_SVM = Learner(
    "svm-invariant",
    "invariant support vector machine",
    SVM.parameters
    | {
        "cells": Parameter("G", "cells along a side"),
        "shift": Parameter("s", "shift"),
        "rotation": Parameter("θ", "rotation"),
        "thickness": Parameter("r", "thickness"),
    },
    switches=("image_shape",),
    builds_on=SVM,
)

_BY_CLASS = {
    "dualform.KernelPerceptron": PERCEPTRON,
    "dualform.SVC": SVM,
    "dualform.KernelNeighborsClassifier": NEIGHBOURS,
    "dualform.KernelRidgeClassifier": RIDGE,
}
# Methods of the catalogue that are more than one estimator of a class above.
_BY_NAME: dict[str, Learner] = {"svm-invariant": INVARIANT_SVM}

KERNEL_TITLES = {
    "linear": "linear",
    "poly": "polynomial",
    "rbf": "Gaussian",
    "laplacian": "Laplace",
    "precomputed": "precomputed",
}
KERNEL_PARAMETERS = {
    "poly": {
        "degree": Parameter("d", "degree"),
        "gamma": Parameter("γ", "scale"),
        "coef0": Parameter("c₀", "offset"),
    },
    "rbf": {"gamma": Parameter("γ", "width parameter")},
    "laplacian": {"gamma": Parameter("γ", "width parameter")},
}
SCHEME_TITLES = {"ovr": "one-vs-rest", "ovo": "one-vs-one"}


def learner_of(name: str, definition: dict[str, Any]) -> Learner | None:
    """None for an estimator from elsewhere, even one that was given a built-in method's name."""
    if definition["named"] and name in _BY_NAME:
        return _BY_NAME[name]
    return _BY_CLASS.get(definition["estimator"]["class"])
