"""Kernel ridge regression as a scikit-learn regressor."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

from dualform.errors import InputError
from dualform.gram.matrix import Gram, matrix_bytes
from dualform.gram.sources import require_symmetry
from dualform.kernels.base import Kernel
from dualform.kernels.tables import Floats, Indices, Rows, Table
from dualform.learners.base import Fitted, Targets, as_vector, require_flag
from dualform.learners.description import Algorithm, Description
from dualform.learners.expansion import ExpansionLearner, ExpansionState
from dualform.learners.kernel_choice import KERNEL_NAMES, choose_kernel
from dualform.learners.regressor import KernelRegressor
from dualform.resources import check_cancelled, spans
from dualform.solvers.batch import Problem, Solution
from dualform.solvers.ridge_batch import RidgeCandidate, solve

_SINGULAR = (
    "K + alpha·I is singular or not positive definite, so the least-squares solution is used. "
    "Scale the features or raise alpha, and check that the kernel is positive semi-definite."
)
_DESCRIPTION = Description(
    "ridge-regression", "kernel ridge", one_fit_serves=("alpha",), unconverged=_SINGULAR
)


@dataclass(frozen=True)
class PairwiseKernel(Kernel):
    """One that scikit-learn's `pairwise_kernels` makes: a name, or a function of two rows."""

    metric: Any
    params: dict[str, Any]

    def __eq__(self, other: object) -> bool:
        """A user's parameters may be arrays, which have no plain equality."""
        return (
            isinstance(other, PairwiseKernel)
            and self.metric == other.metric
            and self.params.keys() == other.params.keys()
            and all(np.array_equal(value, other.params[k]) for k, value in self.params.items())
        )

    def __hash__(self) -> int:
        return hash(tuple(sorted(self.params)))

    def _fill(self, left: Rows, right: Rows, out: Floats) -> None:
        # A function is called for each pair, so a whole tile would keep Ctrl-C waiting.
        for part in spans(len(left), 8 if callable(self.metric) else len(left)):
            check_cancelled()
            tables = left.table[part].copy(), right.table.copy()
            out[part] = pairwise_kernels(*tables, self.metric, filter_params=True, **self.params)


@dataclass(frozen=True)
class _State(ExpansionState):
    is_flat: bool  # Whether y had one dimension.

    def is_sound(self, n_classes: int, n_features: int) -> bool:
        return self.has_machines(1 if self.is_flat else len(self.intercept), n_features)


