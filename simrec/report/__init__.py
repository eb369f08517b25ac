"""The page, its figures and the terminal's summary, all drawn from a run's results."""

from simrec.report.page import write_report
from simrec.report.terminal import terminal_summary

__all__ = ["terminal_summary", "write_report"]
