"""A search's splits as the executor takes them, with the steps that were fitted on each."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import _check_method_params, _num_samples, has_fit_parameter

from dualform.kernels.tables import Floats, Indices, Table
from dualform.learners.base import Targets, weighted_rows
from dualform.search.scaling import quick_scaling
from dualform.search.settings import Setting
from dualform.solvers.batch import Solution


@dataclass(frozen=True)
class SearchData:
    """The rows, their splits and the arguments of `fit`, as the user gave them."""

    X: Any
    y: Any
    splits: Sequence[tuple[Any, Any]]
    fit_params: dict[str, Any]

    def y_of(self, rows: Indices) -> Any:
        return None if self.y is None else _safe_indexing(self.y, rows)


class Inputs:
    """What all the folds of one setting start from. A ValueError says that they cannot share it.

    In a fold, row n + i is row i as a query, since a step may treat the two apart.
    """

    def __init__(self, setting: Setting, data: SearchData, shows_steps: bool) -> None:
        self.setting, self.data, self.learner = setting, data, setting.learners[0]
        self.step_params, weights = dict(data.fit_params), None
        if self.step_params and has_fit_parameter(self.learner, "sample_weight"):
            weights = self.step_params.pop(f"{setting.prefix}sample_weight", None)
        steps = setting.earlier_steps
        if not {k.partition("__")[0] for k in self.step_params} <= dict(steps).keys():
            raise ValueError("Some arguments of fit are for no earlier step.")
        is_supervised = get_tags(self.learner).target_tags.required
        y = data.y if is_supervised else np.zeros(_num_samples(data.X))
        self.targets: Targets = self.learner._targets(y, weights)
        self.scaling = None if shows_steps or self.step_params else quick_scaling(steps, data.X)
        self._lock, self._config = threading.RLock(), get_config()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Users' steps and scorers need not be safe in threads, and see the user's settings."""
        with self._lock, config_context(**self._config):
            yield

    def whole_table(self) -> tuple[Table, Indices]:
        """The view of every fold, if there is no earlier step."""
        order = _by_class(self.targets, np.arange(len(self.targets.values)))
        table = copy(self.learner)._table(self.data.X, reset=True)
        return table[order], np.tile(np.argsort(order), 2)


class Fold:
    """One split. It keeps its fitted steps and their outputs until it is told to forget them."""

    seed = None

    def __init__(self, inputs: Inputs, number: int) -> None:
        self._inputs, self.number, self.seconds = inputs, number, 0.0
        rows = np.arange(len(inputs.targets.values))
        self.training, self.held_out = (rows[np.asarray(own)] for own in inputs.data.splits[number])
        self.queries = len(rows) + self.held_out
        self.forget()

    def forget(self) -> None:
        self._steps: list[tuple[str, Any]] = []
        self._tables: dict[str, Any] = {}

    def rows_of(self, part: str) -> Indices:
        return self.training if part == "train" else self.held_out

    def is_ordinary(self) -> bool:
        """Whether it has rows to score, no training row twice, and enough rows with weight."""
        own, rows = self._inputs.targets, self.training
        weighted = own.values[rows if own.weights is None else rows[own.weights[rows] > 0]]
        is_set = np.bincount(self.training).max(initial=0) == 1
        is_enough = len(weighted) and (own.classes is None or (weighted != weighted[0]).any())
        return bool(len(self.held_out) and is_set and is_enough)

    def prepare(self) -> tuple[Table, Indices]:
        """Fit the earlier steps, and return this fold's own view."""
        inputs, started = self._inputs, time.perf_counter()
        self._fit_steps()
        reader = copy(inputs.learner)
        training = reader._table(self._tables["fitted"], reset=True)
        held_out = reader._table(self.transformed("test"), reset=False)
        self.seconds = time.perf_counter() - started
        order = _by_class(inputs.targets, self.training)
        rows = np.concatenate([self.training[order], self.queries])
        places = np.zeros(2 * len(inputs.targets.values), np.intp)
        places[rows] = np.arange(len(rows))
        if sparse.issparse(training) or sparse.issparse(held_out):
            parts = map(sparse.csr_array, (training[order], held_out))
            return sparse.vstack(list(parts), "csr"), places
        return np.concatenate([training[order], held_out]), places

    def transformed(self, part: str) -> Any:
        """The "train" or "test" rows, as the earlier steps would pass them on for prediction."""
        if part not in self._tables:
            with self._inputs.turn():
                X = _safe_indexing(self._inputs.data.X, self.rows_of(part))
                for _, step in self._steps:
                    X = X if step in (None, "passthrough") else step.transform(X)
                self._tables[part] = X
        return self._tables[part]

    def fitted(self, team: Sequence[Any], solutions: Sequence[Solution]) -> Iterator[Any]:
        """A copy of each learner, as if it had been fitted on this fold."""
        sigmoids = self.sigmoids(team) if has_sigmoids(team[0]) else []
        for number, (learner, solution) in enumerate(zip(team, solutions, strict=True)):
            model = copy(learner)
            yield model._adopt(solution, *self._training_set(model), *sigmoids[number : number + 1])

    def sigmoids(self, team: Sequence[Any]) -> list[Floats]:
        """For SVMs with probabilities, whose inner folds go through all values of C at once."""
        first = deepcopy(team[0])  # Like a clone, it gets its own generator.
        return list(first._sigmoids(*self._training_set(first), team))

    def with_earlier_steps(self, model: Any) -> Any:
        if (pipeline := self._inputs.setting.pipeline) is None:
            return model
        whole = copy(pipeline)
        whole.steps = [*self._steps, (pipeline.steps[-1][0], model)]
        return whole

    def _training_set(self, model: Any) -> tuple[Any, Targets, Table]:
        """The kernel, the targets and the table, which this model now takes for its own."""
        targets = self._inputs.targets.take(self.training)
        X = self._tables["fitted"] if "fitted" in self._tables else self.transformed("train")
        table = model._table(X, reset=True)
        kernel = model._candidate(partial(weighted_rows, table, targets.weights)).kernel
        return kernel, targets, table

    def _fit_steps(self) -> None:
        inputs, data, rows = self._inputs, self._inputs.data, self.training
        if inputs.scaling is not None:
            transform = inputs.scaling.fit(own := inputs.scaling.table[rows])
            self._tables = dict.fromkeys(["fitted", "train"], transform(own))
            self._tables["test"] = transform(inputs.scaling.table[self.held_out])
            return
        with inputs.turn():
            steps = inputs.setting.earlier_steps
            self._steps = [(name, clone(step, safe=False)) for name, step in steps]
            head = self.with_earlier_steps("passthrough")
            X, y = _safe_indexing(data.X, rows), data.y_of(rows)
            params = _check_method_params(data.X, inputs.step_params, rows)
            self._tables = {"fitted": head.fit_transform(X, y, **params)}
            self._steps = head.steps[:-1]


def has_sigmoids(learner: Any) -> bool:
    return hasattr(learner, "_sigmoids") and hasattr(learner, "predict_proba")


def _by_class(targets: Targets, rows: Indices) -> Indices:
    """An order of these rows in which a class's kernel values adjoin."""
    if targets.classes is None:
        return np.arange(len(rows))
    return targets.values[rows].argsort(kind="stable")
