"""Random typed rows give the same features from every format, whole, in chunks or one by one."""

import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from dualform import load_data, train
from dualform.data import binary, delimited, matching, sources
from dualform.data.loading import read_labelled
from dualform.data.matching import read_chunks, read_rows
from dualform.errors import InputError

WORDS = ["my", "card", "is", "late,", 'a "fee"', "please", "help;", "größer"]
WRITERS = {
    "point.csv": lambda frame, path: frame.to_csv(path, index=False),
    "comma.csv": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S"
    ),
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "t.xlsx": lambda frame, path: write_workbook(frame, path),
}


def write_workbook(frame, path):
    """pandas would write a duration as a plain number."""
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]:
        book.active.append(row)
    book.save(path)


def typed_frame(seed, rows=60):
    random = np.random.default_rng(seed)
    seconds = pd.to_timedelta(random.integers(0, 10**8, rows), unit="s")
    columns = {
        "size": random.normal(0, 900, rows).round(random.integers(1, 5)),
        "count": pd.array(random.integers(0, 9, rows), "Int64"),
        "paid": pd.array(random.random(rows) < 0.5, "boolean"),
        "plan": random.choice(["basic", "Pro plus", "é,é"], rows),
        "opened": pd.Timestamp("2020-01-01") + seconds,
        "wait": pd.to_timedelta(random.integers(0, 10**6, rows), unit="s"),
        "price": [f"${cents / 100:,.2f}" for cents in random.integers(0, 10**6, rows)],
        "share": [f"{tenths / 10}%" for tenths in random.integers(0, 1000, rows)],
        "remark": [" ".join(words) for words in random.choice(WORDS, (rows, 6))],
    }
    frame = pd.DataFrame(columns)[random.permutation(list(columns))]
    frame = frame.mask(random.random(frame.shape) < random.choice([0, 0.2]))
    frame.insert(0, "key", [f"0{row}" for row in random.permutation(rows) + 100])
    return frame.assign(label=(frame["size"].fillna(0) > 0) ^ (random.random(rows) < 0.1))


def cells_of(features):
    """With texts in place of their codes, which may differ for sentences and new categories."""
    cells = pd.DataFrame(features.values)
    for column, texts in features.texts.items():
        cells[column] = [texts[int(code)] if code == code else "" for code in cells[column]]
    return cells


def assert_same(ours, theirs):
    assert ours.kinds == theirs.kinds and ours.names == theirs.names
    pd.testing.assert_frame_equal(cells_of(ours), cells_of(theirs), rtol=1e-13, atol=0)


def written(frame, folder, names=WRITERS):
    for name in names:
        WRITERS[name](frame, folder / name)
    return [folder / name for name in names]


@pytest.mark.parametrize("seed", range(3))
def test_training_on_any_format_reads_any_other_alike(seed, tmp_path):
    frame = typed_frame(seed)
    expected, paths = read_labelled(frame), written(frame, tmp_path)
    assert len(expected.feature_names) == 9
    for first in paths:
        dataset = load_data(first, id="key")
        for second in (*paths, frame):
            rows = read_rows(second, dataset.schema)
            assert_same(rows.features, expected.features)
            assert rows.ids.tolist() == list(frame.key) and rows.y.tolist() == list(frame.label)


@pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")
def test_a_model_gives_the_same_answers_from_every_format(tmp_path):
    frame = typed_frame(9)
    paths = written(frame, tmp_path)
    expected = train(frame, label="label", method="logistic").predict_proba(frame)
    assert np.ptp(expected[:, 0]) > 0.3
    for first in paths:
        model = train(first, label="label", method="logistic")
        for second in paths:
            np.testing.assert_allclose(model.predict_proba(second), expected, atol=1e-6)


def test_a_number_among_durations_in_a_workbook_is_in_days(tmp_path):
    frame = typed_frame(0)[["wait", "label"]]
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    dataset = read_labelled(frame)
    assert_same(read_rows(tmp_path / "t.xlsx", dataset.schema).features, dataset.features)


@pytest.mark.parametrize("name", ["point.csv", "comma.csv", "t.parquet", "-"])
def test_chunks_are_the_rows_of_the_whole(name, tmp_path, monkeypatch):
    frame = typed_frame(1)
    frame.iloc[20:40, 1:-1] = None
    schema = read_labelled(typed_frame(2)).schema
    (path,) = written(frame, tmp_path, ["point.csv" if name == "-" else name])
    whole = read_rows(path, schema)
    monkeypatch.setattr(delimited, "_PIECE", 300)
    monkeypatch.setattr(sources, "_HEAD_CHARACTERS", 300)
    monkeypatch.setattr(binary, "_CHUNK_CELLS", 70)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    chunks = list(read_chunks(name if name == "-" else path, schema))
    assert len(chunks) > 4 and np.concatenate([c.ids for c in chunks]).tolist() == list(frame.key)
    joined = pd.concat([cells_of(chunk.features) for chunk in chunks], ignore_index=True)
    pd.testing.assert_frame_equal(joined, cells_of(whole.features))


def test_empty_rows_between_chunks_are_rows(saved, monkeypatch):
    schema = load_data(saved("a,b,label\n1,2,p\n3,4,q\n", "first.csv")).schema
    monkeypatch.setattr(delimited, "_PIECE", 5)
    monkeypatch.setattr(sources, "_HEAD_CHARACTERS", 5)
    chunks = read_chunks(saved("a,b\n" + ("1,2\n" * 12 + ",\n" * 30) * 2), schema)
    assert np.concatenate([chunk.lines for chunk in chunks]).tolist() == list(range(2, 56))


ODD_CELLS = [
    *(
        None,
        np.nan,
        pd.NaT,
        "",
        " ",
        "NA",
        "?",
        True,
        7,
        0.5,
        1.234,
        np.float32(0.1),
        np.inf,
        2**70,
    ),
    *("7", "1.234", "1,234", "1,5", "$1,234", "$1.234", "-$5.50", "USD 3", "5 €", "12%", "3 kg"),
    *(
        "2024-02-03",
        "2024-02-30",
        "2024-02-03T10:00+01:00",
        "03.02.2024",
        "02/13/2024",
        "25:00:01",
        "2h",
        "true",
    ),
    *(pd.Timestamp("2024-02-03 10:00", tz="Asia/Tokyo"), pd.Timedelta("90s"), "BASIC", "new", [1]),
]


@pytest.mark.parametrize("source", ["point.csv", "comma.csv"])
def test_the_quick_reader_of_records_agrees_with_the_general_one(source, tmp_path, monkeypatch):
    frame = typed_frame(3)
    schema = load_data(written(frame, tmp_path, [source])[0], id="key").schema
    plain = frame.to_dict("records")[0]
    plain |= {"price": 5, "share": 0.5}
    cases, quick = [plain | {key: cell} for key in plain for cell in ODD_CELLS], 0
    for record in [plain | {"more": 1}, *cases]:
        if (ours := matching._plain_rows([record], schema)) is None:
            continue
        quick += 1
        try:
            (theirs,) = read_chunks([record], schema)
        except InputError as error:
            pytest.fail(f"{record}: {error}")
        assert (ours.notes, ours.kept, ours.y) == (theirs.notes, theirs.kept, theirs.y), record
        assert ours.features.texts == theirs.features.texts, record
        np.testing.assert_array_equal(ours.features.values, theirs.features.values, str(record))
    assert quick > 150
