"""The one-class support vector machine as a scikit-learn outlier detector."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OutlierMixin

from dualform.kernels.tables import Floats, Indices, Table
from dualform.learners.base import Targets, checked_weights
from dualform.learners.description import Algorithm, Description
from dualform.learners.support_vectors import OneMachineLearner, SvmState, require_nu
from dualform.solvers.svr import OneClass, solve

_ADVICE = "Scale the features, or raise tol or max_iter."
_DESCRIPTION = Description("one-class", "one-class support vector machine", unconverged=_ADVICE)


class OneClassSVM(OutlierMixin, OneMachineLearner):
    """Novelty detection, with the parameters and attributes of scikit-learn's `OneClassSVM`.

    It separates the rows from the origin of the kernel's feature space, by the widest margin.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the training rows is novel, and at least this share are support
        vectors. Those on the boundary count as inside.
    kernel, degree, gamma, coef0
        The kernel, as in `SVC`. The default is "rbf".
    tol, max_iter, shrinking, verbose, cache_size, n_jobs
        The solver and its resources, as in `SVC`.

    Attributes
    ----------
    offset_ : ndarray of shape (1,)
        `score_samples` less `decision_function`.
    support_ : ndarray of shape (n_SV,)
        The positions of the support vectors among the training rows.
    support_vectors_ : ndarray or sparse array of shape (n_SV, n_features)
        Those rows.
    dual_coef_, intercept_ : ndarray
        As in `SVR`, whose other attributes it has too.

    Examples
    --------
    >>> OneClassSVM(gamma=0.1).fit([[0], [1], [2], [3]]).predict([[1.5], [9]]).tolist()
    [1, -1]
    """

    _algorithm = Algorithm(_DESCRIPTION, solve, OneClass, SvmState, makes_rows=True)
    C = 1.0  # The bounds are the rows' weights.

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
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
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from the rows of X. y is ignored, and a weight of 0 drops its row."""
        return self._fit(X, None, sample_weight)

    def predict(self, X: Any) -> Indices:
        """1 for each row that lies inside, and −1 for a novel one."""
        return np.where(self.decision_function(X) > 0, 1, -1)

    def decision_function(self, X: Any) -> Floats:
        """Positive inside, and negative for a novel row."""
        return self._confidences_for(X)[:, 0]

    def score_samples(self, X: Any) -> Floats:
        """Σᵢ αᵢ·k(xᵢ, x), which is low for a novel row."""
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> Floats:
        return np.asarray(-self.intercept_)

    def _check_params(self) -> None:
        super()._check_params()
        require_nu(self.nu)

    def _checked_training_set(self, X: Any, y: Any, reset: bool) -> tuple[Table, NDArray[Any]]:
        table = self._table(X, reset)
        return table, np.zeros(table.shape[0])

    def _as_targets(self, y: NDArray[Any], sample_weight: Any) -> Targets:
        return Targets(np.zeros((len(y), 1)), None, checked_weights(sample_weight, len(y)))

    def _advice(self) -> str:
        return _ADVICE
