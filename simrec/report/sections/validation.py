"""The section "Why believe the agents": the checks of the agents against the log."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from simrec.ranking import LEAST_TESTED_USERS
from simrec.report import evidence
from simrec.report.section import Content, PageInput, Section
from simrec.report.tables import cell
from simrec.store import Results
from simrec.store.verdicts import has_too_few_users

_LEAST_GAIN = 0.02  # nats an event
_OF_LISTS = ("heldout_hr", "policy_rank_tau")
_OF_TESTED_USERS = ("heldout_loglik", "user_clusters", *_OF_LISTS)


@dataclass(frozen=True)
class _Check:
    """How the report explains and judges one check."""

    meaning: str
    baseline: str
    """The name of the naive baseline."""
    is_poor: Callable[[float, float], bool]
    """Judges the agents' value, given the baseline's."""
    warning: str
    """What is said of a poor value. It may hold `{value}` and `{baseline}`."""


def _is_further_off(error: float, baseline: float) -> bool:
    return error > baseline + 0.03


CHECKS = {
    "heldout_loglik": _Check(
        "Log-likelihood of held-out events, in nats each; higher is better",
        "popularity",
        lambda value, baseline: value < baseline + _LEAST_GAIN,
        "The agents know no more than popularity: they predict held-out events no better. This run can say little "
        "about personalisation.",
    ),
    "heldout_hr": _Check(
        "Hit rate of the agents' likeliest items; higher is better",
        "popularity",
        lambda value, baseline: value < 0.9 * baseline,
        "The agents' likeliest items hit fewer held-out events than the most popular do ({value:.1%} against "
        "{baseline:.1%}).",
    ),
    "policy_rank_tau": _Check(
        "Kendall's tau between the agents' and the held-out events' ranking of the policies; 1 is the same order",
        "popularity",
        lambda value, _: value < 0.5,
        "The agents rank the policies unlike held-out events do (Kendall's tau {value:.2f}).",
    ),
    "item_popularity": _Check(
        "Share of simulated consumption that is on other items than the log's; calibrated, so mostly noise",
        "all items alike",
        _is_further_off,
        "The simulated items' shares are far from the log's.",
    ),
    "user_activity": _Check(
        "The same for tenths of the users, by activity; also calibrated",
        "all users alike",
        _is_further_off,
        "The agents' activity is unlike that of the log's users.",
    ),
    "user_clusters": _Check(
        "Mean error in how far each user cluster leans to Blockbusters; lower is better",
        "shuffled agents",
        _is_further_off,
        "The user clusters lean to Blockbusters otherwise than in held-out events, so distrust results by cluster.",
    ),
    "item_cooccurrence": _Check(
        "Correlation between which top items go together in the log and for the agents; higher is better",
        "shuffled agents",
        lambda value, baseline: value < baseline + 0.1,
        "Items that go together in the log hardly do for the agents (correlation {value:.2f}).",
    ),
    "backtest_item_shares": _Check(
        "Share of the log's last fifth that a simulation from the rest puts on the wrong items",
        "as before",
        lambda value, baseline: value > 0.25 or _is_further_off(value, baseline),
        "A simulation from the log's earlier part puts {value:.0%} of the later consumption on the wrong items "
        "({baseline:.0%} if things go on as before), so it is no forecast for single items.",
    ),
    "backtest_top10_share": _Check(
        "Its error in the top ten's share",
        "as before",
        lambda value, baseline: value > 0.1 or _is_further_off(value, baseline),
        "A simulation from the log's earlier part misses the later top-10 share by {value:.0%} of consumption.",
    ),
    "backtest_loglik": _Check(
        "Log-likelihood of known users' events in that fifth; higher is better",
        "popularity",
        lambda value, baseline: value < baseline + _LEAST_GAIN,
        "Tastes from the log's earlier part predict its later events no better than popularity.",
    ),
}


def warnings(results: Results) -> list[str]:
    """Return a sentence for each check that the agents fail."""
    return [
        CHECKS[check].warning.format(value=value, baseline=baseline)
        for check, value, baseline in results.validation.itertuples(index=False)
        if _flag(results, check, value, baseline) == "poor"
    ]


def tested(results: Results) -> str:
    """Return the words that say how many users the held-out checks rest on."""
    count = results.manifest.get("checked_users")
    return evidence.tested(results) if count is None else evidence.users_in_words(count)


def _flag(results: Results, check: str, value: float, baseline: float) -> str:
    """Return `poor`, `not judged`, or nothing for a check that the agents pass."""
    # With world.agents, the checks see only a sample of the log's tested users.
    too_few = has_too_few_users(results) or results.manifest.get("checked_users", math.inf) < LEAST_TESTED_USERS
    if check in _OF_TESTED_USERS and too_few:
        return "not judged"
    if check in _OF_LISTS and not evidence.can_compare(results, results.scenario.offline.main_k):
        return "not judged"
    return "poor" if CHECKS[check].is_poor(value, baseline) else ""


def check_table(results: Results) -> pd.DataFrame:
    """Return a row for each check, with the agents' value, the baseline's value and name, and any flag."""
    rows = {
        name: (cell(value), cell(baseline), CHECKS[name].baseline, _flag(results, name, value, baseline))
        for name, value, baseline in results.validation.itertuples(index=False)
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["Agents", "Baseline", "which is", ""])


def _recall_table(results: Results) -> pd.DataFrame:
    """Return each policy's recall by held-out events and as the agents expect it, best first."""
    recalls = pd.DataFrame(results.manifest["recalls"]).T.sort_values("held_out", ascending=False, kind="stable")
    return recalls[["held_out", "agents"]].map(cell).set_axis(["Held-out events", "Agents"], axis="columns")


def _content(page: PageInput) -> Content | None:
    results = page.results
    if results.validation.empty:
        return None
    has_backtest = "backtest_item_shares" in set(results.validation["check"])
    values = {
        "tested": tested(results),
        "suggests_backtest": not has_backtest and results.simulation.rounds > 1,
        "checks": check_table(results),
        "meanings": {name: check.meaning for name, check in CHECKS.items()},
        "recalls": _recall_table(results),
    }
    return Content("Why believe it", values)


SECTION = Section(anchor="validation", template="validation.html", content=_content)
