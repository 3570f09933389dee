"""A fitted model that knows its table's columns, and so can read another table."""

import warnings
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import get_tags

from dualform.data.dataset import Dataset
from dualform.data.matching import Rows, read_chunks, read_rows
from dualform.data.schema import Schema
from dualform.errors import DualformWarning, InputError
from dualform.kernels.tables import Floats
from dualform.learners.answers import (
    answers_of,
    confidences_of,
    meaning_of,
    steps_of,
    through_steps,
)
from dualform.models.explanation import MOST_COLUMNS, Reasons, reasons_for, typical_rows
from dualform.resources import spans
from dualform.targets.scores import Meaning, Scores
from dualform.text import counted, option, quoted

_ROWS_AT_ONCE = 2**16  # Encoded rows may be many times as wide as the user's.


class NotCalibratedError(InputError, AttributeError):
    """As an AttributeError, it also tells `hasattr` that there is no such method."""


class TableModel(BaseEstimator):
    """What `train` returns, and `load_model` for a model that was saved with its columns.

    Its methods take rows as a path, a data frame, an array, a list of dictionaries, or what
    `load_data` returned. Columns with names are matched by name, and others by position. A long
    file is read in pieces. Several threads may call one model at once.

    Attributes
    ----------
    estimator : estimator
        The fitted learner, or a pipeline that encodes the columns for it.
    classes_ : ndarray
        The labels, sorted. A model of a quantity has none.
    training : dict or None
        How `train` chose the parameters: `method`, `params`, `metric` and more.
    schema, calibration, labels_by_probability, typical_rows
        Internal: the table's columns, the map from scores to probabilities or intervals, whether
        `predict` gives the most probable class in place of the learner's own label, and the
        made-up rows with which `explain` compares.

    Examples
    --------
    >>> import pandas as pd
    >>> from dualform import train
    >>> table = pd.DataFrame({"plan": ["basic", "pro"] * 20, "calls": [0, 1, 2, 3, 4] * 8})
    >>> table["left"] = table.calls.gt(2).map({True: "yes", False: "no"})
    >>> model = train(table, label="left", method="svm")
    >>> model.predict([{"plan": "pro", "calls": 4}]).tolist()
    ['yes']
    >>> model.explain([{"plan": "pro", "calls": 4}]).idxmax(axis=1).tolist()
    ['calls']
    """

    def __init__(
        self,
        estimator: Any,
        schema: Schema,
        training: dict[str, Any] | None = None,
        calibration: Any = None,
        labels_by_probability: bool = False,
        typical_rows: Floats | None = None,
    ) -> None:
        self.estimator = estimator
        self.schema = schema
        self.training = training
        self.calibration = calibration
        self.labels_by_probability = labels_by_probability
        self.typical_rows = typical_rows

    @classmethod
    def of(cls, model: Any, data: Dataset | None = None) -> Self:
        """Give an estimator the columns of its training table, or else those it has recorded."""
        if isinstance(model, cls):
            if data is not None:
                model = copy(model)
                if model.training is None:
                    model.schema = cls.of(model.estimator, data).schema
                model.typical_rows = typical_rows(read_rows(data, model.schema).features)
            return model
        first, last = steps_of(model)[0], steps_of(model)[-1]
        if not is_classifier(model) and not is_regressor(model):
            raise InputError(
                f"This {type(last).__name__} predicts no label, and so reads no tables from files. "
                "In Python, save it without data, and give arrays to "
                "dualform.load_model(path).predict."
            )
        classes = getattr(model, "classes_", None)
        if data is None:
            names = getattr(first, "feature_names_in_", None)
            schema = getattr(first, "_schema", None) or Schema.of_numbers(
                first.n_features_in_, names
            )
            return cls(model, schema.with_classes(classes))
        if not isinstance(data, Dataset):
            raise InputError(f"data must come from load_data, not be a {type(data).__name__}.")
        if data.X.shape[1] != first.n_features_in_:
            raise InputError(
                f"The model was fitted on {counted(first.n_features_in_, 'feature')}, but "
                f"{data.name} has {data.X.shape[1]:,}."
            )
        schema = data.schema.with_classes(classes)
        return cls(model, schema, typical_rows=typical_rows(data.features))

    @property
    def classes_(self) -> NDArray[Any]:
        if self.schema.classes is None:
            raise AttributeError("A model of a quantity has no classes_.")
        return self.schema.classes

    @property
    def n_features_in_(self) -> int:
        return len(self.schema.features)

    def fit(self, X: Any, y: Any) -> Self:
        raise InputError("A table model is not fitted again. Call dualform.train for a new one.")

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        """Write the model to a file that holds no code. `force` replaces a file that is there."""
        from dualform.models.storage import save_model

        save_model(self, path, force=force)

    def predict(self, X: Any) -> NDArray[Any]:
        """The label or the quantity of each row."""
        predicted = self._for_rows(X, self._predicted)
        return predicted if self.schema.classes is None else self.classes_[predicted]

    @property
    def predict_proba(self) -> Callable[[Any], Floats]:
        """Gives the calibrated probabilities [row, class]."""
        self._require_probabilities()
        return lambda X: self._for_rows(X, self._probabilities)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """The two ends [row, 2] of intervals that hold this share of new rows' quantities."""
        self._require_intervals()
        return self._for_rows(X, lambda rows: self._intervals(rows, coverage)[:, 1:])

    def decision_function(self, X: Any) -> Floats:
        """One raw score for each class. With two classes, one score, positive for the second."""
        scores = Scores.by_class(self._for_rows(X, self._confidences), Meaning.MARGINS).values
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def explain(self, X: Any) -> pd.DataFrame:
        """Each column's contribution to the predicted class's score, or to the quantity.

        The score is that of `decision_function`, which is negated for the first of two classes.

        Parameters
        ----------
        X : path, DataFrame, array or list of dict
            The rows. Each costs up to 32 predictions for each column.

        Returns
        -------
        DataFrame of shape (n_rows, n_columns)
            With the training table's columns but its label, and a frame's own index. A row adds
            up to its score less the baseline, which is the mean score of typical rows.
            `attrs["baseline"]` holds it: a number for a quantity, or else one for each label.
        """
        self._require_typical_rows()
        schema, pieces = self.schema, []
        for rows in self._read(X):
            pieces.append(self._reasons(rows, self._in_parts(rows, self._predicted)))
        columns = np.delete(np.arange(schema.width), [] if schema.label is None else [schema.label])
        values = np.zeros((sum(len(own.contributions) for own in pieces), len(columns)))
        values[:, columns.searchsorted(schema.features)] = np.vstack([own[0] for own in pieces])
        index = X.index if isinstance(X, pd.DataFrame) else None
        frame = pd.DataFrame(values, index, [schema.name_of(column) for column in columns.tolist()])
        baselines = pieces[0].baselines.tolist()
        frame.attrs["baseline"] = (
            baselines[0]
            if schema.classes is None
            else dict(zip(schema.classes.tolist(), baselines, strict=True))
        )
        return frame

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of right labels, or R² for a quantity."""
        metric = r2_score if self.schema.classes is None else accuracy_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        return get_tags(steps_of(self.estimator)[-1])

    def __setstate__(self, saved: dict[str, Any]) -> None:
        from dualform.models.upgrades import table_model_params

        super().__setstate__(
            saved if "labels_by_probability" in saved else table_model_params(saved)
        )

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"TableModel({self.estimator!r})"

    def _read(self, X: Any) -> Iterator[Rows]:
        if isinstance(X, np.ndarray) and X.ndim == 1 and self.n_features_in_ > 1:
            raise InputError("X must be a table. Give one row as X[None] or [row].")
        is_path = isinstance(X, str | PathLike)
        for rows in read_chunks(X, self.schema) if is_path else [read_rows(X, self.schema)]:
            for sentence in rows.warnings:
                warnings.warn(sentence, DualformWarning, stacklevel=4)
            yield rows

    def _for_rows(self, X: Any, answer: Callable[[Any], Any]) -> NDArray[Any]:
        return np.concatenate(list(map(partial(self._in_parts, answer=answer), self._read(X))))

    def _in_parts(self, rows: Rows, answer: Callable[[Any], Any]) -> NDArray[Any]:
        """`answer` is one of the methods below, which take what `_input` gives."""
        X = self._input(rows)
        if len(rows) <= _ROWS_AT_ONCE:
            return np.asarray(answer(X))
        return np.concatenate([answer(X[part]) for part in spans(len(rows), _ROWS_AT_ONCE)])

    def _input(self, rows: Rows) -> Any:
        """The rows in the form that the estimator was fitted on."""
        steps, shape = steps_of(self.estimator), rows.image_shape and _image_shape(self.estimator)
        if shape and rows.image_shape and rows.image_shape != shape:
            theirs, ours = ("x".join(map(str, each)) for each in (rows.image_shape, shape))
            raise InputError(f"{rows.name} holds images of {theirs}, but the model takes {ours}.")
        if self.training is not None or getattr(steps[0], "_schema", None) is not None:
            return rows.features
        if not get_tags(steps[0]).input_tags.allow_nan and len(
            (gaps := rows.features.find(np.isnan))[0]
        ):
            row, column = gaps[0][0], self.schema.name_of(int(self.schema.features[gaps[1][0]]))
            line = f"row {row + 1}" if rows.lines is None else f"line {rows.lines[row]}"
            raise InputError(
                f"{rows.name}, {line}, column {quoted(column)}: the value is missing. Fill it in, "
                "or make the model with `dualform train`, which fills gaps."
            )
        if (names := getattr(steps[0], "feature_names_in_", None)) is None:
            return rows.features.values
        return pd.DataFrame(rows.features.values, columns=names)

    def _predicted(self, X: Any) -> NDArray[Any]:
        """Positions in `classes_`, or quantities."""
        if self.labels_by_probability:
            return np.asarray(self._probabilities(X).argmax(axis=1))
        if self.schema.classes is None:  # Without the spread, which only intervals need.
            learner, X = through_steps(self.estimator, X)
            return np.asarray(learner.predict(X))
        return np.asarray(answers_of(self.estimator, X).predicted)

    def _confidences(self, X: Any) -> Floats:
        if self.schema.classes is None:
            raise InputError("A model of a quantity has no scores for classes.")
        return confidences_of(*through_steps(self.estimator, X))

    def _require_probabilities(self) -> None:
        """Class weights tilt a learner's own, and the neighbours' shares of a vote are no such."""
        if self.schema.classes is None:
            raise NotCalibratedError(
                "A model of a quantity has no probabilities. For its intervals, give "
                f"{option('interval', 0.9)}."
            )
        last = steps_of(self.estimator)[-1]
        is_own = meaning_of(last, 3) == Meaning.PROBABILITIES and not getattr(
            last, "class_weight", None
        )
        cells_have = hasattr(last, "predict_proba") and getattr(
            getattr(last, "estimator", last), "probability", False
        )
        if self.calibration is None and not is_own and not cells_have:
            raise NotCalibratedError(
                "This model is not calibrated, so it has no probabilities. Make it again with "
                f"`dualform train`, and {option('calibrate', True)} if you fix every parameter."
            )

    def _probabilities(self, X: Any) -> Floats:
        if self.calibration is None:
            return np.asarray(self.estimator.predict_proba(X))
        answers = answers_of(self.estimator, X)
        return np.asarray(
            self.calibration.probabilities(Scores.by_class(answers.values, answers.meaning))
        )

    def _require_intervals(self) -> None:
        if self.schema.classes is not None:
            raise InputError(
                f"Intervals are for a quantity. For classes, give {option('probabilities', True)}."
            )
        if self.calibration is None and not hasattr(
            steps_of(self.estimator)[-1], "predict_interval"
        ):
            raise InputError(
                "This model has no held-out residuals, and so no intervals. Make it with "
                "`dualform train`."
            )

    def _intervals(self, X: Any, coverage: float) -> Floats:
        """[row, 3]: the prediction and the two ends."""
        if self.calibration is None:
            learner, X = through_steps(self.estimator, X)
            return np.column_stack([learner.predict(X), learner.predict_interval(X, coverage)])
        predicted, values, meaning = answers_of(self.estimator, X)
        return np.column_stack(
            [predicted, self.calibration.ends(Scores(values, meaning), coverage)]
        )

    def _require_typical_rows(self) -> None:
        if self.n_features_in_ > MOST_COLUMNS:
            raise InputError(
                f"Reasons are given for up to {MOST_COLUMNS:,} columns, and this model has "
                f"{self.n_features_in_:,}."
            )
        if self.typical_rows is None:
            raise InputError(
                "Reasons compare a row with typical ones, and this model was saved without those. "
                "Train it again, or save it again with its training table: "
                "save_model(load_model(OLD), NEW, data=load_data(TABLE))."
            )

    def _reasons(self, rows: Rows, predicted: NDArray[Any]) -> Reasons:
        """For these classes, by position, or for the quantity."""

        def scores_of(values: Floats) -> Floats:
            table = sparse.csr_array(values) if self.schema.is_sparse else values
            own = Rows(replace(rows.features, values=table), rows.name)
            if self.schema.classes is None:
                return self._in_parts(own, self._predicted)[:, None]
            scores = Scores.by_class(self._in_parts(own, self._confidences), Meaning.MARGINS).values
            return scores * [-1, 1] if scores.shape[1] == 1 else scores

        assert self.typical_rows is not None
        explained = np.zeros(len(rows), np.intp) if self.schema.classes is None else predicted
        return reasons_for(scores_of, rows.features.values, explained, self.typical_rows)


def _image_shape(estimator: Any) -> tuple[int, int] | None:
    inner = (_image_shape(step) for _, step in getattr(estimator, "steps", ()))
    return getattr(estimator, "image_shape_", None) or next(filter(None, inner), None)


def set_resources(estimator: Any, **resources: Any) -> None:
    """Set `n_jobs` or `cache_size` in every fitted learner, however deep. No result changes."""
    for name in resources.keys() & vars(estimator).keys():
        setattr(estimator, name, resources[name])
    for inner in [*vars(estimator).values(), *dict(getattr(estimator, "steps", ())).values()]:
        if isinstance(inner, BaseEstimator):
            set_resources(inner, **resources)
