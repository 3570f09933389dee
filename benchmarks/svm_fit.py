"""One SVM fit and prediction on USPS, kernel values included, beside both peers.

Usage: python benchmarks/svm_fit.py [--repeats 7]

Each library runs in a process of its own on the same 80/20 split. Its first fit, which loads
compiled code and starts thread pools, is shown apart from the median of the later ones.
"""

import argparse
import json
import statistics
import time
from importlib import import_module

from harness import in_process, machine

LIBRARIES = {
    "Dualform": "dualform",
    "scikit-learn": "sklearn.svm",
    "scikit-learn-intelex": "sklearnex.svm",
}


def measure(library: str, repeats: int) -> dict[str, float]:
    from sklearn.model_selection import train_test_split

    from dualform import load_data

    X, queries, y, truth = train_test_split(*load_data("usps"), test_size=0.2, random_state=0)
    classifier, seconds = import_module(LIBRARIES[library]).SVC, []
    for _ in range(1 + repeats):
        started = time.perf_counter()
        predicted = classifier(C=10).fit(X, y).predict(queries)
        seconds.append(time.perf_counter() - started)
    error = 100 * float((predicted != truth).mean())
    return {"first": seconds[0], "median": statistics.median(seconds[1:]), "error": error}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--only", choices=LIBRARIES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.only:
        print(json.dumps(measure(arguments.only, arguments.repeats)))
        return
    print(machine())
    in_process(__file__, "--only", "Dualform", "--repeats", 1)  # Fills Numba's cache.
    medians = {}
    for library in LIBRARIES:
        process = in_process(__file__, "--only", library, "--repeats", arguments.repeats)
        result = json.loads(process.output)
        medians[library] = result["median"]
        print(
            f"{library}: {result['median']:.2f} s ({result['median'] / medians['Dualform']:.1f} "
            f"times Dualform's), first fit {result['first']:.2f} s, "
            f"{result['error']:.2f}% error, {process.gigabytes:.2f} GB"
        )


if __name__ == "__main__":
    main()
