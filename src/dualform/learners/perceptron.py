"""The kernel perceptron as a scikit-learn classifier."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from dualform.errors import InputError
from dualform.kernels.tables import Indices, Table
from dualform.learners.base import (
    Fitted,
    Targets,
    require_flag,
    require_scheme,
    require_two_classes,
    require_whole,
)
from dualform.learners.description import Algorithm, Description, Parameter
from dualform.learners.expansion import ExpansionClassifier, ExpansionState
from dualform.solvers.batch import Problem
from dualform.solvers.perceptron import (
    Perceptron,
    PerceptronCandidate,
    averaged,
    can_raise,
    model_of,
    solve,
)
from dualform.solvers.perceptron_training import Training

_DESCRIPTION = Description(
    "perceptron",
    "kernel perceptron",
    {"max_iter": Parameter("E", "limit on epochs", 1)},
    switches=("average", "shuffle", "random_state"),
    one_fit_serves=("max_iter",),
)


def _also_shared(learner: "KernelPerceptron") -> tuple[str, ...]:
    is_poly = isinstance(learner.kernel, str) and learner.kernel == "poly"
    joins = is_poly and can_raise(learner.degree, learner.multiclass, learner.average)
    return ("degree",) if joins else ()


@dataclass(frozen=True)
class _State(Perceptron, ExpansionState):
    rows_seen: int
    n_iter: int

    def is_sound(self, n_classes: int, n_features: int) -> bool:
        agree = self.coef.shape == self.alpha.shape == self.stamps.shape
        return agree and super().is_sound(n_classes, n_features)


class KernelPerceptron(ExpansionClassifier):
    """The online dual perceptron.

    A machine scores x as Σᵢ αᵢ·K(xᵢ, x), with no bias. The rows are visited in one order, again
    and again, and when a row with the sign y has y·score ≤ 0, its α gains y. Training stops after
    an epoch in which no machine is updated, or after `max_iter` epochs.

    Parameters
    ----------
    kernel, degree, gamma, coef0
        The kernel, as in `SVC`. The default is "rbf".
    multiclass : "ovr" or "ovo", default="ovr"
        "ovr" has a machine for each class, and the largest score wins. "ovo" has one for each pair
        of classes: most votes win, and then the larger sum of scores.
    max_iter : int, default=20
        The most epochs.
    average : bool, default=False
        Predict with the mean of the α that stood after each visit, not with the last.
    shuffle : bool, default=True
        Shuffle the rows once, before the first epoch. Rows sorted by class train badly without it.
    random_state : int or RandomState, default=0
        The seed of that shuffle.
    n_jobs : int, default=None
        Threads. None means all that the host program allows. They change no result.
    cache_size : float, default=None
        Megabytes for kernel values and machines. None means half of the free memory, up to 8 GB.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    support_ : ndarray of shape (n_SV,)
        The positions of the training rows that caused an update.
    support_vectors_ : ndarray or sparse array of shape (n_SV, n_features)
        Those rows.
    dual_coef_ : ndarray of shape (n_machines, n_SV)
        α. Two classes have one machine, positive for the second. Pairs run (0, 1), (0, 2), …, (1,
        2), … and are positive for the first.
    updates_ : ndarray of shape (n_iter_,)
        The number of updates in each epoch, or in each call of `partial_fit`.
    n_iter_ : int
        The number of those epochs or calls.
    n_features_in_ : int
        The number of columns seen in `fit`. A frame's names are in `feature_names_in_`.

    Examples
    --------
    >>> X, y = [[-1, -1], [1, 1], [-1, 1], [1, -1]], ["same", "same", "differ", "differ"]
    >>> model = KernelPerceptron(kernel="poly", degree=2, gamma=1, coef0=1).fit(X, y)
    >>> model.predict([[2, -3]]).tolist(), model.updates_.tolist()
    (['differ'], [3, 1, 0])
    """

    _algorithm = Algorithm(
        _DESCRIPTION, solve, PerceptronCandidate, _State, also_shared=_also_shared
    )
    updates_, n_iter_ = Fitted(), Fitted()

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        multiclass: str = "ovr",
        max_iter: int = 20,
        average: bool = False,
        shuffle: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
        cache_size: float | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.multiclass = multiclass
        self.max_iter = max_iter
        self.average = average
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache_size = cache_size

    @available_if(lambda self: not self._is_precomputed())
    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Visit these rows once, in the order given, going on from the present model.

        The first call names all the `classes`, and fixes the kernel, so that gamma="scale" comes
        from the first batch. `support_` counts rows along the whole stream.
        """
        self._check_params()
        first = not self.__sklearn_is_fitted__()
        table, y = self._checked_training_set(X, y, reset=first)
        classes = self._stream_classes(y, classes, first)
        kernel = self._candidate(lambda: table).kernel if first else self._state.kernel
        labels = np.searchsorted(classes, y)
        gram, rows = self._training_gram(kernel, table), np.arange(len(labels))
        training = Training(gram, rows, labels, self.multiclass, len(classes), self._resources())
        if first:
            next(training.epochs())
        elif training.pairwise != self._state.pairwise:
            raise InputError("multiclass cannot change along a stream. Call fit to start anew.")
        else:
            self._check_state(table.shape[1])
            training.steps = self._state.steps
            next(training.epochs(lambda part: self._sums(table[part], self._state.alpha)))
        model = model_of(training, rows, self.average)
        state = self._new_state(model, kernel, Targets(labels, classes), table)
        self._state, self.classes_ = state if first else self._continued_by(state), classes
        return self

    def _check_params(self) -> None:
        super()._check_params()
        require_scheme(self.multiclass)
        require_whole("max_iter", self.max_iter)
        require_flag("average", self.average)
        require_flag("shuffle", self.shuffle)

    def _problem(self, rows: Indices, targets: Targets, queries: Indices) -> Problem:
        shuffled = _seeded_order if isinstance(self.random_state, int) else _order
        order = shuffled(self.random_state, len(rows)) if self.shuffle else None
        return replace(super()._problem(rows, targets, queries), order=order)

    def _new_state(
        self, model: Any, kernel: Any, targets: Targets, table: Table | None, **more: Any
    ) -> Any:
        sizes = {"rows_seen": len(targets.values), "n_iter": len(model.updates)}
        return super()._new_state(model, kernel, targets, table, **sizes)

    def _continued_by(self, new: _State) -> _State:
        old = self._state
        vectors = [old.support_vectors, new.support_vectors]
        alpha = sparse.vstack([old.alpha, new.alpha], "csr")
        stamps = sparse.vstack([old.stamps, new.stamps], "csr")
        return replace(
            new,
            support=np.concatenate([old.support, old.rows_seen + new.support]),
            support_vectors=sparse.vstack(list(map(sparse.csr_array, vectors)), "csr")
            if any(map(sparse.issparse, vectors))
            else np.vstack(vectors),
            coef=averaged(alpha, stamps, new.steps) if self.average else alpha,
            alpha=alpha,
            stamps=stamps,
            updates=np.append(old.updates, new.updates),
            rows_seen=old.rows_seen + new.rows_seen,
            n_iter=old.n_iter + 1,
        )

    def _stream_classes(self, y: Any, classes: Any, first: bool) -> Any:
        if first and classes is None:
            raise InputError("classes must be passed on the first call to partial_fit.")
        classes = self.classes_ if classes is None else np.unique(classes)
        require_two_classes(classes)
        if not first and not np.array_equal(classes, self.classes_):
            raise InputError(f"classes={classes} is not the same as before: {self.classes_}.")
        if unknown := set(y.tolist()) - set(classes.tolist()):
            raise InputError(f"These labels are not among the classes: {sorted(unknown)}.")
        return classes


def _order(random_state: Any, rows: int) -> Indices:
    return np.asarray(check_random_state(random_state).permutation(rows))


_seeded_order = lru_cache(maxsize=4)(_order)  # A study's folds have a few sizes, and one seed.
