"""What to use, how sure that is, and by which measure. The terminal prints the same sentences."""

from dualform.report.study import findings
from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import quoted, share
from dualform.study import next_steps


def recommended(study: Study) -> ReportedMethod | None:
    """The best method that `train` can save."""
    return next((m for m in study.ranked if m.learner or m.results.entry["can_be_saved"]), None)


def python_lines(study: Study) -> list[str]:
    """How to fit the winner, if it is a baseline that `train` cannot save."""
    best = study.ranked[0].results
    is_needed = best.is_baseline and not best.entry["can_be_saved"] and study.results.is_brief
    return next_steps.python_lines(study.results, best) if is_needed else []


def train_command(study: Study) -> str | None:
    method, brief = recommended(study), study.results.manifest.get("brief", {})
    return brief.get("train_commands", {}).get(method.name) if method else None


def verdict(study: Study) -> list[str]:
    return [sentence for paragraph in paragraphs(study) for sentence in paragraph]


def paragraphs(study: Study) -> list[list[str]]:
    """What new rows will get comes first, and the contest after it."""
    outlook, best = study.results.outlook, recommended(study)
    sentences = [*findings.ranking(study), *findings.baseline_wins(study)]
    if best and outlook.beats_guessing and best.rank >= findings.guessing_rank(study):
        sentences.append(f"{best.name} does no better than guessing.")
    return [*outlook.paragraphs(), sentences]


def metric_choice(study: Study) -> list[str]:
    """Why this metric, if it was not given, and what it means."""
    metric = study.metric
    sentences = [f"The methods are judged by {metric.title}."]
    if study.classes and study.results.manifest.get("brief", {}).get("chose_metric"):
        sizes = study.results.class_sizes
        rare = f"{quoted(study.classes[sizes.argmin()])} is {share(sizes.min(), sizes.sum())}"
        reason = f"uneven ({rare} of the rows)" if metric.name != "error" else "of similar size"
        sentences = [f"The classes are {reason}, so the methods are judged by {metric.title}."]
    of = study.positive or "a class"
    averaged = "" if study.positive else ", averaged over the classes"
    meanings = {
        "error": "the share of rows that get a wrong label",
        "balanced-error": "the share of a class’s rows that get a wrong label, averaged over the "
        "classes",
        "auc": f"the chance that a row of {of} is ranked above another row{averaged}: 0.5 is "
        "guessing, and 1 is perfect",
        "f1": f"the harmonic mean of precision and recall for {of}{averaged}: 1 is perfect",
        "log-loss": "the mean of −log of the probability that the true class gets: 0 is perfect, "
        "and being sure and wrong costs most",
        "rmse": "the root mean square of the misses, in the labels’ own unit: large misses count "
        "most",
        "mae": "the mean size of the misses, in the labels’ own unit",
        "r2": "the share of the labels’ variance that is explained: 0 is guessing the mean, and 1 "
        "is perfect",
    }
    return [*sentences, f"That is {meanings[metric.name]}."]
