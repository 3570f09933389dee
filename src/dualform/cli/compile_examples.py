"""Tiny jobs that between them call every compiled loop, with each type that it is ever given.

They go through the public names where they can, so they follow a loop whose arguments change. A
test fails if a loop is not reached.
"""

from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, is_regressor

import dualform
from dualform.complexity import sample_complexity
from dualform.kernels import Gaussian, Laplace, Linear


def _table(rows: int, columns: int = 4) -> tuple[Any, Any]:
    """Two rows are equal, since close pairs have a loop of their own."""
    X = np.random.default_rng(0).normal(size=(rows, columns))
    X[1] = X[0]
    return X, np.arange(rows) % 3


def _sparse_table() -> Any:
    """It is wide enough to stay sparse in every learner."""
    X, _ = _table(40, 1100)
    return sparse.csr_array(X * (X > 2))


def _kernel_learners() -> None:
    X, y = _table(40)
    for kernel in (Linear(), Gaussian(1), Laplace(1), Linear() + Gaussian(1)):
        for model in (
            dualform.SVC(kernel=kernel),
            dualform.SVC(kernel=kernel, C=1e9, max_iter=10),  # It is too large for float32.
            dualform.KernelPerceptron(kernel),
            dualform.KernelPerceptron(kernel, multiclass="ovo"),
            dualform.KernelRidgeClassifier(kernel=kernel),
            dualform.KernelNeighborsClassifier(kernel=kernel),
        ):
            for table in (X, _sparse_table()):
                model.fit(table, y).predict(table)


def _other_estimators() -> None:
    """Each public one that needs no argument, so that a new one is not forgotten."""
    X, y = _table(40, 16)
    for name in dualform.__all__:
        kind = getattr(dualform, name)
        if isinstance(kind, type) and issubclass(kind, BaseEstimator) and _has_defaults(kind):
            for table in (X, _sparse_table()) if hasattr(kind, "predict") else (X,):
                model = kind().fit(table, X[:, 0] if is_regressor(kind()) else y)
                getattr(model, "predict" if hasattr(kind, "predict") else "transform")(table)


def _has_defaults(kind: type) -> bool:
    return all(each.default is not each.empty for each in signature(kind).parameters.values())


def _searches() -> None:
    X, y = _table(640)
    ridge = dualform.KernelRidge(kernel="rbf")
    dualform.GridSearchCV(ridge, {"alpha": [1]}).fit(X, y)  # By conjugate gradients.
    dualform.GridSearchCV(ridge, {"alpha": [1]}, cv=10).fit(X[:40], y[:40])  # From one inverse.
    folds = [(np.arange(100), np.arange(100))] * 30  # So many share a list of neighbours.
    dualform.cross_val_score(dualform.KernelNeighborsClassifier(1), X[:100], y[:100], cv=folds)


def _tables() -> None:
    X, y = _table(60)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(
        colour=np.array(["red", "green", "blue"])[y],
        note=[f"this is note {row % 50} of a few words on the matter" for row in range(60)],
        label=np.where(X[:, 0] > 0, "yes", "no"),
    )
    groups = np.arange(60) // 2
    dualform.compare(frame, label="label", methods="learned,knn", runs=2, groups=groups)


class _NormalPatterns:
    def sample(self, rng: np.random.Generator, count: int, n: int) -> tuple[Any, Any]:
        return (X := rng.normal(size=(count, n))), X[:, 0] > 0


def _complexity() -> None:
    limits: dict[str, Any] = {"dims": [4], "target": 0.3, "precision": 0.4, "max_examples": 50}
    for problem in (lambda X: X[:, 0] > 0, _NormalPatterns()):
        sample_complexity(problem=problem, **limits)
    sample_complexity("perceptron", **limits)  # On the default problem, it also counts mistakes.


EXAMPLES = {
    "the kernel learners": _kernel_learners,
    "the other estimators": _other_estimators,
    "the searches": _searches,
    "the handling of tables": _tables,
    "the complexity lab": _complexity,
}
