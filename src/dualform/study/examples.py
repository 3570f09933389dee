"""Rows that a report shows: samples of each class, the hardest rows, and confused images."""

import numpy as np
from scipy import sparse

from dualform.gram.tiles import made_tiles
from dualform.kernels.tables import Floats, Indices, Rows, as_table
from dualform.lazy import cached_property
from dualform.methods.recipe import Context
from dualform.resources import Workers
from dualform.selection.records import Arrays
from dualform.solvers.neighbors import EuclideanOrder, Nearest
from dualform.splits.runs import TEST
from dualform.splits.sampling import draw_per_class, draw_sample
from dualform.study.results import MethodResults

NEIGHBOURS = 5
_TYPICAL_ROWS = 500
_IMAGES_PER_CLASS = 5
_CLASSES_WITH_IMAGES = 50
_IMAGES_PER_CONFUSION = 6


class Examples:
    """Neighbours are Euclidean, among all other rows. They describe the data and choose nothing."""

    def __init__(self, context: Context, workers: Workers) -> None:
        self._context, self._design, self._workers = context, context.design, workers
        self._is_wanted = bool(context.design.n_classes) and not context.is_kernel_matrix

    def of_data(self) -> Arrays:
        design, seed = self._design, self._design.settings.seed
        units = design.splitter.units
        arrays: Arrays = {
            "labels": design.answers,
            "row_numbers": design.row_numbers,
            "splits": design.splits.marks,
            "is_trained": design.splits.is_trained,
            "units": np.append(units, units.max() + 1 + np.arange(design.given_test)),
        }
        if design.ids is not None:
            arrays["ids"] = design.ids if design.ids.dtype.kind in "iuU" else design.ids.astype(str)
        if self._is_wanted:
            typical = draw_sample(np.arange(len(design)), _TYPICAL_ROWS, seed)
            arrays["typical_rows"] = typical
            arrays["typical_neighbours"], arrays["typical_distances"] = self._neighbours(typical)
        if self._context.image_shape and design.n_classes:
            shown = draw_per_class(design.answers, _IMAGES_PER_CLASS, seed)
            shown = shown[design.answers[shown] < _CLASSES_WITH_IMAGES]
            arrays |= {"sample_rows": shown, "sample_images": self._images(shown)}
        return arrays

    def of_mistakes(self, method: MethodResults) -> Arrays:
        if not self._is_wanted:
            return {}
        neighbours, distances = self._neighbours(method.hardest)
        arrays: Arrays = {"hardest_neighbours": neighbours, "hardest_distances": distances}
        if self._context.image_shape:
            arrays["hardest_images"] = self._images(np.column_stack([method.hardest, neighbours]))
            if len(confused := _confused(method)):
                arrays |= {"confused": confused, "confused_images": self._images(confused[:, 0])}
        return arrays

    @cached_property
    def _points(self) -> Rows:
        return Rows(as_table(self._design.encoded(np.arange(len(self._design)))))

    def _neighbours(self, rows: Indices) -> tuple[Indices, Floats]:
        """Each row's neighbours, and its distance to the nearest of them."""
        points = self._points
        tiles, count = made_tiles(EuclideanOrder(), points[rows], points), NEIGHBOURS + 1
        diagonal = np.zeros(len(points))
        nearest = Nearest(len(rows), min(count, len(points))).search(tiles, diagonal, self._workers)
        itself_last = np.argsort(nearest.positions == rows[:, None], axis=1, kind="stable")
        squares = np.take_along_axis(nearest.keys, itself_last, axis=1)[:, 0]
        return np.take_along_axis(nearest.positions, itself_last, axis=1)[:, :-1], np.sqrt(squares)

    def _images(self, rows: Indices) -> np.ndarray:
        pixels = self._design.features.values[rows.ravel()]
        pixels = pixels.toarray() if sparse.issparse(pixels) else pixels
        return pixels.astype(np.float32).reshape(*rows.shape, *(self._context.image_shape or ()))


def _confused(method: MethodResults) -> Indices:
    """Pairs (row, predicted class): the test rows that make each leading confusion most often."""
    pairs = []
    for true, predicted in method.leading_confusions:
        is_made = (method.held_out == predicted) & (method.splits == TEST) & (method.labels == true)
        times = is_made.sum(axis=0)
        rows = np.lexsort((method.mean_margins, -times))[:_IMAGES_PER_CONFUSION]
        pairs += [(row, predicted) for row in rows if times[row]]
    return np.array(pairs, np.intp)
