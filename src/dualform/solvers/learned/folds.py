"""Which rows each part of the fit may learn from, and on which it is judged."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from dualform.errors import InputError
from dualform.kernels.tables import Indices
from dualform.splits.splitters import Fold, Forward, Grouped, Random, Splitter

_FOLDS = 4


class Plan(NamedTuple):
    """One cross-validation that all the members share.

    Attributes:
        folds: An even number of them.
        fits: The folds, and after folds in time one that trains on all rows.
        final: The fits whose mean predicts new rows. Folds in time never see the latest rows.
        judged: The rows that some fold holds out.
        groups: A number shared by rows that are not independent, or None if all rows are.
    """

    folds: list[Fold]
    fits: list[Fold]
    final: slice
    judged: Indices
    groups: Indices | None

    def halves(self) -> list[tuple[Indices, list[Fold]]]:
        """Each half of the folds, after the rows that all of its folds train on."""
        middle = len(self.folds) // 2
        return [
            (reduce(np.intersect1d, [fold.training for fold in half]), half)
            for half in (self.folds[:middle], self.folds[middle:])
        ]

    def among_judged(self) -> "Plan":
        """For the judged rows alone, numbered anew. Each fold trains on all the others."""
        everything = np.arange(len(self.judged))
        parts = [self.judged.searchsorted(fold.held_out) for fold in self.folds]
        folds = [Fold(np.delete(everything, part), part) for part in parts]
        return Plan(folds, folds, slice(None), everything, None)


def make_plan(splitter: Splitter, random: np.random.Generator) -> Plan:
    """For two rows or more."""
    for count in _FOLDS, 2:
        try:
            folds = splitter.folds(count, random)
            break
        except InputError:  # There are too few rows, groups or times.
            continue
    else:
        if isinstance(splitter, Grouped):
            raise InputError(
                "All the training rows are in one group, so the learned kernel has no other group "
                "to tune itself on. Give two groups or more, or none."
            )
        return make_plan(Random(splitter.strata), random)
    judged = np.sort(np.concatenate([fold.held_out for fold in folds]))
    groups = None if isinstance(splitter, Random) else splitter.units
    if not isinstance(splitter, Forward):
        return Plan(folds, folds, slice(None), judged, groups)
    fits = [*folds, Fold(np.arange(len(splitter)), judged[:0])]
    return Plan(
        folds, fits, slice(-1, None), judged, groups if splitter.groups is None else splitter.groups
    )
