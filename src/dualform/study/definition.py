"""A method as JSON, by which a folder tells whether it is the one that it has results for."""

import inspect
import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from dualform.kernels.base import Kernel
from dualform.selection.candidates import is_number
from dualform.selection.fits import Form
from dualform.selection.method import Method

_RESOURCES = ("n_jobs", "cache_size")  # They change no result.
_LIBRARIES = ("dualform", "numpy", "sklearn")
_OPAQUE = "<code>"


def definition_of(method: Method, is_quick: bool) -> dict[str, Any]:
    """Two methods with one definition give the same results, unless `holds_code`."""
    rare = {"tuned_part": method.tuned_part, "takes_frame": method.form == Form.FRAME}
    return {
        "named": method.named,
        "estimator": plain(method.estimator),
        "grid": plain(method.candidates),
        "simplest_first": method.simplest_first,
        "pilot": plain([] if is_quick else method.pilot),
    } | {name: value for name, value in (rare | {"is_quick": is_quick}).items() if value}


def holds_code(method: Method) -> bool:
    """Whether it has a function or class of the user's, which may change under one name."""
    return _OPAQUE in str(plain([method.estimator, method.candidates]))


def plain(value: Any) -> Any:
    """A parameter's value as JSON."""
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if value is None or isinstance(value, bool | str):
        return value
    if is_number(value):
        number = int(value) if isinstance(value, Integral) else float(value)
        return number if math.isfinite(number) else str(number)
    if isinstance(value, Mapping):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    if inspect.isfunction(value) or isinstance(value, type):
        home = getattr(value, "__module__", None) or ""
        if home.partition(".")[0] in _LIBRARIES and "<" not in value.__qualname__:
            return f"{home}.{value.__qualname__}"
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return f"{_OPAQUE} {getattr(value, '__qualname__', type(value).__qualname__)}"
    package = type(value).__module__.partition(".")[0]
    if isinstance(value, Kernel) and package == "dualform" and "FromCallable" not in repr(value):
        return repr(value)
    params = {k: v for k, v in value.get_params(deep=False).items() if k not in _RESOURCES}
    mark = "" if package in _LIBRARIES else f"{_OPAQUE} "
    return {"class": f"{mark}{package}.{type(value).__name__}", "params": plain(params)}
