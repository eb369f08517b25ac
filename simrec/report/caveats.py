"""What a reader must know before acting on the findings."""

from simrec.store import BASE_WORLD, Results

_SHRUNK = 0.95
_MUCH_FALLBACK = 1 / 3


def caveats(results: Results) -> list[str]:
    said = []
    if results.dataset["synthetic"]:
        said.append("The log is synthetic, so this shows what simrec does, and says nothing about real viewers.")
    said += results.manifest.get("notes", [])
    if results.effects.empty:
        return said
    world, simulation, worlds = results.scenario.world, results.simulation, results.manifest["calibration"]
    varied, calibration = {each.get("assumption") for each in worlds.values()}, worlds[BASE_WORLD]
    if "popularity_as_taste" in varied:
        said.append("Intervals cover chance alone, and verdicts only the assumptions that were varied.")
    else:
        said.append(
            "Intervals cover chance alone, not the assumptions. One that can reverse a verdict was not varied: how far "
            f"popular items are liked rather than merely known (world.popularity_as_taste, here "
            f"{world.popularity_as_taste:g})."
        )
    if world.list_share == "auto":
        said.append(
            f"That {calibration['list_share']:.0%} of consumption comes from the list is a guess, and the size of "
            "every effect on consumption scales with it. Measure it, and set world.list_share."
        )
    on_offer = calibration.get("items_on_offer")
    if on_offer and on_offer[-1] < _SHRUNK * on_offer[0]:
        said.append(
            f"The items on offer fall from {on_offer[0]:,} to {on_offer[-1]:,} over the rounds, as their windows close "
            "and no new ones arrive. That moves every arm's levels, so read the differences between arms."
        )
    fallbacks = results.in_world().rounds.query("users == 'all' and metric == 'fallback_share'")
    late = fallbacks[fallbacks["round"] >= simulation.first_effect_round].groupby("arm", sort=False)["value"].mean()
    if len(often := late[late > _MUCH_FALLBACK]):
        arms = ", ".join(f"{arm} ({share:.0%})" for arm, share in often.items())
        said.append(f"Many visits got the fallback list, so the model itself was only partly tested in {arms}.")
    return said
