"""Exported graphs in onnxruntime, against the models that they came from."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)
from typer.testing import CliRunner

import dualform
from dualform import (
    SVC,
    SVR,
    GradientFeatures,
    InputError,
    KernelNeighborsClassifier,
    KernelPerceptron,
    KernelRidge,
    KernelRidgeClassifier,
    NuSVC,
    NuSVR,
    OneClassSVM,
    TableEncoder,
    load_model,
    save_model,
)
from dualform.cli.main import app
from dualform.kernels import Gaussian, Laplace, Linear, Polynomial
from dualform.models.export import export_onnx

onnx, onnxruntime = map(pytest.importorskip, ["onnx", "onnxruntime"])


def table(n_classes=3):
    """Training rows, their classes, and queries."""
    X, y = make_classification(
        400, 5, n_informative=4, n_redundant=0, n_classes=n_classes, random_state=0
    )
    return X[:120], y[:120], 1.5 * X[120:]


@pytest.fixture
def run(tmp_path):
    def outputs(model, X):
        save_model(model, tmp_path / "model", force=True)
        export_onnx(load_model(tmp_path / "model"), path := tmp_path / "model.onnx", force=True)
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path)
        names = [each.name for each in session.get_outputs()]
        return dict(zip(names, session.run(None, {"X": np.asarray(X, float)}), strict=True))

    return outputs


def assert_same(found, model, X):
    first, expected = next(iter(found.values())), model.predict(X)
    if "label" in found:
        assert first.tolist() == expected.tolist()
        np.testing.assert_allclose(found["scores"], model.decision_function(X), 1e-7, 1e-8)
    else:
        np.testing.assert_allclose(first, expected, 1e-7, 1e-8, strict=True)
    assert ("probabilities" in found) == hasattr(model, "predict_proba")
    if "probabilities" in found:
        np.testing.assert_allclose(found["probabilities"], model.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "learner",
    [
        SVC(probability=True),
        SVC(probability=True, multiclass="ovr", kernel="linear"),
        SVC(kernel="sigmoid", gamma=0.05, coef0=-0.5),
        SVC(kernel=Laplace(0.3) + 0.5 * Linear() * Gaussian(0.1)),
        NuSVC(kernel="poly", coef0=1, nu=0.3),
        KernelPerceptron(Polynomial(1, 0.5, 2), multiclass="ovr"),
        KernelPerceptron(Polynomial(7, 1, 1), multiclass="ovo"),
        KernelRidgeClassifier(),
    ],
    ids=repr,
)
def test_classifiers(run, learner, n_classes):
    X, y, queries = table(n_classes)
    model = clone(learner).fit(X, y)
    assert_same(run(model, queries), model, queries)


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_a_class_without_weight_has_no_probability(run, multiclass):
    X, y, queries = table(4)
    model = SVC(probability=True, multiclass=multiclass).fit(X, y, sample_weight=y != 1)
    assert_same(run(model, queries), model, queries)


@pytest.mark.parametrize(
    "learner",
    [SVR(), SVR(epsilon=100), NuSVR(kernel="linear"), KernelRidge(kernel="rbf"), OneClassSVM()],
    ids=repr,
)
def test_regressors_and_novelty(run, learner):
    X, _, queries = table()
    model = clone(learner).fit(X, X[:, :2] if isinstance(learner, KernelRidge) else X[:, 0])
    assert_same(run(model, queries), model, queries)


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler(), PCA(3, whiten=True)],
        [StandardScaler(with_mean=False), "passthrough", Normalizer("l1")],
        [MinMaxScaler((-1, 2), clip=True), Normalizer("max")],
        [MaxAbsScaler(), make_pipeline(RobustScaler(), Normalizer()), PCA(2)],
        [TableEncoder()],
    ],
    ids=repr,
)
def test_pipelines(run, steps):
    X, y, queries = table()
    model = make_pipeline(*steps, SVC()).fit(X, y)
    assert_same(run(model, queries), model, queries)


@pytest.mark.parametrize("labels", [["no", "sí"], [False, True], [2.0, 7.0], np.uint8([3, 200])])
def test_labels_keep_their_type(run, labels):
    X, y, queries = table(2)
    model = SVC().fit(sparse.csr_array(X), np.array(labels)[y])
    assert run(model, queries)["label"].tolist() == model.predict(queries).tolist()


def test_distances_do_not_cancel(run):
    X = np.array([0, 1, 2, 3, 1.7e9, 1.7e9 + 1, 1.7e9 + 2])[:, None]
    model = SVR(gamma=1).fit(X, np.arange(7.0) % 3)
    assert_same(run(model, X + 0.25), model, X + 0.25)


def test_a_gap_that_the_model_does_not_fill_gives_no_label(run):
    X, y, _ = table()
    with pytest.raises(Exception, match="missing or infinite"):
        run(make_pipeline(MinMaxScaler(clip=True), SVC()).fit(X, y), X[:1] * [np.nan, 1, 1, 1, 1])


@pytest.mark.parametrize(
    ("method", "n_classes", "metric"),
    [("svm", 2, "auc"), ("svm", 4, "log-loss"), ("ridge", 3, "error"), ("svm-tuned", 0, "rmse")],
)
def test_trained_models_with_gaps_wild_cells_and_calibration(run, method, n_classes, metric):
    X, y, queries = table(n_classes or 2)
    X, queries = (own * [1, 1e3, 1e-3, 1, 1] for own in (X, queries))
    y = y if n_classes else X[:, 0] ** 2 + X[:, 3]
    X[::9, 1] = queries[::7, 1] = queries[::5, 2] = np.nan
    X[0, 0] = queries[3, 0] = -3.4e38
    frame = pd.DataFrame(X, columns=list("abcde")).assign(answer=y)
    model = dualform.train(frame, label="answer", method=method, metric=metric)
    assert_same(found := run(model, queries), model, queries)
    if not n_classes:
        np.testing.assert_allclose(found["interval"], model.predict_interval(queries), atol=1e-8)


def test_the_command_names_the_columns_and_keeps_files(tmp_path):
    X, y, _ = table()
    save_model(SVC().fit(pd.DataFrame(X, columns=list("vwxyz")), y), model := tmp_path / "m")
    command = ["export", str(model), "--out", str(out := tmp_path / "m.onnx")]
    assert "label and scores" in CliRunner().invoke(app, command).output
    notes = onnxruntime.InferenceSession(out).get_modelmeta().custom_metadata_map
    assert json.loads(notes["columns"]) == list("vwxyz")
    assert "exists" in str(CliRunner().invoke(app, command).exception)
    onto_itself = CliRunner().invoke(app, [*command[:3], str(model), "--force"])
    assert "the model itself" in str(onto_itself.exception)


def test_a_refusal_names_the_cause_and_leaves_no_file(tmp_path, monkeypatch):
    X, y, _ = table()
    frame = pd.DataFrame(X).add_prefix("x").assign(plan=np.array(["a", "b"])[y % 2])
    images = np.random.default_rng(0).random((len(y), 64))
    refused = {
        "KernelNeighborsClassifier": KernelNeighborsClassifier().fit(X, y),
        "categories in .plan": make_pipeline(TableEncoder(), SVC()).fit(frame, y),
        "GradientFeatures": make_pipeline(GradientFeatures(), SVC()).fit(images, y),
        "precomputed": SVC(kernel="precomputed").fit(X @ X.T, y),
        "cosine": KernelRidge(kernel="cosine").fit(X, y),
    }
    for cause, model in refused.items():
        with pytest.raises(InputError, match=cause):
            export_onnx(model, tmp_path / "new" / "m.onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match=r'pip install "dualform\[onnx\]"'):
        export_onnx(SVC().fit(X, y), tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())
