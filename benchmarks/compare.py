"""`svm-tuned` against logistic regression, its probabilities, and the cost of `dualform compare`.

python benchmarks/compare.py TABLES quality|time [NAME ...]
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import suite
from harness import in_process, machine
from scipy.special import expit
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss

from dualform import compare, train


def rare_and_linear() -> tuple[np.ndarray, np.ndarray]:
    """5,000 rows of which 3% are positive, by a logistic model of 20 columns."""
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(5000, 20)), random.normal(size=20)
    logits = 2.8 * X @ weights / np.linalg.norm(weights) - 6.2
    return X, (random.random(len(X)) < expit(logits)).astype(int)


def quality(folder: Path, name: str) -> str:
    X, y = rare_and_linear() if name == "rare" else suite.load(folder, name)
    methods = compare(X, y, methods="svm-tuned,logistic", metric="auc").summary["methods"]
    ours, theirs = (each["selected"]["scores"]["auc"]["mean"] for each in methods.values())
    grid, chosen = methods["svm-tuned"]["grid"], methods["svm-tuned"]["selected"]["params"]
    axes = {key: sorted({cell["params"][key] for cell in grid}) for key in ("gamma", "C")}
    edges = sum(any(p[key] in (own[0], own[-1]) for key, own in axes.items()) for p in chosen)
    X, y, queries, truth = suite.split(X, y, standardise=False)
    model = train(X, y, method="svm-tuned", metric="auc")
    peers = (CalibratedClassifierCV(clone(model.estimator), ensemble=e) for e in (True, False))
    own, *others = (
        log_loss(truth, each.predict_proba(queries), labels=model.classes_)
        for each in (model, *(peer.fit(X, y) for peer in peers))
    )
    return (
        f"AUC {ours:.3f}, logistic {theirs:.3f}; on an edge in {edges} of {len(chosen)} runs; "
        f"log loss {own:.4f}, which is {own / others[0]:.3f} and {own / others[1]:.3f} of "
        "CalibratedClassifierCV's with and without its ensemble"
    )


def time(folder: Path, name: str) -> str:
    with tempfile.TemporaryDirectory() as out:
        cost = in_process("-m", "dualform", "compare", folder / f"{name}.tsv.gz", "--out", out)
    return f"{cost.seconds:.0f} s, {cost.gigabytes:.2f} GB\n{cost.output}"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, job, *names = sys.argv[1:]
    usual = {"quality": "churn credit_g diabetes spambase rare", "time": "churn magic"}
    print(machine())
    for name in names or usual[job].split():
        print(f"{name}: {(quality if job == 'quality' else time)(Path(folder), name)}", flush=True)
