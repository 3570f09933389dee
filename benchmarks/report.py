"""Writing the HTML and the PDF: as a command of its own, and as the end of `study` or `compare`.

Usage: python benchmarks/report.py FOLDER...

A FOLDER is a finished study, such as that of `dualform study usps --no-report`. It is not changed.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from harness import in_process, machine

# What is left to do after the last fit: by then the summary is made and the imports are done.
AFTER_FITS = """
import sys, time
from dualform import load_study
from dualform.report.dispatch import prepare_report, write_fresh_report
result = load_study(sys.argv[1])
prepare_report()
time.sleep(1)
started = time.perf_counter()
write_fresh_report(result, False)
print(time.perf_counter() - started)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print(machine())
    for folder in arguments.folders:
        with tempfile.TemporaryDirectory() as scratch:
            copy, repeats = shutil.copytree(folder, Path(scratch, "study")), arguments.repeats
            alone = [in_process("-m", "dualform", "report", copy) for _ in range(repeats)]
            after = [float(in_process("-c", AFTER_FITS, copy).output) for _ in range(repeats)]
        print(
            f"{folder.name}: after the fits {statistics.median(after):.2f} s, "
            f"as a command {statistics.median(run.seconds for run in alone):.2f} s, "
            f"peak {max(run.gigabytes for run in alone):.2f} GB"
        )


if __name__ == "__main__":
    main()
