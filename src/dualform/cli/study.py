"""`dualform study` and `dualform compare`: compare methods on one table, and write the report."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from dualform.cli import options
from dualform.cli.compile_ahead import compiling_ahead
from dualform.cli.console import say
from dualform.cli.options import flag
from dualform.cli.report import write_or_explain

_METHODS = "The methods to compare. `dualform methods` lists them, and the defaults."
_OUT = "The folder to write or carry on."
_STRATIFY = "Keep the classes' shares in splits and folds."


@dataclass(frozen=True)
class Study(options.Fitting):
    out: Annotated[Path | None, flag("DIR", _OUT, "study-DATA")] = None
    methods: Annotated[list[str] | None, flag("A,B", _METHODS, False)] = None
    runs: Annotated[int | None, flag(None, "Splits, or steps forward.", "20, or 1 with --test")] = (
        None
    )
    test_size: Annotated[float | None, flag(None, "The share of rows in a test set.", "0.2")] = None
    test: Annotated[str | None, flag("FILE", "A fixed test set: a file or a name.")] = None
    per_class: Annotated[int | None, flag("N", "Train on only N random rows of each class.")] = None
    stratify: Annotated[bool, flag(None, _STRATIFY, name="--stratify")] = False
    no_report: Annotated[bool, flag(None, "Write no report.", name="--no-report")] = False


@dataclass(frozen=True)
class Comparison(Study):
    """The same flags, with other defaults."""

    out: Annotated[Path | None, flag("DIR", _OUT, "compare-DATA")] = None
    metric: Annotated[
        str | None, flag("NAME", options.METRICS, "to suit the classes' sizes", "--metric")
    ] = None
    runs: Annotated[int | None, flag(None, "Splits, or steps forward.", "to suit the rows")] = None
    folds: options.Folds = 3
    stratify: Annotated[bool, flag(None, _STRATIFY)] = True


@options.with_groups
def study(flags: Study, table: options.Table, data: options.Data = "digits") -> None:
    """Compare methods on a labelled table in depth, and write a scientific report."""
    from dualform.cli.study_tables import print_tables

    result = _conduct(data, flags, table)
    options.print_notes(result._results.data["preparation"])
    print_tables(result)
    options.print_notes(f"Warning: {sentence}" for sentence in result._results.warnings)
    _say_paragraphs(result._results.outlook.paragraphs())
    if not result._results.data["image_shape"]:
        options.print_notes(["To choose a model for an ordinary table, try `dualform compare`."])
    _write(result, flags)


@options.with_groups
def compare(data: options.Data, flags: Comparison, table: options.Table) -> None:
    """Find the best method for an ordinary table, and write a short report."""
    from dualform.cli.study_tables import print_ranking
    from dualform.report.brief import verdict
    from dualform.report.study.context import Study

    result = _conduct(data, flags, table)
    study = Study(result._results)
    options.print_notes(study.results.data["preparation"])
    say(" ".join(verdict.metric_choice(study)) + "\n")
    print_ranking(result)
    options.print_notes(f"Warning: {sentence}" for sentence in study.results.warnings)
    try:
        _write(result, flags)
    finally:
        _say_paragraphs(verdict.paragraphs(study))
        if lines := verdict.python_lines(study):
            say(
                f"\nTo fit {study.ranked[0].name} in Python:\n"
                + "\n".join(f"  {line}" for line in lines)
            )
        if (best := verdict.recommended(study)) and (command := verdict.train_command(study)):
            say(f"\nTo train {best.name} on all rows:\n  {command}")


def _conduct(data: str, flags: Study, table: options.Table) -> Any:
    from dualform.cli.grids import grids_from_flags
    from dualform.cli.train import command_for
    from dualform.methods.catalogue import method_names
    from dualform.methods.plan import Order
    from dualform.methods.presets import default_methods
    from dualform.report.dispatch import prepare_report
    from dualform.study.conducting import conduct
    from dualform.study.run import brief_of, planned
    from dualform.study.summary import default_folder

    job = "compare" if isinstance(flags, Comparison) else "study"
    names = method_names(",".join(flags.methods or ()))
    asked = flags.arguments(data, table) | {"methods": None}
    dataset = (order := Order.of(job, asked)).read()
    task = dataset.schema.task
    grids = grids_from_flags(names or default_methods(job, task), flags.grid or (), task)
    if flags.methods or flags.grid:
        order = replace(order, methods=grids)
    with compiling_ahead(flags.jobs):
        plan = planned(order, dataset, asked)
        if (brief := brief_of(plan, asked)) is not None:
            brief["train_commands"] = {
                method.name: command_for(plan, method, table, flags, grids.get(method.name, {}))
                for method in plan.methods
            }
        if not flags.no_report:
            prepare_report()
        return conduct(plan, flags.out or default_folder(dataset.name, job), flags.force, brief)


def _say_paragraphs(paragraphs: list[list[str]]) -> None:
    for sentences in paragraphs:
        say("\n" + " ".join(sentences).replace("\xa0", " "))


def _write(result: Any, flags: Study) -> None:
    say(f"The results are in {result.folder}.")
    if not flags.no_report:
        write_or_explain(result.folder, flags.force, result=result)
