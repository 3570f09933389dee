"""Smoothed gradient-direction features of grey images."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from dualform.errors import InputError
from dualform.invariance.gradient_loops import DIRECTIONS, pool_gradients
from dualform.invariance.pixels import backgrounds, checked_shape, image_blocks
from dualform.kernels.tables import Floats, read_only, squared_norms
from dualform.learners.base import require_flag, require_whole

MAX_CELLS = 64


class GradientFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """How strong an image's edges are in each of 8 directions, near each cell of a grid.

    Each row is a grey image, line by line. Its features are the cube roots of those strengths,
    scaled to length 1, in the order [cell line, cell column, direction]. They depend on that row
    alone, and not on its brightness or contrast. A blank image gives zeros.

    Parameters
    ----------
    image_shape : (int, int), default=None
        The height and the width. None means square.
    cells : int, default=6
        The grid has cells × cells of them.
    align : bool, default=True
        Centre and stretch the grid to fit the figure in each image, so that its place and size
        hardly matter. False lays the grid over the whole image.

    Attributes
    ----------
    image_shape_ : (int, int)
        The height and the width.
    n_features_in_ : int
        The number of columns seen in `fit`. A frame's names are in `feature_names_in_`.

    Examples
    --------
    >>> bar = np.zeros((8, 8))
    >>> bar[1:5, 2] = 1
    >>> moved = 100 + 50 * np.roll(bar, (2, 3), axis=(0, 1))
    >>> features = GradientFeatures().fit_transform([bar.ravel(), moved.ravel()])
    >>> features.shape, np.allclose(*features)
    ((2, 288), True)
    """

    def __init__(
        self, image_shape: tuple[int, int] | None = None, *, cells: int = 6, align: bool = True
    ) -> None:
        self.image_shape = image_shape
        self.cells = cells
        self.align = align

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the images' shape. Nothing is learnt from their pixels."""
        self.__dict__.pop("image_shape_", None)
        self._check_params()
        self.image_shape_ = checked_shape(self.image_shape, self._checked(X, reset=True).shape[1])
        return self

    def transform(self, X: Any) -> Floats:
        """The 8 · cells² features of each image."""
        check_is_fitted(self)
        self._check_params()
        table, cells = self._checked(X, reset=False), int(self.cells)
        features = np.empty((table.shape[0], self._n_features_out))
        for part, images in image_blocks(table, self.image_shape_):
            pooled = np.zeros((len(images), cells, DIRECTIONS, cells))
            pool_gradients(read_only(images), backgrounds(images).ravel(), bool(self.align), pooled)
            roots = np.cbrt(pooled).swapaxes(2, 3).reshape(len(images), -1)
            lengths = np.sqrt(squared_norms(roots))
            np.divide(roots, np.where(lengths > 0, lengths, 1.0)[:, None], out=features[part])
        return features

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """gradientfeatures0, gradientfeatures1 and so on."""
        check_is_fitted(self)
        return np.asarray(super().get_feature_names_out(input_features))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "image_shape_")

    @property
    def _n_features_out(self) -> int:
        return DIRECTIONS * int(self.cells) ** 2

    def _check_params(self) -> None:
        require_whole("cells", self.cells)
        if self.cells > MAX_CELLS:
            raise InputError(f"cells must be at most {MAX_CELLS}, not {self.cells}.")
        require_flag("align", self.align)

    def _checked(self, X: Any, reset: bool) -> Any:
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
