"""Whole reports, from folders on disk."""

import html
import json
import re
import shutil
import statistics
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest
from reference.prose import repeated_sentences
from reference.reports import page, table, words
from sklearn.datasets import load_digits, make_blobs

from dualform import SVC, run_study, write_report
from dualform.errors import InputError
from dualform.study.folder import locked

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")

LABELS = ["<b>x</b>", "#(1+1)", "$5_a", "=1+1"]
FILE_NAME = "#(1+1) $5_a & =1+1.csv"
OWN = "<b>x</b> $a$"
DISCUSSIONS = [
    "Parameters that were not cross-validated",
    "One-vs-rest against one-vs-one",
    "The Gaussian against the polynomial kernel",
    "Error, complexity and time compared",
    "The perceptron’s sum",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Noisy images with awkward labels, in a file that is gone before the report is written."""
    root, (X, y) = tmp_path_factory.mktemp("study"), load_digits(n_class=4, return_X_y=True)
    y[::9] = (y[::9] + 1) % 4
    frame = pandas.DataFrame(X[:160]).add_prefix("x").assign(label=np.array(LABELS)[y[:160]])
    frame.to_csv(root / FILE_NAME, index=False)
    degrees = {"degree": [1, 3]}
    methods = {"perceptron-poly": degrees, "perceptron-ovo": degrees, "perceptron-gaussian": None}
    options = {"out": root / "out", "runs": 3, "folds": 2, "image_shape": (8, 8)}
    run_study(root / FILE_NAME, methods=methods | {OWN: SVC()}, **options)
    (root / FILE_NAME).unlink()
    assert write_report(str(root / "out")) == [root / "out/report.html", root / "out/report.pdf"]
    return root / "out"


@pytest.fixture
def two_methods(tmp_path):
    X, y = make_blobs(200, centers=2, cluster_std=0.9, random_state=0)
    methods = {"good": SVC(), "poor": SVC(gamma=1e5)}
    run_study(X, y, methods=methods, runs=5, folds=2, out=tmp_path)
    return tmp_path


def test_the_page_is_whole_and_needs_no_other_file(folder):
    text = words(folder)
    for heading in [*DISCUSSIONS, "Contents", "Protocol", "Confusions", "The hardest rows"]:
        assert heading in text
    assert "<math" in page(folder) and "corrected resampled t-test" in text
    addresses = re.findall(r'(?:src|href)="([^"]*)"', page(folder))
    assert addresses and all(address.startswith(("#", "data:")) for address in addresses)
    assert not re.search(r"\b(nan|inf)\b", text)


def test_the_report_has_the_shape_of_a_paper_and_says_each_thing_once(folder):
    headings = re.findall(r"<h2[^>]*>(?:\w )?(.*?)</h2>", page(folder))
    assert headings[1] == "Introduction" and headings[8:10] == ["Conclusion", "References"]
    assert "Nadeau, C., Bengio, Y., 2003" in words(folder) and "DeLong" not in words(folder)
    assert not repeated_sentences(folder / "report.html")
    assert words(folder).count("get equal shares of their time") <= 1


def test_the_polynomial_perceptron_stands_in_the_main_text(folder):
    best = table(folder, "ranking")[0]["Method"]
    assert {row["Method"] for row in table(folder, "hardest")} == {best, "perceptron-poly"}
    assert (folder / "figures" / "confused-perceptron-poly.svg").exists()


def test_the_chosen_width_is_given_with_its_logarithm(folder):
    methods = json.loads((folder / "summary.json").read_bytes())["methods"]
    widths = [params["gamma"] for params in methods["perceptron-gaussian"]["selected"]["params"]]
    (chosen,) = (r["Chosen"] for r in table(folder, "choices") if "gaussian" in r["Method"])
    shown = [float(part) for part in re.findall(r"-?\d+\.\d+", chosen.replace("−", "-"))]
    expected = [
        f(v) for v in (widths, np.log2(widths)) for f in (statistics.mean, statistics.stdev)
    ]
    assert shown == pytest.approx(expected, rel=0.02)


def test_two_methods_that_are_one_on_two_classes_are_reported_once(tmp_path):
    methods = {name: {"degree": 1} for name in ("perceptron-poly", "perceptron-ovo")}
    X, y = make_blobs(60, centers=2, cluster_std=2, random_state=0)
    run_study(X, y, methods=methods, runs=2, folds=2, out=tmp_path)
    write_report(tmp_path)
    assert words(tmp_path).count("perceptron-ovo") == 1
    assert "With two classes, perceptron-ovo is the same method as" in words(tmp_path)


def test_the_tables_hold_the_figures_of_the_summary(folder):
    summary = json.loads((folder / "summary.json").read_bytes())["methods"]
    ranking = table(folder, "ranking")
    errors = [float(row["Test error (%) mean"]) for row in ranking]
    assert errors == pytest.approx(
        [summary[r["Method"]]["selected"]["test_error"]["mean"] for r in ranking]
    )
    assert errors == pytest.approx(sorted(errors))
    assert f"{errors[0]:.2f}" in words(folder).partition("Table 1")[0]
    own = summary["perceptron-ovo"]
    for row, cell in zip(table(folder, "grid-perceptron-ovo"), own["grid"], strict=True):
        assert float(row["Training (%) mean"]) == pytest.approx(cell["train_error"]["mean"])
        assert float(row["Test (%) std"]) == pytest.approx(cell["test_error"]["std"])
    hardest = table(folder, "hardest-perceptron-ovo")
    assert [int(row["Row"]) for row in hardest] == [row["row"] for row in own["hardest"]]


def test_users_text_stays_text(folder):
    assert all(name in words(folder) for name in [*LABELS, FILE_NAME, OWN])
    assert "<b>" not in page(folder)
    for figure in ("samples", "confusion-perceptron-poly"):
        drawn = ElementTree.parse(folder / "figures" / f"{figure}.svg").iterfind(".//{*}text")
        assert set(LABELS) <= {element.text for element in drawn}
    assert {row["Class"] for row in table(folder, "classes")} == {*LABELS[:3], "'=1+1"}
    latex = (folder / "tables" / "classes.tex").read_text(encoding="utf-8")
    assert all(part in latex for part in (r"\#(1+1)", r"\$5\_a", r"\textless{}b\textgreater{}x"))


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_users_text_stays_text_in_the_pdf(folder):
    text = subprocess.check_output(["pdftotext", folder / "report.pdf", "-"], encoding="utf-8")
    assert all(name in text for name in [*LABELS, FILE_NAME, OWN])


def test_swapping_the_saved_predictions_swaps_the_winner(two_methods):
    write_report(two_methods)
    assert "good wins" in words(two_methods)
    good, poor, spare = (two_methods / f"predictions/{name}.npz" for name in ("good", "poor", "x"))
    for source, target in ((good, spare), (poor, good), (spare, poor)):
        source.rename(target)
    write_report(two_methods)
    assert "poor wins" in words(two_methods) and "good wins" not in words(two_methods)


def test_what_no_longer_applies_is_removed_and_the_users_files_stay(two_methods):
    write_report(two_methods)
    stale = [two_methods / name for name in ("tables/tests.tex", "figures/confusion-poor.pdf")]
    assert all(path.exists() for path in stale)
    (mine := two_methods / "figures" / "mine.pdf").write_text("mine")
    (two_methods / "predictions" / "poor.npz").unlink()
    write_report(two_methods)
    assert mine.exists() and not any(path.exists() for path in stale)
    assert "This report leaves out poor." in words(two_methods)


def test_what_each_fit_tunes_is_not_called_fixed(tmp_path):
    X, y = make_blobs(60, centers=2, random_state=0)
    run_study(X, y, methods={"svm-local": {"C": 2}}, runs=1, folds=2, out=tmp_path)
    write_report(tmp_path)
    (row,) = table(tmp_path, "fixed")
    assert "γ" in row["Cross-validated"] and "inside each fit" in row["Cross-validated"]
    assert "C\xa0=\xa02" in row["Fixed"] and "tuned" not in row["Fixed"]


def test_one_run_of_one_method_leaves_out_what_does_not_apply(tmp_path):
    X, y = make_blobs(60, centers=2, cluster_std=3, random_state=0)
    run_study(X * [1, 1000], y, methods="knn", runs=1, folds=2, stratify=True, out=tmp_path)
    write_report(tmp_path)
    text = words(tmp_path)
    for absent in [*DISCUSSIONS[1:], "±", "Testing differences", "Appendix", "pilot", "image"]:
        assert absent not in text
    for present in ("exact 95% interval", "are stratified", "was standardised", "fitted anew"):
        assert present in text


def test_a_fixed_test_set_with_groups_and_an_unseen_class(tmp_path):
    X, y = make_blobs(120, centers=4, cluster_std=2, random_state=0)
    known = y[:90] < 3
    data = {"y": y[:90][known], "groups": np.arange(known.sum()) // 4, "test": (X[90:], y[90:])}
    run_study(X[:90][known], **data, methods={"a": SVC(), "b": SVC(C=9)}, folds=2, out=tmp_path)
    write_report(tmp_path)
    text = words(tmp_path)
    for present in ("split is fixed", "McNemar", "not cover another training", "by whole groups"):
        assert present in text
    assert "Only the test set holds “3”" in text and "resampled t-test" not in text


def test_a_kernel_matrix_of_many_classes(tmp_path):
    X, y = make_blobs(240, centers=40, random_state=0)
    options = {"runs": 1, "folds": 2, "stratify": True, "out": tmp_path}
    run_study(X @ X.T, y, methods={"a": SVC(kernel="precomputed")}, **options)
    write_report(tmp_path)
    assert "Only the 20 classes" in words(tmp_path) and "neighbours" not in words(tmp_path)


def test_a_folder_of_format_1_gets_a_report(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/study-format-1", tmp_path / "old")
    page, _ = write_report(tmp_path / "old")
    assert "saved no distances" in words(page.parent) and not repeated_sentences(page)


def test_bad_folders_get_a_message(two_methods):
    (empty := two_methods / "empty").mkdir()
    cases = {"absent": "does not exist", "study.json": "is a file", "empty": "holds no results"}
    for name, message in cases.items():
        with pytest.raises(InputError, match=message):
            write_report(two_methods / name)
    assert not (two_methods / "absent").exists() and not any(empty.iterdir())
    with locked(two_methods), pytest.raises(InputError, match="Another process"):
        write_report(two_methods)
    (two_methods / "predictions" / "good.npz").write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        write_report(two_methods)


def test_a_result_shows_as_a_table_and_converts_to_a_frame():
    result = run_study(*make_blobs(60, random_state=0), methods={OWN: SVC()}, runs=2, folds=2)
    assert "<table" in result._repr_html_() and html.escape(OWN) in result._repr_html_()
    error = result.summary["methods"][OWN]["selected"]["test_error"]["mean"]
    assert result.to_frame().set_index("method").loc[OWN, "test_error_mean"] == error
    with pytest.raises(InputError, match="out folder"):
        write_report(result.folder)


@pytest.mark.parametrize(
    ("metric", "runs", "test"), [("auc", 1, "DeLong test"), ("f1", 3, "corrected resampled")]
)
def test_every_conclusion_is_in_the_studys_metric(metric, runs, test, tmp_path):
    X, y = make_blobs([90, 30], cluster_std=2, random_state=0)
    methods = {"logistic": {"C": 1}, "svm": {"gamma": [3e3, 1e4, 1e5]}}
    options = {"runs": runs, "folds": 2, "stratify": True, "out": tmp_path}
    result = run_study(X, y, methods=methods, metric=metric, **options)
    write_report(tmp_path)
    text, title = words(tmp_path), metric.upper()
    best = result.summary["methods"]["logistic"]["selected"]["scores"][metric]["mean"]
    assert re.search(
        rf"logistic (wins, with a|has the highest) test {title}(,| of) {best:.3f}", text
    )
    assert "logistic is scikit-learn’s, and here it does better than every kernel method" in text
    assert f"highest validation {title} is chosen" in text and test in text and "ROC" in text
    assert not re.search("(lowest|validation|training) (test )?error", text)
    assert not repeated_sentences(tmp_path / "report.html")
    assert ("Always predicting “1” has an F1 of 0.400" in text) == (metric == "f1")
    frame = table(tmp_path, "precision-logistic")
    missed = result.summary["methods"]["logistic"]["confusion"]["mean"][1][0]
    assert float(frame[1]["Recall (%)"]) == pytest.approx(100 - missed)
