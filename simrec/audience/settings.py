"""The assumptions about the audience that a log cannot settle. They are keys of a scenario's `world`."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, WrapValidator, field_validator

from simrec.audience.click_models import RULES, PluginChoiceSettings, Rule
from simrec.core.errors import suggestion
from simrec.core.plugins import PluginSettings
from simrec.core.settings import (
    Count,
    Duration,
    OpenShare,
    OrAuto,
    Positive,
    Settings,
    Share,
    Strength,
    by_name,
    mistake,
    seconds_in,
)


class PluginAudienceSettings(PluginSettings):
    kind = "audience"
    methods = ("begin", "appeal")


def _choice(given: Any) -> Any:
    name = given.get("name") if isinstance(given, dict) else given
    if isinstance(given, PluginChoiceSettings) or (isinstance(given, str) and given in RULES):
        return given
    if not PluginChoiceSettings.for_name(name):
        raise mistake(f"unknown choice rule {given!r}. {suggestion(str(name), RULES)} Or name my_file.MyName.")
    return PluginChoiceSettings.model_validate(given if isinstance(given, dict) else {"name": given})


class TimedTurnover(Settings):
    """A `share` of the audience leaves `per` length of time, however long a round is."""

    share: Share
    per: Duration


def _turnover(given: Any, validate: Callable[[Any], Any]) -> Any:
    """Validate a turnover with one message, where pydantic would give one for each of its forms."""
    if isinstance(given, Mapping):
        return TimedTurnover.model_validate(given)
    try:
        return validate(given)
    except ValidationError:
        forms = "a share from 0 to 1, 'auto', or a share in a length of time, such as {share: 0.1, per: 7d}"
        raise mistake(f"should be {forms}; found {given!r}.") from None


class AudienceSettings(Settings):
    audience: Annotated[PluginAudienceSettings, by_name("audience", {}, PluginAudienceSettings.for_name)] | None = None
    choice: Annotated[Literal["logit", "cascade", "clicks"] | PluginChoiceSettings, BeforeValidator(_choice)] = "logit"
    agents: Annotated[int, Field(ge=10, le=10**8, strict=True)] | None = None
    logged_under: str | None = None
    list_share: OrAuto[OpenShare] = "auto"
    leave_share: OpenShare = 0.5
    popularity_as_taste: Share = 0.5
    volume: Positive = 0.1
    turnover: Annotated[Share | Literal["auto"] | TimedTurnover, WrapValidator(_turnover)] = "auto"
    repeats: OrAuto[bool] = "auto"
    catalogue: Literal["windows", "frozen"] = "windows"
    position_discount: Strength = 1.0
    tastes: Literal["low_rank", "item_to_item"] = "low_rank"
    taste_dim: Count = 16

    @field_validator("logged_under")
    @classmethod
    def _none_is_no_policy(cls, name: str | None) -> str | None:
        return None if name == "none" else name

    def rule(self) -> Rule | None:
        """None for the logit, in which list, browsing and leaving are one choice."""
        return RULES[self.choice] if isinstance(self.choice, str) else self.choice.build()

    @property
    def allows_repeats(self) -> bool:
        """`auto` is settled once the log has been read."""
        return self.repeats is True

    def with_turnover_per_round(self, log_seconds: float) -> Self:
        """Return these settings with a timed turnover converted to a share per round, for a log of that duration."""
        if not isinstance(self.turnover, TimedTurnover):
            return self
        periods_per_round = self.volume * log_seconds / seconds_in(self.turnover.per)
        staying = (1 - self.turnover.share) ** periods_per_round
        return self.model_copy(update={"turnover": 1 - staying})

    @property
    def turnover_rate(self) -> float:
        """The share of agents who leave after a round. By default, histories keep their mean length."""
        assert not isinstance(self.turnover, TimedTurnover), "call with_turnover_per_round first"
        return self.volume / (1 + self.volume) if self.turnover == "auto" else self.turnover
