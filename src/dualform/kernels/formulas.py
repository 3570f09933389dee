"""The named kernels. Parameters keep the type they are given, so fractions stay exact."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from dualform.errors import InputError
from dualform.kernels.base import ProfileKernel, require_positive
from dualform.kernels.loops import Formula, decay
from dualform.kernels.measures import dot_product, l1_distance, squared_distance
from dualform.kernels.tables import Floats
from dualform.vectors import ABSOLUTE_DIFFERENCE, PRODUCT, SQUARED_DIFFERENCE


@dataclass(frozen=True)
class Linear(ProfileKernel):
    """The dot product ⟨p, q⟩.

    Examples
    --------
    >>> Linear()([[1, 2]], [[3, 2], [0, 1]])
    array([[7., 2.]])
    """

    _measure = dot_product

    def _profile(self, measured: Floats, out: Floats) -> None:
        out[...] = measured

    def _affine(self) -> tuple[float, float]:
        return 1.0, 0.0

    def _formula(self) -> Formula:
        return Formula(PRODUCT, 1.0, 0.0, 1)


@dataclass(frozen=True)
class Polynomial(ProfileKernel):
    """The polynomial kernel (gamma·⟨p, q⟩ + coef0)^degree.

    Parameters
    ----------
    degree : int
        A whole number, 0 or more.
    gamma : float, default=1
        The factor on the dot product, above 0.
    coef0 : float, default=0
        The constant. Without one, an even degree cannot tell p from −p.

    Examples
    --------
    >>> Polynomial(2)([[1, 2]], [[3, 2]])
    array([[49.]])
    """

    degree: int
    gamma: float = 1
    coef0: float = 0

    _measure = dot_product

    def __post_init__(self) -> None:
        if not isinstance(self.degree, Integral) or self.degree < 0:
            raise InputError(f"degree must be a whole number, 0 or more, not {self.degree!r}.")
        require_positive("gamma", self.gamma)
        if not isinstance(self.coef0, Real) or not math.isfinite(self.coef0):
            raise InputError(f"coef0 must be a finite number, not {self.coef0!r}.")

    def _profile(self, measured: Floats, out: Floats) -> None:
        base = measured * float(self.gamma)
        if self.coef0 != 0:
            base += float(self.coef0)
        # Square and multiply: exact on integers, which pow is not, and several times faster.
        out[...] = base if self.degree else 1.0
        for bit in f"{int(self.degree):b}"[1:]:
            out *= out
            if bit == "1":
                out *= base

    def _affine(self) -> tuple[float, float] | None:
        return (float(self.gamma), float(self.coef0)) if self.degree == 1 else None

    def _formula(self) -> Formula:
        return Formula(PRODUCT, float(self.gamma), float(self.coef0), int(self.degree))


@dataclass(frozen=True)
class Sigmoid(ProfileKernel):
    """tanh(gamma·⟨p, q⟩ + coef0), which is not positive semi-definite."""

    gamma: float
    coef0: float

    _measure = dot_product

    def __post_init__(self) -> None:
        Polynomial(1, self.gamma, self.coef0)  # It checks the parameters.

    def _profile(self, measured: Floats, out: Floats) -> None:
        np.multiply(measured, float(self.gamma), out=out)
        out += float(self.coef0)
        np.tanh(out, out=out)


@dataclass(frozen=True)
class Decaying(ProfileKernel):
    """exp(−gamma · distance). Values under 1e-304 are returned as 0."""

    gamma: float

    def __post_init__(self) -> None:
        require_positive("gamma", self.gamma)

    def _profile(self, measured: Floats, out: Floats) -> None:
        decay(measured.reshape(-1), -float(self.gamma) / math.log(2), out.reshape(-1), np.empty(32))


@dataclass(frozen=True)
class Gaussian(Decaying):
    """The Gaussian kernel exp(−gamma·‖p − q‖²), which scikit-learn calls "rbf".

    Parameters
    ----------
    gamma : float
        Above 0. A larger one gives a narrower kernel: a width σ is gamma = 1/(2σ²).

    Examples
    --------
    >>> Gaussian(0.5)([[0, 0]], [[0, 0], [1, 1]]).round(3)
    array([[1.   , 0.368]])
    """

    _measure = squared_distance

    def _formula(self) -> Formula:
        return Formula(SQUARED_DIFFERENCE, float(self.gamma))


@dataclass(frozen=True)
class Laplace(Decaying):
    """The Laplace kernel exp(−gamma·‖p − q‖₁), on the sum of absolute differences.

    Parameters
    ----------
    gamma : float
        Above 0. A larger one gives a narrower kernel.

    Examples
    --------
    >>> Laplace(0.5)([[0, 0]], [[0, 0], [3, 1]]).round(3)
    array([[1.   , 0.135]])
    """

    _measure = l1_distance

    def _formula(self) -> Formula:
        return Formula(ABSOLUTE_DIFFERENCE, float(self.gamma))
