"""Saved models: their file format, and models that read tables. Internal."""
