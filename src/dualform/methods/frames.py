"""Giving a user's own pipeline the user's own data frame, when prepared numbers will not do."""

import warnings
from typing import Any

from sklearn.base import clone

from dualform.data.dataset import Dataset
from dualform.learners.base import KernelLearner
from dualform.selection.design import Design
from dualform.splits.sampling import draw_per_class

_TRIAL_ROWS = 200


def takes_frame(estimator: Any, design: Design) -> bool:
    """Nothing in an estimator says so for sure, so it is tried on a few training rows.

    It gets the frame if only that works. If both work, it gets the frame if it picks columns, or
    if there are gaps that it fills itself or that the study was not asked to fill.
    """
    if design.frame is None or isinstance(estimator, KernelLearner):
        return False
    parts = [part for part in estimator.get_params().values() if hasattr(part, "get_params")]
    fills = any(hasattr(part, "missing_values") for part in parts)
    prefers = any(hasattr(part, "transformers") for part in parts)
    prefers |= design.has_gaps and (fills or not design.settings.impute)
    if not parts and not prefers:
        return False
    rows = design.first_training_set()
    strata = design.target.strata(design.answers[rows])
    each = max(10, _TRIAL_ROWS // (strata.max() + 1))
    rows = rows[draw_per_class(strata, each, design.settings.seed)]

    def fits(table: Any) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                clone(estimator).fit(table, design.answers[rows])
        except Exception:  # The user's code may raise anything.
            return False
        return True

    if prefers:
        return fits(design.frame.iloc[rows]) or not fits(design.encoded(rows))
    return not fits(design.encoded(rows)) and fits(design.frame.iloc[rows])


def frame_of(sources: list[Any], dataset: Dataset, design: Design) -> Any:
    """The design's rows and columns of the data and the test set, or None unless all are frames."""
    frames = [source[0] if isinstance(source, tuple) else source for source in sources]
    if not all(hasattr(part, "iloc") and part.ndim == 2 for part in frames):
        return None
    import pandas

    columns = frames[0].columns[dataset.schema.features]
    if not all(set(columns) <= set(frame.columns) for frame in frames):
        return None
    return pandas.concat([frame[columns] for frame in frames]).iloc[design.row_numbers]
