"""Probabilities from a support vector classifier's scores.

Each machine gets a sigmoid, fitted to scores from five inner folds (Platt, 1999). One-vs-one
probabilities are then coupled by the second method of Wu, Lin and Weng (2004).
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, softmax

from dualform.gram.matrix import Gram
from dualform.kernels.tables import Floats, Indices
from dualform.resources import Resources, spans
from dualform.solvers.batch import Batch, Problem
from dualform.solvers.expansion import machine_table
from dualform.solvers.svm import costs_of, stacked_models

_FOLDS = 5
_CELLS_AT_ONCE = 2**22
_SCORES_TOGETHER = 2**16  # The sigmoids of several costs are fitted at once, if they are small.
LEAST_CHANCE = 1e-7  # For either class of a pair. It keeps the coupling's system regular.
_NO_ROWS = -1e29  # A one-vs-rest machine scores below this if its class is absent.
_NEWTON_STEPS, _HALVINGS, _SETTLED = 100, 30, 1e-7


def fit_sigmoids(
    gram: Gram,
    problem: Problem,
    candidates: Sequence[Any],
    counts: Floats,
    shuffled: Indices,
    resources: Resources,
) -> list[Floats]:
    """[slope or offset, machine], for each of some candidates that differ in C alone.

    A machine's first side has the chance expit(slope·f + offset).
    `counts` weigh the rows in the sigmoids' fit. The rows of each class are dealt to the folds in
    the order `shuffled`. The folds are one batch, and so share their kernel values.
    """
    assert problem.weights is not None
    labels, weights = problem.targets, problem.weights
    dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]
    dealt = dealt[weights[dealt] > 0]
    held_out = [dealt[fold::_FOLDS] for fold in range(min(_FOLDS, len(dealt)))]
    folds = [replace(problem, weights=weights.copy()) for _ in held_out]
    for fold, rows in zip(folds, held_out, strict=True):
        fold.weights[rows] = 0  # type: ignore[index]
    batch = Batch(gram, folds, candidates, resources, deliver=lambda *_: None)
    costs, table = costs_of(batch), machine_table(candidates[0].multiclass, problem.n_classes)
    (machines, signs), n_machines = (each[labels] for each in table), int(table[0].max()) + 1
    # [cost, row, slot]: only the machines that a row would train.
    scores = np.zeros((len(costs), *signs.shape))
    for position, scales, stack in stacked_models(batch):
        rows, support = held_out[position], problem.rows[stack.support]
        for part in spans(len(rows), max(16, _CELLS_AT_ONCE // len(stack.intercept))):
            own = rows[part]
            sums = gram.combine(support, stack.coef, problem.rows[own], resources.workers)
            sums = (sums + stack.intercept[:, None]).reshape(-1, n_machines, len(own))
            scores[scales, own] = sums[:, machines[own], np.arange(len(own))[:, None]]
    scores[scores < _NO_ROWS] = -1.0
    counts = np.broadcast_to((counts / counts[dealt].mean())[:, None], signs.shape)
    used, sigmoids = (signs != 0) & (weights > 0)[:, None], []
    for scales in spans(len(costs), max(1, _SCORES_TOGETHER // signs.size)):
        number = len(own_scores := scores[scales][:, used])
        numbered = (machines[used] + n_machines * np.arange(number)[:, None]).ravel()
        sides, own_counts = np.tile(signs[used] > 0, number), np.tile(counts[used], number)
        lines = platt(own_scores.ravel(), sides, own_counts, numbered, number * n_machines)
        sigmoids += [line.copy() for line in np.hsplit(lines, number)]
    return [sigmoids[costs.index(float(candidate.C))] for candidate in candidates]


def platt(
    scores: Floats, is_first: np.ndarray, counts: Floats, machines: Indices, n_machines: int
) -> Floats:
    """Minimise the cross-entropy of all machines at once, by Newton's method with halved steps.

    The targets are (N₊ + 1)/(N₊ + 2) and 1/(N₋ + 2), which keep the slope finite.
    """

    def total(values: Any) -> Floats:
        return np.asarray(np.bincount(machines, counts * values, n_machines), float)

    def measure(line: Floats) -> tuple[Floats, Floats]:
        """Each machine's loss, and each score's chance."""
        logits = line[0, machines] * scores + line[1, machines]
        small = np.exp(-np.abs(logits))
        losses = np.log1p(small) + np.maximum(logits, 0) - targets * logits
        return total(losses), np.where(logits > 0, 1, small) / (1 + small)

    first, second = total(is_first), total(~is_first)
    targets = np.where(is_first, (1 - 1 / (first + 2))[machines], (1 / (second + 2))[machines])
    sizes = np.sqrt(total(scores**2) / np.maximum(first + second, 1e-300))
    sizes[sizes == 0] = 1
    scores, prior = scores / sizes[machines], np.log((first + 1) / (second + 1))
    line = np.array([np.zeros(n_machines), prior])
    loss, chances = measure(line)
    for _ in range(_NEWTON_STEPS):
        errors, curvature = chances - targets, chances * (1 - chances)
        g, h = total(errors * scores), total(errors)
        a, b, c = (total(curvature * scores**power) for power in (2, 1, 0))
        a, c = a * (1 + 1e-9) + 1e-12, c * (1 + 1e-9) + 1e-12
        step = np.array([c * g - b * h, a * h - b * g]) / (a * c - b * b)
        step *= step[0] * g + step[1] * h > _SETTLED * (1 + loss)
        if not step.any():
            break
        for _ in range(_HALVINGS):
            new_loss, chances = measure(line - step)
            if not (is_worse := new_loss > loss).any():
                break
            step[:, is_worse] /= 2
        line, loss = line - step, new_loss
    # On a handful of rows the folds can suggest a falling curve, which would reverse the ranking.
    line = np.where(line[0] > 0, line, [np.full(n_machines, 1e-3), prior])
    return np.array([line[0] / sizes, line[1]])


def probabilities(scores: Floats, sigmoids: Floats, pairwise: bool, present: np.ndarray) -> Floats:
    """[row, class], from scores [row, machine]. Classes that are not `present` get 0."""
    logits = scores * sigmoids[0] + sigmoids[1]
    if len(present) == 2:
        return np.asarray(expit(np.hstack([-logits, logits])))
    found, count = np.zeros((len(scores), len(present))), int(present.sum())
    if pairwise:
        first, second = np.triu_indices(len(present), 1)
        found[:, present] = _coupled(expit(logits[:, present[first] & present[second]]), count)
    else:
        found[:, present] = softmax(log_expit(logits[:, present]), axis=1)
    return found


def _coupled(chances: Floats, n_classes: int) -> Floats:
    """p minimises Σ (r[j, i]·p[i] − r[i, j]·p[j])² = 2·pᵀQp with Σp = 1, so (Q + 1)p is constant.

    r[i, j] is the chance of class i against class j.
    """
    (first, second), classes = np.triu_indices(n_classes, 1), np.arange(n_classes)
    r = np.zeros((len(chances), n_classes, n_classes))
    r[:, first, second] = chances = chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
    r[:, second, first] = 1 - chances
    system = 1 - r * r.transpose(0, 2, 1)
    system[:, classes, classes] += np.square(r).sum(axis=1)
    p = np.linalg.solve(system, np.ones((n_classes, 1)))[..., 0].clip(1e-300)
    return np.asarray(p / p.sum(axis=1, keepdims=True))
