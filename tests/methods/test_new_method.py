"""A named method that is defined here alone."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import dualform
from dualform import KernelRidgeClassifier, load_model
from dualform.cli.main import app
from dualform.methods import catalogue
from dualform.methods.recipe import Recipe

WORDS = "Least squares on the sum of the columns' distances."
RECIPE = Recipe(
    "laplace",
    WORDS,
    lambda context: KernelRidgeClassifier(kernel="laplacian"),
    lambda context: {"gamma": [1e-6, 1, 1e6], "alpha": [0.1]},
    tunable=("gamma", "alpha"),
    default_in=("compare",),
)


def run(command):
    return CliRunner().invoke(app, shlex.split(command), catch_exceptions=False).stdout


def test_one_entry_is_compared_reported_trained_and_listed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        catalogue, "RECIPES", {k: v for k, v in catalogue.RECIPES.items() if k[0] == "logistic"}
    )
    catalogue.register(RECIPE)
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    rows.assign(label=rows.a * rows.b > 0).to_csv("t.csv", index=False)
    command = run("compare t.csv --runs 2").splitlines()[-1].strip()
    assert command == "dualform train t.csv --method laplace --label label --out t.model"
    page = re.sub("<[^>]*>", "", Path("compare-t/report.html").read_text("utf-8"))
    assert WORDS[:30] in page and "Of the 3 settings" in page
    assert "gamma=1," in run(command.removeprefix("dualform "))
    assert load_model("t.model").predict([[1, 1], [1, -1]]).tolist() == [True, False]
    assert "laplace" in run("methods")


@pytest.mark.parametrize("name", ["learned", "svm-local"])
def test_no_job_names_a_method(name):
    package = Path(dualform.__file__).parent
    jobs = "cli", "report", "study", "models", "selection", "search"
    files = [
        path
        for job in jobs
        for path in (package / job).rglob("*")
        if path.suffix in (".py", ".typ")
    ]
    named = re.compile(rf"""["'`]{name}["'`.]|/{name}\b""" if name == "learned" else name)
    assert len(files) > 50
    assert [path.name for path in files if named.search(path.read_text("utf-8"))] == []
