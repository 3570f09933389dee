"""Labelled points before and after a feature map, in its two or three most telling features."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from dualform.errors import InputError
from dualform.exact.features import Feature, numeric_features
from dualform.exact.notation import Notation
from dualform.exact.pivoting import solve_dual
from dualform.exact.plots import (
    INK,
    Plot,
    Window,
    coordinates,
    in_plane,
    kernel_title,
    scatter_classes,
)
from dualform.exact.points import Sample
from dualform.kernels.base import Kernel
from dualform.kernels.tables import Floats

_CANDIDATES = 9  # Features of lowest degree that are tried: all those of a cubic in the plane.
_RESOLUTION = 10**6
_VISIBLE_MARGIN = 1e-4  # Of the data's extent. Far more than rounding to the resolution can fake.


def plot_lift(sample: Sample, kernel: Kernel, features: list[Feature]) -> Figure:
    original = in_plane(sample)
    varying = [feature for feature in features if feature.powers or feature.decay][:_CANDIDATES]
    if not varying:
        raise InputError("There is nothing to plot, as this kernel's only feature is a constant.")
    lifted = numeric_features(varying, coordinates(sample))
    for chosen in _choices(len(varying)):
        if (plane := _separating_plane(lifted[:, chosen], sample.labels)) is not None:
            break
    else:
        chosen = list(range(min(3, len(varying))))

    figure = Plot(figsize=(10.5, 5.4), layout="constrained")
    figure.suptitle(kernel_title(kernel))
    left = figure.add_subplot(1, 2, 1, title="Before: the points x")
    Window(sample).frame(left)
    scatter_classes(left, sample, original)
    names = [Notation().feature(varying[column]).text for column in chosen]
    if len(chosen) == 3:
        right = figure.add_subplot(1, 2, 2, projection="3d", computed_zorder=False)
        _draw_in_space(right, sample, lifted[:, chosen], names, plane)
    else:
        right = figure.add_subplot(1, 2, 2)
        _draw_in_plane(right, sample, lifted[:, chosen], names, plane)
    part = (
        "φ(x)" if len(chosen) == len(features) else f"{len(chosen)} of the {len(features)} features"
    )
    right.set_title(f"After: {part}, {'not separated' if plane is None else 'linearly separable'}")
    handles = right.get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _choices(count: int) -> Iterator[list[int]]:
    """All the features if they fit in a picture, and otherwise each pair and then each triple."""
    for size in [count] if count <= 3 else [2, 3]:
        yield from map(list, combinations(range(count), size))


def _separating_plane(table: Floats, labels: list[int]) -> tuple[Floats, float] | None:
    """(w, t) of the widest margin with each column scaled to its extent, as on the page."""
    low, extent = table.min(axis=0), _extent(table)
    rounded = np.rint((table - low) / extent * _RESOLUTION).astype(np.int64).astype(object)
    solution = solve_dual(rounded @ rounded.T, labels)
    if not solution.separable or sum(solution.alpha) * (_VISIBLE_MARGIN * _RESOLUTION) ** 2 > 1:
        return None
    signed = np.array(solution.alpha, dtype=object) * labels
    w = (signed @ rounded).astype(float) * _RESOLUTION / extent
    return w, float(solution.t) + w @ low


def _extent(table: Floats) -> Floats:
    """Each column's range. One that is constant but for rounding counts as wide."""
    size, spread = abs(table).max(axis=0), np.ptp(table, axis=0)
    return np.where(spread > 1e-9 * size, spread, np.where(size > 0, size, 1))


def _box(table: Floats, padding: float) -> Floats:
    room = padding * _extent(table)
    return np.column_stack([table.min(axis=0) - room, table.max(axis=0) + room])


def _draw_in_plane(
    axes: Any, sample: Sample, table: Floats, names: list[str], plane: tuple[Floats, float] | None
) -> None:
    flat = np.pad(table, [(0, 0), (0, 2 - len(names))])
    scatter_classes(axes, sample, flat)
    box = _box(flat, 0.25)
    axes.set(xlim=box[0], ylim=box[1], xlabel=names[0], box_aspect=1)
    if len(names) == 2:
        axes.set_ylabel(names[1])
    else:
        axes.set_yticks([])
    if plane is not None:
        ends = _section(box, np.pad(plane[0], (0, 2 - len(names))), plane[1])
        axes.plot(*ends.T, color=INK, label="a separating line")


def _draw_in_space(
    axes: Any, sample: Sample, table: Floats, names: list[str], plane: tuple[Floats, float] | None
) -> None:
    scatter_classes(axes, sample, table, depthshade=False, edgecolors="white", linewidths=0.5)
    box = _box(table, 0.1)
    axes.set(
        xlim=box[0], ylim=box[1], zlim=box[2], xlabel=names[0], ylabel=names[1], zlabel=names[2]
    )
    axes.locator_params(nbins=5)
    axes.set_box_aspect((1, 1, 1), zoom=0.85)
    if plane is None:
        return
    corners, sides = _section(box, *plane), np.ptp(box, axis=1)
    # Order the corners by their angle within the plane.
    around = (corners - corners.mean(axis=0)) / sides
    across, along = (around @ np.linalg.svd(around)[2][:2].T).T
    outline = corners[np.argsort(np.arctan2(across, along))]
    axes.add_collection3d(
        Poly3DCollection(
            [outline], facecolor=INK, edgecolor=INK, alpha=0.2, label="a separating plane"
        )
    )
    # Look almost along the plane, so that each class is seen on its own side of it.
    normal = plane[0] * sides / np.linalg.norm(plane[0] * sides)
    views = list(product(range(10, 40, 2), range(-80, 100, 2)))
    up, turn = np.radians(views).T
    sights = np.column_stack([np.cos(up) * np.cos(turn), np.cos(up) * np.sin(turn), np.sin(up)])
    awkward = abs(abs(sights @ normal) - 0.15) + 0.03 * abs(np.cos(2 * turn))
    axes.view_init(*views[awkward.argmin()])


def _section(box: Floats, w: Floats, t: float) -> Floats:
    """The points at which ⟨w, x⟩ = t crosses the edges of a box."""
    corners = np.array(list(product(*box)))
    heights = corners @ w - t
    return np.array(
        [
            corners[i] + (corners[j] - corners[i]) * heights[i] / (heights[i] - heights[j])
            for i, j in combinations(range(len(corners)), 2)
            if (i ^ j).bit_count() == 1 and (heights[i] > 0) != (heights[j] > 0)
        ]
    )
