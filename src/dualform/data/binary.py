"""Parquet and npz files."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from dualform.data.arrays import arrow_table, memory_table
from dualform.data.limits import check_memory, check_shape
from dualform.data.reading import Known, Reading
from dualform.data.spelling import clean, label_text, name_key
from dualform.data.table import Column, Table
from dualform.data.text_file import UNPACKING_ERRORS
from dualform.errors import InputError
from dualform.resources import Workers
from dualform.text import listed, option, quoted

_LABEL_ARRAYS = ("y", "label", "labels", "target", "class")
_CHUNK_CELLS = 2**20


def read_parquet(path: Path, reading: Reading, known: Known, in_chunks: bool) -> Iterator[Table]:
    """A saved data frame's index is no column, unless a setting or the training data names it."""
    from pyarrow import parquet

    wanted = known.names | set(map(name_key, reading.named()))
    with path.open("rb") as stream:
        try:
            file = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            height, width = file.metadata.num_rows, file.metadata.num_columns
            step = max(_CHUNK_CELLS // max(width, 1), 1)
            if in_chunks and height > step:
                start = 0
                for batch in file.iter_batches(step, use_threads=False):
                    table = arrow_table(pa.table(batch), path.name, wanted, start)
                    yield replace(table, source_rows=np.arange(start, start := start + len(batch)))
                return
            check_shape(path.name, height, width)
            check_memory(path.name, 16 * height * width)
            content = file.read(use_threads=Workers().count >= pa.cpu_count())
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{path.name} is damaged or is not Parquet: {error}") from None
    yield arrow_table(content, path.name, wanted)


def read_npz(path: Path, label: Column | None, group: Column | None) -> Table:
    """One array of rows, with the labels in another array or else in one of its columns."""
    name = path.name
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.namelist():
                with archive.open(member) as stream:
                    _check_array(stream, name)
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
    except InputError:
        raise
    except (*UNPACKING_ERRORS, ValueError) as error:
        raise InputError(f"{name} cannot be read as an npz file: {error}") from None
    tables = [key for key in arrays if key.lower() == "x"] or [
        key
        for key, array in arrays.items()
        if array.ndim > 1 and key != label and key.lower() not in _LABEL_ARRAYS
    ]
    if len(tables) != 1:
        raise InputError(
            f"{name} holds {listed(list(arrays)) or 'no arrays'}. "
            "Save the rows as X and their labels as y: numpy.savez(path, X=X, y=y)."
        )
    X, names = arrays.pop(tables[0]), arrays.pop("feature_names", None)
    groups = arrays.pop(group, None)
    if label is None:
        fitting = [key for key in arrays if key.lower() in _LABEL_ARRAYS]
        fitting = fitting or [key for key in arrays if arrays[key].shape == X.shape[:1]]
        if len(fitting) > 1:
            raise InputError(
                f"{name}: the labels could be {listed(fitting)}. Give {option('label')}."
            )
        label = fitting[0] if fitting else None
    table = memory_table(X, arrays.get(label), groups, name)
    if np.shape(names) == (table.width,):
        table = replace(table, names=tuple(clean(label_text(title)) for title in names))
    return replace(table, label_name=f"array {quoted(str(label))}") if label in arrays else table


def _check_array(stream: IO[bytes], name: str) -> None:
    form = np.lib.format
    short = form.read_magic(stream) == (1, 0)
    shape, _, dtype = (form.read_array_header_1_0 if short else form.read_array_header_2_0)(stream)
    if dtype.hasobject:
        raise InputError(
            f"{name} holds Python objects, which could run code when loaded. "
            "Save text as `array.astype(str)`, and numbers as `array.astype(float)`."
        )
    check_shape(name, prod(shape[:1]), prod(shape[1:]))
    check_memory(name, prod(shape) * (dtype.itemsize + 8))
