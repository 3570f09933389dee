import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualform import InputError
from dualform.splits.sampling import draw_per_class, split_generator
from dualform.splits.splitters import Forward, Grouped, Random

seeds = st.integers(0, 10**6)


def skewed_labels(seed, rows):
    return np.random.default_rng(seed).choice(3, rows, p=[0.7, 0.2, 0.1])


def parts_of(splitter, seed=0, run=0, folds=5):
    """The test rows, and then the held-out rows of each fold."""
    random = split_generator(seed, run)
    training, test = splitter.hold_out(0.2, random)
    inner = splitter.take(training).folds(folds, random)
    return [test, *(training[fold.held_out] for fold in inner)]


@given(seed=seeds, rows=st.integers(20, 300), folds=st.integers(2, 10))
def test_sizes_are_as_even_as_they_can_be(seed, rows, folds):
    test, *parts = parts_of(Random(skewed_labels(seed, rows)), seed, folds=folds)
    assert len(test) == -(-rows // 5)
    assert np.ptp(list(map(len, parts))) <= 1
    assert sorted(np.concatenate([test, *parts])) == list(range(rows))


@given(seed=seeds, rows=st.integers(50, 300))
def test_a_stratified_split_gives_each_class_its_share(seed, rows):
    labels = skewed_labels(seed, rows)
    test, *parts = parts_of(Random(labels), seed)
    for label in range(3):
        assert abs(np.sum(labels[test] == label) - np.mean(labels == label) * len(test)) < 1
        assert np.ptp([np.sum(labels[part] == label) for part in parts]) <= 1


@given(seed=seeds, count=st.integers(12, 60))
def test_groups_stay_whole(seed, count):
    groups = np.random.default_rng(seed).permutation(np.arange(400) % count)
    parts = parts_of(Grouped(skewed_labels(seed, 400), groups), seed)
    assert sum(len(set(groups[part])) for part in parts) == count
    assert all(map(len, parts))
    assert abs(len(parts[0]) - 80) <= 1.5 * 400 / count


def test_stratified_groups_spread_a_rare_class():
    groups = np.arange(500) // 5
    labels = (groups < 10).astype(int)
    for run in range(10):
        parts = parts_of(Grouped(labels, groups), run=run)
        assert 1 <= labels[parts[0]].sum() / 5 <= 3
        assert all(labels[part].any() for part in parts)


@pytest.mark.parametrize("strata", [np.zeros(40, int), skewed_labels(0, 40)])
def test_every_row_is_as_likely_to_be_tested(strata):
    tested = np.concatenate([parts_of(Random(strata), run=run)[0] for run in range(1000)])
    assert np.abs(np.bincount(tested) / 1000 - 0.2).max() < 0.05


@given(seed=seeds, most=st.integers(1, 30))
def test_a_reduced_study_keeps_up_to_so_many_of_each_class(seed, most):
    labels = skewed_labels(seed, 100)
    rows = draw_per_class(labels, most, seed)
    assert (np.diff(rows) > 0).all()
    assert np.array_equal(np.bincount(labels[rows]), np.minimum(np.bincount(labels), most))


def test_too_few_groups_are_refused_by_name():
    with pytest.raises(InputError, match=r"3 groups by 'shop', too few for 5 folds.*group='none'"):
        parts_of(Grouped(np.arange(40) % 2, np.arange(40) // 10, column="shop"))


def test_a_group_far_larger_than_the_test_set_is_never_the_test_set():
    splitter = Grouped(np.zeros(100, int), np.maximum(np.arange(100) - 59, 0))
    assert all(0 not in parts_of(splitter, run=run)[0] for run in range(100))


@given(seed=seeds, days=st.integers(2, 200), steps=st.integers(1, 6), power=st.integers(1, 6))
def test_forward_steps_train_on_the_past_alone(seed, days, steps, power):
    random = np.random.default_rng(seed)
    times = np.floor(days * random.random(300) ** power)
    splitter = Forward(np.zeros(300, int), times, column="day")
    if len(set(times)) <= steps:
        with pytest.raises(InputError, match="'day' has"):
            splitter.folds(steps, random)
        return
    tests = [splitter.hold_out(0.2, random, step, steps) for step in range(steps)]
    for folds in splitter.folds(steps, random), tests:
        for training, held_out in folds:
            assert np.array_equal(training, np.flatnonzero(times < times[held_out].min()))
            assert len(training)
        held_out = np.concatenate([fold.held_out for fold in folds])
        assert sorted([*folds[0].training, *held_out]) == list(range(300))


def test_a_forward_step_forgets_the_past_of_its_groups():
    splitter = Forward(np.zeros(100, int), np.arange(100.0), np.arange(100) // 7)
    training, held_out = splitter.hold_out(0.2, split_generator(0, 0))
    assert (training.max(), held_out.min()) == (76, 80)
