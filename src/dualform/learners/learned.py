"""The learned kernel as a scikit-learn classifier and regressor."""

from dataclasses import astuple
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array

from dualform.errors import InputError
from dualform.kernels.tables import Floats
from dualform.learners.base import KernelClassifier, checked_weights, class_weights
from dualform.learners.description import Algorithm, Description, Parameter
from dualform.learners.learned_base import LearnedKernel, LearnedState
from dualform.solvers.learned.columns import tame_ends
from dualform.splits.splitters import Splitter
from dualform.targets.conformal import Intervals
from dualform.targets.scores import Meaning, Scores

_NEVER = np.log(1e-300)  # The log probability of a class that had no weight.


def _algorithm(parameters: dict[str, Parameter]) -> Algorithm:
    return Algorithm(
        Description("learned", "learned kernel", parameters, keeps_every_row=True),
        None,
        None,
        LearnedState,
        class_bytes=lambda learner: 160,
        validates_itself=True,
        growth=(1.0, 1.2),
    )


class LearnedKernelClassifier(LearnedKernel, KernelClassifier):
    """Kernel ridge that learns its own metric. It needs no preparation and no search.

    It takes an array, a sparse matrix, or a frame with text, dates and gaps. The kernel bends and
    mixes the columns so as to lower its exact leave-one-out loss. Its held-out scores are stacked
    with those of small trees and of a linear model, which also calibrates the probabilities. Time
    and memory grow linearly with the rows.

    Parameters
    ----------
    class_weight : dict or "balanced", default=None
        A weight for each label. The probabilities are then those of a table whose classes are
        weighted so.
    random_state : int, RandomState or None, default=0
        Draws the folds, the batches and the trees' columns.
    n_jobs : int, default=None
        Threads. None means all that the host allows. The result does not depend on them.
    cache_size : float, default=None
        The megabytes for kernel values. None means half of the free memory. With too few for
        the usual cells, which take up to 150, a table is cut into smaller ones.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    feature_importances_ : ndarray of float
        Each of the user's columns' share in the variation of the scores. They add up to 1, unless
        no column is of any use.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Set if `X` was a frame with names.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 4)) * [1, 1000, 1, 1]
    >>> model = LearnedKernelClassifier().fit(X, X[:, 0] * X[:, 1] > 0)
    >>> model.predict_proba([[1, 1000, 0, 0], [-1, 1000, 0, 0]]).round(1)
    array([[0., 1.],
           [1., 0.]])
    >>> model.feature_importances_ > 0.1
    array([ True,  True, False, False])
    """

    _algorithm = _algorithm({"class_weight": Parameter("class weights")})

    def __init__(
        self,
        *,
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        cache_size: float | None = None,
    ) -> None:
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache_size = cache_size

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        splitter: Splitter | None = None,
    ) -> Self:
        """Learn the kernel and the model.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns)
        y : array of shape (rows,)
            The labels.
        sample_weight : array of shape (rows,), default=None
            A weight multiplies its row's loss, and 0 drops the row.
        groups : array of shape (rows,), default=None
            Rows that share a value, such as a patient's, are held out together when the model
            tunes and calibrates itself. The probabilities then hold for new groups.
        splitter : Splitter, default=None
            In place of `groups`, any rule of `dualform.splits.splitters` for holding rows out.

        Returns
        -------
        self
        """
        targets = self._targets(self._begin_fit(y), sample_weight)
        weights = np.ones(len(targets.values)) if targets.weights is None else targets.weights
        factors = class_weights(self.class_weight, targets)[targets.values]
        trained = np.unique(targets.values[weights * factors > 0])
        if len(trained) < 2:
            raise InputError("Training needs two classes or more with a weight above zero.")
        labels = trained.searchsorted(targets.values)
        state, rows, held_out = self._train(
            X, labels, len(trained), weights, factors, groups, splitter
        )
        has_all = len(trained) == targets.n_classes
        self._state = LearnedState(**state, trained_classes=None if has_all else trained)
        self.classes_ = targets.classes
        self._held_out = rows, self._for_all_classes(held_out, 0.0)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated probabilities [row, class]. The largest is the predicted class's."""
        return np.exp(self._confidences_for(X))

    def _confidences_for(self, X: Any) -> Floats:
        return self._for_all_classes(self._predicted(X), _NEVER)

    def _for_all_classes(self, values: Floats, of_others: float) -> Floats:
        if self._state.trained_classes is None:
            return values
        whole = np.full((len(values), len(self.classes_)), of_others)
        whole[:, self._state.trained_classes] = values
        return whole


