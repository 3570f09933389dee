"""From the solutions on one fold to their scores."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection._validation import _score
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_method_params

from dualform.kernels.tables import Floats
from dualform.learners.base import Targets, checked_weights
from dualform.search.folds import Fold, Inputs, has_sigmoids
from dualform.search.scorers import QuickScorer, Scoring
from dualform.selection.execute import grouped
from dualform.solvers.batch import Solution
from dualform.solvers.probability import probabilities

# One fit's scores and times, in the form that scikit-learn's search gathers.
Outcome: TypeAlias = dict[str, Any]
Scorers: TypeAlias = dict[str | None, QuickScorer]
Answers: TypeAlias = dict[tuple[str, str], Any]  # By "train" or "test", and the model's method.

_CELLS_WAITING = 2**19  # Answers are scored at the latest when there are so many.


@dataclass
class _OneSigmoid:
    """An SVM of two classes, as far as the probabilities of its held-out rows go."""

    sigmoid: Floats
    solution: Solution

    def predict_proba(self, held_out: Any) -> Floats:
        scores = self.solution.confidences[:, 1:]
        return probabilities(scores, self.sigmoid, pairwise=False, present=np.ones(2, bool))


class Judge:
    """Quick scorers wait for many candidates' answers and take them at once. Others take a model.

    `record` gets each candidate's number with its outcome. Any thread may call `add`.
    """

    def __init__(
        self, inputs: Inputs, fold: Fold, scoring: Scoring, record: Callable[[int, Outcome], None]
    ) -> None:
        self._inputs, self._fold, self._scoring, self._record = inputs, fold, scoring, record
        self._parts = ["test", "train"] if scoring.of_training_rows else ["test"]
        self._waiting: list[tuple[int, Outcome, Answers, Scorers]] = []
        self._lock, self._defined = threading.Lock(), dict[str, bool]()
        targets = inputs.targets
        self._classes = None
        if targets.classes is not None:
            self._classes = np.flatnonzero(np.bincount(targets.values[fold.training]))

    def add(
        self,
        candidates: list[int],
        team: Sequence[Any],
        solutions: Sequence[Solution],
        quick: Scorers,
        fit_time: float,
    ) -> None:
        """Take the solutions of learners that trained together, each in `fit_time` seconds."""
        started, scoring = time.perf_counter(), self._scoring
        quick = quick if all(map(self._is_defined, quick.values())) else {}
        asked = {(part, each.method) for part in self._parts for each in quick.values()}
        models = self._models(team, solutions, quick)
        for candidate, solution, model in zip(candidates, solutions, models, strict=True):
            outcome: Outcome = {"fit_error": None, "fit_time": fit_time}
            if scoring.keeps_models:
                outcome["estimator"] = self._fold.with_earlier_steps(model)
            for part in () if quick else self._parts:
                outcome[f"{part}_scores"] = self._ask_scorer(model, solution, part)
            answers = {own: self._answers(model, solution, *own) for own in asked}
            outcome["score_time"], started = time.perf_counter() - started, time.perf_counter()
            if not quick:
                self._record(candidate, outcome)
                continue
            with self._lock:
                self._waiting.append((candidate, outcome, answers, quick))
            if len(self._waiting) * sum(own.size for own in answers.values()) > _CELLS_WAITING:
                self.score_waiting()

    def _models(
        self, team: Sequence[Any], solutions: Sequence[Solution], quick: Scorers
    ) -> Iterable[Any]:
        """Stand-ins where the solutions say enough, since a model costs as much as a small fit."""
        scoring, first = self._scoring, team[0]
        is_enough = quick and not (scoring.keeps_models or scoring.of_training_rows)
        must_warn = first._algorithm.description.unconverged and any(
            own.counts.get("converged") == 0 for own in solutions
        )
        if is_enough and not must_warn:
            if all(each.method != "predict_proba" for each in quick.values()):
                return [None] * len(team)
            if has_sigmoids(first) and self._inputs.targets.n_classes == 2:
                return map(_OneSigmoid, self._fold.sigmoids(team), solutions)
        if getattr(first, "probability", False) and not scoring.may_need_probabilities(first):
            team = [copy(learner).set_params(probability=False) for learner in team]
        return self._fold.fitted(team, solutions)

    def score_waiting(self) -> None:
        with self._lock:
            waiting, self._waiting = self._waiting, []
        for alike in grouped(waiting, lambda each: id(each[3])).values():
            started, (candidates, outcomes, answers, scorers) = (
                time.perf_counter(),
                zip(*alike, strict=True),
            )
            for part in self._parts:
                truth, _, weights = self._truth(part)
                values = {}
                for name, (formula, method, sign) in scorers[0].items():
                    stacked = np.array([own[part, method] for own in answers])
                    values[name] = (sign * formula(truth, stacked, weights)).tolist()
                for k, outcome in enumerate(outcomes):
                    scores = {name: own[k] for name, own in values.items()}
                    outcome[f"{part}_scores"] = scores.get(None, scores)
            share = (time.perf_counter() - started) / len(outcomes)
            for candidate, outcome in zip(candidates, outcomes, strict=True):
                outcome["score_time"] += share
                self._record(candidate, outcome)

    def _truth(self, part: str) -> Targets:
        """With the classes of the whole table, and the weights that the scorers are given."""
        targets, rows = self._inputs.targets, self._fold.rows_of(part)
        weights = checked_weights(self._scoring.params.get("sample_weight"), len(targets.values))
        values = targets.values[rows]
        return Targets(
            values.reshape(len(rows), -1) if targets.classes is None else values,
            targets.classes,
            np.ones(len(rows)) if weights is None else weights[rows],
        )

    def _is_defined(self, scorer: QuickScorer) -> bool:
        if scorer.method not in self._defined:
            lacks_class = (
                self._classes is not None and len(self._classes) < self._inputs.targets.n_classes
            )
            self._defined[scorer.method] = (scorer.method == "predict" or not lacks_class) and all(
                scorer.is_defined_on(self._truth(part)) for part in self._parts
            )
        return self._defined[scorer.method]

    def _answers(self, model: Any, solution: Solution, part: str, method: str) -> Any:
        """Classes [row], or else a column for each class or target."""
        if method == "predict_proba":
            return self._knowing(model, solution, part).predict_proba(self._fold.transformed(part))
        if part == "train":
            solution = Solution(
                model._confidences_for(self._fold.transformed(part)), solution.model
            )
        if method == "decision_function":
            half = solution.confidences / 2
            return half - half[:, ::-1]
        return solution.confidences if self._classes is None else self._classes[solution.predicted]

    def _ask_scorer(self, model: Any, solution: Solution, part: str) -> Any:
        scoring, data, rows = self._scoring, self._inputs.data, self._fold.rows_of(part)
        with self._inputs.turn():
            if scoring.needs_answers_only:
                model, X = self._knowing(model, solution, part), self._fold.transformed(part)
            else:
                model, X = self._fold.with_earlier_steps(model), _safe_indexing(data.X, rows)
            params = _check_method_params(data.X, scoring.params, rows)
            return _score(model, X, data.y_of(rows), scoring.scorer, params, scoring.error_score)

    @staticmethod
    def _knowing(model: Any, solution: Solution, part: str) -> Any:
        """A model that does not work out again what the solver found for the held-out rows."""
        if part == "test":
            model = copy(model)
            model._confidences_for = lambda _: solution.confidences
        return model
