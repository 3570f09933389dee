"""A fitted model that knows its table's columns, and so can read another table."""

import warnings
from collections.abc import Callable
from copy import copy
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import get_tags

from dualform.data.dataset import Dataset
from dualform.data.matching import Rows, read_rows
from dualform.data.schema import Schema
from dualform.errors import DualformWarning, InputError
from dualform.kernels.tables import Floats
from dualform.learners.answers import Answers, answers_of, confidences_of, meaning_of, steps_of
from dualform.targets.scores import Meaning, Scores
from dualform.text import counted, option, quoted


class NotCalibratedError(InputError, AttributeError):
    """As an AttributeError, it also tells `hasattr` that there is no such method."""


class TableModel(BaseEstimator):
    """What `train` returns, and `load_model` for a model that was saved with its columns.

    Its methods take rows as a path, a data frame, an array, a list of dictionaries, or what
    `load_data` returned. Columns with names are matched by name, and others by position.

    Attributes
    ----------
    estimator : estimator
        The fitted learner, or a pipeline that encodes the columns for it.
    classes_ : ndarray
        The labels, sorted. A model of a quantity has none.
    training : dict or None
        How `train` chose the parameters: `method`, `params`, `metric` and more.
    schema, calibration, labels_by_probability
        Internal: the table's columns, the map from scores to probabilities or intervals, and
        whether `predict` gives the most probable class in place of the learner's own label.
    """

    def __init__(
        self,
        estimator: Any,
        schema: Schema,
        training: dict[str, Any] | None = None,
        calibration: Any = None,
        labels_by_probability: bool = False,
    ) -> None:
        self.estimator = estimator
        self.schema = schema
        self.training = training
        self.calibration = calibration
        self.labels_by_probability = labels_by_probability

    @classmethod
    def of(cls, model: Any, data: Dataset | None = None) -> Self:
        """Give an estimator the columns of its training table, or else those it has recorded."""
        if isinstance(model, cls):
            if data is not None:
                model = copy(model)
                model.schema = cls.of(model.estimator, data).schema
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
        return cls(model, data.schema.with_classes(classes))

    @property
    def classes_(self) -> NDArray[Any]:
        return self.estimator.classes_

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
        predicted = self._predicted(self._input(self._read(X)))
        return predicted if self.schema.classes is None else self.classes_[predicted]

    @property
    def predict_proba(self) -> Callable[[Any], Floats]:
        """Gives the calibrated probabilities [row, class]."""
        self._require_probabilities()
        return lambda X: self._probabilities(self._input(self._read(X)))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """The two ends [row, 2] of intervals that hold this share of new rows' quantities."""
        return self._intervals(self._input(self._read(X)), coverage)[:, 1:]

    def decision_function(self, X: Any) -> Floats:
        """One raw score for each class. With two classes, one score, positive for the second."""
        scores = Scores.by_class(
            self._confidences(self._input(self._read(X))), Meaning.MARGINS
        ).values
        return scores[:, 0] if scores.shape[1] == 1 else scores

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

    def _read(self, X: Any) -> Rows:
        if isinstance(X, np.ndarray) and X.ndim == 1 and self.n_features_in_ > 1:
            raise InputError("X must be a table. Give one row as X[None] or [row].")
        rows = read_rows(X, self.schema)
        for sentence in rows.warnings:
            warnings.warn(sentence, DualformWarning, stacklevel=3)
        return rows

    def _input(self, rows: Rows) -> Any:
        """The rows in the form that the estimator was fitted on."""
        steps = steps_of(self.estimator)
        shape = next((step.image_shape_ for step in steps if hasattr(step, "image_shape_")), None)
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
                f"{rows.name}, {line}, {quoted(column)}: the value is missing. Fill it in, or make "
                "the model with `dualform train`, which fills gaps."
            )
        if (names := getattr(steps[0], "feature_names_in_", None)) is None:
            return rows.features.values
        import pandas

        return pandas.DataFrame(rows.features.values, columns=names)

    def _predicted(self, X: Any) -> NDArray[Any]:
        """Positions in `classes_`, or quantities."""
        if self.labels_by_probability:
            return np.asarray(self._probabilities(X).argmax(axis=1))
        return np.asarray(answers_of(self.estimator, X).predicted)

    def _confidences(self, X: Any) -> Floats:
        if self.schema.classes is None:
            raise InputError("A model of a quantity has no scores for classes.")
        *transformers, last = steps_of(self.estimator)
        for transformer in transformers:
            X = transformer.transform(X)
        return confidences_of(last, X)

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
        answers: Answers = answers_of(self.estimator, X)
        return np.asarray(
            self.calibration.probabilities(Scores.by_class(answers.values, answers.meaning))
        )

    def _intervals(self, X: Any, coverage: float) -> Floats:
        """[row, 3]: the prediction and the two ends."""
        if self.schema.classes is not None:
            raise InputError(
                f"Intervals are for a quantity. For classes, give {option('probabilities', True)}."
            )
        if self.calibration is not None:
            predicted, values, meaning = answers_of(self.estimator, X)
            return np.column_stack(
                [predicted, self.calibration.ends(Scores(values, meaning), coverage)]
            )
        if not hasattr(self.estimator, "predict_interval"):
            raise InputError(
                "This model has no held-out residuals, and so no intervals. Make it with "
                "`dualform train`."
            )
        return np.column_stack(
            [self.estimator.predict(X), self.estimator.predict_interval(X, coverage)]
        )


def set_resources(estimator: Any, **resources: Any) -> None:
    """Set `n_jobs` or `cache_size` in every fitted learner, however deep. No result changes."""
    for name in resources.keys() & vars(estimator).keys():
        setattr(estimator, name, resources[name])
    for inner in [*vars(estimator).values(), *dict(getattr(estimator, "steps", ())).values()]:
        if isinstance(inner, BaseEstimator):
            set_resources(inner, **resources)
