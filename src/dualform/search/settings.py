"""Sorting a search's candidates into those that can share their pipeline's earlier steps."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from dualform.selection.candidates import Params
from dualform.selection.execute import grouped
from dualform.selection.fits import batch_algorithm, token


@dataclass(frozen=True)
class Setting:
    """The candidates that differ only in their learner's parameters, by place in the search.

    `prefix` is what a pipeline puts before the names of those parameters.
    """

    pipeline: Pipeline | None
    prefix: str
    positions: list[int]
    params: list[Params]
    learners: list[Any]

    @property
    def earlier_steps(self) -> list[tuple[str, Any]]:
        return [] if self.pipeline is None else list(self.pipeline.steps[:-1])


def settings_of(estimator: Any, candidates: list[Params]) -> list[Setting]:
    """Of those candidates that are sound and end in a learner that takes batches."""
    is_pipeline = type(estimator) is Pipeline  # A subclass may resample, or fit in its own way.
    prefix = f"{estimator.steps[-1][0]}__" if is_pipeline and estimator.steps else ""

    def of_earlier_steps(position: int) -> Params:
        return {k: v for k, v in candidates[position].items() if not k.startswith(prefix)}

    def key(position: int) -> Any:
        return tuple((k, type(v), token(v)) for k, v in of_earlier_steps(position).items())

    settings = []
    for positions in grouped(range(len(candidates)), key).values():
        learners = {}
        with suppress(Exception):  # Its single fit raises the error, as `error_score` says.
            whole, shared = clone(estimator), of_earlier_steps(positions[0])
            if shared:
                whole.set_params(**clone(shared, safe=False))
            last = whole.steps[-1][1] if is_pipeline else whole
            for position in positions if batch_algorithm(last) else ():
                own = {
                    k[len(prefix) :]: v for k, v in candidates[position].items() if k not in shared
                }
                with suppress(Exception):
                    learners[position] = _checked_copy(last, own)
        if kept := [position for position in learners if batch_algorithm(learners[position])]:
            parts = [candidates[i] for i in kept], [learners[i] for i in kept]
            settings.append(Setting(whole if is_pipeline else None, prefix, kept, *parts))
    return settings


def _checked_copy(learner: Any, params: Params) -> Any:
    """`set_params` takes as long as a small fit, so plain parameters are simply assigned."""
    changed = copy(learner)
    if params.keys() <= vars(learner).keys():
        vars(changed).update(params)
    else:
        changed.set_params(**params)
    changed._check_params()
    return changed
