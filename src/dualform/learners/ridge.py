"""Kernel ridge as a scikit-learn classifier."""

from typing import Any

from dualform.gram.matrix import matrix_bytes
from dualform.kernels.base import require_positive
from dualform.learners.base import Fitted, as_vector, require_flag
from dualform.learners.description import Algorithm, Description, Parameter
from dualform.learners.expansion import ExpansionClassifier, ExpansionState
from dualform.solvers.ridge_batch import RidgeCandidate, solve

_DESCRIPTION = Description(
    "ridge",
    "kernel ridge",
    {"alpha": Parameter("λ", "penalty", -1)},
    switches=("fit_intercept",),
    scheme="ovr",
)


class KernelRidgeClassifier(ExpansionClassifier):
    """Regularised least squares on targets of ±1, one machine for each class.

    It minimises Σᵢ (yᵢ − f(xᵢ) − b)² + alpha·‖f‖², where b is not penalised. The solution is
    f = Σᵢ aᵢ·K(xᵢ, ·) with (K + alpha·I)a + b·1 = y and Σᵢ aᵢ = 0. The largest score wins.

    Parameters
    ----------
    alpha : float, default=1.0
        The weight of the penalty, above 0.
    kernel, degree, gamma, coef0
        The kernel, as in `SVC`. The default is "rbf".
    fit_intercept : bool, default=True
        If False, b is 0.
    n_jobs : int, default=None
        Threads. None means all that the host program allows. They change no result.
    cache_size : float, default=None
        Megabytes for the kernel matrix, which takes 8n² bytes for n rows. None means half of the
        free memory, up to 8 GB.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    dual_coef_ : ndarray of shape (n_machines, n_samples)
        a. Two classes have one machine, positive for the second.
    intercept_ : ndarray of shape (n_machines,)
        b, for each machine.
    n_features_in_ : int
        The number of columns seen in `fit`. A frame's names are in `feature_names_in_`.

    Examples
    --------
    >>> model = KernelRidgeClassifier(kernel="linear", alpha=1e-3)
    >>> model.fit([[1], [2], [3], [4]], [0, 0, 1, 1]).decision_function([[1], [3]]).round(2)
    array([-1.2,  0.4])
    """

    _algorithm = Algorithm(
        _DESCRIPTION, solve, RidgeCandidate, ExpansionState, memory=matrix_bytes, growth=(2, 3)
    )
    intercept_ = Fitted(as_vector)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        fit_intercept: bool = True,
        n_jobs: int | None = None,
        cache_size: float | None = None,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.n_jobs = n_jobs
        self.cache_size = cache_size

    def _check_params(self) -> None:
        super()._check_params()
        require_positive("alpha", self.alpha)
        require_flag("fit_intercept", self.fit_intercept)
