"""Learning the kernel: gradient descent on kernel ridge's exact leave-one-out loss.

With G = (K + diag(penalties))⁻¹ and a = GY, row i's residual in the fit without it is
rᵢ = aᵢ/Gᵢᵢ. Where rows come in groups, a group g is left out whole, and r[g] = G[g, g]⁻¹·a[g]. The
loss is ½·log Σᵢ wᵢ‖rᵢ‖². Each step takes it on a small batch, so it costs the same on any table.

A batch has many rows near a random centre and some far from it. Rows drawn evenly would lie far
apart, and fine patterns that the whole table reveals would look like noise.
"""

from typing import Any, NamedTuple

import numpy as np

from dualform.kernels.tables import Floats, Indices
from dualform.resources import check_cancelled
from dualform.solvers.learned.embeddings import Term, kernel_values, prepare
from dualform.solvers.learned.factors import inverse
from dualform.solvers.learned.families import Embedded, Family, Parameters
from dualform.solvers.learned.responses import Responses

CONSTANT = 0.1  # The kernel's constant term, which stands in for an intercept.
_BATCH, _ROWS_FOR_EFFECTS = 192, 320
_RATE, _MOMENTUM, _MEMORY = 0.25, 0.7, 0.9  # Adam's step, and the decay of its two averages.
_LONGEST_STEP = 0.7
# Pulls the parameters to 0, divided by the rows: small tables would overfit them. A term that
# squares its distances feels a parameter twice as much, and gets twice the pull.
_PRIOR, _WEAK_PRIOR = 5.0, 0.5
_FIRST_ALPHA = 0.1
_JITTER = 3e-4  # Of the kernel's diagonal. It keeps a float32 factorisation accurate.
_NEAREST = 16  # So many rows around a batch's centre are about equally likely to be in it.
# In a wide block even a local batch is sparser than the table, whose term must be narrower.
_NARROWING, _MOST_DENSITY = 0.15, 40
_REFRESH = 10  # Steps, after which nearness is judged by the newer kernel.


class Metric(NamedTuple):
    """A kernel, and ridge's penalty for a row of weight 1."""

    terms: list[Term]
    alpha: float

    def penalties(self, weights: Floats) -> Floats:
        return self.alpha / weights + _JITTER * (CONSTANT + sum(t.amplitude for t in self.terms))


def learn_metric(
    families: list[Family],
    responses: Responses,
    pool: Indices,
    groups: Indices | None,
    steps: int,
    random: np.random.Generator,
) -> tuple[Metric, list[Floats]]:
    """Learn from the rows in `pool`. Also gives the effect of each column that each term reads.

    This is Adam with one step size for each array, so a weak gradient moves its parameter less.
    """
    parameters = [[np.zeros(shape) for shape in family.shapes] for family in families]
    values = [*(each for own in parameters for each in own), log_alpha := np.zeros(1)]
    pulls = [
        _WEAK_PRIOR if k < 2 else _PRIOR * family.power
        for family in families
        for k in range(len(family.shapes))
    ] + [_WEAK_PRIOR]
    means, squares = [np.zeros_like(each) for each in values], np.zeros(len(values))

    def embed(rows: Indices) -> list[Embedded]:
        return [family.embed(own, rows) for family, own in zip(families, parameters, strict=True)]

    def alpha() -> float:
        return _FIRST_ALPHA * len(families) * float(np.exp(log_alpha[0]))

    usual_loss = 0.0
    batches: list[Indices] = []
    for step in range(1, 1 + steps * (len(pool) > 2)):
        check_cancelled()
        if not batches:
            batches = _batches(embed(pool), responses.weights[pool], groups is not None, random)
        rows = pool[batches.pop()]
        own_groups = None if groups is None else groups[rows]
        loss, gradients = loss_gradient(embed(rows), alpha(), responses.take(rows), own_groups)
        # A batch inside one class has next to no loss, and its logarithm would rule the descent.
        usual_loss = max(0.7 * usual_loss + 0.3 * loss, loss / 2) if step > 1 else loss
        rate = _RATE * min(1, 2 * (1 - step / (steps + 1))) / (1 - _MOMENTUM**step)
        for k, gradient in enumerate(gradients):
            gradient = gradient / (usual_loss + 1e-9) + pulls[k] / len(pool) * values[k]
            means[k] += (1 - _MOMENTUM) * (gradient - means[k])
            squares[k] += (1 - _MEMORY) * (np.vdot(gradient, gradient) / gradient.size - squares[k])
            change = rate / (np.sqrt(squares[k] / (1 - _MEMORY**step)) + 1e-6) * means[k]
            values[k] -= np.maximum(np.minimum(change, _LONGEST_STEP), -_LONGEST_STEP)
    rows = random.permutation(len(responses.weights))[:_ROWS_FOR_EFFECTS]
    embedded = embed(rows)
    effects = _column_effects(embedded, alpha(), responses.take(rows))
    narrowing = np.clip(len(responses.weights) / _BATCH, 1, _MOST_DENSITY) ** _NARROWING
    terms = [each.term for each in embedded]
    terms = [t._replace(heights=narrowing * t.heights) if t.knots is None else t for t in terms]
    return Metric(terms, alpha()), effects


