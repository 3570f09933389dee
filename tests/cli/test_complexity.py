import json

import pytest


def test_a_run_its_report_and_a_second_run(run_dualform, tmp_path):
    arguments = "complexity", "--learners", "winnow,1-NN", "--dims", "3,1000"
    done = run_dualform(*arguments)
    assert (done.returncode, done.stderr) == (0, "")
    folder = tmp_path / "dualform-complexity"
    saved = (folder / "summary.json").read_bytes()
    summary = json.loads(saved)
    assert summary["format"] == 1
    exact, simulated = summary["learners"]["winnow"]
    assert [exact[key] for key in ("n", "m", "low", "high", "exact")] == [3, 10, 10, 10, True]
    assert simulated["m"] == pytest.approx(47, abs=1)
    assert not simulated["exact"]
    assert len(str(summary["learners"]["1nn"][1]["m"])) == 162
    assert "report.html" in done.stdout
    assert (folder / "report.pdf").is_file()

    refused = run_dualform(*arguments, "--seed", 1)
    assert refused.returncode == 1
    assert "--force" in refused.stderr
    assert (folder / "summary.json").read_bytes() == saved

    options = "--learners", "1nn", "--dims", 5, "--majority", 3, "--target", "20%"
    assert run_dualform("complexity", *options, "--no-report", "--force").returncode == 0
    settings = json.loads((folder / "summary.json").read_bytes())["settings"]
    assert (settings["k"], settings["target"]) == (3, 0.2)
    assert not (folder / "report.pdf").exists()


def test_a_hopeless_request_is_refused_with_its_cost(run_dualform, tmp_path):
    done = run_dualform("complexity", "--learners", "least-squares", "--dims", 50_000)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: This request would take about")
    assert not any(tmp_path.iterdir())
