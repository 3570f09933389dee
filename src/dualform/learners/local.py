"""One classifier for each neighbourhood of a large table."""

from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from dualform.errors import InputError
from dualform.kernels.base import require_positive
from dualform.kernels.tables import Floats, Indices, Table
from dualform.learners.answers import votes_in_pairs
from dualform.learners.base import (
    Targets,
    checked_weights,
    class_weights,
    require_two_classes,
    require_whole,
)
from dualform.resources import MEGABYTE, Resources, Workers, default_budget, granted, spans
from dualform.resources.activity import tell
from dualform.solvers.partition import Partition, Tree

CELL_SIZE = 6000
SMALLEST_CELL = 10
_ROWS_FOR_CERTAINTY = 32
_QUERIES_AT_ONCE = 2**14


class Cell(NamedTuple):
    """All that the fit of one cell needs, so that it can run on another machine."""

    estimator: Any
    X: Table
    y: NDArray[Any]
    params: dict[str, Any]

    def fit(self) -> tuple[Any, float]:
        """The model, and the size of its largest scores. Of a search, only the winner is kept."""
        self.estimator.fit(self.X, self.y, **self.params)
        model = getattr(self.estimator, "best_estimator_", self.estimator)
        if not hasattr(model, "decision_function"):
            return model, 0.0
        # Cells need a score for each class, even if a search's grid asked for one for each pair.
        shapes = [path for path in model.get_params() if path.endswith("decision_function_shape")]
        model.set_params(**dict.fromkeys(shapes, "ovr"))
        sample = self.X[:: 1 + len(self.y) // _ROWS_FOR_CERTAINTY]
        scores = np.abs(model.decision_function(sample))
        return model, float(scores[np.isfinite(scores)].max(initial=0))


MakeCell: TypeAlias = Callable[[int], Cell | None]  # From its number. None if it has one class.
Finish: TypeAlias = Callable[[int, Any], None]  # Takes a cell's number, and what its fit returned.
# Fits so many cells, as a cluster does in place of this machine's threads.
CellFitter: TypeAlias = Callable[[MakeCell, int, Finish], None]


def _cells_have(method: str) -> Callable[[Any], bool]:
    def check(self: Any) -> bool:
        fitted = [each for each in getattr(self, "estimators_", ()) if each is not None]
        return all(hasattr(each, method) for each in fitted or [self.estimator])

    return check


class LocalClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Cut the rows into cells of neighbours, fit a clone in each, and send a query to its cell.

    Time and memory grow in step with the rows, whatever the classifier. Cells are drawn by
    Euclidean distance, so scale the features before this estimator and not inside it.

    Parameters
    ----------
    estimator : classifier
        Any but one with a precomputed kernel. A `GridSearchCV` tunes each cell. A `class_weight` of
        "balanced" balances the whole table, and a `random_state` of None is drawn from this one's.
    cell_size : int, default=6000
        The most rows that one clone trains on. About half of them are its own, and the others are
        shared with the cells around it. A table this small is one cell.
    random_state : int, RandomState or None, default=0
        The seed of the cells.
    n_jobs : int, optional
        Threads, by default all that the host allows. They change no result.
    cache_size : float, optional
        The megabytes for cells that train side by side, at 8 · cell_size² bytes each. The default
        is half of the free memory, up to 8 GB.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    estimators_ : list
        Each cell's classifier, or its search's best. None for a cell of one class.

    Examples
    --------
    >>> import numpy as np
    >>> from dualform import SVC
    >>> X = np.random.default_rng(0).uniform(0, 8, size=(6000, 2))
    >>> y = X.astype(int).sum(axis=1) % 2  # A chessboard.
    >>> model = LocalClassifier(SVC(C=10, gamma=4), cell_size=500).fit(X, y)
    >>> model.predict([[0.5, 0.5], [0.5, 1.5], [6.5, 3.5]]), len(model.estimators_) > 20
    (array([0, 1, 1]), True)
    """

    def __init__(
        self,
        estimator: Any,
        *,
        cell_size: int = CELL_SIZE,
        random_state: Any = 0,
        n_jobs: int | None = None,
        cache_size: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.cell_size = cell_size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache_size = cache_size

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Draw the cells and fit each. A row of weight 0 takes no part."""
        return self._fit_cells(self._training(X, y, sample_weight))

    def predict(self, X: Any) -> NDArray[Any]:
        """What each row's cell predicts."""

        def positions(model: Any, known: Indices, queries: Table) -> Any:
            if model is None:
                return known[0]
            return self.classes_.searchsorted(np.ravel(model.predict(queries)))

        found = self._ask(X, positions, np.intp)
        return np.asarray(self.classes_[found])

    @available_if(_cells_have("decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """One score for each class, lowest for those that the row's cell lacks.

        With two classes there is one score, positive for the second.
        """
        scores = self._confidences_for(X)
        return scores[:, 1].copy() if len(self.classes_) == 2 else scores

    @available_if(_cells_have("predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        """Probabilities [row, class], which are 0 for the classes that the row's cell lacks."""

        def probabilities(model: Any, known: Indices, queries: Table) -> Floats:
            found = np.zeros((queries.shape[0], len(self.classes_)))
            found[:, known] = 1.0 if model is None else model.predict_proba(queries)
            return found

        return self._ask(X, probabilities, np.float64, by_class=True)

    def apply(self, X: Any) -> Indices:
        """Each row's cell, as a position in `estimators_`."""
        table = self._checked_queries(X)
        cells = np.empty(table.shape[0], np.intp)
        for cell, rows in Tree(*self._tree).route(table, Workers(self.n_jobs)):
            cells[rows] = cell
        return cells

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.input_tags.positive_only = inner.input_tags.positive_only
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def _resources(self) -> Resources:
        if self.cache_size is not None:
            require_positive("cache_size", self.cache_size)
        budget = (
            default_budget()
            if self.cache_size is None
            else granted(int(self.cache_size * MEGABYTE))
        )
        return Resources(Workers(self.n_jobs), budget)

    def _training(self, X: Any, y: Any, sample_weight: Any = None) -> "Training":
        self.__dict__.pop("classes_", None)  # A fit that fails leaves no mixture of two models.
        require_whole("cell_size", self.cell_size, SMALLEST_CELL)
        _require_usable(self.estimator)
        table, y = validate_data(self, X, y, accept_sparse="csr", dtype=[np.float64, np.float32])
        check_classification_targets(y)
        require_two_classes(classes := np.unique(y))
        targets = Targets(classes.searchsorted(y), classes, checked_weights(sample_weight, len(y)))
        if targets.weights is not None and np.ptp(targets.values[targets.weights > 0]) == 0:
            raise InputError("Training needs two classes or more with a weight above zero.")
        return Training(self, table, targets)

    def _fit_cells(self, training: "Training") -> Self:
        partition, targets = training.partition, training.targets
        fitted = training.fit(self.estimator, partition.training_rows, len(partition), shown=True)
        self.estimators_ = [each and each[0] for each in fitted]
        self._tree: tuple[Any, ...] = tuple(partition.tree)
        self._sole_classes = targets.values[[rows[0] for rows in partition.own]]
        self._certainty = max([1.0, *(each[1] for each in fitted if each)])
        self.classes_ = targets.classes
        return self

    def _confidences_for(self, X: Any) -> Floats:
        def confidences(model: Any, known: Indices, queries: Table) -> Floats:
            votes = votes_in_pairs(self.estimator if model is None else model)
            scores = cell_scores(model, queries, self._certainty)
            return for_every_class(scores, known, len(self.classes_), self._certainty, votes)

        return self._ask(X, confidences, np.float64, by_class=True)

    def _checked_queries(self, X: Any) -> Table:
        check_is_fitted(self)
        kinds = [np.float64, np.float32]
        return validate_data(self, X, reset=False, accept_sparse="csr", dtype=kinds)

    def _ask(self, X: Any, answer: Any, kind: type, by_class: bool = False) -> Any:
        """Gather `answer(a cell's model, its classes' positions, its queries)` for all rows."""
        table, workers, config = self._checked_queries(X), Workers(self.n_jobs), get_config()
        found: Any = np.empty((table.shape[0], len(self.classes_))[: 1 + by_class], kind)

        def ask(part: tuple[int, Indices]) -> None:
            cell, rows = part
            model, known = self.estimators_[cell], self._sole_classes[[cell]]
            known = known if model is None else self.classes_.searchsorted(model.classes_)
            with config_context(**config):
                found[rows] = answer(model, known, table[rows])

        routed = Tree(*self._tree).route(table, workers)
        parts = [
            (k, rows[part]) for k, rows in routed for part in spans(len(rows), _QUERIES_AT_ONCE)
        ]
        workers.map(ask, parts)
        return found

    def _is_sound(self) -> bool:
        """Whether the parts of a loaded file agree."""
        tree, models = Tree(*self._tree), [each for each in self.estimators_ if each is not None]
        return bool(
            tree.is_sound(self.n_features_in_)
            and len(tree.leaves) == len(self.estimators_) == len(self._sole_classes)
            and np.isin(self._sole_classes, range(len(self.classes_))).all()
            and all(np.isin(model.classes_, self.classes_).all() for model in models)
            and all(model.n_features_in_ == self.n_features_in_ for model in models)
        )


class Training:
    """The cells of one fit, on which any estimator can be trained."""

    cell_fitter: CellFitter | None = None

    def __init__(self, owner: LocalClassifier, table: Table, targets: Targets) -> None:
        self.table, self.targets, self.resources = table, targets, owner._resources()
        self.seed = int(check_random_state(owner.random_state).randint(2**31 - 1))
        self._weight_name = None if targets.weights is None else _weight_name(owner.estimator)
        self._size = min(owner.cell_size, len(targets.values))
        self.partition = Partition(
            table, targets.values, targets.weights, self._size, self.seed, self.resources.workers
        )

    def fit(
        self, estimator: Any, rows_of: Callable[[int], Indices], cells: int, shown: bool = False
    ) -> list[Any]:
        """What `Cell.fit` returns for each cell, or None for a cell of one class."""
        estimator, done = self._for_cells(estimator), count(1)
        fitted: list[Any] = [None] * cells

        def make(number: int) -> Cell | None:
            return self._cell(estimator, rows_of(number))

        def finish(number: int, result: Any) -> None:
            fitted[number], so_far = result, next(done)
            if shown:
                tell(f"{so_far:,} of {cells:,} cells", so_far / cells)

        if self.cell_fitter:
            self.cell_fitter(make, cells, finish)
        else:
            at_once = self.resources.at_once(cells, cell_bytes(self._size))
            fit_cells(make, cells, finish, at_once if _is_safe_in_threads(estimator) else 1)
        return fitted

    def _for_cells(self, estimator: Any) -> Any:
        """A clone whose parameters mean the same in every cell, whichever classes that holds."""
        estimator = clone(estimator)
        changes: dict[str, Any] = {}
        for path, value in estimator.get_params().items():
            name = path.rpartition("__")[2]
            if name == "random_state" and value is None:
                changes[path] = self.seed
            elif name == "n_jobs" and value is not None:
                changes[path] = 1  # The threads go to the cells. There, None means one too.
            elif name == "decision_function_shape":
                changes[path] = "ovr"
            elif name == "class_weight" and (isinstance(value, dict) or value == "balanced"):
                changes[path] = _by_label(self.targets, class_weights(value, self.targets))
        return estimator.set_params(**changes)

    def _cell(self, estimator: Any, rows: Indices) -> Cell | None:
        labels, weights = self.targets.values[rows], self.partition.weights
        if labels.min() == labels.max():
            return None
        params = {} if weights is None else {str(self._weight_name): weights[rows]}
        return Cell(clone(estimator), self.table[rows], self.targets.classes[labels], params)


def cell_bytes(rows: int) -> int:
    """Room for a whole kernel matrix."""
    return 8 * rows**2


def fit_cells(make: MakeCell, cells: int, finish: Finish, threads: int) -> None:
    """Only the cells that are training hold copies of their rows."""
    config = get_config()

    def fit(number: int) -> None:
        with config_context(**config):
            finish(number, (cell := make(number)) and cell.fit())

    Workers(threads).map(fit, range(cells))


def cell_scores(model: Any, queries: Table, certainty: float) -> Floats:
    """[row, class that the cell knows]. A cell of one class has no model, and no doubt."""
    if model is None:
        return np.full((queries.shape[0], 1), certainty)
    scores = model.decision_function(queries)
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores


def for_every_class(
    scores: Floats, known: Indices, n_classes: int, certainty: float, are_votes: bool
) -> Floats:
    """Widen a cell's scores [row, known class] so that they compare with other cells'.

    Where classes vote in pairs, each known class wins its vote against each missing one.

    >>> for_every_class(np.array([[-2.0, 2.0]]), np.array([0, 2]), 3, 5.0, False)
    array([[-2., -5.,  2.]])
    """
    missing = n_classes - len(known)
    if not missing:
        return scores
    if are_votes and n_classes > 2:
        if len(known) <= 2:  # These are still raw scores.
            wins = (scores.argmax(axis=1)[:, None] == np.arange(len(known))) * (len(known) - 1)
            scores = wins + scores / (3 * (np.abs(scores) + 1))
        scores, lowest = scores + missing, np.full((len(scores), 1), -1 / 3)
    else:
        lowest = np.minimum(scores.min(axis=1, keepdims=True) - 1, -certainty)
    widened = np.repeat(lowest, n_classes, axis=1)
    widened[:, known] = scores
    return widened


def _by_label(targets: Targets, factors: Floats) -> dict[Any, float]:
    """scikit-learn looks for the label "1" under the number 1, so that is a key too."""
    named = dict(zip(targets.classes.tolist(), factors.tolist(), strict=True))
    return {int(k): v for k, v in named.items() if str(k).removeprefix("-").isdecimal()} | named


def _weight_name(estimator: Any) -> str:
    """The argument by which weights reach the classifier, through pipelines and searches."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        prefix = "" if get_config()["enable_metadata_routing"] else f"{name}__"
        return prefix + _weight_name(last)
    if hasattr(estimator, "refit"):
        return _weight_name(estimator.estimator)
    if not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(f"{type(estimator).__name__} takes no sample_weight.")
    return "sample_weight"


def _package(part: Any) -> str:
    return type(part).__module__.partition(".")[0]


def _is_safe_in_threads(estimator: Any) -> bool:
    """LIBLINEAR and LIBSVM share one random generator between threads, as unknown code may."""
    parts = [estimator, *(p for p in estimator.get_params().values() if hasattr(p, "fit"))]
    return not any(
        _package(part) not in ("dualform", "sklearn")
        or getattr(part, "solver", None) == "liblinear"
        or type(part).__name__ == "LinearSVC"
        or (_package(part) == "sklearn" and getattr(part, "probability", None) is True)
        for part in parts
    )


def _require_usable(estimator: Any) -> None:
    is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not is_estimator or not is_classifier(estimator):
        raise InputError(f"estimator must be a classifier, such as SVC(), not {estimator!r}.")
    if get_tags(estimator).input_tags.pairwise:
        raise InputError("Cells are drawn from features, so the kernel cannot be precomputed.")
    if getattr(estimator, "refit", True) is False:
        raise InputError("A search with refit=False leaves a cell with no model.")
