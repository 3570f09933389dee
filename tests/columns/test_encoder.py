import pickle
import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from dualform import load_data
from dualform.columns import encoding
from dualform.columns.encoder import TableEncoder
from dualform.columns.encoding import Sort
from dualform.columns.released import from_preparation
from dualform.data.typed import Features, Kind
from dualform.errors import InputError
from dualform.splits.splitters import Forward, Grouped

TEXTS = ("Win a FREE prize, now!", "see you at lunch", "", "Ｆree lunch: नमस्ते 你好吗", "a a a")


def codes(values):
    return Features(np.asarray(values, float)[:, None], {0: Kind.CATEGORY})


def sentences(texts):
    return Features(np.arange(len(texts), dtype=float)[:, None], {0: Kind.SENTENCES}, {0: texts})


def mixed(rows=300):
    random = np.random.default_rng(0)
    values = np.c_[
        random.integers(0, 2, rows),
        random.integers(0, 10**4, rows) * 86400,
        random.integers(0, len(TEXTS), rows),
        random.integers(0, 60, rows),
        random.normal(size=rows),
    ]
    values[random.random(values.shape) < 0.1] = np.nan
    kinds = {0: Kind.CATEGORY, 1: Kind.DATE, 2: Kind.SENTENCES, 3: Kind.CATEGORY}
    texts = {0: ("basic", "pro"), 2: TEXTS, 3: tuple(f"s{k}" for k in range(60))}
    names = "plan", "day", "note", "shop", "age"
    return Features(values, kinds, texts, names), random.integers(0, 2, rows)


@pytest.mark.filterwarnings("ignore")
def test_is_a_scikit_learn_transformer():
    estimator_checks.check_estimator(TableEncoder())
    for check in (
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_set_output_transform_pandas,
    ):
        check("TableEncoder", TableEncoder())


def test_every_output_has_a_name_a_source_and_a_sort():
    X, y = mixed()
    encoder = TableEncoder().fit(X, y)
    names, table = encoder.get_feature_names_out(), encoder.transform(X)
    assert names[:11].tolist() == [
        *("day", "age", "day (weekday)", "day (day of year)", "shop (target mean)"),
        *("shop (count)", "day (gap)", "age (gap)", "plan=basic", "plan=pro", "plan (gap)"),
    ]
    assert len(set(names)) == table.shape[1] == len(encoder.sorts_)
    assert [X.names[j] for j in encoder.sources_] == [re.match(r"\w+", n)[0] for n in names]
    blocks = encoder.encode(X)
    assert blocks.sentences.shape[1] == (encoder.sorts_ == Sort.TERM).sum()
    assert np.array_equal(blocks.table[:, 9], X.values[:, 0] == 1)
    assert np.array_equal(blocks.table[:, 10], np.isnan(X.values[:, 0]))
    assert len(encoder.describe()) == 6


def test_rows_are_encoded_alike_alone_together_and_sparse(monkeypatch):
    monkeypatch.setattr(encoding, "_BLOCK", 200)
    X, y = mixed()
    encoder = TableEncoder("none").fit(X[:200], y[:200])
    whole = encoder.transform(X).toarray()
    for row in range(195, 215):
        assert np.array_equal(encoder.transform(X[[row]]).toarray()[0], whole[row])
    S = Features(sparse.csr_array(X.values), X.kinds, X.texts)
    assert np.array_equal(TableEncoder("none").fit(S[:200], y[:200]).transform(S).toarray(), whole)


def test_date_parts_agree_with_pandas():
    seconds = np.random.default_rng(0).integers(-3e9, 5e9, 500) // 3600 * 3600
    dates = pd.to_datetime(seconds, unit="s")
    encoded = TableEncoder("none").fit_transform(Features(np.c_[seconds * 1.0], {0: Kind.DATE}))
    assert np.array_equal(
        encoded, np.c_[seconds, dates.day_of_week, dates.day_of_year - 1, dates.hour]
    )


