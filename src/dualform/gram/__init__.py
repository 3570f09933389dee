"""Kernel values: a dense matrix, or blocks made on demand. Internal."""
