"""One SVM fit and its prediction, beside scikit-learn and scikit-learn-intelex.

Usage: python benchmarks/svm_fit.py FOLDER [--cases suite linear …] [--results FILE] [--chart PNG]

FOLDER holds the tables of `suite.py`. For the cases of text it holds sms_spam.csv.gz (the SMS Spam
Collection) and banking77.csv.gz (the training part of BANKING77), with the columns `text` and
`target`.

Each library runs in a process of its own, with its default
threads and cache. A time is the median of warm runs, or one run if that takes seconds. A run is
stopped after --cap seconds, and a ratio to it is then a lower bound. With --results, figures are
added to that file, so that cases, tables and libraries can be run in parts.
"""

import argparse
import json
import multiprocessing
import statistics
import time
import warnings
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
from harness import machine, own_peak
from suite import SUITE, Split, load, split

OURS = "Dualform"
LIBRARIES = {OURS: "dualform", "scikit-learn": "sklearn.svm", "intelex": "sklearnex.svm"}
UP_TO_10000_ROWS = SUITE[: SUITE.index("pendigits")]
TEXTS = [f"{name}-{terms}" for name in ("sms_spam", "banking77") for terms in ("words", "pairs")]
CASES = {
    "suite": (SUITE, {"C": 10}),
    "large-C": (UP_TO_10000_ROWS, {"C": 1000}),
    "linear": (UP_TO_10000_ROWS, {"C": 10, "kernel": "linear"}),
    "poly": (UP_TO_10000_ROWS, {"C": 10, "kernel": "poly"}),
    "one-row": (("sonar", "vehicle", "spambase", "satimage", "letter"), {"C": 10}),
    "shapes": (("usps", "200-classes", "1000-classes", "noisy-plane", "sparse"), {"C": 10}),
    "text-linear": (TEXTS, {"kernel": "linear"}),
    "text-gaussian": (TEXTS, {"C": 10}),
}
ENOUGH_SECONDS = 0.6  # Runs are repeated until they have taken so long.
Results = dict[str, dict[str, dict[str, dict[str, float]]]]  # By case, table, library, quantity.


def table(folder: Path, name: str) -> Split:
    random = np.random.default_rng(0)
    if name == "usps":
        from dualform import load_data

        return split(*load_data("usps"), standardise=False)
    if name.endswith("-classes"):  # Ten rows of each to train on, and 500 to predict.
        count = int(name.removesuffix("-classes"))
        y = np.arange(10 * count + 500) % count
        X = random.normal(size=(count, 20))[y] + random.normal(size=(len(y), 20))
        return Split(X[500:], y[500:], X[:500], y[:500])
    if name == "noisy-plane":
        X = random.normal(size=(25_000, 2))
        return split(X, X[:, 0] * X[:, 1] + random.normal(size=len(X)) > 0)
    if name == "sparse":  # Like short texts: some words are common, and most are rare.
        from scipy import sparse
        from sklearn.preprocessing import normalize

        words = (20_000 ** random.random((6000, 60))).astype(np.int32)
        starts = np.arange(0, words.size + 1, 60, dtype=np.int32)
        X = sparse.csr_matrix((np.ones(words.size), words.ravel(), starts), shape=(6000, 20_000))
        X.sum_duplicates()
        scores = (X := normalize(X)) @ random.normal(size=20_000)
        return split(X, scores > np.median(scores), standardise=False)
    if name in TEXTS:  # TF-IDF of single words, or of those and of pairs of words.
        import pandas as pd
        from sklearn.feature_extraction.text import TfidfVectorizer

        name, terms = name.split("-")
        frame = pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False)
        data = split(frame["text"].to_numpy(), pd.factorize(frame["target"])[0], standardise=False)
        counter = TfidfVectorizer(ngram_range=(1, 2 if terms == "pairs" else 1)).fit(data.X)
        return data._replace(X=counter.transform(data.X), queries=counter.transform(data.queries))
    return split(*load(folder, name))


def warm_up(library: str) -> None:
    warnings.simplefilter("ignore")
    X = np.random.default_rng(0).normal(size=(300, 4))
    for C in (1, 1e9):  # Dualform has a loop for each precision.
        import_module(LIBRARIES[library]).SVC(C=C).fit(X, np.arange(300) % 3).predict(X)


