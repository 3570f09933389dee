"""Sentences as TF-IDF of hashed terms. Only hashes are kept, so a model holds nobody's words.

There are two families of terms: words and pairs of words, and runs of two to five characters
between spaces. The second copes with misspellings, and with scripts that have no spaces.
Saved models depend on every detail of the hashing.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dualform.compiled import compiled
from dualform.kernels.tables import Floats, Indices

_BITS = 20
_BUCKETS = 2**_BITS  # For each family.
_LONGEST_RUN = 5
_CHUNK = 4096  # Sentences that are hashed at a time.
_SPACE = ord(" ")
# An odd multiplier with well-mixed bits: 2⁶⁴ over the golden ratio, as a signed integer.
_MIXER = 0x9E3779B97F4A7C15 - 2**64


@dataclass(frozen=True, eq=False)
class Terms:
    """The buckets that the training rows fill, sorted, and their inverse document frequencies."""

    buckets: NDArray[np.int32]
    weights: Floats

    @classmethod
    def of(cls, counts: Any) -> Self:
        holders = np.bincount(counts.indices)
        buckets = np.flatnonzero(holders).astype(np.int32)
        return cls(buckets, 1 + np.log((1 + counts.shape[0]) / (1 + holders[buckets])))

    def __call__(self, counts: Any) -> Any:
        """[row, bucket]. In each row, each family has length √½, so that the whole has 1."""
        rows, width = counts.shape[0], len(self.buckets)
        if not width:
            return sparse.csr_array((rows, 0))
        if counts.nnz < _BUCKETS // 64:
            columns = self.buckets.searchsorted(counts.indices).clip(max=width - 1)
        else:  # A table of all buckets is then quicker than searching.
            column_of = np.zeros(2 * _BUCKETS, np.int32)
            column_of[self.buckets] = np.arange(width)
            columns = column_of[counts.indices]
        values = (1 + np.log(counts.data, dtype=np.float64)) * self.weights[columns]
        values[self.buckets[columns] != counts.indices] = 0
        families = np.repeat(2 * np.arange(rows), np.diff(counts.indptr))
        families += counts.indices >= _BUCKETS
        values /= np.sqrt(2 * np.bincount(families, values**2)).clip(min=1)[families]
        cells = values, columns.astype(counts.indices.dtype), counts.indptr.copy()
        weighted = sparse.csr_array(cells, shape=(rows, width))
        weighted.eliminate_zeros()
        return weighted


def count_terms(texts: Sequence[str]) -> Any:
    """[text, bucket] in CSR: how often each text has the terms of each bucket."""
    chunks = [_count_chunk(texts[at : at + _CHUNK]) for at in range(0, len(texts), _CHUNK)]
    return chunks[0] if len(chunks) == 1 else sparse.vstack(chunks, format="csr")


def _count_chunk(texts: Sequence[str]) -> Any:
    padded = [f" {' '.join(unicodedata.normalize('NFKC', t).casefold().split())} " for t in texts]
    letters = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.int32)
    # A script's vowel signs and accents are marks (M), and belong to their words.
    in_words = np.bincount(letters) > 0
    for letter in np.flatnonzero(in_words):
        in_words[letter] = unicodedata.category(chr(letter))[0] in "LMN"
    starts = np.cumsum([0, *map(len, padded)])
    buckets, ends = np.empty(_LONGEST_RUN * len(letters), np.int32), np.zeros(len(starts), np.int32)
    _hash_terms(letters, in_words, starts, buckets, ends)
    cells = np.ones(ends[-1], np.float32), buckets[: ends[-1]], ends
    counts = sparse.csr_array(cells, shape=(len(texts), 2 * _BUCKETS))
    counts.sum_duplicates()
    return counts.copy()  # The copy lets go of the spare room.


@compiled
def _hash_terms(letters: Any, in_words: Any, starts: Indices, buckets: Any, ends: Any) -> None:
    """Write the bucket of every term of each text. A text begins and ends with a space."""
    found, shift, mask = 0, 64 - _BITS, _BUCKETS - 1
    for text in range(len(starts) - 1):
        word = previous = 0
        for at in range(starts[text], starts[text + 1]):
            if in_words[letters[at]]:
                word = (word + letters[at]) * _MIXER
            elif word != 0:
                buckets[found] = (word >> shift) & mask
                found += 1
                if previous != 0:
                    buckets[found] = (((previous >> 1) ^ word) * _MIXER >> shift) & mask
                    found += 1
                word, previous = 0, word
            run = letters[at] * _MIXER
            for last in range(at + 1, min(at + _LONGEST_RUN, starts[text + 1])):
                if letters[last] == letters[last - 1] == _SPACE:  # The text is empty.
                    break
                run = (run + letters[last]) * _MIXER
                buckets[found] = _BUCKETS + ((run >> shift) & mask)
                found += 1
                if letters[last] == _SPACE:
                    break
        ends[text + 1] = found
