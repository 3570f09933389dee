"""The time of `dualform compare` beside another release's, and what its shortcuts cost.

    python benchmarks/compare.py MIXED time --peer PYTHON [--results FILE] [--tables NAME ...]
    python benchmarks/compare.py MIXED shortcuts [--results FILE] [--tables NAME ...]

MIXED is the folder of the mixed tables, which benchmarks/mixed.py describes. PYTHON is the
interpreter of an environment that has the other release. Run each once before, so that its loops
are compiled. With --results, tables that the file has already are not measured again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from statistics import geometric_mean, mean

from harness import machine

from dualform import compare, run_study

# Those of 1,500 to 20,000 rows.
TABLES = [
    *("marketing_campaign", "seismic_bumps", "splice", "sick"),
    *("online_shoppers", "coupon", "hr_job_change"),
]


def command_cost(python: str, path: Path) -> tuple[float, float]:
    """The seconds and the peak gigabytes of the whole command, with its report."""
    with tempfile.TemporaryDirectory() as out:
        command = [python, "-m", "dualform", "compare", path, "--label", "target", "--out", out]
        started, silent = time.perf_counter(), subprocess.DEVNULL
        process = subprocess.Popen(command, stdout=silent, stderr=silent)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{command} failed.")
        return time.perf_counter() - started, usage.ru_maxrss / 2**20


def timed(path: Path, peer: str) -> dict[str, float]:
    (theirs, their_memory), (ours, memory) = (command_cost(p, path) for p in (peer, sys.executable))
    return {
        "seconds": ours,
        "GB": memory,
        "peer's": theirs,
        "peer's GB": their_memory,
        "ratio": theirs / ours,
    }


def shortcuts(path: Path) -> dict[str, float]:
    """The test AUC of svm-tuned in `compare`, and with its whole grid on the same splits."""
    options = {"label": "target", "methods": "svm-tuned", "metric": "auc"}
    quick = compare(path, **options).summary
    same = {name: quick["settings"][name] for name in ("runs", "folds", "stratify")}
    ours, whole = (
        summary["methods"]["svm-tuned"]["selected"]["scores"]["auc"]["mean"]
        for summary in (quick, run_study(path, **options, **same).summary)
    )
    return {"AUC": ours, "whole grid's": whole, "cost": whole - ours}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("job", choices=["time", "shortcuts"])
    parser.add_argument("--peer")
    parser.add_argument("--results", type=Path)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    print(machine())
    found = (
        json.loads(asked.results.read_text()) if asked.results and asked.results.exists() else {}
    )
    for name in asked.tables:
        path = asked.folder / "classification" / f"{name}.csv.gz"
        if name not in found:
            found[name] = timed(path, asked.peer) if asked.job == "time" else shortcuts(path)
            if asked.results:
                asked.results.write_text(json.dumps(found))
        print(
            name,
            *(f"{key} {value:.4g}" for key, value in found[name].items()),
            sep="; ",
            flush=True,
        )
    if asked.job == "time":
        ratios = [each["ratio"] for each in found.values()]
        print(f"Times faster: geometric mean {geometric_mean(ratios):.2f}, worst {min(ratios):.2f}")
    else:
        costs = [each["cost"] for each in found.values()]
        print(f"AUC lost: {mean(costs):.4f} as a mean, {max(costs):.4f} at worst")


if __name__ == "__main__":
    main()
