from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.batches import RESOURCES, solve_batch
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from dualform import KernelNeighborsClassifier
from dualform.gram.matrix import Gram
from dualform.kernels import Gaussian, Laplace, Linear, Polynomial
from dualform.kernels.tables import Rows
from dualform.learners.neighbors import KernelNeighborsRegressor
from dualform.solvers.batch import Batch, Problem
from dualform.solvers.neighbors import EuclideanOrder, Nearest, solve


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: np.exp(-d)])
@pytest.mark.parametrize(
    "kernel",
    [Linear(), 2 * Gaussian(0.3), Laplace(0.3), Polynomial(3, 0.1, 1), Linear() + Laplace(1)],
)
def test_votes_match_an_oracle_in_the_induced_distance(kernel, weights):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(700, 3)), random.integers(0, 4, 700)
    gram = kernel(X)
    distances = np.sqrt(np.maximum(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram, 0))
    oracle = KNeighborsClassifier(7, weights=weights, metric="precomputed")
    oracle.fit(distances[:600, :600], y[:600])
    model = KernelNeighborsClassifier(7, weights=weights, kernel=kernel).fit(X[:600], y[:600])
    expected = oracle.predict_proba(distances[600:, :600])
    np.testing.assert_allclose(model.predict_proba(X[600:]), expected, atol=1e-7)


@given(seed=st.integers(0, 10**6), k=st.integers(1, 8), names=st.permutations("abc"))
def test_ties_follow_the_stated_rule_whatever_the_labels_are_called(seed, k, names):
    random = np.random.default_rng(seed)
    X, y = random.integers(0, 3, (20, 2)), np.array(names)[np.arange(20) % 3]
    queries = random.integers(0, 3, (10, 2))
    expected = []
    for query in queries:
        voters = y[
            np.lexsort((np.arange(20) * 0.618034 % 1, ((X - query) ** 2).sum(axis=1)))[:k]
        ].tolist()
        expected.append(max(voters, key=voters.count))
    assert KernelNeighborsClassifier(k).fit(X, y).predict(queries).tolist() == expected


def test_a_narrow_gaussian_still_finds_the_nearest_row():
    model = KernelNeighborsClassifier(1, gamma=100).fit([[0], [1000]], ["near", "far"])
    assert model.predict([[400], [600]]).tolist() == ["near", "far"]


def test_a_row_at_distance_zero_takes_the_whole_vote():
    model = KernelNeighborsClassifier(3, weights="distance").fit([[0], [1], [1.1]], [0, 1, 1])
    assert model.predict_proba([[0]]).tolist() == [[1, 0]]


def test_more_neighbours_than_rows_are_refused():
    with pytest.raises(ValueError, match="only 2 training rows"):
        KernelNeighborsClassifier(3).fit([[0], [1]], [0, 1])


def test_repeated_rows_sorted_by_class_vote_in_proportion():
    X, y = np.zeros((1000, 1)), np.arange(1000) >= 200
    assert KernelNeighborsClassifier(25).fit(X, y).predict_proba([[0]])[0] == pytest.approx(
        [0.2, 0.8], abs=0.05
    )


@given(seed=st.integers(0, 10**6), decimals=st.integers(0, 2))
def test_one_shared_list_gives_each_problem_its_own_neighbours(seed, decimals):
    """Rounding makes rows repeat, so that ties reach past the end of the list."""
    random, everything = np.random.default_rng(seed), np.arange(90)
    X, y = random.normal(size=(90, 2)).round(decimals), random.integers(3, size=90)
    trainings = [(rows, y[rows]) for rows in (random.permutation(90)[:70] for _ in range(14))]
    models = [KernelNeighborsClassifier(k, kernel="linear") for k in (1, 3)]
    with patch.object(Nearest, "pick", autospec=True, side_effect=Nearest.pick) as pick:
        solved = solve_batch(models, Gram(EuclideanOrder(), Rows(X)), trainings, everything)
    assert pick.call_count == len(trainings)
    for (rows, labels), solutions in list(zip(trainings, solved, strict=True))[:3]:
        for model, solution in zip(models, solutions, strict=True):
            assert np.array_equal(solution.confidences, model.fit(X[rows], labels).predict_proba(X))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_the_regressor_agrees_with_scikit_learn_alone_and_in_a_batch(weights):
    table, targets = np.split(np.random.default_rng(0).normal(size=(90, 4)), [3], axis=1)
    models = [KernelNeighborsRegressor(k, weights=weights, kernel="linear") for k in (1, 7)]
    problem = Problem(np.arange(60), targets[:60], 0, np.arange(60, 90))
    candidates, solved = [model._candidate(None) for model in models], []
    gram = Gram(candidates[0].reads, Rows(table))
    solve(Batch(gram, [problem], candidates, RESOURCES, lambda _, own, *__: solved.extend(own)))
    for model, solution in zip(models, solved, strict=True):
        oracle = KNeighborsRegressor(model.n_neighbors, weights=weights)
        expected = oracle.fit(table[:60], targets[:60, 0]).predict(table[60:])
        np.testing.assert_allclose(solution.confidences[:, 0], expected)
        np.testing.assert_allclose(
            model.fit(table[:60], targets[:60, 0]).predict(table[60:]), expected
        )
