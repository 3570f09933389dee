from typer.testing import CliRunner

from dualform.cli.main import app

SMALL = ["--methods", "knn", "--grid", "k=1", "--runs", "1", "--folds", "2", "--per-class", "6"]


def invoke(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.output


def test_a_study_ends_in_a_report_that_can_be_written_again(tmp_path):
    invoke("study", *SMALL, "--out", tmp_path, "--no-report")
    assert not list(tmp_path.glob("report.*"))
    assert "report.pdf" in invoke("study", *SMALL, "--out", tmp_path)
    first = {path: path.read_bytes() for path in tmp_path.glob("report.*")}
    assert len(first) == 2
    for path in first:
        path.unlink()
    invoke("report", tmp_path)
    assert first == {path: path.read_bytes() for path in first}


def test_a_failed_report_leaves_the_results_and_says_how_to_retry(run_dualform, tmp_path):
    invoke("study", *SMALL, "--out", tmp_path / "my out", "--no-report")
    (obstacle := tmp_path / "my out" / "figures").write_text("A file where a folder must go.")
    done = run_dualform("study", *SMALL, "--out", "my out")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "results are safe" in done.stderr and "dualform report 'my out'" in done.stderr
    assert (tmp_path / "my out" / "summary.json").is_file()
    obstacle.unlink()
    invoke("report", tmp_path / "my out")
    assert (tmp_path / "my out" / "report.pdf").is_file()


def test_a_complexity_folder_gets_its_own_report(tmp_path):
    options = ["--learners", "least-squares", "--dims", "2,3", "--no-report"]
    invoke("complexity", *options, "--out", tmp_path)
    invoke("report", tmp_path)
    assert "How many examples" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_missing_folder_gets_one_line(run_dualform):
    done = run_dualform("report", "absent")
    assert done.returncode == 1
    assert done.stderr.startswith("Error: absent does not exist") and done.stderr.count("\n") == 1
