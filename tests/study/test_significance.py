from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dualform.study import significance
from dualform.study.significance import Resampling, exact_interval, holm, mcnemar
from dualform.targets.metrics import AUC, BALANCED_ERROR, ERROR, F1, LOG_LOSS, MAE, R2, RMSE


def compare_all(tested, metric, overlap, repeats=None):
    """For independent rows."""
    rows = [np.arange(len(run.truth)) for run in next(iter(tested.values()))]
    return significance.compare_all(tested, metric, Resampling(rows, overlap=overlap), repeats)


def mistakes(counts):
    """For each run, 100 test rows of which the first are wrong."""
    truth = np.zeros(100, int)
    return [significance.Tested(truth, (np.arange(100) < count) * 1) for count in counts]


def compare(better, worse, resampled=True):
    tested = {"a": mistakes(better), "b": mistakes(worse)}
    return compare_all(tested, ERROR, 100 / 400 if resampled else None)[0]


def rivals(rows, classes, seed):
    """Two methods whose scores are noisy alike."""
    random = np.random.default_rng(seed)
    truth = np.arange(rows) % (classes + 1) % classes
    shared = np.eye(classes)[truth] + random.normal(size=(rows, classes)) / 2
    both = [(shared + random.normal(size=shared.shape) * noise).round(1) for noise in (0.3, 0.8)]
    return [
        significance.Tested(truth, s.argmax(axis=1), s if classes > 2 else np.diff(s)) for s in both
    ]


def test_delong_equals_the_covariances_of_all_pairs_of_rows():
    first, second = rivals(90, 2, 0)
    is_in = first.truth == 1
    a, b = ((np.sign(m.scores[is_in] - m.scores[~is_in].T) + 1) / 2 for m in (first, second))
    variance = sum((a - b).mean(axis).var(ddof=1) / a.shape[1 - axis] for axis in (0, 1))
    p = 2 * stats.norm.sf(abs((a - b).mean()) / variance**0.5)
    assert significance.delong(first, second, AUC) == pytest.approx((p, variance))
    assert compare_all({"a": [first], "b": [second]}, AUC, None)[0].p == pytest.approx(p)


def test_delong_gives_the_variance_over_test_sets_of_many_classes():
    pairs = [rivals(120, 3, seed) for seed in range(200)]
    estimated = np.mean([significance.delong(*pair, AUC)[1] for pair in pairs[:30]])
    assert estimated == pytest.approx(np.var([AUC.of(*a) - AUC.of(*b) for a, b in pairs]), rel=0.25)


@pytest.mark.parametrize(
    ("metric", "classes"), [(BALANCED_ERROR, 3), (F1, 3), (replace(F1, positive=1), 2)]
)
def test_the_permutation_test_equals_trying_every_swap(metric, classes):
    first, second = rivals(24 if classes > 2 else 50, classes, 1)
    differ = np.flatnonzero(first.predicted != second.predicted)

    def gap(swapped):
        a, b = first.predicted.copy(), second.predicted.copy()
        a[swapped], b[swapped] = b[swapped], a[swapped]
        return abs(metric.of(first.truth, a) - metric.of(first.truth, b))

    gaps = [gap(differ[list(pick)]) for pick in product([False, True], repeat=len(differ))]
    pair = compare_all({"a": [first], "b": [second]}, metric, None)[0]
    assert len(differ) > 4
    assert pair.p == pytest.approx(np.mean(np.array(gaps) >= gaps[0] - 1e-12), abs=0.02)


@pytest.mark.parametrize("metric", [AUC, F1])
def test_runs_that_agree_by_chance_are_not_certain_in_any_metric(metric):
    first, second = rivals(40, 3, 0)
    pair = compare_all({"a": [first] * 2, "b": [second] * 2}, metric, 0.25)[0]
    assert pair.constant and pair.lead > 0 and pair.p > 0.05


def test_the_t_test_is_the_paired_one_with_an_inflated_variance():
    a, b = [3, 5, 4, 6, 2, 4], [6, 6, 8, 7, 6, 5]
    plain = stats.ttest_rel(b, a)
    inflation = np.sqrt(1 + 6 * 100 / 400)
    pair = compare(a, b)
    assert pair.p == pytest.approx(2 * stats.t.sf(plain.statistic / inflation, 5))
    assert pair.lead == pytest.approx(14 / 6)
    assert np.ptp(pair.interval) == pytest.approx(np.ptp(plain.confidence_interval()) * inflation)


def test_equal_errors_are_no_clear_difference():
    pair = compare([3, 5, 4], [3, 5, 4])
    assert (pair.lead, pair.p, pair.is_clear) == (0, 1, False)


def test_a_constant_difference_is_judged_by_its_size():
    by_chance, real = compare([3, 5], [4, 6]), compare([3] * 10, [33] * 10)
    assert by_chance.constant and by_chance.p > 0.3
    assert real.constant and real.is_clear and real.p > 0
    assert compare([0] * 5, [100] * 5).is_clear


