"""Plain text as LaTeX."""

import re
import unicodedata
from collections.abc import Sequence

from dualform.report.document.text import SUPERSCRIPTS

_SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉"
_LOWER = str.maketrans(SUPERSCRIPTS + _SUBSCRIPTS, "0123456789-0123456789")
_MATHEMATICS = {
    **{"±": r"\pm", "−": "-", "×": r"\times", "·": r"\cdot", "≤": r"\leq", "≥": r"\geq"},
    **{"≈": r"\approx", "→": r"\to", "↔": r"\leftrightarrow", "∞": r"\infty", "√": r"\surd"},
    **{"⟨": r"\langle", "⟩": r"\rangle", "‖": r"\|", "ⁿ": "^n"},
    **{
        letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
    **{"Γ": r"\Gamma", "Δ": r"\Delta", "Θ": r"\Theta", "Σ": r"\Sigma", "Ω": r"\Omega"},
}
_REPLACEMENTS = {
    **{symbol: f"${command}$" for symbol, command in _MATHEMATICS.items()},
    **{character: "\\" + character for character in "#$%&_{}"},
    # After the \\ that ends a row, a bare [ or * would be read as its argument.
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "\n": " ",
    "\r": " ",
}
_TOKEN = re.compile(
    f"(?P<raised>[{SUPERSCRIPTS}]+)|(?P<lowered>[{_SUBSCRIPTS}]+)"
    r"|(?P<ligature>[-',])(?=(?P=ligature))"
    r"|(?P<word>[\u0386-\u03ce]{3,})|.",  # A Greek word is text, not a product of symbols.
    re.DOTALL,
)


def cell(text: str, bold: bool = False) -> str:
    escaped = _TOKEN.sub(_escape, text)
    return rf"\textbf{{{escaped}}}" if bold else escaped


def tabular(header: list[str], rows: Sequence[list[str]], numeric: Sequence[bool]) -> str:
    head, *body = (" & ".join(row) + r" \\" for row in (header, *rows))
    columns = "".join("r" if right else "l" for right in numeric)
    lines = [
        r"% Needs \usepackage{booktabs}, and XeLaTeX or LuaLaTeX for scripts other than Latin.",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _escape(match: re.Match[str]) -> str:
    if match["raised"] or match["lowered"]:
        return f"${'^' if match['raised'] else '_'}{{{match[0].translate(_LOWER)}}}$"
    if match["ligature"]:
        return match[0] + "{}"
    return _REPLACEMENTS.get(match[0], match[0])
