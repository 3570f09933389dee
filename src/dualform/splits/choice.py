"""Choosing how to split a table, so that its test rows are as new as the rows to come."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dualform.data.dataset import Dataset
from dualform.kernels.tables import Indices
from dualform.splits.copies import find_copies
from dualform.splits.entities import entities_of, find_entity
from dualform.splits.splitters import Forward, Grouped, Random, Splitter
from dualform.text import counted, option, quoted

_CHAIN = 0.2  # Copies that would chain this share of the rows into one group do not join groups.


def choose_splitter(
    dataset: Dataset, strata: Indices, detect: bool, seed: int
) -> tuple[Dataset, Splitter, tuple[str, ...]]:
    """Forward if the table has times, else by its groups and its copies, else at random.

    Args:
        detect: Whether to look for copies, and for a column that should be the group.

    Returns:
        The table, in which such a column is no feature any more; the splitter; and what was
        decided unasked, a sentence or two each.
    """
    said, copies, undo = [], None, f"{option('group', 'none')} undoes this."
    groups = None if dataset.groups is None else _numbered(dataset.groups)
    if detect:
        classes = _numbered(dataset.y) if dataset.schema.task == "classify" else strata
        copies = find_copies(dataset.features, classes, np.random.default_rng(seed))
    if (
        detect
        and groups is None
        and dataset.times is None
        and (entity := find_entity(dataset, classes, copies))
    ):
        dataset, groups = dataset.grouped_by(entity.name), entities_of(entity)
        reason = "is the id and repeats" if entity.is_id else "nearly settles the answer"
        said.append(
            f"{quoted(entity.name)} {reason}, so it is the group: rows that share it stay on one "
            f"side of every split, and the figures hold for new values of it. {undo}"
        )
        if entity.feature is not None:  # Rows that differed in it alone are copies now.
            copies = find_copies(dataset.features, classes, np.random.default_rng(seed))
    if copies is not None and (joined := joined_groups(groups, copies)) is not groups:
        repeats = counted(len(copies) - copies.max() - 1, "repeated row")
        said.append(
            f"The table has {repeats}, which chance does not explain. So copies stay on one side "
            f"of every split.{'' if groups is not None else f' {undo}'}"
        )
        groups = joined
    if dataset.times is not None:
        column = dataset.schema.name_for("time")
        return dataset, Forward(strata, dataset.times, groups, column=column), tuple(said)
    if groups is None:
        return dataset, Random(strata), ()
    return dataset, Grouped(strata, groups, column=dataset.schema.name_for("group")), tuple(said)


def given_rules(dataset: Dataset) -> list[str]:
    """How the user's own times and groups shape the split, a sentence each."""
    time, group = (dataset.schema.name_for(role) for role in ("time", "group"))
    rules = [
        (dataset.times, f"Each test set follows its training rows in {_name(time, 'time')}."),
        (
            dataset.groups,
            f"Rows with the same {_name(group, 'group')} stay on one side of every split.",
        ),
    ]
    return [sentence for given, sentence in rules if given is not None]


def joined_groups(groups: Indices | None, copies: Indices | None) -> Any:
    """Groups that share a row's copies become one. `groups` itself if that changes nothing."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    count = groups.max() + 1
    size = count + copies.max() + 1
    links = sparse.coo_array((np.ones(len(groups), bool), (groups, count + copies)), (size, size))
    found, components = connected_components(links, directed=False)
    joined = components[groups].astype(np.intp)
    allowed = max(_CHAIN * len(groups), 2 * np.bincount(groups).max())
    return joined if found < count and np.bincount(joined).max() <= allowed else groups


def _numbered(values: Any) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def _name(column: str | None, otherwise: str) -> str:
    return quoted(column) if column else otherwise
