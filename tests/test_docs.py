"""The manual's commands and Python run, and print the words that it shows.

A figure's last digits depend on the processor, so the numbers in a command's output are not
compared. `DUALFORM_REFRESH=1 pytest tests/test_docs.py` writes the present ones into the pages.
"""

import doctest
import os
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from dualform.cli.main import app

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")

ROOT = Path(__file__).parents[1]
PAGES = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))
# These follow one table from page to page, so they run in one folder.
CUSTOMERS = ("README.md", "docs/guide/compare.md", "docs/guide/models.md")
OTHERS = [page for page in PAGES if page.startswith("docs/guide/") and page not in CUSTOMERS]

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)
NUMBER = re.compile(r"[−-]?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?:e[+-]\d+)?")
# .ci/run does what these do. `dualform compile` would take minutes, and has tests of its own.
SETTING_UP = re.compile(r"python3 -m venv|pip install|pytest|dualform compile")
LONG = re.compile(r"usps(?!.*--per-class)")
REDUCED = ["--per-class", "10", "--runs", "2", "--folds", "2", "--no-report", "--force"]


class Reader:
    """Follows pages as a user would. A command that was given before is not run again."""

    def __init__(self, request):
        self._request, self._printed = request, {}

    def follow(self, page):
        text, names = (ROOT / page).read_text("utf-8"), {}
        refreshed = BLOCK.sub(lambda block: self._run(page, *block.groups(), names), text)
        if os.environ.get("DUALFORM_REFRESH"):
            (ROOT / page).write_text(refreshed, "utf-8")

    def _run(self, page, language, code, names):
        if language == "python":
            exec(compile(code, page, "exec"), names)
        elif language == "pycon":
            examples = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
            assert not runner.run(examples, clear_globs=False).failed
            names.update(examples.globs)
        elif language == "sh":
            for command in code.splitlines():
                self._output(command)
        elif language == "console":
            code = "".join(map(self._session, re.split(r"^(?=\$ )", code, flags=re.M)[1:]))
        else:
            assert language == "text", f"{page}: nothing runs a block of {language}"
        return f"```{language}\n{code}```"

    def _session(self, session):
        """A command and the lines that are shown of its output, with today's numbers."""
        command, *shown = session.splitlines()
        printed, place, lines = self._output(command.removeprefix("$ ")), 0, [command]
        for line in shown:
            if not line.strip(" …─"):
                lines.append(line)
                continue
            words = NUMBER.split(" ".join(line.strip(" …").split()))
            pattern = re.compile(f"({NUMBER.pattern})".join(map(re.escape, words)))
            found = pattern.search(printed, place) or pattern.search(printed)
            assert found, f"{command}\ndoes not print\n{line}\nbut\n{printed}"
            place, numbers = found.end(), iter(found.groups())
            lines.append(NUMBER.sub(lambda _, numbers=numbers: next(numbers), line))
        return session if LONG.search(command) else "\n".join([*lines, ""])

    def _output(self, command):
        if SETTING_UP.match(command):
            return ""
        program, *words = shlex.split(command.partition(" > ")[0], comments=True)
        assert program == "dualform", command
        if "usps" in command:
            self._request.getfixturevalue("usps_folder")
            words += REDUCED * bool(LONG.search(command))
        if (key := tuple(words)) not in self._printed:
            done = CliRunner(env={"COLUMNS": "100"}).invoke(app, words, catch_exceptions=False)
            assert done.exit_code == 0, f"{command}\n{done.output}"
            self._printed[key] = " ".join(done.output.split())
        return self._printed[key]


@pytest.mark.parametrize("pages", [CUSTOMERS, *zip(OTHERS)], ids=lambda pages: Path(pages[0]).stem)
def test_the_readme_and_the_guide_run(pages, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    pd.read_csv("examples/customers.csv").to_parquet("big.parquet")
    pd.read_csv("examples/new-customers.csv").to_parquet("new.parquet")
    reader = Reader(request)
    for page in pages:
        reader.follow(page)


@pytest.mark.parametrize("page", ["README.md", "CONTRIBUTING.md", *PAGES])
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", (ROOT / page).read_text("utf-8"))
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []
