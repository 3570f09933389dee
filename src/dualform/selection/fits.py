"""A fit is a team of candidates on a fold, seen through a view. Any estimator can be refitted."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from dualform.data.spelling import label_text
from dualform.errors import InputError
from dualform.kernels.tables import Floats, Indices, Table
from dualform.learners.answers import answers_of, is_ours
from dualform.learners.base import Targets
from dualform.learners.description import Algorithm, algorithm_of
from dualform.resources import MEGABYTE, Resources
from dualform.selection.candidates import Params, params_text, value_text
from dualform.solvers.batch import Solution
from dualform.targets.scores import Meaning

_CELLS_FOR_THREADS = 500_000
# Attributes of an error, which a cluster carries along.
FAILED_METHOD, FAILED_TEAM = "failed_method", "failed_team"


class Form(Enum):
    """How a method takes its rows."""

    ENCODED = auto()  # As `TableEncoder` gives them.
    DENSE = auto()  # The same, but never sparse.
    PIXELS = auto()  # Encoded without scaling, which would spoil an image.
    TYPED = auto()  # As `Features`, for a learner that encodes them itself.
    FRAME = auto()  # As the user's own data frame.
    KERNEL_MATRIX = auto()


class Fold(Protocol):
    """Rows to train on and rows to score. `seed` stands in for a `random_state` of None."""

    @property
    def training(self) -> Indices: ...
    @property
    def queries(self) -> Indices: ...
    @property
    def seed(self) -> int | None: ...


@dataclass(frozen=True, eq=False)
class View:
    """Some `size` rows as the learners see them. The fits on one view share its kernel values.

    `prepare` returns their table, and the place in it of each row that a fold may name.
    `folds` is how many have this view, in the whole job.
    """

    prepare: Callable[[], tuple[Table, Indices]]
    size: int
    may_hold: bool = True
    folds: int = 1


@dataclass(frozen=True, eq=False)
class Team:
    """Candidates of one method that train together, such as all k of one neighbour search.

    `fit_bytes` is what a clone needs if it is refitted. With None it runs alone, since unknown code
    may not be safe in threads.
    """

    method: str
    positions: tuple[int, ...]
    params: tuple[Params, ...]
    estimators: tuple[Any, ...]
    form: Form = Form.ENCODED
    fit_bytes: int | None = None

    @property
    def algorithm(self) -> Algorithm | None:
        return batch_algorithm(self.estimators[0])

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            values = {
                name: ",".join(dict.fromkeys(value_text(p[name]) for p in self.params if name in p))
                for name in self.params[0]
            }
            where = f"{self.method} ({params_text(values)})"
            setattr(error, FAILED_METHOD, self.method)
            setattr(error, FAILED_TEAM, self.positions)
            if isinstance(error, InputError):
                error.args = (f"{where}: {error}",)
            else:
                error.add_note(f"In the method {where}.")
            raise


@dataclass(frozen=True, eq=False)
class Fit:
    team: Team
    fold: Fold
    view: View


@dataclass(frozen=True)
class Result:
    """A fit's solutions, one for each candidate. Their classes are `classes`, those it trained on.

    `shared_seconds` is its share of the work that served other fits too.
    """

    classes: Any
    solutions: Sequence[Solution]
    seconds: float
    shared_seconds: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Refitted(Solution):
    """Of a learner that validates itself, `held_out` has some training rows and their scores."""

    meaning: Meaning
    held_out: tuple[Indices, Floats] | None = None


def batch_algorithm(estimator: Any) -> Algorithm | None:
    """The estimator's algorithm, if its fits can go in batches on one Gram matrix."""
    algorithm = algorithm_of(estimator)
    return algorithm if algorithm and algorithm.solve and not estimator._is_precomputed() else None


def teams_of(method: str, candidates: Sequence[Params], estimators: Sequence[Any]) -> list[Team]:
    teams: dict[Any, list[int]] = {}
    for position, (params, estimator) in enumerate(zip(candidates, estimators, strict=True)):
        key: Any = position
        if algorithm := batch_algorithm(estimator):
            shared = (*algorithm.description.one_fit_serves, *algorithm.also_shared(estimator))
            key = shared, tuple((k, token(v)) for k, v in params.items() if k not in shared)
        teams.setdefault(key, []).append(position)
    return [
        Team(method, (*own,), (*(candidates[k] for k in own),), (*(estimators[k] for k in own),))
        for own in teams.values()
    ]


def token(value: Any) -> Any:
    """The candidates of a grid share their objects, so identity will do where there is no hash."""
    return value if isinstance(value, Hashable) and not isinstance(value, tuple) else (id(value),)


def refit(fit: Fit, table: Any, places: Indices, own: Targets, resources: Resources) -> Solution:
    """Clone, fit and predict. `own` are the training rows' targets."""
    model, rows, fold = clone(fit.team.estimators[0]), places[fit.fold.training], fit.fold

    def copy_of(part: Indices) -> Any:
        return table[part][:, rows] if fit.team.form == Form.KERNEL_MATRIX else table[part]

    labels, order = own.values, np.arange(2)  # `order` leads from the model's columns to ours.
    if (names := own.classes) is not None:
        if names.dtype.kind == "f":  # scikit-learn would take 1.5 for a quantity.
            names = np.array([label_text(name) for name in names])
        labels, order = names[own.values], np.argsort(names)
    with _openmp_threads(len(rows) * table.shape[1], resources):
        fit_estimator(model, copy_of(rows), labels, fold.seed, resources, splitter=fold.splitter)  # type: ignore[attr-defined]
        # The queries are copied only now, so that one copy is held at a time.
        predicted, values, meaning = answers_of(model, copy_of(places[fold.queries]))
    back, held_out = np.argsort(order), getattr(model, "_held_out", None)
    return Refitted(
        values[:, back],
        lambda: model,
        given_prediction=predicted if names is None else order[predicted],
        meaning=meaning,
        held_out=held_out and (held_out[0], held_out[1][:, back]),
    )


def fit_estimator(
    model: Any, X: Any, y: Any, seed: int | None, resources: Resources, **offered: Any
) -> None:
    """Fit with the `offered` arguments that the model, or a step of its pipeline, asks for.

    A seed that is None at any depth becomes `seed`, and so do our learners' `resources`.
    """
    params, megabytes = model.get_params(), max(1, resources.budget) / MEGABYTE
    values = {"random_state": seed, "n_jobs": resources.workers.count, "cache_size": megabytes}
    changes: dict[str, Any] = {}
    for path, value in params.items():
        owner, _, name = path.rpartition("__")
        if name == "decision_function_shape":  # Scores are read by class, not by pair of classes.
            changes[path] = "ovr"
        elif (
            value is None
            and name in values
            and (name == "random_state" or is_ours(params.get(owner, model)))
        ):
            changes[path] = values[name]
    steps = [(f"{name}__", step) for name, step in getattr(model, "steps", ())] or [("", model)]
    arguments = {
        prefix + name: value
        for prefix, step in steps
        for name, value in offered.items()
        if is_ours(step) and has_fit_parameter(step, name)
    }
    model.set_params(**changes).fit(X, y, **arguments)


def _openmp_threads(cells: int, resources: Resources) -> AbstractContextManager[Any]:
    """On a small table boosting's threads mostly wait for each other, on a busy machine long."""
    return _openmp().limit(limits=resources.workers.count if cells > _CELLS_FOR_THREADS else 1)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
