"""Which definitions a study needs, and each method in their terms."""

import math
from itertools import combinations
from typing import Any

from dualform.methods.definitions import typst_sources
from dualform.report.study.context import Study
from dualform.report.study.methods import KERNEL_TITLES, SCHEME_TITLES, ReportedMethod, distinct
from dualform.report.study.wording import value_text
from dualform.selection.candidates import is_number
from dualform.text import joined

_LISTED_VALUES = 30
_KERNEL_CLASSES = {
    "Linear": "linear",
    "Polynomial": "poly",
    "Gaussian": "rbf",
    "Laplace": "laplacian",
}


def algorithms(study: Study) -> dict[str, Any]:
    known = [method for method in study.methods if method.learner]
    learners = {key: method for method in known for key in _needed(method)}
    sources = typst_sources()
    objects = " ".join(value_text(kernel) for method in known for kernel in method.kernels)
    kernels = {kernel for method in known for kernel in method.named_kernels}
    kernels |= {kernel for name, kernel in _KERNEL_CLASSES.items() if f"{name}(" in objects}
    return {
        "kernels": [kernel for kernel in KERNEL_TITLES if kernel in kernels],
        "gamma_rules": _values(known, "gamma"),
        "schemes": sorted({scheme for method in known for scheme in method.schemes}),
        "learners": [
            {
                "key": key,
                "title": learner.title[0].upper() + learner.title[1:],
                "source": sources.get(key),
                "summary": learner.summary or method.results.entry["words"],
                "values": {
                    name: _values([m for m in known if key in _needed(m)], name)
                    for name in (*learner.parameters, *learner.switches)
                }
                | {"format": study.results.manifest["format"]},
            }
            for key, method in learners.items()
            if (learner := method.learner)
        ],
        "methods": [
            [m.name, kind_of(m, len(study.classes)).removesuffix("."), *search(m)]
            for m in study.methods
        ],
        "foreign": any(not (m.learner or m.results.entry["words"]) for m in study.methods),
    }


def search(method: ReportedMethod) -> list[str]:
    """Its grid, and the candidate that wins a tie."""
    return [_grid(method), _ties(method)] if method.axes else ["–", "–"]


def _needed(method: ReportedMethod) -> list[str]:
    """The definitions that it refers to."""
    return [key for key in (method.learner and method.learner.builds_on, method.algorithm) if key]


def _values(methods: list[ReportedMethod], name: str) -> list[Any]:
    users = [method for method in methods if name != "gamma" or name in method.parameters]
    return distinct(value for method in users for value in method.values(name))


def kind_of(method: ReportedMethod, classes: int) -> str:
    if method.learner is None:
        if words := method.results.entry["words"]:
            return str(words)
        name = method.definition["estimator"]["class"].removeprefix("<code> ")
        return f"The estimator {name}."
    parts = [method.learner.title]
    if method.is_averaged:
        parts.append("averaged")
    if classes > 2 and method.schemes:
        parts.append(joined((SCHEME_TITLES[scheme] for scheme in method.schemes), "or"))
    kernels = [
        f"the {KERNEL_TITLES[kernel]} kernel"
        if kernel in method.named_kernels
        else f"the kernel {value_text(kernel)}"
        for kernel in method.kernels
    ]
    if kernels:
        parts.append(f"with {joined(kernels, 'or')}")
    if method.values("shuffle") == [False]:
        parts.append("without the shuffle")
    elif "random_state" in method.learner.switches and is_number(
        seed := method.values("random_state")[0]
    ):
        parts += [f"shuffled with the seed {seed}"] * ("random_state" not in method.axes)
    if method.values("fit_intercept") == [False]:
        parts.append("with b = 0")
    text = ", ".join(parts)
    return f"{text[0].upper()}{text[1:]}."


def _grid(method: ReportedMethod) -> str:
    axes = []
    for name, values in method.axes.items():
        ordered = sorted(values) if all(map(is_number, values)) else values
        texts = [method.text(name, value) for value in ordered]
        if len(texts) > _LISTED_VALUES:
            texts = [*texts[:3], "…", texts[-1]]
        axes.append(f"{method.symbol(name)}\xa0∈\xa0{{{', '.join(texts)}}}")
    count, complete = len(method.candidates), math.prod(map(len, method.axes.values()))
    if len(axes) == 1:
        return axes[0]
    if count == complete:
        return f"all {count:,} combinations of {joined(axes)}"
    return f"{count:,} of the combinations of {joined(axes)}"


def _ties(method: ReportedMethod) -> str:
    """Read from the saved order, so that it stays true of the study that was run."""
    order, cells = method.definition["simplest_first"], method.candidates
    names = [name for name in method.axes if all(map(is_number, method.axes[name]))]
    signs = {name: 1 if cells[order[0]][name] == min(method.axes[name]) else -1 for name in names}
    for size in range(len(names), -1, -1):
        for keys in combinations(names, size):
            ranks = [[signs[key] * cell[key] for key in keys] for cell in cells]
            if order == sorted(range(len(cells)), key=ranks.__getitem__):
                ends = [
                    f"the {'smallest' if signs[key] > 0 else 'largest'} {method.symbol(key)}"
                    for key in keys
                ]
                ends += ["the earliest candidate"] * (size < len(method.axes))
                return ", then ".join(ends)
    return "the first in simplest_first, in study.json"
