"""scikit-learn's grid search and random search, with Dualform's learners solved in batches."""

import time
from typing import Any, Self

from sklearn import model_selection
from sklearn.base import clone, is_classifier
from sklearn.model_selection import ParameterGrid, ParameterSampler, check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import indexable
from sklearn.utils.validation import _check_method_params

from dualform.search.batches import Running, evaluate
from dualform.search.folds import SearchData
from dualform.search.scorers import Scoring
from dualform.selection.candidates import Params
from dualform.text import counted


class _Search(BaseSearchCV):
    def _candidates(self) -> list[Params]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, and refit the best on all rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The rows.
        y : array-like of shape (n_rows,), default=None
            Their classes or quantities.
        **params : dict
            `groups` for the splitter, and arguments for the estimator's `fit`.

        Returns
        -------
        self : object
            The fitted search.
        """
        if getattr(self, "_skl_callbacks", None):  # Callbacks watch single fits.
            return super().fit(X, y, **params)
        self._validate_params()
        scorer, refit_metric = self._get_scorers()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(_check_method_params(X, params=params))
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        candidates, splits = self._candidates(), list(cv.split(X, y, **routed.splitter.split))
        if self.verbose:
            folds, fits = counted(len(splits), "fold"), len(splits) * len(candidates)
            print(
                f"Fitting {folds} for each of {len(candidates)} candidates, totalling {fits} fits"
            )
        data = SearchData(X, y, splits, routed.estimator.fit)
        scoring = Scoring(scorer, routed.scorer.score, self.error_score, self.return_train_score)
        running = Running(self.n_jobs, self.pre_dispatch, self.verbose)
        outcomes = evaluate(self.estimator, candidates, data, scoring, running)
        results = self._format_results(candidates, len(splits), outcomes)
        self.multimetric_ = isinstance(outcomes[0]["test_scores"], dict)
        if callable(self.scoring) and self.multimetric_:
            self._check_refit_for_multimetric(outcomes[0]["test_scores"])
            refit_metric = self.refit
        self._keep_best(results, refit_metric, data)
        self.scorer_ = scoring.by_name.get(None, scoring.by_name)
        self.cv_results_, self.n_splits_ = results, len(splits)
        return self

    def _keep_best(self, results: dict[str, Any], metric: Any, data: SearchData) -> None:
        if self.refit or not self.multimetric_:
            self.best_index_ = self._select_best_index(self.refit, metric, results)
            self.best_params_ = results["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
        if self.refit:
            best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            started = time.perf_counter()
            best.fit(data.X, *([] if data.y is None else [data.y]), **data.fit_params)
            self.best_estimator_, self.refit_time_ = best, time.perf_counter() - started
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_


class GridSearchCV(_Search, model_selection.GridSearchCV):
    """Try every candidate of a grid by cross-validation. It is scikit-learn's, made faster.

    If the estimator is a Dualform learner, or a `Pipeline` that ends in one, the earlier steps are
    fitted once for each fold and setting, and candidates share their kernel values. Every other
    candidate, and any whose batch fails, is fitted on its own.

    Parameters
    ----------
    estimator : estimator
        What is tuned.
    param_grid : dict or list of dict
        From the names of parameters to the values to try.
    scoring : str, callable, list, tuple or dict, default=None
        One scorer or several. None means the estimator's `score`.
    n_jobs : int, default=None
        Threads for batches, where None leaves the number to the learner. Processes for single fits.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate on all rows. With several scorers, name the one that
        decides. A function takes `cv_results_` and returns the best candidate's position.
    cv : int, splitter or iterable, default=None
        The folds. None means five, stratified for a classifier.
    verbose : int, default=0
        1 prints the number of fits, and 2 a line for each.
    pre_dispatch : int or str, default="2*n_jobs"
        How many single fits are handed out ahead.
    error_score : "raise" or float, default=nan
        The score of a fit that fails.
    return_train_score : bool, default=False
        Whether to score the training rows too.

    Attributes
    ----------
    cv_results_ : dict of ndarray
        Each candidate's parameters, scores, rank and times. Candidates that train together split
        their time evenly.
    best_index_, best_params_, best_score_ : int, dict, float
        The best candidate's position in `cv_results_`, its parameters and its mean score.
    best_estimator_ : estimator
        That candidate, fitted on all rows. `predict` and the other methods call it.
    scorer_, multimetric_, n_splits_, refit_time_ : callable or dict, bool, int, float
        As in `sklearn.model_selection.GridSearchCV`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dualform import SVC
    >>> GridSearchCV(SVC(), {"C": [0.01, 10]}).fit(*load_iris(return_X_y=True)).best_params_
    {'C': 10}
    """

    def _candidates(self) -> list[Params]:
        return list(ParameterGrid(self.param_grid))


class RandomizedSearchCV(_Search, model_selection.RandomizedSearchCV):
    """Try candidates drawn at random, by cross-validation. It is scikit-learn's, made faster.

    A seed gives the same candidates as there. Work is shared as in `GridSearchCV`.

    Parameters
    ----------
    estimator : estimator
        What is tuned.
    param_distributions : dict or list of dict
        From the names of parameters to lists of values, or to distributions with an `rvs` method.
    n_iter : int, default=10
        How many candidates to draw.
    random_state : int or RandomState, default=None
        The seed of the draws.
    scoring, n_jobs, refit, cv, verbose, pre_dispatch, error_score, return_train_score
        As in `GridSearchCV`.

    Attributes
    ----------
    cv_results_, best_index_, best_params_, best_score_, best_estimator_
        As in `GridSearchCV`, whose other attributes it has too.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from dualform import SVC
    >>> search = RandomizedSearchCV(SVC(), {"C": loguniform(0.01, 100)}, random_state=0)
    >>> float(search.fit(*load_iris(return_X_y=True)).best_score_.round(2))
    0.99
    """

    def _candidates(self) -> list[Params]:
        space, seed = self.param_distributions, self.random_state
        return list(ParameterSampler(space, self.n_iter, random_state=seed))
