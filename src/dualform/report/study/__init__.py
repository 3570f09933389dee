"""The report of a study, from its saved results. Internal.

Each module computes one section: its figures, its tables and every sentence that depends on the
results. The Typst sources hold the text that is true of every study. An algorithm is defined by
its file in `methods/definitions`, or else by the words that the study saved.
"""
