"""Saved results become figures and text; nothing here trains. Internal."""
