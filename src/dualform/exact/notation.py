"""One line of mathematics, written both in Unicode for a terminal and in LaTeX."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Context
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy

from dualform.exact.expansion import Coefficients, rational
from dualform.exact.features import Feature
from dualform.exact.surds import rounded, sign, terms_of, to_sympy
from dualform.kernels import Gaussian, Laplace, Linear, Polynomial
from dualform.kernels.base import Kernel, Product, Scaled, Sum

_LONGEST_EXACT = 40  # Characters. A longer number tells a reader less than its first decimals.
_FIGURES = 4
_PLAIN, _LOWERED, _RAISED = "0123456789ijk", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖ", "⁰¹²³⁴⁵⁶⁷⁸⁹ⁱʲᵏ"
_COMMANDS = {
    "α": "alpha", "γ": "gamma", "σ": "sigma", "φ": "varphi", "Σ": "sum", "∂": "partial",
    "⟨": "langle", "⟩": "rangle", "‖": "Vert", "·": "cdot", "…": "ldots", "≥": "geq",
    "≤": "leq", "≈": "approx", "←": "leftarrow", "exp": "exp",
}  # fmt: skip


@dataclass(frozen=True)
class Math:
    text: str
    tex: str


@lru_cache(maxsize=1024)
def symbols(text: str) -> Math:
    r"""Mathematics that the program itself wrote in Unicode.

    >>> symbols("α₁₂ − x²").tex
    '\\alpha _{12} - x^{2}'
    """
    tex = text.replace("−", "-").replace("½", r"\tfrac12 ").replace("sign", r"\mathrm{sign}")
    tex = re.sub("‖([^‖]+)‖", r"\\lVert \1\\rVert ", tex)
    tex = re.sub("|".join(_COMMANDS), lambda found: f"\\{_COMMANDS[found[0]]} ", tex)
    tex = re.sub(f"([{_LOWERED}]+)", r"_{\1}", re.sub(f"([{_RAISED}]+)", r"^{\1}", tex))
    return Math(text, tex.translate(str.maketrans(_LOWERED + _RAISED, _PLAIN * 2)))


def indexed(name: str, index: int) -> str:
    """Readers count from 1: index 0 of α is α₁."""
    return name + str(index + 1).translate(str.maketrans(_PLAIN, _LOWERED))


def raised(name: str, power: int) -> str:
    if power < 2:
        return name * power
    return name + str(power).translate(str.maketrans(_PLAIN, _RAISED))


def joined(separator: str, parts: Iterable[Math]) -> Math:
    parts = list(parts)
    # LaTeX breaks a line after + or = but, unless told, not after a comma.
    tex = r",\allowbreak\ " if separator == ", " else symbols(separator).tex
    return Math(separator.join(p.text for p in parts), tex.join(p.tex for p in parts))


def decimal(value: Any, figures: int = _FIGURES) -> Math:
    number = rounded(value, figures + 5)
    text = sympy.sstr(sympy.Float(number, figures), full_prec=False, min=-5, max=figures + 1)
    mantissa, _, exponent = text.partition("e")
    tex = mantissa + (rf"\times 10^{{{int(exponent)}}}" if exponent else "")
    return Math(text.replace("-", "−") if number else "0", tex if number else "0")


class Notation:
    """Writes values. Unless `full`, it rounds very long numbers, and remembers having done so."""

    def __init__(self, full: bool = False) -> None:
        self.full = full
        self.rounded = False

    def math(self, template: str, *values: Any) -> Math:
        """Fill each {} of the template with a number, a vector, Unicode mathematics or a Math."""
        first, *rest = map(symbols, template.split("{}"))
        pairs = zip(map(self.write, values), rest, strict=True)
        return joined("", [first, *(part for pair in pairs for part in pair)])

    def write(self, value: Any) -> Math:
        if isinstance(value, Math):
            return value
        if isinstance(value, str):
            return symbols(value)
        if isinstance(value, list | tuple):
            return self.math("({})", joined(", ", map(self.write, value)))
        number = _number(value)
        if len(number.text) > _LONGEST_EXACT and not self.full:
            self.rounded = True
            return self.math("[{}]", decimal(value, 8))
        return number

    def with_decimal(self, value: Any) -> Math:
        exact = self.write(value)
        if to_sympy(value).is_Integer or exact.text.startswith("["):
            return exact
        is_equal = to_sympy(value).is_Rational and _is_short_decimal(to_sympy(value))
        return self.math("{} {} {}", exact, "=" if is_equal else "≈", decimal(value))

    def sum(self, terms: Iterable[tuple[Any, str | Math]]) -> Math:
        """Σ coefficient·name, in the order given and without the zeros."""
        parts: list[Math] = []
        for coefficient, name in terms:
            if coefficient != 0:
                negative = sign(coefficient) < 0
                parts.append(_sign(negative, not parts))
                parts.append(self.times(-coefficient if negative else coefficient, name))
        return joined("", parts) if parts else symbols("0")

    def times(self, coefficient: Any, name: str | Math) -> Math:
        factor, rest = self.write(coefficient), self.write(name)
        if factor.text == "1":
            return rest if rest.text else factor
        if " " in factor.text:
            factor = self.math("({})", factor)
        elif "/" in factor.text and rest.text:
            factor = Math(f"({factor.text})", factor.tex)
        if not rest.text:
            return factor
        touches = factor.text.isdigit() or factor.text.endswith(")")
        separator = "" if touches and not rest.text.startswith("exp") else "·"
        return Math(factor.text + separator + rest.text, rf"{factor.tex}\,{rest.tex}")

    def polynomial(self, coefficients: Coefficients, name: str = "⟨x,y⟩") -> Math:
        return self.sum((value, raised(name, power)) for power, value in enumerate(coefficients))

    def decay(self, rate: Fraction, name: str) -> Math:
        return self.math("exp(−{})", self.times(rate, name))

    def feature(self, feature: Feature) -> Math:
        factors = [symbols(monomial(feature))] * bool(feature.powers)
        if feature.decay:
            factors.append(self.decay(feature.decay, "‖x‖²"))
        return self.times(feature.coefficient, joined("·", factors))

    def kernel(self, kernel: Kernel) -> Math:
        """The kernel's formula as it was given."""
        match kernel:
            case Polynomial(0):
                return symbols("1")
            case Linear():
                return symbols("⟨x,y⟩")
            case Polynomial(degree, gamma, coef0):
                base = self.sum([(rational(gamma), "⟨x,y⟩"), (rational(coef0), "")])
                if degree == 1:
                    return base
                bare = base == symbols("⟨x,y⟩")
                return self.math(raised("{}" if bare else "({})", int(degree)), base)
            case Gaussian(gamma):
                return self.decay(rational(gamma), "‖x − y‖²")
            case Laplace(gamma):
                return self.decay(rational(gamma), "‖x − y‖₁")
            case Sum(left, right):
                return joined(" + ", [self.kernel(left), self.kernel(right)])
            case Scaled(factor, Polynomial(0)):
                return self.write(rational(factor))
            case Scaled(factor, inner):
                return self.math("{}·{}", rational(factor), self._factor(inner))
            case Product(left, right):
                return joined("·", [self._factor(left), self._factor(right)])
        raise TypeError(kernel)

    def _factor(self, kernel: Kernel) -> Math:
        formula = self.kernel(kernel)
        is_sum = isinstance(kernel, Sum) or (isinstance(kernel, Polynomial) and kernel.degree == 1)
        return self.math("({})", formula) if is_sum else formula


