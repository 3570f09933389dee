"""scikit-learn's linear baselines. They keep only their weights, which any release can read."""

import inspect
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from dualform.kernels.tables import Floats

_MOST_WEIGHTS_TO_FACTORISE = 400


class _Linear(BaseEstimator):
    """The scores are X · `coef_`ᵀ + `intercept_`."""

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        return np.asarray(X @ self.coef_.T + self.intercept_)

    def _keep(self, fitted: Any) -> Self:
        self.coef_, self.intercept_ = fitted.coef_, fitted.intercept_
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LogisticBaseline(ClassifierMixin, _Linear):
    """`LogisticRegression`, by Newton's method, which a large C does not slow down."""

    def __init__(self, C: float = 1.0, class_weight: Any = None) -> None:
        self.C = C
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any) -> Self:
        from sklearn.linear_model import LogisticRegression

        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        classes = len(np.unique(y))
        is_small = X.shape[1] * (classes if classes > 2 else 1) <= _MOST_WEIGHTS_TO_FACTORISE
        solver = "newton-cholesky" if is_small and not sparse.issparse(X) else "newton-cg"
        # From 1.10 on, scikit-learn takes the penalty in place of the cost.
        takes_alpha = "alpha" in inspect.signature(LogisticRegression).parameters
        strength = {"alpha": 1 / self.C} if takes_alpha else {"C": self.C}
        model = LogisticRegression(solver=solver, class_weight=self.class_weight, **strength)
        self.classes_ = model.fit(X, y).classes_
        return self._keep(model)

    def decision_function(self, X: Any) -> Floats:
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> Floats:
        scores = self._scores(X)
        return softmax(np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores, axis=1)

    def predict(self, X: Any) -> Any:
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]


class LinearBaseline(RegressorMixin, _Linear):
    """`Ridge`: least squares with a penalty `alpha` on the weights."""

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        from sklearn.linear_model import Ridge

        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, y_numeric=True)
        return self._keep(Ridge(self.alpha).fit(X, y))

    def predict(self, X: Any) -> Floats:
        return self._scores(X)
