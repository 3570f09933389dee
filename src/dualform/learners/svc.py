"""The support vector machine as a scikit-learn classifier."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from dualform.errors import InputError
from dualform.kernels.tables import Floats, Indices, Table
from dualform.learners.base import Fitted, Targets, class_weights, require_flag, require_scheme
from dualform.learners.description import Algorithm, Description, Parameter
from dualform.learners.expansion import ExpansionClassifier
from dualform.learners.support_vectors import SupportVectorLearner, SvmState, require_cost
from dualform.resources import spans
from dualform.solvers.batch import Problem, Solution
from dualform.solvers.probability import fit_sigmoids, probabilities
from dualform.solvers.svm import SvmCandidate, solve

_CELLS_AT_ONCE = 2**21
_DESCRIPTION = Description(
    "svm",
    "support vector machine",
    {
        "C": Parameter("C", "cost", 1),
        "tol": Parameter("ε", "tolerance"),
        "class_weight": Parameter("class weights"),
        "max_iter": Parameter("step limit", "", 1),
    },
    one_fit_serves=("C",),
    unconverged="Scale the features, or lower C.",
)


@dataclass(frozen=True)
class ClassifierState(SvmState):
    class_weight: Floats
    sigmoids: Floats | None = None

    def is_sound(self, n_classes: int, n_features: int) -> bool:
        return super().is_sound(n_classes, n_features) and (
            self.sigmoids is None
            or (self.sigmoids.shape, self.n_support.shape)
            == ((2, len(self.intercept)), (n_classes,))
        )


def _gives_probabilities(learner: Any) -> bool:
    if learner.probability in (False, "deprecated"):  # The latter is scikit-learn's default.
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class SupportVectorClassifier(SupportVectorLearner, ExpansionClassifier):
    """What `SVC` and `NuSVC` share."""

    probability: bool
    class_weight: Any
    decision_function_shape: str
    break_ties: bool
    random_state: Any
    multiclass: str
    class_weight_ = Fitted()

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows of X. A weight multiplies its row's C, and 0 drops the row."""
        return self._fit(X, y, sample_weight)

    def decision_function(self, X: Any) -> Floats:
        """A confidence for each class, or a score for each pair if the shape is "ovo".

        With two classes there is one score, positive for the second.
        """
        check_is_fitted(self)
        if self.decision_function_shape != "ovo" or not self._state.pairwise:
            return super().decision_function(X)
        return self._scores(self._checked_queries(X))

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability. Near a boundary the largest may not be that of `predict`."""
        queries, state = self._checked_queries(X), self._state
        if state.sigmoids is None:
            raise NotFittedError(
                "predict_proba needs a model that was fitted with probability=True."
            )
        parts = spans(queries.shape[0], max(16, _CELLS_AT_ONCE // len(self.classes_) ** 2))
        scores, present = (self._scores(queries[part]) for part in parts), state.n_support > 0
        return np.vstack(
            [probabilities(s, state.sigmoids, state.pairwise, present) for s in scores]
        )

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @property
    def probA_(self) -> Floats:
        check_is_fitted(self)
        return np.empty(0) if self._state.sigmoids is None else -self._state.sigmoids[0]

    @property
    def probB_(self) -> Floats:
        check_is_fitted(self)
        sign = 1 if len(self.classes_) == 2 else -1  # LIBSVM's one machine is for the first class.
        return np.empty(0) if self._state.sigmoids is None else sign * self._state.sigmoids[1]

    @property
    def dual_coef_(self) -> Floats:
        check_is_fitted(self)
        if not self._state.pairwise:
            return super().dual_coef_
        cells, n_classes = self._state.coef.tocoo(), len(self.classes_)
        first, second = (side[cells.col] for side in np.triu_indices(n_classes, 1))
        layout = np.zeros((n_classes - 1, len(self.support_)))
        layout[np.where(cells.data > 0, second - 1, first), cells.row] = cells.data
        return layout

    def _check_params(self) -> None:
        super()._check_params()
        require_scheme(self.multiclass)
        require_flag("break_ties", self.break_ties)
        if self.probability not in (False, True, "deprecated"):
            require_flag("probability", self.probability)
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise InputError(
                "decision_function_shape must be 'ovr' or 'ovo', "
                f"not {self.decision_function_shape!r}."
            )
        if self.decision_function_shape == "ovo" and self.multiclass == "ovr":
            raise InputError("decision_function_shape='ovo' needs multiclass='ovo'.")

    def _problem(self, rows: Indices, targets: Targets, queries: Indices) -> Problem:
        weights = class_weights(self.class_weight, targets)[targets.values]
        weights = weights if targets.weights is None else weights * targets.weights
        if len(queries) == 0 and np.count_nonzero(np.bincount(targets.values, weights)) < 2:
            raise InputError("Training needs two classes or more with a weight above zero.")
        return replace(super()._problem(rows, targets, queries), weights=weights)

    def _new_state(
        self, model: Any, kernel: Any, targets: Targets, table: Table | None, **more: Any
    ) -> Any:
        factors = class_weights(self.class_weight, targets)
        n_support = np.bincount(targets.values[model.support], minlength=len(factors))
        more = {"n_support": n_support, "class_weight": factors}
        return super()._new_state(model, kernel, targets, table, **more)

    def _adopt(
        self, solution: Solution, kernel: Any, targets: Targets, table: Table, sigmoids: Any = None
    ) -> Self:
        if sigmoids is None and hasattr(self, "predict_proba"):
            (sigmoids,) = self._sigmoids(kernel, targets, table, [self])
        super()._adopt(solution, kernel, targets, table)
        if sigmoids is not None:
            self._state = replace(self._state, sigmoids=sigmoids)
        return self

    def _sigmoids(self, kernel: Any, targets: Targets, table: Table, team: Any) -> list[Floats]:
        """For each learner of a team, which differ from this one in C alone."""
        rows, seed = np.arange(len(targets.values)), self.random_state
        generator = np.random.default_rng(0) if seed is None else check_random_state(seed)
        return fit_sigmoids(
            self._training_gram(kernel, table),
            self._problem(rows, targets, rows[:0]),
            [learner._candidate_with(kernel) for learner in team],
            np.ones(len(rows)) if targets.weights is None else targets.weights,
            generator.permutation(len(rows)),
            self._resources(),
        )


class SVC(SupportVectorClassifier):
    """The support vector classifier, with the parameters and attributes of scikit-learn's.

    Each machine minimises ½‖w‖² + Σᵢ Cᵢ·max(0, 1 − yᵢ(⟨w, φ(xᵢ)⟩ + b)), where Cᵢ is C times the
    row's sample weight and class weight.

    Parameters
    ----------
    C : float, default=1.0
        The cost of violating the margin. Infinity gives a hard margin.
    kernel : str, kernel object or callable, default="rbf"
        "linear", "poly", "rbf", "laplacian", "sigmoid", "precomputed", an object from
        `dualform.kernels`, or a function from two tables to the matrix between their rows.
    degree : int, default=3
        The degree of "poly".
    gamma : "scale", "auto" or float, default="scale"
        The factor on a named kernel's distance or dot product. "scale" is 1 / (columns × the
        variance of all cells), and "auto" is 1 / columns.
    coef0 : float, default=0.0
        The constant of "poly" and "sigmoid".
    tol : float, default=1e-3
        The largest violation of the optimality conditions that is left, relative to the problem's
        own scale.
    max_iter : int, default=-1
        The most steps for one machine. −1 means ten million, or 100 for each row if that is more.
    class_weight : dict or "balanced", default=None
        Each class's factor of C. "balanced" gives every class the same total.
    multiclass : "ovo" or "ovr", default="ovo"
        "ovo" trains a machine for each pair of classes: most votes win, and then the larger sum of
        scores. "ovr" trains one for each class, and the largest score wins.
    decision_function_shape : "ovr" or "ovo", default="ovr"
        "ovr" gives a column for each class, and "ovo" one for each pair, positive for its first
        class.
    probability : bool, default=False
        Also fit `predict_proba`, on five inner folds.
    random_state : int or RandomState, default=None
        Shuffles those folds. None gives the same folds every time.
    verbose : bool, default=False
        Print one line about the finished fit.
    shrinking, break_ties : bool
        Accepted, and without effect. The solver shrinks when that pays, and ties are always broken
        by score.
    cache_size : float, default=None
        Megabytes for kernel values and machines. None means half of the free memory, up to 8 GB.
    n_jobs : int, default=None
        Threads. None means all that the host program allows. They change no result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    support_ : ndarray of shape (n_SV,)
        The positions of the support vectors among the training rows, class by class.
    support_vectors_ : ndarray or sparse array of shape (n_SV, n_features)
        Those rows.
    n_support_ : ndarray of shape (n_classes,)
        Their number in each class.
    dual_coef_ : ndarray
        y·α. One-vs-one has scikit-learn's shape (n_classes − 1, n_SV), and one-vs-rest has a row
        for each machine.
    intercept_ : ndarray of shape (n_machines,)
        b. Pairs of classes run (0, 1), (0, 2), …, (1, 2), …
    coef_ : ndarray of shape (n_machines, n_features)
        w, for the linear kernel only.
    class_weight_ : ndarray of shape (n_classes,)
        Each class's factor of C.
    n_iter_ : ndarray of shape (n_machines,)
        The steps of each machine.
    fit_status_ : int
        0 if every machine converged, or else 1.
    probA_, probB_ : ndarray of shape (n_machines,)
        Each machine's sigmoid 1/(1 + exp(A·f + B)), in LIBSVM's signs.
    shape_fit_ : tuple of int
        The shape of the training table.
    n_features_in_ : int
        The number of columns seen in `fit`. A frame's names are in `feature_names_in_`.

    Examples
    --------
    >>> model = SVC(kernel="linear", C=float("inf"), tol=1e-9)
    >>> model = model.fit([[1, 3], [2, 1], [0, 1]], [1, 1, -1])
    >>> model.coef_.round(6).tolist(), model.intercept_.round(6).tolist()
    ([[1.0, 0.5]], [-1.5])
    """

    _algorithm = Algorithm(
        _DESCRIPTION,
        solve,
        SvmCandidate,
        ClassifierState,
        class_bytes=lambda learner: 360 if learner.probability else 32,
        makes_rows=True,
    )

    def __init__(
        self,
        *,
        C: float = 1.0,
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
        multiclass: str = "ovo",
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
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
        self.multiclass = multiclass
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        super()._check_params()
        require_cost(self.C)

    def _advice(self) -> str:
        if math.isinf(self.C):
            return "The classes may not be separable with this kernel: use a finite C."
        return super()._advice()
