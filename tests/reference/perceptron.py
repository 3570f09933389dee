"""The dual perceptron as a textbook gives it: every score is summed anew."""

from itertools import combinations

import numpy as np


def machine_signs(labels, n_classes, multiclass):
    """[machine, row]: +1, -1, or 0 for a row that the machine never sees."""
    if n_classes == 2:
        return np.array([np.where(labels == 1, 1, -1)])
    if multiclass == "ovr":
        return np.array([np.where(labels == a, 1, -1) for a in range(n_classes)])
    pairs = combinations(range(n_classes), 2)
    return np.array([(labels == a).astype(int) - (labels == b) for a, b in pairs])


def train(gram, signs, epochs, order):
    """The last α, the mean of the α after each visit, and the updates in each epoch."""
    alpha, total, updates = np.zeros(signs.shape), np.zeros(signs.shape), []
    for _ in range(epochs):
        updates.append(0)
        for row in order:
            for machine, sign in enumerate(signs[:, row]):
                if sign != 0 and sign * (alpha[machine] @ gram[row]) <= 0:
                    alpha[machine, row] += sign
                    updates[-1] += 1
            total += alpha
        if updates[-1] == 0:
            break
    return alpha, total / (len(updates) * len(order)), updates


def predict(scores, n_classes, multiclass):
    """From the scores [machine] of one row."""
    if n_classes == 2:
        return int(scores[0] > 0)
    if multiclass == "ovr":
        return int(np.argmax(scores))
    votes, sums = [0] * n_classes, [0] * n_classes
    for score, (a, b) in zip(scores, combinations(range(n_classes), 2), strict=True):
        votes[a if score >= 0 else b] += 1
        sums[a] += score
        sums[b] -= score
    return max(range(n_classes), key=lambda c: (votes[c], sums[c]))
