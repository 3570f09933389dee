"""The ν support vector machine as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any

import numpy as np

from dualform.errors import InputError
from dualform.kernels.tables import Indices
from dualform.learners.base import Targets, class_weights
from dualform.learners.description import Algorithm, Description, Parameter
from dualform.learners.support_vectors import require_nu
from dualform.learners.svc import ClassifierState, SupportVectorClassifier
from dualform.solvers.nu import NuCandidate, NuProblem
from dualform.solvers.svm import solve

_ADVICE = (
    "If the classes overlap too much for this nu, there is no margin: raise nu. Otherwise scale "
    "the features, lower tol or raise max_iter."
)
_DESCRIPTION = Description(
    "nu-svm",
    "ν support vector machine",
    {
        "nu": Parameter("ν", "share of margin errors", -1),
        "tol": Parameter("ε", "tolerance"),
        "class_weight": Parameter("class weights"),
        "max_iter": Parameter("step limit", "", 1),
    },
    summary=(
        "A support vector machine whose cost is set so that at most a share ν of the rows "
        "violate the margin, and at least that share are support vectors."
    ),
    scheme="ovo",
    unconverged=_ADVICE,
)


class NuSVC(SupportVectorClassifier):
    """The ν support vector classifier, with the parameters and attributes of scikit-learn's.

    A share ν of margin errors takes the place of `SVC`'s cost. It is always one-vs-one.

    Parameters
    ----------
    nu : float, default=0.5
        In each pair of classes, at most this share of the rows violate the margin, and at least
        this share are support vectors. It cannot exceed twice the smaller class's share.
    class_weight : dict or "balanced", default=None
        In each pair, the heavier class's violations cost more by the ratio of the two weights.
    kernel, degree, gamma, coef0
        The kernel, as in `SVC`. The default is "rbf".
    probability, random_state, decision_function_shape, break_ties
        As in `SVC`.
    tol, max_iter, shrinking, verbose, cache_size, n_jobs
        The solver and its resources, as in `SVC`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    support_ : ndarray of shape (n_SV,)
        The positions of the support vectors among the training rows.
    support_vectors_ : ndarray or sparse array of shape (n_SV, n_features)
        Those rows.
    dual_coef_, intercept_ : ndarray
        As in `SVC`, scaled so that the margin is 1. It has `SVC`'s other attributes too.

    Examples
    --------
    >>> NuSVC(kernel="linear").fit([[0], [1], [3], [4]], [0, 0, 1, 1]).decision_function([[4]])
    array([1.33333333])
    """

    _algorithm = Algorithm(
        _DESCRIPTION,
        solve,
        NuCandidate,
        ClassifierState,
        class_bytes=lambda learner: 420 if learner.probability else 100,
        makes_rows=True,
    )
    C, multiclass = 1.0, "ovo"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | None = None,
        class_weight: Any = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        super()._check_params()
        require_nu(self.nu)

    def _problem(self, rows: Indices, targets: Targets, queries: Indices) -> NuProblem:
        problem = super()._problem(rows, targets, queries)
        factors = class_weights(self.class_weight, targets)
        sums = np.bincount(targets.values, problem.weights, len(factors))
        # Bounds of at least the rows' own weights keep `tol` as strict as without class weights.
        least = factors[sums > 0].min()
        self._require_feasible(sums[sums > 0], factors[sums > 0], targets.classes[sums > 0])
        scaled = replace(problem, weights=np.divide(problem.weights, least))  # type: ignore[arg-type]
        return NuProblem(**vars(scaled), factors=factors / least)

    def _require_feasible(self, sums: Any, factors: Any, classes: Any) -> None:
        """Class weights can make a ν feasible, but never infeasible."""
        sizes = sums / factors
        weighted = np.minimum.outer(sums, sums) * np.add.outer(1 / factors, 1 / factors)
        limits = np.maximum(weighted, 2 * sizes[:, None]) / np.add.outer(sizes, sizes)
        small, large = np.unravel_index(limits.argmin(), limits.shape)
        if self.nu > (limit := limits[small, large]) * (1 + 1e-12):
            digits = 2 - int(np.floor(np.log10(limit)))
            raise InputError(
                f"The specified nu is infeasible: {float(self.nu):g} is more than twice the share "
                f"of class {classes[small]} among the rows of classes {classes[small]} and "
                f"{classes[large]}. Use a nu of at most "
                f"{np.floor(limit * 10**digits) / 10**digits:g}, or class_weight='balanced'."
            )

    def _advice(self) -> str:
        return _ADVICE
