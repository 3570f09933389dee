"""svm-invariant in a study, in `train` and in the report."""

import re

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

from dualform import (
    SVC,
    GradientFeatures,
    KernelRidgeClassifier,
    VirtualSupportVectors,
    load_model,
    run_study,
    write_report,
)
from dualform.cli.main import app
from dualform.errors import InputError
from dualform.invariance.distortions import distortions_of, with_copies
from dualform.splits.runs import TEST
from dualform.study.results import Results

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")

DIGITS, LABELS = load_digits(return_X_y=True)
X, Y = DIGITS[LABELS < 4][:80], LABELS[LABELS < 4][:80]
FIXED = {"svm-invariant": {"gamma": [2]}}


def study(folder, table=X, methods=FIXED, **options):
    run_study(table, Y, methods=methods, runs=1, folds=3, out=folder, force=True, **options)
    return Results.load(folder)


def arrays_of(results):
    return results.methods["svm-invariant"].arrays


def plain_model(shape=(8, 8), **params):
    return VirtualSupportVectors(make_pipeline(GradientFeatures(shape), SVC(**params)), shape)


def test_no_copy_of_a_held_out_row_reaches_training_and_no_copy_is_scored(tmp_path, monkeypatch):
    """Every row that the SVM itself sees is traced back to an image, by its features."""
    variants = with_copies(X, X, (8, 8), distortions_of((8, 8), 1, 10, 1))
    known = GradientFeatures().fit_transform(variants)
    origins = np.r_[np.arange(len(X)), np.arange(len(X)).repeat(8)]
    seen = []

    def watch(name):
        def watched(self, features, *labels):
            likeness = features @ known.T
            assert (likeness.max(axis=1) > 1 - 1e-12).all()
            seen.append((name, features, origins[likeness.argmax(axis=1)], *labels))
            return original(self, features, *labels)

        original = getattr(SVC, name)
        monkeypatch.setattr(SVC, name, watched)

    watch("fit")
    watch("_confidences_for")
    split = study(tmp_path, n_jobs=1).methods["svm-invariant"].splits[0]
    assert [call[0] for call in seen] == ["fit", "fit", "_confidences_for"] * 4
    held_out_folds = []
    for first, second, asked in zip(seen[::3], seen[1::3], seen[2::3], strict=True):
        (fold,) = {0, 1, 2} - set(split[first[2]]) or {TEST}
        held_out_folds.append(fold)
        allowed = np.flatnonzero((split != TEST) & (split != fold))
        assert set(second[2]) == set(first[2]) == set(allowed)
        assert len(second[2]) > 2 * len(allowed) and (second[3] == Y[second[2]]).all()
        scored = np.arange(len(X)) if fold == TEST else np.flatnonzero(split == fold)
        np.testing.assert_array_equal(asked[1], known[scored])
    assert sorted(held_out_folds) == sorted([0, 1, 2, TEST])


def test_fits_side_by_side_equal_a_plain_loop(tmp_path):
    y = np.where(np.arange(80) % 5, Y, (Y + 1) % 4)  # Wrong labels make the parameters matter.
    grid = {"svm-invariant": {"gamma": [1, 8], "C": [20]}}
    run_study(X, y, methods=grid, runs=1, folds=3, out=tmp_path, n_jobs=3)
    results = Results.load(tmp_path)
    split, held_out = results.methods["svm-invariant"].splits[0], arrays_of(results)["held_out"][0]
    assert (held_out[0] != held_out[1]).any()
    for found, gamma in zip(held_out, (1, 8), strict=True):
        for fold in 0, 1, 2, TEST:
            training = (split != TEST) & (split != fold)
            model = plain_model(C=20, gamma=gamma).fit(X[training], y[training])
            assert (found[split == fold] == model.predict(X[split == fold])).all()


def test_fits_run_side_by_side_only_within_the_budget_and_with_known_parts():
    def refit_bytes(model, shape):
        return model._fit_bytes(*shape)

    assert 2**20 < refit_bytes(plain_model(), X.shape) < 2**27
    ridge = refit_bytes(VirtualSupportVectors(KernelRidgeClassifier()), X.shape)
    assert ridge > refit_bytes(VirtualSupportVectors(SVC()), X.shape)
    assert refit_bytes(VirtualSupportVectors(type("Own", (SVC,), {})()), X.shape) is None


def test_pixels_are_never_scaled_column_by_column(tmp_path):
    expected = arrays_of(study(tmp_path, scale="none"))["margins"]
    framed = np.pad(X.reshape(-1, 8, 8), ((0, 0), (4, 4), (6, 6))).reshape(80, -1)
    framed += np.random.default_rng(0).normal(0, 1e-9, framed.shape)
    automatic = study(tmp_path, framed, image_shape="16x20")
    assert automatic.data["scaling"] == "none"
    unscaled = study(tmp_path, framed, image_shape="16x20", scale="none")
    np.testing.assert_array_equal(arrays_of(automatic)["margins"], arrays_of(unscaled)["margins"])
    for table in X, sparse.csr_array(X), 255 - 8 * X:
        found = arrays_of(study(tmp_path, table, scale="standard", image_shape=(8, 8)))["margins"]
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_missing_pixels_are_filled_if_asked(tmp_path):
    holed = X.copy()
    holed[::3, 27] = np.nan
    results = study(tmp_path, holed, ["svm-invariant"], impute=True)
    assert results.methods["svm-invariant"].selected_errors[0] < 15


@pytest.mark.parametrize("columns", [30, 25])
def test_a_table_that_is_not_images_is_refused_before_any_fit(columns, tmp_path):
    table, y = load_breast_cancer(return_X_y=True)
    with pytest.raises(InputError, match=r"needs rows that are grey images.*image_shape"):
        run_study(table[:, :columns], y, methods="svm,svm-invariant", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_bad_value_in_the_grid_is_refused_before_any_fit(tmp_path):
    with pytest.raises(InputError, match=r"svm-invariant \(.*C=-1\): C must be"):
        study(tmp_path / "out", methods={"svm-invariant": {"C": [-1]}})
    assert not (tmp_path / "out").exists()


def test_train_and_predict_on_oblong_images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    oblong = np.pad(X.reshape(-1, 8, 8), ((0, 0), (0, 0), (1, 2))).reshape(80, -1)
    np.savez("d.npz", X=oblong, y=Y)
    train = "train d.npz --out m --method svm-invariant --grid gamma=4 --scale standard"
    with pytest.raises(InputError, match="--image-shape"):
        CliRunner().invoke(app, train.split(), catch_exceptions=False)
    assert CliRunner().invoke(app, [*train.split(), "--image-shape", "8x11"]).exit_code == 0
    expected = plain_model((8, 11), C=3, gamma=4).fit(oblong, Y)
    found = load_model("m").decision_function(oblong)
    np.testing.assert_array_equal(found, expected.decision_function(oblong))
    printed = CliRunner().invoke(app, ["predict", "m", "d.npz"]).stdout
    assert printed.split() == list(map(str, expected.predict(oblong)))


def test_the_report_defines_the_method_and_the_svm_inside_it(tmp_path):
    study(tmp_path, methods=["svm-invariant"])
    write_report(tmp_path)
    text = " ".join(re.sub("<[^>]*>", "", (tmp_path / "report.html").read_text("utf-8")).split())
    for phrase in (
        "image of 8 lines of 8 pixels",
        "Virtual support vectors.",
        "sequential minimal optimisation",
        "One-vs-one has a machine",
        "C = 3, ε = 0.001, G = 6, s = 1, θ = 10, r = 1",
    ):
        assert phrase in text
