"""What a reader must know before acting on the findings."""

from simrec.dynamics import DYNAMICS
from simrec.report import fonts
from simrec.report.selections import of_all_users
from simrec.store import BASE_WORLD, Results
from simrec.store.verdicts import misjudged_pair

# A share beyond each of these gets a caveat.
_LEAST_DEMAND_AVAILABLE = 0.95
_MOST_UNTRAINED_TEST_EVENTS = 0.1
_MOST_FALLBACK = 1 / 3
_UNKNOWN_TO_A_LOG = {
    "popularity_as_taste": "how far popular items are liked rather than merely known",
    "affinity_as_taste": "how far people differ in taste rather than in what they come across",
}


def about_the_run(results: Results) -> list[str]:
    """Return what did not go as the scenario asked."""
    said = [f"The arm {arm} failed, and has no results. {cause}" for arm, cause in results.failed_arms.items()]
    return said + results.manifest["notes"] + fonts.notes(results)


def caveats(results: Results) -> list[str]:
    """Return every caveat that applies to a run, given the results of all its worlds."""
    said = about_the_run(results)
    if not results.scenario.has_log:
        said.append("The audience is a plug-in, and was neither fitted to a log nor checked against one.")
        return said
    if results.dataset["synthetic"]:
        said.append("The log is synthetic, so this shows what simrec does, and says nothing about real viewers.")
    said += _about_offline_study(results)
    if not results.effects.empty:
        said += _about_assumptions(results)
        said += _about_number_of_agents(results)
        said += _about_shrinking_catalogue(results.in_world())
        said += _about_fallback(results.in_world())
    return said


def _about_offline_study(results: Results) -> list[str]:
    said = []
    untrained = results.dataset["untrained_test_share"]
    if untrained > _MOST_UNTRAINED_TEST_EVENTS:
        said.append(
            f"{untrained:.0%} of the offline test events are of items without a training event. Lists that are "
            "refreshed daily would find many of them, so the offline hit rates understate those, MostPop's most of all."
        )
    if results.scenario.offline.replicates == 2:
        said.append("Two offline fits are too few replicates for useful intervals. Raise offline.replicates.")
    return said


def _about_assumptions(results: Results) -> list[str]:
    world = results.base_settings
    varied = {each.variation.key for each in results.worlds.values() if each.variation}
    varied |= set(results.simulation.uncertain)
    said = []
    measured = results.manifest.get("assumptions", {}).get("random_exposure", {}).get("estimates", {})
    if varied:
        said.append("Ranges and verdicts cover only chance and the assumptions that were varied.")
    said += [
        f"This can reverse a verdict, and was not varied: {question} (world.{key}, here {getattr(world, key):g})."
        for key, question in _UNKNOWN_TO_A_LOG.items()
        if key not in varied and key not in measured
    ]
    if measured or results.scenario.evidence.ab_tests:
        said.append(
            "Evidence narrows the assumptions, but not the agents' other faults. In synthetic tests, ranges that "
            "random exposure had narrowed missed the truth one or two times in ten."
        )
    if "affinity_as_taste" not in measured and not results.scenario.evidence.ab_tests:
        said.append(
            "A log cannot tell what people like from what they come across, so the gain from personal lists may be "
            "several times larger or smaller than in the base world. Enough items shown at random, or a past A/B test, "
            "would narrow that: see the scenario's section evidence."
        )
    if world.taste_model == "low_rank" and any(misjudged_pair(results, arm) for arm in results.arms):
        said.append("Low-rank agents tend to underrate personal lists. With world.tastes: combined, they may pass.")
    if results.worlds[BASE_WORLD].has_short_term_interest:
        said.append(
            "Where one item tends to follow another in the log, agents take that for their own short-term interest. If "
            "autoplay or the order of a page caused it, lists that follow the latest items gain less than is shown."
        )
    if world.list_share == "auto":
        said.append(
            f"That {results.worlds[BASE_WORLD].list_share:.0%} of consumption comes from the list is a guess, and the "
            "size of every effect on consumption scales with it. Measure it, and set world.list_share."
        )
    switches = [key for dynamic in DYNAMICS.values() for key in dynamic.switches]
    guessed = [key for key in switches if getattr(world, key) and key not in varied]
    if guessed:
        said.append(f"No log says how large these are, and they were not varied: {', '.join(guessed)}.")
    return said


def _about_number_of_agents(results: Results) -> list[str]:
    n_agents = results.scenario.world.agents
    n_users = results.dataset["users"]
    if not n_agents or n_agents == n_users:
        return []
    if n_agents < n_users:
        consequence = "train on less data than yours would, and its lists cover fewer items"
    else:
        consequence = "train on copies of them"
    return [f"The loop has {n_agents:,} agents for the log's {n_users:,} users, so its models {consequence}."]


def _about_shrinking_catalogue(results: Results) -> list[str]:
    demand = results.worlds[BASE_WORLD].demand_available
    if not demand or demand[-1] >= _LEAST_DEMAND_AVAILABLE:
        return []
    simulation = results.simulation
    shares = of_all_users(results.rounds, "list_share")
    is_last = (shares["arm"] == simulation.baseline) & (shares["round"] == simulation.rounds)
    last_share = shares.loc[is_last, "value"].mean()
    return [
        f"Windows close faster than new items arrive. The items on offer in round 1 stand for {demand[0]:.0%} of the "
        f"log's recent views, and those of the last round for {demand[-1]:.0%}. The baseline's list share ends at "
        f"{last_share:.0%}. With world.catalogue: frozen, the items of the log's end stay on offer."
    ]


def _about_fallback(results: Results) -> list[str]:
    shares = of_all_users(results.rounds, "fallback_share")
    late = shares[shares["round"] >= results.simulation.first_effect_round]
    by_arm = late.groupby("arm", sort=False)["value"].mean()
    arms = [f"{arm} ({share:.0%})" for arm, share in by_arm.items() if share > _MOST_FALLBACK]
    if not arms:
        return []
    return [f"Many visits got the fallback list, so the model itself was only partly tested in {', '.join(arms)}."]
