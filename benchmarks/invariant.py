"""svm-invariant: its errors, time and memory, and one fit beside scikit-learn's SVM.

Usage: python benchmarks/invariant.py [fit] [standard] [splits] [fashion] [--fashion-mnist DIR]

A study is timed as a whole process, with its report. DIR holds Fashion-MNIST's gzipped IDX files.
"""

import argparse
import gzip
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import in_process, machine

FASHION_ROWS = 5000
BOTH = "--methods svm,svm-invariant"
STUDIES = {
    "standard": f"usps-train --test usps-test {BOTH}",
    "splits": "usps --methods svm-invariant",
    "fashion": f"{BOTH} --runs 3",
}


def one_fit() -> None:
    """The same features and copies around either SVM, on the USPS training rows."""
    from sklearn import svm
    from sklearn.pipeline import make_pipeline

    from dualform import SVC, GradientFeatures, VirtualSupportVectors, load_data

    X, y = load_data("usps-train")
    seconds = []
    for learner in SVC(C=3, gamma=4), svm.SVC(C=3, gamma=4, cache_size=2000):
        model = VirtualSupportVectors(make_pipeline(GradientFeatures(), learner))
        model.fit(X[:300], y[:300])  # Compiles, or loads what was compiled.
        started = time.perf_counter()
        model.fit(X, y)
        seconds.append(time.perf_counter() - started)
    ours, peer = seconds
    print(f"fit: {ours:.2f} s, and {peer:.2f} s with scikit-learn's SVC ({peer / ours:.1f}x)")


def write_fashion(source: Path, path: Path) -> Path:
    """As plain rows, so that the study has to infer their shape."""

    def values(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((source / name).read_bytes()), np.uint8, offset=header)

    images = values("train-images-idx3-ubyte.gz", 16).reshape(-1, 28 * 28)
    labels = values("train-labels-idx1-ubyte.gz", 8)
    np.savez(path, X=images[:FASHION_ROWS], y=labels[:FASHION_ROWS])
    return path


def study(case: str, fashion: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "study")
        data = [write_fashion(fashion, Path(scratch, "fashion.npz"))] if case == "fashion" else []
        run = in_process("-m", "dualform", "study", *data, *STUDIES[case].split(), "--out", out)
        methods = json.loads((out / "summary.json").read_text("utf-8"))["methods"]
    print(f"{case}: {run.seconds:.0f} s, {run.gigabytes:.2f} GB")
    for name, method in methods.items():
        error = method["selected"]["test_error"]
        spread = "" if error["std"] is None else f" ± {error['std']:.2f}"
        print(f"  {name}: {error['mean']:.2f}{spread}% wrong", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["fit", *STUDIES])
    parser.add_argument("--fashion-mnist", type=Path, default="/usr/share/datasets/fashion-mnist")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - {"fit", *STUDIES}:
        parser.error(f"unknown cases: {', '.join(sorted(unknown))}")
    print(machine())
    for case in arguments.cases:
        one_fit() if case == "fit" else study(case, arguments.fashion_mnist)


if __name__ == "__main__":
    main()
