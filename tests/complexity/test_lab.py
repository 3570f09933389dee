import math
from concurrent.futures import CancelledError

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier

from dualform.complexity import Majority, learners, plan, run, sample_complexity
from dualform.complexity.estimation import Search, estimate, read_crossing
from dualform.complexity.growth import fit_growth
from dualform.complexity.points import Point
from dualform.complexity.problems import as_problem
from dualform.complexity.request import read_dims, read_share
from dualform.complexity.simulation import Curve, Experiment, Simulation
from dualform.complexity.theory import least_squares_slope, perceptron_slope, proved_bounds
from dualform.errors import DualformWarning, InputError
from dualform.resources import workers

REFERENCE = {
    "perceptron": [15, 33, 87, 180],
    "winnow": [18, 23, 30, 35],
    "least-squares": [7, 13, 32, 62],
}


@pytest.fixture(scope="module")
def result():
    return sample_complexity(dims=[1, 3, 10, 20, 50, 100], simulate_up_to=10)


@pytest.fixture
def no_evidence(monkeypatch):
    monkeypatch.setattr(run, "gather_evidence", lambda _: {})


def only_point(result):
    [[point]] = result.learners.values()
    return point


@pytest.mark.parametrize("name", REFERENCE)
def test_reference_values_with_tight_intervals_inside_the_proved_bounds(result, name):
    points = result.learners[name]
    for point, expected in zip(points[2:], REFERENCE[name], strict=True):
        assert point.m == pytest.approx(expected, rel=0.03, abs=1)
        assert 0 <= point.m - point.low <= max(1, 0.03 * point.m)
        assert 0 <= point.high - point.m <= max(1, 0.03 * point.m)
    for point in points:
        least, most = proved_bounds(name, point.n, 0.1)
        assert least <= point.m <= most


def test_each_point_names_its_method(result):
    methods = [[r.method for r in (p, *p.checks)] for p in result.learners["1nn"]]
    assert methods[1:4] == [
        ["formula", "enumeration", "simulation"],
        ["formula", "simulation"],
        ["formula"],
    ]
    assert [p.exact for p in result.learners["winnow"]] == [True, True] + [False] * 4
    assert result.learners["1nn"][2].checks[0].m == pytest.approx(173, rel=0.03)


def test_growth_laws_and_heuristics(result):
    forms = [fit_growth(points).best.form for points in result.learners.values()]
    assert forms == ["linear", "logarithmic", "linear", "exponential"]
    for name, slope in ("least-squares", least_squares_slope), ("perceptron", perceptron_slope):
        assert result.learners[name][-1].m / 100 == pytest.approx(slope(0.1), rel=0.06)


def test_mistakes_obey_the_first_theorem(result):
    for curve in result._evidence["mistakes"]:
        assert curve["n"] / 2 < curve["most"] <= curve["n"]
        assert curve["mean"][0] == 1
        assert np.all(curve["mean"] <= np.minimum(1, curve["n"] / np.array(curve["sizes"])))


@pytest.mark.parametrize(
    ("form", "law", "formula"),
    [
        ("logarithmic", lambda n: 5000 * math.log2(n) + 2000, "5,000·log₂ n + 2,000"),
        ("linear", lambda n: 200 * n - 300, "200·n − 300"),
        ("exponential", lambda n: 7 * 3**n, "7·3.000ⁿ"),
    ],
)
def test_growth_recovers_a_known_law(form, law, formula):
    points = [Point(n, round(law(n)), 1, 1, True, "formula") for n in (8, 16, 64, 256, 1024)]
    growth = fit_growth(points)
    assert (growth.best.form, growth.best.formula, growth.is_clear) == (form, formula, True)
    assert fit_growth(points[:3]) is None


