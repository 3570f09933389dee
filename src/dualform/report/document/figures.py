"""The one style of every figure, and its way into SVG.

Text stays text in the SVG, so that the browser or Typst shapes any script with the fonts it has.
Dollar signs are never mathematics: write symbols in Unicode.
"""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib import ticker
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from dualform.report.document.look import COLOURS, GREY
from dualform.report.document.text import power_of_ten, printable

_STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "errorbar.capsize": 2,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "sans-serif"],
    "font.size": 9,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "image.interpolation": "none",
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "dualform",  # The same results give the same bytes.
    "text.parse_math": False,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
}


@contextmanager
def styled_figure(width: float, height: float) -> Iterator[Figure]:
    """A figure outside pyplot, untouched by the caller's own settings and backend."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # Matplotlib only measures the text; the fonts that draw it are the reader's.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield Figure(figsize=(width, height), layout="constrained")


def to_svg(figure: Figure) -> str:
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), ticker.LogFormatterMathtext):
                axis.set_major_formatter(_log_label)
            if isinstance(axis.get_minor_formatter(), ticker.LogFormatterMathtext):
                axis.set_minor_formatter(_MinorLogLabels())
    svg = io.StringIO()
    # `savefig` would draw everything a first time, only to lay it out.
    FigureCanvasSVG(figure).print_svg(svg, metadata={"Date": None, "Creator": None})
    return printable(svg.getvalue())


def _log_label(value: float, _position: float = 0) -> str:
    if value <= 0 or 1e-3 <= value < 1e4:
        return f"{value:g}"
    mantissa, exponent = f"{value:.2e}".split("e")
    factor = "" if math.isclose(float(mantissa), 1) else f"{float(mantissa):g}×"
    return factor + power_of_ten(int(exponent))


class _MinorLogLabels(ticker.LogFormatter):
    """Labels the same minor ticks as Matplotlib does, without its mathematical markup."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return _log_label(x) if super().__call__(x, pos) else ""
