"""Boundaries, margins and support vectors, for points with one or two coordinates."""

import io
import math
from fractions import Fraction
from itertools import product
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator

from dualform.errors import InputError
from dualform.exact.notation import Notation
from dualform.exact.perceptron_run import Run
from dualform.exact.pivoting import Solution
from dualform.exact.points import Sample
from dualform.exact.problem import Problem
from dualform.exact.surds import Exact, divide
from dualform.kernels.base import Kernel
from dualform.kernels.tables import Floats

# Blue and vermilion stay apart under colour blindness, and the shapes do in grey.
COLOURS, MARKERS = {1: "#0072b2", -1: "#d55e00"}, {1: "o", -1: "s"}
INK = "#222222"
_CROWD = 12
_GRID = np.linspace(-1, 1, 301)


class Plot(Figure):
    """A figure that a notebook shows without pyplot having been set up."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def plot_svm(problem: Problem, solution: Solution) -> Figure:
    axes, window = _begin(problem, "Hard-margin SVM", _numbers(solution.alpha))
    values, unit = _polynomial_on_grid(problem, solution.alpha, solution.t, window)
    _draw_rule(axes, window, values, unit, margins=True)
    _ring(axes, problem, solution.alpha, "support vector")
    return _finish(axes)


def plot_overlap(problem: Problem, weights: list[Exact]) -> Figure:
    axes, _ = _begin(problem, "Not separable", _numbers(weights))
    _ring(axes, problem, weights, "cannot be separated")
    return _finish(axes)


def plot_perceptron(problem: Problem, run: Run) -> Figure:
    state = "Perceptron" if run.converged else "Perceptron, not converged"
    axes, window = _begin(problem, state, [f"α = {count}" if count else "" for count in run.alpha])
    if problem.expansion.is_polynomial:
        values, unit = _polynomial_on_grid(problem, list(run.alpha), 0, window)
    else:
        grid = np.stack(np.meshgrid(*window.ticks(), indexing="ij"), axis=-1)
        gram = problem.kernel(grid.reshape(-1, problem.sample.dim), coordinates(problem.sample))
        values, unit = (gram @ np.multiply(run.alpha, problem.labels)).reshape(grid.shape[:-1]), 1
    _draw_rule(axes, window, values, unit, margins=False)
    return _finish(axes)


class Window:
    """A square, or an interval, around the points."""

    def __init__(self, sample: Sample) -> None:
        table = coordinates(sample)
        low, high = table.min(axis=0), table.max(axis=0)
        self.centre = (low + high) / 2
        spans = high - low
        # Equal scales keep margins true, unless that would squeeze the points into a line.
        self.is_square = bool(spans.min() == 0 or spans.max() <= 10 * spans.min())
        spans = np.full_like(spans, spans.max() or 1) if self.is_square else spans
        self.radius = np.maximum(0.75 * spans, 1e-12 * abs(self.centre))

    def ticks(self) -> list[Floats]:
        return [c + r * _GRID for c, r in zip(self.centre, self.radius, strict=True)]

    def frame(self, axes: Axes) -> None:
        horizontal, *vertical = self.ticks()
        axes.set(xlabel="x₁", xlim=horizontal[[0, -1]])
        if vertical:
            axes.set(ylabel="x₂", ylim=vertical[0][[0, -1]])
            axes.set_aspect("equal" if self.is_square else "auto")
        else:
            axes.axhline(0, color="#999999", linewidth=0.8)
            axes.set_yticks([])


def coordinates(sample: Sample) -> Floats:
    return np.array(sample.points, dtype=float)


def in_plane(sample: Sample) -> Floats:
    """Points with one coordinate lie on the horizontal axis."""
    if sample.dim > 2:
        raise InputError(f"A plot needs points with one or two coordinates, not {sample.dim}.")
    return np.pad(coordinates(sample), [(0, 0), (0, 2 - sample.dim)])


def scatter_classes(axes: Any, sample: Sample, table: Floats, **style: Any) -> None:
    for label, sign in [(1, "+1"), (-1, "−1")]:
        name = sample.class_names.get(label)
        text = f"class {sign}" if name is None else f"{name[:20]!r} ({sign})".replace("$", r"\$")
        members = table[np.equal(sample.labels, label)]
        axes.scatter(
            *members.T, s=45, c=COLOURS[label], marker=MARKERS[label], label=text, zorder=3, **style
        )


def kernel_title(kernel: Kernel) -> str:
    formula = Notation().kernel(kernel).text
    return f"k(x, y) = {formula if len(formula) <= 50 else formula[:50] + '…'}"


def _numbers(weights: list[Exact]) -> list[str]:
    """Each point's number in the text. In a crowd, only the ringed points have theirs."""
    is_crowded = len(weights) > _CROWD
    return ["" if is_crowded and weight == 0 else str(i) for i, weight in enumerate(weights, 1)]


