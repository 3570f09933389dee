"""What users stored with a release opens whole. The releases' own code wrote the fixtures."""

import json
import pickle
import shutil

import numpy as np
import pytest
from reference.release import FIRST, SECOND
from scipy import sparse

from dualform import InputError, compare, load_model, load_study, run_study, write_report
from dualform.selection.runner import LocalRunner

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")
RELEASES = pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda path: path.name)
PERCEPTRONS = [f"perceptron-{kind}" for kind in ("poly", "gaussian", "ovo", "averaged")]


def unpickled(path):
    return pickle.loads(path.read_bytes())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*") if path.name != ".lock"}


def assert_answers_as_released(model, release, name):
    expected, rows = json.loads((release / "expected.json").read_text())[name], release / "new.csv"
    assert model.predict(rows).tolist() == expected["labels"]
    np.testing.assert_allclose(model.decision_function(rows), expected["scores"], 1e-8, 1e-10)
    if "probabilities" in expected:  # As calibrated, before that release levelled them.
        np.testing.assert_allclose(model.predict_proba(rows), expected["probabilities"], 1e-6, 1e-9)


@pytest.mark.parametrize(
    "path",
    [*FIRST.glob("*.model"), *SECOND.glob("*.model")],
    ids=lambda p: f"{p.parent.name}/{p.stem}",
)
def test_a_trained_model_answers_the_same_and_can_be_saved_again(path, tmp_path):
    assert_answers_as_released(model := load_model(path), path.parent, path.stem)
    model.save(tmp_path / "again")
    assert_answers_as_released(load_model(tmp_path / "again"), path.parent, path.stem)


@RELEASES
def test_a_pickled_model_answers_the_same(release):
    for name, model in unpickled(release / "models.pickle").items():
        assert_answers_as_released(model, release, name)
        assert_answers_as_released(pickle.loads(pickle.dumps(model)), release, name)


@pytest.mark.parametrize("again", [False, True], ids=["as released", "pickled again"])
def test_the_first_releases_pickled_estimators_are_whole(again):
    pickled = unpickled(FIRST / "estimators.pickle")
    for name, saved in (pickle.loads(pickle.dumps(pickled)) if again else pickled).items():
        model = saved["model"]
        for attribute, value in saved["attributes"].items():
            both = getattr(model, attribute), value
            np.testing.assert_array_equal(*(x.toarray() if sparse.issparse(x) else x for x in both))
        if name == "unfitted":
            assert model.C == 3 and model.fit([[0], [1]], [0, 1]).predict([[2]]) == [1]
            continue
        queries = saved["queries"]
        queries = FIRST.parents[1] / "models" / queries if isinstance(queries, str) else queries
        np.testing.assert_allclose(model.decision_function(queries), saved["scores"], 1e-9, 1e-12)


def test_the_second_releases_pickled_estimators_answer_the_same():
    for name, saved in unpickled(SECOND / "estimators.pickle").items():
        answers = getattr(saved["model"], saved["method"])(saved["queries"])
        np.testing.assert_allclose(answers, saved["answers"], 1e-8, 1e-10, err_msg=name)
        assert repr(saved["model"])


def test_a_pickled_stream_goes_on():
    saved = unpickled(FIRST / "estimators.pickle")["perceptron"]
    model = saved["model"].partial_fit(saved["queries"], np.arange(8) % 3)
    expected = saved["scores after partial_fit"]
    np.testing.assert_allclose(model.decision_function(saved["queries"]), expected, 1e-9, 1e-12)


def test_a_comparison_of_format_2_has_its_figures_and_its_report(tmp_path):
    out = shutil.copytree(SECOND / "compare", tmp_path / "out")
    released, found = json.loads((out / "summary.json").read_text()), load_study(out).summary
    for method in found["methods"].values():
        assert 0 < method["selected"]["scores"].pop("log-loss")["mean"] < 1
    assert found == released
    assert "learned" in write_report(out)[0].read_text("utf-8")


@RELEASES
def test_an_unfinished_study_resumes_to_the_releases_result(release, tmp_path, monkeypatch):
    out, computed, run = (
        shutil.copytree(release / "unfinished", tmp_path / "out"),
        [],
        LocalRunner.run,
    )
    monkeypatch.setattr(LocalRunner, "run", lambda *a: (computed.extend(a[1]), run(*a)))
    methods = {"knn": None, "ridge": {"gamma": [0.25, 1]}}
    summary = run_study(release / "plain.csv", methods=methods, runs=2, folds=3, out=out).summary
    errors = {name: each["selected"]["test_errors"] for name, each in summary["methods"].items()}
    assert errors == json.loads((release / "plain-summary.json").read_text())
    assert len(computed) == 6 - 3


def test_finished_methods_of_a_half_finished_study_open_and_get_company(tmp_path):
    out = shutil.copytree(FIRST / "half-finished", tmp_path / "out")
    before = load_study(out).summary["methods"]
    after = run_study(
        FIRST / "trees.csv", label="kind", methods="logistic", runs=2, folds=3, out=out
    )
    assert (
        list(after.summary["methods"])
        == [*before, "logistic"]
        == ["knn", "perceptron-ovo", "logistic"]
    )
    assert after.summary["methods"]["knn"]["grid"] == before["knn"]["grid"]
    assert "perceptron-ovo" in write_report(out)[0].read_text("utf-8")


def test_a_study_that_would_now_end_otherwise_says_why_and_is_left_alone(tmp_path):
    first = shutil.copytree(FIRST / "half-finished", tmp_path / "first")
    second, before = shutil.copytree(SECOND / "compare", tmp_path / "second"), contents(tmp_path)
    with pytest.raises(InputError, match="perceptron-poly has another grid or other parameters"):
        run_study(
            FIRST / "trees.csv", label="kind", methods=PERCEPTRONS, runs=2, folds=3, out=first
        )
    with pytest.raises(InputError, match="turned into numbers in another way"):
        compare(SECOND / "two.csv", methods="knn", runs=2, out=second)
    assert contents(tmp_path) == before
