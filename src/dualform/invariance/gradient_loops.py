"""The compiled loop of `GradientFeatures`. docs/theory/images.md states each step."""

import math

import numpy as np

from dualform.compiled import compiled
from dualform.kernels.tables import Floats

DIRECTIONS = 8
_WINDOW = 0.55  # A cell's Gaussian window: its standard deviation, in cells.
_FINEST = 16  # A figure that is longer, in pixels, is blurred to the detail of one this long.
_PIXEL_BLUR = 0.5  # The blur that any sampled image has already, in pixels.


@compiled
def pool_gradients(images: Floats, backgrounds: Floats, align: bool, out: Floats) -> None:
    """Add to out[image, cell line, direction, cell column] the edge strength near that cell."""
    _, height, width = images.shape
    ink = np.empty((height, width))
    for index in range(len(images)):
        if not _take_ink(images[index], backgrounds[index], ink):
            continue
        middle_y, middle_x = (height - 1) / 2, (width - 1) / 2
        span_y, span_x = float(height), float(width)
        if align:
            middle_y, span_y, middle_x, span_x = _frame(ink)
        excess = (max(span_y, span_x) / _FINEST) ** 2 - 1
        canvas = _blurred(ink, _PIXEL_BLUR * math.sqrt(max(excess, 0.0)))
        # The first gradient lies between the canvas's first two pixels.
        first = 0.5 - (len(canvas) - height) // 2
        down = _windows(first - middle_y, canvas.shape[0] - 1, span_y, out.shape[1])
        across = _windows(first - middle_x, canvas.shape[1] - 1, span_x, out.shape[3])
        _pool(canvas, down, across, out[index])


@compiled
def _take_ink(image: Floats, background: float, ink: Floats) -> bool:
    """The image less its background, in units that cannot overflow. False if it is blank."""
    low = high = background
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            low, high = min(low, image[y, x]), max(high, image[y, x])
    if low == high:
        return False
    unit = max(high, -low)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            ink[y, x] = image[y, x] / unit - background / unit
    return True


@compiled
def _frame(ink: Floats) -> tuple[float, float, float, float]:
    """The grid's middle and span, down and then across. A narrow figure is widened half-way."""
    by_line, by_column = np.zeros(ink.shape[0]), np.zeros(ink.shape[1])
    for y in range(ink.shape[0]):
        for x in range(ink.shape[1]):
            mass = ink[y, x] ** 2  # Squared, so that faint noise weighs little.
            by_line[y] += mass
            by_column[x] += mass
    middle_y, extent_y = _middle_and_extent(by_line)
    middle_x, extent_x = _middle_and_extent(by_column)
    longer = max(extent_y, extent_x)
    return middle_y, math.sqrt(extent_y * longer), middle_x, math.sqrt(extent_x * longer)


@compiled
def _middle_and_extent(masses: Floats) -> tuple[float, float]:
    """Those of an even bar with the same mean and variance."""
    total = moment = squares = 0.0
    for place in range(len(masses)):
        total += masses[place]
        moment += masses[place] * place
    middle = moment / total
    for place in range(len(masses)):
        squares += masses[place] * (place - middle) ** 2
    return middle, math.sqrt(12 * (squares / total + _PIXEL_BLUR**2))


@compiled
def _blurred(ink: Floats, deviation: float) -> Floats:
    """On a canvas whose outermost pixels stay empty, so that every edge lies inside it."""
    reach = int(3 * deviation + 0.5)
    taps = np.ones(2 * reach + 1)
    for step in range(1, reach + 1):
        taps[reach - step] = taps[reach + step] = math.exp(-0.5 * (step / deviation) ** 2)
    height, width = ink.shape
    canvas = np.zeros((height + len(taps) + 1, width + len(taps) + 1))
    line = np.empty(canvas.shape[1])
    for y in range(height):
        line[:] = 0.0
        for tap in range(len(taps)):
            for x in range(width):
                line[np.uintp(x + tap + 1)] += taps[tap] * ink[y, x]  # Unsigned, to vectorise.
        for tap in range(len(taps)):
            for x in range(len(line)):
                canvas[y + tap + 1, x] += taps[tap] * line[x]
    return canvas


@compiled
def _windows(first: float, places: int, span: float, cells: int) -> Floats:
    """The weights [place, cell]. `first` is the first place's offset from the grid's middle."""
    weights = np.empty((places, cells))
    for place in range(places):
        for cell in range(cells):
            offset = (first + place) * cells / span - (cell - (cells - 1) / 2)
            weights[place, cell] = math.exp(-0.5 * (offset / _WINDOW) ** 2)
    return weights


@compiled
def _pool(canvas: Floats, down: Floats, across: Floats, out: Floats) -> None:
    """A gradient is the sum of a step along an axis and a step along a diagonal.

    Direction d points d · 45° from rightwards, turning downwards.
    """
    line = np.empty(out.shape[1:])
    flat_line, flat_out = line.reshape(-1), out.reshape(len(out), -1)
    for y in range(len(down)):
        line[:] = 0.0
        for x in range(len(across)):
            falling = canvas[y + 1, x + 1] - canvas[y, x]
            rising = canvas[y, x + 1] - canvas[y + 1, x]
            if falling == 0 and rising == 0:
                continue
            right, lower = falling + rising, falling - rising
            is_level = abs(right) >= abs(lower)
            axis = (0 if right > 0 else 4) if is_level else (2 if lower > 0 else 6)
            diagonal = (1 if right > 0 else 3) if lower > 0 else (7 if right > 0 else 5)
            along_axis = abs(abs(right) - abs(lower))
            along_diagonal = math.sqrt(2) * min(abs(right), abs(lower))
            for cell in range(across.shape[1]):
                line[axis, cell] += along_axis * across[x, cell]
                line[diagonal, cell] += along_diagonal * across[x, cell]
        for cell in range(down.shape[1]):
            weight = down[y, cell]
            for place in range(len(flat_line)):
                flat_out[cell, place] += weight * flat_line[place]
