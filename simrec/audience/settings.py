"""The `world` part of a scenario: the assumptions that a log cannot settle."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from simrec.base.settings import Count, OpenShare, OrAuto, Positive, Settings, Share


class WorldSettings(Settings):
    agents: Annotated[int, Field(ge=10, le=10**8, strict=True)] | None = None
    logged_under: str | None = None
    list_share: OrAuto[OpenShare] = "auto"
    leave_share: OpenShare = 0.5
    popularity_as_taste: Share = 0.5
    volume: Positive = 0.1
    turnover: OrAuto[Share] = "auto"
    repeats: OrAuto[bool] = "auto"
    catalogue: Literal["windows", "frozen"] = "windows"
    position_discount: Annotated[float, Field(ge=0, le=10, strict=True)] = 1.0
    tastes: Literal["low_rank", "item_to_item"] = "low_rank"
    taste_dim: Count = 16

    @field_validator("logged_under")
    @classmethod
    def _none_is_no_policy(cls, name: str | None) -> str | None:
        return None if name == "none" else name

    @property
    def allows_repeats(self) -> bool:
        """`auto` is settled once the log has been read."""
        return self.repeats is True

    @property
    def turnover_rate(self) -> float:
        """By default the rate at which histories keep their mean length."""
        return self.volume / (1 + self.volume) if self.turnover == "auto" else self.turnover
