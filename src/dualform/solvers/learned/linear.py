"""The linear member: ridge or logistic regression. It is the one that can follow a trend."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from dualform.kernels.tables import Floats
from dualform.resources import check_cancelled
from dualform.solvers.learned.folds import Plan
from dualform.solvers.learned.responses import Responses, row_losses

_PENALTIES = 30.0, 3.0, 0.3, 0.01  # Tried in turn, while the held-out loss falls.
_PROGRESS = 0.995
_STEPS = 12  # Of L-BFGS, for each penalty.
_MOST_SCORES, _FEWEST_ROWS = 2**15, 2000  # It learns from a sample of a large table.
_EDGE = 1 / 3  # The share of the rows at each end of a column that shows its slope there.


class Linear(NamedTuple):
    intercept: Floats
    slopes: Floats

    def __call__(self, table: Any) -> Floats:
        return np.asarray(table @ self.slopes + self.intercept)


def fit_linear(
    table: Any, responses: Responses, plan: Plan, random: np.random.Generator
) -> tuple[Linear, Floats]:
    """The mean of the folds' models, and the held-out scores of the plan's judged rows.

    The folds are solved together, along the principal axes of the table, scaled by the curvature
    there. L-BFGS then needs few steps.
    """
    (rows, outputs), folds = responses.targets.shape, len(plan.fits)
    sample = random.permutation(rows)[: max(_FEWEST_ROWS, _MOST_SCORES // (folds * outputs))]
    is_training, is_held_out = np.zeros((2, folds, rows), bool)
    for fold, (training, held_out) in enumerate(plan.fits):
        is_training[fold, training] = is_held_out[fold, held_out] = True
    weights = responses.weights[sample] / responses.weights[sample].mean()
    training, held_out = (weights * marks[:, sample] for marks in (is_training, is_held_out))
    cells, targets = table[sample].astype(np.float64), responses.targets[sample]
    centre, is_flag = cells.mean(axis=0), ((cells == 0) | (cells == 1)).all(axis=0)
    # Standardising a 0/1 column would give a rare level a large effect on little evidence.
    scales = np.where(is_flag, 1, 2 * cells.std(axis=0) + 1e-3)
    cells = (cells - centre) / scales
    variances, axes = np.linalg.eigh(cells.T @ (weights[:, None] * cells))
    design, variances = np.c_[cells @ axes, np.ones(len(sample))], np.r_[variances, len(sample)]
    baseline = responses.baseline
    curvature = (responses.mean * (1 - responses.mean)).mean() if responses.are_classes else 1

    def losses(coef: Floats) -> tuple[Floats, Floats]:
        return row_losses(design @ coef + baseline, targets, responses.are_classes)

    def objective(flat: Floats, units: Floats, penalty: float) -> tuple[float, Floats]:
        check_cancelled()
        coef = units * flat.reshape(folds, -1, outputs)
        own, errors = losses(coef)
        gradient = design.T @ (training[..., None] * errors) + penalty * coef
        return np.vdot(training, own) + penalty * np.vdot(coef, coef) / 2, (
            units * gradient
        ).ravel()

    best, least = np.zeros((folds, len(variances), outputs)), np.inf
    for penalty in _PENALTIES:
        units = ((curvature * variances.clip(0) + penalty) ** -0.5)[:, None]
        start, options = (best / units).ravel(), {"maxiter": _STEPS, "ftol": 1e-5}
        found = minimize(objective, start, (units, penalty), "L-BFGS-B", True, options=options).x
        coef = units * found.reshape(best.shape)
        if (loss := np.vdot(held_out, losses(coef)[0])) < least:
            best = coef
        if loss > _PROGRESS * least:
            break
        least = loss
    slopes = axes @ best[:, :-1] / scales[:, None]
    intercepts = baseline + best[:, -1] - centre @ slopes
    scores = np.zeros((rows, outputs))
    for fold, (_, own) in enumerate(plan.folds):
        scores[own] = Linear(intercepts[fold], slopes[fold])(table[own])
    member = Linear(intercepts[plan.final].mean(axis=0), slopes[plan.final].mean(axis=0))
    return member, scores[plan.judged]


def edge_slopes(table: Any, targets: Floats, member: Linear) -> Floats:
    """[end, column]: the slope with which a quantity goes on below and above each column's range.

    It is the gentler of the slope over all rows and that over the rows near the end, and 0 if
    they disagree. A curve that has levelled off or turned round is thus not followed.
    """
    residuals, overall = (targets - member(table))[:, 0], member.slopes[:, 0]
    slopes, count = np.zeros((2, len(overall))), max(2, int(_EDGE * len(table)))
    for column, cells in enumerate(table.T.astype(np.float64)):
        order = np.argsort(cells, kind="stable")
        for end, rows in enumerate([order[:count], order[-count:]]):
            offsets = cells[rows] - cells[rows].mean()
            slopes[end, column] = offsets @ residuals[rows] / (offsets @ offsets + 1e-9)
    return np.asarray(np.clip(overall + slopes, np.minimum(overall, 0), np.maximum(overall, 0)))
