"""Everything that a run found. The report is drawn from this alone."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from simrec.scenario import Scenario, SimulationSettings

FORMAT_VERSION = 3
BASE_WORLD = "base"

COLUMNS = {
    "offline": ["policy", "replicate", "k", "users", "metric", "value"],
    "rounds": ["world", "arm", "replicate", "round", "users", "metric", "value"],
    "effects": ["world", "arm", "baseline", "users", "metric", "difference", "low", "high"],
    "offline_after": ["world", "arm", "policy", "k", "users", "metric", "value"],
    "tuning": ["world", "arm", "replicate", "round", "policy", "k", "epoch_kept", "temperature", "bound_reached"],
    "offline_valid": ["policy", "replicate", "k", "users", "metric", "value"],
    "groups": ["world", "arm", "replicate", "round", "policy", "k", "group", "listing_rate", "true_positive_rate"],
    "activity": ["of", "events", "count"],
    "rankings": ["policy", "users", "user", "rank", "item", "item_cluster", "mostpop_rank"],
    "scores": ["policy", "pairs", "name", "score", "density"],
    "catalogue": ["item", "title", "item_cluster", "events"],
    "exposure": ["world", "arm", "item", "exposure", "difference", "low", "high"],
    "validation": ["check", "value", "baseline"],
    "verdicts": ["arm", "users", "metric", "verdict", "lowest", "highest", "assumption", "break_even"],
    "tests": ["world", "arm", "metric", "quantity", "value", "low", "high"],
    "estimates": ["world", "arm", "replicate", "policy", "support", "ips", "snips", "truth"],
    "providers": ["world", "arm", "replicate", "provider", "catalogue", "exposure", "consumption"],
    "new_items": ["world", "arm", "replicate", "item", "like", "appeal", "arrived", "last_round", "found", "events"],
    "network": ["arm", "item", "other", "weight", "community"],
}

_NUMBERS = {
    **dict.fromkeys(("replicate", "k", "round", "epoch_kept", "events", "count", "rank", "mostpop_rank"), "Int64"),
    **dict.fromkeys(
        ("value", "difference", "low", "high", "temperature", "lowest", "highest", "break_even"), "float64"
    ),
    **dict.fromkeys(("listing_rate", "true_positive_rate", "score", "density", "exposure"), "float64"),
    **dict.fromkeys(("support", "ips", "snips", "truth", "catalogue", "consumption", "appeal", "weight"), "float64"),
    **dict.fromkeys(("arrived", "last_round", "found", "community"), "Int64"),
}


def table(name: str, rows: list[dict[str, Any]] | pd.DataFrame) -> pd.DataFrame:
    """With that table's columns and types."""
    types = {column: _NUMBERS.get(column, "str") for column in COLUMNS[name]}
    types |= {"baseline": "float64"} if name == "validation" else {}  # elsewhere it names an arm
    return pd.DataFrame(rows, columns=COLUMNS[name]).astype(types)


@dataclass(frozen=True, repr=False)
class Results:
    """Each table is the CSV file of the same name. Those of the loop are empty without a simulation."""

    scenario: Scenario
    dataset: dict[str, Any]
    manifest: dict[str, Any]
    offline: pd.DataFrame
    rounds: pd.DataFrame
    effects: pd.DataFrame
    offline_after: pd.DataFrame
    """The offline table again, on the log that each arm left in the first replicate."""
    tuning: pd.DataFrame
    """What each fit chose. The offline study's rows have no world, arm or round."""
    offline_valid: pd.DataFrame
    """The offline study's main metrics on the validation events, from which settings may be chosen."""
    groups: pd.DataFrame
    """The rates behind RSP and REO. The offline study's rows have no world, arm or round."""
    activity: pd.DataFrame
    rankings: pd.DataFrame
    scores: pd.DataFrame
    catalogue: pd.DataFrame
    exposure: pd.DataFrame
    """The share of agents whose list holds each item, and its difference from the baseline's."""
    validation: pd.DataFrame
    """Checks of the agents against the log, each beside a naive baseline."""
    verdicts: pd.DataFrame
    """Whether each effect holds in every world, depends on an assumption, or is unclear."""
    tests: pd.DataFrame
    """What each A/B test measured, beside the true effect of a roll-out."""
    estimates: pd.DataFrame
    """IPS and SNIPS estimates of other policies from each arm's last round, beside the truth."""
    providers: pd.DataFrame
    new_items: pd.DataFrame
    network: pd.DataFrame
    """The links of the co-consumption graph. Those from before the first round have no arm."""
    folder: Path | None = None

    def __repr__(self) -> str:
        filled = ", ".join(f"{name} ({len(rows):,} rows)" for name in COLUMNS if len(rows := getattr(self, name)))
        return f"<Results{f' in {self.folder}' if self.folder else ''}: {filled}>"

    def in_world(self, world: str = BASE_WORLD) -> "Results":
        """Without the rows of the other worlds."""
        tables = {name: getattr(self, name) for name, columns in COLUMNS.items() if "world" in columns}
        return replace(self, **{name: rows[rows["world"].fillna(world) == world] for name, rows in tables.items()})

    @property
    def failed_arms(self) -> dict[str, str]:
        """Why each failed. They have no rows."""
        return self.manifest.get("failed_arms", {})

    @property
    def arms(self) -> list[str]:
        """Those that finished."""
        return [arm for arm in self.simulation.arms if arm not in self.failed_arms]

    @property
    def simulation(self) -> SimulationSettings:
        """For a run that is known to have one."""
        assert self.scenario.simulation is not None
        return self.scenario.simulation
