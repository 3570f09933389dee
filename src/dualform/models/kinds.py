"""The only classes that a model file can hold, and what is stored of each.

To add a class, add a line to `KINDS`. Its constructor's parameters are stored without being
listed. A fitted attribute is stored under its name without the outer underscores, and files keep
that name for good: after a change of a class's state, raise `storage.FORMAT` and convert the
older state on loading.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

# scikit-learn sets these on any estimator, when they apply.
_OPTIONAL = ("n_features_in_", "feature_names_in_", "_sklearn_output_config")


@dataclass(frozen=True)
class Kind:
    """A storable class.

    Attributes:
        module: Where the class of this name is imported from.
        fitted: The attributes that fitting sets, with spaces between them.
        is_sound: Whether a loaded object's arrays agree. Compiled loops check no bounds.
        unstored: Parameters that are left at their defaults on loading.
    """

    module: str
    fitted: str = ""
    is_sound: Callable[[Any], bool] = lambda loaded: True
    unstored: tuple[str, ...] = ()

    @property
    def required(self) -> set[str]:
        return {attribute.strip("_") for attribute in self.fitted.split()}

    @property
    def attributes(self) -> dict[str, str]:
        """Each attribute, by the name under which it is stored."""
        return {attribute.strip("_"): attribute for attribute in (*self.fitted.split(), *_OPTIONAL)}


def class_named(name: str) -> type:
    return getattr(import_module(KINDS[name].module), name)


def _is_sound_table(model: Any, table: Any, rows: int) -> bool:
    """Whether these stored rows are as the kernel needs them. A precomputed one needs none."""
    shape = rows, model.n_features_in_
    return model._kernel is None or (table.shape == shape and table.dtype == np.float64)


def _is_sound_expansion(model: Any) -> bool:
    classes, support = len(model.classes_), len(model.support_)
    machines = classes * (classes - 1) // 2 if model._pairwise or classes == 2 else classes
    return (
        sparse.issparse(model._coef)
        and model._coef.shape == (support, machines)
        and model._intercept.shape == (machines,)
        and _is_sound_table(model, model.support_vectors_, support)
    )


def _is_sound_perceptron(model: Any) -> bool:
    shapes = {model._coef.shape, model._alpha.shape, model._stamps.shape}
    return len(shapes) == 1 and _is_sound_expansion(model)


def _is_sound_neighbours(model: Any) -> bool:
    rows = len(model._labels)
    return (
        model._diagonal.shape == model._labels.shape == (rows,)
        and 0 <= model._labels.min() <= model._labels.max() < len(model.classes_)
        and _is_sound_table(model, model._table, rows)
        and (model._kernel is not None or rows == model.n_features_in_)
    )


def _is_sound_image_shape(model: Any) -> bool:
    height, width = model.image_shape_
    return bool(height > 0 and height * width == model.n_features_in_)


_EXPANSION = "classes_ _kernel support_ support_vectors_ _coef _intercept _pairwise"

KINDS = {
    "KernelPerceptron": Kind(
        "dualform",
        f"{_EXPANSION} _alpha _stamps _steps _rows_seen updates_ n_iter_",
        _is_sound_perceptron,
    ),
    "SVC": Kind(
        "dualform",
        f"{_EXPANSION} n_support_ class_weight_ n_iter_ fit_status_ shape_fit_",
        _is_sound_expansion,
    ),
    "KernelRidgeClassifier": Kind("dualform", _EXPANSION, _is_sound_expansion),
    "KernelNeighborsClassifier": Kind(
        "dualform", "classes_ _kernel _table _labels _diagonal", _is_sound_neighbours
    ),
    "GradientFeatures": Kind("dualform", "image_shape_", _is_sound_image_shape),
    "VirtualSupportVectors": Kind(
        "dualform", "classes_ estimator_ support_ image_shape_", _is_sound_image_shape
    ),
    "Linear": Kind("dualform.kernels"),
    "Polynomial": Kind("dualform.kernels"),
    "Gaussian": Kind("dualform.kernels"),
    "Laplace": Kind("dualform.kernels"),
    "Sum": Kind("dualform.kernels.base"),
    "Product": Kind("dualform.kernels.base"),
    "Scaled": Kind("dualform.kernels.base"),
    "Preparation": Kind(
        "dualform.data.preparation", "categories_ medians_ center_ spread_ changes_nothing_"
    ),
    "Layout": Kind("dualform.data.dataset"),
    "Schema": Kind("dualform.data.schema"),
    "TableModel": Kind("dualform.models.table_model"),
    # A pipeline's `memory` is a folder of pickles, which a later `fit` would load.
    "Pipeline": Kind("sklearn.pipeline", unstored=("memory",)),
    # Of scikit-learn, only transformers whose whole state is documented, and so will last.
    "StandardScaler": Kind("sklearn.preprocessing", "mean_ var_ scale_ n_samples_seen_"),
    "MinMaxScaler": Kind(
        "sklearn.preprocessing", "min_ scale_ data_min_ data_max_ data_range_ n_samples_seen_"
    ),
    "MaxAbsScaler": Kind("sklearn.preprocessing", "scale_ max_abs_ n_samples_seen_"),
    "RobustScaler": Kind("sklearn.preprocessing", "center_ scale_"),
    "Normalizer": Kind("sklearn.preprocessing"),
    "PCA": Kind(
        "sklearn.decomposition",
        "components_ mean_ explained_variance_ explained_variance_ratio_ singular_values_ "
        "noise_variance_ n_components_ n_samples_",
    ),
}
