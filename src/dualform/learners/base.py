"""What the learners share: validation, the kernel, and a `fit` that is a batch of one."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from dualform.errors import InputError
from dualform.gram.matrix import Gram, HeldGram
from dualform.kernels.base import Kernel, require_positive
from dualform.kernels.tables import Floats, Indices, Rows, Table, as_table
from dualform.learners.description import Algorithm, working_bytes
from dualform.learners.kernel_choice import choose_kernel
from dualform.resources import (
    MEGABYTE,
    Resources,
    Workers,
    budget_for,
    default_budget,
    format_size,
    granted,
)
from dualform.solvers.batch import Batch, Problem, Solution
from dualform.text import option

_PICKLE_FORMAT = 2  # Format 1 had no number, and each part of the state was an attribute.


class Targets(NamedTuple):
    """Each row's position in the sorted `classes`, or its quantities if those are None."""

    values: NDArray[Any]
    classes: Any
    weights: Floats | None = None

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def take(self, rows: Indices) -> "Targets":
        """Of these rows alone, with only the classes that they hold."""
        values, weights = self.values[rows], None if self.weights is None else self.weights[rows]
        if self.classes is None:
            return Targets(values, None, weights)
        present = np.bincount(values, minlength=len(self.classes)) > 0
        if present.all():
            return Targets(values, self.classes, weights)
        return Targets((np.cumsum(present) - 1)[values], self.classes[present], weights)


@dataclass(frozen=True)
class State:
    """A fitted model. Its kernel is None if the values are precomputed."""

    kernel: Any

    def is_sound(self, n_classes: int, n_features: int) -> bool:
        """Whether the arrays agree, which a file or an assignment could have spoilt."""
        return True

    def holds_table(self, table: Table, shape: tuple[int, int]) -> bool:
        return self.kernel is None or (table.shape == shape and table.dtype == np.float64)


class Fitted:
    """A public attribute, such as `support_`, that is the field `support` of the state.

    A value that is assigned passes through `convert`, which gives it the type that the loops take.
    """

    def __init__(self, convert: Callable[[Any], Any] = lambda value: value) -> None:
        self._convert = convert

    def __set_name__(self, owner: type, name: str) -> None:
        self._field = name.rstrip("_")

    def __get__(self, learner: Any, owner: type | None = None) -> Any:
        if learner is None:
            return self
        check_is_fitted(learner)
        return getattr(learner._state, self._field)

    def __set__(self, learner: Any, value: Any) -> None:
        learner._state = replace(learner._state, **{self._field: self._convert(value)})


