"""Dealing whole groups of rows into parts, so that each part gets its share of every stratum."""

import numpy as np

from dualform.compiled import compiled
from dualform.kernels.tables import Floats, Indices


def deal_groups(
    strata: Indices, groups: Indices, shares: Floats, random: np.random.Generator
) -> Indices:
    """Each row's part. The parts get about these `shares` of the rows."""
    turns = random.permutation(groups.max() + 1)[groups]
    order = np.argsort(turns, kind="stable")
    starts = np.append(np.unique(turns[order], return_index=True)[1], len(order))
    parts = np.empty_like(order)
    parts[order] = _fill_parts(strata[order], starts, np.outer(shares, np.bincount(strata)))
    return parts


@compiled
def _fill_parts(strata: Indices, starts: Indices, quotas: Floats) -> Indices:
    """Each group joins the part whose quotas [part, stratum] for its rows are least filled.

    The last groups go to any part that is still empty.
    """
    filled, sizes, parts = np.zeros_like(quotas), quotas.sum(axis=1), np.empty_like(strata)
    is_empty = np.ones(len(quotas), np.bool_)
    for group in range(len(starts) - 1):
        members, best, least = range(starts[group], starts[group + 1]), 0, np.inf
        must_fill = len(starts) - 1 - group <= is_empty.sum()
        for part in range(len(quotas)):
            # Judged with half of the group in, so that a small part is not always overfilled.
            fullness = len(members) ** 2 / 2 / sizes[part]
            for row in members:
                fullness += filled[part, strata[row]] / quotas[part, strata[row]]
            if fullness < least and (is_empty[part] or not must_fill):
                best, least = part, fullness
        is_empty[best] = False
        for row in members:
            filled[best, strata[row]] += 1
            parts[row] = best
    return parts
