"""The learners' kernel objects, multiplied out with exact coefficients.

Every sum and product of the named kernels has the form

    Σ p(⟨x,y⟩)·exp(−g‖x − y‖² − l‖x − y‖₁)

with one polynomial p for each pair of rates (g, l). Values and features both follow from it.
"""

import math
import reprlib
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, combinations_with_replacement, zip_longest
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import sympy
from numpy.typing import NDArray

from dualform.errors import InputError
from dualform.exact import limits
from dualform.exact.numerals import exact_number
from dualform.exact.points import Point, dot
from dualform.exact.surds import Exact, common_denominator, digits, times_exp, whole
from dualform.kernels import Gaussian, Laplace, Linear, Polynomial
from dualform.kernels.base import Kernel, Product, Scaled, Sum

Coefficients: TypeAlias = list[Fraction]  # Of 1, s, s², …
Matrix: TypeAlias = NDArray[np.object_]

SHORTER_NUMBERS = "Round the coordinates, or lower the kernel's degree."


class Rates(NamedTuple):
    gaussian: Fraction = Fraction(0)
    laplace: Fraction = Fraction(0)


@dataclass(frozen=True)
class Expansion:
    terms: dict[Rates, Coefficients]

    @property
    def is_polynomial(self) -> bool:
        return self.terms.keys() == {Rates()}

    @property
    def has_laplace(self) -> bool:
        return any(rates.laplace for rates in self.terms)

    def negative_term(self) -> tuple[int, Fraction] | None:
        """A power of ⟨x,y⟩ whose coefficient is negative, with that coefficient."""
        powers = chain.from_iterable(map(enumerate, self.terms.values()))
        return next(((power, value) for power, value in powers if value < 0), None)

    def require_short_values(self, points: list[Point], order: int = 0) -> None:
        """Refuse, before any is computed, values that would be too long to work with."""
        degree = max(map(len, self.terms.values())) - 1 + order
        length = digits(chain(*self.terms.values())) + order * digits(chain(*self.terms))
        length += max(degree, 1) * (2 * digits(chain(*points)) + math.log10(len(points[0])))
        limits.require(int(length), limits.RESULT_DIGITS, "digits in a value", SHORTER_NUMBERS)

    def value(self, p: Point, q: Point) -> sympy.Expr:
        product, steps = dot(p, q), [a - b for a, b in zip(p, q, strict=True)]
        distances = (dot(steps, steps), sum(map(abs, steps)))
        return sympy.Add(
            *(
                times_exp(evaluate(polynomial, product), -dot(rates, distances))
                for rates, polynomial in self.terms.items()
            )
        )

    def gram(self, points: list[Point]) -> Matrix:
        """Of exact numbers for a polynomial kernel, and of SymPy expressions for any other."""
        self.require_short_values(points)
        denominator = common_denominator(chain(*points))
        scaled = [[whole(value, denominator) for value in point] for point in points]
        gram = np.empty((len(points), len(points)), dtype=object)
        for i, j in combinations_with_replacement(range(len(points)), 2):
            if self.is_polynomial:
                product = dot(scaled[i], scaled[j]) * Fraction(1, denominator**2)
                gram[i, j] = gram[j, i] = evaluate(self.terms[Rates()], product)
            else:
                gram[i, j] = gram[j, i] = self.value(points[i], points[j])
        return gram


def expand_kernel(kernel: Any) -> Expansion:
    require_few_parts(kernel)
    return Expansion(_terms(kernel))


def require_few_parts(kernel: Any) -> None:
    """Count a shared part each time it is used, so that repeated squaring cannot explode."""
    waiting, count = [kernel], 0
    while waiting:
        match waiting.pop():
            case Sum(left, right) | Product(left, right):
                waiting += [left, right]
            case Scaled(_, inner):
                waiting.append(inner)
        count += 1
        if count > limits.KERNEL_PARTS:
            raise InputError(f"The kernel has more than the limit of {limits.KERNEL_PARTS} parts.")


def rational(value: Any) -> Fraction:
    """A kernel's parameter."""
    number = exact_number(value)
    if not isinstance(number, int | Fraction):
        raise InputError("A kernel's parameters must be fractions or decimals, without roots.")
    return Fraction(number)


def evaluate(polynomial: Coefficients, argument: Exact) -> Exact:
    value: Exact = 0
    for coefficient in reversed(polynomial):
        value = value * argument + coefficient
    return value


def multiply(left: Coefficients, right: Coefficients) -> Coefficients:
    product = [Fraction(0)] * (len(left) + len(right) - 1)
    for i, first in enumerate(left):
        for j, second in enumerate(right):
            product[i + j] += first * second
    return product


def _terms(kernel: Kernel) -> dict[Rates, Coefficients]:
    match kernel:
        case Linear():
            return {Rates(): [Fraction(0), Fraction(1)]}
        case Polynomial(degree, gamma, coef0):
            _require_low_degree(degree := int(degree))
            slope, offset = rational(gamma), rational(coef0)
            binomial = [
                math.comb(degree, k) * slope**k * offset ** (degree - k) for k in range(degree + 1)
            ]
            return _collected([(Rates(), binomial)])
        case Gaussian(gamma):
            return {Rates(gaussian=rational(gamma)): [Fraction(1)]}
        case Laplace(gamma):
            return {Rates(laplace=rational(gamma)): [Fraction(1)]}
        case Scaled(factor, inner):
            scale = [rational(factor)]
            return _collected([(rates, multiply(scale, p)) for rates, p in _terms(inner).items()])
        case Sum(left, right):
            return _collected([*_terms(left).items(), *_terms(right).items()])
        case Product(left, right):
            first, second = _terms(left).items(), _terms(right).items()
            _require_low_degree(sum(max(len(p) - 1 for _, p in side) for side in (first, second)))
            return _collected(
                [
                    (Rates(a.gaussian + b.gaussian, a.laplace + b.laplace), multiply(p, q))
                    for a, p in first
                    for b, q in second
                ]
            )
    raise InputError(
        "Exact work needs a kernel from dualform.kernels, such as Polynomial(2, coef0=1), or a sum "
        f"or product of them, not {reprlib.repr(kernel)}."
    )


def _collected(terms: list[tuple[Rates, Coefficients]]) -> dict[Rates, Coefficients]:
    total: dict[Rates, Coefficients] = {}
    for rates, polynomial in terms:
        pairs = zip_longest(total.get(rates, []), polynomial, fillvalue=Fraction(0))
        total[rates] = [old + new for old, new in pairs]
    limits.require(len(total), limits.KERNEL_WIDTHS, "different exponentials in the kernel")
    length = int(digits(chain(*total.values())))
    limits.require(length, limits.RESULT_DIGITS // 2, "digits in the kernel's coefficients")
    return total


def _require_low_degree(degree: int) -> None:
    if degree > limits.DEGREE:
        raise InputError(f"The kernel's degree is past the limit of {limits.DEGREE}.")