def test_only_the_training_rows_levels_get_columns():
    encoder = TableEncoder("none", categorical_features=[0]).fit([[2, 7], [0, 8], [2, 9]])
    encoded = encoder.transform([[0, 1], [1, 2], [2, 3], [99, 4], [np.nan, np.nan]])
    assert encoded.tolist() == [[1, 1, 0], [2, 0, 0], [3, 0, 1], [4, 0, 0], [8, 0, 0]]
    with pytest.raises(InputError, match="whole numbers"):
        encoder.transform([[-1, 1]])


def test_a_gap_is_refused_by_name_without_impute():
    with pytest.raises(InputError, match=r"'day' has a gap.*impute"):
        TableEncoder(impute=False).fit(*mixed())


@pytest.mark.parametrize("classes", [2, 5, 40, None])
def test_target_means_tell_levels_by_their_answers(classes):
    level = np.arange(8000) % 80
    y = level % classes if classes else level / 7
    encoder = TableEncoder("none", task="classify" if classes else "auto").fit(codes(level), y)
    encoded = encoder.transform(codes([*range(80), 500]))
    means = encoded[:, encoder.sorts_ == Sort.TARGET_MEAN]
    assert means.shape[1] == {2: 1, 5: 5, 40: 10, None: 1}[classes]
    assert len(np.unique(means[:80].round(9), axis=0)) == (classes or 80)
    np.testing.assert_allclose(means[80], means[:80].mean(axis=0))
    counts = np.expm1(encoded[:, means.shape[1]])
    assert counts[:80] == pytest.approx(100) and 85 < counts[80] < 100  # As a rare level's.
    if classes in (2, None):
        np.testing.assert_allclose(means[:80, 0], y[:80], atol=0.02 * y.std())


