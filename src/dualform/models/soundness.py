"""Whether a loaded model is whole. Checksums catch damage, but not a file that was edited."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from dualform.errors import InputError
from dualform.models.table_model import TableModel

# Past this, one dense row would cost more than the sparse rows that the model is for.
_WIDEST_TRIAL = 10**6


def require_sound(model: Any) -> None:
    """Raise now whatever a part of the wrong type would raise later."""
    if isinstance(model, TableModel):
        if not model.schema.is_sound():
            raise ValueError("its columns are not described as they were saved")
        typical, width = model.typical_rows, len(model.schema.features)
        if typical is not None and (typical.shape[1:], typical.dtype) != ((width,), np.float64):
            raise ValueError("its typical rows do not have its columns")
        model = model.estimator
    if (width := _width_of(model)) <= _WIDEST_TRIAL:
        # A sound model may refuse this row, but only with one of our own errors.
        with warnings.catch_warnings(action="ignore"), suppress(InputError):
            model.predict(np.zeros((1, width)))


def _width_of(model: Any) -> int:
    """A pipeline takes its width from its first step, which may be "passthrough"."""
    steps = [step for _, step in getattr(model, "steps", ()) if step not in (None, "passthrough")]
    return _width_of(steps[0]) if steps else model.n_features_in_
