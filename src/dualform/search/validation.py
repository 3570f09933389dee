"""scikit-learn's cross-validation of one estimator, as a search with one candidate."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn import get_config, model_selection
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import indexable

from dualform.errors import InputError
from dualform.kernels.tables import Floats
from dualform.search.batches import Running, evaluate
from dualform.search.folds import SearchData
from dualform.search.scorers import Scoring


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: Any = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: Any = np.nan,
) -> dict[str, Any]:
    """Score and time an estimator on each split. It is scikit-learn's function, made faster.

    Parameters
    ----------
    estimator : estimator
        Work is shared if it is a Dualform learner, or a `Pipeline` that ends in one.
    X : array-like or sparse matrix of shape (n_rows, n_features)
        The rows.
    y : array-like of shape (n_rows,), default=None
        Their classes or quantities.
    groups : array-like of shape (n_rows,), default=None
        Each row's group, for a splitter that keeps groups together.
    params : dict, default=None
        Arguments for the estimator's `fit`.
    return_estimator, return_indices : bool, default=False
        Whether to return each split's fitted estimator, and its rows.
    scoring, cv, n_jobs, verbose, pre_dispatch, return_train_score, error_score
        As in `GridSearchCV`.

    Returns
    -------
    dict
        An entry for each split under "fit_time", "score_time" and "test_score", or "test_NAME" for
        each of several scorers. On request also "train_score", "estimator" and "indices".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dualform import SVC
    >>> X, y = load_iris(return_X_y=True)
    >>> cross_validate(SVC(), X, y, cv=3, scoring=["accuracy", "f1_macro"])["test_accuracy"]
    array([0.96, 0.98, 0.94])
    """
    arguments = dict(locals())
    if get_config()["enable_metadata_routing"] and (params or groups is not None):
        return dict(model_selection.cross_validate(**arguments))
    if not (isinstance(error_score, Real) or error_score == "raise"):
        raise InputError(f"error_score must be a number or 'raise', not {error_score!r}.")
    X, y = indexable(X, y)
    splitter = model_selection.check_cv(cv, y, classifier=is_classifier(estimator))
    splits = list(splitter.split(X, y, groups=groups))
    scorer = check_scoring(estimator, scoring, raise_exc=error_score == "raise")
    outcomes = evaluate(
        estimator,
        [{}],
        SearchData(X, y, splits, params or {}),
        Scoring(scorer, {}, error_score, return_train_score, return_estimator),
        Running(n_jobs, pre_dispatch, verbose),
    )
    found: dict[str, Any] = {
        key: np.array([own[key] for own in outcomes]) for key in ("fit_time", "score_time")
    }
    if return_estimator:
        found["estimator"] = [own["estimator"] for own in outcomes]
    if return_indices:
        found["indices"] = dict(zip(["train", "test"], zip(*splits, strict=True), strict=True))
    for name in _named(outcomes[0]["test_scores"]):
        for part in ["test", "train"] if return_train_score else ["test"]:
            scores = [_named(own[f"{part}_scores"])[name] for own in outcomes]
            found[f"{part}_{name}"] = np.array(scores)
    return found


def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: Any = "2*n_jobs",
    error_score: Any = np.nan,
) -> Floats:
    """Score an estimator on each split. It is scikit-learn's function, made faster.

    Parameters
    ----------
    scoring : str or callable, default=None
        One scorer. None means the estimator's `score`.
    estimator, X, y, groups, cv, n_jobs, verbose, params, pre_dispatch, error_score
        As in `cross_validate`.

    Returns
    -------
    ndarray of shape (n_splits,)
        The score of each split's held-out rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dualform import SVC
    >>> cross_val_score(SVC(), *load_iris(return_X_y=True), cv=3)
    array([0.96, 0.98, 0.94])
    """
    arguments = dict(locals())
    if isinstance(scoring, list | tuple | set | dict):
        raise InputError("cross_val_score takes one scorer. For several, use cross_validate.")
    arguments["scoring"] = {"score": check_scoring(estimator, scoring)}
    return np.asarray(cross_validate(**arguments)["test_score"])


def _named(scores: Any) -> dict[str, Any]:
    return scores if isinstance(scores, dict) else {"score": scores}
