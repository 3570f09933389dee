"""The named method for large tables: an SVM in each cell, tuned on a sample of the cells."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from dualform.kernels.tables import Floats, Indices
from dualform.learners.base import require_whole
from dualform.learners.description import Algorithm, Description, Parameter
from dualform.learners.local import (
    CELL_SIZE,
    SMALLEST_CELL,
    CellFitter,
    LocalClassifier,
    Training,
    cell_scores,
    for_every_class,
)
from dualform.learners.svc import SVC
from dualform.methods.recipe import Recipe
from dualform.methods.widths import median_squared_distance, widths
from dualform.resources.activity import tell
from dualform.selection.candidates import Params, candidates_of, climb, params_text
from dualform.splits.sampling import draw_sample
from dualform.splits.splitters import Random, Splitter
from dualform.targets.calibration import Calibration
from dualform.targets.metrics import ERROR, Counts, Metric
from dualform.targets.scores import Meaning, Scores
from dualform.targets.target import Classes, are_uneven

TUNED = "tuned"
_FOLDS = 3  # A trial holds out one fold's part of a cell's own rows.
_CELLS_PER_TRIAL, _FEWEST_TRIALS, _MOST_TRIALS = 8, 8, 32
_TRIALS_TO_CALIBRATE, _SCORES_TO_CALIBRATE = 96, 500_000
_ROWS_FOR_WIDTH = 300
_OCTAVES, _FIRST_OCTAVES = (-10, -8, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 6, 8), (0, -2, 2, -4, 4)
_COSTS, _FIRST_COST = [4.0**power for power in range(-2, 6)], 4.0
_USUAL_SETTINGS = 14  # About so many are tried.
_SVM = SVC._algorithm.description
_DESCRIPTION = Description(
    "svm-local",
    "local support vector machines",
    {name: _SVM.parameters[name] for name in ("C", "class_weight")}
    | {"cell_size": Parameter("s", "cell size")},
    scheme="ovo",
    builds_on=_SVM.key,
)


class TunedLocalSVC(ClassifierMixin, BaseEstimator):
    """A `LocalClassifier` of Gaussian SVMs, which chooses the parameters that are "tuned".

    The search costs the same on any table of over 256 cells, and reads only the rows of `fit`.

    Attributes:
        best_estimator_: The `LocalClassifier`.
        best_params_: Its SVMs' gamma, C and class_weight.
    """

    _algorithm = Algorithm(
        _DESCRIPTION, None, None, type(None), class_bytes=lambda _: 0, validates_itself=True
    )

    def __init__(
        self,
        *,
        gamma: Any = TUNED,
        C: Any = TUNED,
        class_weight: Any = TUNED,
        cell_size: int = CELL_SIZE,
        metric: str = ERROR.name,
        random_state: Any = None,
        n_jobs: int | None = None,
        cache_size: float | None = None,
    ) -> None:
        self.gamma = gamma
        self.C = C
        self.class_weight = class_weight
        self.cell_size = cell_size
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache_size = cache_size

    def fit(
        self,
        X: Any,
        y: Any,
        splitter: Splitter | None = None,
        cell_fitter: CellFitter | None = None,
        holds_out: bool = True,
    ) -> Self:
        shared = ("cell_size", "random_state", "n_jobs", "cache_size")
        model = LocalClassifier(SVC(), **{name: getattr(self, name) for name in shared})
        tell("drawing the cells")
        training = model._training(X, y)
        training.cell_fitter = cell_fitter
        cells = _Cells(training, Random(training.targets.values) if splitter is None else splitter)
        self.best_params_ = self._search(training, cells)
        model.estimator = SVC(**self.best_params_)
        self.best_estimator_, self.classes_ = model._fit_cells(training), training.targets.classes
        if not holds_out:
            return self
        tell("holding out rows for the probabilities")
        trials = _Trials(cells, _TRIALS_TO_CALIBRATE, cells.sizes / cells.sizes.sum())
        kept = draw_sample(trials.fair_sample, _SCORES_TO_CALIBRATE // len(self.classes_), 0)
        scores = trials.confidences(self.best_params_, model._certainty)
        self._held_out = trials.rows[kept], scores[kept]
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return self.best_estimator_.predict(X)

    def decision_function(self, X: Any) -> Floats:
        return np.asarray(self.best_estimator_.decision_function(X))

    def _search(self, training: Training, cells: "_Cells") -> Params:
        """Compare five widths, and then climb from the best setting."""
        labels, given = training.targets.values, self._given()
        metric = Classes.of(training.targets.classes, labels).metric(self.metric)
        # Half of the trials go where classes mix, since only there does the setting matter.
        mixed = cells.sizes - np.array([np.bincount(labels[own]).max() for own in cells.rows])
        shares = cells.sizes / cells.sizes.sum() + mixed / max(1, mixed.sum())
        trials = _Trials(cells, _trials_for(len(shares)), shares / shares.sum())
        median = trials.median_squared_distance()
        may_balance = metric.name != ERROR.name and are_uneven(np.bincount(labels))
        axes = {
            "gamma": widths(median, _OCTAVES),
            "C": _COSTS,
            "class_weight": [None, "balanced"][: 1 + may_balance],
        }
        first = {"gamma": widths(median, _FIRST_OCTAVES), "C": _FIRST_COST}
        first["class_weight"] = "balanced" if may_balance and not metric.needs_scores else None
        fixed = {name: [value] for name, value in given.items()}
        candidates = candidates_of(axes | fixed)
        starts = [*map(candidates.index, candidates_of(first | fixed))]
        values: dict[int, float] = {}

        def best() -> int:
            """A tie, or a metric that these rows leave undefined, goes to the first one tried."""
            return list(values)[metric.ranked(np.array([*values.values()]), range(len(values)))[0]]

        for batch in climb(candidates, starts, best):
            for position in batch:
                tell(f"trying {params_text(params := candidates[position])}")
                values[position] = trials.value(params, metric) if len(candidates) > 1 else 0.0
        return candidates[best()]

    def _given(self) -> Params:
        values = {name: getattr(self, name) for name in ("gamma", "C", "class_weight")}
        return {name: value for name, value in values.items() if value != TUNED}

    def _check_params(self) -> None:
        require_whole("cell_size", self.cell_size, SMALLEST_CELL)
        SVC(**self._given())._candidate(lambda: np.eye(2))

    def _work(self, rows: int) -> float:
        """To which the time of a fit is roughly proportional."""
        cells = 1 if rows <= self.cell_size else 2 * rows // self.cell_size
        size = 1 / 2 if cells == 1 else 3 / 4  # Of a trial, in cells.
        settings = _USUAL_SETTINGS * len({"gamma", "C"} - self._given().keys()) / 2
        trials = min(_trials_for(cells), _FOLDS * cells) * settings + min(
            _TRIALS_TO_CALIBRATE, _FOLDS * cells
        )
        return float(min(rows, self.cell_size) ** 1.5 * (cells + size * trials))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _trials_for(cells: int) -> int:
    return min(max(_FEWEST_TRIALS, cells // _CELLS_PER_TRIAL), _MOST_TRIALS)


class _Cells:
    """Each cell's `rows`, with every copy of a very common row, and the folds as masks."""

    def __init__(self, training: Training, splitter: Splitter) -> None:
        self.training, partition, count = training, training.partition, len(splitter)
        self.rows = list(partition.own)
        if sum(map(len, self.rows)) < count:  # Only a few such copies are trained on.
            for cell, rows in partition.tree.route(training.table, training.resources.workers):
                self.rows[cell] = rows
        self.sizes = np.array(list(map(len, self.rows)))
        folds = splitter.folds(min(_FOLDS, count), np.random.default_rng(training.seed))
        self.folds = [[np.bincount(rows, minlength=count) > 0 for rows in fold] for fold in folds]


