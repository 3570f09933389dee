"""Rows drawn as images, on a grid."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from dualform.report.document import WIDTH

_FILL = 0.9  # Of a cell, by its image.
_LEAST_PIXELS = 128  # Viewers blur small images as they enlarge them.


class ImageGrid:
    """Square cells, counted from the top left. One set of axes is far quicker than one each."""

    def __init__(
        self, images: np.ndarray, columns: float, lines: float, most_inches: float
    ) -> None:
        known = images[np.isfinite(images)]
        known = known if known.size else np.zeros(1)
        self._low, self._high = float(known.min()), float(known.max())
        # Strokes on an empty ground are drawn as ink on paper, and photographs as they are.
        self._is_ink = np.median(known) <= self._low + (self._high - self._low) / 4
        self._size = columns, lines
        cell = min(most_inches, WIDTH / columns)
        self.inches = cell * columns, cell * lines

    @property
    def shading(self) -> str:
        return f"Larger values are {'darker' if self._is_ink else 'lighter'}."

    def open(self, figure: Figure) -> None:
        figure.set_layout_engine("none")
        self._axes = figure.add_axes((0, 0, 1, 1), xlim=(0, self._size[0]), ylim=(self._size[1], 0))
        self._axes.set_axis_off()
        self._axes.set_autoscale_on(False)

    def draw(self, column: float, line: float, image: np.ndarray, frame: str | None = None) -> None:
        height, width = _FILL * np.array(image.shape) / max(image.shape)
        left, top = column + (1 - width) / 2, line + (1 - height) / 2
        zoom = -(-_LEAST_PIXELS // max(image.shape))
        self._axes.imshow(
            image.repeat(zoom, axis=0).repeat(zoom, axis=1),
            cmap="gray_r" if self._is_ink else "gray",
            vmin=self._low,
            vmax=self._high,
            extent=(left, left + width, top + height, top),
            aspect="auto",
        )
        style: dict[str, Any] = {"edgecolor": frame or "#bbbbbb", "lw": 1.6 if frame else 0.5}
        self._axes.add_artist(Rectangle((left, top), width, height, fill=False, **style))

    def write(self, column: float, line: float, text: str, **style: Any) -> None:
        style = {"ha": "center", "va": "center"} | style
        self._axes.text(column + 0.5, line, text, **style)
