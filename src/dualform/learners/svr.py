"""Support vector regression as scikit-learn regressors."""

import math
from numbers import Real
from typing import Any

from dualform.errors import InputError
from dualform.kernels.base import require_positive
from dualform.learners.description import Algorithm, Description
from dualform.learners.regressor import KernelRegressor
from dualform.learners.support_vectors import OneMachineLearner, SvmState, require_cost, require_nu
from dualform.solvers.svr import EpsilonRegression, NuRegression, solve

_DESCRIPTION = Description(
    "svr",
    "support vector regression",
    one_fit_serves=("C",),
    unconverged="Scale the features, or lower C.",
)


class SVR(OneMachineLearner, KernelRegressor):
    """Support vector regression, with the parameters and attributes of scikit-learn's.

    It minimises ½‖w‖² + C·Σᵢ wᵢ·max(0, |yᵢ − ⟨w, φ(xᵢ)⟩ − b| − epsilon), for sample weights wᵢ.

    Parameters
    ----------
    C : float, default=1.0
        The cost of an error beyond epsilon. It has the target's units, so a large target needs a
        large C.
    epsilon : float, default=0.1
        The half-width of the tube in which errors are free, in the target's units.
    kernel, degree, gamma, coef0
        The kernel, as in `SVC`. The default is "rbf".
    tol, max_iter, shrinking, verbose, cache_size, n_jobs
        The solver and its resources, as in `SVC`.

    Attributes
    ----------
    support_ : ndarray of shape (n_SV,)
        The positions of the support vectors among the training rows.
    support_vectors_ : ndarray or sparse array of shape (n_SV, n_features)
        Those rows.
    dual_coef_ : ndarray of shape (1, n_SV)
        Their coefficients.
    intercept_ : ndarray of shape (1,)
        The constant of the fitted function.
    n_iter_ : int
        The solver's steps.
    coef_, n_support_, fit_status_, shape_fit_, n_features_in_
        As in `SVC`, for one machine.

    Examples
    --------
    >>> model = SVR(kernel="linear", C=100, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
    >>> model.predict([[0], [2]]).round(2)
    array([0.5, 3.5])
    """

    _algorithm = Algorithm(_DESCRIPTION, solve, EpsilonRegression, SvmState, makes_rows=True)

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        super()._check_params()
        require_cost(self.C)
        if not isinstance(self.epsilon, Real) or not 0 <= float(self.epsilon) < math.inf:
            raise InputError(f"epsilon must be a finite number, 0 or more, not {self.epsilon!r}.")


class NuSVR(OneMachineLearner, KernelRegressor):
    """Support vector regression that finds its own epsilon, as scikit-learn's `NuSVR` does.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the rows lies outside the tube, and at least this share are support
        vectors.
    C : float, default=1.0
        The cost of an error outside the tube, as in `SVR`.
    kernel, degree, gamma, coef0
        The kernel, as in `SVC`. The default is "rbf".
    tol, max_iter, shrinking, verbose, cache_size, n_jobs
        The solver and its resources, as in `SVC`.

    Attributes
    ----------
    support_ : ndarray of shape (n_SV,)
        The positions of the support vectors among the training rows.
    support_vectors_ : ndarray or sparse array of shape (n_SV, n_features)
        Those rows.
    dual_coef_, intercept_ : ndarray
        As in `SVR`, whose other attributes it has too.

    Examples
    --------
    >>> NuSVR(kernel="linear", C=100).fit([[0], [1], [2]], [0, 2, 4]).predict([[3]]).round(2)
    array([6.])
    """

    _algorithm = Algorithm(_DESCRIPTION, solve, NuRegression, SvmState, makes_rows=True)

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        super()._check_params()
        require_positive("C", self.C)
        require_nu(self.nu)
