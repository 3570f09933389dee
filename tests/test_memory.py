"""A job keeps to its memory budget and to the process's limits, or is refused before it starts."""

import re
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

from dualform import SVC, KernelPerceptron, run_study
from dualform.cli.main import app

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")
MEGABYTE = 2**20


def many_classes(rows, classes):
    random, y = np.random.default_rng(0), np.arange(rows) % classes
    return 3 * random.normal(size=(classes, 10))[y] + random.normal(size=(rows, 10)), y


def peak_of(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1] / MEGABYTE
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce these limits")
@pytest.mark.parametrize(("limit", "use"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_fit_keeps_to_the_address_space(limit, use):
    code = f"""
import resource
import numpy as np, psutil
from dualform import SVC
y = np.arange(60_000) % 2
X = np.random.default_rng(0).normal(size=(len(y), 2)) + 20 * y[:, None]
wide = np.pad(X, [(0, 0), (0, 98)])  # Its rows of kernel values are all worth keeping.
SVC(n_jobs=2, cache_size=50).fit(wide[:5000], y[:5000]).predict(wide[:5000])
room = psutil.Process().memory_info().{use} + 2**30
resource.setrlimit(resource.{limit}, (room, room))
for cache_size in (None, 10**5):
    assert SVC(n_jobs=2, cache_size=cache_size).fit(wide, y).score(wide[:99], y[:99]) == 1
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("command", ["study", "compare", "train"])
def test_scores_that_cannot_fit_are_refused_before_the_work(command, tmp_path):
    X, y = many_classes(10_000, 1000)
    np.savez(tmp_path / "t.npz", X=X, y=y)
    method = ["--method" + "s" * (command != "train"), "knn", "--folds", "2"]
    line = [command, str(tmp_path / "t.npz"), *method, "--memory", "200MB"]
    result = CliRunner().invoke(app, [*line, "--out", str(tmp_path / "out")])
    assert re.search("1,000 classes.* budget is 200 MB. Raise --memory", str(result.exception))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("learner", [SVC, partial(KernelPerceptron, max_iter=1)])
def test_machines_that_cannot_fit_are_refused_unless_memory_is_free(learner, monkeypatch):
    X, y = many_classes(3000, 500)
    with pytest.raises(ValueError, match=r"500 classes .* is 20 MB\. Raise cache_size"):
        learner(cache_size=20).fit(X, y)
    monkeypatch.setattr("dualform.learners.base._default_budget_in", lambda _: MEGABYTE)
    assert len(learner().fit(X, y).classes_) == 500
    monkeypatch.setattr("dualform.resources.memory.free_memory", lambda: 2 * MEGABYTE)
    with pytest.raises(ValueError, match="but 2 MB is free"):
        learner().fit(X, y)


@pytest.mark.parametrize("method", [{"knn": None}, {"svm": {"gamma": 0.03}}])
def test_the_least_budget_that_is_taken_is_kept(method):
    def study(rows, classes, memory=None):
        options = {"runs": 2, "folds": 2, "stratify": True, "n_jobs": 2}
        run_study(*many_classes(rows, classes), methods=method, memory=memory, **options)

    study(60, 3)  # The imports and the compiler are not measured.
    with pytest.raises(ValueError, match="needs") as refusal:
        study(2400, 400, "1MB")
    least = float(re.search(r"needs ([\d.]+) MB", str(refusal.value))[1]) + 1
    assert peak_of(lambda: study(2400, 400, f"{least}MB")) < least + 100


def test_a_block_takes_in_the_scores_of_many_pairs_in_parts():
    X, y = many_classes(900, 300)
    whole, blocked = (
        KernelPerceptron("poly", gamma=1, degree=2, multiclass="ovo", max_iter=2, cache_size=size)
        for size in (None, 5)
    )
    whole.fit(X := X.round(), y)
    assert peak_of(lambda: blocked.fit(X, y)) < 80
    assert (whole.decision_function(X[:20]) == blocked.decision_function(X[:20])).all()


def test_a_stated_budget_is_never_exceeded_however_few_the_classes(monkeypatch):
    monkeypatch.setattr("dualform.learners.description.UNCOUNTED", 0)
    with pytest.raises(ValueError, match="Raise cache_size"):
        SVC(cache_size=1).fit(*many_classes(3000, 26))
