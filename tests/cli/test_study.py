import csv
import json
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.datasets import load_iris
from typer.testing import CliRunner

from dualform.cli.main import app


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Run the command in this process, beside iris.csv."""
    monkeypatch.chdir(tmp_path)
    X, y = load_iris(return_X_y=True, as_frame=True)
    names = y.map({0: "=1+1", 1: "[red]b", 2: "\x1b[2Jc"})
    X.assign(plant=X.index // 3, kind=names).to_csv("iris.csv", index=False)

    def run(*flags):
        return CliRunner().invoke(app, ["study", *flags, "--no-report"], catch_exceptions=False)

    return run


def test_the_folder_and_the_terminal_show_one_study(study, tmp_path):
    grid = ["--grid", "C=10,1,inf", "--grid", "gamma=2^-2,1"]
    result = study("iris.csv", "--methods", "SVM, knn", "--runs", "3", "--group", "plant", *grid)
    summary = json.loads((tmp_path / "study-iris" / "summary.json").read_text())
    assert (summary["format"], summary["data"]["rows"], summary["data"]["features"]) == (3, 150, 4)
    svm = summary["methods"]["svm"]
    expected = [{"gamma": gamma, "C": C} for gamma in (0.25, 1) for C in (1, 10, "inf")]
    assert [cell["params"] for cell in svm["grid"]] == expected
    assert "{mean:.2f} ± {std:.2f}".format(**svm["selected"]["test_error"]) in result.stdout
    assert "Plan: 234 fits" in result.stderr
    assert "[red]b" in result.stdout
    assert "\x1b" not in result.stdout

    table = pd.read_csv("study-iris/csv/predictions-svm.csv")
    tested = table.dropna(subset="run_2")
    error = 100 * (tested["run_2"] != tested["label"]).mean()
    assert error == pytest.approx(svm["selected"]["test_errors"][2])
    for path in tmp_path.glob("study-iris/csv/*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not any(cell.startswith("=") for cell in cells)


def test_a_test_file_is_matched_by_column_names(study, tmp_path):
    table = pd.read_csv("iris.csv")
    table[::2].to_csv("train.csv", index=False)
    table[1::2].to_csv("test.csv", index=False)
    table.iloc[1::2, ::-1].to_csv("reversed.csv", index=False, sep=";")
    for name in ("test", "reversed"):
        study(
            "train.csv",
            "--test",
            f"{name}.csv",
            "--drop",
            "plant",
            "--methods",
            "svm",
            "--out",
            name,
        )
    first, second = (
        json.loads((tmp_path / name / "summary.json").read_text()) for name in ("test", "reversed")
    )
    assert first == second
    error = first["methods"]["svm"]["selected"]["test_error"]
    assert error["mean"] < 10
    assert error["std"] is None


def test_bad_input_gets_one_message_and_no_folder(run_dualform, tmp_path):
    (tmp_path / "one.csv").write_text("x,label\n" + "".join(f"{i}.5,a\n" for i in range(20)))
    result = run_dualform("study", "one.csv")
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Error: one.csv has only one class")
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "study-one").exists()


def test_the_command_line_starts_without_the_numeric_libraries():
    code = "import sys, dualform.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "sklearn", "sympy", "matplotlib"}
