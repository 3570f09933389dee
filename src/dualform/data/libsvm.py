"""LIBSVM's format: each line is a label, then `index:value` for the cells that are not 0."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from dualform.data import limits
from dualform.data.cells import Matrix, Texts
from dualform.data.numerals import arrow_texts, is_missing, take, to_numbers, view
from dualform.data.table import Table
from dualform.data.text_file import Piece
from dualform.errors import InputError
from dualform.text import quoted

_SEVERAL_LABELS = r"-?[0-9]+(?:, ?-?[0-9]+)+"
_PAIR = r"-?[0-9]+:[^\s:,;|]+(?:\s|$)|(?:[0-9]+:[0-9]+:[0-9.]+\s+){2}"  # Or libffm's triples.
_START = re.compile(rf"(?:(?:[^\s:,;|]+|{_SEVERAL_LABELS})\s+)?(?:qid:\S+\s+)?(?:{_PAIR})")
_LINE = re.compile(rf"((?:{_SEVERAL_LABELS}|[^\s:]+)(?!\S)|)\s*(?:qid:\S+\s*)?(.*)")


def is_libsvm(start: str) -> bool:
    """Whether most of the first lines that hold more than a label start as LIBSVM's do."""
    sample = [text for _, text in _content(start, 1) if ":" in text or len(text.split()) > 1][:20]
    fitting = list(filter(_START.match, sample))
    # A time of day near the start of a row looks like a pair too, but no pairs follow it.
    return 2 * len(fitting) > len(sample) and any(":" in t.rsplit(None, 1)[-1] for t in fitting)


def read_libsvm(pieces: Iterable[Piece], name: str) -> Table:
    """Indices count from 0 if the file holds an index 0, and otherwise from 1."""
    from scipy import sparse

    blocks = [_parse(rows, name) for line, text in pieces if (rows := _content(text, line))]
    lines, labels, counts, indices, values = map(np.concatenate, zip(*blocks, strict=True))
    first_index = int(indices.min(initial=1))
    shape = len(lines), int(indices.max(initial=0)) + 1 - first_index
    limits.check_shape(name, *shape, stored=len(values))
    starts = np.cumsum(np.r_[0, counts], dtype=np.int32)
    X = sparse.csr_array((values, indices - first_index, starts), shape=shape)
    X.sort_indices()
    if not X.has_canonical_format:
        places = np.repeat(lines, counts)
        repeat = np.argmax((np.diff(X.indices) == 0) & (np.diff(places) == 0))
        index = X.indices[repeat] + first_index
        raise InputError(f"{name}, line {places[repeat]}: index {index} is given twice.")
    counts_rows = first_index == 0 and shape[1] == shape[0] + 1 > 2
    if counts_rows and np.array_equal(np.sort(X[:, [0]].toarray(), None), np.arange(1, shape[1])):
        raise InputError(
            f"{name} is a precomputed kernel matrix, since its index 0 counts the rows. Give the "
            "rows' features instead, or in Python the matrix to SVC(kernel='precomputed')."
        )
    return Table(
        name,
        Matrix(X),
        lines=lines,
        labels=Texts.of(labels) if any(labels) else None,
        label_name="the start of each line",
        first_index=first_index,
    )


def _content(piece: str, first_line: int) -> list[tuple[int, str]]:
    texts = (text.partition("#")[0].strip() for text in piece.split("\n"))
    return [(line, text) for line, text in enumerate(texts, first_line) if text]


def _parse(rows: list[tuple[int, str]], name: str) -> tuple[NDArray[Any], ...]:
    """Each row's line, label and number of cells, then the cells' indices and values."""
    lines = np.array([line for line, _ in rows])
    labels, texts = zip(*(_LINE.findall(text)[0] for _, text in rows), strict=True)
    for line, label in zip(lines, labels, strict=True):
        if "," in label:
            raise InputError(
                f"{name}, line {line}: {quoted(label)} is a list of labels, as in LIBSVM's "
                "multi-label layout. Dualform needs one label for each row."
            )
    words = pc.ascii_split_whitespace(arrow_texts(filter(None, texts)))
    counts = np.zeros(len(rows), dtype=np.int32)
    counts[list(map(bool, texts))] = np.diff(view(words.offsets))
    pairs = words.flatten()

    def refuse(wrong: NDArray[np.bool_], cause: str) -> None:
        if wrong.any():
            line, pair = np.repeat(lines, counts)[wrong][0], pairs[wrong.argmax()].as_py()
            raise InputError(f"{name}, line {line}: {quoted(pair)} {cause}.")

    malformed = ~view(pc.match_substring_regex(pairs, "^[0-9]+:[^:,]+$"))
    refuse(malformed, "is not index:value, as the LIBSVM format needs")
    halves = pc.split_pattern(pairs, ":").flatten()
    indices, values = to_numbers(halves).reshape(-1, 2).T
    limit = limits.MAX_SPARSE_COLUMNS
    refuse(indices > limit, f"has an index past the limit of {limit:,} columns")
    wrong = np.isnan(values)
    spellings = take(halves, 2 * np.flatnonzero(wrong) + 1).to_pylist()
    wrong[wrong] = [not is_missing(spelling) for spelling in spellings]
    refuse(wrong, "has a value that is not a number")
    return lines, np.array(labels, object), counts, indices.astype(np.int32), values.copy()
