"""Patterns on the cube {−1, 1}ⁿ.

A random coordinate is a hash of (seed, trial, role, example, position) and of nothing else. So
every learner, dimension and sample size meets the same random numbers, in any order of work.
"""

from functools import cache

import numpy as np

TRAINING, TESTING = 0, 1
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


def whole_cube(n: int) -> np.ndarray:
    """All 2ⁿ patterns, one a row."""
    bits = (np.arange(2**n)[:, None] >> np.arange(n)) & 1
    return (2 * bits - 1).astype(np.int8)


def random_patterns(seed: int, trials: range, role: int, count: int, n: int) -> np.ndarray:
    """Independent uniform patterns, as int8 of shape (trials, count, n)."""
    streams = _children(_key(seed), 2 * np.asarray(trials) + role)
    examples = _children(streams, np.arange(count))
    words = _children(examples, np.arange(-(-n // 64))).astype("<u8", copy=False)
    patterns = np.unpackbits(words.view(np.uint8), -1, count=n, bitorder="little").view(np.int8)
    patterns += patterns
    patterns -= 1
    return patterns


@cache
def _key(seed: int) -> np.ndarray:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64).reshape(())


def _children(states: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Outputs of SplitMix64 (Steele, Lea and Flood, 2014) from each state, on a new last axis."""
    z = states[..., None] + (positions.astype(np.uint64) + np.uint64(1)) * _STRIDE
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        z ^= z >> np.uint64(shift)
        z *= np.uint64(factor)
    z ^= z >> np.uint64(31)
    return z
