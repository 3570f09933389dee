"""One table, saved in every way that users save tables, must read the same."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pyarrow import parquet
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_breast_cancer, load_digits

from dualform import load_data
from dualform.data import delimited
from dualform.data.loading import read_labelled
from dualform.errors import InputError

CANCER = load_breast_cancer()
X, WORDS = CANCER.data, CANCER.target_names[CANCER.target]
FRAME = pd.DataFrame(X, columns=CANCER.feature_names).assign(finding=WORDS)
CSV = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
GERMAN = FRAME.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")
TEXTS = {
    "clean": CSV,
    "no header": BODY,
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas, no header": GERMAN.split("\n", 1)[1],
    "decimal commas in quotes": FRAME.to_csv(index=False, decimal=","),
    "decimal commas between spaces": GERMAN.split("\n", 1)[1].replace(";", " "),
    "spaces": BODY.replace(",", " "),
    "aligned": FRAME.to_string(index=False, header=False, float_format=lambda v: repr(float(v))),
    "spaces and quotes": FRAME.to_csv(index=False, sep=" "),
    "byte order mark": "\ufeff" + CSV,
    "byte order mark, no header": "\ufeff" + BODY,
    "windows": CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "blank lines": "\n \n" + CSV.replace("\n", "\n\n"),
    "rows of separators": CSV + ("," * 30 + "\n") * 2,
    "title": "Breast masses, Wisconsin, as exported\n\n" + CSV,
    "padded title": "Breast masses" + "," * 30 + "\n" + "," * 30 + "\n" + CSV,
    "title, no header": "Breast masses\n" + BODY,
    "title above spaces": "Breast masses of 1995\n" + BODY.replace(",", " "),
    "comments": "# Exported: 2024-01-31\n# Rows: 569\n" + CSV,
    "pages of comments": "# Measured by hand, twice, on a quiet morning in May\n" * 3000 + CSV,
    "header in a comment": "# " + CSV,
    "groups above the header": "Means" + "," * 10 + "Errors" + "," * 20 + "\n" + CSV,
    "padded": CSV.replace(",", " ,  ").replace("\n", " \n "),
    "padded quotes": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "trailing separator": CSV.replace("\n", ",\n"),
    "trailing separator, no header": BODY.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator hint": "sep=;\n" + GERMAN,
    "pandas index": FRAME.to_csv(),
    "numbered columns": pd.DataFrame(X).assign(finding=WORDS).to_csv(index=False),
    "R": FRAME.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "label first": FRAME[["finding", *CANCER.feature_names]].to_csv(index=False),
}


def assert_is_cancer(dataset, labels=WORDS):
    np.testing.assert_array_equal(dataset.X, X)
    np.testing.assert_array_equal(dataset.y, labels)
    assert dataset.X.flags.c_contiguous and dataset.X.dtype == np.float64
    assert not dataset.categories


@pytest.mark.parametrize("way", TEXTS)
def test_text(way, tmp_path):
    (path := tmp_path / "table.csv").write_bytes(TEXTS[way].encode())
    dataset = load_data(path)
    assert_is_cancer(dataset)
    if "mean radius" in TEXTS[way]:
        assert dataset.feature_names == tuple(CANCER.feature_names)


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("folder/table.csv", content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("gz", gzip.compress),
        ("BZ2", bz2.compress),
        ("xz", lzma.compress),
        ("zip", zipped),
        ("zst", lambda content: pa.compress(content, "zstd", asbytes=True)),
    ],
)
def test_compressed(suffix, compress, tmp_path):
    (path := tmp_path / f"table.csv.{suffix}").write_bytes(content := compress(CSV.encode()))
    assert_is_cancer(load_data(path))
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match="cannot be read"):
        load_data(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_need_the_flag(encoding, tmp_path):
    (path := tmp_path / "t.csv").write_text("a;class\n1,5;été\n2;hiver\n", encoding)
    with pytest.raises(InputError, match="--encoding"):
        load_data(path)
    assert load_data(path, encoding=encoding).y.tolist() == ["été", "hiver"]


def test_workbook(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "table.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"a": [1.234, 2.5], "b": [True, False]}).to_excel(book, sheet_name="Notes")
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"]["B2"] = "A title"
    dataset = load_data(path)
    assert_is_cancer(dataset)
    assert dataset.lines[0] == 5 and "'Data'" in dataset.notes[0]
    small = load_data(path, sheet="notes", decimal="comma")
    assert small.X.tolist() == [[1.234], [2.5]] and small.y.tolist() == [True, False]
    with pytest.raises(InputError, match="only 'Notes', 'Data'"):
        load_data(path, sheet="Other")


@pytest.mark.parametrize("name", ["small.xls", "small.ods"])
def test_other_workbooks(name):
    dataset = load_data(Path(__file__).parents[1] / "fixtures/workbooks" / name)
    assert dataset.X.tolist() == [[1.234, 0], [2, 1]] and dataset.y.tolist() == [1, 0]
    assert dataset.categories == {1: ("grün", "red")}


def test_a_stray_cell_does_not_make_a_huge_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path := tmp_path / "stray.xlsx")
    with pytest.raises(InputError, match="The limit is"):
        load_data(path)


def test_parquet(tmp_path):
    path = tmp_path / "table.parquet"
    FRAME.astype({"finding": "category"}).set_axis(np.arange(569) ** 2).to_parquet(path)
    assert_is_cancer(load_data(path))
    parquet.write_table(pa.table({"vector": list(X), "finding": WORDS}), path)
    assert_is_cancer(load_data(path))
    parquet.write_table(pa.table({"vector": [[1], [1, 2]], "label": [0, 1]}), path)
    with pytest.raises(InputError, match="column 'vector'"):
        load_data(path)


def test_npz(tmp_path):
    path = tmp_path / "table.npz"
    np.savez_compressed(path, X=X, y=WORDS, feature_names=CANCER.feature_names)
    assert_is_cancer(dataset := load_data(path))
    assert dataset.feature_names[0] == "mean radius"
    np.savez(path, X.astype(">f8", order="F"), CANCER.target.astype(float))
    assert_is_cancer(load_data(path), CANCER.target)
    np.savez(path, table=np.c_[CANCER.target, X])
    assert_is_cancer(load_data(path), CANCER.target)
    np.savez(path, rows=X, words=WORDS, patient=np.arange(569) // 2)
    with pytest.raises(InputError, match=r"'words', 'patient'\. Give --label"):
        load_data(path)
    assert_is_cancer(dataset := load_data(path, label="words", group="patient"))
    assert dataset.groups[:3].tolist() == [0, 0, 1]
    np.savez(path, images=np.zeros((2, 3, 4), np.uint8), labels=[0, 1])
    assert load_data(path).image_shape == (3, 4)
    np.savez(path, X=X, y=WORDS.astype(object))
    with pytest.raises(InputError, match="could run code"):
        load_data(path)


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm(zero_based, tmp_path):
    path = str(tmp_path / "table")
    dump_svmlight_file(
        X, CANCER.target, path, zero_based=zero_based, comment="cells", query_id=CANCER.target
    )
    assert_is_cancer(load_data(path), CANCER.target)


def test_libsvm_stays_sparse_and_keeps_rows_of_zeros(tmp_path):
    (path := tmp_path / "t.svm").write_text("+1 900:2 3:1.5 # unsorted\n-1\n\n+1\t7:1e2\n")
    dataset = load_data(path)
    assert dataset.X.shape == (3, 900) and dataset.y.tolist() == [1, -1, 1]
    assert dict(dataset.X.todok()) == {(0, 2): 1.5, (0, 899): 2, (2, 6): 100}
    assert dataset.lines.tolist() == [1, 2, 4]


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.npz", "t.csv.gz", "t.zip"])
def test_a_file_that_is_not_what_its_name_says(name, tmp_path):
    (path := tmp_path / name).write_text(CSV)
    with pytest.raises(InputError, match=name):
        load_data(path)


@pytest.mark.parametrize("label_first", [True, False])
def test_pixels_without_a_header(label_first, tmp_path):
    pixels, digits = load_digits(return_X_y=True)
    table = np.c_[digits, pixels] if label_first else np.c_[pixels, digits]
    np.savetxt(path := tmp_path / "digits.dat", table, fmt="%.4f")
    dataset = load_data(path)
    np.testing.assert_array_equal(dataset.X, pixels)
    assert dataset.y.dtype == np.int64 and (dataset.y == digits).all()


@pytest.mark.parametrize("name", ["zipcombo.dat", "dtrain123.dat", "dtest123.dat"])
def test_usps_files_read_as_numpy_reads_them(name, usps_folder):
    dataset = load_data(usps_folder / name)
    np.testing.assert_array_equal(np.c_[dataset.y, dataset.X], np.loadtxt(usps_folder / name))


@pytest.mark.parametrize("name", ["t.zip", "t.npz"])
def test_an_archive_with_a_password(name, tmp_path):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("X.npy", CSV)
        archive.getinfo("X.npy").flag_bits |= 1
    with pytest.raises(InputError, match="password required"):
        load_data(tmp_path / name)


def test_memory():
    assert_is_cancer(read_labelled(FRAME.iloc[:, :-1], FRAME.finding))
    assert_is_cancer(read_labelled(X.tolist(), list(WORDS)))
    assert_is_cancer(read_labelled(pa.table(FRAME.iloc[:, :-1]), WORDS[:, None]))
    assert (sparse.csr_array(X) != read_labelled(sparse.coo_matrix(X), WORDS).X).nnz == 0
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 3], "Int64"),
            "word": ["b", None, "NA"],
            "code": pd.Categorical([20, 10, 20]),
        }
    )
    dataset = read_labelled(frame, ["1", "2", "1"], groups=["p", "q", "p"])
    np.testing.assert_array_equal(dataset.X, [[1, 1, 1], [np.nan, np.nan, 0], [3, 0, 1]])
    assert dataset.categories == {1: ("NA", "b"), 2: ("10", "20")}
    assert dataset.y.tolist() == ["1", "2", "1"] and dataset.groups.tolist() == ["p", "q", "p"]
    with pytest.raises(InputError, match="must be 569 single values"):
        read_labelled(X, WORDS[1:])
    assert read_labelled([[1.5], [2.5], [3.5]], [1, np.nan, 2]).source_rows.tolist() == [0, 2]


FLOATS = st.floats(allow_nan=False, allow_infinity=False)
LABELS = st.text('ab é字,;"\n|', min_size=1).map(lambda text: f"x{text}x")


@given(
    arrays(float, st.tuples(st.integers(3, 9), st.integers(1, 5)), elements=FLOATS),
    st.lists(LABELS, min_size=2, max_size=2),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", ".")]),
)
def test_what_pandas_writes_reads_back_to_the_bit(tmp_path_factory, values, words, marks):
    labels = np.resize(words, len(values))
    frame = pd.DataFrame(values).add_prefix("f").assign(label=labels)
    path = tmp_path_factory.getbasetemp() / "random.csv"
    frame.to_csv(path, index=False, sep=marks[0], decimal=marks[1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_PIECE", 8)
        dataset = load_data(path, decimal=marks[1], id="none")
    assert dataset.X.tobytes() == values.tobytes()
    assert dataset.y.tolist() == labels.tolist()
