"""Dates, durations, amounts, sentences and ids, and whether the label is a quantity."""

import numpy as np
import pandas as pd
import pytest

from dualform import load_data
from dualform.data import limits
from dualform.data.loading import read_features, read_labelled
from dualform.data.matching import load_matching, read_rows
from dualform.data.reading import Reading
from dualform.data.typed import Kind
from dualform.errors import InputError

N = np.arange(120)
SIZES, COIN = np.sin(N).round(2), np.random.default_rng(0).choice(["p", "q"], len(N))
WORDS = np.array(["my", "card", "is", "late", "again", "please", "help", "the", "fee", "was"])
SENTENCES = [" ".join(row) for row in np.random.default_rng(0).choice(WORDS, (len(N), 5))]


@pytest.fixture
def column(saved):
    """Read these cells from a file, beside labels."""

    def read(cells, name="a", **settings):
        frame = pd.DataFrame(
            {name: cells, "size": SIZES[: len(cells)], "label": COIN[: len(cells)]}
        )
        return load_data(saved(frame.to_csv(index=False)), **settings)

    return read


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y.%m.%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y"),
        *("%m/%d/%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y", "%d%b%Y"),
        *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M %p"),
    ],
)
def test_dates_in_any_spelling(spelling, column):
    dates = pd.date_range("1998-03-01", periods=len(N), freq="31h" if "%M" in spelling else "9D")
    dataset = column([*dates[:-1].strftime(spelling), "NA"])
    assert dataset.features.kinds == {0: Kind.DATE}
    np.testing.assert_array_equal(dataset.X[:, 0], [*(d.timestamp() for d in dates[:-1]), np.nan])
    for parsed in (dates, dates.tz_localize("UTC").tz_convert("Asia/Tokyo")):
        rows = read_rows(pd.DataFrame({"a": parsed, "size": SIZES}), dataset.schema)
        assert (rows.features.values[:-1] == dataset.X[:-1]).all()


def test_day_or_month_first_is_settled_once(column):
    cells, march = ["01/03/2024", "02/03/2024"], pd.Timestamp("2024-03-01").timestamp()
    with pytest.raises(InputError, match=r"line 2, column 'a'.* --kind a=day-first or --kind a=mo"):
        column(cells)
    for dataset in (column(cells, kind="a=day-first"), column([*cells, "13/03/2024"])):
        assert dataset.X[0, 0] == march
        assert (
            read_rows([{"a": cells[0], "size": 1}], dataset.schema).features.values[0, 0] == march
        )
    american = [{"a": "03/01/2024", "size": 1}, {"a": "03/25/2024", "size": 1}]
    with pytest.raises(InputError, match=r"row 2.* has the month first.* --kind a=month-first"):
        read_rows(american, dataset.schema)
    rows = read_rows(american, dataset.schema, Reading(kind={"a": "month-first"}))
    assert rows.features.values[0, 0] == march


