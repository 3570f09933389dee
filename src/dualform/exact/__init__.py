"""Exact worked examples."""
