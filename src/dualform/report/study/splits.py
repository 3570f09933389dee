"""How the rows were split and why, in the words of both reports."""

from dualform.report.study.context import Study
from dualform.report.study.wording import count_range, share


def why(study: Study) -> list[str]:
    """The reasons that the study gave as it ran. A random split has none, nor has an old folder."""
    split = study.results.split
    if split["kind"] != "random":
        return list(split["reasons"]) or ["The rows of a group stay on one side of every split."]
    return [] if study.has_fixed_test else ["The rows are taken to be independent of each other."]


def how(study: Study) -> list[str]:
    settings, kind = study.results.settings, study.results.split["kind"]
    sentences = _test_sets(study)
    if settings["per_class"] and not (study.results.arrays["is_trained"] | study.is_test).all():
        sentences.append(
            f"Training takes at most {settings['per_class']:,} random rows of each class, while "
            "the rows that are held out keep the classes’ real shares."
        )
    if kind == "forward":
        return [
            *sentences,
            f"The folds go forward too: they are {settings['folds']} periods in the later half of "
            "the training rows, and each is predicted from the rows before it.",
        ]
    grouped = ", by whole groups" * (kind == "grouped")
    sentences.append(f"The training rows are dealt into {settings['folds']} folds{grouped}.")
    if settings["stratify"]:
        parts = "folds" if study.has_fixed_test else "splits and folds"
        strata = "every class" if study.classes else "low, middling and high labels"
        limit = ", as far as whole groups allow" * bool(grouped)
        sentences.append(f"The {parts} are stratified: each has its share of {strata}{limit}.")
    return sentences


def tested_units(study: Study) -> str:
    """What a test of significance takes to be independent."""
    kind = study.results.resampling.kind
    return {"random": "row", "grouped": "group", "forward": "block of time"}[kind]


def _test_sets(study: Study) -> list[str]:
    tested, kind, runs = study.is_test.sum(axis=1), study.results.split["kind"], study.runs
    training, test = count_range(study.training_rows), count_range(tested)
    sizes = f"{training} rows for training and {test} for testing"
    if study.has_fixed_test:
        alike = f"The {runs} runs share it, so their spread says nothing about other test sets."
        return [f"The split is fixed, with {sizes}.", *[alike] * (runs > 1)]
    if kind != "forward":
        who = f"Each of {runs} runs" if runs > 1 else "One run"
        what = "groups" if kind == "grouped" else "rows"
        return [f"{who} splits the {what} at random, into {sizes}."]
    latest = f"The latest {share(tested.sum(), len(study.labels))} of the rows"
    if runs == 1:
        return [f"{latest} are tested, which leaves {sizes}."]
    return [
        f"{latest} are cut into {runs} periods of {test} rows. Each run tests on one period, and "
        f"trains on {training} earlier rows."
    ]
