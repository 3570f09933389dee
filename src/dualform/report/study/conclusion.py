"""What was learnt, in the order of the introduction's questions, and how finely."""

from collections import defaultdict
from typing import Any

import numpy as np

from dualform.report.study import contrasts
from dualform.report.study.context import Study
from dualform.report.study.wording import points, quoted, share, shortfall
from dualform.text import joined


def conclusion(study: Study) -> dict[str, Any]:
    pairs = [study.comparison(study.ranked[0], other) for other in study.ranked[1:]]
    halves = [np.ptp(pair.interval) / 2 for pair in pairs if pair.interval]
    return {
        "methods": [_choice(study), *_baselines(study), *_subject(study)],
        "cautioned": [quoted(caution.column) for caution in study.results.outlook.cautions],
        "design": _design(study),
        "mistakes": _shared_mistakes(study),
        "resolution": points(float(np.median(halves)), study.metric) if halves else None,
    }


def _choice(study: Study) -> str:
    (best, *others), metric = study.ranked, study.metric
    if not study.results.outlook.beats_guessing:
        return f"Nothing useful was shown: by test {metric.title}, no method clearly beats a guess."
    if not others:
        return f"On rows like those tested, the {metric.title} is about {best.mean_text}."
    close = [other.name for other in others if not study.comparison(best, other).is_clear]
    if len(tied := [method.name for method in study.ranked if method.rank == best.rank]) > 1:
        return f"By test {metric.title}, there is nothing to choose between {joined(tied)}."
    if not close:
        return f"For rows like these, {best.name} is the method to choose among those tried."
    return (
        f"{best.name} is the best bet, at a test {metric.title} of {best.mean_text}, although the "
        f"study cannot rule out that {joined(close, 'or')} is as good."
    )


def _baselines(study: Study) -> list[str]:
    ours = next((method for method in study.ranked if method.learner), None)
    theirs = next((method for method in study.ranked if method.results.is_baseline), None)
    if ours is None or theirs is None:
        return []
    pair = study.comparison(ours, theirs)
    standing = "ahead of" if pair.better == ours.name else "behind"
    standing = f"clearly {standing}" if pair.is_clear else "not clearly different from"
    return [f"The best kernel method, {ours.name}, is {standing} the best baseline, {theirs.name}."]


def _subject(study: Study) -> list[str]:
    """What the perceptron gains from its kernel, by the figures that chose its degree."""
    method, metric = study.subject, study.metric
    if method is None or list(method.axes) != ["degree"] or 1 not in method.axes["degree"]:
        return []
    linear = [params["degree"] for params in method.candidates].index(1)
    best = metric.ranked(method.validation, method.definition["simplest_first"])[0]
    if best == linear:
        return ["The perceptron gains nothing from a polynomial kernel: degree 1 validates best."]
    lost = shortfall(method.validation, metric)
    only = "only " * bool(lost[best] > 0.9 * lost[linear])
    return [
        f"A polynomial kernel takes the perceptron’s validation {metric.title} from "
        f"{metric.text(method.validation[linear])}, where it is linear, {only}to "
        f"{metric.text(method.validation[best])} at {method.choice(best)}."
    ]


def _design(study: Study) -> list[str]:
    contrasted = (
        (contrasts.scheme_pair(study), "one-vs-rest", "one-vs-one"),
        (contrasts.kernel_pair(study), "the Gaussian kernel", "the polynomial kernel"),
    )
    by_learner = defaultdict(list)
    for pair, *names in contrasted:
        if pair and pair[0].learner:
            tested = study.comparison(*pair)
            better, worse = names if tested.better == pair[0].name else reversed(names)
            lead = f"leads {worse} by {points(tested.lead, study.metric)}"
            lead = f"clearly {lead}" if tested.is_clear else f"{lead}, but not clearly"
            is_tied = pair[0].rank == pair[1].rank
            by_learner[pair[0].learner.title].append(
                f"{better} {f'equals {worse}' if is_tied else lead}"
            )
    return [f"For the {title}, {'; '.join(parts)}." for title, parts in by_learner.items()]


def _shared_mistakes(study: Study) -> list[str]:
    wrong = [(m.results.held_out != study.labels)[study.is_test] for m in study.ranked]
    if len(wrong) < 2 or not wrong[0].any():
        return []
    common, made = int(np.all(wrong, axis=0).sum()), int(wrong[0].sum())
    who = "Every other method" if len(wrong) > 2 else study.ranked[1].name
    if not common:
        return ["No test row is missed by all methods at once."]
    return [
        f"{who} also fails on {share(common, made)} of the test rows that {study.ranked[0].name} "
        "misses, so no choice among these methods would put those right."
    ]
