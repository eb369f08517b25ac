"""What each check of the agents means, and when the agents fail it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

_LEAST_GAIN = 0.02  # nats an event
_MOST_NOISE = 0.2  # of a distance; with more, even wrong agents might pass
_UNFORESEEN = "do not foresee the log's later plays"
_CHURN_RATIO = 1.25


class Outcome(NamedTuple):
    """A row of the table `validation`, without the check's name."""

    value: float
    baseline: float
    noise: float
    """It is NaN where it is not known. The rules below then go by their fixed limits alone."""

    def gains_less_than(self, least: float) -> bool:
        """Return whether the gain over the baseline is below that, or within chance."""
        gain = self.value - self.baseline
        return gain < least or gain < self.noise

    def is_off_by(self, tolerance: float) -> bool:
        """Return whether this error exceeds by that much what chance explains, or is clearly above the baseline's."""
        return self.value > self.noise + tolerance or self.is_worse_than_baseline

    @property
    def is_worse_than_baseline(self) -> bool:
        """Whether this error is clearly above the baseline's, and above what chance explains."""
        return self.value > self.baseline + 0.03 and not self.value <= self.noise

    @property
    def differs(self) -> bool:
        """Whether the value and the baseline are further apart than chance explains."""
        return not abs(self.value - self.baseline) <= self.noise


@dataclass(frozen=True)
class CheckSpec:
    """How one check is explained and judged."""

    meaning: str
    baseline: str
    """The name of what the agents are compared with."""
    is_poor: Callable[[Outcome], bool]
    warning: str
    """What is said of a poor value. It may hold `{value}` and `{baseline}`."""
    failure: str | None
    """What the simulated viewers then do wrong, in plain words. It is None if an arm can still be recommended."""
    most_noise: float = math.inf
    """With more noise than this, a check that is not failed is not passed either."""


def _churn(meaning: str, what: str, number: str, least_gap: float) -> CheckSpec:
    """Return the check of one measure of churn. `number` is its format, and a gap below `least_gap` is harmless."""

    def is_poor(outcome: Outcome) -> bool:
        low, high = sorted(outcome[:2])
        return high > _CHURN_RATIO * low and high - low > least_gap and outcome.differs

    warning = f"In the backtest, {what} is {{value:{number}}}, and in the real log {{baseline:{number}}}."
    return CheckSpec(meaning, "the real log", is_poor, warning, "move on to new titles at the wrong pace")


CHECKS = {
    "heldout_loglik": CheckSpec(
        "Log-likelihood of held-out events, in nats each; higher is better",
        "popularity",
        lambda outcome: outcome.gains_less_than(_LEAST_GAIN),
        "The agents know no more than popularity: they predict held-out events no better. This run can say little "
        "about personalisation.",
        "know no more about real tastes than popularity does",
    ),
    "heldout_hr": CheckSpec(
        "Hit rate of the agents' likeliest items; higher is better",
        "popularity",
        lambda outcome: outcome.value < 0.9 * outcome.baseline and outcome.differs,
        "The agents' likeliest items hit fewer held-out events than the most popular do ({value:.1%} against "
        "{baseline:.1%}).",
        "predict real plays worse than a list of hits does",
    ),
    "policy_rank_tau": CheckSpec(
        "Kendall's tau between the agents' and the held-out events' ranking of the policies; 1 is the same order",
        "popularity",
        lambda outcome: outcome.value < 0.7 and not 1 - outcome.value <= outcome.noise,
        "The agents rank the policies unlike held-out events do (Kendall's tau {value:.2f}).",
        "rank recommenders otherwise than real viewers do",
    ),
    "policy_level_error": CheckSpec(
        "Mean absolute log ratio of the policies' recall as the agents expect it to their real recall; lower is better",
        "popularity",
        lambda outcome: outcome.value > max(0.2, outcome.noise),
        "The recall that the agents expect of a policy is far from its real one (the mean log ratio is {value:.2f}).",
        "misjudge how well recommenders do with real viewers",
    ),
    "item_popularity": CheckSpec(
        "Share of round 1's consumption that is on other items than calibration aimed at; lower is better",
        "all items alike",
        lambda outcome: outcome.is_off_by(0.05),
        "The simulated items' shares are far from those that the agents were calibrated to.",
        "play other titles than real viewers do",
        _MOST_NOISE,
    ),
    "user_activity": CheckSpec(
        "The same for tenths of the users, by activity",
        "all users alike",
        lambda outcome: outcome.is_off_by(0.1),
        "The agents' activity is unlike that of the log's users.",
        "are more or less active than real viewers are",
        _MOST_NOISE,
    ),
    "user_clusters": CheckSpec(
        "Mean error in how far each user cluster leans to Blockbusters; lower is better",
        "shuffled agents",
        lambda outcome: outcome.is_off_by(0.1),
        "The user clusters lean to Blockbusters otherwise than in held-out events, so distrust results by cluster.",
        None,
    ),
    "item_cooccurrence": CheckSpec(
        "Correlation between which top items go together in the log and for the agents; higher is better",
        "shuffled agents",
        lambda outcome: outcome.gains_less_than(0.1),
        "Items that go together in the log hardly do for the agents (correlation {value:.2f}).",
        "do not combine titles as real viewers do",
    ),
    "backtest_loglik": CheckSpec(
        "Log-likelihood of the events in the log's last fifth; higher is better",
        "recent popularity",
        lambda outcome: outcome.gains_less_than(_LEAST_GAIN),
        "Agents from the log's earlier part predict its later events no better than popularity.",
        _UNFORESEEN,
    ),
    "backtest_item_shares": CheckSpec(
        "Share of the known items' later events that a simulation from the log's earlier part puts on the wrong items",
        "best naive forecast",
        lambda outcome: (outcome.value > 0.25 and not outcome.value <= outcome.noise) or outcome.is_worse_than_baseline,
        "A simulation from the log's earlier part puts {value:.0%} of the later consumption on the wrong items "
        "({baseline:.0%} if things go on as before), so it is no forecast for single items.",
        None,
    ),
    "backtest_top10_share": CheckSpec(
        "Its error in the top ten's share",
        "best naive forecast",
        lambda outcome: (outcome.value > 0.1 and not outcome.value <= outcome.noise) or outcome.is_worse_than_baseline,
        "A simulation from the log's earlier part misses the later top-10 share by {value:.0%} of consumption.",
        _UNFORESEEN,
    ),
    "churn_last_top10_share": _churn(
        "Share of a period's events in that simulation that go to the top ten of the period before",
        "the share of the last period's top ten",
        ".0%",
        least_gap=0.02,
    ),
    "churn_young_share": _churn(
        "Share that go to items under seven periods old", "the share of young items", ".0%", least_gap=0.02
    ),
    "churn_top10_entries": _churn(
        "Number of a period's top ten that were not among them four periods earlier",
        "the number of new entries to the top ten",
        ".1f",
        least_gap=1,
    ),
}
"""Every check by name, in the order of the report."""
