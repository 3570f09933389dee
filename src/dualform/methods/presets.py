"""The methods that a job runs when none are named, and those that would be quicker."""

from collections.abc import Sequence

from dualform.methods.catalogue import recipes_for
from dualform.selection.design import Design
from dualform.selection.fits import Form
from dualform.text import joined, option

_FEWEST_ROWS_TO_CHANGE = 18_000  # However many runs there are.
_DENSE_CELLS = 20_000_000


def default_methods(job: str, task: str) -> list[str]:
    return [name for name, recipe in recipes_for(task).items() if job in recipe.default_in]


def methods_that_finish(names: list[str], design: Design) -> tuple[list[str], list[str]]:
    """These methods, but for any that are too slow on this table, and a sentence on each change."""
    recipes, rows, kept, said, slow = (
        recipes_for(design.target.task),
        design.largest_fit,
        [],
        [],
        [],
    )
    stand_ins = {recipe.replaces: name for name, recipe in recipes.items()}
    for name in names:
        most = recipes[
            name
        ].most_rows  # For one run. The time may grow with the square of the rows.
        if most and rows > max(most / design.splits.runs**0.5, _FEWEST_ROWS_TO_CHANGE):
            if name not in stand_ins:
                slow.append(name)
                continue
            kept.append(stand_ins[name])
            said.append(
                f"{name} would take too long on {rows:,} training rows, so {stand_ins[name]} takes "
                f"its place. {option('methods')} overrides that."
            )
        elif recipes[name].form == Form.DENSE and _is_too_sparse(design):
            said.append(f"Left out {name}, which needs every cell of this sparse table spelt out.")
        else:
            kept.append(name)
    if slow:
        said.append(f"Left out {joined(slow)}, which would take too long on so many rows.")
    return kept, said


def quicker_choices(design: Design, names: Sequence[str], flag: str) -> list[str]:
    """What would shorten a job of these methods, which `flag` chooses."""
    choices, settings = [], design.settings
    for name, recipe in recipes_for(design.target.task).items():
        if recipe.replaces and design.largest_fit > _FEWEST_ROWS_TO_CHANGE and [*names] != [name]:
            choices.append(f"{option(flag, name)} (whose time grows only in step with the rows)")
    if not design.has_test:
        return [*choices, f"one value for each parameter with {option('grid')}"]
    if settings.runs > 1:
        choices.append(f"fewer runs with {option('runs', max(1, settings.runs // 10))}")
    if design.n_classes:
        rows = float(f"{max(design.class_sizes.max() / 10, 2 * settings.folds):.1g}")
        choices.append(f"fewer rows with {option('per_class', int(rows))}")
    return choices


def _is_too_sparse(design: Design) -> bool:
    return design.is_sparse and len(design) * len(design.encoder.sources_) > _DENSE_CELLS
