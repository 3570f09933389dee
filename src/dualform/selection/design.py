"""A table with its target and its splits: all that a machine needs to run any fit of a job."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from dualform.columns.encoder import TableEncoder
from dualform.data.typed import Features
from dualform.kernels.tables import Indices, Table
from dualform.lazy import cached_property
from dualform.selection.settings import Settings
from dualform.splits.runs import TEST, Splits
from dualform.splits.sampling import draw_sample, learner_seed
from dualform.splits.splitters import Splitter
from dualform.targets.metrics import Metric
from dualform.targets.target import Target

_MOST_TEST_SCORES = 25_000_000  # Kept of one method with many classes: runs × test rows × classes.
_SCORES_TO_CALIBRATE = 500_000  # For a model that is kept.
_ROWS_TO_CALIBRATE, _ROWS_OF_A_CLASS = 1000, 20  # For the log loss in a study's summary.


@dataclass(frozen=True, eq=False)
class Design:
    """Defaults depend on the first run's training rows alone.

    Attributes:
        answers: Each row's class or quantity, as `target` encodes it.
        splitter: Of all rows but the `given_test` ones, which come last.
        row_numbers: Each row's place in the file. A given test set is numbered after the file.
        frame: The rows as the user's data frame, if a method takes that.
        is_known_image: Whether the user or the file said that the rows are images.
    """

    features: Features
    answers: NDArray[Any]
    target: Target
    splitter: Splitter
    splits: Splits
    settings: Settings
    row_numbers: Indices
    given_test: int = 0
    ids: NDArray[Any] | None = None
    frame: Any = None
    is_known_image: bool = False

    def __len__(self) -> int:
        return len(self.answers)

    @cached_property
    def metric(self) -> Metric:
        return self.target.metric(self.settings.metric)

    @property
    def n_classes(self) -> int:
        return 0 if self.target.classes is None else len(self.target.classes)

    @property
    def has_test(self) -> bool:
        return bool(self.given_test or self.settings.test_size)

    def first_training_set(self) -> Indices:
        return self.splits.training(0, self.splits.final)

    @cached_property
    def class_sizes(self) -> Indices:
        """In the first training set. A quantity has none."""
        answers = self.answers[self.first_training_set()]
        return np.bincount(answers) if self.n_classes else np.zeros(0, np.intp)

    @cached_property
    def smallest_fit(self) -> int:
        return int(self.splits.sizes.min())

    @cached_property
    def largest_fit(self) -> int:
        return int(self.splits.sizes.max())

    @cached_property
    def encoder(self) -> TableEncoder:
        """As fitted for the first run's final fit."""
        rows = self.first_training_set()
        features = self.features if len(rows) == len(self) else self.features[rows]
        scale = (
            "none" if self.is_known_image and self.settings.scale == "auto" else self.settings.scale
        )
        encoder = TableEncoder(scale, impute=self.has_gaps, task=self.target.task)
        return encoder.fit(features, self.answers[rows])

    def new_encoder(self, of_pixels: bool = False) -> TableEncoder:
        """Whether to scale is decided once, so that a Gaussian width suits every fold."""
        scale = "standard" if self.encoder.scales_ and not of_pixels else "none"
        is_table = not (of_pixels or self.encoder.is_image_)
        return clone(self.encoder).set_params(scale=scale, mark_gaps=is_table)

    def encoded(self, rows: Indices) -> Table:
        if self.shares_one_table:
            return self.features.values[rows]
        return self.encoder.transform(self.features[rows])

    @cached_property
    def is_sparse(self) -> bool:
        """Once it is encoded."""
        return not isinstance(self.encoded(np.arange(1)), np.ndarray)

    @cached_property
    def has_gaps(self) -> bool:
        values = self.features.values
        return bool(np.isnan(values if isinstance(values, np.ndarray) else values.data).any())

    @property
    def shares_one_table(self) -> bool:
        """Whether every fit sees the same numbers."""
        return bool(self.encoder.changes_nothing_)

    @cached_property
    def is_mostly_queries(self) -> bool:
        """Whether most of a matrix of all rows would lie between rows that no fit trains on."""
        return 2 * int(self.splits.is_trained.any(axis=0).sum()) < len(self)

    @property
    def shares_one_matrix(self) -> bool:
        return self.shares_one_table and not self.is_mostly_queries

    @cached_property
    def scored(self) -> NDArray[np.bool_]:
        """[run, row], whose held-out scores are kept.

        The scores of many classes would be most of a study. So it keeps those of its test rows, and
        of a sample of the others to calibrate on.
        """
        marks, columns = self.splits.marks, self.target.score_columns
        if columns <= 2 or (self.metric.needs_scores and self.has_test):
            return np.ones(marks.shape, bool)
        kept, most = marks == TEST, max(_ROWS_TO_CALIBRATE, _ROWS_OF_A_CLASS * columns)
        if not self.has_test:
            most = _SCORES_TO_CALIBRATE // columns
        elif kept.sum() * columns > _MOST_TEST_SCORES:
            return np.zeros_like(kept)
        elif most * columns > _SCORES_TO_CALIBRATE:
            return kept
        for run, own in enumerate(marks):
            kept[run, draw_sample(np.flatnonzero(own >= 0), most, self.settings.seed)] = True
        return kept

    def sample(self, rows: Indices) -> "Design":
        """The first run, on some of the rows."""
        split_rows = rows[rows < len(self.splitter)]
        return replace(
            self,
            features=self.features[rows],
            answers=self.answers[rows],
            splitter=self.splitter.take(split_rows),
            splits=self.splits.first_run_of(rows),
            given_test=len(rows) - len(split_rows),
            frame=None if self.frame is None else self.frame.iloc[rows],
        )


@dataclass(frozen=True)
class RunFold:
    """One fit's rows in one run. A final fit that `scores_all` is asked about every row."""

    design: Design
    run: int
    number: int
    scores_all: bool = False

    @property
    def is_final(self) -> bool:
        return self.number == self.design.splits.final

    @property
    def training(self) -> Indices:
        return self.design.splits.training(self.run, self.number)

    @property
    def held_out(self) -> Indices:
        return self.design.splits.held_out(self.run, self.number)

    @property
    def queries(self) -> Indices:
        if self.scores_all:
            return np.arange(len(self.design))
        return self.held_out if len(self.held_out) else self.training[:1]  # Estimators need one.

    @property
    def splitter(self) -> Splitter:
        """For whatever holds out some of the training rows in its turn."""
        return self.design.splitter.take(self.training)

    @property
    def seed(self) -> int:
        return learner_seed(self.design.settings.seed, self.run, self.number)
