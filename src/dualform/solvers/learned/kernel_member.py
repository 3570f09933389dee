"""The kernel member: the mean of two ridges, each with a metric from one half of the rows.

Each ridge is solved on all rows. But it is judged only on the half that its metric never saw,
since a metric flatters the rows that it was learned from.
"""

from typing import Any, NamedTuple

import numpy as np

from dualform.kernels.tables import Floats
from dualform.resources import Resources
from dualform.solvers.learned.columns import Blocks, rows_of
from dualform.solvers.learned.descent import learn_metric
from dualform.solvers.learned.families import families_of
from dualform.solvers.learned.folds import Plan
from dualform.solvers.learned.quantities import Logarithm, logarithm_of
from dualform.solvers.learned.responses import Responses
from dualform.solvers.learned.ridge import fit_ridge, solve_bytes

_SAMPLE = 2**14  # The most rows from which the metrics are learned.
_FEWEST_STEPS, _MOST_STEPS, _STEPS_A_ROOT = 40, 120, 0.7  # They grow as the root of the rows.
_SOFTNESS = 0.3  # Of the standard deviation of a class's indicator.


class Link(NamedTuple):
    """From the sum of the ridges' values to the kernel's scores.

    Attributes:
        centre, scale: The targets were standardised with these.
        softness: If the targets were indicators of classes, the width of a soft floor under them.
        logarithm: If a second target was the logarithm of a quantity, the fields of that.
    """

    centre: Floats
    scale: float
    softness: float = 0.0
    logarithm: tuple[float, ...] | None = None

    def __call__(self, sums: Floats) -> list[Floats]:
        """The scores, and for a skewed quantity a second set, by way of its logarithm."""
        values = self.centre + self.scale * sums
        if self.logarithm:
            return [values[:, :1], Logarithm(*self.logarithm).inverse(values[:, 1:])]
        if not self.softness:
            return [values]
        logs = self._soft_log(values)
        return [logs if values.shape[1] > 1 else logs - self._soft_log(1 - values)]

    def _soft_log(self, shares: Floats) -> Floats:
        """Ridge may estimate a share below 0. There this logarithm goes on in a straight line."""
        return np.asarray(np.log(np.logaddexp(0, np.maximum(shares / self.softness, -30))))


class KernelFit(NamedTuple):
    """The ridges as they are stored, the judged rows' held-out scores, and each column's effect."""

    ridges: list[Any]
    link: Link
    scores: list[Floats]
    effects: Floats


def fit_kernel(
    blocks: Blocks,
    responses: Responses,
    pilot: Floats | None,
    plan: Plan,
    resources: Resources,
    random: np.random.Generator,
) -> KernelFit:
    """`pilot` is another member's held-out scores for the judged rows, if there is one."""
    standard, link = _least_squares_problem(responses, pilot)
    size = len(standard.weights)
    sample = np.sort(random.permutation(size)[:_SAMPLE])
    families = families_of(rows_of(blocks, sample))
    groups = None if plan.groups is None else plan.groups[sample]
    steps = int(np.clip(_STEPS_A_ROOT * np.sqrt(size), _FEWEST_STEPS, _MOST_STEPS))
    starts = np.cumsum([0, *(block.shape[1] for block in blocks)])

    def fit_half(task: Any, share: Resources) -> tuple[Any, Floats, Floats]:
        (training, folds), own = task
        pool = np.flatnonzero(np.isin(sample, training))
        metric, by_term = learn_metric(families, standard.take(sample), pool, groups, steps, own)
        ridge, scores = fit_ridge(
            blocks, metric, standard, folds, groups is None, resources.budget, share.workers, own
        )
        effects = np.zeros(starts[-1])
        for family, values in zip(families, by_term, strict=True):
            effects[starts[family.block] : starts[family.block + 1]] += values
        return ridge.stored(), scores, effects

    tasks = list(zip(plan.halves(), random.spawn(2), strict=True))
    halves = resources.side_by_side(fit_half, tasks, solve_bytes(size))
    ridges, scores, effects = zip(*halves, strict=True)
    of_mean = link._replace(scale=link.scale / len(ridges))
    held_out = link(np.sum(scores, axis=0)[plan.judged])
    return KernelFit(list(ridges), of_mean, held_out, np.sum(effects, axis=0))


def _least_squares_problem(responses: Responses, pilot: Floats | None) -> tuple[Responses, Link]:
    """Standardised targets for ridge, and the way back from them.

    Many classes share one factorisation if ridge fits their indicators. Two classes can afford a
    Newton step on the log loss itself.
    """
    softness, logarithm = 0.0, None
    if not responses.are_classes:
        if logarithm := logarithm_of(responses.targets):
            both = np.hstack([responses.targets, logarithm(responses.targets)])
            responses = responses._replace(targets=both)
    elif pilot is not None and pilot.shape == (len(responses.weights), 1):
        responses = responses.linearised(pilot)
    else:
        softness = _SOFTNESS * float(np.sqrt(np.mean(responses.mean * (1 - responses.mean))))
    offsets = responses.targets - responses.mean
    scale = float(np.sqrt(np.mean(responses.weights @ offsets**2) / len(offsets))) or 1.0
    link = Link(responses.mean, scale, softness, logarithm and tuple(logarithm))
    return responses._replace(targets=offsets / scale), link
