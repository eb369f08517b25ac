"""What each metric means, which way is good, and when it has no value."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Metric:
    label: str
    better: Literal["higher", "lower", "neither"]
    meaning: str
    empty_when: str
    part: str | None = None
    """Where it is measured only with a part of the world."""


LEAST_SUPPORT = 0.95
"""The share of a policy's slots that a log must be able to show, for an estimate of that policy."""

_NO_TEST = "none of these users has a test item"
_NO_FIRST = "none of these users has a first view to be tested on"
_NO_REPEAT = "none of these users has a repeat view to be tested on"
_NO_HITS = "no list of these users has a hit"
_NO_LISTS = "these users got no list"
_NO_LOG = f"{_NO_LISTS}, or there were no training events"
_NOTHING_CONSUMED = "these agents consumed nothing"
_NO_AGENTS = "there are no such agents"
_NO_GOOD_ITEMS = "no such item arrived in time to be followed"
_NO_LINKS = "no two items go together"
_NO_VISITS = "these agents made no visit"

METRICS = {
    "hr": Metric("Hit rate", "higher", "Share of users whose list has a held-out item of theirs.", _NO_TEST),
    "precision": Metric("Precision", "higher", "Share of a list's k slots that have a held-out item.", _NO_TEST),
    "recall": Metric("Recall", "higher", "Share of a user's held-out items that are in their list.", _NO_TEST),
    "f1": Metric("F1", "higher", "Harmonic mean of precision and recall.", _NO_TEST),
    "ndcg": Metric("nDCG", "higher", "Like recall, but a hit counts for more near the top of the list.", _NO_TEST),
    "hr_first": Metric("Hit rate, first views", "higher", "For held-out items that are new to the user.", _NO_FIRST),
    "ndcg_first": Metric("nDCG, first views", "higher", "For held-out items that are new to the user.", _NO_FIRST),
    "hr_repeat": Metric("Hit rate, repeat views", "higher", "For held-out items that the user had before.", _NO_REPEAT),
    "ndcg_repeat": Metric("nDCG, repeat views", "higher", "For held-out items that the user had before.", _NO_REPEAT),
    "arp": Metric("Popularity bias (ARP)", "lower", "The average listed item's share of all training events.", _NO_LOG),
    "agg_div": Metric(
        "Coverage",
        "higher",
        "Share of the catalogue that is in at least one list. It is a gain only if consumption broadens too.",
        _NO_LISTS,
    ),
    "eoe": Metric(
        "Error of Exposure (EoE)",
        "lower",
        "How far the items' shares of list slots are from their shares of the log, from 0 to 2.",
        _NO_LOG,
    ),
    "eoe_taste": Metric(
        "EoE against taste",
        "lower",
        "How far the items' shares of list slots are from how much the audience likes them, from 0 to 2.",
        _NO_LISTS,
    ),
    "novelty": Metric(
        "Novelty",
        "higher",
        "Near 1 when each listed item goes to few of those who have not had it.",
        _NO_LISTS,
    ),
    "list_similarity": Metric(
        "List similarity",
        "neither",
        "How alike a list's items are in the model's own eyes; not comparable between models.",
        f"the model has no item vectors, or {_NO_LISTS}",
    ),
    "diversity": Metric(
        "List diversity",
        "higher",
        "How little the audiences of a list's items overlap.",
        "no list has two items",
    ),
    "gini": Metric(
        "Gini of exposure",
        "lower",
        "0 when all items are listed equally often, near 1 when few are.",
        _NO_LISTS,
    ),
    "rsp": Metric(
        "Parity gap (RSP)",
        "lower",
        "How unequal the item groups' chances of being listed are; 0 is equal.",
        "no item of any group was listed, or fewer than two groups could be",
    ),
    "reo": Metric(
        "Opportunity gap (REO)",
        "lower",
        "How unequal the item groups' chances are of reaching the people who like them; 0 is equal.",
        "no liked item of any group was listed, or fewer than two groups have one",
    ),
    "blockbuster_hits": Metric("Blockbuster hits", "neither", "Share of the hits that are Blockbusters.", _NO_HITS),
    "diverse_hits": Metric("Diverse hits", "neither", "Share of the hits that are Diverse items.", _NO_HITS),
    "niche_hits": Metric("Niche hits", "neither", "Share of the hits that are Niche items.", _NO_HITS),
    "taste_ndcg": Metric(
        "Match to taste",
        "higher",
        "The appeal of an agent's list, as a share of that of its best possible list.",
        "these agents had nothing left to be offered",
    ),
    "consumption": Metric("Consumption", "higher", "Items consumed per visit.", _NO_VISITS),
    "list_share": Metric(
        "Taken from the list", "neither", "Share of consumption that came from the list.", _NOTHING_CONSUMED
    ),
    "fallback_share": Metric(
        "Fallback share", "lower", "Share of lists that went to users whom the model had not yet seen.", _NO_LISTS
    ),
    "appeal": Metric(
        "Appeal of what was consumed",
        "higher",
        "Log of how much more agents liked what they consumed than their average item.",
        _NOTHING_CONSUMED,
    ),
    "top10_share": Metric(
        "Top-10 share",
        "lower",
        "Share of a round's consumption that went to its ten biggest items.",
        _NOTHING_CONSUMED,
    ),
    "consumed_gini": Metric(
        "Gini of consumption",
        "lower",
        "0 when all items are consumed equally, near 1 when few are.",
        _NOTHING_CONSUMED,
    ),
    "consumed_coverage": Metric(
        "Catalogue consumed",
        "higher",
        "Share of the catalogue that was consumed in a round.",
        _NOTHING_CONSUMED,
    ),
    "blockbuster_share": Metric(
        "Blockbuster share",
        "neither",
        "Share of consumption that went to Blockbuster items.",
        _NOTHING_CONSUMED,
    ),
    "diverse_share": Metric(
        "Diverse share", "neither", "Share of consumption that went to Diverse items.", _NOTHING_CONSUMED
    ),
    "niche_share": Metric("Niche share", "higher", "Share of consumption that went to Niche items.", _NOTHING_CONSUMED),
    "data_quality": Metric(
        "Log as training data",
        "higher",
        "Match to taste of one fixed reference model, trained on the log that the arm leaves behind.",
        _NO_AGENTS,
    ),
    "new_item_share": Metric(
        "New items' share",
        "neither",
        "Share of consumption that went to items which arrived during the run.",
        _NOTHING_CONSUMED,
        "catalogue",
    ),
    "good_items_found": Metric(
        "Good new items found",
        "higher",
        "Of the new items with more than average appeal, the share that found an audience within half of the run.",
        _NO_GOOD_ITEMS,
        "catalogue",
    ),
    "new_item_wait": Metric(
        "Wait of good new items",
        "lower",
        "The rounds that they waited for it; one that found none counts as half of the run.",
        _NO_GOOD_ITEMS,
        "catalogue",
    ),
    "taste_shift": Metric(
        "Shift of tastes",
        "neither",
        "1 minus the correlation between an agent's taste now and when it arrived.",
        _NO_AGENTS,
        "drift",
    ),
    "retention": Metric(
        "Retention", "higher", "Share of the starting agents who have not left.", _NO_AGENTS, "satisfaction"
    ),
    "visits": Metric("Visits", "higher", "An agent's visits in a round.", _NO_AGENTS, "satisfaction"),
    "overlap": Metric(
        "Overlap of like users",
        "neither",
        "How much of their histories two agents of like taste share. It rises as consumption grows alike.",
        "no two such agents both have a history",
        "networks",
    ),
    "modularity": Metric(
        "Modularity",
        "neither",
        "How far the top items fall into communities with audiences of their own. It rises as the audience fragments.",
        _NO_LINKS,
        "networks",
    ),
    "communities": Metric("Communities", "neither", "The number of those communities.", _NO_LINKS, "networks"),
    "provider_gini": Metric(
        "Gini of providers' exposure",
        "lower",
        "0 when all providers get as many list slots, near 1 when few get them all.",
        _NO_LISTS,
        "providers",
    ),
    "provider_consumed_gini": Metric(
        "Gini of providers' consumption", "lower", "The same for consumption.", _NOTHING_CONSUMED, "providers"
    ),
    "top_provider_share": Metric(
        "Top provider's share",
        "lower",
        "Share of a round's consumption that went to its biggest provider.",
        _NOTHING_CONSUMED,
        "providers",
    ),
}

_ALSO_SIMULATED = ("arp", "agg_div", "eoe", "eoe_taste", "novelty", "gini", "rsp", "reo")
SIMULATED = (*_ALSO_SIMULATED, *list(METRICS)[list(METRICS).index("taste_ndcg") :])
"""The metrics that have effects."""
