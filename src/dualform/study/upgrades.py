"""Gives what a folder of format 1 or 2 holds the parts that format 3 has, as it is loaded."""

from contextlib import suppress
from typing import Any

import numpy as np

from dualform.learners.neighbors import KernelNeighborsClassifier
from dualform.learners.perceptron import KernelPerceptron
from dualform.learners.ridge import KernelRidgeClassifier
from dualform.learners.svc import SVC
from dualform.methods.catalogue import recipe_of
from dualform.selection.records import Arrays
from dualform.splits.runs import TEST
from dualform.targets.scores import Meaning
from dualform.targets.target import Classes

_FIRST_LEARNERS: dict[str, Any] = {
    f"dualform.{kind.__name__}": kind
    for kind in (KernelPerceptron, SVC, KernelRidgeClassifier, KernelNeighborsClassifier)
}


def manifest(saved: dict[str, Any]) -> dict[str, Any]:
    saved["settings"].setdefault("metric", "error")
    with suppress(KeyError):  # Whoever needs a missing part says that the study is damaged.
        data = saved["data"]
        saved["data"] = {"task": Classes.task, "scale": None, "warnings": []} | data
        kind = "grouped" if data["groups"] else "random"
        saved.setdefault("split", {"kind": kind, "column": None, "reasons": []})
        saved["methods"] = {name: _entry(name, entry) for name, entry in saved["methods"].items()}
    return saved


def is_encoded_alike(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Those formats knew scaled numbers and a column for each category, and marked no gaps."""
    before, now = (data["median_squared_distance"] or 0 for data in (old, new))
    return bool(
        new["is_plainly_encoded"]
        and old["scaling"] == new["scaling"]
        and np.isclose(before, now, 1e-9, 0)
    )


def rows(arrays: Arrays) -> Arrays:
    """Groups were not saved, so the tests of significance take each row on its own, as they did."""
    return {
        "is_trained": arrays["splits"] != TEST,
        "units": np.arange(len(arrays["labels"])),
    } | arrays


def method(arrays: Arrays) -> Arrays:
    """Only two classes had the scores to calibrate on, and one column can be read as a margin."""
    return {"meaning": np.array([Meaning.MARGINS] * len(arrays["chosen"]))} | arrays


def unit(arrays: Arrays, of_study: Arrays, run: int) -> Arrays:
    """Format 1 has no scores. Format 2 has every row's for two classes, or else the test rows'."""
    if "scores" not in arrays:
        return arrays
    scored = (of_study["splits"][run] == TEST) | (arrays["scores"].shape[2] == 1)
    return arrays | {
        "scored": scored,
        "meaning": np.array([Meaning.MARGINS] * len(arrays["final"])),
    }


def _entry(name: str, entry: dict[str, Any]) -> dict[str, Any]:
    if "words" in entry:
        return entry
    definition = entry["definition"]
    recipe = recipe_of(name, Classes.task) if definition["named"] else None
    entry = entry | {
        "words": recipe and recipe.words,
        "can_be_saved": bool(recipe and recipe.can_be_saved),
    }
    if "learner" in entry:
        return entry
    teams: dict[str, list[int]] = {}
    kind = _FIRST_LEARNERS.get(definition["estimator"]["class"])
    description = (recipe and recipe.description) or (kind._algorithm.description if kind else None)
    for position, own in enumerate(definition["grid"]):
        params = definition["estimator"]["params"] | own
        shared = [*description.one_fit_serves] if description else []
        is_plain = kind is KernelPerceptron and params["multiclass"] == "ovr"
        if is_plain and params["kernel"] == "poly" and not params["average"]:
            shared += ["degree"] * (2 <= params["degree"] <= 15)
        teams.setdefault(repr(own | dict.fromkeys(shared)), []).append(position)
    return entry | {"learner": description and description.saved(), "teams": [*teams.values()]}
