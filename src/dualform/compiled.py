"""The one way this package calls Numba."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a loop that releases the GIL and keeps the order of its arithmetic.

    Numba's disk cache does not notice a change in another file, so a compiled function calls
    only compiled functions of its own file.
    """
    return _compile(function, fastmath=False)


def compiled_sum(function: Function) -> Function:
    """Like `compiled`, but sums may be reordered and fused so that they vectorise.

    The flags are named because `fastmath=True` also assumes that no value is NaN or infinite.
    """
    return _compile(function, fastmath={"reassoc", "contract"})


def _compile(function: Function, fastmath: bool | set[str]) -> Any:
    options: dict[str, Any] = {"nogil": True, "fastmath": fastmath, "error_model": "numpy"}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # No cache folder is writable: compile in every process instead.
        return njit(**options)(function)
