"""What the learned kernel's two estimators share: any table in, and one solver behind."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing, check_random_state, indexable
from sklearn.utils.validation import check_is_fitted, validate_data

from dualform.columns.encoder import TableEncoder
from dualform.columns.encoding import Encoded, Sort
from dualform.data.matching import read_rows
from dualform.data.schema import Schema
from dualform.data.typed import Features
from dualform.errors import InputError
from dualform.kernels.tables import Floats, Indices, as_table
from dualform.learners.base import Fitted, KernelLearner
from dualform.resources import Resources, Workers
from dualform.solvers.learned.model import Model
from dualform.solvers.learned.released import from_format_1
from dualform.solvers.learned.ridge import solve_bytes
from dualform.solvers.learned.training import Trained, train
from dualform.splits.copies import find_copies
from dualform.splits.splitters import Grouped, Random, Splitter
from dualform.text import counted


@dataclass(frozen=True, kw_only=True)
class LearnedState(Model):
    """The solver's model, with what stands before and after it.

    Attributes:
        encoder: From the user's columns to numbers.
        trained_classes: The positions of the classes that had any weight, unless all had.
        residuals: For a quantity, the fields of `Intervals`.
    """

    encoder: TableEncoder
    feature_importances: Floats
    trained_classes: Indices | None = None
    residuals: tuple[Floats, ...] | None = None

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        """From the fields in a file or a pickle of any release."""
        if "members" not in stored:
            return cls(**stored)
        parts = (stored[name] for name in ("columns", "members", "intercept", "evidence"))
        importances = stored["feature_importances"]
        encoder = TableEncoder("none", impute=False).fit(sparse.csr_array((1, len(importances))))
        return cls(
            **_fields(from_format_1(*parts)), encoder=encoder, feature_importances=importances
        )

    def is_sound(self, n_classes: int, n_features: int) -> bool:
        """Each compiled loop's caller checks the shapes, so one row tells."""
        try:
            width = self.encoder._encoding.width
            texts: Any = dict.fromkeys(self.encoder._encoding.terms, ("",))
            row = self.encoder.encode(Features(np.zeros((1, width)), texts=texts))
            found = self.predict(*row, n_jobs=1).shape[1]
            classes = np.arange(n_classes or 1)
            trained = classes if self.trained_classes is None else classes[self.trained_classes]
            return found == len(trained) and self.feature_importances.shape == (n_features,)
        except (AttributeError, IndexError, TypeError, ValueError):
            return False


