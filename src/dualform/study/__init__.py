"""Splits, cross-validation and the results of comparing methods. Internal."""
