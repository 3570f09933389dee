"""From the methods that a user asks for, by name or as estimators, to those of one table."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from dualform.errors import InputError
from dualform.learners.description import algorithm_of
from dualform.methods.catalogue import known_name, method_names, recipe_of
from dualform.methods.frames import takes_frame
from dualform.methods.images import takes_pixels
from dualform.methods.recipe import Context
from dualform.selection.candidates import as_values, candidates_of, is_number, params_text
from dualform.selection.fits import Form
from dualform.selection.method import Method
from dualform.text import option

_COPIES_OF_A_TABLE = 8  # What a baseline is taken to need while it trains.


@dataclass(frozen=True)
class Request:
    """A method as it was asked for. Without an estimator, the name is the catalogue's."""

    name: str
    estimator: Any = None
    grid: Any = None

    @property
    def takes_kernel_matrix(self) -> bool:
        return self.estimator is not None and bool(get_tags(self.estimator).input_tags.pairwise)


def requests_of(methods: Any) -> list[Request]:
    if isinstance(methods, Mapping):
        requests = [_request(name, given) for name, given in methods.items()]
    elif isinstance(methods, Iterable) and all(isinstance(name, str) for name in methods):
        requests = [Request(name) for name in method_names(methods)]
    else:
        raise InputError("methods is a list of names, or maps each name to (estimator, grid).")
    if not requests:
        raise InputError("No method was given. `dualform methods` lists them.")
    if len({request.takes_kernel_matrix for request in requests}) > 1:
        raise InputError("Either all methods or none must take a precomputed kernel matrix.")
    return requests


def build_method(request: Request, context: Context, budget: int | None = None) -> Method:
    """Whatever can be refused before the work starts is refused here."""
    design = context.design
    method = (_named_method if request.estimator is None else _own_method)(request, context)
    algorithm, shape = (
        algorithm_of(method.estimator),
        (design.largest_fit, design.features.shape[1]),
    )
    fit_bytes = None
    kind = type(method.estimator)  # A user's subclass may have other needs.
    if hasattr(kind, "_fit_bytes") and kind.__module__.startswith("dualform."):
        fit_bytes = method.estimator._fit_bytes(*shape)
    elif method.named and not algorithm:
        fit_bytes = _COPIES_OF_A_TABLE * 8 * shape[0] * min(len(design.encoder.sources_), 10**4)
    for params in method.candidates:
        try:
            learner = method.learner_in(method.estimator_for(params))
            if algorithm_of(learner) and algorithm_of(learner).solve:  # type: ignore[union-attr]
                learner._candidate(lambda: np.eye(2))
                for rows in design.smallest_fit, design.largest_fit:
                    learner._check_size(rows, budget or sys.maxsize, "memory")
            elif hasattr(learner, "_check_params"):
                learner._check_params()
        except ValueError as error:
            raise InputError(f"{method.name} ({params_text(params)}): {error}") from error
    description = method.description or (algorithm.description if algorithm else None)
    return replace(method, description=description, fit_bytes=fit_bytes)


def _request(name: Any, given: Any) -> Request:
    if given is None or isinstance(given, Mapping):
        return Request(known_name(name), grid=given)
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    estimator, grid = given if is_pair else (given, None)
    is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    is_learner = is_estimator and (is_classifier(estimator) or is_regressor(estimator))
    if not isinstance(name, str) or not name or not is_learner:
        raise InputError(
            f"The method {name!r} needs a name and a scikit-learn classifier or regressor, alone "
            f"or as (estimator, grid), not {given!r}."
        )
    return Request(name, estimator, grid)


def _own_method(request: Request, context: Context) -> Method:
    estimator, design, form = request.estimator, context.design, Form.ENCODED
    if is_classifier(estimator) != bool(design.n_classes):
        raise InputError(
            f"The method {request.name!r} cannot {design.target.task}, and the labels were taken "
            f"for {design.target.noun}. If that is wrong, give {option('task')}."
        )
    if context.is_kernel_matrix:
        form = Form.KERNEL_MATRIX
    elif (algorithm := algorithm_of(estimator)) and algorithm.validates_itself:
        form = Form.TYPED
    elif takes_frame(estimator, design):
        form = Form.FRAME
    elif takes_pixels(estimator):
        form = Form.PIXELS
    return Method(request.name, estimator, candidates_of(request.grid), form=form)


def _named_method(request: Request, context: Context) -> Method:
    recipe = recipe_of(request.name, context.design.target.task)
    own = {name: as_values(name, values) for name, values in (request.grid or {}).items()}
    if unknown := own.keys() - recipe.tunable:
        takes = ", ".join(recipe.tunable) or "no parameters"
        raise InputError(f"{request.name} takes {takes}, not {', '.join(sorted(unknown))}.")
    estimator, axes = recipe.estimator(context), recipe.axes(context)
    # What the recipe knows of its grid lapses when a user sets one of the axes that it is about.
    is_default = not own.keys() & recipe.limits.keys()
    for name, values in own.items():
        distinct = [value for place, value in enumerate(values) if value not in values[:place]]
        axes[name] = sorted(distinct) if all(map(is_number, distinct)) else distinct
    wider = {name: values for name, values in recipe.pilot(context).items() if name not in own}
    candidates = [p for p in candidates_of(axes) if not (is_default and recipe.trim(context, p))]
    starts = (
        k for k, params in enumerate(candidates) if not own and recipe.is_start(context, params)
    )
    return Method(
        request.name,
        estimator,
        candidates,
        named=True,
        has_default_grid=not own,
        description=recipe.description,
        tuned_part=recipe.tuned_part,
        starts=tuple(starts),
        pilot=candidates_of(axes | wider) if wider else [],
        epoch_stops=recipe.epoch_stops,
        limits=recipe.limits if is_default else {},
        form=recipe.form,
    )
