"""The first page of a run that compares no options: an offline study, or a check of the agents."""

import math

import pandas as pd

from simrec.report import evidence
from simrec.report.first_page.words import capitalised, level_in_words, listed, why_untrusted
from simrec.report.selections import policy_means
from simrec.report.tables import EMPTY
from simrec.store import Results

_MOST_POLICIES = 10
_CRITICAL = 1.96


def answer(results: Results) -> tuple[list[str], bool]:
    """Return the answer's sentences, and whether they are a warning."""
    if results.scenario.simulation is None:
        return _of_offline_study(results)
    if results.failed_arms:
        return [f"No options are compared, as {listed(list(results.failed_arms))} failed."], True
    nothing_compared = "This run compares no options."
    if failure := why_untrusted(results):
        return [failure, nothing_compared], True
    if results.validation.empty:
        return [nothing_compared], False
    return ["The simulated viewers passed validation against the log.", nothing_compared], False


def _of_offline_study(results: Results) -> tuple[list[str], bool]:
    k = results.scenario.offline.main_k
    if not evidence.can_compare(results, k) or not evidence.can_compare(results, k, _is_choosing(results)):
        return ["This run has too little to go on, so no recommender is called best."], True
    policies = results.scenario.policies
    means = offline_means(results)
    # Random lists would lead on most metrics, and serve no one.
    serious = [name for name in means.index if not policies[name].model.is_random] or list(means.index)
    apart = "Apart from random ones, the" if len(serious) < len(means) else "The"
    means = means.loc[serious]
    best, broadest = means["hr"].idxmax(), means["agg_div"].idxmax()
    hit_rate = means["hr"][best]
    close = [name for name in serious if name != best and means["hr"][name] >= hit_rate - _margin(results, hit_rate)]
    return [
        f"On past plays, {best} is most often right: its list holds a hidden play for {hit_rate:.1%} of viewers.",
        *([f"But {listed(close)} may be as good."] if close else []),
        f"{apart} lists of {broadest} hold the most titles, {means['agg_div'][broadest]:.0%} of the catalogue.",
        "Only a simulation can say whether viewing would rise or broaden.",
    ], False


def _margin(results: Results, hit_rate: float) -> float:
    """Return the 95% margin of a hit rate over the tested users."""
    n_users = evidence.n_tested(results, validation=_is_choosing(results))
    return _CRITICAL * math.sqrt(hit_rate * (1 - hit_rate) / n_users) if n_users else 0.0


def _is_choosing(results: Results) -> bool:
    """A sweep's settings are chosen on validation events, so that the test figures stay a fair estimate."""
    return results.scenario.has_sweep and not results.offline_valid.empty


def offline_means(results: Results) -> pd.DataFrame:
    """Return the metrics (columns) of each policy (rows), on the events by which to choose."""
    rows = results.offline_valid if _is_choosing(results) else results.offline
    return policy_means(rows, results.scenario.offline.main_k)


def most_accurate(results: Results, n_policies: int) -> pd.DataFrame:
    """Return the rows of `offline_means` with the highest hit rates, in the scenario's order."""
    means = offline_means(results)
    return means[means["hr"].rank(method="first", ascending=False, na_option="bottom") <= n_policies]


def offline_table(results: Results) -> pd.DataFrame | None:
    """Return four metrics of the most accurate policies, or None for a run with a simulation."""
    if results.scenario.simulation:
        return None
    means = most_accurate(results, _MOST_POLICIES)
    metrics = ["hr", "agg_div", *(("rsp", "reo") if results.scenario.compares_groups else ("arp", "eoe"))]
    columns = {
        capitalised(metric.in_plain_words): [
            EMPTY if pd.isna(value) else level_in_words(metric, value) for value in means[metric.name]
        ]
        for metric in map(results.glossary.__getitem__, metrics)
    }
    return pd.DataFrame(columns, index=means.index)


def about_table(results: Results) -> str:
    """Say on which events the offline figures were measured."""
    if results.scenario.simulation:
        return ""
    k = results.scenario.offline.main_k
    events = "validation" if _is_choosing(results) else "test"
    return f"Lists of {k}, against {events} events ({evidence.tested(results, k, validation=_is_choosing(results))})."
