"""What the five support vector machines share."""

import warnings
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from dualform.errors import InputError
from dualform.kernels import Linear
from dualform.kernels.base import require_positive
from dualform.kernels.tables import Floats, Indices, Table
from dualform.learners.base import Fitted, Targets, as_vector, require_flag
from dualform.learners.expansion import ExpansionLearner, ExpansionState
from dualform.solvers.svm import Svm


@dataclass(frozen=True)
class SvmState(Svm, ExpansionState):
    n_support: Indices
    shape_fit: tuple[int, int]


class SupportVectorLearner(ExpansionLearner):
    tol: float
    max_iter: int
    shrinking: bool
    verbose: bool | int
    intercept_, n_support_, n_iter_ = Fitted(as_vector), Fitted(np.asarray), Fitted()
    fit_status_, shape_fit_ = Fitted(), Fitted()

    @property
    def coef_(self) -> Floats:
        check_is_fitted(self)
        if not isinstance(self._state.kernel, Linear):
            raise AttributeError("coef_ is only available when using a linear kernel")
        weights = self._state.coef.T @ self.support_vectors_
        return np.asarray(weights.toarray() if sparse.issparse(weights) else weights)

    def _check_params(self) -> None:
        super()._check_params()
        require_positive("tol", self.tol)
        if not isinstance(self.max_iter, Integral) or self.max_iter < -1:
            raise InputError(f"max_iter must be a number of steps, or -1, not {self.max_iter!r}.")
        require_flag("shrinking", self.shrinking)

    def _new_state(
        self, model: Any, kernel: Any, targets: Targets, table: Table | None, **more: Any
    ) -> Any:
        if self.verbose:
            name, steps = type(self).__name__, model.n_iter.sum()
            print(f"{name}: {steps:,} steps, {len(model.support):,} support vectors")
        if model.fit_status:
            stopped = f"The SVM solver stopped after {model.n_iter.max():,} steps"
            message = f"{stopped} without converging. {self._advice()}"
            warnings.warn(message, ConvergenceWarning, stacklevel=6)
        more.setdefault("n_support", np.array([len(model.support)]))
        more["shape_fit"] = len(targets.values), self.n_features_in_
        return super()._new_state(model, kernel, targets, table, **more)

    def _advice(self) -> str:
        return "Scale the features, lower C, or raise tol or max_iter."


class OneMachineLearner(SupportVectorLearner):
    """Its machine scores a row with one number."""

    @property
    def n_iter_(self) -> int:
        check_is_fitted(self)
        return int(self._state.n_iter[0])


def require_cost(C: Any) -> None:
    if not isinstance(C, Real) or not float(C) > 0:
        raise InputError(f"C must be a positive number or infinity, not {C!r}.")


def require_nu(nu: Any) -> None:
    if not isinstance(nu, Real) or not 0 < float(nu) <= 1:
        raise InputError(f"nu must be a share above 0 and at most 1, not {nu!r}.")
