"""Explicit feature maps.

By the multinomial theorem, ⟨x,y⟩ᵏ = Σ (k!/m₁!…mₙ!)·xᵐ·yᵐ over the exponents m that sum to k. So
a term a·⟨x,y⟩ᵏ gives one feature √(a·k!/m₁!…mₙ!)·xᵐ for each m. A Gaussian factor is
exp(−γ‖x‖²)·exp(−γ‖y‖²)·Σ (2γ⟨x,y⟩)ᵏ/k!, and its series is treated alike.
"""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
import sympy

from dualform.errors import InputError
from dualform.exact import limits
from dualform.exact.expansion import Coefficients, Expansion, expand_kernel, multiply
from dualform.exact.points import Point, dot
from dualform.exact.surds import Exact, distributed, times_exp, to_sympy
from dualform.kernels.base import Kernel, require_finite
from dualform.kernels.tables import Floats, squared_norms
from dualform.lazy import cached_property


class NoFeatureMapError(InputError):
    """The kernel has no finite, real feature map. The message says why."""


@dataclass(frozen=True)
class Feature:
    """√weight · Π x[axis]^power · exp(−decay·‖x‖²)"""

    weight: Fraction
    powers: tuple[tuple[int, int], ...]  # (axis, power)
    decay: Fraction

    @cached_property
    def coefficient(self) -> sympy.Expr:
        return sympy.sqrt(to_sympy(self.weight))

    def monomial(self, point: Point) -> Exact:
        return math.prod(point[axis] ** power for axis, power in self.powers)

    def times_coefficient(self, value: Exact) -> sympy.Expr:
        return distributed(self.coefficient, value)

    def at(self, point: Point) -> sympy.Expr:
        value = self.times_coefficient(self.monomial(point))
        return times_exp(value, -self.decay * dot(point, point)) if self.decay else value

    def product(self, p: Point, q: Point) -> sympy.Expr:
        """at(p)·at(q), with the two roots and the two exponentials joined."""
        exponent = -self.decay * (dot(p, p) + dot(q, q)) if self.decay else 0
        return times_exp(self.weight * self.monomial(p) * self.monomial(q), exponent)


def feature_map(kernel: Kernel, dim: int, order: int | None = None) -> list[sympy.Expr]:
    """List the features φ with ⟨φ(x), φ(y)⟩ = k(x, y).

    Parameters
    ----------
    kernel : kernel object
        One from `dualform.kernels`.
    dim : int
        The number of coordinates of a point.
    order : int, optional
        A Gaussian has infinitely many features, and needs this last power of its series to keep.
        The identity then holds approximately.

    Returns
    -------
    list of SymPy expressions
        In the symbols x1, x2, …, by rising degree, and with pure powers first.

    Examples
    --------
    >>> from dualform.kernels import Polynomial
    >>> feature_map(Polynomial(2, coef0=1), 2)
    [1, sqrt(2)*x1, sqrt(2)*x2, x1**2, x2**2, sqrt(2)*x1*x2]
    """
    return expressions(list_features(expand_kernel(kernel), dim, order), dim)


def expressions(features: list[Feature], dim: int) -> list[sympy.Expr]:
    x = sympy.symbols(f"x1:{dim + 1}")
    envelopes = {
        decay: sympy.exp(-to_sympy(decay) * sympy.Add(*(symbol**2 for symbol in x)))
        for decay in {feature.decay for feature in features}
    }
    return [f.coefficient * f.monomial(x) * envelopes[f.decay] for f in features]


def numeric_features(features: list[Feature], table: Floats) -> Floats:
    columns = np.ascontiguousarray(table.T)
    out = np.empty((len(features), len(table)))
    with np.errstate(over="ignore", invalid="ignore"):
        norms = squared_norms(table)
        for row, feature in zip(out, features, strict=True):
            # Through logarithms, since a weight can be too large for a float while its root is not.
            top, bottom = feature.weight.as_integer_ratio()
            scale = (math.log(top) - math.log(bottom)) / 2
            row[:] = np.exp(scale - float(feature.decay) * norms if feature.decay else scale)
            for axis, power in feature.powers:
                row *= columns[axis] ** power
    require_finite(out, "features")
    return out.T


def list_features(
    expansion: Expansion, dim: int, order: int | None = None, limit: int = limits.FEATURES
) -> list[Feature]:
    dim = limits.whole_number("The dimension", dim, 1, limit)
    remedy = "Lower the degree, the order or the dimension."
    limits.require(count_features(expansion, dim, order), limit, "features", remedy)
    return [
        Feature(coefficient * _multinomial(powers), powers, decay)
        for decay, polynomial in series(expansion, order).items()
        for degree, coefficient in enumerate(polynomial)
        if coefficient
        for powers in _monomials(dim, degree)
    ]


def count_features(expansion: Expansion, dim: int, order: int | None = None) -> int:
    return sum(
        math.comb(dim + degree - 1, degree)
        for polynomial in series(expansion, order).values()
        for degree, coefficient in enumerate(polynomial)
        if coefficient
    )


def series(expansion: Expansion, order: int | None) -> dict[Fraction, Coefficients]:
    """For each Gaussian rate γ, the polynomial in ⟨x,y⟩ beside exp(−γ‖x‖²)·exp(−γ‖y‖²)."""
    require_no_negative_term(expansion)
    if expansion.has_laplace:
        raise NoFeatureMapError(
            "A Laplace kernel has no finite feature map. Its Gram matrix on any number of distinct "
            "points has full rank, and a map to D features allows rank D at most. Nor has it a "
            "power series to cut short, because it has a corner wherever two coordinates are "
            "equal. The dual form needs only the kernel's values, so learners can still use it."
        )
    if order is None and not expansion.is_polynomial:
        raise NoFeatureMapError(
            "A Gaussian kernel has no finite feature map: its series has a feature for every "
            "monomial. Give an order, such as order=3, to cut the series after that power."
        )
    last = limits.whole_number("The order", order or 0, 0, limits.DEGREE)
    return {
        rates.gaussian: multiply(polynomial, _exponential_series(2 * rates.gaussian, last))
        for rates, polynomial in sorted(expansion.terms.items())
    }


def require_no_negative_term(expansion: Expansion) -> None:
    if (negative := expansion.negative_term()) is None:
        return
    power, coefficient = negative
    verdict = (
        "It has no real feature map, and some of its Gram matrices are not positive semidefinite."
        if expansion.is_polynomial
        else "So its terms do not give real features."
    )
    raise NoFeatureMapError(
        f"Multiplied out, this function's term of degree {power} has the negative coefficient "
        f"{coefficient}, and a feature would need the square root of that. {verdict} "
        "Use a coef0 of 0 or more."
    )


def _exponential_series(rate: Fraction, order: int) -> Coefficients:
    return [rate**k / math.factorial(k) for k in range(order + 1 if rate else 1)]


def _monomials(dim: int, degree: int) -> list[tuple[tuple[int, int], ...]]:
    axes = combinations_with_replacement(range(dim), degree)
    return sorted((tuple(Counter(chosen).items()) for chosen in axes), key=len)


def _multinomial(powers: tuple[tuple[int, int], ...]) -> int:
    total = math.factorial(sum(power for _, power in powers))
    return total // math.prod(math.factorial(power) for _, power in powers)
