"""The whole fit: merge copies, fit the members, and stack their held-out scores."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dualform.kernels.tables import Floats, Indices, Table
from dualform.resources import Resources
from dualform.solvers.learned.columns import Blocks, Columns, choose_columns, ends, rows_of
from dualform.solvers.learned.folds import Plan, make_plan
from dualform.solvers.learned.kernel_member import fit_kernel
from dualform.solvers.learned.linear import Linear, edge_slopes, fit_linear
from dualform.solvers.learned.model import Beyond, Model
from dualform.solvers.learned.quantities import fit_spread, standardised, without_outliers
from dualform.solvers.learned.repeats import fingerprints, fit_recall, merged
from dualform.solvers.learned.responses import Responses, log_probabilities
from dualform.solvers.learned.stacking import stack
from dualform.solvers.learned.trees import fit_trees, grid_of
from dualform.splits.splitters import Random, Splitter

_ROWS_FOR_EFFECTS, _ROWS_FOR_SLOPES = 128, 2**14
_DOUBT = 4.0  # For each standard deviation by which the columns that matter exceed their range.


class Trained(NamedTuple):
    """A model, with what its fit found out.

    Attributes:
        importances: Each column's share in the variation of the scores, and then each term's.
        rows, held_out: Some training rows, and what each would get if it were new: the classes'
            probabilities, or a quantity and its spread.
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
    random, weights, unit = np.random.default_rng(seed), weights / weights.max(), None
    if answers.shape[1] == 1:
        answers, unit = standardised(answers, weights)
    columns, copies = choose_columns(table)
    blocks, prints = _blocks(columns, table, sentences)
    kept = places = np.arange(len(answers))
    if isinstance(splitter, Random):  # Other splitters say themselves which rows belong together.
        prints, kept, places = np.unique(prints, return_index=True, return_inverse=True)
    if len(kept) < len(places) or (repeats % 1).any() or not isinstance(splitter, Random):
        repeats = np.ones(len(places))
    blocks, responses = rows_of(blocks, kept), merged(answers, weights, places)
    model = Model([*map(tuple, columns)], responses.baseline, unit=unit and tuple(unit))
    effects = np.zeros(sum(block.shape[1] for block in blocks))
    judged, spreads = np.arange(len(kept)), np.ones((len(kept), 1))
    scores = np.tile(model.intercept, (len(kept), 1))
    if len(effects) and np.ptp(responses.targets, axis=0).any():
        plan = make_plan(splitter.take(kept), random)
        model, scores, effects = _fit_members(model, blocks, responses, plan, resources, random)
        judged = plan.judged
        if model.linear:
            model = replace(model, beyond=tuple(_beyond(model, table, blocks, responses, effects)))
        if unit:
            trees, spreads = fit_spread(
                blocks[0], scores, responses, plan, resources.workers, random
            )
            model = replace(model, spread=trees and tuple(trees))
    rows = np.flatnonzero(np.isin(places, judged))
    own = judged.searchsorted(places[rows])
    held_out = (scores if unit else np.exp(log_probabilities(scores)))[own]
    if 1 < len(kept) < repeats.sum():
        recall, held_out = fit_recall(prints, places, answers, weights, repeats, held_out)
        model = replace(model, recall=tuple(recall))
    if unit:
        held_out = np.hstack([unit.restored(held_out), spreads[own]])
    read = copies.shape[1]
    importances = np.r_[copies @ (effects[:read] / copies.sum(axis=0)), effects[read:]]
    return Trained(model, importances, rows, held_out)


def _blocks(columns: list[Columns], table: Table, sentences: Any) -> tuple[Blocks, Floats]:
    """The rows in float32, and their fingerprints."""
    blocks = [each(table) for each in columns] + ([] if sentences is None else [sentences])
    return [block.astype(np.float32) for block in blocks], fingerprints(blocks)


def _fit_members(
    model: Model,
    blocks: Blocks,
    responses: Responses,
    plan: Plan,
    resources: Resources,
    random: np.random.Generator,
) -> tuple[Model, Floats, Floats]:
    """The model with its members, the judged rows' held-out scores, and each column's share."""
    scores, effects, pilot, workers = [], [], None, resources.workers
    if (narrow := blocks[0]).shape[1]:
        grid = grid_of(narrow)
        if not responses.are_classes:
            responses = without_outliers(grid, responses, plan, workers, random)
        trees, pilot = fit_trees(grid, responses, plan, workers, random)
        linear, of_linear = fit_linear(narrow, responses, plan, random)
        some = narrow[random.permutation(len(narrow))[:_ROWS_FOR_EFFECTS]]
        scores += [pilot, of_linear]
        effects += [trees.effects(some), some.var(axis=0) * (linear.slopes**2).sum(axis=1)]
        model = replace(model, trees=tuple(trees), linear=tuple(linear))
    kernel = fit_kernel(blocks, responses, pilot, plan, resources, random)
    scores, effects = scores + kernel.scores, effects + [kernel.effects] * len(kernel.scores)
    factors, intercept = stack(np.array(scores), responses.take(plan.judged))
    shares = np.zeros(len(kernel.effects))
    for factor, own_scores, own in zip(factors, scores, effects, strict=True):
        shares[: len(own)] += factor * own_scores.std(axis=0).mean() * own / (own.sum() or 1)
    model = replace(model, intercept=intercept, factors=factors)
    if factors[-len(kernel.scores) :].any():  # Otherwise the model needs none of the rows.
        model = replace(model, rows=blocks, ridges=kernel.ridges, link=tuple(kernel.link))
    return model, np.tensordot(factors, scores, 1) + intercept, shares / (shares.sum() or 1)


def _beyond(
    model: Model, table: Table, blocks: Blocks, responses: Responses, shares: Floats
) -> Beyond:
    least, most = (each[Columns(*model.columns[0]).read] for each in ends(table))
    some = slice(None, None, 1 + len(blocks[0]) // _ROWS_FOR_SLOPES)
    narrow, slopes = blocks[0][some], None
    if model.linear and not responses.are_classes:
        slopes = edge_slopes(narrow, responses.targets[some], Linear(*model.linear))
    return Beyond(least, most, _DOUBT * shares[: len(least)] / (narrow.std(axis=0) + 1e-3), slopes)
