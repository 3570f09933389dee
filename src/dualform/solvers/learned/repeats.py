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
from dualform.solvers.learned.responses import Responses

_CONCENTRATIONS = 2.0 ** np.arange(8, -5, -1)
_ROWS_FOR_CONCENTRATION = 2**16
_MOST_COPIES = 10  # Times the median. No row counts for more, so that none rules the fit.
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


def merged(answers: Floats, weights: Floats, places: Indices) -> Responses:
    """One response for each place: the mean of its rows' answers, with the sum of their weights."""
    masses, copies = np.bincount(places, weights), np.bincount(places)
    targets = _totals(places, weights[:, None] * answers) / masses[:, None]
    masses = masses * np.minimum(1, _MOST_COPIES * np.median(copies) / copies)
    outputs = targets[:, 1:].copy() if answers.shape[1] == 2 else targets
    return Responses(outputs, (masses / masses.mean()).clip(1e-9), answers.shape[1] > 1)


def fit_recall(
    prints: Floats,
    places: Indices,
    answers: Floats,
    weights: Floats,
    repeats: Floats,
    predicted: Floats,
) -> tuple[Recall, Floats]:
    """The recall, and each row's held-out prediction once the other rows equal to it are recalled.

    s is that which best predicts each copy's answer from the other copies.
    """
    masses = (weights * repeats.sum() / weights.sum())[:, None]
    sums, counts = _totals(places, masses * answers), _totals(places, masses)
    copies = np.bincount(places, repeats)[places]
    rows = np.flatnonzero(copies > 1)[:: 1 + int(repeats.sum()) // _ROWS_FOR_CONCENTRATION]
    one, own = (masses / repeats[:, None])[rows], answers[rows]
    other_sums, other_counts = sums[places[rows]] - one * own, counts[places[rows]] - one

    def loss(s: float) -> float:
        values = recalled(predicted[rows], other_sums / s, other_counts / s)
        losses = -own * np.log(values.clip(1e-12)) if own.shape[1] > 1 else (own - values) ** 2
        return float((masses[rows, 0] / copies[rows]) @ losses.sum(axis=1))

    s = min(_CONCENTRATIONS, key=loss)
    held_out = recalled(
        predicted, (sums[places] - masses * answers) / s, (counts[places] - masses) / s
    )
    return Recall(prints, sums / s, counts / s), held_out


def _totals(places: Indices, values: Floats) -> Floats:
    return np.column_stack([np.bincount(places, column) for column in values.T])


@lru_cache(maxsize=8)
def _direction(width: int, block: int) -> Floats:
    """Saved models depend on it, and NumPy promises never to change this generator."""
    return np.random.RandomState(block).uniform(-1, 1, width)
