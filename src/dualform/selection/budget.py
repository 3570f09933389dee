"""What a study's scores and machines take from its memory budget."""

from collections.abc import Sequence

from dualform.learners.description import UNCOUNTED, working_bytes
from dualform.resources import budget_for
from dualform.selection.design import Design
from dualform.selection.method import Method


def budget_for_fits(design: Design, methods: Sequence[Method], budget: int, is_stated: bool) -> int:
    """The budget, less the scores that are recorded. A study that cannot fit is refused."""
    rows, classes, settings = len(design), design.n_classes, design.settings
    if classes <= 2:
        return budget
    queries = rows if design.has_test else rows // settings.folds
    teams = [team for method in methods for team in method.teams(method.candidates)]
    largest_fit = max(
        working_bytes(team.estimators[0], design.largest_fit, classes, queries, len(team.positions))
        + (team.algorithm.memory(design.largest_fit) if team.algorithm else 0)
        for team in teams
    )
    recorded = _recorded_bytes(design, [len(team.positions) for team in teams], len(methods))
    job = f"Comparing fits of {classes:,} classes on {rows:,} rows"
    return budget_for(largest_fit + recorded, budget, "memory", is_stated, job) - recorded


def _recorded_bytes(design: Design, teams: list[int], methods: int) -> int:
    """The float64 scores of two runs in progress, and the float32 ones of the chosen candidates.

    With one matrix, the teams take turns. Otherwise all of them work on each fold.
    """
    kept = design.scored.sum(axis=1)
    scored = len(design) if design.metric.needs_scores else kept.max()
    candidates = max(teams) if design.shares_one_matrix else sum(teams)
    in_progress = 8 * scored * candidates * min(2, design.settings.runs)
    chosen = 4 * kept.sum() * (methods + 1)  # One method's are copied as they are joined.
    return max(0, int(design.target.score_columns * (in_progress + chosen)) - UNCOUNTED)
