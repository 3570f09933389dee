"""Readers and named data sets. Internal."""
