import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualform import InputError
from dualform.targets.conformal import Intervals, half_width
from dualform.targets.scores import Meaning, Scores


def noisy(rows, seed):
    """The noise grows with the prediction, and with a spread that the learner knows."""
    random = np.random.default_rng(seed)
    predicted, spread = random.uniform(1, 10, rows), random.choice([1.0, 3.0], rows)
    truth = predicted + predicted * spread * random.standard_t(4, rows)
    return Scores(np.column_stack([predicted, spread]), Meaning.QUANTITIES), truth


@pytest.mark.parametrize("rows", [3000, 50_000])
@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_hold_their_share_where_the_noise_is_small_and_where_it_is_large(rows, coverage):
    scores, truth = noisy(30_000, 1)
    low, high = Intervals.fit(*noisy(rows, 0)).ends(scores, coverage).T
    holds, (predicted, spread) = (low <= truth) & (truth <= high), scores.values.T
    for part in predicted < 4, predicted > 7, spread == 1, spread == 3:
        assert holds[part].mean() == pytest.approx(coverage, abs=0.035)


@given(st.integers(9, 200), st.sampled_from([0.5, 0.8, 0.9]))
def test_each_residual_is_covered_by_the_others_often_enough(rows, coverage):
    residuals = np.random.default_rng(rows).exponential(size=rows + 1)
    covered = [r <= half_width(np.delete(residuals, i), coverage) for i, r in enumerate(residuals)]
    assert coverage <= np.mean(covered) <= coverage + 1 / (rows + 1)


def test_too_few_rows_are_refused_with_the_number_needed():
    with pytest.raises(InputError, match="needs 99 held-out rows, and this model had 98"):
        half_width(np.ones(98), 0.99)
    assert half_width(np.ones(99), 0.99) == 1