def loss_gradient(
    embedded: list[Embedded], alpha: float, responses: Responses, groups: Indices | None
) -> tuple[float, Parameters]:
    """Σᵢ wᵢ‖rᵢ‖², and the gradient of half of it for each family's parameters and for log alpha.

    Let B be G with zeros between groups, so that r = B⁻¹a, and let v = B⁻¹(wr). From dG = −G·dK·G
    follows ∂loss/∂K = G·M·G − Gv·aᵀ, where M is vrᵀ with the zeros of B.
    """
    targets, weights = responses.targets.astype(np.float32), responses.weights
    values, whole = _values_and_inverse(embedded, alpha, weights)
    coef, row_weights = whole @ targets, weights[:, None].astype(np.float32)
    if groups is None:
        residuals = coef / (diagonal := whole.diagonal()[:, None])
        by_coef = row_weights * residuals / diagonal
        left = whole * (by_coef * residuals).sum(axis=1)
    else:
        is_together = groups[:, None] == groups
        within = np.linalg.inv((whole * is_together).astype(np.float64)).astype(np.float32)
        residuals = within @ coef
        by_coef = within @ (row_weights * residuals)
        left = whole @ (np.dot(by_coef, residuals.T) * is_together)
    by_value = np.hstack([left, -whole @ by_coef]) @ np.vstack([whole, coef.T])
    by_diagonal = by_value.diagonal().astype(np.float64)
    by_value = by_value + by_value.T
    gradients = []
    for each, own in zip(embedded, values, strict=True):
        pairs = by_value * own
        by_amplitude = pairs.sum() / 2 + _JITTER * each.term.amplitude * by_diagonal.sum()
        gradients += [np.array([by_amplitude]), *each.backward(pairs)]
    gradients.append(np.array([by_diagonal @ (alpha / weights)]))
    return float(np.vdot(row_weights * residuals, residuals)), gradients


def _values_and_inverse(
    embedded: list[Embedded], alpha: float, weights: Floats
) -> tuple[list[Any], Any]:
    """Each term's matrix, and G."""
    size, terms = len(weights), [each.term for each in embedded]
    values = [
        kernel_values([term], [points], [term.prepared(points)], size, np.float32)[:, :size]
        for term, points, *_ in embedded
    ]
    matrix = sum(values[1:], values[0] + np.float32(CONSTANT))
    matrix.reshape(-1)[:: size + 1] += Metric(terms, alpha).penalties(weights)
    return values, inverse(matrix)


def _batches(
    pool: list[Embedded], weights: Floats, is_grouped: bool, random: np.random.Generator
) -> list[Indices]:
    """The chance of the k-th nearest row to a batch's centre falls as a power of k."""
    size = len(weights)
    if size <= _BATCH:
        return [np.arange(size)] * _REFRESH
    terms, points = [each.term for each in pool], [each.points for each in pool]
    centres = random.choice(size, _REFRESH, p=weights / weights.sum())
    near = [own[centres] for own in points]
    nearness = kernel_values(terms, near, prepare(terms, points), size, np.float32)[:, :size]
    # The nearest rows of a grouped table are mostly one group's, which are left out together.
    ranks = (np.arange(size) + _NEAREST) ** (1.0 if is_grouped else 2.0)
    orders = np.argsort(-nearness)
    draws = random.exponential(size=orders.shape) * ranks / weights[orders]
    return list(np.take_along_axis(orders, np.argpartition(draws, _BATCH)[:, :_BATCH], 1))


def _column_effects(embedded: list[Embedded], alpha: float, responses: Responses) -> list[Floats]:
    """How much each column moves the score of a row's own answer, in a fit on these rows."""
    targets = responses.targets.astype(np.float32)
    values, whole = _values_and_inverse(embedded, alpha, responses.weights)
    directions = targets / (np.linalg.norm(targets, axis=1, keepdims=True) + np.float32(1e-9))
    np.fill_diagonal(agreement := np.dot(directions, (whole @ targets).T), 0)
    return [each.effects(own * agreement) for each, own in zip(embedded, values, strict=True)]
