"""Training a second time, with distorted copies of the support vectors."""

from collections.abc import Callable
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from dualform.errors import InputError
from dualform.invariance.distortions import MOST_COPIES, Distortion, distortions_of, with_copies
from dualform.invariance.gradients import GradientFeatures
from dualform.invariance.pixels import Shape, checked_shape
from dualform.kernels.tables import Floats, Indices
from dualform.learners.base import require_whole
from dualform.learners.description import algorithm_of

_STEPS_PER_SIDE = 16  # One pixel suits an image of this side, and a larger one needs more.
_TABLES_PER_FIT = 2  # A learner may hold a sorted copy.


def default_step(shape: Shape) -> int:
    """The default shift and change of thickness, in pixels."""
    return max(1, min(shape) // _STEPS_PER_SIDE)


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class VirtualSupportVectors(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Train a classifier of grey images, add distorted copies of its support vectors, and retrain.

    A copy has its original's label. Copies exist only inside `fit`, so a cross-validation around
    this estimator never trains on a copy of a held-out row, and never scores a copy.

    Parameters
    ----------
    estimator : classifier
        It takes rows of pixels, and may be a pipeline. If it has no `support_`, every row is
        copied.
    image_shape : (int, int), default=None
        The height and the width. None means square.
    shift : float, default=None
        Pixels to move up, down, left and right: four copies, or none if it is 0. None means one for
        every whole 16 of the shorter side, and at least one.
    rotation : float, default=10.0
        Degrees to turn each way: two copies, or none if it is 0.
    thickness : int, default=None
        Whole pixels within which strokes grow and shrink: two copies, or none if it is 0. None is
        as for `shift`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    estimator_ : classifier
        The classifier after its second training.
    support_ : ndarray of int
        The positions of the training rows that were copied.
    image_shape_ : (int, int)
        The height and the width.
    n_features_in_ : int
        The number of columns seen in `fit`. A frame's names are in `feature_names_in_`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from dualform import SVC
    >>> X, y = load_digits(return_X_y=True)
    >>> model = VirtualSupportVectors(SVC(C=10)).fit(X[:100], y[:100])
    >>> model.estimator_.shape_fit_[0] == 100 + 8 * len(model.support_)
    True
    """

    def __init__(
        self,
        estimator: Any,
        image_shape: tuple[int, int] | None = None,
        *,
        shift: float | None = None,
        rotation: float = 10.0,
        thickness: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.image_shape = image_shape
        self.shift = shift
        self.rotation = rotation
        self.thickness = thickness

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from images, one to a row."""
        self.__dict__.pop("classes_", None)  # A fit that fails leaves no mixture of two models.
        self._check_estimator()
        table, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        shape = checked_shape(self.image_shape, table.shape[1])
        changes = self._distortions(shape)
        model, support = clone(self.estimator).fit(table, y), np.arange(0)
        if changes:
            support = _support_of(model, len(y))
            labels = np.concatenate([y, np.repeat(y[support], len(changes))])
            enlarged = with_copies(table, table[support], shape, changes)
            model = clone(self.estimator).fit(enlarged, labels)
        self.estimator_, self.support_, self.image_shape_ = model, support, shape
        self.classes_ = model.classes_
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each image."""
        return self._ask("predict", X)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """The retrained classifier's scores."""
        return self._ask("decision_function", X)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        """The retrained classifier's probabilities."""
        return self._ask("predict_proba", X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def _fit_bytes(self, rows: int, columns: int) -> int | None:
        """The most that a fit needs beside its budget, if all of its parts are our own."""
        rows, for_learners = (1 + MOST_COPIES) * rows, 0
        for part in [part for part in self.get_params().values() if hasattr(part, "fit")]:
            if algorithm := algorithm_of(part):
                for_learners += algorithm.memory(rows) * 3 // 2
            elif type(part) is GradientFeatures:
                columns += part._n_features_out
            elif type(part) is not Pipeline:
                return None
        return _TABLES_PER_FIT * 8 * rows * columns + for_learners

    def _ask(self, method: str, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        table = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        return getattr(self.estimator_, method)(table)

    def _check_estimator(self) -> None:
        estimator = self.estimator
        if not isinstance(estimator, BaseEstimator) or not is_classifier(estimator):
            raise InputError(f"estimator must be a scikit-learn classifier, not {estimator!r}.")
        if get_tags(estimator).input_tags.pairwise:
            raise InputError("Copies are made of pixels, so the kernel cannot be precomputed.")

    def _distortions(self, shape: Shape) -> list[Distortion]:
        shift, thickness = (
            default_step(shape) if size is None else size for size in (self.shift, self.thickness)
        )
        require_whole("thickness", thickness, least=0)
        _require_size("thickness", thickness, max(shape), "pixels")
        _require_size("shift", shift, max(shape), "pixels")
        _require_size("rotation", self.rotation, 180, "degrees")
        return distortions_of(shape, float(shift), float(self.rotation), int(thickness))


def _require_size(name: str, value: Any, most: int, unit: str) -> None:
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) <= most:
        raise InputError(f"{name} must be from 0 to {most} {unit}, not {value!r}.")


def _support_of(model: Any, rows: int) -> Indices:
    while type(model) is Pipeline:  # A subclass may resample, which renumbers the rows.
        model = model[-1]
    support = np.asarray(getattr(model, "support_", None))
    # A feature selector's `support_` is a mask of columns.
    return np.sort(support).astype(np.intp) if support.dtype.kind == "i" else np.arange(rows)
