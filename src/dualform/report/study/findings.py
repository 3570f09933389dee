"""Which method won, by how much, and whether the difference is real."""

from collections import defaultdict

import numpy as np

from dualform.report.study.choices import runs_at_open_ends
from dualform.report.study.context import Study
from dualform.report.study.methods import ReportedMethod
from dualform.report.study.wording import amount, measured, p_text, points, quoted
from dualform.study.significance import LEVEL, Comparison, exact_interval
from dualform.study.winner import guess
from dualform.targets.metrics import BALANCED_ERROR, ERROR, F1, Metric
from dualform.text import counted, joined

_LISTED_LEADS = 5


def remarks(study: Study) -> list[str]:
    """What a reader of the headline must also know."""
    return [
        *baseline_wins(study),
        *_one_run(study),
        *_twins(study),
        *against_guessing(study),
        *_flagging_all(study),
        *_balanced(study),
        *cautions(study),
    ]


def headline(study: Study) -> list[str]:
    outlook = study.results.outlook
    return [*outlook.alarms(), *ranking(study), *outlook.expectation()]


def ranking(study: Study) -> list[str]:
    """The best result, the size of its leads, and then which of them can be trusted."""
    best, *others = study.ranked
    metric, tied = study.metric, [m.name for m in study.ranked if m.rank == best.rank]
    if not others:
        return [f"{best.name} has a test {metric.title} of {best.spread_text}."]
    behind = [other for other in others if other.name not in tied]
    pairs = [study.comparison(best, other) for other in behind]
    if len(tied) > 1:
        first = f"{joined(tied)} tie for the {metric.best} test {metric.title}, {best.mean_text}."
    elif all(pair.is_clear for pair in pairs):
        first = f"{best.name} wins, with a test {metric.title} of {best.spread_text}."
    else:
        first = f"{best.name} has the {metric.best} test {metric.title}, {best.spread_text}."
    if not pairs:
        return [first]
    sizes = f"{best.name if len(tied) > 1 else 'It'} leads {_sizes(pairs, metric)}."
    return [first, sizes, _trust(pairs), *_puzzles(study, behind)]


def _lead(pair: Comparison, metric: Metric) -> str:
    """Such as "0.52 points (95% interval 0.10 to 0.94)"."""
    return points(pair.lead, metric) + _interval(pair, metric, "95% interval ")


def _interval(pair: Comparison, metric: Metric, title: str = "") -> str:
    ends = " to ".join(amount(end, metric) for end in pair.interval or ())
    return ends and f" ({title}{ends})"


def _sizes(pairs: list[Comparison], metric: Metric) -> str:
    listed = pairs if len(pairs) <= _LISTED_LEADS + 1 else pairs[:_LISTED_LEADS]
    parts = [f"{pairs[0].worse} by {_lead(pairs[0], metric)}"]
    parts += [f"{c.worse} by {amount(c.lead, metric)}{_interval(c, metric)}" for c in listed[1:]]
    if rest := pairs[len(listed) :]:
        parts.append(f"the other {len(rest)} by {amount(rest[0].lead, metric)} or more")
    return joined(parts)


def _trust(pairs: list[Comparison]) -> str:
    clear, close = ([c.worse for c in pairs if c.is_clear == kind] for kind in (True, False))
    if len(pairs) == 1:
        is_clear = "is clear, that is, too large for chance" if clear else "could be chance"
        return f"That lead {is_clear} ({p_text(pairs[0].adjusted)})."
    if not close:
        return "Each of these leads is clear, that is, too large for chance."
    if not clear:
        return "Any of these leads could be chance."
    leads = f"leads over {joined(clear)} are" if len(clear) > 1 else f"lead over {clear[0]} is"
    rest = "the others" if len(close) > 1 else f"that over {close[0]}"
    return f"The {leads} clear, while {rest} could be chance."


