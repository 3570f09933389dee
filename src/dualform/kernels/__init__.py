"""Kernels as values: `k(X, Z)` is the matrix of k between the rows of X and the rows of Z.

`+`, `*` and positive numbers combine kernels into new ones.

>>> (2 * Linear() + Polynomial(2, coef0=1))([[1, 2]], [[3, 2]])
array([[78.]])
"""

from dualform.kernels.formulas import Gaussian, Laplace, Linear, Polynomial

__all__ = ["Gaussian", "Laplace", "Linear", "Polynomial"]
