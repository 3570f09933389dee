import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualform.cli.grids import grids_from_flags
from dualform.methods.catalogue import method_names
from dualform.selection.candidates import candidates_of, climb, edge_warnings, simplest_first


@pytest.mark.parametrize(
    "flags",
    [
        ["C=1,10", "gamma=0.125,0.25"],
        ["svm:C=1,10;gamma=2^-3,2**-2"],
        ["SVM: C = 1, 10  Gamma = 1/8, 2.5e-1"],
        ["C=1,10,gamma=[.125, .25]"],
        ["C=1", "C=10", "gamma=0.125 0.25"],
    ],
)
def test_ways_to_type_one_grid(flags):
    expected = {"svm": {"C": [1, 10], "gamma": [0.125, 0.25]}, "knn": {}}
    assert grids_from_flags(["svm", "knn"], flags, "classify") == expected


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("1,10", "NAME=VALUES"),
        ("C=", "no value for C"),
        ("c=1", "C for the SVM's cost, or gamma"),
        ("depth=3", "svm takes gamma, C"),
        ("knn:k=3", "not among the methods"),
        ("smv:C=3", "Did you mean svm"),
    ],
)
def test_a_wrong_grid_says_why(flag, message):
    with pytest.raises(ValueError, match=message):
        grids_from_flags(["svm"], [flag], "classify")


def test_method_names_as_people_type_them():
    assert method_names(" SVM, perceptron_poly,,svm ") == ["svm", "perceptron-poly"]


def test_a_huge_grid_is_refused_before_it_is_made():
    with pytest.raises(ValueError, match="10,000 candidates"):
        candidates_of({name: range(10**12) for name in "abc"})


def test_simpler_is_smoother():
    assert simplest_first(candidates_of({"step__C": [10, 1], "gamma": [2, 1]})) == [3, 2, 1, 0]
    assert simplest_first(candidates_of({"n_neighbors": [1, 5, 3]})) == [1, 2, 0]
    assert simplest_first(candidates_of({"depth": [3, 1]})) == [0, 1]


def test_only_a_choice_at_an_edge_is_warned_of():
    candidates = candidates_of({"gamma": [1, 2, 4], "C": [10]})
    assert edge_warnings("svm", candidates, [1] * 18 + [2] * 2) == []
    (sentence,) = edge_warnings("svm", candidates, [1, 2])
    assert "gamma = 4 in 1 of 2 runs, at the upper edge" in sentence


def test_a_choice_with_no_value_beyond_it_is_not_warned_of():
    assert edge_warnings("knn", candidates_of({"n_neighbors": [1, 3, 5]}), [0]) == []


@given(st.integers(0, 8), st.integers(0, 6), st.booleans(), st.integers(0, 125))
def test_a_climb_finds_the_peak_of_a_single_hill_and_tries_nothing_twice(a, b, flag, start):
    candidates = candidates_of({"a": range(9), "b": range(7), "flag": [False, True]})
    tried = []

    def distance(position):
        own = candidates[position]
        return (own["a"] - a) ** 2 + (own["b"] - b) ** 2 + (own["flag"] != flag)

    for batch in climb(candidates, [start], lambda: min(tried, key=distance)):
        tried.extend(batch)
    assert min(map(distance, tried)) == 0 and len(set(tried)) == len(tried) < 70
