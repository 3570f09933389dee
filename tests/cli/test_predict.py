import csv
import io

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

from dualform import SVC, KernelNeighborsClassifier, KernelPerceptron, load_data, save_model, train
from dualform.cli.main import app
from dualform.data import matching
from dualform.errors import InputError

IRIS = load_iris()
X, Y = IRIS.data, np.array(["Müller", "NA", "猫"])[IRIS.target]
FRAME = pd.DataFrame(X, columns=["a", "b", "c", "d"]).assign(kind=Y)


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """The predictions of the model that is saved as `m`."""
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("t.csv", index=False)
    save_model(model := SVC().fit(X, Y), "m", data=load_data("t.csv"))
    return model.predict(X).tolist()


def predict(frame, *flags, model="m", **saving):
    frame.to_csv("new.csv", index=False, **saving)
    return CliRunner().invoke(app, ["predict", model, "new.csv", *flags], catch_exceptions=False)


@pytest.mark.parametrize(
    ("columns", "flags", "header", "labelled"),
    [
        ("a b c d kind", [], True, True),
        ("d kind c a b", [], True, True),
        ("d c a b", [], True, False),
        ("a b c d kind", [], False, True),
        ("a b c d", [], False, False),
        ("kind a b c d", ["--label", "1"], False, True),
    ],
)
def test_one_label_a_line(columns, flags, header, labelled, expected):
    result = predict(FRAME[columns.split()], *flags, header=header)
    assert result.stdout.splitlines() == expected
    wrong = (np.array(expected) != Y).sum()
    assert (f"Error rate: {wrong / 150:.2%} ({wrong} of 150 rows)." in result.stderr) == labelled
    assert ("Error rate" in result.stderr) == labelled


def test_only_labelled_rows_count(expected):
    result = predict(FRAME[:4].assign(kind=["Müller", "", "?", "NA"]))
    assert "50.00% (1 of 2 rows)" in result.stderr and result.stdout.splitlines() == expected[:4]


def test_label_names_another_column(expected):
    assert "(0 of 150 rows)" in predict(FRAME.assign(truth=expected), "--label", "truth").stderr


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model", [SVC(decision_function_shape="ovo"), KernelPerceptron(), KernelNeighborsClassifier()]
)
def test_confidences_have_a_column_for_each_class(model, classes, expected):
    save_model(model.fit(X[: 50 * classes], Y[: 50 * classes]), "other")
    text = predict(FRAME, "--confidences", model="other").stdout
    header, *rows = csv.reader(io.StringIO(text))
    assert header == ["label", *model.classes_]
    scores = np.array([row[1:] for row in rows], dtype=float)
    assert [row[0] for row in rows] == list(model.predict(X)) == list(Y[::50][scores.argmax(1)])
    if isinstance(model, KernelPerceptron):
        own = scores[:, 1] if classes == 2 else scores
        np.testing.assert_array_equal(own, model.decision_function(X))


def test_a_model_fitted_on_a_frame_matches_by_name(expected, recwarn):
    model = make_pipeline(StandardScaler(), SVC()).fit(FRAME.iloc[:, :4], IRIS.target * 3.0)
    save_model(model, "other")
    lines = predict(FRAME[["d", "c", "b", "a"]], model="other").stdout.splitlines()
    assert lines == [f"{label:g}" for label in model.predict(FRAME.iloc[:, :4])] and not recwarn


def test_labels_stay_text_and_on_one_line(expected):
    save_model(SVC().fit([[0], [1]], ["=1+1", "two\nlines"]), "other")
    rows = pd.DataFrame({"x": [0, 1]})
    assert predict(rows, model="other").stdout == "=1+1\ntwo\\nlines\n"
    assert predict(rows, "--confidences", model="other").stdout.startswith("label,'=1+1,two\\n")


@pytest.mark.parametrize(
    ("frame", "header", "message"),
    [
        (FRAME.drop(columns="b"), True, "lacks 1 column that the training data has: 'b'"),
        (FRAME.drop(columns="b"), False, "3 columns besides the labels.*has 4 features"),
        (FRAME[["a", "b"]], False, "has 2 columns, but the training data has 4 features"),
        (FRAME.assign(kind=1.5), False, "has 5 columns, but the training data has 4 features"),
        (FRAME.assign(c=FRAME.c.shift()), True, "line 2, column 'c': the value is missing"),
        (FRAME.assign(c=np.inf), True, "line 2, column 'c': the value is infinite"),
    ],
)
def test_refusals(frame, header, message, expected):
    with pytest.raises(InputError, match=message):
        predict(frame, header=header)


