"""The learned kernel, as its users meet it."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import make_moons
from sklearn.metrics import log_loss, recall_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from dualform import SVC, LearnedKernelClassifier, load_model, save_model
from dualform.errors import InputError

X, y = make_moons(1200, noise=0.2, random_state=0)
NOISE = np.random.default_rng(0).normal(size=(1200, 20))


def scores(table, labels, queries, **params):
    return LearnedKernelClassifier(**params).fit(table, labels).decision_function(queries)


def error(model, table, labels, rows=300):
    return 1 - model.fit(table[:rows], labels[:rows]).score(table[rows:], labels[rows:])


@parametrize_with_checks([LearnedKernelClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_noise_gets_little_importance_and_costs_far_less_than_it_costs_the_svm():
    noisy, model = np.hstack([X / X.std(axis=0), NOISE]), LearnedKernelClassifier()
    svm_cost = error(SVC(C=10), noisy, y) - error(SVC(C=10), noisy[:, :2], y)
    assert -error(model, X, y) + error(model, noisy, y) < svm_cost / 4
    assert model.feature_importances_[2:].sum() < 0.1
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_it_finds_a_threshold_in_a_skewed_column():
    table = np.exp(3 * NOISE[:, :6])
    assert error(LearnedKernelClassifier(), table, (table[:, 0] > 0.2) & (table[:, 1] < 5)) < 0.03


def test_it_does_not_take_a_fine_pattern_for_noise():
    table = np.random.default_rng(0).random((1500, 2))
    squares = (table * 8).astype(int).sum(axis=1) % 2
    assert error(LearnedKernelClassifier(), table, squares, rows=700) < 0.2


def test_units_constants_and_copies_change_nothing():
    def disguised(table):
        constant = 0.3 + np.arange(len(table)) % 2 * np.spacing(0.3)
        return np.column_stack([table * [1e-8, 1e8] + [0, 1e9], constant, table[:, 0] * 1e-8])

    model = LearnedKernelClassifier().fit(np.tile(disguised(X[:80]), (3, 1)), np.tile(y[:80], 3))
    plain = LearnedKernelClassifier().fit(X[:80], y[:80])
    new = X[80:]
    shares = model.predict_proba(disguised(new))
    np.testing.assert_allclose(shares, plain.predict_proba(new), atol=2e-3)
    first, second = plain.feature_importances_
    np.testing.assert_allclose(model.feature_importances_, [first / 2, second, 0, first / 2], 1e-2)


def test_a_row_that_is_repeated_often_keeps_its_own_odds():
    table = np.vstack([NOISE[:150, :3], np.zeros((300, 3))])
    labels = np.r_[NOISE[:150, 3] > -0.8, np.arange(300) % 10 == 0]
    assert LearnedKernelClassifier().fit(table, labels).predict([[0, 0, 0]]) == [False]


@pytest.mark.parametrize("copies_agree", [True, False])
def test_a_training_row_is_recalled_as_far_as_copies_agree(copies_agree):
    table, coins = NOISE[:200, :3], NOISE[:200, 3:5] > 0
    labels = np.r_[coins[:, 0], coins[:100, 0 if copies_agree else 1]]
    model = LearnedKernelClassifier().fit(np.vstack([table, table[:100]]), labels)
    of_own_label = model.predict_proba(table[100:])[np.arange(100), coins[100:, 0] * 1].mean()
    assert of_own_label > 0.9 if copies_agree else of_own_label < 0.65


def test_repeats_in_a_discrete_table_are_evidence():
    bits = (NOISE[:200, :3] > 0).astype(int)
    parity = bits.sum(axis=1) % 2
    assert log_loss(parity, LearnedKernelClassifier().fit(bits, parity).predict_proba(bits)) < 0.05


def test_constant_columns_alone_give_the_shares_of_the_classes():
    model = LearnedKernelClassifier().fit(np.ones((4, 2)), list("abbb"))
    np.testing.assert_allclose(model.predict_proba([[0, 5]]), [[0.25, 0.75]])


@pytest.mark.parametrize("cache_size", [None, 0.5], ids=["whole", "cells"])
def test_probabilities_are_near_the_true_ones_at_any_n_jobs(cache_size):
    truth = expit(2 * NOISE[:, 0] - NOISE[:, 1])
    table, labels = NOISE[:, :4], np.random.default_rng(1).random(1200) < truth
    one, two = (
        LearnedKernelClassifier(n_jobs=n, cache_size=cache_size)
        .fit(table[:600], labels[:600])
        .predict_proba(table[600:])
        for n in (1, 2)
    )
    assert np.array_equal(one, two)
    assert np.abs(one[:, 1] - truth[600:]).mean() < 0.06


def test_class_weights_find_the_rare_class_or_drop_one():
    table, rare = NOISE[:, :2], NOISE[:, 0] + NOISE[:, 5] > 2
    plain, balanced = (
        recall_score(rare[250:], scores(table[:250], rare[:250], table[250:], class_weight=w) > 0)
        for w in (None, "balanced")
    )
    assert balanced > max(0.7, plain + 0.2)
    three = np.digitize(table[:90, 0], [-0.5, 0.5])
    model = LearnedKernelClassifier(class_weight={0: 0}).fit(table[:90], three)
    assert set(model.predict(table)) == {1, 2}
    with pytest.raises(InputError, match="two classes or more with a weight"):
        LearnedKernelClassifier(class_weight={0: 0, 1: 0}).fit(table[:90], three)


def test_a_wide_table_stays_sparse_and_gives_the_dense_model(tmp_path):
    random, labels = np.random.default_rng(0), np.arange(200) % 2
    words = random.random((200, 3000)) < 0.01
    words[:, :20] = random.random((200, 20)) < 0.05 + 0.4 * labels[:, None]
    table = sparse.hstack([sparse.csr_array(words * 1.0), sparse.csr_array((200, 10**6))], "csr")
    save_model(LearnedKernelClassifier().fit(table[:100], labels[:100]), tmp_path / "wide.model")
    model = load_model(tmp_path / "wide.model")
    assert model.score(table[100:], labels[100:]) > 0.9
    assert model.feature_importances_[:20].sum() > 0.5
    dense = scores(words[:100], labels[:100], words[100:])
    np.testing.assert_allclose(model.decision_function(table[100:]), dense, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_one_extreme_cell_costs_nothing(seed):
    random = np.random.default_rng(seed)
    table, marker = NOISE[:, :4].copy(), [-3.4e38, 1e300, -99999][seed]
    labels = table[:, 0] > random.uniform(-1, 1)
    table[random.integers(300), 0] = marker
    assert error(LearnedKernelClassifier(), table, labels) < 0.015


def test_cells_that_would_overflow_are_refused_in_training_and_borne_later():
    model = LearnedKernelClassifier().fit(X[:60], y[:60])
    np.testing.assert_allclose(model.predict_proba([[1e308, -1e308]]).sum(), 1)
    with pytest.raises(InputError, match="Scale the features"):
        model.fit([[-1e308], [1e308]], [0, 1])


def sureness(model, queries, truth):
    """The stated accuracy, and the real one."""
    return model.predict_proba(queries).max(axis=1).mean(), model.score(queries, truth)


@pytest.mark.parametrize("seed", range(2))
def test_beyond_the_training_range_it_is_right_or_unsure(seed):
    random = np.random.default_rng(seed)
    table, queries = random.random((400, 2)), 1 + 0.3 * random.random((500, 2))
    model = LearnedKernelClassifier().fit(table, table[:, 0] > table[:, 1])
    stated, real = sureness(model, queries, queries[:, 0] > queries[:, 1])
    assert real > max(0.7, stated - 0.05)
    model.fit(table, table[:, 0] > 0.9)
    assert sureness(model, queries, np.ones(500, bool))[1] == 1


def test_few_rows_to_a_column_do_not_make_it_too_sure():
    found = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        table = random.normal(size=(560, 30))
        labels = random.random(560) < expit(table[:, 0])
        model = LearnedKernelClassifier().fit(table[:60], labels[:60])
        found.append(sureness(model, table[60:], labels[60:]))
    stated, real = np.mean(found, axis=0)
    assert abs(stated - real) < 0.05


def test_with_groups_it_is_calibrated_for_new_groups():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(200), 8)
    patients, labels = NOISE[:, :4], random.random(1200) < expit(1.5 * NOISE[:, 0])
    table = patients[groups] + 0.03 * random.normal(size=(1600, 4))
    model = LearnedKernelClassifier().fit(table, labels[groups], groups=groups.astype(str))
    stated, real = sureness(model, patients[200:], labels[200:])
    assert abs(stated - real) < 0.05
    rows, shares = model._held_out
    assert abs(np.mean(shares.argmax(axis=1) == labels[groups][rows]) - real) < 0.07
    with pytest.raises(InputError, match="one group"):
        model.fit(X[:9], y[:9], groups=[1] * 9)


def test_copies_do_not_leak_through_target_means():
    random = np.random.default_rng(0)
    codes = [f"c{code}" for code in random.integers(150, size=300)]
    table, coins = pd.DataFrame({"shop": codes, "x": NOISE[:300, 0]}), NOISE[:300, 1] > 0
    model = LearnedKernelClassifier().fit(pd.concat([table] * 3), np.tile(coins, 3))
    assert model.predict_proba(table.assign(x=NOISE[300:600, 0])).max(axis=1).mean() < 0.6


def test_sample_weights_move_the_odds_and_zero_drops_a_row():
    table, coins = NOISE[:400, :2], NOISE[:400, 2] > 0
    model = LearnedKernelClassifier().fit(table, coins, np.where(coins, 4.5, 0.5))
    assert model.predict_proba(NOISE[400:, :2])[:, 1].mean() == pytest.approx(0.9, abs=0.03)
    model.fit(X[:100], y[:100], np.arange(100) >= 40)
    assert np.array_equal(model.decision_function(X), scores(X[40:100], y[40:100], X))
    assert model._held_out[0].min() == 40


@pytest.fixture(scope="module")
def customers():
    random = np.random.default_rng(0)
    words = ["please", "send", "the", "late", "bill", "for", "my", "old", "new", "phone", "today"]
    is_angry, is_pro, has_gap = random.random((3, 700)) < [[0.2], [0.5], [0.15]]
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(400, size=700), "D")
    notes = [" ".join([*random.choice(words, 7), "terrible" * int(each)]) for each in is_angry]
    table = pd.DataFrame(
        {
            "noise": NOISE[:700, 0],
            "plan": np.where(is_pro, "pro", "basic"),
            "joined": days,
            "income": np.where(has_gap, np.nan, NOISE[:700, 1]),
            "note": notes,
        }
    )
    labels = np.where(is_angry | has_gap | (is_pro & (days.day_of_week > 4)), "left", "stayed")
    return LearnedKernelClassifier().fit(table[:500], labels[:500]), table[500:], labels[500:]


def test_a_frame_is_taken_as_it_comes(customers, tmp_path):
    model, table, labels = customers
    assert model.score(table, labels) > 0.93
    importances = dict(zip(model.feature_names_in_, model.feature_importances_, strict=True))
    assert min(importances[name] for name in ("joined", "income", "note")) > 0.15
    assert importances["noise"] < 0.1
    assert sum(importances.values()) == pytest.approx(1)
    assert sparse.issparse(model._state.rows[-1])
    save_model(model, tmp_path / "frame.model")
    for copy in load_model(tmp_path / "frame.model"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(copy.predict_proba(table), model.predict_proba(table))


@pytest.mark.parametrize("cache_size", [None, 0.1], ids=["whole", "cells"])
def test_a_row_gets_the_same_answer_alone_and_from_any_thread(cache_size):
    model = LearnedKernelClassifier(cache_size=cache_size).fit(X[:400], y[:400])
    with ThreadPoolExecutor(4) as pool:
        alone = np.vstack(list(pool.map(model.predict_proba, X[400:500, None])))
    np.testing.assert_allclose(alone, model.predict_proba(X[400:500]), atol=1e-9)


@pytest.mark.parametrize("part", ["rows", "ridges", "trees"])
def test_a_model_whose_parts_disagree_is_refused(part, tmp_path):
    model = LearnedKernelClassifier().fit(X[:100], y[:100])
    state = model._state
    if part == "rows":
        state.rows[0] = state.rows[0][:, :1]
    elif part == "ridges":
        rows, coef, offset = state.ridges[0][2][0]
        state.ridges[0][2][0] = rows, coef[:, :64], offset
    else:
        state.trees[1][0, 0] = 2
    save_model(model, tmp_path / "bad.model")
    with pytest.raises(InputError, match="do not agree"):
        load_model(tmp_path / "bad.model")
