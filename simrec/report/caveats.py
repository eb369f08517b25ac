"""What a reader must know before acting on the findings."""

from simrec.dynamics import DYNAMICS
from simrec.report import fonts
from simrec.store import BASE_WORLD, Results

_SHRUNK = 0.95
_MANY_COLD = 0.1
_MUCH_FALLBACK = 1 / 3


def caveats(results: Results) -> list[str]:
    said = [f"The arm {arm} failed, and has no results. {cause}" for arm, cause in results.failed_arms.items()]
    said += fonts.notes(results)
    if not results.scenario.has_log:
        notes = results.manifest.get("notes", [])
        return [*said, *notes, "The audience is a plug-in, and was neither fitted to a log nor checked against one."]
    if results.dataset["synthetic"]:
        said.append("The log is synthetic, so this shows what simrec does, and says nothing about real viewers.")
    said += results.manifest.get("notes", [])
    if (cold := results.dataset.get("untrained_test_share", 0)) > _MANY_COLD:
        said.append(
            f"{cold:.0%} of the offline test events are of items without a training event. Lists that are refreshed "
            "daily would find many of them, so the offline hit rates understate those, MostPop's most of all."
        )
    if results.scenario.offline.replicates == 2:
        said.append("Two offline fits are too few replicates for useful intervals. Raise offline.replicates.")
    if results.effects.empty:
        return said
    world, simulation, worlds = results.scenario.world, results.simulation, results.worlds
    varied, calibration = {each.variation.key for each in worlds.values() if each.variation}, worlds[BASE_WORLD]
    if "popularity_as_taste" in varied:
        said.append("Intervals cover chance alone, and verdicts only the assumptions that were varied.")
    else:
        said.append(
            "Intervals cover chance alone, not the assumptions. One that can reverse a verdict was not varied: how far "
            f"popular items are liked rather than merely known (world.popularity_as_taste, here "
            f"{world.popularity_as_taste:g})."
        )
    said.append(
        "Agents have only the part of people's tastes that the log shows, so what personal lists gain in consumption "
        "and match to taste tends to be understated."
    )
    if world.list_share == "auto":
        said.append(
            f"That {calibration.list_share:.0%} of consumption comes from the list is a guess, and the size of "
            "every effect on consumption scales with it. Measure it, and set world.list_share."
        )
    if guessed := [
        key for dynamic in DYNAMICS.values() for key in dynamic.switches if getattr(world, key) and key not in varied
    ]:
        said.append(f"No log says how large these are, and they were not varied: {', '.join(guessed)}.")
    if world.agents and world.agents != results.dataset["users"]:
        fewer = world.agents < results.dataset["users"]
        said.append(
            f"The loop has {world.agents:,} agents for the log's {results.dataset['users']:,} users, so its models "
            + (
                "train on less data than yours would, and its lists cover fewer items."
                if fewer
                else "train on copies of them."
            )
        )
    demand = calibration.demand_available
    if demand and demand[-1] < _SHRUNK:
        shares = results.in_world().rounds.query("users == 'all' and metric == 'list_share'")
        last = shares.loc[
            (shares["arm"] == simulation.baseline) & (shares["round"] == simulation.rounds), "value"
        ].mean()
        said.append(
            f"Windows close and no new items arrive. Those on offer in round 1 had {demand[0]:.0%} of the log's recent "
            f"views, and those of the last round {demand[-1]:.0%}; the baseline's list share ends at {last:.0%}. "
            "With world.catalogue: frozen, the offer stays as at the log's end."
        )
    fallbacks = results.in_world().rounds.query("users == 'all' and metric == 'fallback_share'")
    late = fallbacks[fallbacks["round"] >= simulation.first_effect_round].groupby("arm", sort=False)["value"].mean()
    if len(often := late[late > _MUCH_FALLBACK]):
        arms = ", ".join(f"{arm} ({share:.0%})" for arm, share in often.items())
        said.append(f"Many visits got the fallback list, so the model itself was only partly tested in {arms}.")
    return said