def _puzzles(study: Study, behind: list[ReportedMethod]) -> list[str]:
    """Why the tests seem to disagree with the sizes or the intervals, where they do."""
    best, sentences = study.ranked[0], []
    pairs = {other: study.comparison(best, other) for other in behind}
    close = [other for other in behind if not pairs[other].is_clear]
    if contradicted := [other.name for other in close if pairs[other].is_contradicted]:
        sentences.append(
            f"Only the first run is tested, and there {best.name} does not lead "
            f"{joined(contradicted, 'or')}."
        )
    close = [other for other in close if other.name not in contradicted]
    if clear := next((other for other in behind if pairs[other].is_clear), None):
        larger = [other for other in close if pairs[other].lead > pairs[clear].lead]
        sentences += [_larger_but_unclear(study, clear, larger)] if larger else []
    positive = [pairs[other] for other in close if (pairs[other].interval or [0])[0] > 0]
    if adjusted := [pair.worse for pair in positive if pair.p < LEVEL]:
        sentences.append(
            f"For {joined(adjusted)} the interval lies above 0, but an interval judges one pair "
            f"alone, while the test allows for all {len(study.comparisons)}."
        )
    rough = [pair.worse for pair in positive if pair.p >= LEVEL]
    rough += [c.worse for c in pairs.values() if c.is_clear and c.interval and c.interval[0] <= 0]
    if rough:
        why = "is only approximate"
        if study.runs > 1 and study.has_fixed_test:
            why = "lies around the mean lead, while only the first run is tested"
        sentences.append(
            f"For {joined(rough)} the interval and the test disagree: the interval {why}."
        )
    return sentences


def _larger_but_unclear(study: Study, clear: ReportedMethod, larger: list[ReportedMethod]) -> str:
    best, names = study.ranked[0], joined(method.name for method in larger)
    start = "A smaller lead can be the surer one"
    if not study.is_resampled:
        run = " of the first run" * (study.runs > 1 and study.has_fixed_test)
        return (
            f"{start}: the test rows{run} favour {best.name} more consistently against "
            f"{clear.name} than against {names}."
        )
    steady, *unsteady = (study.leads(best, other).std(ddof=1) for other in (clear, *larger))
    spreads = dict.fromkeys(amount(std, study.metric) for std in (min(unsteady), max(unsteady)))
    return (
        f"{start} if it is steadier: from run to run, that over {clear.name} has a standard "
        f"deviation of {points(steady, study.metric)}, against {' to '.join(spreads)} for {names}."
    )


def verdict(study: Study, first: ReportedMethod, second: ReportedMethod) -> str:
    """One sentence on one pair, for the discussions."""
    pair, metric = study.comparison(first, second), study.metric
    if first.rank == second.rank:
        return f"{first.name} and {second.name} have the same test {metric.title}."
    trust = "is clear" if pair.is_clear else "could be chance"
    if pair.p < LEVEL <= pair.adjusted:
        trust += f" once all {len(study.comparisons)} pairs are allowed for"
    return (
        f"In test {metric.title}, {pair.better} leads {pair.worse} by {_lead(pair, metric)}, "
        f"which {trust} ({p_text(pair.adjusted)})."
    )


def baseline_wins(study: Study) -> list[str]:
    best, ours = study.ranked[0], [m for m in study.ranked if m.learner]
    if not best.results.is_baseline or not ours or ours[0].rank == best.rank:
        return []
    pair = study.comparison(best, ours[0])
    return [
        f"{best.name} is scikit-learn’s, and here it does better than every kernel method. The "
        f"best of those is {ours[0].name}, which is {points(pair.lead, study.metric)} behind."
    ]


def _one_run(study: Study) -> list[str]:
    if study.runs > 1 or not study.classes or study.results.resampling.kind != "random":
        return []
    best = study.ranked[0]
    wrong = (best.results.held_out != study.labels)[study.is_test]
    low, high = exact_interval(int(wrong.sum()), wrong.size)
    return [
        f"There is one run, in which {best.name} misses {wrong.sum():,} of "
        f"{counted(wrong.size, 'test row')}. If rows are independent, the exact 95% interval for "
        f"that model’s error is {low:.2f}% to {high:.2f}%."
    ]


