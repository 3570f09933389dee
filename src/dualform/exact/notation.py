"""One line of mathematics, written both in Unicode for a terminal and in LaTeX."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy

from dualform.exact.expansion import Coefficients, rational
from dualform.exact.features import Feature
from dualform.exact.surds import to_sympy
from dualform.kernels import Gaussian, Laplace, Linear, Polynomial
from dualform.kernels.base import Kernel, Product, Scaled, Sum

_LONGEST_EXACT = 40  # Characters. A longer number tells a reader less than its first decimals.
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


def decimal(value: Any, figures: int = 4) -> Math:
    number = to_sympy(value).evalf(figures + 5, maxn=10_000)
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
        number = to_sympy(value)
        text = _number_text(number)
        if len(text) > _LONGEST_EXACT and not self.full:
            self.rounded = True
            return self.math("[{}]", decimal(number, 8))
        return Math(text, sympy.latex(number))

    def with_decimal(self, value: Any) -> Math:
        exact = self.write(value)
        if to_sympy(value).is_Integer or exact.text.startswith("["):
            return exact
        relation = "=" if (to_sympy(value) * 10**4).is_Integer and abs(value) < 1 else "≈"
        return self.math("{} {} {}", exact, relation, decimal(value))

    def sum(self, terms: Iterable[tuple[Any, str | Math]]) -> Math:
        """Σ coefficient·name, in the order given and without the zeros."""
        parts: list[Math] = []
        for coefficient, name in terms:
            if coefficient != 0:
                negative = bool(coefficient < 0)
                signs = (" − ", " + ") if parts else ("−", "")
                parts.append(symbols(signs[not negative]))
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


def _number_text(number: sympy.Expr) -> str:
    if number.is_Add:
        terms = sorted(number.args, key=lambda term: not term.is_Rational)
        return " + ".join(map(_number_text, terms)).replace("+ −", "− ")
    coefficient, factors = number.as_coeff_mul()
    roots, others = "", []
    for factor in factors:
        if isinstance(factor, sympy.exp):
            others.append(f"exp({_number_text(factor.exp)})")
        elif factor.is_Add:
            others.append(f"({_number_text(factor)})")
        else:
            roots += f"√{factor.base}"
    size = abs(coefficient)
    text = ("" if size.p == 1 and roots else str(size.p)) + roots + f"/{size.q}" * (size.q > 1)
    if others:
        text = "·".join([f"({text})" if size.q > 1 else text] * (text != "1") + others)
    return "−" * bool(coefficient < 0) + text
