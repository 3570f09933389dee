"""The learned kernel as model files of format 1 hold it, converted to today's `Model`.

It had a Laplace kernel on warped columns and a Gaussian one on mixed columns, each with its own
coefficients and its own mapped copy of the rows, in float64. Their scores were logits.
"""

from typing import Any

import numpy as np
from scipy import sparse

from dualform.solvers.learned.embeddings import Term, weighted
from dualform.solvers.learned.model import Model
from dualform.solvers.learned.repeats import fingerprints
from dualform.solvers.learned.tiles import padded


def from_format_1(columns: Any, members: Any, intercept: Any, evidence: Any) -> Model:
    def outputs(logits: Any) -> Any:
        return np.diff(logits) if logits.shape[-1] == 2 else logits

    intercept, width = outputs(intercept), len(columns[0])
    blocks, rows, ridges, recall = [columns], [], [], None
    for kernel, fields, points, coef in members:
        if len(fields) == 3:
            starts, knots, heights = fields
            term = Term(0, 1, 1.0, starts, knots, kernel.gamma * heights)
            pieces = map(slice, starts[:-1], starts[1:])
            unwarped = [np.interp(points[:, k], heights[s], knots[s]) for k, s in enumerate(pieces)]
            rows = [np.column_stack(unwarped)]
        elif fields[1] is not None:
            straight = np.tile([0.0, 1.0], width)
            mixing = np.sqrt(kernel.gamma) * fields[0][:, None] * fields[1]
            term = Term(0, 2, 1.0, 2 * np.arange(width + 1), straight, straight, mixing)
        else:
            term = Term(1, 2, 1.0, None, None, np.sqrt(kernel.gamma) * fields[0])
            points = sparse.csr_array(points) if sparse.issparse(points) else points
            rows = [np.zeros((len(coef), 0)), weighted(points, 1 / fields[0])]
            blocks = [(*(each[:0] for each in columns[:3]), False), columns]
        whole = np.zeros((len(intercept), padded(len(coef))))
        whole[:, : len(coef)] = outputs(coef).T
        ridges.append(([tuple(term)], None, [(np.arange(len(coef)), whole, 0 * intercept)]))
    if evidence is not None:
        order = np.argsort(prints := fingerprints(rows))
        recall = prints[order], evidence[order], evidence[order].sum(axis=1, keepdims=True)
    return Model(blocks, intercept, np.ones(1), rows, ridges, (0 * intercept, 1.0), recall=recall)