class LearnedKernel(KernelLearner):
    """After a fit, `_held_out` has some training rows and their predictions as if they were new."""

    random_state: Any
    feature_importances_ = Fitted()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_held_out"}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        if "members" in saved.get("_state", ()):
            saved = saved | {"_state": _fields(LearnedState.from_stored(saved["_state"]))}
        super().__setstate__(saved)

    @property
    def _schema(self) -> Schema | None:
        """How to read new rows, if the training rows were a frame with more than numbers."""
        return self._state.encoder._schema

    def _begin_fit(self, y: Any) -> NDArray[Any]:
        """The checked answers. A fit that fails leaves no mixture of two models."""
        for name in "_state", "classes_", "_held_out", "feature_names_in_":
            self.__dict__.pop(name, None)
        self._check_params()
        if y is not None and not np.asarray(y).size:
            raise InputError("There are no rows to train on.")
        if y is not None and np.any(pd.isna(np.asarray(y))):
            raise InputError("y contains NaN. Leave out the rows that have no answer.")
        return np.asarray(validate_data(self, y=y))

    def _train(
        self,
        X: Any,
        y: NDArray[Any],
        n_classes: int,
        weights: Floats,
        factors: Floats | float,
        groups: Any,
        splitter: Splitter | None,
    ) -> tuple[dict[str, Any], Indices, Floats]:
        """The state's fields, and some rows with their held-out predictions.

        Args:
            y: Quantities, or each row's class from 0 among the `n_classes` that have any weight.
            weights, factors: The user's weight for each row, and that of its class.
        """
        if (rows := _count_rows(X)) != len(y):
            raise InputError(f"X has {counted(rows, 'row')}, but y has {len(y):,}.")
        is_ruled = splitter is not None or groups is not None
        kept = np.flatnonzero(weights * factors)
        splitter = _splitter(y if n_classes else np.zeros(rows, np.intp), groups, splitter)
        if len(kept) < rows:
            X = X[kept] if isinstance(X, Features) else _safe_indexing(indexable(X)[0], kept)
            y, splitter = y[kept], splitter.take(kept)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        encoder = TableEncoder(
            "none", task="classify" if n_classes else "regress", random_state=seed, pairs=True
        )
        encoded = encoder.fit_encode(X, y, splitter)
        if not is_ruled and (copies := _copies_in_means(encoder, X, splitter, seed)) is not None:
            encoded = encoder.fit_encode(X, y, splitter := Grouped(splitter.strata, copies))
        answers = np.eye(n_classes)[y] if n_classes else y[:, None]

        def solve(resources: Resources) -> Trained:
            table = as_table(encoded.table)
            own = (weights * factors)[kept], weights[kept]
            return train(table, encoded.sentences, answers, *own, splitter, seed, resources)

        # Inside `map`, BLAS has one thread, so that no sum depends on the number of threads.
        [trained] = Workers(1).map(solve, [self._resources_for(len(y), n_classes)])
        names = "n_features_in_", "feature_names_in_"
        self.__dict__.update({name: vars(encoder)[name] for name in names if name in vars(encoder)})
        importances = np.bincount(encoder.sources_, trained.importances, encoder.n_features_in_)
        state = _fields(trained.model) | {"encoder": encoder, "feature_importances": importances}
        return state, kept[trained.rows], trained.held_out

    def _predicted(self, X: Any, with_spread: bool = False) -> Floats:
        table, sentences = self._encoded(X)
        return np.asarray(self._state.predict(table, sentences, self.n_jobs, with_spread))

    def _encoded(self, X: Any) -> Encoded:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        encoder: TableEncoder = self._state.encoder
        if not (isinstance(X, Features) or self._schema):
            if not self._is_plain(X, reset=False):
                checks = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}
                X = validate_data(self, X, reset=False, dtype=np.float64, **checks)
            X = Features(as_table(X))
        return encoder.encode(X)

    def _fit_bytes(self, rows: int, columns: int) -> int:
        return 2 * solve_bytes(rows) + 60 * rows * min(columns, 1024)

    def _candidate(self, training_table: Any) -> None:
        """It shares no kernel values with other fits, so there is only this to check."""
        self._check_params()

    def _is_precomputed(self) -> bool:
        return False


def _fields(model: Model) -> dict[str, Any]:
    return {each.name: getattr(model, each.name) for each in fields(model)}


def _count_rows(X: Any) -> int:
    shape = getattr(X, "shape", None) or ((len(X),) if isinstance(X, list) else np.asarray(X).shape)
    if not shape:
        raise InputError(f"X must be a table of rows, such as an array or a frame, not {X!r}.")
    return int(shape[0])


def _splitter(strata: Indices, groups: Any, given: Splitter | None) -> Splitter:
    if given is not None:
        if groups is not None:
            raise InputError("Give groups or a splitter, not both.")
        if len(given) != len(strata):
            raise InputError(f"The splitter is for {len(given):,} rows, but X has {len(strata):,}.")
        return given
    if groups is None:
        return Random(strata)
    if (groups := np.asarray(groups)).shape != strata.shape:
        raise InputError(f"groups has the shape {groups.shape}, but X has {len(strata)} rows.")
    codes = pd.factorize(groups)[0]
    # Nothing says that rows without a group belong together.
    return Grouped(strata, np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes))


def _copies_in_means(
    encoder: TableEncoder, X: Any, splitter: Splitter, seed: int
) -> Indices | None:
    """Each row's set of copies, if a copy in another fold would put its answer in a target mean."""
    if Sort.TARGET_MEAN not in encoder.sorts_:
        return None
    features = read_rows(X, encoder._schema).features if encoder._schema else X
    return find_copies(features, splitter.strata, np.random.default_rng(seed))