def test_a_point_depends_on_the_seed_but_not_on_threads_or_company(result, no_evidence):
    alone = only_point(sample_complexity("perceptron", 50, n_jobs=1))
    assert alone == result.learners["perceptron"][4]
    assert alone == only_point(sample_complexity("perceptron", 50, n_jobs=3))
    others = {only_point(sample_complexity("perceptron", 50, seed=seed)) for seed in (1, 2, 3)}
    assert others != {alone}


def test_intervals_cover_the_exact_value():
    search = Search(0.1, 0.03, 16, 1000, min_trials=32, max_trials=10**5)
    covered = 0
    for seed in range(60):
        experiment = Experiment(learners.Incremental("1nn"), as_problem(None), 6, seed)
        found = estimate(Simulation(experiment, workers.Workers(1), math.inf), search)
        covered += found.low <= 35 <= found.high
    assert covered >= 52


def test_the_first_crossing_counts_even_if_the_curve_rises_again():
    curve = Curve(np.arange(1, 6), np.array([0.4, 0.09, 0.3, 0.2, 0.01]), np.full(5, 0.01), 100)
    found = read_crossing(curve, 0.1)
    assert (found.m, found.low, found.high) == (2, 2, 5)


def test_a_scikit_learn_classifier_agrees_with_its_built_in_twin(no_evidence):
    ridge = RidgeClassifier(alpha=1e-8, fit_intercept=False, solver="svd")
    found = sample_complexity({"ridge": ridge, "least-squares": "least-squares"}, 40, precision=0.1)
    [own], [built_in] = found.learners.values()
    assert own.low <= built_in.m <= own.high <= own.m * 1.1
    assert not hasattr(ridge, "coef_")


def test_a_classifier_is_seeded_and_may_reject_tiny_samples():
    def errors(classifier):
        experiment = Experiment(*learners.as_learners(classifier), as_problem(None), 12, 0)
        return experiment.errors(range(3), np.array([8, 30]))

    np.testing.assert_array_equal(errors(Perceptron()), errors(Perceptron()))
    assert errors(KNeighborsClassifier(15))[:, 0].tolist() == [0.5] * 3
    with pytest.raises(ValueError, match="'tol' parameter"):
        sample_complexity(LogisticRegression(tol=-1), 5, max_examples=20)


def test_a_rule_of_the_users_gives_what_the_built_in_problem_does(no_evidence):
    names = ["perceptron", "least-squares"]
    own = sample_complexity(names, [3, 12], problem=lambda X: X[:, :3].sum(axis=1) > 0)
    built_in = sample_complexity(names, [3, 12], problem=Majority(3))
    for name in names:
        assert [p.m for p in own.learners[name]] == [p.m for p in built_in.learners[name]]


class Gaussians:
    def sample(self, rng, count, n):
        X = rng.normal(size=(count, n))
        return X, X[:, 0] > 0


def test_a_sampler_of_the_users():
    point = only_point(sample_complexity("least-squares", 1, problem=Gaussians()))
    assert (point.m, point.method) == (1, "simulation")
    small, large = sample_complexity("1nn", [1, 2], problem=Gaussians(), precision=0.3).learners[
        "1nn"
    ]
    assert 3 < small.m < large.low


def test_a_problem_that_cannot_be_learnt_ends_with_a_warning():
    with pytest.warns(DualformWarning, match="perceptron at n = 6.*max_examples"):
        found = sample_complexity("perceptron", 6, problem=lambda X: X[:, 0] * X[:, 1])
    point = only_point(found)
    assert (point.m, point.high, point.stopped) == (None, None, "examples")
    assert "≥ 10,001" in str(found)


def test_a_search_gives_up_before_it_outgrows_memory(monkeypatch):
    monkeypatch.setattr(plan, "free_memory", lambda: 100_000)
    with pytest.warns(DualformWarning, match="limit on examples"):
        found = sample_complexity("perceptron", 6, problem=lambda X: X[:, 0] * X[:, 1], n_jobs=1)
    assert 100 < only_point(found).low < 1000


