"""The rows that each method misses most, and what they say of the data."""

from collections import defaultdict
from itertools import compress
from typing import Any

from dualform.report.document import COLOURS, HALF_WIDTH, Cell, Document, Number
from dualform.report.study.cases import FAR, Case, HardRow, hard_rows, outvoted_rows
from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.pictures import ImageGrid
from dualform.report.study.wording import quoted, share, shortened, some_of
from dualform.text import counted, joined

_OVERLAP = 0.1  # If more of the typical rows are outvoted, that is no sign of a wrong label.
_SURPRISES = Case.SHARED, Case.ALONE, Case.UNEXPLAINED


def add_hardest(document: Document, study: Study) -> dict[str, Any]:
    for method in study.methods:
        document.table(f"hardest-{method.slug}", *_table(study, method))
    for name, methods in (("hardest", study.featured), ("other-hardest", study.others)):
        if methods:
            rows = [[m.name, *row] for m in methods for row in _table(study, m)[1]]
            document.table(name, ["Method", *_table(study, methods[0])[0]], rows)
    pictured: set[int] = set()
    for method in [*study.featured, *study.others]:
        skipped = set() if method in study.featured else pictured
        if "hardest_images" in method.results.arrays:
            _plot(document, study, method, skipped)
        pictured |= set(method.results.hardest.tolist())
    return {
        "row_naming": row_naming(study),
        "has_distances": _has_distances(study),
        "extent": _extent(study),
        "readings": readings(study),
        "surprise": surprise(study),
        "others": _overlap_with_others(study),
    }


def row_heading(study: Study) -> str:
    return study.results.id_name or "Row"


def row_naming(study: Study) -> str:
    if name := study.results.id_name:
        return f"Rows are named by their {name}."
    more = ", and the test set’s numbers follow on" * study.has_fixed_test
    return f"Rows are numbered from 0 in the order of the data (a header does not count){more}."


def readings(study: Study) -> list[dict[str, str]]:
    """What the featured methods' rows show, with a sentence or two for each case that occurs."""
    by_case: dict[Case, dict[int, str]] = defaultdict(dict)
    for method in study.featured:
        for row in hard_rows(study, method):
            name = study.results.row_name(row.position) + _detail(study, method, row)
            by_case[row.case].setdefault(row.position, name)
    return [
        {"case": case.value.capitalize(), "text": _reading(study, case, [*by_case[case].values()])}
        for case in Case
        if by_case[case]
    ]


def surprise(study: Study) -> list[str]:
    """How rare such rows are, and whether the mistakes on them were to be expected."""
    rows = [row for m in study.featured for row in hard_rows(study, m) if row.runs_missed]
    if not rows or (outvoted := outvoted_rows(study)) is None:
        return []
    missed = {row.position: row for row in rows}.values()
    strangers = sum(2 * row.votes.get(row.label, 0) < len(row.neighbours) for row in missed)
    sample = "all" if len(outvoted) == len(study.labels) else "a random sample of"
    sentences = [
        f"For {some_of(strangers, len(missed), 'missed row')} here, most neighbours carry another "
        f"label. That is so for {share(outvoted.sum(), len(outvoted))} of {sample} "
        f"{len(outvoted):,} rows" + (", so it is no rare thing." if outvoted.mean() > 0.5 else ".")
    ]
    odd = dict.fromkeys(study.results.row_name(r.position) for r in rows if r.case in _SURPRISES)
    if not odd:
        sentences.append("None of these mistakes is a surprise, since the data accounts for each.")
    else:
        mistakes = "mistakes on rows" if len(odd) > 1 else "mistake on row"
        sentences.append(f"What is surprising is the {mistakes} {joined(odd)}.")
    if any(row.case is Case.SUSPECT for row in rows):
        sentences.append(
            "The classes overlap so much that a label in doubt may well be a true but unlikely "
            "outcome."
            if outvoted.mean() > _OVERLAP
            else "Only a look at its source can show whether a label in doubt is really wrong."
        )
    return sentences


def _detail(study: Study, method: ReportedMethod, row: HardRow) -> str:
    names = [quoted(name) for name in shortened(study.classes, 20)]
    match row.case:
        case Case.SUSPECT:
            return f" (labelled {names[row.label]}, taken for {names[row.predicted]})"
        case Case.BETWEEN if len(row.votes) > 2:
            return f" ({len(row.votes)} classes)"
        case Case.BETWEEN if len(names) > 2:
            return f" ({joined(names[c] for c in sorted(row.votes))})"
        case Case.ALONE if len(study.featured) > 1:
            return f" ({method.name})"
    return ""


