"""Learners whose model is a weighted sum of kernel values: the perceptron, SVMs and ridge."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from dualform.gram.sums import weighted_sums
from dualform.kernels.base import require_finite
from dualform.kernels.tables import Floats, Rows, Table, as_table
from dualform.learners.base import Fitted, KernelClassifier, KernelLearner, State, Targets
from dualform.resources import Workers
from dualform.solvers.expansion import Expansion


@dataclass(frozen=True)
class ExpansionState(Expansion, State):
    support_vectors: Table

    def is_sound(self, n_classes: int, n_features: int) -> bool:
        pairs = n_classes * (n_classes - 1) // 2
        machines = pairs if self.pairwise or n_classes == 2 else n_classes
        return self.has_machines(max(1, machines), n_features)

    def has_machines(self, machines: int, n_features: int) -> bool:
        return (
            sparse.issparse(self.coef)
            and self.coef.shape == (len(self.support), machines)
            and self.intercept.shape == (machines,)
            and self.holds_table(self.support_vectors, (len(self.support), n_features))
        )


class ExpansionLearner(KernelLearner):
    support_, support_vectors_ = Fitted(np.asarray), Fitted(as_table)

    @property
    def dual_coef_(self) -> Floats:
        check_is_fitted(self)
        return np.asarray(self._state.coef.T.toarray())

    def _new_state(
        self, model: Any, kernel: Any, targets: Targets, table: Table | None, **more: Any
    ) -> Any:
        vectors = np.empty((0, 0)) if table is None else table[model.support]
        return self._algorithm.state(kernel=kernel, support_vectors=vectors, **vars(model), **more)

    def _checked_queries(self, X: Any) -> Table:
        self._check_state((queries := super()._checked_queries(X)).shape[1])
        return queries

    def _confidences_of(self, queries: Table) -> Floats:
        return self._scores(queries)

    def _scores(self, queries: Table) -> Floats:
        """[query, machine]"""
        scores = self._sums(queries, self._state.coef).T + self._state.intercept
        require_finite(scores, "scores")
        return np.asarray(scores)

    def _sums(self, queries: Table, coef: Any) -> Floats:
        """Σᵢ coef[i, m] · k(support vector i, query), as [machine, query]."""
        state = self._state
        if state.kernel is None:
            return np.ascontiguousarray(coef.T @ queries.T[state.support])
        # One query is one task, so the host need not be asked how many threads it allows.
        workers = Workers(self.n_jobs if queries.shape[0] > 1 else 1)
        support = Rows(state.support_vectors)
        rows, columns = np.arange(len(support)), np.arange(queries.shape[0])
        return weighted_sums(state.kernel, support, rows, coef, Rows(queries), columns, workers)


class ExpansionClassifier(ExpansionLearner, KernelClassifier):
    def _confidences_of(self, queries: Table) -> Floats:
        def sums(part: slice) -> Floats:
            return self._sums(queries[part], self._state.coef)

        return self._state.confidences(sums, queries.shape[0], len(self.classes_))
