"""No file of the user's is removed, and none is replaced unless it was named and forced."""

import shutil

import pytest
from reference.release import FIRST

from dualform import load_study, run_study, write_report
from dualform.report.document import Document

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")


def study(out, methods="knn", **options):
    return run_study(methods=methods, runs=1, folds=2, per_class=5, out=out, **options)


def report(folder, *tables, **options):
    document = Document(folder, **options)
    for name in tables:
        document.table(name, ["a"], [["b"]])
    document.write(b"Text", {})


def plant(folder, *names, text="mine"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return [folder / name for name in names]


def are_untouched(paths):
    return all(path.is_file() and path.read_bytes() == b"mine" for path in paths)


def test_force_names_what_it_replaces_and_removes_nothing_else(tmp_path):
    needed = plant(tmp_path, "summary.json", "csv/grid.csv")
    others = plant(tmp_path, "report.pdf", "units/knn/my-1-2.npz", f"run/.{'a' * 32}.partial")
    with pytest.raises(ValueError, match=r"grid\.csv.*summary\.json.*report\.pdf.*force=True"):
        study(tmp_path)
    assert are_untouched(needed + others)
    with pytest.warns(UserWarning, match=r"Replacing \S*grid\.csv and \S*summary\.json,"):
        study(tmp_path, force=True)
    study(tmp_path)
    study(tmp_path, force=True)
    assert are_untouched(others)


def test_a_new_method_does_not_take_the_users_file(tmp_path):
    study(tmp_path)
    mine = plant(tmp_path, "csv/confusion-ridge.csv")
    with pytest.raises(ValueError, match=r"confusion-ridge\.csv"):
        study(tmp_path, "ridge")
    study(tmp_path, force=True)
    assert are_untouched(mine)


def test_a_strangers_manifest_vouches_for_nothing(tmp_path):
    mine = plant(tmp_path, "rows.npz", "predictions/svm.npz")
    plant(tmp_path, "study.json", text='{"format": 1, "methods": {"svm": 1}}')
    with pytest.raises(ValueError, match="damaged"):
        study(tmp_path)
    assert are_untouched(mine)
    with pytest.warns(UserWarning, match=r"rows\.npz and \S*study\.json"):
        study(tmp_path, force=True)
    assert are_untouched(mine[1:])


def test_a_folder_in_the_way_is_refused_before_anything_is_removed(tmp_path):
    before = study(tmp_path).summary
    plant(tmp_path, "csv/confusion-ridge.csv/notes.txt")
    with pytest.raises(ValueError, match="is a folder"):
        study(tmp_path, "ridge", force=True)
    assert load_study(tmp_path).summary == before


def test_a_report_replaces_the_users_file_only_by_force(tmp_path):
    study(tmp_path)
    mine = plant(tmp_path, "report.pdf")
    with pytest.raises(ValueError, match=r"report\.pdf.*force=True"):
        write_report(tmp_path)
    assert are_untouched(mine)
    assert not (tmp_path / "report.html").exists()
    with pytest.warns(UserWarning, match=r"report\.pdf"):
        write_report(tmp_path, force=True)
    assert mine[0].read_bytes().startswith(b"%PDF")


def test_an_edited_file_is_the_users(tmp_path):
    report(tmp_path, "edited", "stale")
    mine = plant(tmp_path, "tables/edited.tex")
    with pytest.raises(ValueError, match=r"edited\.tex"):
        report(tmp_path, "edited")
    report(tmp_path)
    assert list(tmp_path.glob("tables/*")) == mine


def test_a_report_that_was_cut_short_is_still_known(tmp_path, monkeypatch):
    report(tmp_path, "old")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("dualform.ownership.write_bytes", lambda *_: 1 / 0)
        Document(tmp_path).write(b"Other text", {})
    report(tmp_path)
    assert not list(tmp_path.glob("tables/*"))


@pytest.mark.filterwarnings("error:Replacing")
def test_a_folder_of_the_first_release_is_replaced_whole(tmp_path):
    out = shutil.copytree(FIRST / "half-finished", tmp_path / "study")
    plant(out, "summary.json", "report.html", "figures/errors.svg", text="old")
    plant(out, ".report-files", text="# format 1\nreport.html\nfigures/errors.svg\n../a.csv\n")
    mine = plant(out, "report.pdf", "../a.csv")
    study(out, force=True)
    assert are_untouched(mine)
    assert [path.name for path in out.glob("*/**/*.[ns][pv][zg]")] == ["knn.npz"]
    assert not (out / "report.html").exists()
