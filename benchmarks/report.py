"""Writing a study's HTML and PDF, from the start of the process to its exit.

Usage: python benchmarks/report.py FOLDER

FOLDER is a finished study, such as that of `dualform study usps --no-report`. It is not changed.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from harness import in_process, machine

TARGET_SECONDS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(arguments.folder, Path(scratch, "study"))
        runs = [in_process("-m", "dualform", "report", copy) for _ in range(arguments.repeats)]
        sizes = [
            f"{path.name} {path.stat().st_size / 1e6:.1f} MB" for path in copy.glob("report.*")
        ]
    seconds = [run.seconds for run in runs]
    print(machine())
    print(
        f"median {statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f}), "
        f"target for USPS {TARGET_SECONDS} s, peak {max(run.gigabytes for run in runs):.2f} GB"
    )
    print(", ".join(sorted(sizes)))


if __name__ == "__main__":
    main()
