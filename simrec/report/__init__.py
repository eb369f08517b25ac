"""The page, its figures and the terminal's summary, all drawn from a run's results.

Each section of the page is a module of `sections`, with a template of the same name. The other modules are shared.
"""

from simrec.report.log_description import describe_log
from simrec.report.page import draw_figures, write_report
from simrec.report.terminal import terminal_summary

__all__ = ["describe_log", "draw_figures", "terminal_summary", "write_report"]
