"""Reading beside NumPy and pandas: the USPS file, a million mixed rows, one record, and chunks.

python benchmarks/reading.py usps|mixed|record|chunks [--rows N] [--folder FOLDER]

Each reading of a file is the first one in a fresh process, timed after the imports. Made-up files
are kept in FOLDER, if one is given. The USPS file is zipcombo.dat in DUALFORM_DATA.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def mixed_frame(rows: int, style: str) -> Any:
    """20 features and a label. A "raw" table also has an id, dollars, and times with seconds."""
    import pandas as pd

    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(50, 10, (rows, 13)).round(2)).add_prefix("x")
    frame.iloc[:, :3] = frame.iloc[:, :3].mask(random.random((rows, 3)) < 0.05)
    frame["day"] = pd.to_datetime(random.integers(18_000, 20_000, rows), unit="D")
    for levels in (2, 3, 5, 12, 50, 5000):
        names = [f"level {level}" for level in range(levels)]
        frame[f"of{levels}"] = pd.Categorical.from_codes(random.integers(0, levels, rows), names)
    if style == "raw":
        frame.insert(0, "customer", [f"C{number:08}" for number in random.permutation(rows)])
        frame["x12"] = [f"${cents / 100:,.2f}" for cents in random.integers(0, 500_000, rows)]
        frame["day"] += pd.to_timedelta(random.integers(0, 86_400, rows), unit="s")
    return frame.assign(label=random.choice(["no", "yes"], rows))


def reader(name: str) -> Callable[[Path], Any]:
    if name == "numpy.loadtxt":
        return np.loadtxt
    if name == "pandas.read_csv":
        import pandas as pd

        return pd.read_csv
    from dualform import load_data

    if name == "load_data":
        return lambda path: load_data(path).X
    if name == "read_chunks":
        from dualform.data.loading import read_labelled
        from dualform.data.matching import read_chunks

        schema = read_labelled(mixed_frame(3000, "raw")).schema
        return lambda path: range(sum(map(len, read_chunks(path, schema))))
    from dualform.columns.encoder import TableEncoder

    return lambda path: TableEncoder().fit_transform((data := load_data(path)).features, data.y)


def measure(name: str, path: Path) -> None:
    read = reader(name)
    start = time.perf_counter()
    rows = len(read(path))
    seconds = time.perf_counter() - start
    # Unlike getrusage, this leaves out the memory that the parent had when it forked.
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    print(json.dumps([seconds, int(peak) / 2**10, rows]))


def compare(path: Path, readers: list[str], repeats: int) -> None:
    """Each reader's median time, also over the last one's, and its peak memory."""
    runs: dict[str, list[list[float]]] = {name: [] for name in readers}
    for _ in range(repeats):
        for name in readers:
            command = [sys.executable, __file__, "one", "--reader", name, "--path", str(path)]
            runs[name].append(json.loads(subprocess.check_output(command)))
    medians = {name: statistics.median(run[0] for run in each) for name, each in runs.items()}
    for name, each in runs.items():
        print(
            f"{path.name:<20}{each[0][2]:>10,} rows  {name:<22}{medians[name]:6.2f} s  "
            f"{medians[name] / medians[readers[-1]]:5.2f}×  {max(r[1] for r in each):5.0f} MB"
        )


def written(folder: Path, style: str, rows: int, suffix: str = "csv") -> Path:
    if not (path := folder / f"{style}-{rows}.{suffix}").exists():
        frame = mixed_frame(rows, style)
        frame.to_csv(path, index=False) if suffix == "csv" else frame.to_parquet(path)
    return path


def time_one_record() -> None:
    from dualform.data.loading import read_labelled
    from dualform.data.matching import read_rows

    for style in ("plain", "raw"):
        frame = mixed_frame(3000, style).astype({"day": str})
        schema = read_labelled(frame).schema
        records = frame.drop(columns="label")[:200].to_dict("records")
        seconds = min(
            timeit.repeat(lambda: [read_rows([r], schema) for r in records], number=1)  # noqa: B023
        )
        print(f"{style}: {1e6 * seconds / len(records):.0f} µs for one record")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["usps", "mixed", "record", "chunks", "one"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--reader", help=argparse.SUPPRESS)
    parser.add_argument("--path", type=Path, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = asked.folder or Path(scratch)
        if asked.what == "one":
            measure(asked.reader, asked.path)
        elif asked.what == "record":
            time_one_record()
        elif asked.what == "mixed":
            readers = ["load_data", "load_data and encode", "pandas.read_csv"]
            for style in ("plain", "raw"):
                compare(written(folder, style, asked.rows), readers, asked.repeats)
        elif asked.what == "chunks":
            for suffix in ("csv", "parquet"):
                for rows in (asked.rows // 5, asked.rows):
                    compare(written(folder, "raw", rows, suffix), ["read_chunks"], 1)
        else:
            usps = Path(os.environ.get("DUALFORM_DATA", ""), "zipcombo.dat")
            (longer := Path(scratch, "ten-times.dat")).write_bytes(usps.read_bytes() * 10)
            for path in (usps, longer):
                compare(path, ["load_data", "numpy.loadtxt"], asked.repeats)


if __name__ == "__main__":
    main()
