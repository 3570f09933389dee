"""The report of a study, from its saved results. Internal.

Each module computes one section: its figures, its tables and every sentence that depends on the
results. The Typst sources hold the text that is true of every study. To define a new algorithm,
add it to `learners.py` and `definitions.typ`.
"""
