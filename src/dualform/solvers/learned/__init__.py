"""Kernel ridge in a learned metric, stacked with small trees and a linear model.

`training.py` is the whole fit, and `model.py` its result. See docs/theory/learned.md.
"""
