"""Gathering the sections, and handing them to the Typst source."""

from pathlib import Path
from typing import Any

from dualform.report.brief import writer as brief
from dualform.report.document import Document
from dualform.report.study import classes, contrasts, costs, findings, protocol
from dualform.report.study.algorithms import algorithms
from dualform.report.study.choices import add_choices
from dualform.report.study.comparison import add_comparison
from dualform.report.study.conclusion import conclusion
from dualform.report.study.confusion import add_confusions
from dualform.report.study.context import Study
from dualform.report.study.grids import add_grids
from dualform.report.study.hardest import add_hardest
from dualform.report.study.importances import add_importances
from dualform.report.study.reliability import add_reliability
from dualform.report.study.untuned import add_untuned
from dualform.report.study.widths import add_widths
from dualform.study.folder import complete
from dualform.study.results import Results
from dualform.text import counted


def write_study_report(folder: Path, results: Results, force: bool) -> list[Path]:
    """A quantity has only the short report."""
    study, document = Study(results), Document(folder, force)
    is_short = results.is_brief or results.target.classes is None
    with complete(folder):
        data = (brief.sections if is_short else _sections)(document, study)
    data["unfinished"] = [n for n in results.manifest["methods"] if n not in results.methods]
    return document.write(
        brief.SOURCE if is_short else Path(__file__).with_name("report.typ"), data
    )


def _sections(document: Document, study: Study) -> dict[str, Any]:
    data = study.results.data
    sizes = f"{data['rows']:,} rows", f"{data['classes']:,} classes"
    effort = counted(len(study.methods), "method"), counted(study.runs, "run")
    classes.add_all_precisions(document, study)
    return {
        "metric": study.metric_words,
        "listed_classes": classes.LISTED_CLASSES,
        "name": data["name"],
        "subtitle": " · ".join([*sizes, *effort, f"seed {study.results.settings['seed']}"]),
        "runs": study.runs,
        "classes": len(study.classes),
        "fixed_test": study.has_fixed_test,
        "kernel_matrix": data["is_kernel_matrix"],
        "resampled": study.is_resampled,
        "skewed": study.results.is_skewed,
        "methods": [method.name for method in study.methods],
        "baselines": [method.name for method in study.methods if method.results.is_baseline],
        "subject": study.subject and study.subject.name,
        "featured": [{"name": method.name, "slug": method.slug} for method in study.featured],
        "others": [{"name": method.name, "slug": method.slug} for method in study.others],
        "headline": findings.headline(study),
        "remarks": findings.remarks(study),
        "data": protocol.add_data(document, study),
        "protocol": protocol.protocol(study),
        "algorithms": algorithms(study),
        "comparison": add_comparison(document, study),
        "roc": classes.add_ranking_curves(document, study),
        "reliability": add_reliability(document, study, study.ranked[0]),
        "choices": add_choices(document, study),
        "grids": add_grids(document, study),
        "importances": add_importances(document, study),
        "confusions": add_confusions(document, study),
        "hardest": add_hardest(document, study),
        "untuned": add_untuned(document, study),
        "schemes": contrasts.add_schemes(document, study),
        "kernels": contrasts.kernels(study),
        "widths": add_widths(document, study),
        "costs": costs.add_costs(document, study),
        "representation": costs.add_representation(document, study),
        "conclusion": conclusion(study),
    }