def _begin(problem: Problem, title: str, notes: list[str]) -> tuple[Axes, Window]:
    table, window = in_plane(problem.sample), Window(problem.sample)
    axes = Plot(figsize=(6.4, 6 if problem.sample.dim == 2 else 4), layout="constrained").subplots()
    axes.set_title(f"{title}\n{kernel_title(problem.kernel)}")
    window.frame(axes)
    scatter_classes(axes, problem.sample, table)
    texts: dict[tuple[float, float], list[str]] = {}
    for (x, y), note in zip(table, notes, strict=True):
        texts.setdefault((x, y), []).append(note)
    for place, shared in texts.items():
        text = ", ".join(filter(None, shared))
        axes.annotate(text, place, xytext=(7, 7), textcoords="offset points", fontsize=9)
    return axes, window


def _finish(axes: Axes) -> Figure:
    figure = cast(Figure, axes.figure)
    figure.legend(loc="outside lower center", ncols=5, frameon=False, columnspacing=1)
    return figure


def _ring(axes: Axes, problem: Problem, weights: list[Exact], name: str) -> None:
    x, y = in_plane(problem.sample)[[weight != 0 for weight in weights]].T
    axes.scatter(x, y, s=190, facecolors="none", edgecolors=INK, label=name, zorder=4)


def _draw_rule(axes: Axes, window: Window, values: Floats, unit: float, margins: bool) -> None:
    """`values` is f on the grid, in a scale on which f = 1 has the height `unit`."""
    if not values.any():
        axes.set_title(f"{axes.get_title()}\nThe score is 0 everywhere, so there is no boundary.")
    elif values.ndim == 1:
        _draw_on_line(axes, window.ticks()[0], values, unit, margins)
    else:
        ticks, reach = window.ticks(), 2 * abs(values).max()
        shades = [COLOURS[-1], COLOURS[1]]
        axes.contourf(*ticks, values.T, [-reach, 0, reach], colors=shades, alpha=0.1)
        lines = [("boundary", [0.0], "solid")] + [("margins", [-unit, unit], "dashed")] * margins
        for name, levels, style in lines:
            width = 1.6 if style == "solid" else 1
            axes.contour(*ticks, values.T, levels, colors=INK, linestyles=style, linewidths=width)
            axes.plot([], [], color=INK, linestyle=style, linewidth=width, label=name)


def _draw_on_line(axes: Axes, x: Floats, values: Floats, unit: float, margins: bool) -> None:
    in_range = unit > 1e-290
    heights = values / unit if in_range else values
    axes.plot(x, heights, color=INK, label="f(x)" if in_range else "f(x), rescaled")
    for label, colour in COLOURS.items():
        side = label * values >= 0
        across = axes.get_xaxis_transform()
        axes.fill_between(x, 0, 1, side.tolist(), color=colour, alpha=0.1, lw=0, transform=across)
    axes.yaxis.set_major_locator(AutoLocator())
    axes.set_ylabel("f(x)")
    if margins:
        axes.hlines([-1, 1], x[0], x[-1], INK, "dashed", linewidth=1, label="margins")
        axes.set_ylim(-4, 4)


def _polynomial_on_grid(
    problem: Problem, alpha: list[Exact], t: Exact, window: Window
) -> tuple[Floats, float]:
    """f/scale on the window's grid, and 1/scale.

    The polynomial is moved to the window's centre and scaled exactly before anything is rounded.
    In floats, its terms would cancel for points far from the origin.
    """
    dim = problem.sample.dim
    size = 1 + max(sum(power for _, power in f.powers) for f in problem.features)
    coefficients = np.zeros((size,) * dim, dtype=object)
    coefficients[(0,) * dim] = -t
    for feature, moment in zip(problem.features, problem.moments(alpha), strict=True):
        powers = dict(feature.powers)
        coefficients[tuple(powers.get(axis, 0) for axis in range(dim))] += feature.weight * moment
    for centre, radius in zip(
        map(Fraction, window.centre), map(Fraction, window.radius), strict=True
    ):
        # xⁿ = Σₖ shift[n, k]·uᵏ, for x = centre + radius·u
        shift = np.zeros((size, size), dtype=object)
        for n, k in product(range(size), repeat=2):
            if k <= n:
                shift[n, k] = math.comb(n, k) * centre ** (n - k) * radius**k
        coefficients = np.tensordot(coefficients, shift, axes=(0, 0))
    scale = max(map(abs, coefficients.flat)) or 1
    values = np.frompyfunc(lambda c: divide(c, scale), 1, 1)(coefficients).astype(float)
    for _ in range(dim):
        values = np.polynomial.polynomial.polyval(_GRID, values)
    return values, float(min(divide(1, scale), 10**300))
