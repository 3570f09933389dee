"""What a first run waits for: compiling with nothing saved, and starting up afterwards.

Usage: python benchmarks/first_run.py [fit] [script] [study] [--checkout OTHER]

fit: a script that imports SVC, fits 300 rows and predicts them, with nothing compiled.
script: small scripts after `dualform compile`, beside the same scripts with scikit-learn.
study: the study of the bundled digits with its report, with nothing compiled and again afterwards.

Each time is that of a whole process. Another checkout, such as a release's, is timed beside this
one for `fit` and `study`.
"""

import argparse
import compileall
import os
import statistics
import tempfile
from pathlib import Path

from harness import Measured, in_process, machine

HERE = Path(__file__).parents[1]
REPEATS = 3
TABLE = """
import numpy as np
X = np.random.default_rng(0).normal(size=(300, 4))
y = (X[:, 0] > 0) + (X[:, 1] > 0) * 1
"""
SCRIPTS = {
    "SVC": "from {svm} import SVC; SVC().fit(X, y).predict(X)",
    "SVR": "from {svm} import SVR; SVR().fit(X, y).predict(X)",
    "search": "from {svm} import SVC; from {search} import GridSearchCV; "
    "GridSearchCV(SVC(), dict(C=[1, 10])).fit(X, y).predict(X)",
}
OURS = {"svm": "dualform", "search": "dualform"}
THEIRS = {"svm": "sklearn.svm", "search": "sklearn.model_selection"}


def use(checkout: Path, compiled_code: str) -> None:
    compileall.compile_dir(checkout / "src", quiet=2)  # As an install does.
    os.environ.update(NUMBA_CACHE_DIR=compiled_code, PYTHONPATH=str(checkout.resolve() / "src"))


def summary(runs: tuple[Measured, ...]) -> tuple[float, str]:
    seconds = statistics.median(run.seconds for run in runs)
    return seconds, f"{seconds:.2f} s, {max(run.gigabytes for run in runs):.2f} GB"


def fit(checkouts: list[Path]) -> None:
    def cold(checkout: Path) -> Measured:
        with tempfile.TemporaryDirectory() as scratch:
            use(checkout, scratch)
            return in_process("-c", TABLE + SCRIPTS["SVC"].format(**OURS))

    turns = [[cold(checkout) for checkout in checkouts] for _ in range(REPEATS)]
    found = [summary(runs) for runs in zip(*turns, strict=True)]
    for checkout, (seconds, text) in zip(checkouts, found, strict=True):
        print(f"{checkout}: {text}; {seconds / found[0][0]:.2f} times this one's")


def script(checkouts: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        use(HERE, scratch)
        compiling = in_process("-m", "dualform", "compile")
        print(f"dualform compile: {summary((compiling,))[1]}")
        for name, text in SCRIPTS.items():
            both = [TABLE + text.format(**modules) for modules in (OURS, THEIRS)]
            turns = [[in_process("-c", own) for own in both] for _ in range(REPEATS)]
            ours, theirs = (summary(runs) for runs in zip(*turns, strict=True))
            print(f"{name}: {ours[1]}; scikit-learn {theirs[1]}; {ours[0] / theirs[0]:.2f} times")


def study(checkouts: list[Path]) -> None:
    for checkout in checkouts:
        with tempfile.TemporaryDirectory() as scratch:
            use(checkout, scratch)
            command = "-m", "dualform", "study", "--force", "--out", Path(scratch, "study")
            first, later = in_process(*command), in_process(*command)
        print(f"{checkout}: {summary((first,))[1]} at first, then {later.seconds:.1f} s")


def main() -> None:
    jobs = {job.__name__: job for job in (fit, script, study)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--checkout", type=Path, help="another version of Dualform")
    arguments = parser.parse_args()
    if not set(arguments.jobs) <= set(jobs):
        parser.error(f"choose among {', '.join(jobs)}")
    print(machine())
    for name in arguments.jobs:
        jobs[name]([HERE, *filter(None, [arguments.checkout])])


if __name__ == "__main__":
    main()
