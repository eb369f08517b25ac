"""What a run records about each simulated world. It is stored in the manifest, under `calibration`."""

from dataclasses import asdict, dataclass, field
from typing import Any

from simrec.audience import Calibration

BASE_WORLD = "base"
"""The name of the scenario's own world. The others are named after what they change, as `popularity_as_taste=1`."""


@dataclass(frozen=True)
class Variation:
    """The one key of `world` in which a world differs from the base world."""

    key: str
    value: Any
    base_value: Any


@dataclass(frozen=True)
class Movement:
    """How much the log's catalogue moves, by its fitted life cycles."""

    period: str
    """The length of the periods into which the log was cut, such as `7d`."""
    gain: float
    """How much better the life cycles predict held-out events than constant shares do, in nats an event."""
    premieres: float
    """The mean number of premieres in a period."""


@dataclass(frozen=True)
class WorldRecord:
    """The values that were settled for one world before its first round."""

    list_share: float
    """The share of consumption that comes from the list at the start."""
    list_share_limit: float | None
    """The most that the log allows for that, if it was collected under the starting policy."""
    turnover: float
    """The share of agents who leave after a round."""
    replicates: tuple[Calibration | None, ...]
    """The calibration of each replicate. A supplied audience has none."""
    variation: Variation | None = None
    """None for the base world."""
    items_available: tuple[int, ...] = ()
    """Where items have windows, the number of the logged ones that are available in each round."""
    demand_available: tuple[float, ...] = ()
    """For each round, those items' share of the views in the log's last tenth."""
    movement: Movement | None = None
    """None where the world's catalogue is still."""
    settings: dict[str, float] = field(default_factory=dict)
    """The keys of `world` whose values were drawn or came from evidence, in the place of the scenario's."""
    has_short_term_interest: bool = False
    """Whether the order of the log's events gave one to the agents of any replicate."""

    def to_json(self) -> dict[str, Any]:
        """Return the record as the manifest holds it."""
        stored: dict[str, Any] = {
            "list_share": self.list_share,
            "list_share_limit": self.list_share_limit,
            "turnover": self.turnover,
            "replicates": [
                {"replicate": number, **(asdict(calibration) if calibration else {})}
                for number, calibration in enumerate(self.replicates, start=1)
            ],
        }
        variation = self.variation
        if variation:
            stored |= {"assumption": variation.key, "value": variation.value, "base": variation.base_value}
        if self.items_available:
            stored |= {"items_on_offer": list(self.items_available), "demand_on_offer": list(self.demand_available)}
        if self.movement:
            stored["life_cycles"] = asdict(self.movement)
        if self.settings:
            stored["settings"] = self.settings
        if self.has_short_term_interest:
            stored["short_term_interest"] = True
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "WorldRecord":
        """Return the record that `to_json` stored."""
        solved = ({key: value for key, value in each.items() if key != "replicate"} for each in stored["replicates"])
        is_varied = "assumption" in stored
        return cls(
            list_share=stored["list_share"],
            list_share_limit=stored["list_share_limit"],
            turnover=stored["turnover"],
            replicates=tuple(Calibration(**values) if values else None for values in solved),
            variation=Variation(stored["assumption"], stored["value"], stored["base"]) if is_varied else None,
            items_available=tuple(stored.get("items_on_offer", ())),
            demand_available=tuple(stored.get("demand_on_offer", ())),
            movement=Movement(**stored["life_cycles"]) if "life_cycles" in stored else None,
            settings=stored.get("settings", {}),
            has_short_term_interest=stored.get("short_term_interest", False),
        )
