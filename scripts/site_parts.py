"""A Sphinx extension that makes the API and flag references from the code, and sets formulas.

A page asks for a reference with the comment `<!-- generated: NAME -->`.
"""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import typer
from latex2mathml.converter import convert

from dualform.cli.main import app

# By public module: the classes that its functions return, and that users never construct.
RESULTS = {
    "dualform": (
        "dualform.data.dataset.Dataset",
        "dualform.models.table_model.TableModel",
        "dualform.study.summary.StudyResult",
    ),
    "dualform.kernels": (),
    "dualform.exact": (
        "dualform.exact.perceptron.PerceptronTrace",
        "dualform.exact.svm.HardMarginSVM",
        "dualform.exact.trick.FeatureExplanation",
    ),
    "dualform.complexity": ("dualform.complexity.results.ComplexityResult",),
}


def api() -> Iterator[str]:
    for name, results in RESULTS.items():
        module = import_module(name)
        yield f"## `{name}`\n\n```{{eval-rst}}"
        for public in sorted(module.__all__, key=str.lower):
            is_class = isinstance(thing := getattr(module, public), type)
            yield f".. auto{'class' if is_class else 'function'}:: {name}.{public}"
            yield _methods(thing) if is_class else ""
        for path in results:
            home, _, own = path.rpartition(".")
            yield f".. autoclass:: {path}()"
            yield _methods(getattr(import_module(home), own))
        yield "```\n"


def _methods(kind: type) -> str:
    """The entries of Dualform's own documented methods, and not of scikit-learn's."""
    names = {
        name: None
        for base in kind.__mro__
        if base.__module__.startswith("dualform")
        for name in vars(base)
        if not name.startswith("_") and callable(method := getattr(kind, name, None))
        if method.__doc__ and not _is_scikit_learns(name, method.__doc__, kind)
    }
    return "".join(f"\n   .. automethod:: {name}\n" for name in names)


def _is_scikit_learns(name: str, text: str, kind: type) -> bool:
    """Its docstrings refer to its own site, and it adds methods to every estimator."""
    bases = (base for base in kind.__mro__ if base.__module__.startswith("sklearn"))
    return name.endswith("_request") or any(
        getattr(base, name, None).__doc__ == text for base in bases
    )


def flags(command: Any = None, name: str = "dualform") -> Iterator[str]:
    command = command or typer.main.get_command(app)
    if hasattr(command, "commands"):
        for word, own in command.commands.items():
            yield from flags(own, f"{name} {word}")
        return
    yield f"## `{name}`\n\n{_plain(command.help)}\n"
    if command.params:
        yield "| argument | meaning | default |\n|---|---|---|"
    for each in command.params:
        is_flag = each.param_type_name == "option"
        words = [", ".join(each.opts + each.secondary_opts)] * is_flag
        if not getattr(each, "is_flag", False):
            words.append(each.metavar or each.name.upper())
        yield f"| `{' '.join(words)}` | {_plain(each.help or '')} | {_plain(_default(each))} |"
    yield ""


def _default(parameter: Any) -> str:
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    if parameter.secondary_opts and parameter.default is not None:
        return f"`{(parameter.opts if parameter.default else parameter.secondary_opts)[0]}`"
    return "" if parameter.default is None or parameter.default is False else str(parameter.default)


def _plain(text: str) -> str:
    """Help is plain text, apart from its code spans."""
    return re.sub(r"`[^`]*`|([|<>*_\\])", lambda found: "\\" * bool(found[1]) + found[0], text)


def _with_formulas(page: str) -> str:
    """GitHub's notation becomes MathML, which a browser shows without a script or a network."""

    def mathml(latex: str, display: str) -> str:
        markup = convert(" ".join(re.sub(r"^> ?", "", latex, flags=re.M).split()), display=display)
        # Markdown would read these as its own marks.
        return re.sub(r"[*_|\\\[\]`]", lambda mark: f"&#{ord(mark[0])};", markup)

    page = re.sub(r"``` math\n(.*?)```", lambda found: mathml(found[1], "block"), page, flags=re.S)
    return re.sub(r"\$`(.*?)`\$", lambda found: mathml(found[1], "inline"), page)


def _complete(_: Any, __: str, source: list[str]) -> None:
    parts = {"api": api, "flags": flags}
    page = re.sub(r"<!-- generated: (\w+) -->", lambda at: "\n".join(parts[at[1]]()), source[0])
    source[0] = _with_formulas(page)


def _as_text(*arguments: Any) -> None:
    """In a docstring, |x| is a size and `coef_` a name. reStructuredText would look both up."""
    *_, lines = arguments
    is_code = False
    for place, line in enumerate(lines):
        is_code = line.startswith(">>>") or (is_code and bool(line))
        if not is_code:
            marks = r"`+[^`]*`+|\\.|(\||(?<=[A-Za-z])_\b)"
            lines[place] = re.sub(marks, lambda found: "\\" * bool(found[1]) + found[0], line)


def setup(sphinx: Any) -> dict[str, bool]:
    sphinx.connect("source-read", _complete)
    sphinx.connect("autodoc-process-docstring", _as_text, priority=600)  # After Napoleon.
    return {"parallel_read_safe": True}
