import numpy as np
import pytest
from scipy import sparse

from dualform.data.typed import Features
from dualform.study.giveaways import find_giveaways

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=1000)
TWO, RARE, FIVE = (NOISE * 1e4).astype(int) % 2, (np.arange(1000) < 20) * 1, np.arange(1000) % 5
AMOUNT = RANDOM.lognormal(size=1000)


def found(column, answers, form=np.array):
    others = np.random.default_rng(1).normal(size=(len(answers), 6)) + 0.3 * answers[:, None]
    values = form(np.insert(others, 2, column, axis=1))
    return find_giveaways(Features(values), answers, np.random.default_rng(0))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("column", "answers"),
    [
        (NOISE - 3.5 * TWO, TWO),
        (NOISE + 6 * RARE, RARE),
        (np.where(TWO, NOISE, np.nan), TWO),
        (2 * (np.arange(1000) % 9) + TWO, TWO),
        (FIVE * 7 % 5 + NOISE / 8, FIVE),
        (np.log(AMOUNT) + NOISE / 50, AMOUNT),
    ],
    ids=["score", "rare class", "gaps", "codes", "five classes", "quantity"],
)
def test_a_nearly_perfect_column_is_found(column, answers, form):
    assert found(column, answers, form) == [2]


@pytest.mark.parametrize(
    ("column", "answers"),
    [(NOISE + 2.3 * TWO, TWO), (0 * NOISE, RARE), (FIVE == 0, FIVE), (AMOUNT + 2 * NOISE, AMOUNT)],
)
def test_a_merely_good_column_is_not(column, answers):
    assert not found(column, answers)


def test_a_lone_column_is_not():
    assert find_giveaways(Features(TWO[:, None] * 1.0), TWO, RANDOM) == []


def test_stand_ins_are_found_with_it_but_not_a_second_good_measurement():
    chance, other = 1 / (1 + np.exp(NOISE - 3.5 * TWO)), np.log(AMOUNT) + 3.2 * TWO
    table = np.c_[AMOUNT, chance, other, (1 - chance).round(3)]
    assert sorted(find_giveaways(Features(table), TWO, RANDOM)) == [1, 3]
    table = np.c_[AMOUNT, np.where(TWO, NOISE, np.nan), TWO * FIVE + TWO]
    assert sorted(find_giveaways(Features(table), TWO, RANDOM)) == [1, 2]
    assert find_giveaways(Features(table[:, 1:]), TWO, RANDOM) == []