@pytest.mark.parametrize(
    ("cells", "values", "kind"),
    [
        (["$3,493.97", "-$5", "($1,200.00)", "7", ""], [3493.97, -5, -1200, 7, np.nan], None),
        (["USD 3493.97", "USD -2", "$1"], [3493.97, -2, 1], None),
        (["1.218,59 €", "−3 €", "2.000 €"], [1218.59, -3, 2000], None),
        (["$1,218", "$90"], [1218, 90], None),
        (["CHF 1'218.50", "CHF 3"], [1218.5, 3], None),
        (["1 218,5", "3 000"], [1218.5, 3000], None),
        (["₹1,23,456", "₹7"], [123_456, 7], None),
        (["12.5%", "-3 %", "0"], [0.125, -0.03, 0], None),
        (["12 kg", "3.5kg", "n/a"], [12, 3.5, np.nan], None),
        (["1 year", "3 years"], [1, 3], None),
        (["12 m", "3 m"], [12, 3], None),
        (["TRUE", "false", ""], [1, 0, np.nan], None),
        (["1:30:00", "0:45", "2 days 00:00:01"], [5400, 2700, 172_801], Kind.DURATION),
        (["1h 30m", "90 mins", "2 Hours", "PT1M"], [5400, 5400, 7200, 60], Kind.DURATION),
        (["59:30", "1:02:03"], [3570, 3723], Kind.DURATION),
        (["2:30 PM", "12:05 am"], [52_200, 300], Kind.DURATION),
    ],
)
def test_amounts_and_durations(cells, values, kind, column):
    dataset = column(cells)
    np.testing.assert_array_equal(dataset.X[:, 0], values)
    assert dataset.features.kinds.get(0) == kind


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "$6", "7 €"], "line 4, column 'a': '7 €' has another unit"),
        ([f"{n} {'kg' if n else 'lb'}" for n in N], "line 2, column 'a': '0 lb' has another unit"),
        ([f"{n}k" if n != 5 else "500" for n in N], "line 7, column 'a': '500' has no unit"),
        (["2024-01-31", "2024-02-31", "2024-03-01"], "line 3, column 'a': '2024-02-31' is not a d"),
        (["2024-01-31", "soon", "2024-03-01"], "'soon' is not a date.* --text a"),
        (["13/01/2024", "14/01/2024", "01/13/2024"], "line 4, .* has the month first"),
    ],
)
def test_a_cell_that_does_not_fit_its_column(cells, message, column):
    with pytest.raises(InputError, match=message):
        column(cells)
    assert column(cells, text="a").features.kinds == {0: Kind.CATEGORY}


@pytest.mark.parametrize(
    ("cells", "new", "message"),
    [
        (["$5", "$6"], "7 €", "another unit than the training data's"),
        (["5", "6"], "7 kg", "is not a number"),
        (["5%", "6%"], 7, "stands among percentages"),
        (["90 min", "20 min"], 90, "is not a duration"),
        (["2024-01-31", "2024-01-30"], 7, "is not a date"),
        (["5", "6"], pd.Timedelta("1h"), "holds durations"),
    ],
)
def test_a_new_cell_that_could_be_misread(cells, new, message, column):
    with pytest.raises(InputError, match=message):
        read_rows([{"a": new, "size": 1}], column(cells).schema)


@pytest.mark.parametrize(
    "cells",
    [
        [f"c{n % 40}" for n in N],
        [f"{n % 30}{'ABC'[n % 3]}" for n in N],
        [f"10.0.{n % 7}.{n % 5}" for n in N],
        [f"1.{n % 7}.{n % 5}" for n in N],
        [f"{n % 60 * 7919 % 4096:03x}" for n in N],
        [f"{20 + n % 40}-{30 + n % 8}-10" for n in N],
        [f"+1 555 {100 + n % 40} 1234" for n in N],
        np.resize(["2PM", "10AM"], 120),
        np.resize(["10-14", "15-19", "<10"], 120),
        np.resize([*map(str, range(1, 21)), ">20", "<1"], 120),
        np.resize(["Car that is too old to be of use", "I do not drive at all"], 120),
    ],
)
def test_codes_and_ranges_are_categories(cells, column):
    assert column(cells).features.kinds == {0: Kind.CATEGORY}


def test_sentences_are_a_feature_that_the_schema_does_not_store(column):
    dataset = column(SENTENCES)
    assert dataset.features.kinds == {0: Kind.SENTENCES} and "card" not in repr(dataset.schema)
    assert [dataset.features.texts[0][int(code)] for code in dataset.X[:, 0]] == SENTENCES


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("a", N + 1000),
        ("customer_id", N**3 % 10007),
        ("a", [f"K{n**3 % 10007}" for n in N]),
        ("a", [f"user{n % 30}@example.org" for n in N]),
        ("a", [f"{n % 90} Long Example Street, Testville" for n in N]),
        ("a", [f"{WORDS[n % 10]} {WORDS[n // 10 % 8]}".title() for n in N]),
        ("Surname", [f"Name{n % 30}" for n in N]),
    ],
)
def test_ids_are_left_out_named_and_never_stored(name, cells, column):
    dataset = column(cells, name)
    assert dataset.feature_names == ("size",) and not dataset.schema.types
    assert f"Left out column '{name}'" in dataset.notes[-1] and dataset.schema.role_of(0) == "id"
    assert dataset.ids.tolist() == list(map(str, cells))
    assert (
        column(cells, name, id="none").X.shape == column(cells, name, text=name).X.shape == (120, 2)
    )


