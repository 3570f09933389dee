"""A kernel's feature map as a worked example, with the kernel trick on two points."""

import math
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from dualform.errors import InputError
from dualform.exact.document import Document, WorkedExample, signed, words
from dualform.exact.expansion import Rates, evaluate, expand_kernel
from dualform.exact.features import Feature, NoFeatureMapError, expressions, list_features, series
from dualform.exact.notation import decimal, joined, raised
from dualform.exact.points import Point, Sample, dot, exact_points, exact_sample
from dualform.kernels import Linear, Polynomial
from dualform.kernels.base import Kernel, Product, Scaled, Sum
from dualform.lazy import cached_property
from dualform.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FeatureExplanation(WorkedExample):
    """A feature map, applied to any points that were given, as `explain_features` returns it.

    Attributes
    ----------
    features : list
        As `feature_map` returns them, or an empty list if the kernel has no such map.
    vectors : list of lists
        φ(x) for each point.
    kernel_value, dot_product : number or None
        k(x, y) and ⟨φ(x), φ(y)⟩, if there are two points.

    Examples
    --------
    >>> explain_features(Polynomial(2), dim=2).features
    [x1**2, x2**2, sqrt(2)*x1*x2]
    """

    def __init__(
        self, kernel: Kernel, given: Sample | list[Point], dim: int | None, order: int | None
    ) -> None:
        self._sample = given if isinstance(given, Sample) else None
        self._points = given.points if isinstance(given, Sample) else given
        self._dim = len(self._points[0]) if self._points else 2 if dim is None else dim
        if dim not in (None, self._dim):
            raise InputError(f"The dimension is {dim}, but the points' is {self._dim}.")
        self._kernel, self._expansion = kernel, expand_kernel(kernel)
        self._order = 3 if order is None else order
        self._features: list[Feature] = []
        self._obstacle = ""
        try:
            self._features = list_features(self._expansion, self._dim, self._order)
        except NoFeatureMapError as error:
            self._obstacle = str(error)
        if self._points:
            cut = self._order if self._is_cut else 0
            self._expansion.require_short_values(self._points, cut)

    @cached_property
    def features(self) -> list[sympy.Expr]:
        return expressions(self._features, self._dim) if self._features else []

    @cached_property
    def vectors(self) -> list[list[sympy.Expr]]:
        return [[feature.at(point) for feature in self._features] for point in self._points]

    @cached_property
    def kernel_value(self) -> sympy.Expr | None:
        return self._expansion.value(*self._points) if len(self._points) == 2 else None

    @cached_property
    def dot_product(self) -> sympy.Expr | None:
        return sympy.Add(*self._products) if len(self._points) == 2 and self._features else None

    def plot(self) -> "Figure":
        """Labelled points before and after the map, in two or three of its features."""
        from dualform.exact.lift import plot_lift

        if self._sample is None:
            raise InputError("A plot of a feature map needs points with labels.")
        if self._obstacle:
            raise InputError("There is nothing to plot, as this kernel has no finite feature map.")
        return plot_lift(self._sample, self._kernel, self._features)

    def __repr__(self) -> str:
        return f"FeatureExplanation(features={self.features})"

    @property
    def _is_cut(self) -> bool:
        return bool(self._features) and not self._expansion.is_polynomial

    @cached_property
    def _products(self) -> list[sympy.Expr]:
        return [feature.product(*self._points) for feature in self._features]

    def _write(self, document: Document) -> None:
        document.step("The kernel")
        document.show("k(x, y) = {}", document.kernel(self._kernel))
        if self._obstacle:
            document.step("No feature map")
            document.say(self._obstacle)
        else:
            self._write_series(document)
            self._write_features(document)
        if self._is_cut:
            self._write_error(document)
        if len(self._points) == 2:
            self._write_trick(document)
        elif self._points and self._features:
            self._write_vectors(document)

    def _write_series(self, document: Document) -> None:
        polynomials = series(self._expansion, self._order)
        if not self._is_cut:
            expanded = document.polynomial(polynomials[Fraction(0)])
            if expanded != document.kernel(self._kernel):
                document.say("In powers of the dot product:")
                document.show("k(x, y) = {}", expanded)
            return
        document.say(
            "A Gaussian has no finite feature map. It splits into "
            "$exp(−γ‖x‖²)·exp(−γ‖y‖²)·exp(2γ⟨x,y⟩)$, and the last factor is the endless series "
            f"$Σₖ (2γ⟨x,y⟩)ᵏ/k!$. Cut after the power {self._order}:"
        )
        terms = [
            document.math(
                "{}·{}·({})",
                document.decay(rate, "‖x‖²"),
                document.decay(rate, "‖y‖²"),
                document.polynomial(polynomial),
            )
            if rate
            else document.polynomial(polynomial)
            for rate, polynomial in polynomials.items()
        ]
        document.show("k(x, y) ≈ {}", joined(" + ", terms))

    def _write_features(self, document: Document) -> None:
        document.step("The feature map")
        document.say(
            "Multiplied out, each term is a coefficient, times a function of $x$, times the same "
            "function of $y$. Each side takes the square root of the coefficient. In "
            f"{counted(self._dim, 'dimension')} that gives "
            f"{counted(len(self._features), 'feature')}:"
        )
        document.table(
            ["j", words("coefficient"), "φⱼ(x)"],
            ([j, f.weight, document.feature(f)] for j, f in enumerate(self._features, 1)),
        )

    def _write_error(self, document: Document) -> None:
        document.step("The error of the cut")
        document.say(
            "By Taylor's theorem, for any two points within a distance $R$ of the origin, the "
            "dot product of these features differs from the kernel by at most"
        )
        bound = self._error_bound()
        document.show("{}", document.sum((c, raised("R", 2 * k)) for k, c in enumerate(bound)))
        if self._points:
            squared_radius = max(dot(point, point) for point in self._points)
            document.say(
                "Here $R² = {}$, so the bound is ${}$. A higher order, or points nearer to the "
                "origin, make the cut more accurate.",
                squared_radius,
                document.with_decimal(evaluate(bound, squared_radius)),
            )

    def _error_bound(self) -> list[Fraction]:
        """Σ p(R²)·(2γR²)ⁿ/n! over the terms, in powers of R², where n is the first power cut."""
        first = self._order + 1
        bound = [Fraction(0)] * (first + max(map(len, self._expansion.terms.values())))
        for rates, polynomial in self._expansion.terms.items():
            for power, value in enumerate(polynomial, first):
                bound[power] += value * (2 * rates.gaussian) ** first / math.factorial(first)
        return bound

    def _write_vectors(self, document: Document) -> None:
        document.step("The points in feature space")
        for i, (point, vector) in enumerate(zip(self._points, self.vectors, strict=True)):
            if self._sample:
                label = signed(self._sample.labels[i])
                document.show("φ{} = {}, {}", point, vector, words(f"class {label.text}"))
            else:
                document.show("φ{} = {}", point, vector)

    def _write_trick(self, document: Document) -> None:
        x, y = self._points
        document.step("The kernel trick" if self._features else "The kernel's value")
        document.say("Take $x = {}$ and $y = {}$. Through the kernel:", x, y)
        if any(len(polynomial) > 1 for polynomial in self._expansion.terms.values()):
            document.show("⟨x,y⟩ = {}", dot(x, y))
        steps = [a - b for a, b in zip(x, y, strict=True)]
        if any(rates.gaussian for rates in self._expansion.terms):
            document.show("‖x − y‖² = {}", dot(steps, steps))
        if self._expansion.has_laplace:
            document.show("‖x − y‖₁ = {}", sum(map(abs, steps)))
        formula, value = document.kernel(self._kernel), document.with_decimal(self.kernel_value)
        document.show("k(x, y) = {} = {}", formula, value)
        if not self._features:
            return
        document.say("Through the features:")
        document.show("φ(x) = {}", self.vectors[0])
        document.show("φ(y) = {}", self.vectors[1])
        terms = document.sum((product, "") for product in self._products)
        document.show("⟨φ(x), φ(y)⟩ = {} = {}", terms, document.with_decimal(self.dot_product))
        error = sympy.Add(self.kernel_value, -1 * self.dot_product)  # type: ignore[operator]
        if self._is_cut:
            document.say("The cut's error is $k(x, y) − ⟨φ(x), φ(y)⟩ ≈ {}$.", decimal(error))
        elif error != 0:
            raise ArithmeticError("The features miss the kernel. This is a bug in Dualform.")
        else:
            document.say("The two ways give the same value.")
        self._write_cost(document)

    def _write_cost(self, document: Document) -> None:
        document.step("The cost of each way")
        terms = self._expansion.terms
        measures = any(len(p) > 1 for p in terms.values()) + any(r.gaussian for r in terms)
        by_kernel = measures * self._dim + _multiplications(self._kernel)
        envelopes = len(terms.keys() - {Rates()})
        one_vector = sum(map(_feature_multiplications, self._features))
        one_vector += (self._dim + envelopes) * self._is_cut
        document.table(
            [words("way"), words("numbers for each point"), words("multiplications")],
            [
                [words("kernel"), self._dim, by_kernel],
                [words("features"), len(self._features), 2 * one_vector + len(self._features)],
            ],
        )
        document.say(
            "Each formula is counted as written, with the kernel's powers by repeated squaring. "
            "The features' count covers both vectors and their dot product."
            + " Calls of the exponential function come on top."
            * self._is_cut
        )


