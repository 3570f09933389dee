"""Time TableEncoder on a mixed table, beside pandas reading the same table from CSV.

python benchmarks/encoder.py [ROWS]
"""

import io
import sys
import timeit
import tracemalloc

import numpy as np
import pandas as pd

from dualform.columns.encoder import TableEncoder
from dualform.data.typed import Features, Kind

LEVELS = 2, 3, 5, 12, 50, 5000


def mixed_table(rows: int) -> tuple[Features, np.ndarray]:
    """13 numbers, of which 3 have gaps, a date and 6 categories."""
    random = np.random.default_rng(0)
    numbers = random.normal(50, 10, (rows, 13)).round(2)
    numbers[:, :3][random.random((rows, 3)) < 0.05] = np.nan
    dates = random.integers(18_000, 20_000, rows) * 86400
    values = np.column_stack([numbers, dates, random.integers(0, LEVELS, (rows, len(LEVELS)))])
    texts = {14 + j: tuple(f"level {k}" for k in range(size)) for j, size in enumerate(LEVELS)}
    kinds = {13: Kind.DATE} | dict.fromkeys(texts, Kind.CATEGORY)
    return Features(np.asfortranarray(values), kinds, texts), random.integers(0, 2, rows)


def as_csv(features: Features) -> bytes:
    frame = pd.DataFrame(features.values)
    frame[13] = pd.to_datetime(frame[13], unit="s")
    for column, texts in features.texts.items():
        frame[column] = pd.Categorical.from_codes(frame[column].astype(int), texts)
    return frame.to_csv(index=False, header=False).encode()


def main(rows: int) -> None:
    X, y = mixed_table(rows)
    text = as_csv(X[: rows // 10]) * 10
    encoder = TableEncoder().fit(X[:5000], y[:5000])
    for name, job in {
        "pandas.read_csv": lambda: pd.read_csv(io.BytesIO(text)),
        "fit_transform": lambda: encoder.fit_transform(X, y),
        "transform": lambda: encoder.transform(X),
    }.items():
        seconds = min(timeit.repeat(job, repeat=2, number=1))
        print(f"{name}: {seconds:.2f} s")
    row = X[[0]]
    seconds = min(timeit.repeat(lambda: encoder.transform(row), repeat=20, number=100)) / 100
    print(f"one row: {1e6 * seconds:.0f} µs")
    tracemalloc.start()
    result = encoder.fit_transform(X, y).nbytes
    print(f"peak: {tracemalloc.get_traced_memory()[1] / 1e9:.2f} GB, result: {result / 1e9:.2f} GB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
