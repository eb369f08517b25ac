"""The assumptions about the audience that a log cannot settle. They are keys of a scenario's `world`."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, WrapValidator, field_validator

from simrec.audience.click_models import CLICK_MODELS, ClickModel, PluginChoiceSettings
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
    """These settings name an audience of your own, which is a class with `begin(rng)` and `appeal(users)`."""

    kind = "audience"
    methods = ("begin", "appeal")


def _choice(given: Any) -> Any:
    """Read `world.choice` as the name of a built-in rule, or else as a plug-in's settings."""
    if isinstance(given, PluginChoiceSettings) or (isinstance(given, str) and given in CLICK_MODELS):
        return given
    fields = given if isinstance(given, dict) else {"name": given}
    name = fields.get("name")
    if not PluginChoiceSettings.for_name(name):
        raise mistake(f"unknown choice rule {given!r}. {suggestion(str(name), CLICK_MODELS)} Or name my_file.MyName.")
    return PluginChoiceSettings.model_validate(fields)


class TimedTurnover(Settings):
    """A share of the audience leaves in a length of time, however long a round is. This needs a log with dates."""

    share: Share
    """This share of the agents is replaced in that time."""
    per: Duration
    """This is the length of time, such as `12h`, `7d` or `2w`."""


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
    """These keys of a scenario's `world` say who the agents are, and how they choose."""

    audience: Annotated[PluginAudienceSettings, by_name("audience", {}, PluginAudienceSettings.for_name)] | None = None
    """A plug-in, such as `my_file.MyAudience`, supplies the audience, and the scenario then has no `data`. Without
    one, the audience is fitted to the log."""
    choice: Annotated[Literal["logit", "cascade", "clicks"] | PluginChoiceSettings, BeforeValidator(_choice)] = "logit"
    """This says how an agent goes through its list. With `logit`, it makes one choice among the listed items, browsing
    and leaving. With `cascade`, it reads down the list and takes the first item that attracts it. With `clicks`, it
    decides on each slot separately, and may take several. A plug-in is named like `my_file.MyRule`."""
    agents: Annotated[int, Field(ge=10, le=10**8, strict=True)] | None = None
    """The audience has this many agents, which are sampled from the log's users. By default, there is one for each
    user."""
    logged_under: str | None = None
    """This policy chose people's lists while the log was collected, and its effect is taken out of the items' appeal.
    It is either `none`, for a log of browsing alone, or the first arm's policy in round 1."""
    list_share: OrAuto[OpenShare] = "auto"
    """This share of consumption comes from the recommendation list at the start. With `auto`, it is measured from the
    log's `from_list` column, or guessed if there is none."""
    leave_share: OpenShare = 0.5
    """This share of visits ends with nothing consumed at the start."""
    popularity_as_taste: Share = 0.3
    """This says why popular items are popular, which a log cannot tell. At 1, it is because they are liked. At 0, it
    is because they are known."""
    affinity_as_taste: Annotated[float, Field(ge=0, le=4, strict=True)] = 0.2
    """This says why people differ in what they consume, which a log cannot tell either. At 1, it is because their
    tastes differ. At 0, it is because they come across different items. Above 1, tastes are stronger than the log
    shows."""
    volume: Positive = 0.1
    """A round has this many events, as a share of the log's. `simulation.round` replaces it with a measured value."""
    turnover: Annotated[Share | Literal["auto"] | TimedTurnover, WrapValidator(_turnover)] = "auto"
    """This share of the agents is replaced by newcomers after each round. `auto` is volume / (1 + volume), which keeps
    the mean length of histories, or 0 for a supplied audience. A share in a length of time, such as
    `{share: 0.1, per: 7d}`, follows the length of a round."""
    repeats: OrAuto[bool] = "auto"
    """If this is true, every view counts, and an item can be listed and consumed again. `auto` is true if over a tenth
    of the log's views are repeats."""
    catalogue: Literal["windows", "frozen"] = "windows"
    """This says which items are available in the rounds. With `windows`, availability follows the item table. With
    `frozen`, that of the logged items stays as at the log's end."""
    position_discount: Strength = 1.0
    """This says how fast attention falls down a list. Rank r gets 1 / log2(r + 1) to this power, so at 0 all slots are
    alike."""
    time: Literal["auto", "moving", "frozen"] = "auto"
    """With `moving`, items premiere, peak and fade as far as they did in the log, which must have dates. With `frozen`,
    every item stays as popular as it was over the whole log. `auto` is `moving` if the log has dates."""
    tastes: Literal["auto", "combined", "low_rank", "item_to_item"] = "auto"
    """This model of tastes is fitted to the log. With `low_rank`, agents and items are vectors. With `item_to_item`,
    an agent likes the items that often occur together with its favourites. `combined` has both, and a short-term
    interest in what follows the agent's latest items. `auto` is `combined`, or `low_rank` if you set `time: frozen`."""
    taste_dim: Count = 16
    """The vectors of `low_rank` and `combined` tastes have this many dimensions."""

    @field_validator("logged_under")
    @classmethod
    def _none_is_no_policy(cls, name: str | None) -> str | None:
        return None if name == "none" else name

    def click_model(self) -> ClickModel | None:
        """Return the click model that `choice` names, or None for the logit."""
        return CLICK_MODELS[self.choice] if isinstance(self.choice, str) else self.choice.build()

    @property
    def allows_repeats(self) -> bool:
        """Whether an item can be consumed again. `auto` is replaced by true or false once the log has been read."""
        return self.repeats is True

    @property
    def time_moves(self) -> bool:
        """Whether life cycles are fitted. The scenario's own `auto` is replaced once the log has been read."""
        return self.time == "moving"

    @property
    def taste_model(self) -> str:
        """The model of tastes that `tastes` stands for."""
        if self.tastes != "auto":
            return self.tastes
        return "low_rank" if self.time == "frozen" else "combined"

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