def _twins(study: Study) -> list[str]:
    by_predictions = defaultdict(list)
    for method in study.methods:
        by_predictions[method.results.held_out[study.is_test].tobytes()].append(method.name)
    return [
        f"{joined(names)} make the same prediction for every test row."
        for names in by_predictions.values()
        if len(names) > 1
    ]


def against_guessing(study: Study) -> list[str]:
    if not study.classes:  # A quantity's figure is never given without that of guessing.
        return []
    sizes, metric = _known_sizes(study), study.metric
    which = "the commonest class" if (sizes == sizes.max()).sum() == 1 else "one class"
    label, errors = quoted(study.classes[sizes.argmax()]), _guessing(study, ERROR)
    sentence = f"Always predicting {which}, {label}, has an error of {measured(errors)}"
    if metric.name != ERROR.name and metric.reads != "probabilities":
        sentence += f", and its {metric.title} is {measured(_guessing(study, metric), metric)}"
    failed = [method.name for method in study.ranked if method.rank >= guessing_rank(study)]
    return [
        f"{sentence}. That is as good as {joined(failed)}, or better." if failed else f"{sentence}."
    ]


def _flagging_all(study: Study) -> list[str]:
    """F1 ignores the rows that are rightly left alone, so this guess can score well."""
    metric = study.metric
    if metric.name != F1.name or metric.positive in (None, _known_sizes(study).argmax()):
        return []
    tested = (study.labels[rows] for rows in study.is_test)
    values = [metric.of(truth, np.full_like(truth, metric.positive)) for truth in tested]
    return [f"Always predicting {study.positive} has an F1 of {measured(values, metric)}."]


def guessing_rank(study: Study) -> float:
    return float(f"{-study.metric.sign * np.mean(_guessing(study, study.metric)):.10g}")


def _guessing(study: Study, metric: Metric) -> list[float]:
    if metric.reads != "counts":
        known = ((study.labels[~rows], study.labels[rows]) for rows in study.is_test)
        return [metric.of(*guess(metric, *each)) for each in known]
    commonest, tested = _known_sizes(study).argmax(), (study.labels[rows] for rows in study.is_test)
    return [metric.of(truth, np.full_like(truth, commonest)) for truth in tested]


def _known_sizes(study: Study) -> np.ndarray:
    # Taken once: a class that is commonest in one run's training rows is rarer in its test rows.
    return np.bincount(study.labels[~study.is_test[0]] if study.has_fixed_test else study.labels)


def _balanced(study: Study) -> list[str]:
    if not study.results.is_skewed or study.metric.name == BALANCED_ERROR.name:
        return []
    best = study.ranked[0]
    fairest = min(study.ranked, key=lambda m: round(float(m.results.balanced_errors.mean()), 9))
    sentence = (
        "The classes differ in size. The balanced error, which weighs them equally, is "
        f"{measured(best.results.balanced_errors)} for {best.name}"
    )
    if fairest is not best:
        lowest = measured(fairest.results.balanced_errors)
        return [f"{sentence}, and is lowest for {fairest.name}, at {lowest}."]
    return [sentence + (", and no method’s is lower." if study.comparisons else ".")]


def cautions(study: Study) -> list[str]:
    data = study.results.data
    sentences = list(data.get("warnings", ()))
    for name, original in study.results.repeats.items():
        schemes = (ReportedMethod(study.results.methods[n]).schemes for n in (name, original))
        why = "With two classes, " * (next(schemes) != next(schemes))
        sentences.append(f"{why}{name} is the same method as {original}, so it is reported once.")
    if seen := data["test_rows_seen_in_training"]:
        sentences.append(
            f"The training set holds a copy of {counted(seen, 'test row')}, so the test results "
            "may be better than on new rows."
        )
    loud = [m for m in study.methods if not m.results.entry.get("is_quiet")]
    if narrow := [m.name for m in loud if 2 * runs_at_open_ends(m) >= study.runs]:
        when = " in half of the runs or more" * (study.runs > 1)
        sentences.append(
            f"For {joined(narrow)}, cross-validation chose an end of the grid{when}, so a wider "
            "grid might do better."
        )
    return sentences + [text for method in study.methods for text in method.results.solver_warnings]
