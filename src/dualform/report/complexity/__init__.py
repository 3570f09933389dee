"""The report of the sample-complexity lab, from its saved results. Internal."""

from dualform.report.complexity.writer import write_report

__all__ = ["write_report"]
