"""The method `learned` in a study: no folds, and importances by the user's columns."""

import functools

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from dualform import LearnedKernelClassifier, run_study, write_report

RANDOM = np.random.default_rng(0)
NAME = "#colour <b>$x$"
FRAME = pd.DataFrame({NAME: RANDOM.choice(list("abcd"), 120), "noise": RANDOM.normal(size=120)})
FRAME["size"] = RANDOM.normal(size=120)
LABELS = FRAME[NAME].map({"a": 2, "b": 10, "c": 1, "d": 1}).to_numpy()


@pytest.fixture
def fits(monkeypatch):
    sizes, fit = [], LearnedKernelClassifier.fit

    @functools.wraps(fit)
    def spy(self, X, y, **more):
        sizes.append(len(y))
        return fit(self, X, y, **more)

    monkeypatch.setattr(LearnedKernelClassifier, "fit", spy)
    return sizes


def test_one_fit_a_run_gives_validation_importances_and_a_report(fits, tmp_path):
    study = run_study(FRAME, LABELS, methods=["learned"], runs=2, metric="auc", out=tmp_path)
    method = study.summary["methods"]["learned"]
    assert fits == [96, 96] + [96] * 3  # The last three are the second look, without that column.
    assert method["grid"][0]["validation_error"]["mean"] == 0
    assert method["grid"][0]["validation_score"]["mean"] == 1
    first, *others = method["importances"]
    assert first["column"] == NAME and {each["column"] for each in others} == {"noise", "size"}
    assert first["mean"] > 0.9 and sum(each["mean"] for each in [first, *others]) == pytest.approx(
        1
    )
    frame, axes = study.to_frame("importances"), study.plot("importances", ax=Figure().subplots())
    assert frame.column.tolist() == [label.get_text() for label in axes.get_yticklabels()]
    assert [bar.get_width() for bar in axes.patches] == pytest.approx(100 * frame["mean"])
    assert (frame.column[0], frame["mean"][0]) == (NAME, first["mean"])
    write_report(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "The columns that learned uses" in page and "small boosted trees" in page
    assert "<b>$x$" not in page


def test_its_validation_rows_are_left_out():
    study = run_study(FRAME, RANDOM.integers(0, 2, 120), methods=["learned"], runs=1)
    assert study.summary["methods"]["learned"]["grid"][0]["validation_error"]["mean"] > 25


def test_it_needs_no_folds_with_groups_either(fits):
    run_study(FRAME, np.arange(120) % 2, methods=["learned"], runs=1, groups=np.arange(120) // 4)
    assert len(fits) == 1
