"""The optimality conditions of the SVM, checked on a whole matrix from public attributes."""

from itertools import combinations

import numpy as np


def machines(model, y, one_vs_rest=False):
    """For each machine: the sign of every training row (0 if it takes no part), y·α, and b."""
    labels = np.searchsorted(model.classes_, y)
    count, coef = len(model.classes_), np.zeros((len(model.dual_coef_), len(y)))
    coef[:, model.support_] = model.dual_coef_
    if count == 2 or one_vs_rest:
        positives = [1] if count == 2 else range(count)
        signs = [np.where(labels == positive, 1.0, -1.0) for positive in positives]
        return list(zip(signs, coef, model.intercept_, strict=True))
    return [
        (
            1.0 * (labels == a) - (labels == b),
            coef[b - 1] * (labels == a) + coef[a] * (labels == b),
            bias,
        )
        for (a, b), bias in zip(combinations(range(count), 2), model.intercept_, strict=True)
    ]


def dual_objectives(model, K, y):
    return np.array([signs @ beta - beta @ K @ beta / 2 for signs, beta, _ in machines(model, y)])


def assert_optimal(model, K, y, costs, slack):
    """Inside the margin α is at its bound, outside it α is 0, and Σ y·α = 0."""
    for signs, beta, bias in machines(model, y, model.multiclass == "ovr"):
        alpha, margins = signs * beta, signs * (K @ beta + bias)
        assert ((alpha >= 0) & (alpha <= costs)).all()
        assert abs(beta.sum()) <= 1e-9 * alpha.sum()
        assert (margins[(signs != 0) & (alpha < costs)] >= 1 - slack).all()
        assert (margins[alpha > 0] <= 1 + slack).all()
