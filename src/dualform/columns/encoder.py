"""The one way from a table's columns to the numbers that a learner sees."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from dualform.columns.categories import target_columns
from dualform.columns.dates import PARTS
from dualform.columns.encoding import Encoded, Encoding, Sort, fit_encoding
from dualform.columns.scaling import dense
from dualform.data.dataset import Dataset
from dualform.data.limits import MAX_ROWS
from dualform.data.loading import read_features
from dualform.data.matching import read_rows
from dualform.data.schema import Schema
from dualform.data.typed import Features, Kind
from dualform.errors import InputError
from dualform.kernels.tables import Floats, Indices, Table
from dualform.splits.splitters import Splitter
from dualform.text import counted, joined, option

SCALES = ("auto", "none", "standard")
_TASKS = ("auto", "classify", "regress")
_MOST_WHOLE_CLASSES = 20


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table as it comes, with text, dates and gaps, into numbers.

    - A number or a duration is standardised. A gap becomes the median, and gets a 0/1 mark if the
      training rows had gaps in that column.
    - A date gives its time, weekday, day of the year and hour.
    - A category gives a 0/1 column for each of its commonest levels, of which a gap may be one. If
      it has more, it also gives the target's mean and the logarithm of the count for each level.
    - Sentences give the TF-IDF of hashed words and runs of characters. The result is then sparse.

    `X` is a frame, a list of dicts, an array, a sparse matrix or what `load_data` returns. Where it
    has text, columns of ids, names and addresses are left out.

    A mean that holds a row's own answer would give that answer away. So `fit_transform` gives each
    row the means and counts of other folds, and differs there from `fit` and then `transform`.

    Parameters
    ----------
    scale : {"auto", "standard", "none"}, default="auto"
        "standard" gives each amount mean 0 and standard deviation 1, after clipping wild values
        such as -3.4e38. Sparse input is only divided. "auto" does so unless the rows are evidently
        images, or are sparse and within ±1, like weighted words.
    impute : bool, default=True
        Whether to fill gaps among numbers. Otherwise they are refused.
    mark_gaps : bool, default=True
        Whether a number with gaps in the training rows gets a 0/1 column for them. Images get none.
    task : {"auto", "classify", "regress"}, default="auto"
        What `y` is. "auto" takes it for a quantity if it has fractions or over 20 numbers.
    max_levels : int, default=30
        The most 0/1 columns for one category. All categories with more levels share twice as many.
    pairs : bool, default=False
        Whether pairs of such categories also give means and counts, up to 100 columns of them.
    categorical_features : sequence of int, default=()
        The positions of columns whose numbers are the codes of categories.
    random_state : int, RandomState or None, default=0
        Draws the folds for the means and counts.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Set if `X` was a frame with names.
    sources_ : ndarray of int
        For each output, the column of `X` that it comes from.
    sorts_ : ndarray of int
        For each output, what it holds, as a `dualform.columns.encoding.Sort`.
    is_image_ : bool
        Whether "auto" took the rows for images.
    scales_ : bool
        Whether the amounts are scaled.
    changes_nothing_ : bool
        Whether `transform` returns as they are all rows that it accepts.

    Examples
    --------
    >>> import pandas as pd
    >>> from dualform.columns.encoder import TableEncoder
    >>> table = pd.DataFrame({"plan": ["basic", "pro", "pro"], "age": [20, None, 40]})
    >>> encoder = TableEncoder(scale="none")
    >>> encoder.fit_transform(table)
    array([[20.,  0.,  1.,  0.],
           [30.,  1.,  0.,  1.],
           [40.,  0.,  0.,  1.]])
    >>> encoder.get_feature_names_out().tolist()
    ['age', 'age (gap)', 'plan=basic', 'plan=pro']
    """

    def __init__(
        self,
        scale: str = "auto",
        *,
        impute: bool = True,
        mark_gaps: bool = True,
        task: str = "auto",
        max_levels: int = 30,
        pairs: bool = False,
        categorical_features: Sequence[int] = (),
        random_state: Any = 0,
    ) -> None:
        self.scale = scale
        self.impute = impute
        self.mark_gaps = mark_gaps
        self.task = task
        self.max_levels = max_levels
        self.pairs = pairs
        self.categorical_features = categorical_features
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, splitter: Splitter | None = None) -> Self:
        """Learn medians, scales, levels and terms. Without `y` there are no target means."""
        self._fit(X, y, splitter)
        return self

    def fit_transform(self, X: Any, y: Any = None, splitter: Splitter | None = None) -> Table:
        """Fit, and encode the same rows by the folds of `splitter`, or else by random ones."""
        return self.fit_encode(X, y, splitter).joined()

    def transform(self, X: Any) -> Table:
        """Encode new rows. An unknown level has no 0/1 column, and the mean of all rows."""
        return self.encode(X).joined()

    def fit_encode(self, X: Any, y: Any = None, splitter: Splitter | None = None) -> Encoded:
        """As `fit_transform`, but with the sentences in a block of their own."""
        features, crossed = self._fit(X, y, splitter)
        return self._encoding(features, crossed)

    def encode(self, X: Any) -> Encoded:
        """As `transform`, but with the sentences in a block of their own."""
        if "_encoding" not in vars(self):  # Asking scikit-learn first takes as long as a row.
            check_is_fitted(self)
        if self._schema and not isinstance(X, Features):
            X = read_rows(X, self._schema).features
        elif not isinstance(X, Features):
            X = X.features if isinstance(X, Dataset) else self._read_numbers(X, reset=False)
        if X.shape[1] != self._encoding.width:
            raise InputError(
                f"X has {X.shape[1]} features, but TableEncoder is expecting "
                f"{self._encoding.width} features as input."
            )
        return self._encoding(X)

    @property
    def is_image_(self) -> bool:
        return self._encoding.is_image

    @property
    def scales_(self) -> bool:
        return self._encoding.scaling is not None

    @property
    def changes_nothing_(self) -> bool:
        own = self._encoding
        is_plain = len(own.numbers) == self.n_features_in_ and not len(own.date_parts)
        return is_plain and own.medians is None and own.scaling is None and not self._schema

    @property
    def sources_(self) -> Indices:
        columns = np.concatenate([columns for _, columns, _ in self._encoding.outputs()])
        return np.arange(self.n_features_in_)[self._read_columns()][columns]

    @property
    def sorts_(self) -> NDArray[np.int8]:
        runs = self._encoding.outputs()
        return np.concatenate([np.full(len(columns), sort, np.int8) for sort, columns, _ in runs])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Names such as `age`, `age (gap)`, `day (weekday)`, `plan=pro` and `note (term 17)`."""
        check_is_fitted(self)
        names = self._input_names(input_features)[self._read_columns()]
        return np.array(
            [
                f"{names[column]}{self._suffix(sort, column, detail, len(columns), names)}"
                for sort, columns, details in self._encoding.outputs()
                for column, detail in zip(columns, details, strict=True)
            ],
            dtype=object,
        )

    def describe(self) -> list[str]:
        """What was done to the features, a sentence each."""
        check_is_fitted(self)
        own, sentences = self._encoding, []
        if len(own.gaps):
            sentences.append(
                "A missing number was replaced by its column's median over the training rows, and "
                "marked in a 0/1 column."
            )
        if len(own.dates):
            parts = [PARTS[part] for part in np.unique(own.date_parts % len(PARTS))]
            sentences.append(f"Each date gave its {joined(['time', *parts])}.")
        if own.scaling and own.scaling.center is not None:
            sentences.append(
                "Each numeric feature was standardised with the mean and standard deviation of "
                "the training rows."
            )
        elif own.scaling:
            sentences.append(
                "Each numeric feature was divided by its standard deviation over the training "
                "rows, and not centred, so that the table stays sparse."
            )
        elif len(own.numbers):
            reason = "the rows are images" if own.is_image else "they are sparse and within ±1"
            since = f", since {reason}" if self.scale == "auto" else ""
            sentences.append(f"The numeric features were not scaled{since}.")
        if len(own.categories):
            sentences.append(
                f"One-hot encoding was applied to {counted(len(own.categories), 'text column')}, "
                "with the categories that the training rows hold."
            )
        if crowded := len(own.crowded) - len(own.pairs):
            sentences.append(
                f"In {counted(crowded, 'column')} with more than {self.max_levels} "
                "categories, only the commonest were one-hot, and each was also given its count "
                "and its mean answer in other training rows."
            )
        if own.terms:
            sentences.append(
                f"{counted(len(own.terms), 'column')} of sentences became the TF-IDF of hashed "
                "words and runs of characters."
            )
        return sentences

    def __sklearn_is_fitted__(self) -> bool:
        return "_encoding" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.impute
        return tags

    def _fit(self, X: Any, y: Any, splitter: Splitter | None) -> tuple[Features, Any]:
        for name, allowed in ("scale", SCALES), ("task", _TASKS):
            if (given := getattr(self, name)) not in allowed:
                raise InputError(f"{option(name)} must be {joined(allowed, 'or')}, not {given!r}.")
        if not isinstance(self.max_levels, Integral) or self.max_levels < 0:
            raise InputError(f"max_levels must be a count, not {self.max_levels!r}.")
        for stale in "_encoding", "feature_names_in_":
            self.__dict__.pop(stale, None)
        X = self._read_training_rows(X)
        self._encoding: Encoding
        self._encoding, crossed = fit_encoding(
            X,
            lambda: self._targets(y, len(X)),
            splitter,
            scale=self.scale,
            impute=self.impute,
            mark_gaps=self.mark_gaps,
            pairs=self.pairs,
            max_levels=self.max_levels,
            random_state=self.random_state,
        )
        self._level_names: dict[tuple[int, int], str] = {
            (int(column), int(code)): X.texts[column][code]
            for sort, columns, codes in self._encoding.outputs()
            if sort == Sort.LEVEL
            for column, code in zip(columns, codes, strict=True)
            if code >= 0 and column in X.texts
        }
        return X, crossed

    def _read_training_rows(self, X: Any) -> Features:
        self._schema: Schema | None = None
        self._names: tuple[str, ...] | None = None
        if isinstance(X, Dataset | Features):
            features, schema = (X.features, X.schema) if isinstance(X, Dataset) else (X, None)
            self.n_features_in_, self._names = features.shape[1], features.names
        elif (frame := _as_mixed_frame(X)) is not None:
            validate_data(self, frame, skip_check_array=True)
            coded = frame.columns[self._coded_columns(frame.shape[1])]
            features, schema = read_features(frame.astype(dict.fromkeys(coded, "category")))
        else:
            return self._read_numbers(X, reset=True)
        # A fold of whole groups may well have no known category in some column.
        self._schema = schema and replace(schema, usable=None)
        return features

    def _read_columns(self) -> Any:
        """An index of the columns of X that are encoded. A frame's ids are not."""
        is_whole = self._encoding.width == self.n_features_in_
        return self._schema.features if self._schema and not is_whole else slice(None)

    def _coded_columns(self, width: int) -> list[int]:
        columns = self.categorical_features
        if not all(isinstance(j, Integral) and 0 <= j < width for j in columns):
            raise InputError(f"categorical_features must be positions in X, not {columns!r}.")
        return list(map(int, columns))

    def _read_numbers(self, X: Any, reset: bool) -> Features:
        values = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=np.float64,
            order="C",
            ensure_all_finite="allow-nan" if self.impute else True,
        )
        if not (columns := self._coded_columns(values.shape[1])):
            return Features(values)
        codes = dense(values[:, columns])
        if ((codes < 0) | (codes >= MAX_ROWS) | (codes % 1 > 0)).any():
            raise InputError(
                f"The categorical_features must hold whole numbers from 0 to {MAX_ROWS - 1:,}. "
                "For other values, give a frame whose columns have the dtype 'category'."
            )
        return Features(values, dict.fromkeys(columns, Kind.CATEGORY))

    def _targets(self, y: Any, rows: int) -> Floats:
        if y is None:
            return np.empty((rows, 0))
        y = column_or_1d(y)
        if len(y) != rows:
            raise InputError(f"X has {counted(rows, 'row')}, but y has {len(y):,}.")
        if pd.isna(y).any():
            raise InputError("y has a gap (NaN). Leave out the rows that have no answer.")
        if self.task == "auto" and y.dtype.kind in "iuf":
            return target_columns(y, (y % 1).any() or len(pd.unique(y)) > _MOST_WHOLE_CLASSES)
        return target_columns(y, self.task == "regress")

    def _input_names(self, given: Any) -> NDArray[Any]:
        known = getattr(self, "feature_names_in_", self._names)
        if given is None:
            given = [f"x{j}" for j in range(self.n_features_in_)] if known is None else known
        elif known is not None and not np.array_equal(given, known):
            raise InputError("input_features is not equal to feature_names_in_.")
        elif len(given) != self.n_features_in_:
            raise InputError(
                "input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(given)}."
            )
        return np.array(given, dtype=object)

    def _suffix(self, sort: Sort, column: int, detail: Any, run: int, names: Any) -> str:
        match sort:
            case Sort.NUMBER:
                return ""
            case Sort.DATE_PART:
                return f" ({PARTS[detail]})"
            case Sort.TARGET_MEAN | Sort.COUNT:
                partners, number = detail
                what = "count" if sort == Sort.COUNT else "target mean" + f" {number}" * (run > 1)
                return "".join(f" × {names[partner]}" for partner in partners) + f" ({what})"
            case Sort.LEVEL if detail >= 0:
                return f"={self._level_names.get((column, detail), detail)}"
            case Sort.TERM:
                return f" (term {detail})"
        return " (gap)"


def _as_mixed_frame(X: Any) -> pd.DataFrame | None:
    """X as a frame, unless it holds nothing but numbers."""
    if isinstance(X, list) and X and isinstance(X[0], dict):
        return pd.DataFrame(X)
    if isinstance(X, pd.DataFrame):
        return None if all(map(pd.api.types.is_numeric_dtype, X.dtypes)) else X
    if isinstance(X, list) or (isinstance(X, np.ndarray) and X.dtype.kind in "OU"):
        cells = np.asarray(X, object)
        if cells.ndim == 2 and any(isinstance(cell, str) for cell in cells.flat):
            return pd.DataFrame(cells).infer_objects()
    return None
