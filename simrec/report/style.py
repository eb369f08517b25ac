"""What all figures share: fonts, colours, titles, and which policies fit."""

import io
import textwrap
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb

from simrec.metrics import Metric
from simrec.report import fonts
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
    "figure.autolayout": False,  # each figure names its layout
    "figure.constrained_layout.use": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a name with dollar signs is text
    "pdf.fonttype": 42,  # TrueType, as publishers ask
    "svg.fonttype": "none",  # so that the browser finds a font for any script
    "svg.hashsalt": "simrec",  # the same results give the same files
}
"""Figures are made and saved under these settings."""

INK = "#222222"
GREY = "#999999"
_GROUP_COLOURS = ("#332288", "#DDCC77", "#117733", "#CC6677", "#88CCEE", "#AA4499", "#44AA99", "#999999")  # Tol
_POLICY_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", GREY, "#F0E442")  # Okabe and Ito
_PALEST = 0.6  # the share of white in a sweep's first policy
MARKERS = "os^DvP<X>*hd"
_DASHES = ("-", "--", ":", "-.")
_MOST_POLICIES = 6
_LONGEST_LABEL = 40
_DIRECTIONS = {"higher": "higher is better", "lower": "lower is better", "neither": "neither way is better"}


class Figure(matplotlib.figure.Figure):
    """A figure that shows itself in a notebook without pyplot, and does not warn of each missing letter."""

    def draw(self, *args: Any, **kwargs: Any) -> None:
        with fonts.quietly():
            super().draw(*args, **kwargs)

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Any:
        with fonts.quietly():
            return super().get_tightbbox(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def style_for(letters: str) -> dict[Any, Any]:
    """Return `STYLE`, with the fonts that these letters need."""
    return STYLE | {"font.family": fonts.families(letters)}


def direction(metric: Metric) -> str:
    """Return which way is better, in words."""
    return _DIRECTIONS[metric.better]


def axis_label(metric: Metric) -> str:
    """Return a metric's label, and which way is better."""
    return f"{metric.label}, {direction(metric)}"


def printable(line: str) -> str:
    """Return a line without the control characters that a name from the user's data may hold."""
    return "".join(letter if letter.isprintable() else " " for letter in line)


def short(name: str, longest: int = _LONGEST_LABEL) -> str:
    """Return a name from the user's data as one line that fits a figure."""
    text = printable(name)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def group_colours(names: Iterable[str]) -> dict[str, str]:
    """Return a colour for each group of items."""
    return dict(zip(names, cycle(_GROUP_COLOURS)))


def policy_colours(results: Results) -> dict[str, str]:
    """Return each policy's colour, which is the same in every figure.

    The baseline's policy is black, and a sweep runs through shades of one colour.
    """
    names = list(results.scenario.policies)
    baseline = "mostpop"
    if simulation := results.scenario.simulation:
        names += simulation.tests
        baseline = simulation.policy_in(simulation.baseline, simulation.rounds)
    palette = cycle(_POLICY_COLOURS)
    colours = {}
    for family in _families(names):
        full = np.array(to_rgb(INK if baseline in family else next(palette)))
        for name, white in zip(reversed(family), np.linspace(0, _PALEST, len(family)), strict=True):
            colours[name] = to_hex(tuple(full + white * (1 - full)))
    return colours


def _families(policies: Iterable[str]) -> list[list[str]]:
    """Group the policies that come from one sweep. Any other policy is a family of its own."""
    families: dict[str, list[str]] = {}
    for name in policies:
        families.setdefault(family_of(name), []).append(name)
    return list(families.values())


def arm_styles(results: Results) -> dict[str, dict[str, Any]]:
    """Return each arm's line style: the colour of its last policy, with dashes if an earlier arm has that too."""
    simulation = results.simulation
    colours = policy_colours(results)
    styles: dict[str, dict[str, Any]] = {}
    for arm in results.arms:
        colour = colours[simulation.policy_in(arm, simulation.rounds)]
        n_earlier = sum(style["color"] == colour for style in styles.values())
        # The first arm, the baseline, is on top, since the other arms follow it until they switch.
        zorder = 2 if styles else 3
        styles[arm] = {"color": colour, "linestyle": _DASHES[n_earlier % len(_DASHES)], "zorder": zorder}
    return styles


def compared_policies(results: Results, with_mostpop: bool = False) -> list[str]:
    """Return the policies that a figure has room for.

    They are the personalised ones, or all where those are fewer than two. Of very many, each sweep's ends come first.
    """
    policies = results.scenario.policies
    has_room_for_mostpop = with_mostpop and len(policies) <= _MOST_POLICIES
    left_out = ("random",) if has_room_for_mostpop else ("random", "mostpop")
    names = [name for name, policy in policies.items() if policy.model.name not in left_out]
    if len(names) < 2:
        names = list(policies)
    families = _families(names)
    firsts = [family[0] for family in families]
    lasts = [family[-1] for family in families]
    chosen = list(dict.fromkeys(firsts + lasts + names))[:_MOST_POLICIES]
    return [name for name in names if name in chosen]


def policy_grid(n_rows: int, policies: list[str], height: float, **sharing: Any) -> tuple[Figure, Any]:
    """Return a figure and its grid of panels, which has a titled column for each policy."""
    figure = Figure(figsize=(max(6, 1 + 1.9 * len(policies)), height), layout="constrained")
    grid = figure.subplots(n_rows, len(policies), squeeze=False, **sharing)
    for panel, name in zip(grid[0], policies, strict=True):
        panel.set_title(textwrap.fill(name, 22), fontsize=9)
    return figure, grid


def legend_below(figure: Figure, panel: Axes, columns: int) -> None:
    """Put one panel's legend below the whole figure."""
    handles, labels = panel.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, fontsize=8, columnspacing=1)


def finish(figure: Figure, results: Results, title: str) -> Figure:
    """Give the figure its title, which says so if the data are synthetic, and return it."""
    if results.dataset["synthetic"]:
        title += " (synthetic log)" if results.scenario.has_log else " (synthetic world)"
    figure.suptitle(title, x=0.01, ha="left", fontsize=9.5, fontweight="bold")
    return figure
