"""From a CSV with ids, text and gaps to a CSV of ids and probabilities."""

import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from dualform import load_model
from dualform.cli.main import app
from dualform.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
FRAME = pd.read_csv(EXAMPLES / "customers.csv", dtype={"customer_id": str})[:200]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("my table.csv", index=False, sep=";")


def run(command):
    return CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)


def read(result):
    return pd.read_csv(io.StringIO(result.stdout), dtype={"customer_id": str})


def test_three_commands():
    compared = run("compare 'my table.csv' --runs 2 --methods svm-tuned,knn,logistic")
    assert "Left out column 'customer_id'" in compared.stderr and "judged by AUC" in compared.stdout
    command = compared.stdout.splitlines()[-1].strip()
    trained = run(command.removeprefix("dualform "))
    predicted = run(f"predict 'my table.model' {EXAMPLES / 'new-customers.csv'} --probabilities")
    assert "Warning" not in compared.output + trained.output + predicted.output
    found, new = read(predicted), pd.read_csv(EXAMPLES / "new-customers.csv", dtype=str)
    assert list(found) == ["customer_id", "label", "no", "yes"]
    assert found.customer_id.tolist() == new.customer_id.tolist()
    assert found.label.tolist() == found[["no", "yes"]].idxmax(axis=1).tolist()
    folder = Path("compare-my table")
    page = re.sub("<[^>]*>", "", (folder / "report.html").read_text("utf-8"))
    assert command in page.replace("&#39;", "'") and "logistic (scikit-learn)" in page
    hardest = pd.read_csv(folder / "tables/hardest.csv", dtype=str)
    assert FRAME.set_index("customer_id").churned[hardest.customer_id].tolist() == [*hardest.Label]
    cuts = pd.read_csv(folder / "tables/thresholds.csv").dropna().to_numpy()
    share = 100 * (FRAME.churned == "yes").mean()
    np.testing.assert_allclose(cuts[:, 1] * cuts[:, 2], cuts[:, 3] * share, rtol=0.1)


def test_a_label_in_doubt_is_asked_for():
    FRAME.rename(columns={"churned": "paperless"}).to_csv("t.csv", index=False)
    with pytest.raises(InputError, match=r"'paperless' or column 'plan'.*--label paperless"):
        run("compare t.csv")
    FRAME.drop(columns="plan").iloc[:, [0, 3, 6, 4]].to_csv("t.csv", index=False)
    with pytest.raises(InputError, match="--label churned or --label monthly_bill"):
        run("compare t.csv")
    assert not Path("compare-t").exists()


def test_study_mentions_compare_and_names_rows_by_id():
    done = run("study 'my table.csv' --id 1 --impute --methods knn --runs 1 --no-report")
    assert done.stderr.count("dualform compare") == 1
    assert re.search(r"Hardest rows \(label\): 0\d{4} .*by customer_id", done.stdout)
    saved = pd.read_csv("study-my table/csv/predictions-knn.csv", dtype=str)
    assert saved["id"].tolist() == FRAME.customer_id.tolist()


@pytest.mark.parametrize("metric", ["error", "auc", "balanced-error"])
def test_labels_follow_the_probabilities_and_the_threshold(metric):
    flags = "--method svm-tuned --grid gamma=0.1 --grid C=0.3,3 --impute --id customer_id"
    trained = run(f"train 'my table.csv' --out m {flags} --metric {metric}")
    predict = "predict m 'my table.csv'"
    plain, found = read(run(predict)), read(run(f"{predict} --probabilities"))
    assert plain.customer_id.tolist() == FRAME.customer_id.tolist()
    assert plain.label.tolist() == load_model("m").predict(FRAME).tolist()
    assert found.label.tolist() == np.where(found.yes > found.no, "yes", "no").tolist()
    np.testing.assert_allclose(found[["no", "yes"]], load_model("m").predict_proba(FRAME))
    assert found.yes.mean() == pytest.approx((FRAME.churned == "yes").mean(), abs=0.03)
    threshold = re.search(r"--threshold (\S+)", trained.stdout)
    if metric == "balanced-error":
        same = read(run(f"{predict} --threshold {threshold[1]}"))
        assert (same.label == plain.label).mean() > 0.99 > (found.label == plain.label).mean()
    else:
        assert threshold is None
        assert (plain.label == found.label).mean() > (0.9 if metric == "error" else 0.999)
    low = read(run(f"{predict} --probabilities --threshold 20% --keep plan,customer_id"))
    assert list(low) == ["plan", "customer_id", "label", "no", "yes"]
    assert (low.label == "yes").tolist() == (low.yes >= 0.2).tolist()


def test_the_threshold_is_for_the_rare_class_and_kept_cells_stay_text():
    frame = FRAME.assign(churned=FRAME.churned.map({"yes": "left", "no": "stayed"}))
    frame.assign(note="=1+1").to_csv("new.csv", index=False)
    frame.to_csv("t.csv", index=False)
    run("train t.csv --out m --method knn --grid k=25 --impute --drop 1")
    found = read(run("predict m new.csv --probabilities --threshold 0,1 --keep note"))
    assert (found.label == "left").tolist() == (found.left >= 0.1).tolist()
    assert set(found.note) == {"'=1+1"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--probabilities", "not calibrated.*dualform train.*--calibrate"),
        ("--threshold 30", "is a probability"),
        ("--threshold 0.3 --confidences", "does not go with"),
        ("--keep nothing", "no column 'nothing'"),
    ],
)
def test_what_a_model_cannot_give_is_refused(flags, message):
    run("train 'my table.csv' --out m --method knn --grid k=3 --impute --id 1 --no-calibrate")
    assert not hasattr(load_model("m"), "predict_proba")
    with pytest.raises(InputError, match=message):
        run(f"predict m 'my table.csv' {flags}")


def test_a_baseline_is_not_trained():
    with pytest.raises(InputError, match="scikit-learn's"):
        run("train 'my table.csv' --out m --method boosting --impute")
