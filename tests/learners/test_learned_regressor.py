"""The learned kernel for quantities, as its users meet it."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from dualform import LearnedKernelRegressor
from dualform.errors import InputError
from dualform.splits.splitters import Forward

X = np.random.default_rng(0).normal(size=(2600, 3))
NOISE = np.random.default_rng(1).normal(size=2600)
WAVE, GROWTH = np.sin(2 * X[:, 0]) + X[:, 1], np.exp(0.8 * X[:, 0] + 0.4 * X[:, 1])


def fitted(y, rows=600, **more):
    return LearnedKernelRegressor().fit(X[:rows], y[:rows], **more)


def relative_error(model, truth):
    return np.sqrt(np.mean((model.predict(X[600:]) - truth[600:]) ** 2)) / truth[600:].std()


def are_held(model, queries, truth):
    low, high = model.predict_interval(queries).T
    return (low <= truth) & (truth <= high)


@parametrize_with_checks([LearnedKernelRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e150, 0), (3, -1e5)])
def test_other_units_give_the_same_fit_in_those_units(factor, shift):
    y = WAVE + 0.3 * NOISE
    plain, other = (
        fitted(each, 100).predict_interval(X[100:200]) for each in (y, factor * y + shift)
    )
    np.testing.assert_allclose((other - shift) / factor, plain, atol=1e-3)


def test_heavy_tails_and_slips_do_not_throw_it():
    heavy = WAVE + 0.2 * np.random.default_rng(0).standard_cauchy(2600)
    assert relative_error(fitted(heavy), WAVE) < 0.35
    model = fitted(np.r_[-3.4e38, (WAVE + 0.2 * NOISE)[1:]])
    assert relative_error(model, WAVE) < 0.15
    assert np.diff(model.predict_interval(X[600:])).mean() < 1


def test_counts_are_fitted_and_never_negative():
    model = fitted(np.random.default_rng(0).poisson(GROWTH))
    assert relative_error(model, GROWTH) < 0.35
    assert model.predict(3 * X).min() >= 0


def test_rare_large_claims_keep_their_mean():
    random = np.random.default_rng(0)
    claims = (random.random(2600) < 0.06) * random.exponential(100, 2600)
    assert fitted(claims).predict(X).mean() == pytest.approx(claims[:600].mean(), rel=0.1)


def test_a_trend_goes_on_but_a_curve_that_levelled_off_does_not():
    table = np.random.default_rng(0).uniform(0, 10, (400, 2))
    y = 3 * table[:, 0] + 4 * np.minimum(table[:, 1], 5) + 0.3 * NOISE[:400]
    model, queries = LearnedKernelRegressor().fit(table, y), [[5, 8], [15, 8], [-5, 8], [5, 20]]
    np.testing.assert_allclose(model.predict(queries), [35, 65, 5, 35], atol=3)
    inside, outside = np.diff(model.predict_interval(queries[:2]))
    assert outside > 2 * inside


def test_intervals_hold_their_share_and_widen_with_the_noise():
    is_noisy = X[:, 2] > 0
    y = WAVE + np.where(is_noisy, 1, 0.2) * NOISE
    model, is_noisy = fitted(y, 1300), is_noisy[1300:]
    held, widths = are_held(model, X[1300:], y[1300:]), np.diff(model.predict_interval(X[1300:]))
    assert held.mean() == pytest.approx(0.9, abs=0.03)
    assert min(held[is_noisy].mean(), held[~is_noisy].mean()) > 0.8
    assert widths[is_noisy].mean() > 2.5 * widths[~is_noisy].mean()
    with pytest.raises(InputError, match="needs 99 held-out rows"):
        fitted(y, 30).predict_interval(X, 0.99)


def test_with_groups_intervals_hold_for_new_groups():
    groups, y = np.repeat(np.arange(150), 6), WAVE + NOISE
    table = X[groups] + 0.01 * X[-900:]
    model = LearnedKernelRegressor().fit(table, y[groups], groups=groups)
    assert are_held(model, X[150:], y[150:]).mean() > 0.83


def test_in_time_it_is_judged_on_what_follows_and_learns_from_all_rows():
    times = np.arange(400.0)
    y = np.where(times < 370, 0, 5) + 5 * X[:400, 0] + 0.1 * NOISE[:400]
    splitter = Forward(np.zeros(400, np.intp), times)
    model = LearnedKernelRegressor().fit(np.c_[times, X[:400, 0]], y, splitter=splitter)
    rows, held_out = model._held_out
    assert rows.min() == 200 and (y[rows] - held_out[:, 0])[rows >= 370].mean() > 3
    assert model.predict([[395, 0]]) == pytest.approx(5, abs=1.5)


def test_a_constant_target_is_predicted():
    model = fitted(np.full(50, 7.0), 50)
    np.testing.assert_allclose(model.predict_interval(X[:2]), 7)