def monomial(feature: Feature) -> str:
    return "".join(raised(indexed("x", axis), power) for axis, power in feature.powers)


def _is_short_decimal(number: sympy.Rational) -> bool:
    """Whether rounding it to a few figures loses nothing."""
    short = Context(prec=_FIGURES).divide(number.p, number.q)
    return short.as_integer_ratio() == (number.p, number.q)


def _number(value: Any) -> Math:
    """A sum of fractions times roots times powers of e. SymPy's own printer is far slower."""
    if isinstance(value, sympy.Expr):
        terms = sorted(map(_factorised, sympy.Add.make_args(value)), key=_reading_order)
    else:
        terms = [(part, root, []) for root, part in sorted(terms_of(value).items())]
    parts: list[Math] = []
    for coefficient, radicand, others in terms:
        parts += [_sign(coefficient < 0, not parts), _term(abs(coefficient), radicand, others)]
    return joined("", parts)


def _factorised(term: sympy.Expr) -> tuple[Fraction, int, list[Math]]:
    """The fraction, the number under the root, and any powers of e."""
    coefficient, factors = term.as_coeff_mul()
    radicand, others = 1, []
    for factor in factors:
        if isinstance(factor, sympy.exp):
            inside = _number(factor.exp)
            others.append(Math(f"exp({inside.text})", f"e^{{{inside.tex}}}"))
        else:
            radicand *= operator.index(factor**2)
    return Fraction(coefficient.p, coefficient.q), radicand, others


def _reading_order(term: tuple[Fraction, int, list[Math]]) -> tuple[list[str], int]:
    return [factor.text for factor in term[2]], term[1]


def _term(size: Fraction, radicand: int, others: list[Math]) -> Math:
    top, bottom = size.as_integer_ratio()
    text = tex = "" if top == 1 and radicand > 1 else str(top)
    if radicand > 1:
        text, tex = f"{text}√{radicand}", rf"{tex}\sqrt{{{radicand}}}"
    if bottom > 1:
        text, tex = f"{text}/{bottom}", rf"\frac{{{tex}}}{{{bottom}}}"
    if not others:
        return Math(text, tex)
    front = [] if text == "1" else [Math(f"({text})" if bottom > 1 else text, tex)]
    return joined("·", front + others)


def _sign(is_negative: bool, is_first: bool) -> Math:
    return symbols((("", "−") if is_first else (" + ", " − "))[is_negative])
