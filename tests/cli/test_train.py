import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC as ReferenceSVC
from typer.testing import CliRunner

from dualform import load_data, load_model
from dualform.cli.main import app
from dualform.errors import InputError
from dualform.methods.catalogue import recipes_for

CANCER = load_breast_cancer(as_frame=True)
FRAME = CANCER.data.assign(finding=CANCER.target_names[CANCER.target])


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("t.csv", index=False)


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


def test_train_then_predict_as_processes(run_dualform):
    FRAME[::2].to_csv("even.csv", index=False)
    FRAME[1::2].iloc[:, ::-1].to_csv("odd.csv", index=False, sep=";", decimal=",")
    trained = run_dualform("train", "even.csv", "--out", "models/m")
    assert "'finding'" in trained.stderr and "standardised" in trained.stderr
    assert "On new rows, expect an error" in trained.stdout
    predicted = run_dualform("predict", "models/m", "odd.csv")
    wrong = (np.array(predicted.stdout.splitlines()) != FRAME.finding[1::2]).sum()
    assert wrong < 0.05 * 284 and f"({wrong} of 284 rows)" in predicted.stderr
    again = run_dualform("train", "even.csv", "--out", "models/m")
    assert (again.returncode, again.stderr.count("\n")) == (1, 1) and "--force" in again.stderr


def test_given_parameters_give_scikit_learns_model():
    run("train t.csv --out m --grid C=3 --grid gamma=0.02")
    assert load_model("m").training["cross_validation_score"] is None
    reference = make_pipeline(StandardScaler(), ReferenceSVC(C=3, gamma=0.02))
    expected = reference.fit(CANCER.data, FRAME.finding).decision_function(CANCER.data)
    np.testing.assert_allclose(load_model("m").decision_function(FRAME), expected, atol=5e-3)


def test_cross_validation_passes_over_bad_values():
    run("train t.csv --out m --grid gamma=1e-9,0.02,100 --grid C=1")
    assert load_model("m").training["params"] == {"gamma": 0.02, "C": 1}


@pytest.mark.parametrize(
    "method", [n for n, each in recipes_for("classify").items() if each.can_be_saved]
)
def test_every_method_is_fitted_on_all_rows_whatever_the_resources(method, tmp_path):
    X, y = load_data("digits")
    np.savez("d.npz", X=X[:80].reshape(-1, 8, 8), y=y[:80])
    run(f"train d.npz --out m --method {method} --folds 2")
    run(f"train d.npz --out other --method {method} --folds 2 --jobs 1 --memory 200MB")
    assert (tmp_path / "m").read_bytes() == (tmp_path / "other").read_bytes()
    model = load_model("m")
    expected = clone(model.estimator).fit(X[:80], y[:80]).predict(X[80:300])
    assert (model.predict(X[80:300]) == expected).all() and (expected == y[80:300]).mean() > 0.6


def test_text_missing_cells_and_unused_columns_carry_over():
    frame = FRAME.iloc[::4, [0, 1, -1]].assign(id=range(143), ward=np.resize(list("abc"), 143))
    frame = frame.assign(patient=frame.id // 2)
    frame.iloc[3, 0] = np.nan
    frame.to_csv("t.csv", index=False)
    command = "train t.csv --out m --label finding --drop id --group patient"
    with pytest.raises(InputError, match=r"line 5, column 'mean radius'.*--impute"):
        run(f"{command} --no-impute")
    run(command)
    frame.drop(columns=["id", "patient", "finding"]).to_csv("new.csv", index=False)
    labels = run("predict m new.csv").stdout
    assert labels == run("predict m t.csv").stdout
    assert (np.array(labels.splitlines()) == frame.finding).mean() > 0.8


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out t.csv --force", "is the data file"),
        ("--out .", "is a folder"),
        ("--out t.csv/m", "cannot be written"),
        ("--out m --method smv", "There is no method 'smv'"),
        ("--out m --grid degree=2", "no parameter 'degree'"),
        ("--out m --grid C=-1", "C must be"),
        ("--out m --folds 300", "'malignant' has 212 rows"),
    ],
)
def test_refusals_leave_nothing_behind(flags, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(f"train t.csv {flags}")
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
    assert load_data("t.csv").X.shape == (569, 30)


def test_force_replaces_a_model():
    run("train t.csv --out m --method knn --grid k=1")
    run("train t.csv --out m --method knn --grid k=3 --force")
    assert load_model("m").training["params"] == {"n_neighbors": 3}


def test_the_data_file_is_safe_behind_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(InputError, match="is the data file"):
        run("train t.csv --out=~/t.csv --force")
