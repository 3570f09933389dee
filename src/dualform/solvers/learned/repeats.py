"""Repeated rows: merged for learning, and recalled when one comes again.

A row that is left out alone is predicted perfectly by its copy, which would reward a kernel that
only memorises. So copies are merged. What they say of each other is kept apart: a query that
equals a training row gets (Σ answers + s·p)/(copies + s), from the answers of that row's copies and
the model's own prediction p. The concentration s is small where copies tend to agree.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dualform.kernels.tables import Floats, Indices
from dualform.solvers.learned.columns import Blocks

_CONCENTRATIONS = 2.0 ** np.arange(8, -5, -1)
_SAME = 1e-12  # Fingerprints this close differ only by rounding.


class Recall(NamedTuple):
    """The training rows' fingerprints, rising, and their Σ answers/s and copies/s."""

    fingerprints: Floats
    sums: Floats
    counts: Floats

    def __call__(self, blocks: Blocks, predicted: Floats) -> Floats:
        own = fingerprints(blocks)
        places = self.fingerprints[:-1].searchsorted(own - _SAME)
        is_known = (np.abs(self.fingerprints[places] - own) <= _SAME)[:, None]
        return recalled(predicted, is_known * self.sums[places], is_known * self.counts[places])


def fingerprints(blocks: Blocks) -> Floats:
    """Each row's projection on a fixed direction. Rows that differ get different ones.

    Unlike a hash, it hardly moves when a column changes its units. Sorting by it therefore gives an
    order that depends on neither the units nor the order in which the rows came.
    """
    total = np.zeros(blocks[0].shape[0])
    for number, block in enumerate(blocks):
        direction = _direction(block.shape[1], number)
        is_dense = isinstance(block, np.ndarray)
        total += np.einsum("ij,j->i", block, direction) if is_dense else block @ direction
    return total


def recalled(predicted: Floats, sums: Floats, counts: Floats) -> Floats:
    return (predicted + sums) / (1 + counts)


def totals(places: Indices, values: Floats) -> Floats:
    """The sums of the rows of `values` that have each place."""
    return np.column_stack([np.bincount(places, column) for column in values.T])


def concentration(
    answers: Floats,
    predicted: Floats,
    sums: Floats,
    counts: Floats,
    weights: Floats,
    are_classes: bool,
) -> float:
    """The s that best predicts each copy's answer from the `sums` and `counts` of the others."""

    def loss(s: float) -> float:
        values = recalled(predicted, sums / s, counts / s)
        losses = -answers * np.log(values + 1e-12) if are_classes else (answers - values) ** 2
        return float(weights @ losses.sum(axis=1))

    return float(min(_CONCENTRATIONS, key=loss))


@lru_cache(maxsize=8)
def _direction(width: int, block: int) -> Floats:
    """Saved models depend on it, and NumPy promises never to change this generator."""
    return np.random.RandomState(block).uniform(-1, 1, width)
