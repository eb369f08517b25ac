"""What all figures share: fonts, colours, titles, and which policies fit."""

import io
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
    "svg.fonttype": "none",  # so that the browser finds a font for any script
    "svg.hashsalt": "simrec",  # the same results give the same files
}
"""Figures are made and saved under these settings."""

INK, GREY = "#222222", "#999999"
_GROUP_COLOURS = ("#332288", "#DDCC77", "#117733", "#CC6677", "#88CCEE", "#AA4499", "#44AA99", "#999999")  # Tol
_POLICY_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", GREY, "#F0E442")  # Okabe and Ito
_PALEST = 0.6  # the share of white in a sweep's first policy
MARKERS = "os^DvP<X>*hd"
_DASHES = ("-", "--", ":", "-.")
_MOST_POLICIES = 6
_LONGEST_LABEL = 40
_DIRECTIONS = {"higher": "higher is better", "lower": "lower is better", "neither": "neither way is better"}


class Figure(matplotlib.figure.Figure):
    """Shows itself in a notebook, which otherwise takes pyplot and its global state."""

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
    return _DIRECTIONS[metric.better]


def axis_label(metric: Metric) -> str:
    return f"{metric.label}, {direction(metric)}"


def short(name: str) -> str:
    """A name from the user's data, as one line that fits a figure."""
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def group_colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, cycle(_GROUP_COLOURS)))


def policy_colours(results: Results) -> dict[str, str]:
    """The same in every figure. The baseline's policy is black, and a sweep runs through shades of one colour."""
    scenario, simulation = results.scenario, results.scenario.simulation
    baseline = simulation.policy_in(simulation.baseline, simulation.rounds) if simulation else "mostpop"
    families: dict[str, list[str]] = {}
    for name in (*scenario.policies, *(simulation.tests if simulation else ())):
        families.setdefault(family_of(name), []).append(name)
    palette, colours = cycle(_POLICY_COLOURS), {}
    for names in families.values():
        full = np.array(to_rgb(INK if baseline in names else next(palette)))
        for name, white in zip(names[::-1], np.linspace(0, _PALEST, len(names)), strict=True):
            colours[name] = to_hex(tuple(full + white * (1 - full)))
    return colours


def arm_styles(results: Results) -> dict[str, dict[str, Any]]:
    """An arm has the colour of the policy that it ends on, and dashes if an earlier arm has that colour too."""
    simulation, colours = results.simulation, policy_colours(results)
    styles: dict[str, dict[str, Any]] = {}
    for arm in results.arms:
        colour = colours[simulation.policy_in(arm, simulation.rounds)]
        n_earlier = sum(style["color"] == colour for style in styles.values())
        # The baseline is on top, since the other arms follow it until they switch.
        styles[arm] = {"color": colour, "linestyle": _DASHES[n_earlier % len(_DASHES)], "zorder": 2 + (not styles)}
    return styles


def compared_policies(results: Results, with_mostpop: bool = False) -> list[str]:
    """The personal policies, or all where those are fewer than two. Of very many, the ends of each sweep come first."""
    policies = results.scenario.policies
    left_out = ("random",) if with_mostpop and len(policies) <= _MOST_POLICIES else ("random", "mostpop")
    names = [name for name, policy in policies.items() if policy.model.name not in left_out]
    names = names if len(names) > 1 else list(policies)
    firsts, lasts = ({family_of(name): name for name in order}.values() for order in (names[::-1], names))
    chosen = list(dict.fromkeys([*reversed(firsts), *lasts, *names]))[:_MOST_POLICIES]
    return [name for name in names if name in chosen]


def legend_below(figure: Figure, panel: Axes, columns: int) -> None:
    handles, labels = panel.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, fontsize=8, columnspacing=1)


def finish(figure: Figure, results: Results, title: str) -> Figure:
    source = f" (synthetic {'log' if results.scenario.has_log else 'world'})" * results.dataset["synthetic"]
    figure.suptitle(title + source, x=0.01, ha="left", fontsize=9.5, fontweight="bold")
    return figure
