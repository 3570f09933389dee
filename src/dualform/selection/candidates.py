"""Grids of parameters: their candidates, their order of simplicity and their edges."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from dualform.errors import InputError
from dualform.learners.description import Description

Params: TypeAlias = dict[str, Any]
Axes: TypeAlias = dict[str, list[Any]]

MAX_CANDIDATES = 10_000
# By their usual names, in any estimator: 1 where a larger value gives a more flexible model.
_FLEXIBILITY = {"degree": 1, "gamma": 1, "C": 1, "max_iter": 1, "alpha": -1, "n_neighbors": -1}
_LEAST_VALUES = {"degree": 1, "n_neighbors": 1, "max_iter": 1, "coef0": 0}


def candidates_of(grid: Any) -> list[Params]:
    """Every candidate of a mapping from names to values, or of each mapping in a list."""
    parts = [grid or {}] if grid is None or isinstance(grid, Mapping) else grid
    if not isinstance(parts, Sequence) or not all(isinstance(part, Mapping) for part in parts):
        raise InputError(f"A grid maps parameter names to lists of values, unlike {grid!r}.")
    axes = [{name: as_values(name, values) for name, values in part.items()} for part in parts]
    count = sum(math.prod(map(len, part.values())) for part in axes)
    if not 0 < count <= MAX_CANDIDATES:
        raise InputError(
            f"A grid needs 1 to {MAX_CANDIDATES:,} candidates, and this has {count:,}."
        )
    return [
        dict(zip(part, values, strict=True))
        for part in axes
        for values in itertools.product(*part.values())
    ]


def as_values(name: str, values: Any) -> list[Any]:
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    values = list(itertools.islice(values, MAX_CANDIDATES + 1)) if several else [values]
    if not values:
        raise InputError(f"The grid has no value for {name}.")
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def simplest_first(
    candidates: Sequence[Params], description: Description | None = None
) -> list[int]:
    """The order in which ties are settled. Unknown parameters leave the grid's own order."""
    own = description.parameters if description else {}
    signs = _FLEXIBILITY | {name: parameter.flexibility for name, parameter in own.items()}
    names = [name for name in numeric_axes(candidates) if _own_name(name) in signs]

    def flexibility(index: int) -> list[float]:
        return [signs[_own_name(name)] * candidates[index][name] for name in names]

    return sorted(range(len(candidates)), key=flexibility)


def numeric_axes(candidates: Sequence[Params]) -> Axes:
    """The sorted values of each parameter that is a number in every candidate."""
    return {
        name: sorted({params[name] for params in candidates})
        for name in candidates[0]
        if all(is_number(params.get(name)) for params in candidates)
    }


def open_ends(
    candidates: Sequence[Params], limits: Mapping[str, Any] | None = None
) -> list[tuple[str, Any, str]]:
    """The name, value and side of each end of an axis of three or more values.

    `limits` has, for some parameters, the sides beyond which a model hardly changes.
    """
    return [
        (name, end, side)
        for name, values in numeric_axes(candidates).items()
        for end, side in ((values[0], "lower"), (values[-1], "upper"))
        if len(values) >= 3 and side not in (limits or {}).get(name, ())
    ]


def is_least(name: str, value: Any) -> bool:
    return bool(value == _LEAST_VALUES.get(_own_name(name)))


def edge_warnings(
    method: str,
    candidates: Sequence[Params],
    chosen: Sequence[int],
    limits: Mapping[str, Any] | None = None,
) -> list[str]:
    """A sentence for each open end that a quarter of the runs chose, if a value lies beyond it."""
    sentences = []
    for name, end, side in open_ends(candidates, limits):
        times = sum(candidates[index][name] == end for index in chosen)
        if times >= max(1, len(chosen) / 4) and not is_least(name, end):
            when = f" in {times} of {len(chosen)} runs" if len(chosen) > 1 else ""
            sentences.append(
                f"{method} chose {name} = {value_text(end)}{when}, at the {side} edge of its "
                "grid. A better value may lie beyond it: widen the grid."
            )
    return sentences


def neighbours_of(candidates: Sequence[Params], centre: int) -> list[int]:
    """The candidates one step away: along one axis, or up one numeric axis and down another.

    The second kind of step follows a ridge, such as that of an SVM's C against its width.

    >>> neighbours_of(candidates_of({"a": [1, 2, 3], "b": [1, 2, 3]}), 4)
    [1, 2, 3, 5, 6, 7]
    """
    axes, own = numeric_axes(candidates), candidates[centre]

    def is_near(other: Params) -> bool:
        steps = [axis.index(other[name]) - axis.index(own[name]) for name, axis in axes.items()]
        switched = sum(other[name] != own[name] for name in own.keys() - axes.keys())
        return (sorted(filter(None, steps)), switched) in (
            ([1], 0),
            ([-1], 0),
            ([-1, 1], 0),
            ([], 1),
        )

    return [position for position, other in enumerate(candidates) if is_near(other)]


def climb(
    candidates: Sequence[Params], starts: Sequence[int], best_so_far: Callable[[], int]
) -> Iterator[list[int]]:
    """Yield `starts`, and then the best candidate's untried neighbours for as long as it has any.

    The caller tries each batch before it asks for the next.
    """
    batch, tried = list(starts), set(starts)
    while batch:
        yield batch
        is_done = len(tried) == len(candidates)
        batch = (
            []
            if is_done
            else [k for k in neighbours_of(candidates, best_so_far()) if k not in tried]
        )
        tried.update(batch)


def params_text(params: Params) -> str:
    return ", ".join(f"{name}={value_text(value)}" for name, value in params.items()) or "-"


def value_text(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _own_name(name: str) -> str:
    return name.rpartition("__")[2]
