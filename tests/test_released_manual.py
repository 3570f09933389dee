"""The examples in the last release's manual still run."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from reference.release import SECOND
from sklearn.datasets import load_digits
from typer.testing import CliRunner

from dualform.cli.main import app

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")
MANUAL = (SECOND / "manual.txt").read_text("utf-8")
SCRIPTS = dict(re.findall(r"## (\S+)\n\n```python\n(.*?)```", MANUAL, re.DOTALL))
COMMANDS = re.findall(r"^dualform (.*)", MANUAL, re.MULTILINE)
# Commands that take minutes or need a cluster are only parsed.
LONG = re.compile(r"usps|HOST|DIR|^complexity|^study( --|$)")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """With a small table under each name that the manual uses."""
    monkeypatch.chdir(tmp_path)
    Path("examples").mkdir()
    for name in ("customers.csv", "new-customers.csv"):
        lines = (Path(__file__).parents[1] / "examples" / name).read_text().splitlines(True)
        Path("examples", name).write_text("".join(lines[:121]))
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["a", "b"])
    labels = np.where(rows.a > 0, "x", "y")
    rows.to_csv("new.csv", index=False)
    rows.to_parquet("new.parquet")
    rows.assign(species=labels).to_csv("plants.csv", index=False)
    rows.assign(outcome=labels).to_csv("patients.csv", index=False)
    rows.assign(outcome=labels).to_parquet("big.parquet")
    more = {"id": range(50), "date": "2020-01-01", "patient": np.arange(50) // 2}
    rows.assign(outcome=labels, **more).to_excel("patients.xlsx", index=False)


@pytest.mark.filterwarnings("ignore:.C. was deprecated")  # The example's own use of scikit-learn.
@pytest.mark.parametrize("page", SCRIPTS)
def test_its_python_runs(page):
    exec(compile(SCRIPTS[page], page, "exec"), names := {})
    assert len(names) > 1


def test_its_commands_run():
    X, y = load_digits(n_class=3, return_X_y=True)
    scans = pd.DataFrame(np.pad(X[:30].reshape(-1, 8, 8), [(0, 0), (6, 6), (3, 3)]).reshape(30, -1))
    scans.add_prefix("p").assign(label=y[:30]).to_csv("scans.csv", index=False)
    shutil.copy("new.csv", "plain.csv")
    for command in COMMANDS:
        name, *words = shlex.split(command)
        if LONG.search(command):
            typer.main.get_command(app).commands[name].make_context(name, words)
            continue
        shutil.copy("scans.csv" if "scans" in command else "plain.csv", "new.csv")
        quick = ["--runs", "2", "--no-report", "--force"] * (name in ("study", "compare"))
        done = CliRunner().invoke(app, [name, *words, *quick], catch_exceptions=False)
        assert done.exit_code == 0, command
