"""Saving, resuming and refusing."""

import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from dualform import SVC, load_study, run_study, write_report
from dualform.learners import perceptron
from dualform.selection.runner import LocalRunner
from dualform.study.folder import Folder, locked

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")


@pytest.fixture
def computed(monkeypatch):
    """The units that are run."""
    units, run = [], LocalRunner.run
    monkeypatch.setattr(
        LocalRunner, "run", lambda self, new, *rest: (units.extend(new), run(self, new, *rest))
    )
    return units


def contents(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != ".lock"
    }


def test_adding_a_method_computes_only_that_method(digits, tmp_path, computed):
    run_study(*digits, methods="knn", runs=2, out=tmp_path)
    computed.clear()
    both = run_study(*digits, methods="knn,svm", runs=2, out=tmp_path, n_jobs=1, memory="1GB")
    assert {unit.team.method for unit in computed} == {"svm"}
    assert both.summary == run_study(*digits, methods="knn,svm", runs=2).summary
    assert load_study(tmp_path).summary == json.loads((tmp_path / "summary.json").read_text())
    assert run_study(*digits, methods="svm", runs=2, out=tmp_path).summary == both.summary


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: {"seed": 1}, "seed was 0, not 1"),
        (lambda X, y: {"runs": 3}, "runs was 2, not 3"),
        (lambda X, y: {"data": X + np.eye(*X.shape)}, "other data"),
        (lambda X, y: {"y": y + 1}, "other data"),
        (lambda X, y: {"groups": np.arange(len(y)) // 2}, "other splits"),
        (lambda X, y: {"methods": {"knn": {"n_neighbors": [2]}}}, "knn has another grid"),
    ],
)
def test_another_study_is_refused_unless_forced(digits, tmp_path, change, message):
    first = {"data": digits[0], "y": digits[1], "methods": "knn,ridge", "runs": 2}
    run_study(**first, out=tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    before, second = contents(tmp_path), first | {"methods": "knn"} | change(*digits)
    with pytest.raises(ValueError, match=message):
        run_study(**second, out=tmp_path)
    assert contents(tmp_path) == before
    assert run_study(**second, out=tmp_path, force=True).summary == run_study(**second).summary
    assert not list(tmp_path.rglob("*ridge*"))
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_users_file_is_not_overwritten(digits, tmp_path):
    (tmp_path / "report.pdf").write_text("mine")
    with pytest.raises(ValueError, match="force=True"):
        run_study(*digits, methods="knn", out=tmp_path)
    assert contents(tmp_path) == {tmp_path / "report.pdf": b"mine"}


def test_a_forced_study_that_is_refused_loses_nothing(digits, tmp_path):
    run_study(*digits, methods="knn", runs=1, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="needs"):
        run_study(*digits, methods="ridge", memory="1kB", out=tmp_path, force=True)
    assert contents(tmp_path) == before


def test_a_changed_function_is_never_taken_for_the_old_one(digits, tmp_path):
    def study(power, out):
        methods = {"mine": SVC(kernel=lambda P, Q: (P @ Q.T / 4000) ** power)}
        return run_study(*digits, methods=methods, runs=2, out=out).summary

    assert study(1, tmp_path) != study(4, tmp_path) == study(4, None)


def test_a_second_writer_is_refused(tmp_path, run_dualform):
    with locked(tmp_path / "out"):
        second = run_dualform("study", "--out", "out", "--force")
    assert second.returncode == 1
    assert "Another process is writing" in second.stderr


@pytest.mark.parametrize("writes", [0, 1, 9, 12, 14])
def test_a_full_disk_loses_only_the_unit_at_hand(digits, tmp_path, monkeypatch, computed, writes):
    options = {"methods": "perceptron-poly,knn", "runs": 4, "folds": 2}
    expected, total = run_study(*digits, **options).summary, len(computed)
    left = iter(range(writes))

    def sync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(OSError, match="No space"):
            run_study(*digits, **options, out=tmp_path)
    computed.clear()
    assert run_study(*digits, **options, out=tmp_path).summary == expected
    assert len(computed) == total - max(0, writes - 2)
    assert not list(tmp_path.rglob("*.partial"))


def test_units_that_were_teamed_otherwise_are_computed_again(digits, tmp_path, monkeypatch):
    options = {"methods": "perceptron-poly", "runs": 2, "folds": 2}
    with monkeypatch.context() as patch:
        patch.setattr(perceptron, "can_raise", lambda *_: False)
        patch.setattr(Folder, "save_method", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            run_study(*digits, **options, out=tmp_path)
    resumed = run_study(*digits, **options, out=tmp_path)
    assert resumed.summary == run_study(*digits, **options).summary
    assert not (tmp_path / "units").exists()


def test_a_study_killed_at_random_moments_equals_an_unbroken_one(tmp_path, run_dualform):
    flags = ["study", "--runs", "8", "--per-class", "40", "--no-report", "--out"]
    assert run_dualform(*flags, "whole").returncode == 0
    chance, broken = random.Random(0), tmp_path / "broken"
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        wanted = len(list(broken.glob("units/*/*.npz"))) + chance.randint(1, 30)
        process = subprocess.Popen(
            [sys.executable, "-m", "dualform", *flags, broken], stderr=subprocess.PIPE, text=True
        )
        while process.poll() is None and len(list(broken.glob("units/*/*.npz"))) < wanted:
            time.sleep(0.005)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode in (-signal.SIGKILL, 130)
    with pytest.raises(ValueError, match="unfinished"):
        load_study(broken)
    assert "are already done" in run_dualform(*flags, broken).stderr
    for path in [
        tmp_path / "whole" / "summary.json",
        *(tmp_path / "whole").glob("csv/predictions*"),
    ]:
        assert path.read_bytes() == (broken / path.relative_to(tmp_path / "whole")).read_bytes()
    assert not (broken / "units").exists()


FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "study-format-1"


def test_a_folder_of_format_1_opens_whole():
    assert load_study(FORMAT_1).summary == json.loads((FORMAT_1 / "summary.json").read_text())


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("study.json", lambda body: body.replace(b'"format": 1', b'"format": 99'), "Upgrade"),
        ("study.json", lambda body: body[:99], "damaged"),
        ("study.json", lambda body: body.replace(b'"labels"', b'"other"'), "damaged"),
        ("predictions/svm.npz", lambda body: body[:-99], "damaged"),
        ("rows.npz", lambda body: b"", "damaged"),
    ],
)
def test_a_damaged_or_newer_folder_says_so(tmp_path, name, damage, message):
    folder = shutil.copytree(FORMAT_1, tmp_path / "study")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(ValueError, match=message):
        load_study(folder)


def test_force_removes_no_file_of_the_users(digits, tmp_path):
    names = ["csv/data.csv", "figures/a.pdf", "tables/a.tex", "units/knn/a.txt", ".a.partial"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("mine")
    for _ in range(2):
        run_study(*digits, methods="knn", runs=1, out=tmp_path, force=True)
    assert [(tmp_path / name).read_text() for name in names] == ["mine"] * len(names)


def test_a_grid_that_failed_can_be_corrected(digits, tmp_path):
    def study(degrees, out):
        methods = {"knn": None, "perceptron-poly": {"degree": degrees}}
        return run_study(*digits, methods=methods, runs=2, out=out).summary

    with pytest.raises(ValueError, match="overflow"):
        study([1, 2, 400], tmp_path)
    assert study([2, 3], tmp_path) == study([2, 3], None)


def test_a_new_method_removes_the_report_that_lacks_it(digits, tmp_path):
    run_study(*digits, methods="knn", runs=1, out=tmp_path)
    page, _ = write_report(tmp_path)
    run_study(*digits, methods="knn", runs=1, out=tmp_path)
    assert page.exists()
    run_study(*digits, methods="svm", runs=1, out=tmp_path)
    assert not page.exists()
    assert not list(tmp_path.glob("figures/*"))
