import pytest
from sklearn.datasets import load_digits


@pytest.fixture(scope="session")
def digits():
    """Four digits that are easily confused, so that every method makes mistakes."""
    X, y = load_digits(return_X_y=True)
    rows = [row for row in range(len(y)) if y[row] in (1, 3, 8, 9)][-200:]
    return X[rows][:, 16:40], y[rows]
