"""The three ways to split rows: at random, by whole groups, and forward in time."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import Generator

from dualform.errors import InputError
from dualform.kernels.tables import Floats, Indices
from dualform.splits.dealing import deal_groups
from dualform.splits.sampling import shuffled_within
from dualform.text import counted, option, quoted

_TIME_BLOCKS = 100  # Of all rows, so that a test set of a fifth of them has twenty.


class Fold(NamedTuple):
    """Rows to train on, and rows to score. Both are sorted."""

    training: Indices
    held_out: Indices


@dataclass(frozen=True, eq=False)
class Splitter(ABC):
    """A rule for holding out some of a table's rows.

    Attributes:
        strata: Each row's stratum, from 0. Where the rule allows, each part gets its share of each.
        column: The name of the user's column that the rule follows, if there is one.
    """

    kind: ClassVar[str]
    strata: Indices
    column: str | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.strata)

    def take(self, rows: Indices) -> Self:
        """The same rule for some of the rows, which are numbered anew from 0."""
        arrays: dict[str, Any] = {
            k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, **arrays)

    @property
    @abstractmethod
    def units(self) -> Indices:
        """A number for each row. Rows that share one are not independent of each other."""

    @abstractmethod
    def folds(self, count: int, random: Generator) -> list[Fold]:
        """The folds of a cross-validation. No row is held out twice.

        Raises InputError if there are too few rows, groups or times.
        """

    @abstractmethod
    def hold_out(self, share: float, random: Generator, step: int = 0, steps: int = 1) -> Fold:
        """About this share of the rows, held out. It is one of `steps` such test sets."""

    def _folds_of(self, parts: Indices, count: int) -> list[Fold]:
        return [_holding_out(parts == part) for part in range(count)]


@dataclass(frozen=True, eq=False)
class Random(Splitter):
    """For independent rows."""

    kind = "random"

    @property
    def units(self) -> Indices:
        return np.arange(len(self))

    def folds(self, count: int, random: Generator) -> list[Fold]:
        if len(self) < count:
            raise InputError(
                f"A training set has {counted(len(self), 'row')}, too few for {count} folds. "
                f"Lower {option('folds')} or {option('test_size')}."
            )
        parts = np.empty(len(self), np.intp)
        parts[shuffled_within(self.strata, random)] = np.arange(len(self)) % count
        return self._folds_of(parts, count)

    def hold_out(self, share: float, random: Generator, step: int = 0, steps: int = 1) -> Fold:
        rows = len(self)
        wanted = max(1, math.ceil(round(rows * share, 9)))
        order = shuffled_within(self.strata, random)
        # Evenly spaced picks give each stratum its share, to within one row.
        picks = (np.arange(rows + 1) * wanted + random.integers(rows)) // rows
        is_held_out = np.empty(rows, bool)
        is_held_out[order] = np.diff(picks) > 0
        return _holding_out(is_held_out)


@dataclass(frozen=True, eq=False)
class Grouped(Splitter):
    """The rows of one group, such as a customer or a set of copies, stay on one side.

    Attributes:
        groups: Each row's group, from 0.
    """

    kind = "grouped"
    groups: Indices

    @property
    def units(self) -> Indices:
        return self.groups

    def folds(self, count: int, random: Generator) -> list[Fold]:
        if (found := len(np.unique(self.groups))) < count:
            source = f"by {quoted(self.column)}" if self.column else "of rows that belong together"
            fewer = f"Lower {option('folds')} or {option('test_size')}, or give"
            raise InputError(
                f"A training set has {counted(found, 'group')} {source}, too few for {count} "
                f"folds. {fewer if found > 1 else 'Give'} {option('group', 'none')} to split the "
                "rows at random."
            )
        return self._folds_of(deal_groups(self.strata, self.groups, np.ones(count), random), count)

    def hold_out(self, share: float, random: Generator, step: int = 0, steps: int = 1) -> Fold:
        shares = np.array([1 - share, share])
        return _holding_out(deal_groups(self.strata, self.groups, shares, random) == 1)


@dataclass(frozen=True, eq=False)
class Forward(Splitter):
    """Train on the past and hold out what follows, in steps through the later half of the rows.

    Rows of equal time stay together, and the earliest rows are never held out.

    Attributes:
        times: Each row's time, in any unit.
        groups: If given, a group that is held out is also taken out of the past.
    """

    kind = "forward"
    times: Floats
    groups: Indices | None = None

    @property
    def units(self) -> Indices:
        """Blocks of time with about equal numbers of rows."""
        return np.sort(self.times).searchsorted(self.times) * _TIME_BLOCKS // len(self)

    def folds(self, count: int, random: Generator) -> list[Fold]:
        return self._steps(0.5, count, "folds")

    def hold_out(self, share: float, random: Generator, step: int = 0, steps: int = 1) -> Fold:
        return self._steps(max(share, min(share * steps, 0.5)), steps, "runs")[step]

    def _steps(self, share: float, count: int, flag: str) -> list[Fold]:
        """Cut the latest `share` of the rows into periods, each of which has its past."""
        distinct, sizes = np.unique(self.times, return_counts=True)
        if len(distinct) <= count:
            source = quoted(self.column) if self.column else "The time column"
            fewer = f"Lower {option(flag)}, or leave" if len(distinct) > 2 else "Leave"
            raise InputError(
                f"{source} has {counted(len(distinct), 'different time')} among the rows to "
                f"split, too few for {counted(count, 'step')} forward. {fewer} out "
                f"{option('time')}."
            )
        steps = np.arange(count)
        wanted = len(self) * (1 - share + share * steps / count)
        starts = (np.cumsum(sizes) - sizes / 2).searchsorted(wanted)
        # Where many rows share a time, the starts are pushed apart so that no period is empty.
        starts = steps + np.maximum.accumulate(np.clip(starts - steps, 1, len(distinct) - count))
        periods = distinct[starts].searchsorted(self.times, side="right") - 1
        return [self._step(periods < step, periods == step) for step in steps]

    def _step(self, is_past: np.ndarray, is_held_out: np.ndarray) -> Fold:
        if self.groups is not None:
            is_past &= ~np.isin(self.groups, self.groups[is_held_out])
            if not is_past.any():
                raise InputError(
                    "Every group of the earlier rows comes back later, so no past is left to "
                    f"train on. Give {option('group', 'none')} to test on known groups too."
                )
        return Fold(np.flatnonzero(is_past), np.flatnonzero(is_held_out))


def _holding_out(is_held_out: np.ndarray) -> Fold:
    return Fold(np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out))
