"""Searches and cross-validation of a scaled SVM, beside scikit-learn's with two jobs.

Usage: python benchmarks/search.py TABLES [--tables sonar wind-400] [--jobs grid random]
                                          [--libraries Dualform] [--results FILE]

The grid is five values of C by tens, and gamma = 1/64 to 4 over the number of columns, by fours.
The random search makes 25 draws from the same ranges. Both have five folds and a refit.
`cross_val_score` and `cross_validate` have ten folds. A table gives its training 80%, and a name
such as wind-400 means so many of those rows, with SVR.

The grid goes through every scorer on a small table. A larger one takes one scorer, in turn, since
the peer needs minutes for all. Tables count equally in a mean. The job `probability` is the grid
with `SVC(probability=True)` and log loss, on four small tables.

Run `dualform compile` first. Each library runs in a process of its own, after small calls that load
its code and start its workers. A call is repeated for up to half a second, and the median is taken.
With --results, figures are added to that file, so that the benchmark can be run in parts.
"""

import argparse
import json
import statistics
import time
import warnings
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
from harness import in_process, machine, own_peak
from suite import load, split

LIBRARIES = "Dualform", "scikit-learn"
JOBS = "grid", "probability", "random", "cross_val_score", "cross_validate"
SMALL = "sonar", "ionosphere", "diabetes", "vehicle", "credit_g", "vowel", "wind-400", "houses-400"
LARGER = "yeast", "segmentation", "cpu_act-1500", "wind-1500", "spambase", "churn", "satimage"
COMMON = ["accuracy", "balanced_accuracy", "f1_macro", "matthews_corrcoef"]
OF_QUANTITIES = ["r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"]


def scorers_for(y: np.ndarray) -> list:
    """Names, and last a list of several."""
    if y.dtype.kind == "f":
        return [*OF_QUANTITIES, "neg_median_absolute_error", OF_QUANTITIES]
    own = ["roc_auc", "average_precision"] if len(set(y)) == 2 else ["precision_weighted"]
    return [*own, *COMMON, [own[0], *COMMON]]


def cases_of(name: str, y: np.ndarray) -> Iterator[tuple[str, object]]:
    scorers = scorers_for(y)
    in_turn = scorers if name in SMALL else [scorers[-LARGER.index(name) % len(scorers)]]
    yield from (("grid", scoring) for scoring in in_turn)
    if name in SMALL[:4]:
        yield "probability", "neg_log_loss"
    yield from [("random", scorers[0]), ("cross_val_score", None), ("cross_validate", scorers[-1])]


def table(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    name, _, rows = name.partition("-")
    X, y, _, _ = split(*load(folder, name), standardise=False)
    if rows:
        return X[: int(rows)], ((y - y.mean()) / y.std())[: int(rows)]
    return X, np.unique(y, return_inverse=True)[1]


def run(library: str, job: str, scoring: object, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each candidate's mean score, by the first scorer."""
    from scipy.stats import loguniform
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    homes = (
        ["dualform"] * 2 if library == "Dualform" else ["sklearn.svm", "sklearn.model_selection"]
    )
    svm, selection = map(import_module, homes)
    learner, costs = (svm.SVR(), -2) if y.dtype.kind == "f" else (svm.SVC(), -1)
    if job == "probability":
        learner.set_params(probability=True)
    model = Pipeline([("scale", StandardScaler()), ("svm", learner)])
    grid = {"svm__C": 10.0 ** (costs + np.arange(5))}
    grid["svm__gamma"] = 4.0 ** np.arange(-3, 2) / X.shape[1]
    first = scoring[0] if isinstance(scoring, list) else "score"
    options = {"scoring": scoring, "n_jobs": 2}
    if job == "cross_val_score":
        return selection.cross_val_score(model, X, y, cv=10, **options).mean(keepdims=True)
    if job == "cross_validate":
        found = selection.cross_validate(model, X, y, cv=10, **options)
        return found[f"test_{first}"].mean(keepdims=True)
    options["refit"] = first if isinstance(scoring, list) else True
    if job != "random":
        search = selection.GridSearchCV(model, grid, **options)
    else:
        ranges = {name: loguniform(values[0], values[-1]) for name, values in grid.items()}
        search = selection.RandomizedSearchCV(model, ranges, n_iter=25, random_state=0, **options)
    return search.fit(X, y).cv_results_[f"mean_test_{first}"]


def measure(library: str, folder: Path, names: list[str], jobs: list[str]) -> dict[str, dict]:
    warnings.simplefilter("ignore")
    X, figures = np.random.default_rng(0).normal(size=(100, 8)), {}
    for y in (np.arange(100) % 2, np.arange(100) % 3, X[:, 0]):
        run(library, "cross_validate", scorers_for(y)[-1], X, y)
    for name in names:
        X, y = table(folder, name)
        for job, scoring in cases_of(name, y):
            seconds: list[float] = []
            while job in jobs and len(seconds) < 5 and sum(seconds) < 0.5:
                started = time.perf_counter()
                scores = run(library, job, scoring, X, y).tolist()
                seconds.append(time.perf_counter() - started)
            if seconds:
                label = "several" if isinstance(scoring, list) else scoring or "default"
                own = {"seconds": statistics.median(seconds), "scores": scores, "GB": own_peak()}
                figures[f"{job} {name} {label}"] = own
    return figures


def report(ours: dict[str, dict], peer: dict[str, dict]) -> None:
    print(machine())
    print("| job | table | scorer | seconds | the peer's | times faster | largest difference |")
    ratios: dict[str, dict[str, list[float]]] = {}
    for case in sorted(ours.keys() & peer.keys()):
        (job, name, scorer), own, other = case.split(), ours[case], peer[case]
        ratio = other["seconds"] / own["seconds"]
        ratios.setdefault(job + " of SVR" * ("-" in name), {}).setdefault(name, []).append(ratio)
        gap = np.abs(np.subtract(own["scores"], other["scores"])).max()
        times = f"{own['seconds']:.3g} | {other['seconds']:.3g} | {ratio:.1f}"
        print(f"| {job} | {name} | {scorer} | {times} | {gap:.4f} |")
    for job, by_table in ratios.items():
        mean = statistics.geometric_mean(map(statistics.geometric_mean, by_table.values()))
        worst, name = min((min(own), name) for name, own in by_table.items())
        print(f"{job}: geometric mean {mean:.1f}. Worst: {worst:.1f}, on {name}.")
    peaks = (max((own["GB"] for own in each.values()), default=0) for each in (ours, peer))
    print("Peak memory: {:.2f} GB. The peer's, without its workers: {:.2f} GB.".format(*peaks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="*", choices=SMALL + LARGER, default=SMALL + LARGER)
    parser.add_argument("--jobs", nargs="*", choices=JOBS, default=JOBS)
    parser.add_argument("--libraries", nargs="*", choices=LIBRARIES, default=LIBRARIES)
    parser.add_argument("--results", type=Path, help="a JSON file to add the figures to")
    parser.add_argument("--only", choices=LIBRARIES, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.only:
        print(json.dumps(measure(given.only, given.folder, given.tables, given.jobs)))
        return
    saved, chosen = given.results, ["--tables", *given.tables, "--jobs", *given.jobs]
    results = json.loads(saved.read_text()) if saved and saved.exists() else {}
    for library in given.libraries:
        process = in_process(__file__, given.folder, "--only", library, *chosen)
        results.setdefault(library, {}).update(json.loads(process.output))
        if saved:
            saved.write_text(json.dumps(results))
    report(*(results.get(library, {}) for library in LIBRARIES))


if __name__ == "__main__":
    main()
