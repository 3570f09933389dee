import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dualform.report.study.significance import compare_all, exact_interval, holm, mcnemar


def mistakes(counts, rows=500):
    """The first rows are wrong. The first 100 are the test rows."""
    return np.arange(rows) < np.array(counts)[:, None]


def compare(better, worse, resampled=True):
    is_test = mistakes([100] * len(better))
    return compare_all({"a": mistakes(better), "b": mistakes(worse)}, is_test, resampled)[0]


def test_the_t_test_is_the_paired_one_with_an_inflated_variance():
    a, b = [3, 5, 4, 6, 2, 4], [6, 6, 8, 7, 6, 5]
    plain = stats.ttest_rel(b, a)
    inflation = np.sqrt(1 + 6 * 100 / 400)
    pair = compare(a, b)
    assert pair.p == pytest.approx(2 * stats.t.sf(plain.statistic / inflation, 5))
    assert pair.lead == pytest.approx(14 / 6)
    assert np.ptp(pair.interval) == pytest.approx(np.ptp(plain.confidence_interval()) * inflation)


def test_training_rows_do_not_count():
    assert compare([100, 100, 100], [300, 200, 400]).p == 1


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
    first, *_ = pairs = compare_all(wrong, mistakes([100]), False)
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
