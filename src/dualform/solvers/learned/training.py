"""The whole fit: merge copies, fit the members, and stack their held-out scores."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dualform.kernels.tables import Floats, Indices, Table
from dualform.resources import Resources
from dualform.solvers.learned.columns import Blocks, Columns, choose_columns, ends, rows_of
from dualform.solvers.learned.descent import learn_metric
from dualform.solvers.learned.families import families_of
from dualform.solvers.learned.folds import Plan, make_plan
from dualform.solvers.learned.linear import Linear, edge_slopes, fit_linear
from dualform.solvers.learned.model import LEAST_SPREAD, Beyond, Model
from dualform.solvers.learned.repeats import concentration, fingerprints, recalled, totals
from dualform.solvers.learned.responses import Responses, log_probabilities
from dualform.solvers.learned.ridge import fit_ridge, solve_bytes
from dualform.solvers.learned.stacking import as_logits, softness, stack
from dualform.solvers.learned.trees import fit_trees, grid_of
from dualform.splits.splitters import Random, Splitter

_SAMPLE = 2**14  # The most rows from which metrics are learned.
_FEWEST_STEPS, _MOST_STEPS, _STEPS_A_ROOT = 40, 160, 40 / 55
_MOST_COPIES = 10  # Times the median. No row counts for more, so that none rules the fit.
_ROWS_FOR_EFFECTS = 128
_DOUBT = 4.0  # For each standard deviation by which the columns that matter exceed their range.


class Trained(NamedTuple):
    """A model, with what its fit found out.

    Attributes:
        importances: Each column's share in the variation of the scores, and then each term's.
        rows, held_out: Some training rows, and what `Model.predict` would give each of them with
            its spread, had it been new.
    """

    model: Model
    importances: Floats
    rows: Indices
    held_out: Floats


def train(
    table: Table,
    sentences: Any,
    answers: Floats,
    weights: Floats,
    repeats: Floats,
    splitter: Splitter,
    seed: int,
    resources: Resources,
) -> Trained:
    """Fit a quantity [row, 1], or the indicators of two classes or more [row, class].

    Each row has a positive weight. If no rows are equal and `repeats` are whole numbers, a row is
    recalled as if it had come so many times.
    """
    random, are_classes = np.random.default_rng(seed), answers.shape[1] > 1
    columns, copies = choose_columns(table)
    blocks, prints = _blocks(columns, table, sentences)
    if isinstance(splitter, Random):
        prints, kept, places = np.unique(prints, return_index=True, return_inverse=True)
    else:  # The splitter says which rows belong together, and equal rows may not.
        kept = places = np.arange(len(answers))
    blocks, unit = rows_of(blocks, kept), None
    weights = weights / weights.max()
    if len(kept) < len(places) or (repeats % 1).any():
        repeats = np.ones(len(places))
    if not are_classes:
        unit = _unit(answers[:, 0], weights)
        answers = (answers - unit[0]) / unit[1]
    responses = _merged(answers, weights, places)
    baseline, none = responses.baseline, np.zeros(3)
    model = Model([*map(tuple, columns)], baseline, none, [], [], responses.mean, unit=unit)
    widths = [block.shape[1] for block in blocks]
    judged, scores, effects = (
        np.arange(len(kept)),
        np.tile(baseline, (len(kept), 1)),
        np.zeros(sum(widths)),
    )
    spreads = np.ones((len(kept), 1))
    if (
        copies.shape[1] + sum(widths[len(columns) :])
        and len(kept) > 1
        and np.ptp(responses.targets, axis=0).any()
    ):
        plan = make_plan(splitter.take(kept), random)
        model, scores, effects = _fit_members(model, blocks, responses, plan, resources, random)
        judged = plan.judged
        if widths[0]:
            model = _with_beyond(model, table, blocks[0], responses, effects)
        if not are_classes:
            model, spreads = _with_spread(
                model, blocks[0], scores, responses, plan, resources, random
            )
    predicted = np.exp(log_probabilities(scores)) if are_classes else scores
    rows = np.flatnonzero(np.isin(places, judged))
    own = judged.searchsorted(places[rows])
    predicted = predicted[own]
    if len(kept) < repeats.sum() and isinstance(splitter, Random) and len(kept) > 1:
        recall, predicted = _recall(prints, places, answers, weights, repeats, predicted)
        model = replace(model, recall=recall)
    if unit is not None:
        predicted = np.hstack([unit[0] + unit[1] * predicted, spreads[own]])
    read = copies.shape[1]
    importances = np.r_[copies @ (effects[:read] / copies.sum(axis=0)), effects[read:]]
    return Trained(model, importances, rows, predicted)


def _blocks(columns: list[Columns], table: Table, sentences: Any) -> tuple[Blocks, Floats]:
    """The rows in float32, and their fingerprints."""
    blocks = [each(table) for each in columns] + ([] if sentences is None else [sentences])
    return [block.astype(np.float32) for block in blocks], fingerprints(blocks)


def _unit(values: Floats, weights: Floats) -> tuple[float, float]:
    """The mean and the standard deviation, with no overflow."""
    mean = np.average(values, weights=weights / weights.sum())
    largest = np.abs(values - mean).max()
    if largest <= 1e-14 * abs(mean):
        return float(mean), 1.0
    variance = np.average(((values - mean) / largest) ** 2, weights=weights)
    return float(mean), float(largest * np.sqrt(variance))


def _merged(answers: Floats, weights: Floats, places: Indices) -> Responses:
    masses, copies = np.bincount(places, weights), np.bincount(places)
    targets = totals(places, weights[:, None] * answers) / masses[:, None]
    masses = masses * np.minimum(1, _MOST_COPIES * np.median(copies) / copies)
    outputs = targets[:, 1:] if answers.shape[1] == 2 else targets
    return Responses(outputs, (masses / masses.mean()).clip(1e-9), answers.shape[1] > 1)


def _fit_members(
    model: Model,
    blocks: Blocks,
    responses: Responses,
    plan: Plan,
    resources: Resources,
    random: np.random.Generator,
) -> tuple[Model, Floats, Floats]:
    """The model with its members, the judged rows' held-out scores, and each column's share."""
    scores, effects, for_kernel = [], [], responses
    if (narrow := blocks[0]).shape[1]:
        trees, of_trees = fit_trees(grid_of(narrow), responses, plan, resources.workers, random)
        linear, of_linear = fit_linear(narrow, responses, plan, random)
        some = narrow[random.permutation(len(narrow))[:_ROWS_FOR_EFFECTS]]
        scores += [of_trees, of_linear]
        effects += [trees.effects(some), narrow.var(axis=0) * (linear.slopes**2).sum(axis=1)]
        model = replace(model, trees=tuple(trees), linear=tuple(linear))
        if responses.are_classes and of_trees.shape == (len(narrow), 1):
            for_kernel = responses.linearised(of_trees)
    ridges, shares, kernel_effects = _fit_kernel(blocks, for_kernel, plan, resources, random)
    model = replace(model, centre=for_kernel.mean, softness=softness(for_kernel))
    scores, effects = [as_logits(shares, model.softness), *scores], [kernel_effects, *effects]
    factors, intercept = stack(np.array(scores), responses.take(plan.judged))
    total = np.zeros(len(kernel_effects))
    for factor, own_scores, own in zip(factors, scores, effects, strict=True):
        total[: len(own)] += factor * own_scores.std(axis=0).mean() * own / (own.sum() or 1)
    if factors[0]:
        model = replace(model, rows=blocks, ridges=ridges)
    if not factors[1:2].any():
        model = replace(model, trees=None)
    model = replace(model, factors=factors, intercept=intercept)
    return model, np.tensordot(factors, scores, 1) + intercept, total / (total.sum() or 1)


def _fit_kernel(
    blocks: Blocks,
    responses: Responses,
    plan: Plan,
    resources: Resources,
    random: np.random.Generator,
) -> tuple[list[Any], Floats, Floats]:
    """Two ridges as they are stored, the judged rows' held-out scores, and the columns' effects.

    Each ridge is solved on all rows. But its metric is learned on one half of them and judged on
    the other, since a metric flatters the rows that it was learned from.
    """
    size, centre = len(responses.weights), responses.mean
    scale = np.sqrt(responses.weights @ ((responses.targets - centre) ** 2).mean(axis=1) / size)
    standard = responses._replace(targets=(responses.targets - centre) / scale)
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
            blocks, metric, standard, folds, groups is None, resources.budget, share, own
        )
        half = scale / 2
        ridge.cells = [
            cell._replace(coef=np.float32(half) * cell.coef, offset=half * cell.offset)
            for cell in ridge.cells
        ]
        effects = np.zeros(starts[-1])
        for family, values in zip(families, by_term, strict=True):
            effects[starts[family.block] : starts[family.block + 1]] += values
        return ridge.stored(), scale * scores, effects

    tasks = list(zip(plan.halves(), random.spawn(2), strict=True))
    ridges, scores, effects = zip(
        *resources.side_by_side(fit_half, tasks, solve_bytes(size)), strict=True
    )
    return list(ridges), centre + sum(scores)[plan.judged], sum(effects)


def _with_beyond(
    model: Model, table: Table, narrow: Any, responses: Responses, effects: Floats
) -> Model:
    least, most = (each[model.columns[0][0]] for each in ends(table))
    some = slice(None, None, 1 + len(narrow) // _SAMPLE)
    rates = _DOUBT * effects[: narrow.shape[1]] / (narrow[some].std(axis=0) + 1e-3)
    slopes = None
    if not responses.are_classes:
        slopes = edge_slopes(narrow[some], responses.targets[some], Linear(*model.linear))
    return replace(model, beyond=tuple(Beyond(least, most, rates, slopes)))


def _with_spread(
    model: Model,
    narrow: Any,
    scores: Floats,
    responses: Responses,
    plan: Plan,
    resources: Resources,
    random: np.random.Generator,
) -> tuple[Model, Floats]:
    """Trees learn the size of the held-out error from the columns and the prediction.

    They fit its root, whose tail is light. Their own held-out values are the judged rows' spreads.
    """
    judged = responses.take(plan.judged)
    roots = np.sqrt(np.abs(judged.targets - scores))
    if not roots.any():
        return model, np.ones(scores.shape)
    table = np.hstack([narrow[plan.judged], scores], dtype=np.float32)
    sizes = judged._replace(targets=roots / roots.mean())
    trees, held_out = fit_trees(
        grid_of(table), sizes, plan.among_judged(), resources.workers, random, 2
    )
    return replace(model, spread=tuple(trees)), np.maximum(held_out, LEAST_SPREAD) ** 2


def _recall(
    prints: Floats,
    places: Indices,
    answers: Floats,
    weights: Floats,
    repeats: Floats,
    predicted: Floats,
) -> tuple[tuple[Floats, ...], Floats]:
    """The fields of `Recall`, and each row's held-out prediction once its copies are recalled."""
    masses = (weights * repeats.sum() / weights.sum())[:, None]
    sums, counts = totals(places, masses * answers), totals(places, masses)
    one = masses / repeats[:, None]
    copies = np.bincount(places, repeats)[places]
    s = concentration(
        answers,
        predicted,
        (sums[places] - one * answers).clip(0 if answers.shape[1] > 1 else None),
        counts[places] - one,
        masses[:, 0] / copies * (copies > 1),
        answers.shape[1] > 1,
    )
    others = sums[places] - masses * answers, counts[places] - masses
    return (prints, sums / s, counts / s), recalled(predicted, others[0] / s, others[1] / s)
