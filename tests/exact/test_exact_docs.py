import doctest
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from dualform.cli.explain import app

DOCS = Path(__file__).parents[2] / "docs"
pytestmark = pytest.mark.parametrize("page", ["theory/tutorial.md", "reference/explain.md"])


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return "\n".join(re.findall(f"```{language}\n(.*?)```", text, re.DOTALL))


def test_python_examples(page):
    examples = doctest.DocTestParser().get_doctest(blocks(page, "pycon"), {}, page, page, 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert result.attempted and not result.failed


def test_commands_print_the_lines_that_are_quoted(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sessions = re.split(r"^\$ dualform explain ", blocks(page, "console"), flags=re.MULTILINE)[1:]
    assert sessions
    for session in sessions:
        command, *quoted = session.splitlines()
        result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == 0, command
        rest = " ".join(result.stdout.split())
        for line in (" ".join(line.split()) for line in quoted if line.strip() not in ("", "…")):
            assert line in rest, command
            rest = rest.partition(line)[2]