@pytest.mark.parametrize("name", ["income", "number_of_visits"])
def test_a_sorted_amount_is_no_id(name, column):
    assert column(np.sort(N**3 % 10007), name).feature_names == (name, "size")


@pytest.mark.parametrize(
    ("label", "copy"), [(COIN, (COIN == "p") * 1), (COIN, np.char.upper(COIN)), (N / 7, N**2 / 3)]
)
def test_the_label_twice_is_left_out(label, copy):
    frame = pd.DataFrame({"size": SIZES, "again": copy, "label": label})
    dataset = read_labelled(frame)
    assert dataset.feature_names == ("size",) and "label in another form" in dataset.left_out[1]
    kind = dataset.left_out[1].split("--kind ")[1].split()[0]
    assert read_labelled(frame, reading=Reading(kind=kind)).X.shape[1] == 2
    frame.loc[0, "again"] = frame.again[np.argmax(copy != copy[0]) + 2 * (label is not COIN)]
    assert read_labelled(frame).X.shape[1] == 2


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (SIZES, "regress"),
        (N**2, "regress"),
        ([f"${n**2:,}.00" for n in N], "regress"),
        (N % 20, "classify"),
        (N % 26, "classify"),
        (COIN, "classify"),
        (N**2 // 300, None),
    ],
)
def test_which_task(labels, task, saved):
    path = saved(pd.DataFrame({"size": np.cos(N), "label": labels}).to_csv(index=False))
    if task is None:
        with pytest.raises(InputError, match="--task classify or --task regress"):
            load_data(path)
        assert load_data(path, task="classify").y.dtype == np.int64
    dataset = load_data(path, task=None if task else "regress")
    assert dataset.schema.task == (task or "regress") and "The task is" in dataset.notes[1]
    assert (dataset.y.dtype == np.float64) == (task != "classify")
    assert (load_matching(path, dataset).y == dataset.y).all()


def test_boolean_labels_stay_booleans(saved):
    dataset = load_data(saved("u,sold\n1.5,False\n2.5,True\n"))
    assert dataset.y.tolist() == [False, True] and dataset.y.dtype == bool
    assert load_matching(saved("u,sold\n1,TRUE\n2,0\n"), dataset).y.tolist() == [True, False]


def test_the_time_is_a_feature_only_if_it_is_a_date(column):
    dated = column(["2024-01-02", "2024-01-01"], time="a")
    assert dated.feature_names == ("a", "size") and np.diff(dated.times) == -86_400
    numbered = column([7, 5], time="a")
    assert numbered.feature_names == ("size",) and numbered.times.tolist() == [7, 5]
    assert numbered.schema.name_for("time") == "a"
    for cells, message in [([7, None], "line 3.* time is missing"), (["x", "y"], "neither a date")]:
        with pytest.raises(InputError, match=message):
            column(cells, time="a")


@pytest.mark.parametrize(("given", "feature"), [(None, 0), ("shop_id", None)])
def test_a_repeating_code_can_become_the_group(given, feature, column):
    dataset = column([f"s{n % 25}" for n in N], "shop_id", id=given)
    (codes,) = dataset.code_columns
    assert (codes.feature, codes.is_id, codes.is_named_like_id) == (feature, bool(given), True)
    grouped = dataset.grouped_by("shop_id")
    assert (
        grouped.feature_names == ("size",) and (grouped.groups[:25] == grouped.groups[25:50]).all()
    )
    assert grouped.schema.is_sound() and not grouped.schema.types
    assert read_rows([{"size": 2}], grouped.schema).features.values.tolist() == [[2]]


