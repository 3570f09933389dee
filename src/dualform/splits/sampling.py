"""Seeded random draws. Each purpose has its own stream, so that one draw never shifts another."""

import numpy as np

from dualform.kernels.tables import Indices

_SPLITS, _SUBSET, _LEARNERS, _SAMPLES = range(4)


def split_generator(seed: int, run: int) -> np.random.Generator:
    return np.random.default_rng([seed, _SPLITS, run])


def learner_seed(seed: int, run: int, fold: int) -> int:
    return int(np.random.SeedSequence([seed, _LEARNERS, run, fold]).generate_state(1)[0] >> 1)


def draw_sample(rows: Indices, most: int, seed: int) -> Indices:
    """Up to `most` of these rows, sorted."""
    return np.sort(np.random.default_rng([seed, _SAMPLES]).permutation(rows)[:most])


def draw_per_class(labels: Indices, most: int | Indices, seed: int) -> Indices:
    """Up to `most` random rows of each class, in their order. `most` may be given for each."""
    order = shuffled_within(labels, np.random.default_rng([seed, _SUBSET]))
    _, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    by_start = np.argsort(starts)
    place_in_class = np.arange(len(order)) - np.repeat(starts[by_start], sizes[by_start])
    return np.sort(order[place_in_class < np.broadcast_to(most, labels.max() + 1)[labels[order]]])


def draw_at_shares(labels: Indices, share: float, seed: int) -> Indices:
    """This share of each class's rows, rounded up."""
    return draw_per_class(labels, np.ceil(share * np.bincount(labels)).astype(np.intp), seed)


def shuffled_within(strata: Indices, random: np.random.Generator) -> Indices:
    """The rows stratum by stratum, with both in random order."""
    order = random.permutation(len(strata))
    return order[np.argsort(random.permutation(strata.max() + 1)[strata[order]], kind="stable")]