class _Trials:
    """Cells, each on one of the folds, drawn at even steps through their `shares`.

    Attributes:
        rows: All the held-out rows.
        fair_sample: Positions among those, thinned out where a cell was tried more often than its
            size deserves.
    """

    def __init__(self, cells: _Cells, count: int, shares: Floats) -> None:
        self._training = training = cells.training
        drawn = np.cumsum(shares).searchsorted((np.arange(count) + 0.5) / count)
        self._held_out: list[Indices] = []
        self._trained: list[Indices] = []
        weights = []
        for cell, times in zip(*np.unique(drawn, return_counts=True), strict=True):
            own, rows = cells.rows[cell], training.partition.training_rows(cell)
            folds = [(rows[trains[rows]], own[holds[own]]) for trains, holds in cells.folds[::-1]]
            for trained, held_out in (tried := [f for f in folds if all(map(len, f))][:times]):
                self._trained.append(trained)
                self._held_out.append(held_out)
                weights.append(np.full(len(held_out), times / len(tried) / shares[cell]))
        self.rows, self._weights = np.concatenate(self._held_out), np.concatenate(weights)
        odds = self._weights / self._weights.max()
        self.fair_sample = np.flatnonzero(
            np.random.default_rng(training.seed).random(len(odds)) < odds
        )

    def median_squared_distance(self) -> float:
        """Between the rows of one cell."""
        samples = (draw_sample(own, _ROWS_FOR_WIDTH, self._training.seed) for own in self._trained)
        return float(np.median([median_squared_distance(self._training.table[s]) for s in samples]))

    def confidences(self, params: Params, certainty: float | None = None) -> Floats:
        """[held-out row, class], as a `LocalClassifier` with this `certainty` gives them."""
        training, classes = self._training, len(self._training.targets.classes)
        fitted = training.fit(SVC(**params), self._trained.__getitem__, len(self._trained))
        certainty = certainty or max([1.0, *(each[1] for each in fitted if each)])

        def of(trial: int) -> Floats:
            model, queries = fitted[trial] and fitted[trial][0], self._held_out[trial]
            known = np.unique(training.targets.values[self._trained[trial]])
            scores = cell_scores(model, training.table[queries], certainty)
            return for_every_class(scores, known, classes, certainty, are_votes=True)

        return np.concatenate(training.resources.workers.map(of, range(len(fitted))))

    def value(self, params: Params, metric: Metric) -> float:
        confidences, truth = self.confidences(params), self._training.targets.values[self.rows]
        predicted, classes = confidences.argmax(axis=1), confidences.shape[1]
        if not metric.needs_scores:
            parts = (truth, True), (predicted, True), (truth, predicted == truth)
            counts = Counts(
                *(np.bincount(own, self._weights * kept, classes) for own, kept in parts)
            )
            return float(metric.formula(counts, metric.positive))
        scores = Scores.by_class(confidences, Meaning.VOTES)
        if metric.reads == "scores":
            return metric.of(truth, predicted, scores.values)
        scores, truth = scores[self.fair_sample], truth[self.fair_sample]
        return metric.of(truth, None, None, Calibration.fit(scores, truth).probabilities(scores))


RECIPE = Recipe(
    _DESCRIPTION.key,
    "A tuned support vector machine for each neighbourhood of a few thousand rows.",
    lambda context: TunedLocalSVC(metric=context.design.metric.name),
    tunable=("gamma", "C", "class_weight", "cell_size"),
    replaces="svm-tuned",
)
