import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from dualform import load_data
from dualform.data.typed import Features, Kind
from dualform.splits.choice import choose_splitter
from dualform.splits.copies import find_copies
from dualform.splits.entities import disagreement


@pytest.fixture
def random():
    return np.random.default_rng(0)


def copies_of(X, strata=None, kinds=None):
    strata = np.zeros(X.shape[0], int) if strata is None else strata
    return find_copies(Features(X, kinds or {}), strata, np.random.default_rng(0))


def chosen(columns, detect=True, **options):
    data = load_data(pd.DataFrame(columns), label="label", **options)
    return choose_splitter(data, np.zeros(len(data.y), np.intp), detect, 0)


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@given(st.integers(0, 100), st.sampled_from([np.array, sparse.csr_array]))
def test_sets_of_copies_are_those_of_equal_rows(seed, form):
    random = np.random.default_rng(seed)
    cells = [0, 0, -0.0, 1, -1, 2, 0.5, 1e300, np.nan, -np.nan]
    X = random.choice(cells, (60, 12))[random.integers(0, 60, 150)]
    X[X == 0] *= random.choice([1, -1], (X == 0).sum())
    assert same_partition(copies_of(form(X)), [str((row + 0).tolist()) for row in X])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_chance_explains_equal_rows_of_few_values(random, form):
    one_hot = np.hstack([np.eye(8)[random.integers(0, 8, 2000)] for _ in range(3)])
    mostly_zeros = random.normal(size=(2000, 5)) * (random.random((2000, 1)) < 0.2)
    few_products = random.normal(size=(30, 5))[random.integers(0, 30, 2000)]
    for X in random.integers(0, 2, (300, 5)) * 1.0, one_hot, mostly_zeros, few_products:
        assert copies_of(form(X)) is None


def test_a_huge_set_stands_apart_from_real_copies(random):
    X = np.vstack([np.zeros((800, 3)), np.tile(random.normal(size=(100, 3)), (2, 1))])
    assert np.bincount(np.bincount(copies_of(X))).tolist() == [0, 800, 100]


def test_a_few_copies_matter_only_in_a_rare_class(random):
    X = random.normal(size=(2000, 3))
    X[:10] = X[10:20]
    assert copies_of(X, np.arange(2000) % 2) is None
    assert copies_of(X, (np.arange(2000) < 30) * 1) is not None


def test_equal_sentences_are_copies_though_equal_numbers_are_not(random):
    X = random.integers(0, 200, (300, 1)) * 1.0
    assert copies_of(X) is None
    assert same_partition(copies_of(X, kinds={0: Kind.SENTENCES}), X[:, 0])


@pytest.mark.parametrize("is_quantity", [False, True])
def test_disagreement_is_that_of_all_pairs(random, is_quantity):
    codes = random.integers(0, 40, 200)
    answers = random.integers(0, 3, 200) + codes % 2 * (1.0 if is_quantity else 1)
    keep = np.bincount(codes)[codes] > 1
    own, shared = answers[keep], codes[keep]
    differ = (own[:, None] - own) ** 2 if is_quantity else own[:, None] != own
    others = ~np.eye(len(own), dtype=bool)
    mates = (shared[:, None] == shared) & others
    expected = ((differ * mates).sum(axis=1) / mates.sum(axis=1)).mean() / differ[others].mean()
    assert disagreement(codes, answers) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["patient_id", "who"])
@pytest.mark.parametrize("spelt", [int, "p{}".format])
@pytest.mark.parametrize("task", ["classify", "regress"])
def test_codes_that_settle_the_answer_become_the_group(random, name, spelt, task):
    who = random.integers(0, 80, 400)
    label = random.normal(size=80)[who] + random.normal(0, 0.05, 400)
    columns = {name: [spelt(7 * code) for code in who], "pulse": random.normal(size=400)}
    columns["label"] = label > 0 if task == "classify" else label
    data, splitter, [said] = chosen(columns)
    assert (splitter.kind, splitter.column, data.feature_names) == ("grouped", name, ("pulse",))
    assert same_partition(splitter.units, who) and name in said and "none" in said
    assert chosen(columns, detect=False)[1].kind == "random"


def test_shops_amounts_and_rare_classes_make_no_group(random):
    shop, age, pulse = (
        random.integers(0, 25, 1000),
        random.integers(18, 90, 1000),
        random.random(1000),
    )
    for column, label in [
        (shop, random.random(1000) < np.linspace(0.05, 0.95, 25)[shop]),
        (age, age > 50),
        (age, age * 2.5),
        (gain := age * (pulse < 0.3), (gain % 2 == 1) | ((gain == 0) & (shop < 5))),
        (random.permutation(1000) % 900, np.arange(1000) < 10),
    ]:
        name = "shop_id" if column is shop or column.max() > 100 else "amount"
        data, splitter, said = chosen({name: column, "pulse": pulse, "label": label})
        assert (splitter.kind, said) == ("random", ())
        assert name in data.feature_names or column is not shop


def test_a_given_id_that_repeats_is_the_group_whatever_the_labels(random):
    columns = {
        "who": np.arange(300) // 3,
        "x": random.random(300),
        "label": random.random(300) > 0.5,
    }
    assert chosen(columns, id="who")[1].column == "who"
    assert chosen(columns | {"who": np.arange(300)}, id="who")[1].kind == "random"


def test_copies_make_no_column_look_like_an_entity(random):
    rows = {"code": [f"c{k}" for k in random.integers(0, 500, 200)], "x": random.random(200)}
    rows["label"] = random.random(200) > 0.5
    _, splitter, _ = chosen({name: np.repeat(cells, 8) for name, cells in rows.items()})
    assert splitter.column is None and same_partition(splitter.units, np.arange(1600) // 8)


def test_groups_copies_and_time_combine(random):
    X, who = random.random((400, 2)), np.arange(400) // 4
    X[4:400:8] = X[0:400:8]
    columns = {"who": who, "u": X[:, 0], "v": X[:, 1], "label": random.random(400) > 0.5}
    assert same_partition(chosen(columns, group="who")[1].units, who // 2)
    splitter = chosen(columns | {"day": np.arange(400) // 2}, group="who", time="day")[1]
    assert (splitter.kind, splitter.column) == ("forward", "day")
    assert same_partition(splitter.groups, who // 2)


def test_copies_never_chain_all_groups_into_one(random):
    X, who = np.repeat(random.random((201, 2)), 2, axis=0)[1:-1], np.arange(400) // 4
    columns = {"who": who, "u": X[:, 0], "v": X[:, 1], "label": random.random(400) > 0.5}
    assert same_partition(chosen(columns, group="who")[1].units, who)


def test_usps_is_split_at_random(usps_folder):
    data = load_data("usps")
    assert (
        choose_splitter(data, np.unique(data.y, return_inverse=True)[1], True, 0)[1].kind
        == "random"
    )


def test_chance_explains_equal_rows_of_columns_that_go_together(random):
    job = random.normal(size=(45, 6))[random.integers(0, 45, 3000)]
    assert copies_of(np.c_[job, random.integers(0, 99, 3000)]) is None
