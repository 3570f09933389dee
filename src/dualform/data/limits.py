"""The largest input that is read. Readers ask here before they allocate."""

from typing import Any

from dualform.errors import InputError
from dualform.resources import format_size, free_memory

MAX_ROWS = 10_000_000
MAX_COLUMNS = 500_000
MAX_SPARSE_COLUMNS = 20_000_000
MAX_CELLS = 2_000_000_000
MAX_CLASSES = 1_000
MAX_LEVELS = 500_000  # Of one column of categories.
MAX_LINE = 32 * 2**20  # Characters, as are the next two.
MAX_CELL = 2**17
MAX_NAME = 500  # An id, a group or a label.


def check_shape(name: str, rows: int, columns: int, stored: int | None = None) -> None:
    """Refuse a table past the limits. `stored` is the number of cells of a sparse one."""
    cells = rows * columns if stored is None else stored
    for count, noun, limit in (
        (rows, "rows", MAX_ROWS),
        (columns, "columns", MAX_COLUMNS if stored is None else MAX_SPARSE_COLUMNS),
        (cells, "cells", MAX_CELLS),
    ):
        if count > limit:
            raise InputError(f"{name} has {count:,} {noun} or more. The limit is {limit:,}.")


def check_memory(name: str, size: int) -> None:
    if size > 2**26 and size > (free := free_memory()):
        raise InputError(
            f"Reading {name} needs {format_size(size)} or more, and {format_size(free)} is free. "
            "Read fewer rows, or use a machine with more memory."
        )


def dense(X: Any, name: str) -> Any:
    """A dense copy of a matrix."""
    check_shape(name, *X.shape)
    check_memory(name, 8 * X.shape[0] * X.shape[1])
    return X.toarray() if hasattr(X, "toarray") else X.copy()
