"""Reasons add up, spare unused columns, and find what decides."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from dualform import SVC, SVR, InputError, load_data, load_model, save_model, train
from dualform.models import explanation
from dualform.models.explanation import reasons_for
from dualform.models.table_model import TableModel

GENERATOR = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "customer_id": [f"c{row:04}" for row in range(300)],
        "age": np.where(np.arange(300) % 9, GENERATOR.normal(40, 10, 300).round(), np.nan),
        "plan": GENERATOR.choice(["basic", "pro", "team"], 300),
        "calls": GENERATOR.uniform(0, 10, 300).round(1),
        "since": pd.Timestamp("2020-01-01")
        + pd.to_timedelta(GENERATOR.integers(900, size=300), "D"),
        "country": 44,
    },
    index=np.arange(300)[::-1],
)
RULES = {
    "calls": np.where(FRAME.calls > 6, "left", "stayed"),
    "plan": FRAME.plan.map({"basic": "x", "pro": "y", "team": "z"}).where(FRAME.calls > 0.3, "x"),
    "age": 3 * FRAME.age.fillna(10) + GENERATOR.normal(size=300),
}


def exact_shapley(function, row, typical):
    found, orders = np.zeros(len(row)), list(permutations(range(len(row))))
    for start in typical:
        for order in orders:
            now = start.copy()
            for column in order:
                before, now[column] = function(now[None])[0, 0], row[column]
                found[column] += function(now[None])[0, 0] - before
    return found / len(orders) / len(typical)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([16, 2**21]))
def test_with_effects_of_pairs_they_are_the_exact_shapley_values(seed, width, cells):
    generator = np.random.default_rng(seed)
    rows, typical = generator.choice([0, 1, 2.5, np.nan], (2, 3, width))
    pairs, is_used = generator.normal(size=(width, width)), np.arange(width) != 1

    def function(X):
        X = np.nan_to_num(X, nan=-1) * is_used
        return (np.sin(X) @ pairs * X).sum(axis=1, keepdims=True)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(explanation, "_CELLS_AT_ONCE", cells)
        found = reasons_for(function, rows, np.zeros(3, int), typical).contributions
    expected = [exact_shapley(function, row, typical) for row in rows]
    np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("deciding", RULES)
@pytest.mark.parametrize("method", ["learned", "ridge"])
def test_they_add_up_spare_unused_columns_and_find_the_deciding_one(method, deciding, tmp_path):
    train(FRAME.assign(answer=RULES[deciding]), label="answer", method=method).save(tmp_path / "m")
    model, rows = load_model(tmp_path / "m"), FRAME[:40]
    found, predicted = model.explain(rows), model.predict(rows)
    assert list(found) == list(FRAME) and found.index.equals(rows.index)
    scores, baseline = predicted, found.attrs["baseline"]
    if deciding != "age":
        scores, baseline = model.decision_function(rows), [baseline[label] for label in predicted]
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        scores = scores[np.arange(40), model.classes_.searchsorted(predicted)]
    np.testing.assert_allclose(found.sum(axis=1) + baseline, scores, atol=1e-4)
    assert not found[["customer_id", "country"]].to_numpy().any()
    assert (found.abs().idxmax(axis=1) == deciding).mean() >= 0.9
    alone = model.explain(rows[3:4].to_dict("records"))
    np.testing.assert_allclose(alone, found[3:4], atol=1e-4)


def test_sentences_are_compared_with_none_and_are_not_stored():
    words = GENERATOR.choice(["red", "big", "old", "wet", "dry", "new", "odd", "fat"], (120, 6))
    notes = [f"{' '.join(own)} is {['fine', 'broken'][k % 2]}" for k, own in enumerate(words)]
    frame = pd.DataFrame({"note": notes, "size": GENERATOR.normal(size=120)})
    model = train(frame.assign(bad=np.arange(120) % 2), label="bad", kind={"note": "sentences"})
    assert np.isnan(model.typical_rows[:, 0]).all()
    assert model.explain(frame[:10]).abs().mean().idxmax() == "note"


def test_a_sparse_linear_model_gives_each_weight_times_its_cells_distance_from_the_typical():
    X = sparse.random_array((80, 60), density=0.04, random_state=0, format="csr")
    data = load_data((X, X.sum(axis=1)), task="regress")
    model = TableModel.of(SVR(kernel="linear").fit(*data), data)
    expected = model.estimator.coef_ * (X[:5].toarray() - model.typical_rows.mean(axis=0))
    np.testing.assert_allclose(model.explain(X[:5]), expected, atol=1e-10)


def test_a_model_without_typical_rows_says_how_to_give_it_some(tmp_path):
    table = FRAME[["calls", "plan"]].assign(left=RULES["calls"])
    model = train(table, label="left", method=SVC())
    expected, model.typical_rows = model.explain(table[:3]), None
    with pytest.raises(InputError, match="save it again"):
        model.explain(table)
    save_model(model, tmp_path / "m", data=load_data(table, label="left"))
    pd.testing.assert_frame_equal(load_model(tmp_path / "m").explain(table[:3]), expected)
