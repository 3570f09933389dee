"""Kinds of file that public collections and everyday tools produce."""

import csv
import gzip
import io
import os
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.styles import PatternFill
from scipy.io import savemat

from dualform import load_data
from dualform.data import delimited, sources
from dualform.data.matching import load_matching, read_rows
from dualform.data.numerals import all_bytes, arrow_texts
from dualform.errors import InputError

N = np.arange(78)
SIZES = np.sin(N).round(3)


def words(count):
    return np.array([f"w{n % count}" for n in N])


def lines(*columns):
    return "".join(",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def test_rows_with_no_known_label_are_never_scored(saved):
    first = load_data(saved("x,label\n3,lo\n1,lo\n13,hi\n11,hi\n", "train.csv"))
    test = saved("|1x3 Cross validator\nx,label\n2.5,low\n13.5,high\n")
    with pytest.raises(InputError, match=r"'high', 'low'.* none of 'hi', 'lo'"):
        load_matching(test, first)
    rows = read_rows(test, first.schema)
    assert rows.features.values.tolist() == [[2.5], [13.5]] and not rows.has_label.any()
    assert "cannot be scored" in rows.warnings[0]


@pytest.mark.parametrize(
    ("header", "columns", "label", "other"),
    [
        ("Gender,Age,Purchased\n", (words(2), N, N // 39), 2, None),
        ("State,Minutes,Left\n", (words(26), SIZES, N // 39), 2, 0),
        ("", (words(4), words(2), N // 39 + 1), 2, 0),  # German credit
        ("", (words(2), words(3), words(7)), 0, 2),  # Mushroom
        ("", (words(3), words(4), words(5)), 2, 0),  # Nursery
        ("Gender,Age,Drug\n", (words(2), N, words(5)), 2, 0),
        ("", (words(26), N % 15, N % 16), 0, 2),  # Letter
        ("", (words(26), N % 2, N // 39), 0, 2),  # Letters before black and white pixels
        ("", (N % 40, SIZES, words(2)), 2, None),  # Adult
        ("", (N % 10, N % 9, N * 0), 0, None),
        ("a,class,b\n", (words(2), N % 3, N % 2), 1, None),
    ],
)
def test_labels_that_could_be_at_either_end(header, columns, label, other, saved):
    path = saved(header + lines(*columns))
    if other is None:
        assert load_data(path).schema.label == label
        return
    first, second = (header.strip().split(",")[j] if header else j + 1 for j in (label, other))
    with pytest.raises(InputError, match=f"--label {first} or --label {second}"):
        load_data(path)
    assert load_data(path, label=first).schema.label == label


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("flags", [{}, {"header": True}, {"skip": 0}])
def test_row_names_under_a_header_that_is_one_short(separator, flags, saved):
    frame = pd.DataFrame({"x": SIZES, "z": N % 5, "label": words(2)}, words(78))
    text = frame.to_csv(sep=separator, index_label=False, quoting=csv.QUOTE_NONNUMERIC)
    dataset = load_data(saved(text), **flags)
    assert dataset.feature_names == ("x", "z") and (np.c_[SIZES, N % 5] == dataset.X).all()
    one_row = saved("".join(text.splitlines(keepends=True)[:2]), "new.csv")
    assert load_matching(one_row, dataset).X.tolist() == [[0, 0]]


ARFF = """% A comment
@RELATION my table
@attribute class{1,0}
@attribute 'leaf size'\tinteger % in cm
@attribute ward {20, 10, 'a b'} % Weka's comments may follow quotes
@attribute day date "yyyy-MM-dd"

@data
"""


@pytest.mark.parametrize(
    "rows",
    [
        "1,2.5,20,2024-01-31\n% A comment\n0, ?, 'a b', ?\n1,0,10,2024-01-31\n",
        "1\t2.5 20 , 2024-01-31, {5}\n% Weights\n0 ? 'a b' ?,\n1,0,10,2024-01-31 {0.5}\n",
        "{1 2.5,3 2024-01-31}\n\n{0 0, 1 ?, 2 'a b', 3 ?}\n{2 10,3 2024-01-31}\n",
    ],
)
def test_arff_has_its_declared_types(rows, saved):
    dataset, day = load_data(saved(ARFF + rows, "t.arff")), pd.Timestamp("2024-01-31").timestamp()
    np.testing.assert_array_equal(dataset.X, [[2.5, 1, day], [np.nan, 2, np.nan], [0, 0, day]])
    assert dataset.y.tolist() == [1, 0, 1] and dataset.lines.tolist() == [9, 11, 12]
    assert dataset.feature_names == ("leaf size", "ward", "day")
    assert dataset.categories == {1: ("10", "20", "a b")}


def test_a_per_cent_sign_in_quotes_starts_no_comment(saved):
    head = "@relation t\n@attribute 'fat %' string\n@attribute class {p,q}\n@data\n"
    dataset = load_data(saved(head + "'a 5%',p % it's lean\n'it\\'s 9%',q\n", "t.arff"))
    assert (dataset.feature_names, dataset.categories) == (("fat %",), {0: ("a 5%", "it's 9%")})


def test_sparse_arff_stays_sparse(saved):
    words = "".join(f"@attribute w{n} numeric\n" for n in N)
    text = f"@relation t\n{words}@attribute spam {{no,yes}}\n@data\n{{3 1.5,78 yes}}\n{{}}\n"
    dataset = load_data(saved(text, "t.arff"))
    assert dict(dataset.X.todok()) == {(0, 3): 1.5} and dataset.y.tolist() == ["yes", "no"]


def test_a_declared_category_is_its_number_where_training_had_numbers(saved):
    first = load_data(saved("ward,class\n10,1\n20,0\n"))
    assert load_matching(saved(ARFF + "1,2,20,?\n0,2,10,?\n"), first).X.tolist() == [[20], [10]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "1,2,30,?\n", "line 9: '1,2,30,\\?' has a value that its attribute does not"),
        (ARFF + "1,2,10,?\n1,big,10,?\n", "line 10: .* a word where"),
        (ARFF + "1,2\n", "line 9: .* one value for each attribute"),
        (ARFF + "{0 0, 30 ?}\n", "line 9: .* one value for each attribute"),
        (ARFF, "has no rows"),
        ("@relation t\n@attribute bag relational\n", "line 2: .* declares a type"),
        ("1 1:1\n1,234 2:1\n2 1:3\n", "line 2: '1,234' .* multi-label"),
        ("0,2 1:0 2:0.5\n1,2 1:1 2:0.5\n0 1:2\n", "line 1: '0,2' .* multi-label"),
        ("0, 2 1:0 2:0.5\n1, 2 1:1 2:0.5\n", "multi-label"),
        ("1 0:1:1 1:7:0.5 2:9:1\n0 0:2:1 1:8:0.5 2:9:1\n", "'0:1:1' is not index:value"),
        ('{"a": 1, "b": "x"}\n{"a": 2, "b": "y"}\n', "not a text table"),
        ("<html><table><tr><td>1,2</td></tr></table>", "not a text table"),
    ],
)
def test_refusals(text, message, saved):
    with pytest.raises(InputError, match=message):
        load_data(saved(text))


@pytest.mark.parametrize("encoding", [None, "cp1252"])
def test_a_binary_file_is_no_text_table(encoding, tmp_path):
    savemat(tmp_path / "t.mat", {"X": SIZES})
    np.save(tmp_path / "t.npy", SIZES)
    (tmp_path / "t.RData").write_bytes(gzip.compress(b"RDX3\nX\n" + SIZES.tobytes()))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"is not a text table\. Export it as CSV.* ARFF"):
            load_data(path, encoding=encoding)


def test_parquet_reads_as_the_frame_that_was_saved(tmp_path):
    frame = pd.DataFrame({"size": SIZES, "ward": pd.Categorical(N % 3), "kind": N // 39})
    frame.set_axis(pd.Index(words(4), name="site")).to_parquet(path := tmp_path / "t.parquet")
    dataset = load_data(path)
    assert dataset.feature_names == ("size", "ward") and (dataset.y == N // 39).all()
    assert dataset.categories == {1: ("0", "1", "2")}
    assert (load_data(path, group="site").groups == words(4)).all()
    trained_with_index = load_data(path, label="kind", text="site")
    assert (load_matching(path, trained_with_index).X == trained_with_index.X).all()


def test_only_the_values_of_visible_sheets_count(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "label"], [1.5, "p"], [2.5, "q"]]:
        book.active.append(row)
    lookup = book.create_sheet("Lookup")
    lookup.sheet_state = "hidden"
    for n in N.tolist():
        lookup.append([n, n % 2])
    for sheet in book:
        sheet["AMJ1048576"].fill = PatternFill("solid", fgColor="FFFF00")
    book.save(path := tmp_path / "t.xlsx")
    assert load_data(path).X.tolist() == [[1.5], [2.5]]
    assert len(load_data(path, sheet="Lookup").X) == len(N)


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#NAME?", "#REF!"])
def test_a_spreadsheet_error_is_missing_in_every_format(error, saved, tmp_path):
    rows = [[error, "red", "p"], [1.5, error, "q"], [2.5, "red", "p"]]
    pd.DataFrame(rows).to_excel(tmp_path / "t.xlsx", header=False, index=False)
    for path in (saved(lines(*zip(*rows, strict=True))), tmp_path / "t.xlsx"):
        np.testing.assert_array_equal(load_data(path).X, [[np.nan, 0], [1.5, np.nan], [2.5, 0]])
    assert load_data(saved(f"a,label\n1,p\n2,{error}\n")).y.tolist() == ["p"]


@settings(max_examples=300, derandomize=True)
@given(
    st.lists(
        st.lists(st.text('a1 "\t\n,', max_size=3), min_size=2, max_size=3), min_size=1, max_size=3
    ),
    st.sampled_from(", \t"),
)
def test_arrow_agrees_with_the_csv_module_on_whatever_it_takes(rows, separator):
    text = "".join(separator.join(row) + "\n" for row in rows)
    if delimited._arrow_table(text, separator, 2) is not None:
        try:
            slow, lines = delimited.block_of(list(delimited._rows((1, text), separator, "")), 2, "")
        except InputError:
            with pytest.raises(InputError):
                delimited._parse((1, text), separator, 2, "")
            return
        table, our_lines = delimited._parse((1, text), separator, 2, "")
        assert our_lines.tolist() == lines.tolist()
        for ours, theirs in zip(table.columns, slow.columns, strict=True):
            assert [c.strip() for c in ours.to_pylist()] == [c.strip() for c in theirs.to_pylist()]


@pytest.mark.parametrize("size", [1, 7, 50])
def test_lines_and_cells_survive_the_cuts_between_pieces(size, saved, monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE", size)
    monkeypatch.setattr(sources, "_HEAD_CHARACTERS", size)
    labels = np.resize(["p", 'two\n"lines"', "q", "q,r", "p"], len(N))
    text, expected = io.StringIO("a,label\n"), []
    text.seek(0, io.SEEK_END)
    for n, label in zip(N, labels, strict=True):
        text.write("\n" if n % 11 == 0 else "")
        expected.append(text.getvalue().count("\n") + 1)
        csv.writer(text, lineterminator="\n").writerow([n, label])
    dataset = load_data(saved(text.getvalue()))
    assert (dataset.X.ravel() == N).all() and (dataset.y == labels).all()
    assert dataset.lines.tolist() == expected


@pytest.mark.parametrize("size", [1, 40, 300])
def test_a_stray_quote_beside_cells_of_two_lines_reads_as_in_pandas(size, saved, monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE", size)
    monkeypatch.setattr(sources, "_HEAD_CHARACTERS", size)
    cells = np.resize(["p", '5" nail', '"two\nlines"', '"a,\n""b"","', '""'], len(N))
    path = saved("a,thing,label\n" + lines(SIZES, cells, N % 2))
    dataset, expected = load_data(path), pd.read_csv(path).thing.astype("category")
    assert dataset.categories[1] == tuple(expected.cat.categories)
    assert np.nan_to_num(dataset.X[:, 1], nan=-1).tolist() == expected.cat.codes.tolist()


def test_blank_lines_stay_on_the_quick_path(saved, monkeypatch):
    monkeypatch.setattr(delimited, "block_of", None)
    assert load_data(saved("a,label\n1,p\n\n2,q\n\n")).lines.tolist() == [2, 4]
    assert all_bytes(arrow_texts(["1,5", "2", "3,5"]).slice(1, 1)) == b"2"


@pytest.mark.parametrize(
    ("footer", "span"),
    [
        ("\nTotal,9.5,\nAverage,0.1,\n", "lines 81 to 82"),
        (",,\n,,\nMin,-1,0\nMax,1,1\n", "lines 82 to 83"),
        ("\nSource: our own survey\nAll rights reserved\n", "lines 81 to 82"),
        ("\nMade on Monday\n", "line 81"),
    ],
)
def test_a_footer_is_refused_with_its_lines(footer, span, saved):
    with pytest.raises(InputError, match=f"[Rr]emove {span}"):
        load_data(saved("kind,a,label\n" + lines(words(3), SIZES, N % 2) + footer))


@pytest.mark.filterwarnings("error")
def test_formulas_without_saved_values_are_refused(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "b", "label"], [1.5, 1, "p"], [2.5, 2, "q"]]:
        book.active.append(row)
    book.create_sheet("Sums")["A1"] = "=1+1"
    book.save(path := tmp_path / "t.xlsx")
    assert load_data(path).X.tolist() == [[1.5, 1], [2.5, 2]]
    book.active["B3"] = "=A3*2"
    book.save(path)
    with pytest.raises(InputError, match="cell B3: the formula has no saved value"):
        load_data(path)


def test_a_kernel_matrix_is_no_table_of_features(saved):
    with pytest.raises(InputError, match="precomputed"):
        load_data(saved("1 0:1 1:1.0 2:0.89\n2 0:2 1:0.89 2:1.0\n"))


SEEDS = {
    "t.arff": ARFF + "1,2.5,20,2024-01-31\n0, ?, 'a b', ?, {2}\n1,0,10,2024-01-31\n",
    "sparse.arff": ARFF + "{1 2.5,3 2024-01-31}\n{0 0, 1 ?, 2 'a b', 3 ?}\n{2 10}\n",
    "t.svm": "+1 1:0.5 3:1e2 # a comment\n-1 qid:2 2:7\n+1 1:-3 2:nan 40:1\n-1 3:2\n",
    "t.csv": 'a,b,c,d,label\n"$1,200.50",13/01/2024,1:30:00,5%,p\n$3,02/02/2024 10:00,2h,,q\n',
}


@pytest.mark.parametrize("name", SEEDS)
def test_any_bytes_give_a_table_or_a_refusal(name, tmp_path):
    random, path, read = np.random.default_rng(0), tmp_path / name, 0
    parts = [bytes([byte]) for byte in b"{},:'\"%?@#\\ \t\n\0\xff-.e09"] + [b"", b"9" * 25, b"inf"]
    for _ in range(int(os.environ.get("DUALFORM_MUTATIONS", 150))):
        content = SEEDS[name].encode()
        for _ in range(random.integers(1, 4)):
            start = random.integers(len(content) + 1)
            end = start + random.choice([0, 1, 1, 5, 30])
            content = content[:start] + parts[random.integers(len(parts))] + content[end:]
        path.write_bytes(content)
        with suppress(InputError):
            dataset = load_data(path)
            read += dataset.X.shape[0] == len(dataset.y) > 0
    assert read > 10
