"""One method's results: every candidate, the choices made, and the cross-validated error."""

from collections import defaultdict
from typing import Any

import numpy as np

from dualform.data.dataset import counted
from dualform.report.document import COLOURS, Cell, Document, Number
from dualform.report.study import curves
from dualform.report.study.context import Study
from dualform.report.study.profiles import Profile
from dualform.report.study.wording import (
    is_power_of_two,
    joined,
    percent,
    shortened,
    some_of,
    spread,
)
from dualform.study.grids import is_number

_LISTED_CANDIDATES = 50
_NAMED_CHOICES = 5


def add_method(document: Document, study: Study, method: Profile) -> dict[str, Any]:
    return {
        "name": method.name,
        "slug": method.slug,
        "chooses": bool(method.axes),
        "text": [*_choices(study, method), *_result(study, method)],
        "cautions": method.results.warnings,
        "abridged": _add_table(document, method),
        "curve": _plot_curve(document, method) if method.axes else None,
    }


def _choices(study: Study, method: Profile) -> list[str]:
    if not method.axes:
        return []
    if study.runs == 1:
        return [f"Cross-validation chose {method.choice(method.results.chosen[0])}."]
    times = method.times_chosen
    first, *others = (c for c in np.argsort(-times, kind="stable") if times[c])
    parts = [f"{method.choice(first)} in {some_of(times[first], study.runs, 'run')}"]
    parts += [f"{method.choice(c)} in {times[c]:,}" for c in others[: _NAMED_CHOICES - 1]]
    if rest := others[_NAMED_CHOICES - 1 :]:
        parts.append(f"{counted(len(rest), 'other candidate')} in the rest")
    listed = joined(parts) if len(method.axes) == 1 else "; ".join(parts)
    sentences = [f"Cross-validation chose {listed}."]
    means = []
    for name, values in method.axes.items():
        if others and all(map(is_number, values)):
            chosen = [method.candidates[candidate][name] for candidate in method.results.chosen]
            if name.endswith("gamma") and all(map(is_power_of_two, values)):
                means.append(f"log₂\xa0{method.symbol(name)} is {spread(np.log2(chosen)).text}")
            else:
                means.append(
                    f"{method.symbol(name)} is {np.mean(chosen):.3g} ± {np.std(chosen, ddof=1):.2g}"
                )
    return sentences + [f"Over the runs, the chosen {joined(means)}." for _ in means[:1]]


def _result(study: Study, method: Profile) -> list[str]:
    results = method.results
    training = percent(results.at_chosen(results.train_errors))
    lead = "With that choice" if study.runs == 1 else "With each run’s own choice"
    sentence = f"{lead}, the test error" if method.axes else "The test error"
    sentence += f" is {percent(method.errors)}"
    if study.runs == 1:
        wrong = (results.held_out != study.labels)[study.is_test]
        sentence += f" ({wrong.sum():,} of {counted(wrong.size, 'row')})"
    if study.results.is_skewed:
        sentence += f", the balanced error {percent(results.balanced_errors)}"
    return [f"{sentence} and the training error {training}."]


def _add_table(document: Document, method: Profile) -> str:
    """Return what the caption must add."""
    results, count = method.results, len(method.candidates)
    errors = results.train_errors, results.validation_errors, results.test_errors
    header = [*map(method.heading, method.axes), "Training (%)", "Validation (%)", "Test (%)"]
    rows: list[list[Cell]] = []
    for candidate, params in enumerate(method.candidates):
        row = [_value_cell(method, name, params.get(name)) for name in method.axes]
        row += [spread(kind[:, candidate]) for kind in errors]
        rows.append(row + [method.times_chosen[candidate]] * bool(method.axes))
    header += ["Times chosen"] * bool(method.axes)
    if count <= _LISTED_CANDIDATES:
        document.table(f"grid-{method.slug}", header, rows)
        return ""
    best = np.argsort(results.validation_errors.mean(axis=0), kind="stable")[:_LISTED_CANDIDATES]
    document.table(f"grid-{method.slug}", header, [rows[candidate] for candidate in sorted(best)])
    document.table(f"whole-grid-{method.slug}", header, rows)
    return (
        f"These are the {_LISTED_CANDIDATES} of {count:,} candidates with the lowest validation "
        f"error; tables/whole-grid-{method.slug}.csv has all."
    )


def _value_cell(method: Profile, name: str, value: Any) -> Cell:
    text = method.text(name, value)
    return Number(value, text) if is_number(value) else text


def _plot_curve(document: Document, method: Profile) -> str:
    """Return the caption."""
    results = method.results
    name = max(
        method.axes, key=lambda n: (all(map(is_number, method.axes[n])), len(method.axes[n]))
    )
    others = [other for other in method.axes if other != name]
    lines = defaultdict(list)
    for candidate, params in enumerate(method.candidates):
        lines[method.assignments(params, others)].append(candidate)
    validation = results.validation_errors.mean(axis=0)
    shown = sorted(lines, key=lambda line: validation[lines[line]].min())[: len(COLOURS)]
    shown = [line for line in lines if line in shown]
    with document.figure(f"curve-{method.slug}", height=2.8 if others else 2.35) as figure:
        axes = figure.subplots()
        values = [params.get(name) for params in method.candidates]
        by_text = {repr(value): value for value in values}
        positions = curves.set_parameter_axis(axes, method, name, list(by_text.values()))
        place_of = dict(zip(by_text, positions, strict=True))
        places = np.array([place_of[repr(value)] for value in values])
        if others:
            for style, (line, label) in enumerate(zip(shown, shortened(shown, 40), strict=True)):
                cells = lines[line]
                curves.draw_errors(
                    axes, list(places[cells]), results.test_errors[:, cells], style, label
                )
        else:
            kinds = results.test_errors, results.validation_errors, results.train_errors
            for style, label in enumerate(("Test", "Validation", "Training")):
                curves.draw_errors(axes, list(places), kinds[style], style, label)
        title = "Test error (%)" if others else "Error (%)"
        scale = curves.set_error_axis(axes, title, results.test_errors.mean(axis=0))
        curves.add_legend(axes)
    parts = [
        f"{'Test error' if others else 'Errors'} of {method.name} against {method.symbol(name)}."
    ]
    if len(shown) < len(lines):
        parts.append(f"Of {len(lines):,} curves, these reach the lowest validation errors.")
    if len(results.chosen) > 1:
        parts.append("Bars are one standard deviation over the runs.")
    return " ".join([*parts, scale]).strip()
