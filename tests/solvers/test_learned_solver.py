"""The learned kernel's shortcuts against refitting, finite differences and outside oracles."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from dualform.resources import Workers
from dualform.solvers.learned import linear, tiles, tree_loops
from dualform.solvers.learned.descent import CONSTANT, Metric, loss_gradient
from dualform.solvers.learned.families import families_of
from dualform.solvers.learned.folds import make_plan
from dualform.solvers.learned.responses import Responses
from dualform.solvers.learned.ridge import fit_ridge
from dualform.solvers.learned.stacking import stack
from dualform.solvers.learned.trees import fit_trees, grid_of
from dualform.splits.splitters import Forward, Grouped, Random


def matrix_of(terms, blocks):
    """The kernel in float64, from its definition."""
    total = CONSTANT
    for term in terms:
        table = blocks[term.block]
        if term.knots is None:
            points = sparse.csr_array(table).toarray() * term.heights
        else:
            pieces = enumerate(map(slice, term.starts[:-1], term.starts[1:]))
            warped = [np.interp(table[:, k], term.knots[s], term.heights[s]) for k, s in pieces]
            points = np.transpose(warped)
            points = points if term.mixing is None else points @ term.mixing
        measure = "cityblock" if term.power == 1 else "sqeuclidean"
        total = total + term.amplitude * np.exp(-cdist(points, points, measure))
    return total


def refitted(matrix, penalties, targets, training, queries):
    own = matrix[np.ix_(training, training)] + np.diag(penalties[training])
    return matrix[np.ix_(queries, training)] @ np.linalg.solve(own, targets[training])


def problem(random, rows, wide="sparse"):
    words = random.random((rows, 30)) * (random.random((rows, 30)) < 0.2)
    narrow = random.random((rows, 3)) ** [1, 3, 1]
    narrow[:, 2] = narrow[:, 2].round()
    blocks = [narrow.astype(np.float32), sparse.csr_array(words) if wide == "sparse" else words]
    families = families_of(blocks)
    parameters = [[random.normal(0, 0.3, shape) for shape in own.shapes] for own in families]
    responses = Responses(random.normal(size=(rows, 2)), random.uniform(0.5, 2, rows), False)
    return blocks, families, parameters, responses


def embedded(families, parameters, rows):
    return [family.embed(own, rows) for family, own in zip(families, parameters, strict=True)]


@pytest.mark.parametrize("groups", [None, np.arange(20) // 3], ids=["rows", "groups"])
@pytest.mark.parametrize("wide", ["sparse", "dense"])
def test_the_gradient_is_that_of_the_refitted_loss(wide, groups):
    random, rows = np.random.default_rng(0), np.arange(20)
    blocks, families, parameters, responses = problem(random, 20, wide)
    units, log_alpha = rows if groups is None else groups, np.log([0.2])

    def loss():
        terms = [each.term for each in embedded(families, parameters, rows)]
        penalties = Metric(terms, np.exp(log_alpha[0])).penalties(responses.weights)
        known = matrix_of(terms, blocks), penalties, responses.targets
        scores = [refitted(*known, rows[units != u], rows[units == u]) for u in np.unique(units)]
        return responses.weights @ ((responses.targets - np.vstack(scores)) ** 2).sum(axis=1)

    found, gradients = loss_gradient(embedded(families, parameters, rows), 0.2, responses, groups)
    assert found == pytest.approx(loss(), rel=1e-4)
    arrays = [*(array for own in parameters for array in own), log_alpha]
    for values, gradient in zip(arrays, gradients, strict=True):
        step = 1e-5 * random.normal(size=values.shape)
        values += step
        up = loss()
        values -= step
        assert np.vdot(gradient, step) == pytest.approx((up - loss()) / 2, rel=5e-3, abs=1e-9)


@pytest.mark.parametrize("kind", ["random", "grouped", "forward"])
@pytest.mark.parametrize("rows", [70, 600], ids=["whole", "cells"])
def test_held_out_scores_are_those_of_refitting_without_the_rows(kind, rows):
    random, everything = np.random.default_rng(1), np.arange(rows)
    blocks, families, parameters, responses = problem(random, rows)
    strata = np.zeros(rows, np.intp)
    splitters = Random(strata), Grouped(strata, everything // 5), Forward(strata, everything * 1.0)
    plan = make_plan(next(each for each in splitters if each.kind == kind), random)
    metric = Metric([each.term for each in embedded(families, parameters, everything)], 0.3)
    ridge, scores = fit_ridge(
        blocks, metric, responses, plan.folds[2:], kind == "random", 0, Workers(2), random
    )
    assert (len(ridge.cells) > 1) == (rows > 256)
    known = matrix_of(metric.terms, blocks), metric.penalties(responses.weights), responses.targets

    def expected(row, training):
        cells, shares = [0], np.ones(1)
        if ridge.centres is not None:
            place = ridge.coordinates([term.points(blocks)[[row]] for term in metric.terms])
            squares = ((ridge.centres - place) ** 2).sum(axis=1)
            *cells, third = squares.argsort()[:3]
            shares = squares[third] - squares[cells]
        own = (np.intersect1d(ridge.cells[cell].rows, training) for cell in cells)
        return shares @ np.vstack([refitted(*known, each, [row]) for each in own]) / shares.sum()

    predicted = ridge(blocks)
    for training, held_out in plan.folds[2:]:
        for row in held_out[:5]:
            others = np.delete(everything, row) if kind == "random" else training
            np.testing.assert_allclose(scores[row], expected(row, others), atol=1e-3)
            np.testing.assert_allclose(predicted[row], expected(row, everything), atol=1e-3)


def test_a_metric_never_learns_from_the_rows_that_judge_it():
    strata, times = np.zeros(90, np.intp), np.arange(90.0)
    for splitter in Random(strata), Grouped(strata, np.arange(90) // 30), Forward(strata, times):
        for pool, folds in make_plan(splitter, np.random.default_rng(0)).halves():
            judged = np.concatenate([fold.held_out for fold in folds])
            assert len(pool) >= 30
            assert not np.isin(splitter.units[judged], splitter.units[pool]).any()


def test_the_loops_refuse_shapes_and_types_that_do_not_fit():
    points, out = np.ones((3, 2)), np.zeros((3, 64), np.float32)
    panels = tiles.packed(points, np.float32)
    for arguments in [
        (points[:, :1], panels, 1, 1.0, out, 3),
        (points, panels.astype(float), 1, 1.0, out, 3),
        (points, panels, 1, 1.0, out[:2], 3),
        (points, panels, 1, 1.0, out, 65),
    ]:
        with pytest.raises(ValueError, match="do not agree"):
            tiles.add_values(*arguments)
    with pytest.raises(ValueError, match="do not agree"):
        tiles.weighted_sums(out, np.zeros((1, 128), np.float32))


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_takes_the_best_cut_at_each_level(seed):
    random = np.random.default_rng(seed)
    table = (random.random((200, 4)) ** [1, 4, 9, 1]).round(1).astype(np.float32)
    targets, weights = random.normal(size=(200, 1)), random.integers(3, size=200)
    grid, scores = grid_of(table), np.zeros((200, 1), np.float32)
    cuts, values = np.zeros((6, 2), np.intp), np.zeros((64, 1), np.float32)
    answers = np.float32(targets), np.float32(weights), False, np.ones(1, np.float32)
    choices = np.tile(np.arange(4), (6, 1)), np.zeros((6, 4))
    tree_loops.add_tree(grid.binned, *answers, *choices, 3.0, 1.0, scores, cuts, values)

    def sums(leaves):
        return np.bincount(leaves, weights * targets[:, 0]), np.bincount(leaves, weights) + 3

    def gain(leaves):
        return (sums(leaves)[0] ** 2 / sums(leaves)[1]).sum()

    leaves = np.zeros(200, int)
    for column, cut in cuts:
        sides = [cells > value for cells in table.T for value in np.unique(cells)[:-1]]
        best = max(gain(2 * leaves + side) for side in sides)
        leaves = 2 * leaves + (table[:, column] > grid.edges[column, cut])
        assert gain(leaves) == pytest.approx(best, rel=1e-4)
    np.testing.assert_allclose(scores[:, 0], np.divide(*sums(leaves))[leaves], atol=1e-5)


def test_the_stored_trees_give_the_scores_that_they_were_judged_by():
    random = np.random.default_rng(0)
    table = random.random((300, 3), np.float32)
    responses = Responses(np.eye(3)[table.argmax(axis=1)], np.ones(300), True)
    plan = make_plan(Random(np.zeros(300, np.intp)), random)._replace(final=slice(1))
    trees, held_out = fit_trees(grid_of(table), responses, plan, Workers(2), random)
    rows = plan.folds[0].held_out
    np.testing.assert_allclose(trees(table[rows]), held_out[rows], atol=1e-4)
    with pytest.raises(ValueError, match="do not agree"):
        trees(table[:, :2])


def test_the_linear_member_is_logistic_regression(monkeypatch):
    monkeypatch.setattr(linear, "_PENALTIES", [3.0])
    random = np.random.default_rng(0)
    table = (random.random((300, 4)) < 0.4).astype(np.float32)
    labels = random.random(300) < expit(table @ [2, -1, 0, 1] - 1)
    plan = make_plan(Random(labels * 1), random)
    responses = Responses(labels[:, None] * 1.0, np.ones(300), True)
    scores = linear.fit_linear(table, responses, plan, random)[1]
    for training, held_out in plan.folds:
        # Weights of a third are a penalty of 3, which releases of scikit-learn spell differently.
        oracle = LogisticRegression().fit(table[training], labels[training], 1 / 3)
        expected = oracle.decision_function(table[held_out])
        np.testing.assert_allclose(scores[held_out, 0], expected, atol=0.03)


def test_stacking_recovers_the_factors_and_biases_of_the_truth():
    scores = np.random.default_rng(0).normal(size=(2, 5000, 3))
    shares = softmax(2 * scores[0] + 0.5 * scores[1] + [1, 0, -1], axis=1)
    factors, biases = stack(scores, Responses(shares, np.ones(5000), True))
    np.testing.assert_allclose([*factors, *biases - biases[1]], [2, 0.5, 1, 0, -1], atol=0.02)