class KernelLearner(BaseEstimator):
    """An estimator that sees its rows only through a Gram matrix.

    A learner gives its `_algorithm`, `_new_state` and `_confidences_of`. `fit` and `selection`
    both make a `Batch` of its `_candidate` and its `_problem`.
    """

    _algorithm: ClassVar[Algorithm]
    _state: Any
    kernel: Any
    n_jobs: int | None
    cache_size: float | None

    def set_params(self, **params: Any) -> Self:
        """Kernels are frozen, so `kernel__degree` and its like bind a changed copy."""
        nested = {name: params.pop(name) for name in list(params) if name.startswith("kernel__")}
        super().set_params(**params)
        for name in sorted(nested, key=len):
            path = name.removeprefix("kernel__")
            if isinstance(self.kernel, Kernel):
                self.kernel = self.kernel._with_param(path, nested[name])
            elif hasattr(self.kernel, "set_params"):  # Such as those of Gaussian processes.
                self.kernel = clone(self.kernel).set_params(**{path: nested[name]})
            else:
                raise InputError(f"{name} needs a kernel object, but kernel is {self.kernel!r}.")
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self._is_precomputed()
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def __copy__(self) -> Self:
        """The default would go through the pickling below, and a search makes thousands."""
        twin = object.__new__(type(self))
        twin.__dict__ = dict(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """The state goes as a dictionary, so that a pickle names no class of ours but this one."""
        saved = dict(super().__getstate__()) | {"_format": _PICKLE_FORMAT}
        return saved | ({"_state": self._saved_state()} if "_state" in saved else {})

    def __setstate__(self, saved: dict[str, Any]) -> None:
        saved, kind = dict(saved), self._algorithm.state
        version = saved.pop("_format", 1)
        if version > _PICKLE_FORMAT:
            raise InputError("This estimator was pickled by a newer Dualform. Upgrade to that.")
        if version == 1 and "classes_" in saved:
            names = {each.name for each in fields(kind)}
            parts = [key for key in saved if key != key.strip("_") in names]
            saved["_state"] = {key.strip("_"): saved.pop(key) for key in parts}
        if "_state" in saved:
            saved["_state"] = kind(**saved["_state"])
        super().__setstate__(saved)

    def _saved_state(self) -> dict[str, Any]:
        """A field that defaults to None is left out while it is, as in files that predate it."""
        parts = ((each, getattr(self._state, each.name)) for each in fields(self._state))
        return {
            each.name: part for each, part in parts if not (part is None and each.default is None)
        }

    def _new_state(self, model: Any, kernel: Any, targets: Targets, table: Table | None) -> State:
        """From the solver's model. Row i of `table` is training row i."""
        raise NotImplementedError

    def _confidences_of(self, queries: Table) -> Floats:
        """The fitted model's confidences [row, class], or its values [row, target]."""
        raise NotImplementedError

    def _check_params(self) -> None:
        if self.n_jobs is not None:
            Workers(self.n_jobs)
        if self.cache_size is not None:
            require_positive("cache_size", self.cache_size)

    def _check_size(self, rows: int, budget: int, budget_name: str = "cache_size") -> None:
        """Raise InputError if the number of rows is outside what this learner supports."""
        if (need := self._algorithm.memory(rows)) > budget:
            others = (
                "the SVM or the perceptron, which work"
                if is_classifier(self)
                else "SVR, which works"
            )
            raise InputError(
                f"{self._algorithm.description.title.capitalize()} on {rows:,} rows needs "
                f"{format_size(need)}, but the memory budget is {format_size(budget)}. Raise "
                f"{option(budget_name)}, or use {others} within any budget."
            )

    def _candidate(self, training_table: Callable[[], Table]) -> Any:
        """The parameters as the solver takes them. The table is fetched if the kernel needs it."""
        self._check_params()
        return self._candidate_with(self._chosen_kernel(training_table))

    def _candidate_with(self, kernel: Kernel | None) -> Any:
        kind = self._algorithm.candidate
        return kind(kernel, *(getattr(self, each.name) for each in fields(kind)[1:]))

    def _chosen_kernel(self, training_table: Callable[[], Table]) -> Kernel | None:
        return choose_kernel(self, training_table)

    def _problem(self, rows: Indices, targets: Targets, queries: Indices) -> Problem:
        return Problem(rows, targets.values.reshape(len(rows), -1), 0, queries, targets.weights)

    def _fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        for name in ("_state", "classes_"):  # A fit that fails leaves no mixture of two models.
            self.__dict__.pop(name, None)
        self._check_params()
        table, y = self._checked_training_set(X, y, reset=True)
        targets = self._as_targets(y, sample_weight)
        resources = self._resources_for(len(y), targets.n_classes)
        candidate = self._candidate(lambda: weighted_rows(table, targets.weights))
        gram, rows = self._training_gram(candidate.reads, table), np.arange(len(y))
        problem = self._problem(rows, targets, rows[:0])
        solved: list[Solution] = []
        batch = Batch(gram, [problem], [candidate], resources, lambda _, s, *__: solved.extend(s))
        self._algorithm.solve(batch)
        return self._adopt(solved[0], candidate.kernel, targets, table)

    def _adopt(self, solution: Solution, kernel: Any, targets: Targets, table: Table) -> Self:
        """Become the model of this solution."""
        kept = None if kernel is None else table
        self._state = self._new_state(solution.model(), kernel, targets, kept)
        if targets.classes is not None:
            self.classes_ = targets.classes
        return self

    def _checked_training_set(self, X: Any, y: Any, reset: bool) -> tuple[Table, NDArray[Any]]:
        raise NotImplementedError

    def _as_targets(self, y: NDArray[Any], sample_weight: Any) -> Targets:
        """From a y that `_checked_training_set` has passed."""
        raise NotImplementedError

    def _targets(self, y: Any, sample_weight: Any) -> Targets:
        """From y as the user gave it."""
        return self._as_targets(y, sample_weight)

    def _training_gram(self, kernel: Any, table: Table) -> Gram:
        if kernel is not None:
            return Gram(kernel, Rows(table))
        if table.shape[0] != table.shape[1]:
            raise InputError(f"A precomputed kernel matrix must be square, not {table.shape}.")
        return HeldGram(table)

    def _confidences_for(self, X: Any) -> Floats:
        return self._confidences_of(self._checked_queries(X))

    def _checked_queries(self, X: Any) -> Table:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._table(X, reset=False)

    def _check_state(self, n_features: int) -> None:
        """Compiled loops check no bounds, so this is done before a fitted model reaches one."""
        if not self._state.is_sound(len(getattr(self, "classes_", ())), n_features):
            raise InputError(
                f"The fitted attributes of this {type(self).__name__} do not agree in their "
                "shapes. Was one of them assigned? Fit it again."
            )

    def _table(self, X: Any, reset: bool) -> Table:
        if not self._is_plain(X, reset):
            X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        return self._as_table(X)

    def _is_plain(self, X: Any, reset: bool) -> bool:
        """Accept a finite float64 array at once. scikit-learn's checks outlast a small fit."""
        if type(X) is not np.ndarray or X.dtype != np.float64 or X.ndim != 2 or X.size == 0:
            return False
        fits = reset or X.shape[1] == getattr(self, "n_features_in_", None)
        if not fits or hasattr(self, "feature_names_in_") or not np.isfinite(X).all():
            return False
        self.n_features_in_ = X.shape[1]
        return True

    def _as_table(self, X: Any) -> Table:
        return as_table(X.toarray() if self._is_precomputed() and sparse.issparse(X) else X)

    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _resources(self) -> Resources:
        size = self.cache_size
        budget = _default_budget_in(int(time.monotonic())) if size is None else int(size * MEGABYTE)
        return Resources(Workers(self.n_jobs), budget if size is None else granted(budget))

    def _resources_for(self, rows: int, classes: int) -> Resources:
        """What a fit's scores and machines leave for kernel values. A fit too large is refused."""
        resources = self._resources()
        self._check_size(rows, resources.budget)
        if not (working := working_bytes(self, rows, classes)):
            return resources
        need, is_stated = working + self._algorithm.memory(rows), self.cache_size is not None
        job = f"A fit of {classes:,} classes on {rows:,} rows"
        budget = budget_for(need, resources.budget, "cache_size", is_stated, job)
        return Resources(resources.workers, budget - working)


class KernelClassifier(ClassifierMixin, KernelLearner):
    """A learner whose targets are classes."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows of X, or from their Gram matrix if the kernel is precomputed."""
        return self._fit(X, y)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the largest confidence, for each row."""
        confidences = self._confidences_for(X)
        return np.asarray(self.classes_[confidences.argmax(axis=1)])

    def decision_function(self, X: Any) -> Floats:
        """One confidence for each class. With two classes, one score, positive for the second."""
        confidences = self._confidences_for(X)
        if len(self.classes_) == 2:
            return confidences[:, 1] / 2 - confidences[:, 0] / 2
        return confidences

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def _checked_training_set(self, X: Any, y: Any, reset: bool) -> tuple[Table, NDArray[Any]]:
        is_whole = type(y) is np.ndarray and y.dtype.kind in "biu" and y.ndim == 1
        if not (is_whole and self._is_plain(X, reset) and len(X) == len(y)):
            X, y = validate_data(self, X, y, reset=reset, accept_sparse="csr", dtype=np.float64)
            _require_classes(y)
        return self._as_table(X), y

    def _as_targets(self, y: NDArray[Any], sample_weight: Any) -> Targets:
        classes, labels = np.unique(y, return_inverse=True)
        require_two_classes(classes)
        return Targets(labels, classes, checked_weights(sample_weight, len(labels)))

    def _targets(self, y: Any, sample_weight: Any) -> Targets:
        _require_classes(y := column_or_1d(y, warn=True))
        return self._as_targets(y, sample_weight)

    def _problem(self, rows: Indices, targets: Targets, queries: Indices) -> Problem:
        return Problem(rows, targets.values, len(targets.classes), queries, targets.weights)


@lru_cache(maxsize=1)
def _default_budget_in(second: int) -> int:
    """Asking the system takes as long as a small fit, so an answer serves for a second."""
    return default_budget()


def as_vector(values: Any) -> Floats:
    return np.array(values, np.float64, ndmin=1)


def weighted_rows(table: Table, weights: Floats | None) -> Table:
    return table if weights is None or weights.all() else table[np.flatnonzero(weights)]


def class_weights(choice: Any, targets: Targets) -> Floats:
    """Each class's factor, from a `class_weight` parameter."""
    classes = targets.classes
    if choice is None:
        return np.ones(len(classes))
    if isinstance(choice, str) and choice == "balanced":
        kept = slice(None) if targets.weights is None else targets.weights > 0
        sizes = np.bincount(targets.values[kept], minlength=len(classes))
        return np.asarray(sizes.sum() / np.count_nonzero(sizes) / np.maximum(sizes, 1))
    if not isinstance(choice, Mapping):
        raise InputError(f"class_weight must be a dictionary or 'balanced', not {choice!r}.")
    if all(label in choice for label in classes.tolist()):  # scikit-learn looks for "1" under 1.
        weights = np.array([choice[label] for label in classes.tolist()], float)
    else:
        weights = compute_class_weight(dict(choice), classes=classes, y=classes)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("Class weights must be finite and not negative.")
    return np.asarray(weights)


def require_scheme(multiclass: object) -> None:
    if not isinstance(multiclass, str) or multiclass not in ("ovr", "ovo"):
        raise InputError(f"multiclass must be 'ovr' or 'ovo', not {multiclass!r}.")


def _require_classes(y: NDArray[Any]) -> None:
    try:
        check_classification_targets(y)
    except ValueError as error:
        if y.dtype.kind != "f":
            raise
        advice = "For quantities, use dualform.SVR or dualform.KernelRidge."
        raise InputError(f"{error} {advice}") from None


def require_two_classes(classes: NDArray[Any]) -> None:
    if len(classes) < 2:
        raise InputError(f"Training needs two classes or more, but got one class: {classes[0]}.")


def require_whole(name: str, value: Any, least: int = 1) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def require_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")


def checked_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.array(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}, but X has {rows} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("Sample weights must be finite and not negative.")
    if not weights.any():
        raise InputError("Sample weights are all zero, so no row is left to train on.")
    return weights
