"""What each part of svm-invariant adds, by cross-validation on the 7,291 USPS training rows.

Usage: python benchmarks/ablation.py

No test row is used. The rows are cut into five blocks in file order. Each model trains on four
blocks and predicts the fifth; then, since that leaves few mistakes to count, it trains on one block
and predicts the other four. gamma is the centre of the study's grid for what the learner sees.
"""

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from dualform import (
    SVC,
    GradientFeatures,
    KernelNeighborsClassifier,
    KernelPerceptron,
    VirtualSupportVectors,
    load_data,
)
from dualform.methods.widths import median_squared_distance, widths

INPUTS = {
    "pixels": "passthrough",
    "features, fixed grid": GradientFeatures(align=False),
    "features": GradientFeatures(),
}
LEARNERS = {
    "SVM": SVC(C=3, n_jobs=1),
    "perceptron": KernelPerceptron(n_jobs=1),
    "1-NN": KernelNeighborsClassifier(1, n_jobs=1),
}
COPIES = {
    "none": {"shift": 0, "rotation": 0, "thickness": 0},
    "shifts": {"rotation": 0, "thickness": 0},
    "rotations": {"shift": 0, "thickness": 0},
    "thickness": {"shift": 0, "rotation": 0},
    "all": {},
}
CASES = [
    *(("SVM", name, copies) for name in list(INPUTS)[:2] for copies in ("none", "all")),
    *(("SVM", "features", copies) for copies in COPIES),
    *((name, "features", copies) for name in list(LEARNERS)[1:] for copies in ("none", "all")),
]


def mistakes(model: object, X: np.ndarray, y: np.ndarray, splits: list) -> str:
    def count(training: np.ndarray, held_out: np.ndarray) -> int:
        fitted = clone(model).fit(X[training], y[training])
        return int((fitted.predict(X[held_out]) != y[held_out]).sum())

    wrong = sum(Parallel(-1, prefer="threads")(delayed(count)(*split) for split in splits))
    return f"{100 * wrong / sum(len(held_out) for _, held_out in splits):.2f} ({wrong:,})"


def main() -> None:
    X, y = load_data("usps-train")
    folds = list(KFold(5).split(X))
    print("| Learner | Input | Copies | Trained on 4/5 | Trained on 1/5 |\n|---|---|---|--:|--:|")
    for learner, name, copies in CASES:
        sample = make_pipeline(INPUTS[name]).fit_transform(X[::8])
        (gamma,) = widths(median_squared_distance(sample), (0,))
        pipeline = make_pipeline(INPUTS[name], clone(LEARNERS[learner]).set_params(gamma=gamma))
        model = VirtualSupportVectors(pipeline, **COPIES[copies])
        errors = (mistakes(model, X, y, each) for each in (folds, [fold[::-1] for fold in folds]))
        print(f"| {' | '.join([learner, name, copies, *errors])} |", flush=True)


if __name__ == "__main__":
    main()