def measure(library: str, case: str, data: Split) -> dict[str, float]:
    model = import_module(LIBRARIES[library]).SVC(**CASES[case][1])
    if case == "one-row":
        model.fit(data.X, data.y)
        data = data._replace(queries=data.queries[:1], truth=data.truth[:1])
    seconds: list[float] = []
    while sum(seconds) < ENOUGH_SECONDS or (len(seconds) < 3 and sum(seconds) < 2):
        started = time.perf_counter()
        if case != "one-row":
            model.fit(data.X, data.y)
        predicted = model.predict(data.queries)
        seconds.append(time.perf_counter() - started)
    return {
        "seconds": statistics.median(seconds),
        "error": 100 * float((predicted != data.truth).mean()),
        "gigabytes": own_peak(),
    }


def run(
    library: str, case: str, names: list[str], folder: Path, cap: float
) -> Iterator[tuple[str, dict[str, float]]]:
    """The peak memory is the process's so far, so each shape and text gets a new process."""
    while names:
        with multiprocessing.get_context("spawn").Pool(1) as process:
            process.apply(warm_up, (library,))
            while names:
                name, *names = names
                job = process.apply_async(measure, (library, case, table(folder, name)))
                try:
                    yield name, job.get(cap)
                except multiprocessing.TimeoutError:
                    yield name, {"seconds": cap, "stopped": True}
                    break
                if case == "shapes" or name in TEXTS:
                    break


def ratios(tables: dict[str, dict[str, dict[str, float]]]) -> dict[str, float]:
    """The faster peer's time over ours."""
    return {
        name: min(row[peer]["seconds"] for peer in row if peer != OURS) / row[OURS]["seconds"]
        for name, row in tables.items()
        if OURS in row and len(row) > 1
    }


def show(results: Results, case: str) -> None:
    def cell(result: dict[str, float] | None) -> str:
        if result is None or "stopped" in result:
            return f"over {result['seconds']:.0f} s" if result else ""
        return "{:,.2f} ms {error:5.2f}% {gigabytes:.2f} GB".format(
            1000 * result["seconds"], **result
        )

    found = ratios(results[case])
    libraries = list(dict.fromkeys(library for row in results[case].values() for library in row))
    print(f"\n{case:20}" + "".join(f"{library:>32}" for library in libraries) + "   times faster")
    for name, row in results[case].items():
        cells = "".join(f"{cell(row.get(library)):>32}" for library in libraries)
        print(f"{name:20}{cells}" + (f"{found[name]:15.1f}" if name in found else ""))
    if found:
        mean, worst = statistics.geometric_mean(found.values()), min(found, key=found.get)
        print(f"Geometric mean {mean:.1f}; worst {found[worst]:.1f}, on {worst}")


def draw(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    labels = {"suite": "C=10", "large-C": "C=1000", "linear": "linear", "poly": "polynomial"}
    figure = Figure(figsize=(8, 6), layout="constrained")
    axes = figure.subplots()
    for (case, label), marker in zip(labels.items(), "osD^", strict=True):
        found = ratios(results.get(case, {}))
        size = 8 if case == "suite" else 4
        places = [SUITE.index(name) for name in found]
        axes.semilogx(found.values(), places, marker, markersize=size, label=label)
    axes.axvline(1, color="grey")
    axes.set_yticks(range(len(SUITE)), SUITE)
    axes.set_xlabel("Times faster than the faster of scikit-learn and scikit-learn-intelex")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.grid(alpha=0.3, which="both")
    figure.legend(loc="outside upper center", ncols=4)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--cases", nargs="*", choices=CASES, default=[case for case in CASES if "text" not in case]
    )
    parser.add_argument("--tables", nargs="*", help="only these")
    parser.add_argument("--libraries", nargs="*", choices=LIBRARIES, default=list(LIBRARIES))
    parser.add_argument("--cap", type=float, default=60, help="seconds for one table")
    parser.add_argument("--results", type=Path, help="a JSON file to add the figures to")
    parser.add_argument("--chart", type=Path, help="the image to draw")
    arguments = parser.parse_args()
    saved = arguments.results
    results: Results = json.loads(saved.read_text()) if saved and saved.exists() else {}
    print(machine())
    for case in arguments.cases:
        names = [name for name in CASES[case][0] if name in (arguments.tables or [name])]
        tables = results.setdefault(case, {})
        for library in arguments.libraries:
            for name, result in run(library, case, names, arguments.folder, arguments.cap):
                tables.setdefault(name, {})[library] = result
                if saved:
                    saved.write_text(json.dumps(results, indent=1))
        show(results, case)
    if arguments.chart:
        draw(results, arguments.chart)


if __name__ == "__main__":
    main()
