"""Sentences on which policy leads offline."""

from simrec.metrics import Metric
from simrec.report import evidence
from simrec.report.selections import policy_means
from simrec.store import Results


def offline_leaders(results: Results) -> list[str]:
    """Say which policy leads on the hit rate, on each metric with a `headline`, and on the gaps between groups."""
    glossary = results.scenario.glossary
    names = ["hr"] + [name for name, metric in glossary.items() if metric.headline]
    if results.scenario.compares_groups:
        names += ["rsp", "reo"]
    return _leaders(results, [glossary[name] for name in dict.fromkeys(names)])


def offline_only_leaders(results: Results) -> list[str]:
    """Say which policy leads on each metric that has a `headline`, but that no arm's findings can cover."""
    metrics = results.scenario.glossary.values()
    return _leaders(results, [metric for metric in metrics if metric.headline and not metric.is_simulated])


def _leaders(results: Results, metrics: list[Metric]) -> list[str]:
    """Return a sentence for each metric that was measured offline, and on which the policies differ."""
    scenario = results.scenario
    k = scenario.offline.main_k
    if not metrics or results.offline.empty:
        return []
    # A sweep's settings are chosen on validation events, so that the test figures stay a fair estimate.
    is_choosing = scenario.has_sweep and not results.offline_valid.empty
    if not evidence.can_compare(results, k) or not evidence.can_compare(results, k, validation=is_choosing):
        return []
    # Random lists would lead on most metrics, and serve no one.
    policies = [name for name, policy in scenario.policies.items() if not policy.model.is_random]
    said = []
    for metric in metrics:
        on_validation = "validation" in metric.stages and (is_choosing or "test" not in metric.stages)
        means = policy_means(results.offline_valid if on_validation else results.offline, k)
        if metric.name not in means:
            continue
        values = means.loc[policies, metric.name].dropna()
        if values.nunique() > 1:
            where = f"at k = {k}, on validation events," if on_validation else f"at k = {k}"
            said.append(_sentence(metric, where, values.to_dict()))
    return said


def _sentence(metric: Metric, where: str, values: dict[str, float]) -> str:
    """Name the policies at both ends of one metric."""

    def policies_at(end: float) -> str:
        names = [name for name, value in values.items() if value == end]
        return f"{', '.join(names)} ({end:.3f})"

    highest = policies_at(max(values.values()))
    lowest = policies_at(min(values.values()))
    ranking = {
        "higher": f"best with {highest} and worst with {lowest}",
        "lower": f"best with {lowest} and worst with {highest}",
        "neither": f"highest with {highest} and lowest with {lowest}",
    }
    said = f"{metric.label} {where} is {ranking[metric.better]}."
    if metric.name == "agg_div":
        said += " Only a simulation can say whether consumption would broaden too."
    return said