def test_a_search_stops_at_its_limits_of_trials_and_time():
    experiment = Experiment(learners.Incremental("perceptron"), as_problem(None), 50, 0)
    search = Search(0.1, 0.001, 100, 1000, min_trials=32, max_trials=40)
    for deadline, limit in (math.inf, "trials"), (0, "time"):
        found = estimate(Simulation(experiment, workers.Workers(1), deadline), search)
        assert found.stopped == limit
        assert not found.is_tight(0.001)


def test_a_long_trial_notices_an_interruption(monkeypatch):
    failures, calls = [], []
    monkeypatch.setattr(workers._thread, "failures", (failures,))
    monkeypatch.setattr(learners, "_CALL_WORK", 1)
    _, memory = learners._LOOPS["winnow"]
    loop = (lambda *_: (calls.append(1), failures.append(KeyboardInterrupt())), memory)
    monkeypatch.setitem(learners._LOOPS, "winnow", loop)
    experiment = Experiment(learners.Incremental("winnow"), as_problem(None), 5, 0)
    with pytest.raises(CancelledError):
        experiment.errors(range(1), np.array([50]))
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"learners": "least-squares", "dims": 10**5}, r"about [\d,.]+ (days|years) and .* GB"),
        ({"dims": 100, "simulate_up_to": 100}, r"10\^17 examples .* years"),
        ({"dims": 40, "simulate_up_to": 40}, r"would take about .* 1nn at n = 40"),
        ({"dims": 5001, "simulate_up_to": 5001, "problem": Majority(5001)}, "needs more than"),
        ({"dims": 20_000}, "more than 3,19. digits"),
        ({"precision": 0.001, "time_limit": 1}, "time limit is 1 second"),
        ({"dims": "1-999999999999"}, "at most 10,000 dimensions"),
        ({"dims": 10**12}, "largest dimension"),
        ({"dims": "1,000"}, "thousands separators"),
        ({"dims": "20-10"}, "rising ranges"),
        ({"dims": [2.5]}, "whole number"),
        ({"dims": 0}, "at least 1"),
        ({"dims": ""}, "at least one dimension"),
        ({"dims": 2, "problem": Majority(3)}, "3 dimensions or more"),
        ({"target": 10}, "5% or 0.05"),
        ({"target": "nan"}, "5% or 0.05"),
        ({"target": 0.5}, "below 50%"),
        ({"seed": -1}, "seed"),
        ({"time_limit": math.nan}, "time limit"),
        ({"learners": "svm"}, "Choose from perceptron"),
        ({"learners": LogisticRegression}, "an instance"),
        ({"learners": LinearRegression()}, "classifier"),
        ({"learners": [Perceptron(), Perceptron()]}, "both called"),
        ({"dims": 3, "problem": lambda X: X.sum(axis=1)}, "labels must be"),
        ({"dims": 3, "problem": lambda X: X}, "one label a pattern"),
        ({"problem": "majority"}, "A problem is"),
    ],
)
def test_refusals_name_their_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        sample_complexity(**arguments)


@given(st.sets(st.integers(1, 5000), min_size=1), st.sampled_from([",", ", ", " ", ";"]))
def test_dimensions_as_people_type_them(dims, separator):
    assert read_dims(separator.join(map(str, dims))) == read_dims(np.array([*dims])) == sorted(dims)


def test_other_spellings():
    assert read_dims("1 – 3") == read_dims("1...3") == read_dims("[1, 2, 3]") == [1, 2, 3]
    assert read_dims(None, 97) == [97, 98, 99, 100]
    assert {float(read_share("", text)) for text in ("12,5 %", ".125", "1/8", 1.25e-1)} == {0.125}
    names = [learner.name for learner in learners.as_learners("1-NN, Least Squares;winnow,Winnow")]
    assert names == ["1nn", "least-squares", "winnow"]


def test_a_constant_m_has_no_growth_law():
    assert fit_growth([Point(n, 2, 2, 2, True, "formula") for n in (5, 10, 20, 40)]) is None
