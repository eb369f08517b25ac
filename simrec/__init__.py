"""simrec simulates what a recommender does to a catalogue and its audience once it learns from its own output."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from simrec.core.errors import InputError

if TYPE_CHECKING:
    from simrec.api.deploying import auto_temperature, balanced_prices, balanced_top_k, gumbel_top_k
    from simrec.api.evaluating import evaluate, split
    from simrec.api.inspecting import Inspection, inspect
    from simrec.api.recommending import recommend
    from simrec.api.results import compare, export, figures, load, redraw, summary
    from simrec.api.running import ArmsFailedError, run, validate
    from simrec.api.starting import init
    from simrec.api.tuning import Tuned, tune
    from simrec.audience import Shown
    from simrec.data import Events
    from simrec.data.sources.example import example_log
    from simrec.metrics import Lists
    from simrec.models import Training
    from simrec.ranking import Query
    from simrec.report.comparison import Comparison
    from simrec.store import Results

__version__ = version("simrec")
__all__ = [
    "ArmsFailedError",
    "Comparison",
    "Events",
    "InputError",
    "Inspection",
    "Lists",
    "Query",
    "Results",
    "Shown",
    "Training",
    "Tuned",
    "auto_temperature",
    "balanced_prices",
    "balanced_top_k",
    "compare",
    "evaluate",
    "example_log",
    "export",
    "figures",
    "gumbel_top_k",
    "init",
    "inspect",
    "load",
    "recommend",
    "redraw",
    "run",
    "split",
    "summary",
    "tune",
    "validate",
]

_MODULES = {
    "api.deploying": ("auto_temperature", "balanced_prices", "balanced_top_k", "gumbel_top_k"),
    "api.evaluating": ("evaluate", "split"),
    "api.inspecting": ("Inspection", "inspect"),
    "api.recommending": ("recommend",),
    "api.results": ("compare", "export", "figures", "load", "redraw", "summary"),
    "api.running": ("ArmsFailedError", "run", "validate"),
    "api.starting": ("init",),
    "api.tuning": ("Tuned", "tune"),
    "audience": ("Shown",),
    "data": ("Events",),
    "data.sources.example": ("example_log",),
    "metrics": ("Lists",),
    "models": ("Training",),
    "ranking": ("Query",),
    "report.comparison": ("Comparison",),
    "store": ("Results",),
}


def __getattr__(name: str) -> Any:
    """Import a name on its first use, so that neither `--help` nor a deployed ranker waits for torch."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"simrec.{module}"), name)
    raise AttributeError(f"module 'simrec' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
