"""A table of measurements in mixed units, from the file to a study's numbers."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from dualform import run_study

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")

CANCER = load_breast_cancer(as_frame=True)
FRAME = CANCER.data.assign(finding=CANCER.target_names[CANCER.target])


def svm_study(frame, folder, **options):
    frame.to_csv(folder / "t.csv", index=False)
    return run_study(folder / "t.csv", label="finding", methods="svm", **options).summary[
        "methods"
    ]["svm"]


def test_the_default_study_needs_no_preparation(tmp_path):
    assert svm_study(FRAME, tmp_path)["selected"]["test_error"]["mean"] < 3.5


def test_test_rows_change_no_model(tmp_path):
    frame = FRAME.assign(ward=np.resize(list("abc"), len(FRAME)))
    frame = frame[["ward", *FRAME.columns]]
    frame.iloc[::7, 1] = np.nan
    train, test = frame[::2], frame[1::2].copy()
    seen, changed = [], []
    for folder in (tmp_path / "plain", tmp_path / "changed"):
        test.to_csv(tmp_path / "test.csv", index=False)
        study = svm_study(train, tmp_path, test=tmp_path / "test.csv", impute=True, out=folder)
        with np.load(folder / "predictions/svm.npz") as saved:
            same, other = np.split(saved["final"], [len(train) + 100], axis=2)
            counts = saved["fit_support"], saved["fit_iterations"]
            margins = saved["margins"][:, : len(train)]
            seen.append((study["selected"]["params"], counts, margins, same))
        changed.append(other)
        test.iloc[100:, 1:-1] *= 1000
        test.iloc[100:, 0] = "z"
    np.testing.assert_equal(*seen)
    assert (changed[0] != changed[1]).any()
