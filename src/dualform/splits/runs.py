"""The test set and the folds of every run of a job."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dualform.kernels.tables import Indices
from dualform.splits.sampling import split_generator
from dualform.splits.splitters import Splitter

TEST, NOT_HELD_OUT = -1, -2


@dataclass(frozen=True, eq=False)
class Splits:
    """A run has a fit for each fold, numbered from 0, and then a final fit, which is tested.

    Attributes:
        marks: [run, row], the fold that holds the row out, or `TEST`, or `NOT_HELD_OUT`.
        bits: [run, fit, row] as packed bits: whether the fit trains on the row.
    """

    marks: NDArray[np.int16]
    bits: NDArray[np.uint8]

    @classmethod
    def draw(
        cls,
        splitter: Splitter,
        runs: int,
        folds: int,
        test_size: float | None,
        seed: int,
        given_test: int = 0,
        trained_among: Callable[[Indices], Indices] = lambda rows: rows,
    ) -> Self:
        """`given_test` rows follow the splitter's. `trained_among` may thin out a training set."""
        rows = len(splitter) + given_test
        marks = np.full((runs, rows), NOT_HELD_OUT, np.int16)
        marks[:, len(splitter) :] = TEST
        bits = np.empty((runs, folds + 1, -(-rows // 8)), np.uint8)
        for run in range(runs):
            random, training = split_generator(seed, run), np.arange(len(splitter))
            if test_size is not None:
                training, test = splitter.hold_out(test_size, random, run, runs)
                marks[run, test] = TEST
            bits[run, folds] = _packed(trained_among(training), rows)
            for number, fold in enumerate(
                splitter.take(training).folds(folds, random) if folds else ()
            ):
                marks[run, training[fold.held_out]] = number
                bits[run, number] = bits[run, folds] & _packed(training[fold.training], rows)
        return cls(marks, bits)

    @property
    def runs(self) -> int:
        return len(self.marks)

    @property
    def final(self) -> int:
        """The number of the final fit, which is also the number of folds."""
        return self.bits.shape[1] - 1

    @property
    def sizes(self) -> Indices:
        """[run, fit], the rows trained on."""
        return np.bitwise_count(self.bits).sum(axis=2, dtype=np.intp)

    @property
    def is_trained(self) -> NDArray[np.bool_]:
        """[run, row], by the final fit."""
        return self._unpacked(self.bits[:, -1])

    def training(self, run: int, number: int) -> Indices:
        return np.flatnonzero(self._unpacked(self.bits[run, number]))

    def held_out(self, run: int, number: int) -> Indices:
        return np.flatnonzero(self.marks[run] == (TEST if number == self.final else number))

    def first_run_of(self, rows: Indices) -> Self:
        bits = np.packbits(self._unpacked(self.bits[:1])[..., rows], axis=-1)
        return type(self)(self.marks[:1, rows], bits)

    def _unpacked(self, bits: NDArray[np.uint8]) -> NDArray[np.bool_]:
        return np.unpackbits(bits, axis=-1, count=self.marks.shape[1]).view(bool)


def _packed(chosen: Indices, rows: int) -> NDArray[np.uint8]:
    is_chosen = np.zeros(rows, bool)
    is_chosen[chosen] = True
    return np.packbits(is_chosen)