class LearnedKernelRegressor(RegressorMixin, LearnedKernel):
    """The learned kernel for a quantity, with intervals. It needs no preparation and no search.

    It takes the same tables as `LearnedKernelClassifier`, and predicts the mean. A trend is
    followed beyond the training range.

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        Draws the folds, the batches and the trees' columns.
    n_jobs : int, default=None
        Threads. None means all that the host allows. The result does not depend on them.
    cache_size : float, default=None
        The megabytes for kernel values. None means half of the free memory. With too few for
        the usual cells, which take up to 150, a table is cut into smaller ones.

    Attributes
    ----------
    feature_importances_ : ndarray of float
        Each of the user's columns' share in the variation of the predictions. They add up to 1,
        unless no column is of any use.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Set if `X` was a frame with names.

    Examples
    --------
    >>> import pandas as pd
    >>> random = np.random.default_rng(0)
    >>> flats = pd.DataFrame({"area": random.uniform(30, 120, 400), "town": ["Ash", "Elm"] * 200})
    >>> price = flats.area * np.where(flats.town == "Elm", 4, 3) + random.normal(0, 6, 400)
    >>> model = LearnedKernelRegressor().fit(flats, price)
    >>> new = pd.DataFrame({"area": [100], "town": ["Elm"]})
    >>> model.predict(new).round(-1)
    array([400.])
    >>> model.predict_interval(new, coverage=0.9).round(-1)
    array([[390., 410.]])
    """

    _algorithm = _algorithm({})

    def __init__(
        self, *, random_state: Any = 0, n_jobs: int | None = None, cache_size: float | None = None
    ) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache_size = cache_size

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        splitter: Splitter | None = None,
    ) -> Self:
        """Learn the kernel and the model.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns)
        y : array of shape (rows,)
            The quantity.
        sample_weight : array of shape (rows,), default=None
            A weight multiplies its row's loss, and 0 drops the row.
        groups : array of shape (rows,), default=None
            Rows that share a value, such as a shop's, are held out together when the model tunes
            itself. The intervals then hold for new groups.
        splitter : Splitter, default=None
            In place of `groups`, any rule of `dualform.splits.splitters` for holding rows out.

        Returns
        -------
        self
        """
        y = check_array(self._begin_fit(y), dtype=np.float64, ensure_2d=False, input_name="y")
        weights = checked_weights(1.0 if sample_weight is None else sample_weight, len(y))
        assert weights is not None
        state, rows, held_out = self._train(X, y, 0, weights, 1.0, groups, splitter)
        intervals = Intervals.fit(Scores(held_out, Meaning.QUANTITIES), y[rows].clip(*tame_ends(y)))
        self._state = LearnedState(**state, residuals=astuple(intervals))
        self._held_out = rows, held_out
        return self

    def predict(self, X: Any) -> Floats:
        """The expected quantity for each row."""
        return self._predicted(X)[:, 0]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Conformal intervals, which are wider where the model is less sure.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns)
        coverage : float, default=0.9
            The share of new rows whose quantity should fall within their interval.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper end.

        Raises
        ------
        InputError
            If there were too few training rows for this coverage. It says how many are needed.
        """
        scores = Scores(self._predict_with_spread(X), Meaning.QUANTITIES)
        return Intervals(*self._state.residuals).ends(scores, coverage)

    def _predict_with_spread(self, X: Any) -> Floats:
        """[row, 2]: the prediction, and the relative size of its expected error."""
        return self._predicted(X, with_spread=True)

    def _spread(self, X: Any) -> Floats:
        return self._predict_with_spread(X)[:, 1]
