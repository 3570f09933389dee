"""A second source must get the columns, codes and labels of the first."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from dualform import load_data
from dualform.data.loading import read_labelled
from dualform.data.matching import load_matching, read_rows
from dualform.data.reading import Reading
from dualform.errors import InputError

FIRST = "id,Leaf size,hue,kind\n1,1.5,red,oak\n2,2.5,blue,7\n3,3.5,red,oak\n"


@pytest.fixture
def first(saved):
    return load_data(saved(FIRST, "first.csv"), drop="id", label="kind")


@pytest.mark.parametrize(
    ("text", "labelled"),
    [
        ("id,Leaf size,hue,kind\n9,4.5,red,7\n", True),
        ("KIND;remark;Hue;leaf_size\n7;fine;red;4,5\n", True),
        ("hue,Leaf size\nred,4.5\n", False),
        ("hue,Leaf size,kind\nred,4.5,\n", False),
        ("hue,Leaf size,kind\nred,4.5,?\n", False),
        ("9,4.5,red,7\n", True),
        ("4.5,red,7\n", True),
        ("9,4.5,red\n", False),
        ("4.5,red\n", False),
        ("4.5,red,\n", False),
    ],
)
def test_the_same_row_in_other_columns(text, labelled, first, saved):
    second = read_rows(saved(text), first.schema)
    assert second.features.values.tolist() == [[4.5, 1]]
    assert (second.y is not None and second.has_label[0]) == labelled
    assert not labelled or second.y.tolist() == ["7"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hue,kind\nred,oak\n", "lacks 1 column that the training data has: 'Leaf size'"),
        ("1.5,2,3,4,5\n", "has 5 columns, but the training data has 2 features"),
        ("Leaf size,hue,kind\n1,red,oak\nbig,red,oak\n", "line 3, column 'Leaf size': 'big'"),
        ("Leaf size,hue,hue,kind\n1,red,red,oak\n", "more than one column named 'hue'"),
        ("Leaf size,hue\n1,red\n", "no column of labels"),
        ("Leaf size,hue,kind\ninf,red,oak\n", "line 2, column 'Leaf size': the value is infinite"),
    ],
)
def test_refusals(text, message, first, saved):
    with pytest.raises(InputError, match=message):
        load_matching(saved(text), first)


def test_new_categories_and_labels_keep_the_old_codes(first, saved):
    second = load_matching(saved("Leaf size,hue,kind\n1,amber,elm\n2,red,oak\n"), first)
    assert second.X[:, 1].tolist() == [2, 1] and second.categories == {1: ("blue", "red", "amber")}
    assert "'amber'" in second.notes[0] and "'elm'" in second.notes[1]


def test_frames_match_by_name(first):
    frame = pd.DataFrame({"hue": ["red"], "Leaf size": [4.5]})
    second = load_matching((frame, [7]), first)
    assert second.X.tolist() == [[4.5, 1]] and second.y.tolist() == ["7"]


def test_labels_beside_the_first_are_found_at_either_end(saved):
    first = read_labelled([[0.5, 0.5], [1.5, 1.5]], [6, 7])
    for text in ("6.0000 0.25 9\n7 0.75 9\n", "0.25 9 6\n0.75 9 7\n"):
        second = load_matching(saved(text), first)
        assert second.X.tolist() == [[0.25, 9], [0.75, 9]] and second.y.tolist() == [6, 7]
    with pytest.raises(InputError, match="give --label"):
        load_matching(saved("6 1 7\n7 1 6\n"), first)
    assert load_matching(saved("6 1 7\n7 1 6\n"), first, Reading(label="-1")).y.tolist() == [7, 6]


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        ("1 0:5 2:7", "1 2:7", [0, 0, 7]),
        ("1 1:5 2:7", "1 0:1 2:7", [0, 7]),
        ("1 1:5 2:7", "1 1:3", [3, 0]),
        ("1 1:5 2:7", "1 2:7 9:1", [0, 7]),
    ],
)
def test_a_libsvm_index_is_one_column_in_both_files(train, test, expected, saved):
    first = load_data(saved(train, "train"))
    assert load_matching(saved(test), first).X.tolist() == [expected]
    assert first.X[0, -1] == 7


def test_a_second_source_is_stored_like_the_first(saved):
    first = load_data(saved("1 1:1\n2 90:1", "train"))
    second = load_matching((np.eye(90)[:2], [1, 2]), first)
    assert second.X.format == "csr" and second.X.nnz == 2


@pytest.mark.parametrize("label_first", [True, False])
def test_shifted_columns_are_never_read_in_silence(label_first, saved):
    X, y = load_data("digits")

    def file(*parts):
        rows = np.column_stack(parts if label_first else parts[::-1])[:200].astype(int)
        return saved("".join(",".join(map(str, row)) + "\n" for row in rows))

    schema = load_data(file(y, X)).schema
    second = read_rows(file(X), schema)
    assert (X[:200] == second.features.values).all() and second.y is None
    with pytest.raises(InputError, match=r"63 columns besides the labels .* has 64 features"):
        read_rows(file(y, X[:, 1:]), schema)
    with pytest.raises(InputError, match=r"65 columns, but .* should then hold labels"):
        read_rows(file(y + 20, X), schema)
    other_end = -1 if label_first else 1
    second = read_rows(file(X, y), schema, Reading(), label=other_end)
    assert (X[:200] == second.features.values).all() and (second.y == y[:200]).all()


def test_a_rare_flag_beside_the_labels_is_no_label(saved):
    rows = "".join(f"{n}.5,{int(n % 10 == 0)},{n % 2}\n" for n in range(200))
    schema = load_data(saved(rows, "first.csv")).schema
    second = read_rows(saved("1.5,1\n2.5,0\n" * 6), schema)
    assert second.features.values[:, 1].sum() == 6 and second.y is None


def test_a_model_that_has_row_names_as_a_feature_still_matches(saved):
    rows = "s1 1.5 lo\ns2 2.5 hi\ns3 3.5 lo\n"
    first = load_data(saved(rows, "first.txt"), label=3)
    assert (load_matching(saved("x label\n" + rows), first).X == first.X).all()


def test_a_loaded_table_is_matched_by_its_texts(first, saved):
    loaded = load_data(saved("hue,Leaf size,kind\nred,1,oak\n,2,oak\nyellow,3,oak\n"), label="kind")
    expected = [[1, 1], [2, np.nan], [3, 2]]
    np.testing.assert_array_equal(load_matching(loaded, first).X, expected)
    with pytest.raises(InputError, match="has columns of text, but these rows are all numbers"):
        load_matching(tuple(loaded), first)


def test_a_loaded_libsvm_table_is_matched_by_its_indices(saved):
    first = load_data(saved("1 0:5 2:7\n2 1:1\n", "first.txt"))
    assert load_matching(load_data(saved("1 2:7\n")), first).X.tolist() == [[0, 0, 7]]


def test_a_header_of_numbers_alone_is_known_from_the_first_file(saved):
    schema = load_data(saved("2019,2020,label\n1,2,a\n4,3,b\n")).schema
    assert read_rows(saved("2019,2020\n1.5,2\n"), schema).features.values.tolist() == [[1.5, 2]]
    with pytest.raises(InputError, match="Give --header or --no-header"):
        read_rows(saved("2019,2020\n1,2\n"), schema)


@pytest.mark.parametrize(("ours", "theirs"), [("", ".0"), (".0", "")])
def test_a_category_is_the_same_with_a_point_and_zero(ours, theirs, saved):
    first = load_data(saved(f"ward,label\n1{ours},a\n10{ours},b\n"), text="ward")
    second = load_matching(saved(f"ward,label\n10{theirs},a\n1{theirs},b\n"), first)
    assert second.X.tolist() == [[1], [0]] and second.categories == first.categories


def test_codes_do_not_pass_for_categories_that_are_numbers(saved):
    rows = "".join(f"{ward},{ward % 2}\n" for ward in range(11))
    first = load_data(saved("ward,label\n" + rows), text="ward")  # 10 sorts before 2.
    with pytest.raises(InputError, match="these rows are all numbers"):
        load_matching((first.X, first.y), first)


def test_labels_that_were_padded_in_python_are_known(saved):
    schema = load_data(path := saved("a,label\n1, no\n2, yes\n")).schema
    schema = schema.with_classes(np.array([" no", " yes"]))
    assert read_rows(path, schema).y.tolist() == [" no", " yes"]


def predicted(source, first, **settings):
    return read_rows(source, first.schema, Reading(**settings)).features.values


def test_bare_separators_between_rows_are_a_row(saved):
    first = load_data(saved("a,b,label\n1,2,p\n3,4,q\n", "first.csv"))
    X = predicted(saved("a,b\n,\n2,1\n,\n\n-2,1\n,\n\n ,\n"), first)
    np.testing.assert_array_equal(X, [[np.nan] * 2, [2, 1], [np.nan] * 2, [-2, 1]])
    single = load_data(saved("a,label\n1,p\n3,q\n", "first.csv"))
    np.testing.assert_array_equal(predicted(saved('a\n1\n""\n\n2\n'), single), [[1], [np.nan], [2]])


def test_categories_match_across_case_and_spacing_unless_training_told_them_apart(saved):
    first = load_data(saved("plan,label\nbasic,p\nPro plus,q\nmb,p\nMB,q\n", "first.csv"))
    rows = read_rows(saved("plan\nBasic\npro  PLUS\nMB\nmb\nMb\n"), first.schema)
    texts = [rows.features.texts[0][int(code)] for code in rows.features.values[:, 0]]
    assert texts == ["basic", "Pro plus", "MB", "mb", "Mb"] and "lacks 'Mb'," in rows.warnings[0]


def test_an_odd_test_label_is_its_class_and_an_unknown_one_is_left_out(saved):
    first = load_data(saved("a,label\n1,no\n2,yes\n", "first.csv"))
    test = load_matching(saved("a,label\n1,Yes\n2,?\n3,no\n"), first)
    assert test.y.tolist() == ["yes", "no"] and test.X.tolist() == [[1], [3]] and not test.warnings


def test_a_column_that_was_empty_is_ignored(saved):
    first = load_data(saved("u,remark,label\n1,,p\n2,,q\n", "first.csv"))
    assert predicted(saved("u,remark\n5,late\n"), first).tolist() == [[5]]


@pytest.mark.parametrize(("cell", "word"), [("", "empty"), ("mauve", "unlike")])
def test_a_feature_that_has_gone_is_refused_if_there_are_enough_rows(cell, word, saved):
    first = load_data(saved("a,hue,label\n" + "1,red,p\n2,blue,p\n3,red,q\n" * 9, "first.csv"))
    assert len(predicted(saved("a,hue\n" + f"1,{cell}\n" * 5), first)) == 5
    path = saved("a,hue\n" + f"1,{cell}\n" * 50)
    with pytest.raises(InputError, match=f"column 'hue': all 50 cells are {word}.* --drop hue"):
        predicted(path, first)
    assert np.isnan(predicted(path, first, drop="hue")[:, 1]).all()


def test_the_decimal_mark_is_the_training_tables_unless_the_rows_show_their_own(saved):
    first = load_data(saved("pay;rate;label\n90.000;2,5;p\n80.000;3;q\n", "first.csv"))
    for rows in (saved("pay;rate\n90.000;3\n"), [{"pay": "90.000", "rate": 3}]):
        assert predicted(rows, first).tolist() == [[90_000, 3]]
    assert predicted(saved("pay,rate\n90.000,3.5\n"), first).tolist() == [[90, 3.5]]
    assert predicted([{"pay": 1.234, "rate": "3,5"}], first).tolist() == [[1.234, 3.5]]


def test_parquet_keeps_its_types(tmp_path):
    ids, path = [2**62 + 1, None, 2**62 + 3, 7], tmp_path / "t.parquet"
    columns = {"key": ids, "zip": ["02134", "2134"] * 2, "label": [True, False, False, True]}
    odd = {"extra": [{"a": 1}] * 4, "hash": [b"\xff\x00"] * 4}
    parquet.write_table(pa.table(columns | odd), path)
    with pytest.raises(InputError, match=r"column 'extra': its cells \(struct.* --drop extra"):
        load_data(path, id="key", drop="hash")
    assert load_data(path, id="hash", drop="key,extra").ids[0] == "ff00"
    first = load_data(path, id="key", drop="extra,hash")
    assert first.categories == {0: ("02134", "2134")} and first.y.dtype == bool
    assert read_rows(path, first.schema).kept == [("key", [str(each or "") for each in ids])]
    for index in (pd.Index(["x", "y"], name="key"), pd.RangeIndex(5, 7, name="key")):
        pd.DataFrame({"zip": ["2134", "02134"]}, index).to_parquet(path)
        rows = read_rows(path, first.schema)
        assert rows.kept == [("key", list(map(str, index)))] and rows.ids.tolist() == list(index)


def test_a_test_set_goes_under_the_training_rows_with_its_own_sentences(saved):
    first = load_data(saved("say,hue,label\nit is bad,red,p\nit is good,blue,q\n", "first.csv"))
    test = load_matching(saved("say,hue,label\nit is new,red,p\nit is bad,pink,q\n,,p\n"), first)
    both = first.features.stacked(test.features)
    assert both.texts == {0: ("it is bad", "it is good", "it is new"), 1: ("blue", "red", "pink")}
    np.testing.assert_array_equal(both.values, [[0, 1], [1, 0], [2, 1], [0, 2], [np.nan] * 2])


@pytest.mark.parametrize("header", ["", "text"])
def test_a_lone_column_of_sentences_has_no_separator(header, saved):
    rows = "it is bad,p\nit is good,q\n"
    first = load_data(
        saved(f"{header and 'text,label'}\n{rows}", "first"), header=bool(header), label=2
    )
    lines = ["is it any good", '"well, it is fine"', "one or two more"]
    rows = read_rows(saved("\n".join([header, *lines])), first.schema)
    assert rows.features.texts == {0: tuple(line.strip('"') for line in lines)}


def test_dates_and_amounts_in_the_first_row_are_no_header(saved):
    rows = '2024-01-05,$5,"$1,200"\n2024-02-05,$6,$70\n2024-03-05,$9,$80\n'
    assert load_data(saved(rows), label=3).y.tolist() == [1200, 70, 80]


def test_a_flag_beside_absent_labels_is_no_label_where_an_id_is_left_out(saved):
    rows = [f"{n},{n}.5,{n % 3 // 2}" for n in range(30)]
    first = load_data(saved("".join(f"{row},{n % 2}\n" for n, row in enumerate(rows))), label=4)
    assert (predicted(saved("\n".join(rows), "new.csv"), first) == first.X).all()
