"""Every candidate on every split: in batches where that is possible, and otherwise singly."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from sklearn.base import clone
from sklearn.model_selection._validation import (
    _fit_and_score,
    _insert_error_scores,
    _warn_or_raise_about_fit_failures,
)
from sklearn.utils.parallel import Parallel, delayed

from dualform.resources import Resources, Workers
from dualform.search.folds import Fold, Inputs, SearchData
from dualform.search.judging import Judge, Outcome
from dualform.search.scorers import Scoring
from dualform.search.settings import Setting, settings_of
from dualform.selection.candidates import Params, params_text
from dualform.selection.execute import Executor
from dualform.selection.fits import FAILED_TEAM, Fit, Result, View, teams_of


@dataclass(frozen=True)
class Running:
    """The options that change no result."""

    n_jobs: int | None
    pre_dispatch: Any
    verbose: int


def evaluate(
    estimator: Any, candidates: list[Params], data: SearchData, scoring: Scoring, running: Running
) -> list[Outcome]:
    """The outcomes of the first candidate on each split, then those of the second, and so on.

    Whatever fails in a batch is fitted again singly, so that scikit-learn reports it as usual.
    """
    if not (candidates and data.splits):
        raise ValueError("No fits were performed: there is no candidate, or cv gave no split.")
    found: dict[tuple[int, int], Outcome] = {}

    def record(split: int, candidate: int, outcome: Outcome) -> None:
        found[candidate, split] = outcome
        if running.verbose > 1:
            params = params_text(candidates[candidate])
            print(f"[CV {split + 1}] END {params}; score={outcome['test_scores']}\n", end="")

    for setting in settings_of(estimator, candidates):
        _run_in_batches(setting, data, scoring, running.n_jobs, record)
    pairs = list(product(range(len(candidates)), range(len(data.splits))))
    if left := [pair for pair in pairs if pair not in found]:
        singly = Parallel(n_jobs=running.n_jobs, pre_dispatch=running.pre_dispatch)(
            delayed(_fit_and_score)(
                clone(estimator),
                data.X,
                data.y,
                scorer=scoring.scorer,
                train=data.splits[split][0],
                test=data.splits[split][1],
                verbose=running.verbose,
                parameters=candidates[candidate] or None,
                fit_params=data.fit_params,
                score_params=scoring.params,
                return_train_score=scoring.of_training_rows,
                return_times=True,
                return_estimator=scoring.keeps_models,
                split_progress=(split, len(data.splits)),
                candidate_progress=(candidate, len(candidates)),
                error_score=scoring.error_score,
            )
            for candidate, split in left
        )
        found.update(zip(left, singly, strict=True))
    outcomes = [found[pair] for pair in pairs]
    _warn_or_raise_about_fit_failures(outcomes, scoring.error_score)
    if None in scoring.by_name:  # Only a fit that worked shows whether it gives several scores.
        _insert_error_scores(outcomes, scoring.error_score)
    return outcomes


def _run_in_batches(
    setting: Setting, data: SearchData, scoring: Scoring, n_jobs: Any, record: Callable[..., None]
) -> None:
    try:
        inputs = Inputs(setting, data, shows_steps=not scoring.needs_answers_only)
    except (TypeError, ValueError):
        return
    resources = inputs.learner._resources()
    workers = resources.workers if n_jobs is None else Workers(n_jobs)
    _Job(inputs, scoring, record).run(
        Executor(inputs.targets, Resources(workers, resources.budget))
    )


class _Job:
    """One setting on every ordinary fold."""

    def __init__(self, inputs: Inputs, scoring: Scoring, record: Callable[..., None]) -> None:
        self._setting = setting = inputs.setting
        params = [{k.removeprefix(setting.prefix): v for k, v in p.items()} for p in setting.params]
        teams = teams_of("search", params, setting.learners)
        # Whether a learner has probabilities can decide which answers a scorer takes.
        kinds = {team: hasattr(team.estimators[0], "predict_proba") for team in teams}
        examples = {kind: team.estimators[0] for team, kind in kinds.items()}
        quick = {kind: scoring.quick(each, inputs.targets) for kind, each in examples.items()}
        self._quick = {team: quick[kind] for team, kind in kinds.items()}
        folds = [Fold(inputs, number) for number in range(len(inputs.data.splits))]
        shared = View(inputs.whole_table, len(inputs.targets.values), folds=len(folds))
        self._left: dict[Fit, tuple[Fold, Judge]] = {}
        for fold in filter(Fold.is_ordinary, folds):
            size = len(fold.training) + len(fold.held_out)
            view = View(fold.prepare, size) if setting.earlier_steps else shared
            judge = Judge(inputs, fold, scoring, partial(record, fold.number))
            self._left |= {Fit(team, fold, view): (fold, judge) for team in teams}
        self._fits_left = Counter(fold for fold, _ in self._left.values())
        self._lock = threading.Lock()

    def run(self, executor: Executor) -> None:
        while self._left:
            try:
                executor.run(list(self._left), self._deliver)
            except Exception as error:
                failed = getattr(error, FAILED_TEAM, None)
                for fit in [fit for fit in self._left if failed in (None, fit.team.positions)]:
                    self._strike(fit)

    def _deliver(self, fit: Fit, result: Result) -> None:
        (fold, judge), team, positions = self._left[fit], fit.team, self._setting.positions
        seconds = (result.seconds + result.shared_seconds) / len(team.positions)
        seconds += fold.seconds / len(positions)
        candidates = [positions[own] for own in team.positions]
        judge.add(candidates, team.estimators, result.solutions, self._quick[team], seconds)
        self._strike(fit)

    def _strike(self, fit: Fit) -> None:
        with self._lock:
            fold, judge = self._left.pop(fit)
            self._fits_left[fold] -= 1
            is_done = not self._fits_left[fold]
        if is_done:
            judge.score_waiting()
            fold.forget()