def test_a_frame_without_labels_has_its_declared_kinds():
    frame = pd.DataFrame(
        {
            "id": N,
            "wait": pd.to_timedelta(N % 9, unit="min"),
            "ward": pd.Categorical(N % 3),
            "paid": pd.array([True, None] * 60, "boolean"),
            "band": pd.cut(N, 4),
            "month": pd.period_range("1970-01", periods=120, freq="M"),
        }
    )
    features, schema = read_features(frame)
    assert features.kinds == {
        0: "duration",
        1: "category",
        3: "category",
        4: "date",
    } and schema.unused == (0,)
    np.testing.assert_array_equal(
        features.values[:2], [[0, 0, 1, 0, 0], [60, 1, np.nan, 0, 31 * 86_400]]
    )
    assert read_features(np.c_[N, N])[0].shape == (120, 2)


@pytest.mark.parametrize(
    ("limit", "settings", "message"),
    [
        ("MAX_LEVELS", {"text": "a"}, "categories, and the limit is 9. --drop a"),
        ("MAX_CELL", {}, "line 2, column 'a': .* limit of 9 characters for a cell"),
        ("MAX_NAME", {"id": "a"}, "line 2, column 'a': .* limit of 9 characters for an id"),
    ],
)
def test_limits(limit, settings, message, column, monkeypatch):
    monkeypatch.setattr(limits, limit, 9)
    with pytest.raises(InputError, match=message):
        column(SENTENCES, **settings)


def test_a_kind_that_does_not_exist():
    with pytest.raises(InputError, match="KIND is number, category, date"):
        Reading(kind="a=colour")
    assert Reading(kind="a=date,b,c=number").kind == (("a", "date"), ("b,c", "number"))


def test_copied_rows_make_no_feature_a_copy_of_a_quantity():
    X = np.tile(np.random.default_rng(0).normal(size=(50, 4)), (3, 1))
    assert not read_labelled(np.c_[X[:, :3], N[:1].repeat(150)], X[:, 3]).left_out


def test_a_given_kind_makes_gaps_of_its_words(column):
    cells = [f"${n}" if n % 9 else "Unknown" for n in N]
    with pytest.raises(InputError, match="--kind a=number if it stands for a gap"):
        column(cells)
    dataset = column(cells, kind="a=number")
    np.testing.assert_array_equal(dataset.X[:, 0], np.where(N % 9, N, np.nan))
    assert np.isnan(read_rows([{"a": "unknown", "size": 1}], dataset.schema).features.values[0, 0])
    with pytest.raises(InputError, match="'free' is not a number"):
        read_rows([{"a": "free", "size": 1}], dataset.schema)


def test_the_decimal_setting_settles_amounts_in_a_frame():
    frame = pd.DataFrame({"area": ["1,036 m2", "90 m2"], "label": ["p", "q"]})
    with pytest.raises(InputError, match="--decimal point or --decimal comma"):
        read_labelled(frame)
    for mark, area in [("point", 1036), ("comma", 1.036)]:
        assert read_labelled(frame, reading=Reading(decimal=mark)).X[0, 0] == area


def test_the_text_of_an_email_is_no_address(column):
    assert column(SENTENCES, "email").features.kinds == {0: Kind.SENTENCES}


@pytest.mark.parametrize(
    ("cells", "new"),
    [(["2024-08-18 12:00", "2024-01-01"], 45522.5), (["1807.2", "5"], "$1,807.20")],
)
def test_a_cell_with_or_without_its_spreadsheet_format(cells, new, column):
    dataset = column(cells)
    assert (
        read_rows([{"a": new, "size": 1}], dataset.schema).features.values[0, 0] == dataset.X[0, 0]
    )
