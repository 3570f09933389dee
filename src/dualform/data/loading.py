"""From a name or a file to a labelled table."""

from os import PathLike
from pathlib import Path

import numpy as np

from dualform.data.dataset import Dataset
from dualform.data.named import NAMES, load_named


def load_data(source: str | PathLike[str] = "digits", *, label: str | int | None = None) -> Dataset:
    """Read a named data set, or a whitespace table whose first column is the label."""
    if source in NAMES:
        return load_named(str(source))
    table = np.loadtxt(source, ndmin=2)
    y = table[:, 0].astype(np.int64) if (table[:, 0] % 1 == 0).all() else table[:, 0]
    return Dataset(np.ascontiguousarray(table[:, 1:]), y, Path(source).name, label_name="column 1")