@pytest.mark.parametrize("split", ["random", "grouped", "forward", "one group"])
def test_no_row_learns_its_own_answer(split):
    random = np.random.default_rng(0)
    copies = 4 if split == "grouped" else 1
    level = np.repeat(random.integers(0, 1000, 3000), copies)
    y, order = np.repeat(random.integers(0, 2, 3000), copies), np.arange(3000 * copies)
    splitter = {
        "grouped": Grouped(y, order // copies),
        "forward": Forward(y, order * 1.0),
        "one group": Grouped(y, order * 0),
    }.get(split)
    encoder = TableEncoder()
    crossed = encoder.fit_transform(codes(level), y, splitter=splitter)[:, 0]
    assert abs(roc_auc_score(y, crossed) - 0.5) < 0.04
    assert crossed[: len(y) // 2].std() > 0.3
    assert roc_auc_score(y, encoder.transform(codes(level))[:, 0]) > 0.75


def test_sentences_agree_with_plain_tf_idf():
    def plain(text):
        words = re.findall(r"\w+", text.lower())
        padded = [f" {token} " for token in text.lower().split()]
        runs = [t[i : i + n] for t in padded for n in range(2, 6) for i in range(len(t) - n + 1)]
        return Counter([*words, *map(" ".join, pairwise(words))]), Counter(runs)

    known, new = (*TEXTS[:3], "Lunch is free, free, free", "a b, b a"), ("free for you", "?", "a b")
    expected = 0
    for family in zip(*map(plain, known + new), strict=True):
        counts = DictVectorizer().fit(family[: len(known)]).transform(family)
        rows = TfidfTransformer(sublinear_tf=True).fit(counts[: len(known)]).transform(counts)
        expected += (rows @ rows.T).toarray() / 2
    rows = TableEncoder().fit(sentences(known)).transform(sentences(known + new))
    np.testing.assert_allclose((rows @ rows.T).toarray(), expected, atol=1e-12)


def test_the_hashes_that_saved_models_rely_on_stay():
    buckets = encoding.count_terms(["É b"]).indices.tolist()
    assert buckets[:5] == [2012, 594889, 888277, 1070206, 1306759]


def test_sentences_are_hashed_once_and_never_stored(monkeypatch):
    calls, count_terms = [], encoding.count_terms
    monkeypatch.setattr(encoding, "count_terms", lambda t: calls.append(t) or count_terms(t))
    X, y = mixed()
    for start in 0, 100:
        encoder = TableEncoder().fit(X[start:], y[start:])
        encoder.transform(X[:50])
    assert len(calls) == 1
    assert b"lunch" not in pickle.dumps(encoder)


def test_a_released_preparation_converts():
    state = {"categories": [np.array([0.0, 2.0])], "medians": np.array([8.0]), "n_features_in": 2}
    state |= {"center": np.array([1.0]), "spread": np.array([0.5])}
    encoder = from_preparation({"scale": "auto", "impute": True, "text_columns": (0,)}, state)
    encoded = encoder.transform([[0, 1], [1, 1e30], [2, 3], [np.nan, np.nan]])
    assert encoded.tolist() == [[0, 1, 0], [2e30, 0, 0], [4, 0, 1], [14, 0, 0]]


def frame(rows=200):
    random = np.random.default_rng(0)
    words = np.array(["late", "the", "parcel", "was", "very", "good", "broken", "again", "thanks"])
    return pd.DataFrame(
        {
            "email": [f"person{row}@example.org" for row in range(rows)],
            "plan": random.choice(["basic", "pro", None], rows),
            "day": pd.to_datetime(random.integers(0, 999, rows), unit="D").strftime("%Y-%m-%d"),
            "note": [" ".join(random.choice(words, 8)) for _ in range(rows)],
            "zone": random.choice([7, 94110], rows),
            "age": random.normal(40, 9, rows),
        }
    )


def test_a_frame_is_taken_as_it_comes():
    X = frame()
    encoder = TableEncoder(categorical_features=[4]).fit(X)
    names, table = encoder.get_feature_names_out(), encoder.transform(X)
    assert {"age", "day (weekday)", "plan=pro", "zone=94110"} < set(names)
    assert X.columns[encoder.sources_].tolist() == [re.match(r"\w+", n)[0] for n in names]
    assert set(encoder.sources_) == {1, 2, 3, 4, 5}
    assert b"example.org" not in pickle.dumps(encoder) and b"parcel" not in pickle.dumps(encoder)
    parsed = X.assign(day=pd.to_datetime(X.day), plan=X.plan.str.upper())
    for same in X[X.columns[::-1]], parsed, X.to_dict("records"):
        assert (encoder.transform(same) != table).nnz == 0
    for same in X.to_dict("records"), X.to_numpy():
        assert (TableEncoder(categorical_features=[4]).fit_transform(same) != table).nnz == 0


def test_a_pipeline_that_is_fitted_on_loaded_data_reads_files(tmp_path):
    X = frame()
    X.assign(label=X.plan == "pro").to_csv(path := tmp_path / "table.csv", index=False)
    data = load_data(path)
    model = make_pipeline(TableEncoder(), LogisticRegression()).fit(data, data.y)
    for rows in data, path, X:
        assert np.array_equal(model.predict(rows), data.y)


def test_pairs_of_crowded_categories_tell_what_neither_does_alone():
    random = np.random.default_rng(0)
    values = np.c_[random.integers(0, (35, 40), (9000, 2)), random.integers(0, 5000, 9000)] * 1.0
    y = random.integers(0, 2, (35, 40))[*values[:, :2].astype(int).T]
    values[values[:, 0] == 7, 0] = np.nan
    X = Features(values, dict.fromkeys(range(3), Kind.CATEGORY), names=("a", "b", "rare"))
    encoder = TableEncoder(pairs=True)
    crossed, names = encoder.fit_transform(X[:8000], y[:8000]), encoder.get_feature_names_out()
    assert [name for name in names if "×" in name] == ["b × a (target mean)", "b × a (count)"]
    assert encoder.sources_[6] == 1 and (encoder.sorts_ == Sort.LEVEL).sum() == 60
    assert (
        roc_auc_score(y[:8000], crossed[:, 6])
        > 0.99
        > 0.65
        > roc_auc_score(y[:8000], crossed[:, 0])
    )
    assert roc_auc_score(y[8000:], encoder.transform(X[8000:])[:, 6]) > 0.99
