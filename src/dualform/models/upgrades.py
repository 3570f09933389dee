"""Builds today's objects from what model format 1, and the pickles of its releases, stored."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from dualform.columns.released import from_preparation
from dualform.learners.answers import meaning_of, steps_of
from dualform.models.stored_schema import upgraded_schema
from dualform.models.table_model import TableModel
from dualform.targets.calibration import Calibration
from dualform.targets.scores import Meaning


def table_model_params(stored: dict[str, Any]) -> dict[str, Any]:
    """The model keeps its labels, and its probabilities become the calibrated ones."""
    params = {"calibration": None, "typical_rows": None} | stored
    params["labels_by_probability"] = params.pop("leader", None) == "probabilities"
    params["schema"] = upgraded_schema(
        params["schema"], (params["training"] or {}).get("id_column")
    )
    if (calibration := params["calibration"]) is not None:
        slopes, classes = calibration.slopes, len(calibration.intercepts)
        meaning = Meaning.VOTES if calibration.votes else Meaning.MARGINS
        if meaning_of(steps_of(params["estimator"])[-1], classes) == Meaning.PROBABILITIES:
            # It was given their logarithms, or for two classes half of the difference.
            slopes = np.array([slopes[0] / (2 if classes == 2 else 1), 0])
            meaning = Meaning.PROBABILITIES
        params["calibration"] = Calibration(slopes, calibration.intercepts, meaning)
    return params


def _as_stored(params: dict[str, Any], state: dict[str, Any]) -> SimpleNamespace:
    return SimpleNamespace(**params)


def _table_model(params: dict[str, Any], state: dict[str, Any]) -> TableModel:
    return TableModel(**table_model_params(params))


FORMAT_1: dict[str, Callable[..., Any]] = {
    "Preparation": from_preparation,
    "TableModel": _table_model,
    "CalibratedModel": _table_model,
    **dict.fromkeys(("Schema", "Layout", "Calibration"), _as_stored),
}
