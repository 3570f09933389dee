"""What every kernel can do, and the sums, products and scalings of kernels."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from dualform.errors import InputError
from dualform.kernels.loops import Formula
from dualform.kernels.measures import Measure
from dualform.kernels.tables import Floats, Rows, Table, as_table
from dualform.resources import Workers, spans

TILE = 512  # Rows a side: enough for BLAS to reach its rate, while a tile stays near the cache.


@dataclass(frozen=True)
class Kernel(ABC):
    """A symmetric function of two rows. Equal kernels are equal values and share one matrix."""

    __array_ufunc__ = None  # A NumPy scalar times a kernel then reaches __rmul__.

    def __call__(self, X: Any, Z: Any = None) -> Floats:
        """The float64 matrix k(X[i], Z[j]). Z defaults to X, and a flat X is one feature."""
        left = Rows(_checked_table(X))
        right = left if Z is None else Rows(_checked_table(Z))
        return self._between(left, right, Workers())

    def _between(self, left: Rows, right: Rows, workers: Workers) -> Floats:
        out = np.empty((len(left), len(right)))

        def fill(place: tuple[slice, slice]) -> None:
            tile = np.empty(out[place].shape)
            self._fill_checked(left[place[0]], right[place[1]], tile)
            out[place] = tile

        # Few rows take wide tiles, so that the calls stay few.
        parts = spans(len(right), TILE * min(8, max(1, TILE // max(1, len(left)))))
        workers.map(fill, [(a, b) for b in parts for a in spans(len(left), TILE)])
        return out

    def __add__(self, other: "Kernel") -> "Kernel":
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        if isinstance(other, Kernel):
            return Product(self, other)
        return Scaled(other, self) if isinstance(other, Real) else NotImplemented

    __rmul__ = __mul__

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The fields by name, nested as scikit-learn nests them (`left__degree`)."""
        params = {each.name: getattr(self, each.name) for each in fields(self)}
        for name, value in list(params.items()):
            if deep and isinstance(value, Kernel):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def __sklearn_clone__(self) -> Self:
        return self

    def _with_param(self, path: str, value: Any) -> Self:
        if path not in self.get_params():
            raise InputError(f"{self!r} has no parameter {path!r}: {list(self.get_params())}")
        name, _, rest = path.partition("__")
        changed = getattr(self, name)._with_param(rest, value) if rest else value
        return replace(self, **{name: changed})

    def _affine(self) -> tuple[float, float] | None:
        """(a, b) if the kernel is a·⟨p, q⟩ + b, so that a sum over it is one weight vector."""
        return None

    def _formula(self) -> Formula | None:
        """The kernel as compiled loops know it, if they do."""
        return None

    def _fill_checked(self, left: Rows, right: Rows, out: Floats) -> None:
        if left.table.shape[1] != right.table.shape[1] or out.shape != (len(left), len(right)):
            raise InputError(f"X has {left.table.shape[1]} features, Z has {right.table.shape[1]}.")
        with np.errstate(over="ignore", invalid="ignore"):
            self._fill(left, right, out)
        require_finite(out)

    @abstractmethod
    def _fill(self, left: Rows, right: Rows, out: Floats) -> None:
        """Write k(left[i], right[j]) to the contiguous array `out`."""


@dataclass(frozen=True)
class ProfileKernel(Kernel):
    """k(p, q) = profile(measure(p, q)). One matrix of the measure serves a whole grid."""

    _measure: ClassVar[Measure]

    @abstractmethod
    def _profile(self, measured: Floats, out: Floats) -> None:
        """Write the kernel's values to `out`, which may be `measured` itself."""

    def _fill(self, left: Rows, right: Rows, out: Floats) -> None:
        type(self)._measure(left, right, out)
        self._profile(out, out)


@dataclass(frozen=True, repr=False)
class Sum(Kernel):
    """left(p, q) + right(p, q)"""

    left: Kernel
    right: Kernel

    def _fill(self, left: Rows, right: Rows, out: Floats) -> None:
        self.left._fill(left, right, out)
        self.right._fill(left, right, second := np.empty_like(out))
        out += second

    def __repr__(self) -> str:
        return f"({self.left!r} + {self.right!r})"


@dataclass(frozen=True, repr=False)
class Product(Kernel):
    """left(p, q) · right(p, q)"""

    left: Kernel
    right: Kernel

    def _fill(self, left: Rows, right: Rows, out: Floats) -> None:
        self.left._fill(left, right, out)
        self.right._fill(left, right, second := np.empty_like(out))
        out *= second

    def __repr__(self) -> str:
        return f"{self.left!r} * {self.right!r}"


@dataclass(frozen=True, repr=False)
class Scaled(Kernel):
    """factor · kernel(p, q), for a positive factor"""

    factor: float
    kernel: Kernel

    def __post_init__(self) -> None:
        require_positive("A kernel's factor", self.factor)

    def _fill(self, left: Rows, right: Rows, out: Floats) -> None:
        self.kernel._fill(left, right, out)
        out *= float(self.factor)

    def __repr__(self) -> str:
        return f"{self.factor} * {self.kernel!r}"


@dataclass(frozen=True)
class FromCallable(Kernel):
    """A user's function, which maps two float64 tables to the matrix between their rows."""

    function: Callable[[Table, Table], Any] = field(hash=False)  # A callable may have no hash.

    def _fill(self, left: Rows, right: Rows, out: Floats) -> None:
        values = self.function(left.table.copy(), right.table.copy())
        values = values.toarray() if sparse.issparse(values) else np.asarray(values)
        if values.shape != out.shape:
            raise InputError(
                f"A kernel function takes two tables and returns the matrix between their rows: "
                f"expected shape {out.shape}, got {values.shape}."
            )
        out[...] = values


def require_positive(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a positive, finite number, not {value!r}.")


def require_finite(values: Floats, what: str = "kernel values") -> None:
    if not np.isfinite(values).all():
        raise InputError(
            f"Some {what} overflow or are not numbers. "
            "Scale the features, or lower the kernel's degree or gamma."
        )


def _checked_table(X: Any) -> Table:
    table = as_table(X)
    if table.ndim == 1:
        table = table.reshape(-1, 1)
    if table.ndim != 2:
        raise InputError(f"A kernel takes tables of rows, not an array of shape {table.shape}.")
    if not np.isfinite(table.data if sparse.issparse(table) else table).all():
        raise InputError("The input of a kernel holds NaN or infinity.")
    return table
