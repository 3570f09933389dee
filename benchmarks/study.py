"""Whole studies on USPS beside what people run today.

Usage: python benchmarks/study.py [perceptron] [svm] [default] [ridge]

A study is timed as a whole warm process: imports, reading, kernels, fits and files. A peer is
timed from inside its process, on one of the twenty splits, and its time is scaled up. With
--peers, their figures are kept in that file, and are not measured again.
"""

import argparse
import json
import tempfile
import time
from itertools import islice
from pathlib import Path

import joblib
import numpy as np
from harness import Measured, in_process, machine

RUNS, FOLDS, EPOCHS = 20, 5, 20
WIDTHS = [2.0**power for power in range(-10, -3)]
DEGREES = range(1, 8)


def one_split() -> tuple[np.ndarray, ...]:
    from sklearn.model_selection import train_test_split

    from dualform import load_data

    return tuple(train_test_split(*load_data("usps"), test_size=0.2, random_state=0))


def numpy_perceptron() -> float:
    """The mean time of a fit, with the Gram matrix given and no predictions made."""
    X, _, y, _ = one_split()
    products, seconds = X @ X.T.copy(), 0.0
    for degree in DEGREES:
        for rows, share in ((len(y) - len(y) // FOLDS, FOLDS), (len(y), 1)):
            gram = products[:rows, :rows] ** degree
            signs, alpha = 2 * np.eye(10)[y[:rows]] - 1, np.zeros((10, rows))
            started = time.perf_counter()
            for _ in range(EPOCHS):
                converged = True
                for row in range(rows):
                    wrong = signs[row] * (alpha @ gram[row]) <= 0
                    if wrong.any():
                        alpha[wrong, row] += signs[row, wrong]
                        converged = False
                if converged:
                    break
            seconds += share * (time.perf_counter() - started)
    return seconds / (len(DEGREES) * (FOLDS + 1))


def grid_search() -> float:
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.svm import SVC

    X, queries, y, _ = one_split()
    started = time.perf_counter()
    search = GridSearchCV(SVC(C=10), {"gamma": WIDTHS}, cv=KFold(FOLDS), n_jobs=2)
    search.fit(X, y).predict(queries)
    return time.perf_counter() - started


def precomputed_search() -> float:
    """Making the seven matrices is not timed, since twenty runs could share them."""
    from sklearn.metrics.pairwise import rbf_kernel
    from sklearn.model_selection import KFold
    from sklearn.svm import SVC
    from sklearn.utils.parallel import Parallel, delayed

    X, queries, y, _ = one_split()

    def fit(gram: np.ndarray, train: np.ndarray, held_out: np.ndarray) -> None:
        model = SVC(C=10, kernel="precomputed").fit(gram[np.ix_(train, train)], y[train])
        model.predict(gram[np.ix_(held_out, train)])

    table, seconds = np.vstack([X, queries]), 0.0
    fits = [(np.arange(len(X)), np.arange(len(X), len(table))), *KFold(FOLDS).split(X)]
    for gamma in WIDTHS:
        gram = rbf_kernel(table, table.copy(), gamma)
        started = time.perf_counter()
        Parallel(2, prefer="threads")(delayed(fit)(gram, *rows) for rows in fits)
        seconds += time.perf_counter() - started
    return seconds


def ridge_refits() -> float:
    """One width, since a solve takes the same time at any. The product's grid has seven."""
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.model_selection import KFold

    X, queries, y, _ = one_split()
    model, targets = KernelRidge(alpha=0.1, kernel="rbf", gamma=WIDTHS[3]), 2 * np.eye(10)[y] - 1
    started = time.perf_counter()
    for train, held_out in KFold(FOLDS).split(X):
        model.fit(X[train], targets[train]).predict(X[held_out])
    model.fit(X, targets).predict(queries)
    return len(WIDTHS) * (time.perf_counter() - started)


def reads_per_update() -> float:
    """Degrees train together, so one read of a kernel row serves several of their updates."""
    from dualform.gram.matrix import Gram
    from dualform.kernels import Linear
    from dualform.kernels.tables import Rows
    from dualform.resources import Resources, Workers
    from dualform.solvers.perceptron_training import Training

    X, _, y, _ = one_split()
    gram, resources = Gram(Linear(), Rows(X)).hold(Resources(Workers(), 2**30))
    rows = np.arange(len(y) - len(y) // FOLDS)
    training = Training(gram, rows, y[rows], "ovr", 10, resources, DEGREES[1:])
    totals = [training.counts.sum(axis=1) for _ in islice(training.epochs(), EPOCHS)]
    return np.count_nonzero(np.diff(totals, axis=0, prepend=0)) / sum(training.updates)


def read_bandwidth() -> float:
    """Bytes a second, with every core reading its own part of a gigabyte."""
    from dualform.resources import Workers

    workers, best = Workers(), np.inf
    parts = np.array_split(np.ones(2**27), workers.count)
    for _ in range(5):
        started = time.perf_counter()
        workers.map(np.max, parts)
        best = min(best, time.perf_counter() - started)
    return 2**30 / best


PEERS = {
    peer.__name__: peer
    for peer in (
        numpy_perceptron,
        grid_search,
        precomputed_search,
        ridge_refits,
        reads_per_update,
        read_bandwidth,
    )
}


measured_peers: dict[str, tuple[float, float]] = {}


def peer(name: str) -> tuple[float, float]:
    """Its figure, and the peak memory of its largest process."""
    if name not in measured_peers:
        measured = in_process(__file__, "--peer", name)
        measured_peers[name] = float(measured.output), measured.gigabytes
    return measured_peers[name]


def study(folder: Path, methods: str | None, *flags: str) -> Measured:
    command = ["-m", "dualform", "study", "usps", "--force", "--out", folder, *flags]
    command += ["--methods", methods] if methods else []
    in_process(*command, "--per-class", 30, "--runs", 3)  # Fills Numba's cache.
    measured = in_process(*command)
    print(f"\n{methods or 'default'} study: {measured.seconds:.1f} s, {measured.gigabytes:.2f} GB")
    for name, method in json.loads((folder / "summary.json").read_text())["methods"].items():
        print(f"  {name}: {method['selected']['test_error']['mean']:.2f}% test error")
        widths = [cell["params"].get("gamma") for cell in method["grid"]]
        if any(widths) and widths != WIDTHS:
            raise SystemExit("The study's grid is not the peer's.")
    return measured


def against_one_run(name: str, label: str, ours: Measured) -> None:
    seconds, gigabytes = peer(name)
    ratio = RUNS * seconds / ours.seconds
    print(f"  {label}: {seconds:.1f} s for one run, {gigabytes:.2f} GB; {ratio:.1f} times faster")


def perceptron(folder: Path) -> None:
    ours = study(folder, "perceptron-poly", "--no-report")
    with np.load(folder / "predictions" / "perceptron-poly.npz") as saved:
        fits, rows = saved["fit_seconds"].size, saved["final"].shape[-1]
        # Degree 1 works on primal weights, and reads no row of the matrix.
        read = 8 * rows * saved["fit_updates"][:, 1:].sum() * peer("reads_per_update")[0]
        rate = read / (saved["fit_seconds"][:, 1:].sum() / joblib.cpu_count())
    seconds, gigabytes = peer("numpy_perceptron")
    ratio, limit = fits * seconds / ours.seconds, peer("read_bandwidth")[0]
    print(f"  {fits / ours.seconds:.1f} fits a second")
    print(f"  NumPy: {seconds:.2f} s a fit, {gigabytes:.2f} GB; {ratio:.0f} times faster")
    print(f"  Kernel rows: {rate / 1e9:.1f} GB/s, {rate / limit:.0%} of the {limit / 1e9:.1f} read")


def svm(folder: Path) -> None:
    ours = study(folder, "svm", "--no-report")
    against_one_run("grid_search", "GridSearchCV", ours)
    against_one_run("precomputed_search", "scikit-learn, kernel precomputed", ours)


def default(folder: Path) -> None:
    ours, (seconds, _) = study(folder, None), peer("grid_search")
    print(f"  With its report, {ours.seconds / seconds:.2f} GridSearchCV runs of {seconds:.1f} s")


def ridge(folder: Path) -> None:
    against_one_run("ridge_refits", "KernelRidge", study(folder, "ridge", "--no-report"))


def main() -> None:
    jobs = {job.__name__: job for job in (perceptron, svm, default, ridge)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the studies")
    parser.add_argument("--peers", type=Path, help="a JSON file in which to keep their figures")
    parser.add_argument("--peer", choices=PEERS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        print(PEERS[arguments.peer]())
        return
    if not set(arguments.jobs) <= set(jobs):
        parser.error(f"choose among {', '.join(jobs)}")
    print(machine())
    if arguments.peers and arguments.peers.exists():
        measured_peers.update(json.loads(arguments.peers.read_text()))
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.jobs:
            jobs[name]((arguments.keep or Path(scratch)) / name)
            if arguments.peers:
                arguments.peers.write_text(json.dumps(measured_peers))


if __name__ == "__main__":
    main()
