"""Runs a planned study into its folder, skipping what is already there."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from dualform.methods.plan import Plan
from dualform.selection.fits import FAILED_METHOD
from dualform.selection.progress import announce
from dualform.selection.records import GRID, Unit
from dualform.selection.runner import Runner
from dualform.selection.tuning import QuickTuning, Tuning, run_rounds
from dualform.study.cautions import second_look
from dualform.study.csv_tables import write_summary
from dualform.study.definition import holds_code
from dualform.study.examples import Examples
from dualform.study.folder import Folder, locked
from dualform.study.manifest import manifest_of
from dualform.study.results import MethodResults, Results
from dualform.study.summary import StudyResult
from dualform.text import counted


def conduct(plan: Plan, out: Any, force: bool, brief: dict[str, Any] | None) -> StudyResult:
    """With `brief`, which is saved for the short report, only what the choices need is fitted."""
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        folder = Folder(path := path.expanduser())
        with plan.runner() as runner:
            stack.enter_context(locked(path))
            manifest = manifest_of(plan, brief is not None, runner.describe([]))
            folder.begin(manifest | ({} if brief is None else {"brief": brief}), force)
            _run_methods(plan, Tuning if brief is None else QuickTuning, folder, runner)
            runner.release()
        results = _with_second_look(plan, folder, Results.load(path))
        result = StudyResult(results, None if out is None else path)
        if out is not None:
            write_summary(path, results, result.summary)
    return result


def _run_methods(plan: Plan, kind: type[Tuning], folder: Folder, runner: Runner) -> None:
    design, examples = plan.design, Examples(plan.context, plan.resources.workers)
    for method in filter(holds_code, plan.methods):
        folder.drop_units(method.name)
    methods = [m for m in plan.methods if holds_code(m) or not folder.has_method(m.name)]
    tunings = [kind(design, method, folder) for method in methods]
    units = [unit for tuning in tunings for unit in tuning.likely_units()]
    left = [unit for unit in units if not folder.has_unit(unit)]
    if plan.order.progress:
        announce(_plan_text(plan, units, left, runner.describe(left)))
    folder.save_rows(rows := examples.of_data())
    with plan.progress(left, runner, "methods") as advance:
        try:
            run_rounds(tunings, runner, folder, advance)
        except ValueError as error:
            if hasattr(error, FAILED_METHOD):
                folder.mark_failed(getattr(error, FAILED_METHOD))
            raise

    def with_examples(tuning: Tuning) -> Any:
        arrays = tuning.arrays()
        results = MethodResults(tuning.method.name, {}, arrays, rows, design.target, design.metric)
        return arrays | examples.of_mistakes(results)

    for tuning in tunings:
        folder.save_method(tuning.method.name, with_examples(tuning))
    for method in plan.methods:
        folder.drop_units(method.name)


def _with_second_look(plan: Plan, folder: Folder, results: Results) -> Results:
    """A winner from an earlier command cannot be fitted now, and keeps the cautions that it has."""
    best, manifest = results.ranked[0], results.manifest
    method = next((each for each in plan.methods if each.name == best.name), None)
    if method is None or (manifest.get("looked_at") == best.name and not holds_code(method)):
        return results
    usual = method.candidates[np.bincount(best.chosen).argmax()]
    cautions = second_look(plan, method, usual, results.outlook)
    manifest |= {"looked_at": best.name, "cautions": list(map(asdict, cautions))}
    folder.save_manifest(manifest)
    return results


def _plan_text(plan: Plan, units: Sequence[Unit], left: Sequence[Unit], where: str) -> str:
    if not units:
        return "Every fit of this study is already done."
    settings, fits = plan.design.settings, sum(unit.size for unit in units)
    about = "" if any(unit.stage == GRID for unit in units) else "about "
    text = (
        f"Plan: {about}{counted(fits, 'fit')} of {counted(len(plan.methods), 'method')} "
        f"({counted(settings.runs, 'run')} with {settings.folds} folds each) on "
        f"{len(plan.design):,} rows, {where}."
    )
    done = fits - sum(unit.size for unit in left)
    return text + (f" {done:,} are already done." if done else "")
