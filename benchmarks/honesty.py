"""Whether the figure that `compare` gives for new rows is the one that they get.

    python benchmarks/honesty.py [--tables 50] [--kinds copies,drift]

Each table is drawn from a known rule. The winner is then trained on the whole table, as a user
would, and tested on fresh rows. Two more methods are equally good by symmetry, and show how often
a difference is claimed where there is none.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score

from dualform import compare, train

FRESH = 4000
METHODS: dict[str, Any] = {  # Small grids, to be quick.
    "svm": {"gamma": [0.03, 0.3], "C": [2]},
    "ridge": {"gamma": [0.1], "alpha": [1]},
    "knn": {"n_neighbors": [1, 25]},
}
Tables = tuple[pd.DataFrame, pd.DataFrame]  # The user's table, and fresh rows.


def labelled(random: Generator, X: Any, shift: Any = 0, noise: float = 1) -> pd.DataFrame:
    """The first two columns matter exactly as much as the next two."""
    signal = X[:, 0] + X[:, 2] + 0.5 * (X[:, 1] ** 2 + X[:, 3] ** 2) - 1 + shift
    label = (signal + noise * random.normal(size=len(X)) > 0) * 1
    return pd.DataFrame(X, columns=[f"x{j}" for j in range(X.shape[1])]).assign(label=label)


def split(table: pd.DataFrame) -> Tables:
    return table[:-FRESH], table[-FRESH:]


def independent(random: Generator, rows: int, noise: float) -> Tables:
    return split(labelled(random, random.normal(size=(rows + FRESH, 5)), noise=noise))


def copies(random: Generator, rows: int, noise: float) -> Tables:
    table, fresh = independent(random, rows // 2, noise)
    order = random.permutation(np.repeat(np.arange(len(table)), random.integers(1, 5, len(table))))
    return table.iloc[order].reset_index(drop=True), fresh


def entities(random: Generator, rows: int, noise: float) -> Tables:
    """Each customer has rows that are alike, and a leaning that no column shows."""
    size, drift = random.integers(3, 8), random.uniform(0, 0.3)
    who = np.r_[random.permutation(2 * rows) // size, 10**6 + np.arange(FRESH)]
    codes = np.unique(who, return_inverse=True)[1]
    X = random.normal(size=(codes.max() + 1, 5))[codes] + drift * random.normal(size=(len(who), 5))
    leaning = noise * random.normal(size=codes.max() + 1)[codes]
    table = labelled(random, X, leaning, noise=random.uniform(0, 0.5))
    return split(table.assign(customer_id=[f"C{code}" for code in who]))


def drift(random: Generator, rows: int, noise: float) -> Tables:
    """The rule turns at a steady pace. Fresh rows come in the next period, a fifth as long."""
    time = np.r_[np.sort(random.random(2 * rows)), 1 + 0.2 * random.random(FRESH)]
    X, angle = random.normal(size=(len(time), 5)), random.uniform(0.5, 2.5) * time
    turned = np.cos(angle) * (X[:, 0] + X[:, 2]) + np.sin(angle) * (X[:, 1] + X[:, 3])
    table = labelled(random, X).assign(label=(turned + noise * random.normal(size=len(X)) > 0) * 1)
    return split(table.assign(day=pd.to_datetime(18_000 + (700 * time).astype(int), unit="D")))


def few_distinct(random: Generator, rows: int, noise: float) -> Tables:
    X = random.integers(0, random.integers(2, 4), (rows + FRESH, 5)) - 1.0
    return split(labelled(random, X, 0.5, noise))


def uneven(random: Generator, rows: int, noise: float) -> Tables:
    X = random.normal(size=(2 * rows + FRESH, 5))
    return split(labelled(random, X, -random.uniform(2, 3.5) * max(1, noise**0.5), noise))


KINDS: dict[str, tuple[Callable[..., Tables], dict[str, str]]] = {
    "independent": (independent, {}),
    "copies": (copies, {}),
    "entities": (entities, {}),
    "drift": (drift, {}),
    "drift-time": (drift, {"time": "day"}),
    "few-distinct": (few_distinct, {}),
    "uneven": (uneven, {}),
}


class Neighbours(ClassifierMixin, BaseEstimator):
    """A vote of the nearest rows in two of the columns."""

    def __init__(self, first: int = 0) -> None:
        self.first = first

    def fit(self, X: Any, y: Any) -> "Neighbours":
        self.classes_, self.y_ = np.unique(y, return_inverse=True)
        self.X_ = self._seen(X)
        return self

    def decision_function(self, X: Any) -> Any:
        distances = (self.X_**2).sum(axis=1) - 2 * self._seen(X) @ self.X_.T
        return self.y_[np.argpartition(distances, 15, axis=1)[:, :15]].mean(axis=1) - 0.5

    def predict(self, X: Any) -> Any:
        return self.classes_[(self.decision_function(X) > 0) * 1]

    def _seen(self, X: Any) -> Any:
        return np.asarray(X)[:, self.first : self.first + 2].astype(float)


def trial(kind: str, seed: int) -> dict[str, float]:
    """Figures are in points: of error, or of AUC where `compare` chooses that."""
    random, (make, flags) = np.random.default_rng([seed, *kind.encode()]), KINDS[kind]
    table, fresh = make(random, random.integers(300, 700), random.choice([0.3, 0.7, 1.5, 3]))
    options: dict[str, Any] = {"seed": seed, "n_jobs": 1, **flags}
    options["metric"] = "auc" if kind == "uneven" else "error"
    summary = compare(table, methods=METHODS, **options).summary
    expected, cautions = summary["expected"], summary["cautions"]
    said = cautions[0]["score"] if cautions else expected["score"]
    for caution in cautions[:1]:  # The user follows the verdict's advice.
        options[{"drift": "time", "entity": "group", "leak": "drop"}[caution["kind"]]] = caution[
            "column"
        ]
    model = train(table, method=expected["method"], grid=METHODS[expected["method"]], **options)
    model.schema = replace(model.schema, usable=None)  # All fresh customers are meant to be new.
    rows = fresh.drop(columns="label")
    got, points = 100 * np.mean(model.predict(rows) != fresh.label), 1
    if kind == "uneven":
        got, points = roc_auc_score(fresh.label, model.decision_function(rows)), 100
    twins = {"first": Neighbours(0), "second": Neighbours(2)}
    pair = compare(table, methods=twins, runs=1 if seed % 2 else None, **options)._results
    low, high = expected["interval"]
    return {
        "said": points * said,
        "said by train": points
        * ((model.training["cautions"] or [model.training["expected"]])[0]["score"]),
        "got": points * got,
        "covered %": np.nan if cautions else 100 * (low <= got <= high),
        "cautions %": 100 * bool(cautions),
        "called different %": 100 * pair.comparisons[0].is_clear,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=50, help="of each kind")
    parser.add_argument("--kinds", default=",".join(KINDS))
    given, means = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    for kind in given.kinds.split(","):
        trials = pd.DataFrame([trial(kind, seed) for seed in range(given.tables)])
        gaps = trials["said"] - trials["got"]
        means[kind] = {**trials.mean(), "gap": gaps.mean(), "± its error": gaps.sem()}
        print(
            kind, {name: round(float(value), 2) for name, value in means[kind].items()}, flush=True
        )
    print(f"Called different in {pd.DataFrame(means).T['called different %'].mean():.1f}% of all.")


if __name__ == "__main__":
    main()