def test_one_test_set_takes_mcnemar_and_repeats_add_no_evidence():
    once, often = compare([3], [8], False), compare([3] * 20, [8] * 20, False)
    assert once.discordant == (0, 5)
    assert once.p == often.p == pytest.approx(2 / 2**5)


def test_a_first_run_that_points_the_other_way_is_not_clear():
    pair = compare([20, 0, 0], [0, 30, 30], False)
    assert pair.lead > 0 and pair.p < 0.001 and not pair.is_clear


def test_every_pair_counts_in_the_adjustment():
    wrong = {"a": mistakes([3]), "b": mistakes([9]), "c": mistakes([9])}
    first, *_ = pairs = compare_all(wrong, ERROR, None)
    assert len(pairs) == 3
    assert first.p < 0.05 < first.adjusted == pytest.approx(3 * first.p)
    assert not first.is_clear


@given(st.integers(0, 300), st.integers(1, 300))
def test_exact_tests_match_scipy(first, second):
    oracle = stats.binomtest(first, first + second)
    assert mcnemar(first, second) == pytest.approx(oracle.pvalue)
    interval = 100 * np.array(oracle.proportion_ci())
    assert exact_interval(first, first + second) == pytest.approx(interval, abs=1e-6)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8), st.floats(0.001, 0.5))
def test_holm_rejects_as_the_step_down_procedure_does(p_values, level):
    rejected = set()
    for step, index in enumerate(np.argsort(p_values)):
        if p_values[index] * (len(p_values) - step) > level:
            break
        rejected.add(index)
    assert {i for i, p in enumerate(holm(p_values)) if p <= level} == rejected


def test_a_repeated_method_does_not_weigh_on_the_adjustment():
    wrong = {"a": mistakes([3]), "b": mistakes([9]), "c": mistakes([9])}
    with_b, with_c, same = compare_all(wrong, ERROR, None, {"c": "b"})
    assert with_b.adjusted == with_c.adjusted == with_b.p < 0.05 and same.adjusted == 1


@pytest.mark.parametrize("shares", [(0.01, 0.01), (0.002, 0.03), (0.1, 0.2)])
def test_the_interval_on_one_test_set_holds_the_true_difference(shares):
    draws = np.random.default_rng(0).multinomial(200, [*shares, 1 - sum(shares)], 400)
    held = 0
    for counts in draws:
        kinds, truth = np.repeat([0, 1, 2], counts), np.zeros(200, int)
        tested = {str(k): [significance.Tested(truth, (kinds == k) * 1)] for k in (0, 1)}
        low, high = compare_all(tested, ERROR, None)[0].interval
        held += low <= 100 * (shares[1] - shares[0]) <= high
    assert held >= 0.93 * len(draws) and high - low < 5 * 100 * np.sqrt(sum(shares) / 200) + 2


def test_an_interval_holds_only_possible_differences():
    assert compare([0, 0], [10, 90]).interval == (-100, 100)


def test_swapping_groups_equals_trying_every_swap():
    random = np.random.default_rng(0)
    groups, truth = random.integers(0, 12, 200), np.zeros(200, int)
    a, b = ((random.random(200) < share * random.random(12)[groups]) * 1 for share in (0.4, 0.8))
    tested = {"a": [significance.Tested(truth, a)], "b": [significance.Tested(truth, b)]}
    [pair] = significance.compare_all(tested, ERROR, Resampling([groups], "grouped"))
    exact = stats.permutation_test([np.bincount(groups, b - a)], np.sum, permutation_type="samples")
    assert pair.p == pytest.approx(exact.pvalue, abs=0.01)


@pytest.mark.parametrize("metric", [ERROR, BALANCED_ERROR, F1, AUC, LOG_LOSS, RMSE, MAE, R2])
def test_equal_methods_are_seldom_told_apart_on_groups_but_unequal_ones_are(metric):
    random, groups = np.random.default_rng(1), np.repeat(np.arange(26), 50)

    def method(truth, noise):
        found = truth + noise * random.normal(size=26)[groups] + random.normal(0, 0.1, len(truth))
        if metric.reads == "predicted":
            return [significance.Tested(truth * 1e-12, found * 1e-12)]
        odds = np.c_[np.ones(len(found)), np.exp(3 * found - 1.5)]
        shares = odds / odds.sum(axis=1, keepdims=True)
        return [significance.Tested(truth, (found > 0.5) * 1, found[:, None], shares)]

    def clear(noise):
        truth = (random.random(1300) < random.random(26)[groups]) * 1
        tested = {"a": method(truth, noise), "b": method(truth, 1)}
        return significance.compare_all(tested, metric, Resampling([groups], "grouped"))[0].p < 0.05

    assert sum(clear(1) for _ in range(40)) <= 5
    assert sum(clear(0.1) for _ in range(10)) >= 8
