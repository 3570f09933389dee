"""What the columns of a table become, and what is refused."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest

from dualform import load_data
from dualform.data import limits
from dualform.errors import InputError

ROWS = "1.5,2,a\n2.5,3,b\n3.5,4,a\n4.5,5,b\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.csv is empty"),
        ("\n ,,\n", "t.csv is empty"),
        ("a,b,label\n", "a header but no rows"),
        ("a,b,label\n\n" + ROWS + "1,a\n", "line 7: the row has 2 cells, but most rows have 3"),
        ("a,b,label\n1,2,3,a\n" + ROWS, "line 2: the row has 4 cells"),
        ("1,a\n" + ROWS, "line 1: the row has 2 cells"),
        ("1 2\n" + "1 2 3 4 5\n" * 3, "line 1: the row has 2 cells"),
        ("a,label\n" + ROWS, "line 1: the header has 2 names, but the rows have 3"),
        ("a,b,label\n" + ROWS + "1,-inf,a\n", "line 6, column 'b': the value is infinite"),
        (ROWS + "1e999,1,a\n", "line 5, column 1: the value is infinite"),
        ("a,b,label\n" + ROWS + "about 1,1,a\n", "line 6, column 'a': 'about 1' is not a number"),
        ('a,b,label\n1,2,"a\n' + ROWS, "line 2: a quotation mark opens a cell"),
        ('a,b,label\n1,2,"a\n' + ROWS + '1,2,"a"\n', "line 2: a quotation mark opens a cell"),
        ("a;label\n1,5;a\n2.5;b\n", "point in '2.5' on line 3, and a decimal comma in '1,5'"),
        ("a;label\n1,234;a\n2;b\n", "'1,234' on line 2 could .* --decimal"),
        ("a;label\n1.234;a\n2;b\n", "'1.234' on line 2 could .* --decimal"),
        ("label,a\nx,1\ny,2\nTotal,3\n", "line 4: 'Total' looks like a row of totals"),
        ("oops,2,c\n" + ROWS, "line 1: .* Give --header or --no-header"),
        ("1\n2\n", "no column left for the features"),
        ("1 3000000000:1\n", "line 1: '3000000000:1' has an index past the limit"),
        ("1 1:1\n\n2 1:1 2\n", "line 3: '2' is not index:value"),
        ("1 1:1\n2 1:1 2:x\n", "line 2: '2:x' has a value that is not a number"),
        ("1 1:1\n2 2:1 1:1 2:3\n", "line 2: index 2 is given twice"),
        ("1 1:1\n2 300:inf\n", "line 2, index 300: the value is infinite"),
        ("1:1 2:1\n1:2\n", "no labels"),
    ],
)
def test_refusals(text, message, saved):
    with pytest.raises(InputError, match=message):
        load_data(saved(text))


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("a;label\n1,234;a\n2;b\n", {"decimal": "comma"}, [1.234, 2]),
        ("a;label\n1,234;a\n2;b\n", {"decimal": "point"}, [1234, 2]),
        ("a;label\n1.234;a\n2,5;b\n", {}, [1234, 2.5]),
        ("a;label\n1\u00a0234,5;a\n−2;b\n", {}, [1234.5, -2]),
        ('a,label\n"1,234.5",a\n"2,000",b\n', {}, [1234.5, 2000]),
        ("a,label\nTRUE,a\nfalse,b\n", {}, [1, 0]),
        ("2020,label\n1,a\n2,b\n", {"header": True}, [1, 2]),
        ("0,a\n1,a\n2,b\n", {"skip": 1}, [1, 2]),
        ("1~a\n2~b\n", {"separator": "~"}, [1, 2]),
        ("1\0a\n2\0b\n", {"separator": "\0"}, [1, 2]),
        ("1\t\ta\n2\tb\n", {"separator": "space"}, [1, 2]),
        ("1.5\tclass 1\n2.5\tclass 2\n", {}, [1.5, 2.5]),
        ("1.5,#ff0000\n2.5,#00ff00\n", {}, [1.5, 2.5]),
        ("#ff0000,1.5\n#00ff00,2.5\n", {}, [1.5, 2.5]),
        ("My data\n\nsize,kind\n1,a\n2,b\n", {}, [1, 2]),
    ],
)
def test_one_feature(text, flags, expected, saved):
    assert load_data(saved(text), **flags).X.ravel().tolist() == expected


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["NA", "null", "None", "nan", "é", "字", "Да"], None),
        (["007", "7"], None),
        (["1.1", "1.10"], None),
        (["9007199254740993", "9007199254740992"], None),
        (["1", "NA"], None),
        (["6.0000", "+1", "-1", "6"], [6, 1, -1, 6]),
        (["0.5", "2"], [0.5, 2.0]),
        (["e\u0301", " é "], ["é", "é"]),
    ],
)
def test_labels_keep_their_identity(written, read, saved):
    y = load_data(saved("a,label\n" + "".join(f"1,{label}\n" for label in written))).y.tolist()
    assert repr(y) == repr(read or written)


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [columns, *rows])


N = np.arange(30)
SIZES, KINDS = np.sin(N), np.resize(["p", "q"], 30)


@pytest.mark.parametrize(
    ("columns", "label"),
    [
        ({"a": KINDS, "Class": N % 3, "c": KINDS}, "Class"),
        ({"x": SIZES, "y": SIZES, "kind": N % 3}, "kind"),
        ({"a": N % 3, "b": SIZES}, "a"),
        ({"a": KINDS, "Purchased": N % 3 // 2}, "Purchased"),
        ({"survived": KINDS, "target": N % 3, "class": N % 5}, "target"),
        ({"area": SIZES, "sale price": SIZES * 9}, "sale price"),
        ({"a": N % 9, "b": N * 0}, "a"),
        ({"a": N % 9, "b": np.maximum(N - 27, 0)}, "a"),
        ({"id": N, "kind": KINDS, "c": SIZES}, "kind"),
    ],
)
def test_the_rule_for_the_label_column(columns, label, saved):
    assert f"The labels are column '{label}'" in load_data(saved(table(**columns))).notes[0]


def test_columns_by_name_and_position(saved):
    path = saved(table(id=N, Patient_No=N // 2, size=SIZES, ward=N % 3, kind=KINDS, c=SIZES))
    for label in ("kind", "KIND", "5", 5, -2, "-2"):
        dataset = load_data(path, label=label, group="patient no", drop=["id,6"], text="ward")
        assert dataset.feature_names == ("size", "ward") and (dataset.y == KINDS).all()
        assert dataset.categories == {1: ("0", "1", "2")} and (dataset.groups == N // 2).all()
    for label, message in [(0, "counted from 1"), (7, "6 columns"), ("k", "'size', 'ward'")]:
        with pytest.raises(InputError, match=message):
            load_data(path, label=label)
    with pytest.raises(InputError, match="also given to --drop"):
        load_data(path, label="kind", drop="kind")


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_columns_as_numpy_integers_and_iterators(name, tmp_path):
    frame = pd.DataFrame({"size": SIZES, "kind": KINDS, "ward": N % 3, "n": N})
    path = tmp_path / name
    frame.to_csv(path, index=False) if name == "t.csv" else frame.to_parquet(path)
    for drop in (iter(["n"]), np.array([4]), np.int64(4)):
        dataset = load_data(path, label=np.int64(2), drop=drop, text=(c for c in ["ward"]))
        assert dataset.feature_names == ("size", "ward") and list(dataset.categories) == [1]
        assert (dataset.y == KINDS).all()


@pytest.mark.parametrize(
    ("columns", "flags"),
    [
        ({"a": KINDS, "b": N % 2}, "--label b or --label a"),
        ({"a": N % 3, "b": N % 9}, "--label a or --label b"),
        ({"a": SIZES, "b": SIZES}, "as in --label b"),
        ({"age": SIZES, "churned": N % 2, "online": N % 3 // 2}, "online or --label churned"),
        ({"survived": N % 2, "class": N % 3, "fare": SIZES}, "class or --label survived"),
        ({"rooms": N % 4, "area": SIZES, "price": N**3}, "rooms or --label price"),
    ],
)
def test_a_doubt_about_the_label_stops_with_the_candidates(columns, flags, saved):
    with pytest.raises(InputError, match=flags):
        load_data(saved(table(**columns)))


def test_labels_that_look_alike_are_pointed_out(saved):
    assert "look alike" in load_data(saved("a,label\n1,Cat\n2,cat\n")).warnings[0]


def test_numbers_padded_with_other_spaces_are_numbers(saved):
    dataset = load_data(saved("a,label\n1\u00a0,p\n\u20032,q\n3,p\n"))
    assert dataset.X.tolist() == [[1], [2], [3]] and not dataset.categories


def test_categories_that_look_alike_are_pointed_out(saved):
    notes = load_data(saved("hue,label\nRed,a\nred.,b\nblue,a\n")).notes
    assert "In column 'hue', 'Red', 'red.' look alike" in notes[-1]


@pytest.mark.parametrize(
    ("first", "second", "cell"), [(0, 1, "NA"), (0, 1, "?"), ("no", "yes", "?"), ("no", "yes", "")]
)
def test_rows_without_a_label_are_left_out_and_counted(first, second, cell, saved):
    path = saved(f"a,label\n1,{first}\nword,{cell}\n3,{second}\n")
    dataset = load_data(path)
    assert dataset.X.tolist() == [[1], [3]] and dataset.y.tolist() == [first, second]
    assert dataset.lines.tolist() == [2, 4] and dataset.source_rows.tolist() == [0, 2]
    assert "Left out 1 row without a label. The first is at t.csv, line 3." in dataset.notes
    assert not cell or load_data(path, text="label,a").y[1] == cell


def test_text_columns_and_missing_cells(saved):
    dataset = load_data(
        saved("size,land,doors,label\n1,NA,2,a\n\nn/a,DE,2,b\n,,5more,a\n?,DE,5more,b\n")
    )
    nan = np.nan
    np.testing.assert_array_equal(dataset.X, [[1, 1, 0], [nan, 0, 0], [nan, nan, 1], [nan, 0, 1]])
    assert dataset.categories == {1: ("DE", "NA"), 2: ("2", "5more")}
    with pytest.raises(InputError, match=r"t\.csv, line 4, column 'size': the value is missing"):
        dataset.refuse_missing("fill it in")


def test_a_table_of_text_alone_with_and_without_a_header(saved):
    rows = "red,big,yes\nblue,big,no\nred,small,no\n"
    for text in (rows, "hue,size,buy\n" + rows):
        assert len(load_data(saved(text), label=-1).y) == 3


def test_lines_count_past_a_cell_of_several_lines(saved):
    assert load_data(saved('a,label\n1,"x\ny"\n2,z\n')).lines.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_ROWS", "rows or more. The limit is 20"),
        ("MAX_COLUMNS", "columns or more. The limit is 20"),
        ("MAX_CELLS", "cells or more. The limit is 20"),
        ("MAX_CLASSES", "30 different values, and the limit is 20 classes"),
    ],
)
def test_limits(limit, message, saved, monkeypatch):
    monkeypatch.setattr(limits, limit, 20)
    with pytest.raises(InputError, match=message):
        load_data(saved(table(label=N, **{f"f{n}": SIZES for n in N})), task="classify")


@pytest.mark.parametrize("row", ["1,a\n", "a 1:1\n"])
def test_blank_lines_count_against_the_limit_of_rows(row, saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 20)
    with pytest.raises(InputError, match="The limit is 20"):
        load_data(saved(row * 3 + "\n" * 30))


def test_limits_come_before_allocation(tmp_path, monkeypatch):
    form = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10)}
    np.lib.format.write_array_header_1_0(header := io.BytesIO(), form)
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    (tmp_path / "long.gz").write_bytes(gzip.compress(b"1" * 2**20) * 500)
    (tmp_path / "tall.gz").write_bytes(gzip.compress((b"1," * 511 + b"1\n") * 2**10) * 500)
    monkeypatch.setattr(limits, "free_memory", lambda: 2**26)
    for name, message in [
        ("huge.npz", "1,000,000,000 rows"),
        ("long.gz", "has a line past the limit"),
        ("tall.gz", "64 MB is free"),
    ]:
        tracemalloc.start()
        with pytest.raises(InputError, match=message):
            load_data(tmp_path / name)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2**27


def test_what_is_no_file(tmp_path):
    with pytest.raises(InputError, match=r"There is no file uspss\. The named data sets are"):
        load_data("uspss")
    with pytest.raises(InputError, match="is a folder"):
        load_data(tmp_path)


def test_numbers_as_names_are_no_row_of_data(saved):
    years = {"2019": N % 7, "2020": N % 5 + 7, "2021": N % 3}
    assert load_data(saved(table(**years, label=KINDS))).feature_names == tuple(years)
    for columns in (
        years | {"kind": KINDS},
        {"0": SIZES, "1": SIZES / 2, "2": N % 2},
        {"0": N % 7, "1": N % 5, "2": N % 2},
    ):
        with pytest.raises(InputError, match="Give --header or --no-header"):
            load_data(saved(table(**columns)))
    assert len(load_data(saved("0,1,2\n" + "1,1,2\n2,0,0\n" * 6), label=3).y) == 13


def test_row_numbers_that_repeat_are_left_out(saved):
    dataset = load_data(saved(table(**{"": N % 15}, size=SIZES, kind=KINDS)))
    assert dataset.feature_names == ("size",) and "left out" in dataset.notes[0]
    assert (load_data(saved(table(**{"": N % 3}, size=SIZES))).y == N % 3).all()


def test_a_first_row_with_its_label_alone_is_no_title(saved):
    assert load_data(saved(",,a\n" + ROWS)).y.tolist() == list("aabab")


def test_a_time_of_day_is_no_libsvm_pair(saved):
    dataset = load_data(saved("at\tsize\tlabel\n12:10\t1\ta\n12:15\t2\tb\n"), drop="at")
    assert dataset.X.tolist() == [[1], [2]]


def test_a_quantity_that_is_mostly_a_placeholder_is_no_category(saved):
    rows = "".join(f"{size},a\n-,b\n-,a\n" for size in SIZES)
    with pytest.raises(InputError, match="line 3, column 'size': '-' is not a number"):
        load_data(saved("size,label\n" + rows))
