"""What all figures share: fonts, colours, titles, and which policies fit."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simrec.metrics import METRICS
from simrec.scenario import family_of
from simrec.store import Results

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "text.parse_math": False,  # a name with dollar signs is text
    "svg.fonttype": "none",  # so that the browser finds a font for any script
    "svg.hashsalt": "simrec",  # the same results give the same files
}
"""Figures are made and saved under these settings."""

COLOURS = ("#0072B2", "#E69F00", "#D55E00", "#009E73", "#CC79A7", "#56B4E9")  # Okabe and Ito
INK = "#222222"
GROUP_COLOURS = ("#332288", "#DDCC77", "#117733", "#CC6677", "#88CCEE", "#AA4499", "#44AA99", "#999999")  # Tol
_POLICY_COLOURS = (*COLOURS, INK, "#999999", "#882255", "#999933")
_MOST_POLICIES = 6
_LONGEST_LABEL = 40
_DIRECTIONS = {"higher": "higher is better", "lower": "lower is better", "neither": "neither way is better"}


def direction(metric: str) -> str:
    return _DIRECTIONS[METRICS[metric].better]


def axis_label(metric: str) -> str:
    return f"{METRICS[metric].label}, {direction(metric)}"


def short(name: str) -> str:
    """A name from the user's data, as one line that fits a figure."""
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def colours(names: Iterable[str], palette: tuple[str, ...] = _POLICY_COLOURS) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(palette)))


def compared_policies(results: Results) -> list[str]:
    """The personal policies, or all where those are fewer than two. Of very many, the ends of each sweep come first."""
    policies = results.scenario.policies
    names = [name for name, policy in policies.items() if policy.model.build().personal]
    names = names if len(names) > 1 else list(policies)
    firsts, lasts = ({family_of(name): name for name in order}.values() for order in (names[::-1], names))
    chosen = list(dict.fromkeys([*reversed(firsts), *lasts, *names]))[:_MOST_POLICIES]
    return [name for name in names if name in chosen]


def legend_below(figure: Figure, panel: Axes, columns: int) -> None:
    handles, labels = panel.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, fontsize=8, columnspacing=1)


def finish(figure: Figure, results: Results, title: str) -> Figure:
    source = " (synthetic log)" if results.dataset["synthetic"] else ""
    figure.suptitle(title + source, x=0.01, ha="left", fontsize=9.5, fontweight="bold")
    return figure
