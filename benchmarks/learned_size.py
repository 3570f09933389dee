"""The learned kernel on tables of numbers: its errors, and how its time and memory grow.

python benchmarks/learned_size.py suite FOLDER     three splits, at most 3,000 training rows
python benchmarks/learned_size.py letter FOLDER    the whole of letter
python benchmarks/learned_size.py growth 20000 200000 1000000    a made-up table of 20 columns
"""

import sys
import time

import numpy as np
from harness import machine, own_peak
from scipy.special import expit
from sklearn.metrics import log_loss
from suite import SUITE, Split, load, split

from dualform import LearnedKernelClassifier


def made_up(rows: int, queries: int = 20_000) -> Split:
    """Eight of the columns decide the odds, through a wave, products, a ring and a threshold."""
    random = np.random.default_rng(0)
    X, luck = random.normal(size=(queries + rows, 20)), np.random.default_rng(1)
    a, b, c, d, e, f, g, h = X[:, :8].T
    odds = 2 * np.sin(2 * a + b) + 2 * c * d + np.cos(3 * np.hypot(e, f)) + 2 * (g > 0.5) * h
    y = luck.random(len(X)) < expit(2 * odds)
    return Split(X[queries:], y[queries:], X[:queries], y[:queries])


def measure(name: str, data: Split) -> None:
    LearnedKernelClassifier().fit(data.X[:200], data.y[:200]).predict(data.queries[:20])
    started = time.perf_counter()
    model = LearnedKernelClassifier(n_jobs=2).fit(data.X, data.y)
    shares = model.predict_proba(data.queries)
    seconds = time.perf_counter() - started
    error = 100 * np.mean(model.classes_[shares.argmax(axis=1)] != data.truth)
    figures = f"{error:.2f} | {log_loss(data.truth, shares):.4f} | {seconds:.1f} | {own_peak():.2f}"
    print(f"| {name} | {len(data.y):,} | {figures} |", flush=True)


def suite_errors(folder: str) -> None:
    means = []
    for table in SUITE:
        errors = []
        for seed in range(3):
            X, y, queries, truth = split(*load(folder, table), seed, standardise=False)
            model = LearnedKernelClassifier().fit(X[:3000], y[:3000])
            errors.append(100 * (1 - model.score(queries, truth)))
        means.append(np.mean(errors))
        print(f"| {table} | {means[-1]:.2f} |", flush=True)
    print(f"| mean | {np.mean(means):.2f} |")


if __name__ == "__main__":
    what, *given = sys.argv[1:]
    print(machine())
    if what == "suite":
        suite_errors(given[0])
        raise SystemExit
    print("| table | rows | error (%) | log loss | seconds | peak (GB) |")
    if what == "letter":
        measure("letter", split(*load(given[0], "letter"), 0, standardise=False))
    else:
        for rows in sorted(map(int, given)):  # The peak of a smaller table cannot hide a larger's.
            measure("made up", made_up(rows))
