"""Between a model and JSON with a list of arrays. See docs/reference/formats.md."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from inspect import signature
from numbers import Integral, Rational, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dualform.data.limits import check_memory
from dualform.errors import InputError
from dualform.kernels.base import FromCallable
from dualform.models.kinds import KINDS, class_named
from dualform.models.members import Members


class UnknownPartError(Exception):
    """The file names a class, a parameter or an attribute that this release does not have."""


def encode(value: Any, arrays: Members) -> Any:
    """The value as JSON. Its arrays go to `arrays`."""

    def each(values: Any) -> list[Any]:
        return [encode(inner, arrays) for inner in values]

    if isinstance(value, np.bool_ | np.str_):
        return value.item()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Rational):
        return {"fraction": [int(value.numerator), int(value.denominator)]}
    if isinstance(value, Real):
        return float(value) if math.isfinite(value) else {"float": str(float(value))}
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, Mapping):
        return {"dict": [each(pair) for pair in value.items()]}
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return {"objects": each(value)}
        return arrays.add(value)
    if sparse.issparse(value):
        table = value.tocsr()
        return {"csr": each([*table.shape, table.data, table.indices, table.indptr])}
    if isinstance(value, np.random.RandomState):
        return {"random": each(value.get_state())}
    return _encode_instance(value, arrays)


def _encode_instance(value: Any, arrays: Members) -> dict[str, Any]:
    name = type(value).__name__
    if name not in KINDS or class_named(name) is not type(value):
        raise InputError(_refusal(value))
    kind = KINDS[name]
    params = {key: getattr(value, key) for key in signature(class_named(name)).parameters}
    params |= kind.stand_ins(value)
    state = kind.state_of(value)
    if state and not state.keys() >= kind.required(value):
        raise InputError(f"The {name} in this model is not fitted. Call fit before saving it.")
    return {
        "class": name,
        "params": {k: encode(v, arrays) for k, v in params.items() if k not in kind.unstored},
        "state": {key: encode(inner, arrays) for key, inner in state.items()},
    }


def _refusal(value: Any) -> str:
    if isinstance(value, FromCallable) or (callable(value) and not hasattr(value, "get_params")):
        return (
            "A model that holds a function cannot be saved, since loading a model never runs "
            "code. Use a named kernel or weighting, a combination of the kernels in "
            "dualform.kernels, or kernel='precomputed'."
        )
    if hasattr(value, "best_estimator_"):
        return f"A {type(value).__name__} cannot be saved. Save its best_estimator_."
    borrowed = ", ".join(name for name, kind in KINDS.items() if kind.module.startswith("sklearn"))
    return (
        f"A {type(value).__module__}.{type(value).__name__} cannot be saved. A model file holds "
        f"Dualform's own estimators and kernels, and from scikit-learn: {borrowed}."
    )


def decode(
    node: Any, array_at: Callable[[int], NDArray[Any]], upgrades: Mapping[str, Callable[..., Any]]
) -> Any:
    """The inverse of `encode`. It builds no object but those of the classes in `KINDS`.

    `upgrades` build them from the parameters and the state that an older format stored.
    """

    def each(nodes: list[Any]) -> list[Any]:
        return [decode(inner, array_at, upgrades) for inner in nodes]

    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return each(node)
        case {"fraction": [int(numerator), int(denominator)]}:
            return Fraction(numerator, denominator)
        case {"float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(each(items))
        case {"dict": list(pairs)}:
            return dict(each(pairs))
        case {"objects": list(items)}:
            return np.array(each(items), dtype=object)
        case {"array": int(position)}:
            return array_at(position)
        case {"rows": [dict(), dict()] as parts}:
            distinct, places = each(parts)
            check_memory("this model", places.size * distinct[:1].nbytes)
            return distinct[places]
        case {"csr": [int(height), int(width), *parts]}:
            table = sparse.csr_array(tuple(each(parts)), shape=(height, width))
            table.check_format(full_check=True)
            return table
        case {"random": list(items)}:
            generator = np.random.RandomState()
            generator.set_state(tuple(each(items)))
            return generator
        case {"class": str(name), "params": dict(params), "state": dict(state)}:
            parts = [dict(zip(p, each(list(p.values())), strict=True)) for p in (params, state)]
            return upgrades[name](*parts) if name in upgrades else _instance(name, *parts)
    raise ValueError("a value is in no known form")


def _instance(name: str, params: dict[str, Any], state: dict[str, Any]) -> Any:
    if name not in KINDS:
        raise UnknownPartError(name)
    kind, cls = KINDS[name], class_named(name)
    known = set(signature(cls).parameters) - set(kind.unstored)
    if kind.module.startswith("sklearn"):  # Its versions differ in options. One that is off may go.
        params = {k: v for k, v in params.items() if k in known or not (v is None or v is False)}
    for unknown in params.keys() - known:
        raise UnknownPartError(f"{name}.{unknown}")
    instance = cls(**params)
    state = kind.converted(instance, state)
    for unknown in state.keys() - kind.known(instance):
        raise UnknownPartError(f"{name}.{unknown}")
    if state and not (state.keys() >= kind.required(instance) and kind.restore(instance, state)):
        raise ValueError(f"the parts of its {name} do not agree")
    return instance