class KernelRidge(ExpansionLearner, KernelRegressor):
    """Kernel ridge regression, with the parameters and attributes of scikit-learn's.

    For each target it minimises Σᵢ wᵢ·(yᵢ − f(xᵢ) − b)² + alpha·‖f‖², for sample weights wᵢ.

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default=1
        The weight of the penalty, or one for each target.
    kernel : str, kernel object or callable, default="linear"
        A name that `sklearn.metrics.pairwise_kernels` knows, "precomputed", an object from
        `dualform.kernels`, or a function of two rows.
    gamma : float, default=None
        The factor on a named kernel's distance or dot product. None means 1 / columns.
    degree : float, default=3
        The degree of "poly".
    coef0 : float, default=1
        The constant of "poly" and "sigmoid".
    kernel_params : dict, default=None
        More arguments for a kernel function.
    fit_intercept : bool, default=False
        Fit b, without a penalty. Otherwise it is 0, as in scikit-learn, which suits only a centred
        target.
    n_jobs : int, default=None
        Threads. None means all that the host program allows. They change no result.
    cache_size : float, default=None
        Megabytes for the kernel matrix, which takes 8n² bytes for n rows. None means half of the
        free memory, up to 8 GB.

    Attributes
    ----------
    dual_coef_ : ndarray
        The coefficient of each training row, in the shape of y.
    intercept_ : ndarray of shape (n_targets,)
        b, for each target.
    X_fit_ : ndarray or sparse array of shape (n_samples, n_features)
        The training rows.
    n_features_in_ : int
        The number of columns seen in `fit`. A frame's names are in `feature_names_in_`.

    Examples
    --------
    >>> KernelRidge(alpha=1e-6).fit([[1], [2]], [[2, -1], [4, -2]]).predict([[3]]).round(2)
    array([[ 6., -3.]])
    """

    _algorithm = Algorithm(_DESCRIPTION, solve, RidgeCandidate, _State, memory=matrix_bytes)
    _takes_many_targets = True
    intercept_ = Fitted(as_vector)

    def __init__(
        self,
        alpha: Any = 1,
        *,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        fit_intercept: bool = False,
        n_jobs: int | None = None,
        cache_size: float | None = None,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.fit_intercept = fit_intercept
        self.n_jobs = n_jobs
        self.cache_size = cache_size

    def predict(self, X: Any) -> Floats:
        """The fitted function's values, with a column for each target if y had columns."""
        return self._shaped(self._confidences_for(X))

    @property
    def dual_coef_(self) -> Floats:
        return self._shaped(super().dual_coef_.T)

    @property
    def X_fit_(self) -> Table:
        return self.support_vectors_

    def _shaped(self, values: Floats) -> Floats:
        return values[:, 0] if self._state.is_flat else values

    def _check_params(self) -> None:
        super()._check_params()
        require_flag("fit_intercept", self.fit_intercept)
        alpha = np.asarray(self.alpha)
        is_numbers = alpha.dtype.kind in "iuf" and alpha.ndim <= 1
        if not (is_numbers and (np.isfinite(alpha) & (alpha >= 0)).all()):
            raise InputError(
                f"alpha must be a finite number, 0 or more, or one a target, not {self.alpha!r}."
            )

    def _chosen_kernel(self, training_table: Callable[[], Table]) -> Kernel | None:
        kernel, gamma, degree = self.kernel, self.gamma, self.degree
        if isinstance(kernel, Kernel):
            return kernel
        if callable(kernel) and not isinstance(kernel, type):
            return PairwiseKernel(kernel, self.kernel_params or {})
        names = sorted({*KERNEL_NAMES, *kernel_metrics()})
        if not isinstance(kernel, str) or kernel not in names:
            raise InputError(
                f"kernel must be one of {', '.join(map(repr, names))}, a kernel object "
                f"or a function of two rows, not {kernel!r}."
            )
        kernel = "poly" if kernel == "polynomial" else kernel
        is_fractional = kernel == "poly" and not isinstance(degree, Integral)
        if kernel == "precomputed" or (kernel in KERNEL_NAMES and gamma != 0 and not is_fractional):
            rule = "auto" if gamma is None else gamma
            named = SimpleNamespace(kernel=kernel, gamma=rule, degree=degree, coef0=self.coef0)
            return choose_kernel(named, training_table)
        params = {"degree": degree, "coef0": self.coef0}
        return PairwiseKernel(kernel, params | ({} if gamma is None else {"gamma": gamma}))

    def _training_gram(self, kernel: Any, table: Table) -> Gram:
        gram = super()._training_gram(kernel, table)
        if kernel is None:
            require_symmetry(table, max(table.max(), -table.min()))
        return gram

    def _problem(self, rows: Indices, targets: Targets, queries: Indices) -> Problem:
        problem = super()._problem(rows, targets, queries)
        if np.size(self.alpha) not in (1, count := problem.targets.shape[1]):
            raise InputError(
                f"alpha has {np.size(self.alpha)} values, for {count} in each row of y."
            )
        return problem

    def _adopt(self, solution: Solution, kernel: Any, targets: Targets, table: Table) -> Any:
        if not solution.counts["converged"]:
            warnings.warn(_SINGULAR, LinAlgWarning, stacklevel=4)
        return super()._adopt(solution, kernel, targets, table)

    def _new_state(
        self, model: Any, kernel: Any, targets: Targets, table: Table | None, **more: Any
    ) -> Any:
        return super()._new_state(model, kernel, targets, table, is_flat=targets.values.ndim == 1)