def test_standard_input_is_read_as_a_file(expected):
    text = FRAME.to_csv(index=False).encode()
    assert CliRunner().invoke(app, ["predict", "m", "-"], input=text).stdout.split() == expected


def test_a_file_in_pieces_prints_what_it_does_whole(expected, monkeypatch):
    flags = "--confidences", "--keep", "a", "--explain", "1"
    whole = predict(FRAME, *flags)

    def in_pieces(source, *others):
        for start in (0, 60, 120):
            FRAME[start : start + 60].to_csv(source, index=False)
            yield matching.read_rows(source, *others)

    monkeypatch.setattr(matching, "read_chunks", in_pieces)
    pieces = predict(FRAME, *flags)
    assert (pieces.stdout, pieces.stderr) == (whole.stdout, whole.stderr)


def test_reasons_are_the_largest_contributions_with_their_cells_as_text(expected):
    plans = np.resize(["=1+1", "basic", "basic"], 150)
    frame = FRAME[["a", "b"]].assign(**{"@plan": plans}, same=1, kind=plans == "basic")
    frame.loc[100:120, "kind"] = False  # Or the plan would be left out as a copy of the label.
    model = train(frame, label="kind", method="svm", out="other")
    result = predict(frame, "--explain", "9", model="other", float_format="%.3f")
    header, *rows = csv.reader(io.StringIO(result.stdout))
    assert header[:5] == ["label", "reason 1", "cell 1", "contribution 1", "reason 2"]
    assert rows[0][:3] == ["False", "'@plan", "'=1+1"] and rows[0][10:] == ["", "", ""]
    assert set(rows[0][5:9:3]) == {"5.100", "3.500"} and "typical rows" in result.stderr
    sizes = [[float(cell or 0) for cell in row[3:12:3]] for row in rows]
    found = model.explain(frame).to_numpy()
    largest = np.take_along_axis(found, np.argsort(-abs(found), axis=1), 1)[:, :3]
    np.testing.assert_allclose(sizes, largest, rtol=1e-5)


def test_quantities_and_their_intervals(expected):
    frame = FRAME[["a", "b", "c", "d"]]
    model = train(frame, label="d", task="regress", method="ridge", out="other")
    values, ends = model.predict(frame), model.predict_interval(frame, 0.8)
    result = predict(frame, model="other")
    np.testing.assert_allclose(np.array(result.stdout.split(), float), values, rtol=1e-9)
    assert f"RMSE: {np.mean((values - frame.d) ** 2) ** 0.5:.4g} (150 rows)" in result.stderr
    result = predict(frame, "--interval", "80%", "--explain", "1", model="other")
    printed = pd.read_csv(io.StringIO(result.stdout))
    assert list(printed)[-3:] == ["prediction", "lower", "upper"]
    np.testing.assert_allclose(printed.iloc[:, -3:], np.column_stack([values, ends]), rtol=1e-9)
    assert f"hold {frame.d.between(*ends.T).mean():.1%}" in result.stderr
    for flags in (["--probabilities"], ["--confidences"], ["--threshold", "0.5"]):
        with pytest.raises(InputError, match="quantity"):
            predict(frame, *flags, model="other")
    with pytest.raises(InputError, match="Intervals are for a quantity"):
        predict(FRAME, "--interval", "0.9")


def test_a_feature_that_has_gone_can_be_dropped(expected):
    train(FRAME, label="kind", method="svm", out="other")
    with pytest.raises(InputError, match="--drop"):
        predict(FRAME.assign(b=np.nan), model="other")
    assert len(predict(FRAME.assign(b=np.nan), "--drop", "b", model="other").stdout.split()) == 150


def test_a_damaged_model_gets_one_message(expected, tmp_path, run_dualform):
    (tmp_path / "m").write_bytes((tmp_path / "m").read_bytes()[:-30])
    done = run_dualform("predict", "m", "t.csv")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "m is damaged" in done.stderr
