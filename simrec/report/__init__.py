"""The page, its figures and the terminal's summary, all drawn from a run's results."""

from simrec.report.gallery import draw_figures
from simrec.report.page import write_report
from simrec.report.terminal import describe_log, terminal_summary

__all__ = ["describe_log", "draw_figures", "terminal_summary", "write_report"]