def _reading(study: Study, case: Case, names: list[str]) -> str:
    rows, is_one = f"row{'s' * (len(names) > 1)} {joined(names)}", len(names) == 1
    has_neighbours = not study.results.data["is_kernel_matrix"]
    judges = "all methods" if len(study.methods) > 1 else "the method"
    judges += " and all neighbours" * has_neighbours
    usual = f"Most neighbours of {rows} share the label, yet " if has_neighbours else f"On {rows}, "
    return {
        Case.SUSPECT: f"For {rows}, {judges} agree on another class, so the label may be wrong.",
        Case.REMOTE: f"Nothing else in the data is much like {rows}: even the nearest neighbour is "
        f"further away than it is for {FAR}% of rows.",
        Case.SURROUNDED: f"No neighbour of {rows} shares the label, but the neighbours and the "
        "predictions do not all point to one other class.",
        Case.BETWEEN: f"The neighbours of {rows} are mixed, which puts "
        f"{'it' if is_one else 'them'} where classes meet.",
        Case.SHARED: f"{usual}more than one method fails.",
        Case.ALONE: f"{usual}one method fails where all others usually succeed, so the fault lies "
        "with the method.",
        Case.UNEXPLAINED: f"{usual}the method fails, and there is no other to compare it with.",
        Case.CLOSE_CALL: f"The list is filled up with {rows}, which the method always gets right.",
    }[case]


def _extent(study: Study) -> list[str]:
    parts = []
    for method in study.featured:
        rates = method.results.miss_rates
        ever, always = (
            f"{rows.sum():,}" if rows.any() else "none" for rows in (rates > 0, rates == 100)
        )
        often = f" at least once and {always} every time" * bool(study.runs > 1 and rates.any())
        parts.append(f"{method.name} misses {ever}{often}")
    count = study.featured[0].results.is_held_out.any(axis=0).sum()
    which = " that were held out" * bool(count < len(study.labels))
    sentences = [f"Of the {count:,} rows{which}, {', while '.join(parts)}."]
    first, *second = (set(method.results.hardest.tolist()) for method in study.featured)
    if second:
        common = len(first & second[0])
        both = counted(common, "row") if common else "no row"
        sentences.append(f"Their lists of the {len(first)} hardest have {both} in common.")
    return sentences


def _overlap_with_others(study: Study) -> list[str]:
    """Only what the other methods' rows add to the main text."""
    known = {int(row) for method in study.featured for row in method.results.hardest}
    rows = {row.position: row for method in study.others for row in hard_rows(study, method)}
    new = [row for row in rows.values() if row.position not in known]
    if not new:
        return ["It adds no new hard row."] * bool(rows)
    sentence = (
        f"Of the {len(rows)} different hard rows here, {len(new)} did not come up in the main text"
    )
    if doubted := sum(row.case is Case.SUSPECT for row in new):
        sentence += f", and the label is in doubt for {doubted} of those"
    return [f"{sentence}."]


def _has_distances(study: Study) -> bool:
    """Format 1 saved none."""
    return any(hard_rows(study, method)[0].remoteness is not None for method in study.methods)


def _table(study: Study, method: ReportedMethod) -> tuple[list[str], list[list[Cell]]]:
    others, names = len(study.methods) - 1, shortened(study.classes, 20)
    is_shown = {
        "Label": True,
        "Taken for": True,
        "Runs missed": study.runs > 1,
        "Others that miss it": others > 0,
        "Neighbours’ labels": not study.results.data["is_kernel_matrix"],
        "Distance rank": _has_distances(study),
        "Case": True,
    }
    rows = []
    for row in hard_rows(study, method):
        name = study.results.row_name(row.position)
        cells: list[Cell] = [
            study.classes[row.label],
            study.classes[row.predicted],
            row.runs_missed,
            Number(row.missed_by, f"{row.missed_by} of {others}"),
            _votes(row, names),
            None
            if row.remoteness is None
            else Number(row.remoteness, f"{row.remoteness // 1:.0f}%"),
            row.case.value,
        ]
        first = name if study.results.id_name else Number(int(name), name)
        rows.append([first, *compress(cells, is_shown.values())])
    return [row_heading(study), *compress(is_shown, is_shown.values())], rows


def _votes(row: HardRow, names: list[str]) -> str:
    if max(map(len, names)) <= 2:
        return ", ".join(names[c] for c, times in row.votes.items() for _ in range(times))
    return ", ".join(f"{names[c]}\xa0×{times}" for c, times in row.votes.items())


def _plot(document: Document, study: Study, method: ReportedMethod, skipped: set[int]) -> None:
    is_new = [row not in skipped for row in method.results.hardest.tolist()]
    if not (rows := list(compress(hard_rows(study, method), is_new))):
        return
    images, names = method.results.arrays["hardest_images"][is_new], shortened(study.classes, 6)
    step, left, gap = 1.4, 1.7, 0.25
    columns = left + images.shape[1] + gap
    grid = ImageGrid(images, columns, step * len(rows), min(0.42, HALF_WIDTH / columns))
    with document.figure(f"neighbours-{method.slug}", *grid.inches) as figure:
        grid.open(figure)
        for line, row in enumerate(rows):
            top, name = step * line, shortened([study.results.row_name(row.position)], 9)[0]
            caption = f"{name}\ntaken for\n{names[row.predicted]}"
            grid.write(left - 0.6, top + 0.5, caption, ha="right", size=7)
            for place, position in enumerate([row.position, *row.neighbours]):
                label, column = study.labels[position], left + place + gap * bool(place)
                colour = COLOURS[1] if label != row.label else None if place else "black"
                grid.draw(column, top, images[line, place], colour)
                grid.write(column, top + 1.16, names[label], size=7, color=colour or "black")
