"""A kernel's explicit feature map in floating point, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from dualform.errors import InputError
from dualform.exact import limits
from dualform.exact.expansion import expand_kernel
from dualform.exact.features import Feature, list_features, numeric_features
from dualform.kernels import Polynomial
from dualform.kernels.base import Kernel
from dualform.kernels.tables import Floats, as_table
from dualform.resources import format_size, free_memory

_DEFAULT_KERNEL = Polynomial(2, coef0=1)


class FeatureMap(TransformerMixin, BaseEstimator):
    """Map each row x to φ(x), with the columns in the order of `feature_map`.

    Parameters
    ----------
    kernel : kernel object, optional
        One from `dualform.kernels`. The default is ``Polynomial(2, coef0=1)``.
    order : int, optional
        The last power of a Gaussian's series to keep. Polynomial kernels need none.

    Attributes
    ----------
    n_features_in_, n_output_features_ : int
        The number of columns before and after the map.

    Examples
    --------
    >>> from dualform.kernels import Polynomial
    >>> FeatureMap(Polynomial(2)).fit_transform([[1, 2]]).round(3)
    array([[1.   , 4.   , 2.828]])
    """

    def __init__(self, kernel: Kernel | None = None, order: int | None = None) -> None:
        self.kernel = kernel
        self.order = order

    def fit(self, X: Any, y: Any = None) -> Self:
        """List the features. Only the number and the names of X's columns are used."""
        validate_data(self, X, accept_sparse="csr")
        expansion = expand_kernel(_DEFAULT_KERNEL if self.kernel is None else self.kernel)
        self._features = list_features(
            expansion, self.n_features_in_, self.order, limits.NUMERIC_FEATURES
        )
        self.n_output_features_ = len(self._features)
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        size = 8 * X.shape[0] * (self.n_output_features_ + self.n_features_in_)
        if size > free_memory():
            raise InputError(
                f"These features need {format_size(size)}, more than is free. "
                "Transform fewer rows at a time, or give the kernel to a learner instead."
            )
        return numeric_features(self._features, as_table(X.toarray() if hasattr(X, "nnz") else X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each feature's monomial, such as `x1^2 x2`, with its Gaussian factor if it has one."""
        check_is_fitted(self)
        known = getattr(self, "feature_names_in_", None)
        names = known if input_features is None else input_features
        if names is None:
            names = [f"x{axis + 1}" for axis in range(self.n_features_in_)]
        if known is not None and list(names) != list(known):
            raise InputError("input_features is not equal to feature_names_in_.")
        if len(names) != self.n_features_in_:
            raise InputError(f"input_features should have length equal to {self.n_features_in_}.")
        return np.array([_name(feature, list(names)) for feature in self._features], dtype=object)

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. Kernels are frozen, so `kernel__degree` replaces the kernel."""
        nested = {name: params.pop(name) for name in list(params) if name.startswith("kernel__")}
        super().set_params(**params)
        for name, value in nested.items():
            kernel = _DEFAULT_KERNEL if self.kernel is None else self.kernel
            self.kernel = kernel._with_param(name.removeprefix("kernel__"), value)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _name(feature: Feature, names: list[str]) -> str:
    factors = [f"{names[axis]}" + f"^{power}" * (power > 1) for axis, power in feature.powers]
    if feature.decay:
        factors.append(f"exp(-{feature.decay} |x|^2)")
    return " ".join(factors) or "1"