def explain_features(
    kernel: Kernel,
    X: Any = None,
    y: Any = None,
    *,
    dim: int | None = None,
    order: int | None = None,
) -> FeatureExplanation:
    """Derive a kernel's feature map and apply it to points. Two points show the kernel trick.

    Parameters
    ----------
    kernel : kernel object
        One from `dualform.kernels`.
    X : array-like of shape (n_points, dim), optional
        The points, as for `hard_margin_svm`.
    y : array-like of shape (n_points,), optional
        Labels of two classes, which allow a plot.
    dim : int, optional
        The number of coordinates, if there are no points. The default is 2.
    order : int, optional
        The last power of a Gaussian's series to keep. The default is 3.

    Returns
    -------
    FeatureExplanation
        The map and the points' images, which prints its steps.

    Examples
    --------
    >>> from dualform.kernels import Polynomial
    >>> trick = explain_features(Polynomial(2), [[1, 2], [3, 2]])
    >>> trick.vectors, trick.kernel_value, trick.dot_product
    ([[1, 4, 2*sqrt(2)], [9, 4, 6*sqrt(2)]], 49, 49)
    """
    if y is None:
        return FeatureExplanation(kernel, [] if X is None else exact_points(X), dim, order)
    sample = exact_sample(X, y)
    if np.array(X, dtype=object).shape == (2,):  # Probably meant as the x and y of k(x, y).
        raise InputError(
            "y holds labels. For the kernel trick, put both points in X, as [[1, 2], [3, 2]]. "
            "For two labelled points on a line, write X as [[1], [2]]."
        )
    return FeatureExplanation(kernel, sample, dim, order)


def _multiplications(kernel: Kernel) -> int:
    """To get from the dot product or the distance to the kernel's value."""
    match kernel:
        case Linear() | Polynomial(0):
            return 0
        case Polynomial(degree, gamma, _):
            return (gamma != 1) + int(degree).bit_length() + int(degree).bit_count() - 2
        case Scaled(_, inner):
            return (inner != Polynomial(0)) + _multiplications(inner)
        case Sum(left, right) | Product(left, right):
            return isinstance(kernel, Product) + _multiplications(left) + _multiplications(right)
    return 1  # A distance times gamma.


def _feature_multiplications(feature: Feature) -> int:
    factors = sum(power for _, power in feature.powers)
    return max(0, factors + (feature.weight != 1) + bool(feature.decay) - 1)
