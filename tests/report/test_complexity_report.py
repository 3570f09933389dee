import hashlib
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest
from reference.prose import repeated_sentences

from dualform.complexity import load_complexity
from dualform.complexity.points import Point
from dualform.complexity.results import ComplexityResult
from dualform.complexity.theory import neighbour_base
from dualform.errors import InputError
from dualform.ownership import replace_report
from dualform.report.complexity import sentences, write_report
from dualform.report.complexity.agreement import fitted_base
from dualform.report.complexity.series import all_series

ROOT = Path(__file__).parents[2]
FIXTURE = ROOT / "tests/complexity/format-1"


def page_text(path):
    return " ".join(re.sub("<[^>]*>", "", path.read_text(encoding="utf-8")).split())


def test_the_report_of_a_stored_run(tmp_path):
    shutil.copy(FIXTURE / "summary.json", tmp_path)
    html, pdf = write_report(tmp_path)
    assert pdf.read_bytes().startswith(b"%PDF")
    text = page_text(html)
    for part in "8,805", "1.10 × 10¹⁷", "Theorem 1.", "Theorem 2.", "Θ(log n)", "b ≈ 1.445":
        assert part in text
    assert "Winnow is clearly ahead from n = 50 to 100" in text
    assert "fitted base of 1-NN, 1.4" in text and "closes most of the gap" in text
    assert "logarithmic for Winnow; linear for Perceptron and Least squares; expon" in text
    assert "majority" not in text and not repeated_sentences(html)
    figures = {path.stem.removeprefix("complexity-") for path in tmp_path.glob("figures/*.svg")}
    assert figures == {
        *("all", "perceptron", "winnow", "least-squares", "1nn", "1nn-simulated"),
        *("curves", "mistakes", "formula", "exponential", "bounds"),
    }

    # Without the report's list of its files, each of them could be the user's.
    (tmp_path / ".report-files").unlink()
    paths = sorted([html, pdf, *tmp_path.glob("*/*")], key=str)
    with pytest.raises(InputError, match=re.escape(paths[0].name)):
        write_report(tmp_path)
    files = {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in paths}
    for path in paths:  # Compiling the report again for each would take minutes.
        with pytest.raises(InputError, match=re.escape(path.name)):
            replace_report(tmp_path, files, False)
        path.unlink()


def test_users_names_stay_text_and_unfinished_points_say_so(tmp_path):
    name = "#panic() <b>*mine*</b> $x"
    settings = replace(
        load_complexity(FIXTURE)._settings, problem=name, k=None, classifiers={name: name}
    )
    unreached = Point(5, None, 101, None, False, "simulation", 32, "examples")
    learners = {
        name: [Point(2, 7, 6, 8, False, "simulation", 32), unreached],
        "winnow": [
            replace(unreached, n=2),
            Point(5, None, 1, None, False, "simulation", None, "time"),
        ],
    }
    ComplexityResult(learners, settings, {}).save(tmp_path)
    html, _ = write_report(tmp_path)
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(html.read_text(encoding="utf-8"))
    assert "table" in tags
    assert "b" not in tags
    text = page_text(html)
    for part in "#panic()", "*mine*", "≥ 101", "not run", "ran out of time", "none was fitted":
        assert part in text
    assert "Theorem" not in text


def test_a_majority_gets_its_own_proofs(tmp_path):
    result = load_complexity(FIXTURE)
    settings = replace(result._settings, k=3)
    ComplexityResult({"perceptron": result.learners["perceptron"]}, settings, {}).save(tmp_path)
    text = page_text(write_report(tmp_path)[0])
    assert "A majority of k coordinates" in text and "fitted base" not in text


@pytest.mark.parametrize(("power", "closer"), [(0.5, True), (3, False)])
def test_the_fitted_base_is_put_down_to_the_root_only_if_that_explains_it(power, closer):
    sizes = {n: round(100 * n**power * neighbour_base(0.1) ** n) for n in range(5, 60)}
    points = [Point(n, m, m, m, True, "formula", None) for n, m in sizes.items()]
    (series,) = all_series(replace(load_complexity(FIXTURE), learners={"1nn": points}))
    found = fitted_base(series, 0.1)
    assert (found["side"], found["closer"]) == ("above", closer)
    assert (found["corrected"] == "1.445") == closer


@pytest.mark.parametrize(("low", "words"), [(12, "do not separate"), (13, "ahead from n = 1 to 2")])
def test_a_leader_is_named_only_if_the_intervals_are_apart(low, words):
    def points(m, low, high):
        return [Point(n, m, low, high, False, "simulation", 32) for n in (1, 2)]

    learners = {"a": points(14, low, 15), "b": points(11, 10, 12)}
    result = replace(load_complexity(FIXTURE), learners=learners)
    assert words in sentences.comparison(all_series(result))


def test_the_docs_hold_the_present_proofs():
    files = (ROOT / f"src/dualform/report/complexity/{name}.typ" for name in ("proofs", "majority"))
    source = "\n".join(path.read_text(encoding="utf-8") for path in files)
    page = (ROOT / "docs/theory/complexity-proofs.md").read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode()).hexdigest()[:16]
    assert digest in page, "run python scripts/proofs_page.py"
