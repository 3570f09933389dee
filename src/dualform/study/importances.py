"""A learner's feature importances, by the columns of the user's table."""

from typing import Any

import numpy as np

from dualform.errors import InputError
from dualform.selection.records import Arrays
from dualform.study.results import MethodResults

_LISTED = 1000


def with_importances(methods: list[MethodResults]) -> list[MethodResults]:
    if found := [method for method in methods if "importances" in method.arrays]:
        return found
    raise InputError("None of these methods says which columns matter.")


def ranked_importances(arrays: Arrays, data: dict[str, Any]) -> list[dict[str, Any]]:
    """Up to 1,000 columns, the most important first, over the runs' chosen candidates."""
    if "importances" not in arrays:
        return []
    if not (
        by_run := arrays["importances"][np.arange(len(arrays["chosen"])), arrays["chosen"]]
    ).any():
        return []
    names = data.get("feature_names")
    return [
        {
            "column": names[k] if names else f"feature {k + 1}",
            "mean": float(by_run[:, k].mean()),
            "std": float(by_run[:, k].std(ddof=1)) if len(by_run) > 1 else None,
        }
        for k in np.argsort(-by_run.mean(axis=0), kind="stable")[:_LISTED]
    ]
