"""The lists that policies would have shown before each held-out event.

**Probes** are cheap policies of very different kinds. They are always tested beside the scenario's own, so that the
agents cannot pass by getting a few similar policies right.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from simrec.core.arrays import Ints
from simrec.core.plugins import during
from simrec.data import ITEM_CLUSTERS, Dataset, Groups
from simrec.data.clusters import cluster_items, groups_known_from
from simrec.data.life_cycles import Periods
from simrec.experiment.validation.steps import Step
from simrec.models import Training
from simrec.policy import Policy, PolicySettings, training_for
from simrec.simulation import ReplicateContext
from simrec.simulation.retraining import retrain
from simrec.simulation.state import RecommenderState

PREFIX = "(probe) "
"""No policy of a scenario can have a name that begins like this."""
_MOST_WEIGHTED_ITEMS = 3000


def probes_for(dataset: Dataset) -> dict[str, PolicySettings]:
    """Return the probes that suit a log, by name. The one for the tail is made from `ease`, and is not among them."""
    limit = {"top_items": _MOST_WEIGHTED_ITEMS} if dataset.events.n_items > _MOST_WEIGHTED_ITEMS else {}
    models: dict[str, Any] = {"random": "random", "mostpop": "mostpop"}
    if dataset.period.spans_dates:
        models["recent"] = {"name": "mostpop", "window": Periods.of(dataset.period).length}
    models |= {name: {"name": name, **limit} for name in ("ease", "next-item")}
    return {name: PolicySettings.model_validate({"model": model}) for name, model in models.items()}


def probe_lists(
    probes: Mapping[str, PolicySettings], step: Step, groups: Groups, k: int, rng: np.random.Generator
) -> dict[str, Ints]:
    """Fit each probe to what is known before a step, and return its lists. `tail` is EASE among the Niche items."""
    training = Training(step.known, groups_known_from(step.known, groups), rng)
    lists = {}
    for name, settings in probes.items():
        model = settings.model.build()
        model.fit(training_for(model, training))
        policy = Policy(settings, model, training)
        lists[name] = policy.lists(step.query, k, rng)
        if name == "ease":
            is_popular = cluster_items(step.known.item_counts()) != ITEM_CLUSTERS.index("niche")
            lists["tail"] = policy.lists(step.query.barring(is_popular), k, rng)
    return lists


@during("The checks of the agents")
def retrained_lists(settings: PolicySettings, steps: Sequence[Step], context: ReplicateContext, k: int) -> list[Ints]:
    """Return a policy's lists in each step. It is retrained before each, as it is before each round of the loop."""
    context = replace(context, k=k)
    recommender = RecommenderState.starting_from(steps[0].known, context.world.volume)
    lists = []
    for number, step in enumerate(steps, start=1):
        n_new = len(step.known) - len(recommender.log)
        recommender.event_rounds = np.concatenate([recommender.event_rounds, np.full(n_new, number - 1)])
        recommender.log = step.known
        catalogue = replace(context.catalogue, groups=groups_known_from(step.known, context.catalogue.groups))
        policy = retrain(recommender, settings, replace(context, catalogue=catalogue), number)
        lists.append(policy.lists(step.query, k, context.streams.get("validation lists", number)))
    return lists
