"""From the members' held-out scores to one prediction."""

import numpy as np
from scipy.optimize import minimize

from dualform.kernels.tables import Floats
from dualform.solvers.learned.responses import Responses

_PULL = 2.0  # Towards equal factors that add up to 1, as much as a few rows would.
_BY_CHANCE = 4.0  # Twice the log likelihood that the stack gains on answers that are noise.
_LEAST_TRUST = 0.2  # Leaving out one of a handful of rows can make good scores look useless.
_MOST_SCORES = 2**17  # A few numbers need no more rows than give so many scores.


def stack(scores: Floats, responses: Responses) -> tuple[Floats, Floats]:
    """A factor fₘ ≥ 0 for each member and a bias b for each output, to fit Σₘ fₘ·scores[m] + b.

    `scores` is [member, row, output]. This is penalised logistic regression, or least squares.
    """
    members, _, outputs = scores.shape
    some = slice(None, None, 1 + scores[0].size // _MOST_SCORES)
    scores, responses = scores[:, some], responses.take(some)
    # With centred scores, a change of a factor needs no change of the biases.
    centres = scores.mean(axis=1)
    flat = (scores - centres[:, None]).reshape(members, -1)
    start = np.r_[np.full(members, 1 / members), centres.mean(axis=0)]
    noise = 1.0
    if not responses.are_classes:
        noise = 2 * min(responses.loss(own)[0] for own in scores) / len(scores[0]) + 1e-12
    pulls = np.r_[np.full(members, _PULL), np.full(outputs, 0.1)]

    def loss(values: Floats) -> tuple[float, Floats]:
        total, errors = responses.loss(
            (values[:members] @ flat).reshape(-1, outputs) + values[members:]
        )
        pull = pulls * (values - start)
        gradient = np.r_[flat @ errors.ravel(), errors.sum(axis=0)] / noise + pull
        return total / noise + pull @ (values - start) / 2, gradient

    bounds = [(0, None)] * members + [(None, None)] * outputs
    options = {"ftol": 1e-7, "maxiter": 100}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    # A few rows may agree with the members by luck, so the fit is shrunk as James and Stein's is.
    fitted = (found[:members] @ flat).reshape(-1, outputs) + found[members:]
    constant = np.broadcast_to(responses.baseline, fitted.shape)
    gain = 2 * (responses.loss(constant)[0] - responses.loss(fitted)[0]) / noise
    trust = max(_LEAST_TRUST, 1 - _BY_CHANCE / max(gain, 1e-9))
    factors, biases = trust * found[:members], trust * found[members:] + (1 - trust) * constant[0]
    return factors, biases - factors @ centres
