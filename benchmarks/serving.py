"""A trained model in use, beside LightGBM: one record, many rows, reasons, size and memory.

Usage: python benchmarks/serving.py MIXED WORK [--tables adult coupon] [--method svm] [--long]

The learned kernel, or another method, and default LightGBM are trained on 3,000 rows of each table,
and kept in WORK. Dualform gets a record as a list of one dictionary. LightGBM gets a one-row
frame that was made beforehand, with its categories and dates already converted. A time for one
record is the median over 200 of them. The bulk rate is for a frame of up to 5,000 rows.

With --long, a model of all of coupon's rows is saved, and `dualform predict` reads five million.
"""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import joblib
import lightgbm
import pandas as pd
from harness import in_process, machine
from mixed import for_trees, load, split

import dualform

TABLES = {
    **dict.fromkeys(["adult", "bank_marketing", "coupon", "hr_job_change"], "classification"),
    **dict.fromkeys(["online_shoppers", "amazon_access"], "classification"),
    **dict.fromkeys(["california", "seoul_bike"], "regression"),
}
LONG = 5_000_000


def seconds(call: Callable[[Any], object], inputs: Iterable[Any]) -> float:
    times = []
    for each in inputs:
        started = time.perf_counter()
        call(each)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def in_use(folder: Path, work: Path, name: str, method: str) -> tuple[float, float]:
    """Print a table's line, and return how many times quicker one record and the bulk are."""
    X, y, queries, _ = split(load(folder, TABLES[name], name), seed=0)
    trees = for_trees(pd.concat([X, queries]))
    trees = trees.astype(dict.fromkeys(trees.select_dtypes("str"), "category"))
    ours, theirs = work / f"{name}-{method}.model", work / f"{name}.lightgbm"
    is_quantity = TABLES[name] == "regression"
    if not ours.exists():
        task = "regress" if is_quantity else "classify"
        dualform.train(X.assign(target=y), label="target", task=task, method=method, out=ours)
    if not theirs.exists():
        kind = lightgbm.LGBMRegressor if is_quantity else lightgbm.LGBMClassifier
        joblib.dump(kind(verbose=-1).fit(trees[: len(X)], y), theirs)
    model, frame = dualform.load_model(ours), trees[len(X) :]
    call = "predict" if is_quantity else "predict_proba"
    own, peer = getattr(model, call), getattr(joblib.load(theirs), call)
    records = [[record] for record in queries[:200].to_dict("records")]
    one = seconds(own, records), seconds(peer, [frame[k : k + 1] for k in range(200)])
    bulk = [
        len(frame) / seconds(each, [rows] * 3) for each, rows in [(own, queries), (peer, frame)]
    ]
    reasons = seconds(model.explain, [queries[:20]]) / 20
    print(
        f"| {name} | {1e3 * one[0]:.2f} | {1e3 * one[1]:.2f} | {bulk[0]:,.0f} | {bulk[1]:,.0f} | "
        f"{1e3 * reasons:.0f} | {ours.stat().st_size / 1e6:.2f} |",
        flush=True,
    )
    return one[1] / one[0], bulk[0] / bulk[1]


def long_file(folder: Path, work: Path, method: str) -> None:
    source, model, long = folder / "classification/coupon.csv.gz", work / "all.model", work / "long"
    dualform.train(source, label="target", method=method).save(model, force=True)
    print(f"The model of all of coupon's rows is {model.stat().st_size / 1e6:.2f} MB.")
    table = pd.read_csv(source, dtype=str, keep_default_na=False)
    with long.open("w") as file:
        for start in range(0, LONG, len(table)):
            table[: LONG - start].to_csv(file, header=not start, index=False)
    run = in_process("-m", "dualform", "predict", model, long)
    size = long.stat().st_size / 1e9
    long.unlink()
    lines = run.output.count("\n")
    print(f"{lines:,} rows ({size:.1f} GB) take {run.seconds:.0f} s and {run.gigabytes:.2f} GB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--tables", nargs="*", choices=TABLES, default=TABLES)
    parser.add_argument("--method", default="learned")
    parser.add_argument("--long", action="store_true")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", dualform.DualformWarning)
    print(machine())
    if given.long:
        return long_file(given.folder, given.work, given.method)
    print("| table | ms a record | the peer's | rows a second | the peer's | ms to explain | MB |")
    ratios = [in_use(given.folder, given.work, name, given.method) for name in given.tables]
    for job, own in zip(["One record", "In bulk"], zip(*ratios, strict=True), strict=True):
        mean = statistics.geometric_mean(own)
        print(f"{job}: {mean:.2f} times as fast as a geometric mean, and {min(own):.2f} at worst.")


if __name__ == "__main__":
    main()
