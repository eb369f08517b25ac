"""The simulated world in words: what was assumed, and what calibration made of it."""

from simrec.dynamics import DYNAMICS, WorldSettings
from simrec.report.tables import span
from simrec.scenario import Scenario, SimulationSettings
from simrec.store import BASE_WORLD, Results

Row = tuple[str, str, str]
"""Name, value, meaning."""


def in_general(world: WorldSettings) -> str:
    if world.audience:
        return f"The agents and their tastes are those of the plug-in {world.audience.name}. Nobody browses."
    holds: dict[str, bool] = {}  # several dynamics may have to be off for one claim to hold
    for dynamic in DYNAMICS.values():
        for key, claim in dynamic.when_off.items():
            holds[claim] = holds.get(claim, True) and not getattr(world, key)
    still = "; ".join(claim for claim, is_true in holds.items() if is_true)
    return (
        "Each agent has a taste drawn from what the log says about one user. On a visit it takes from its list, finds "
        "an item by browsing, or leaves." + f" {still.capitalize()}." * bool(still)
    )


def _of_dynamics(scenario: Scenario) -> list[Row]:
    """Return a row for each key of a dynamic that matters in the scenario's world."""
    return [
        (
            key,
            f"{getattr(scenario.world, key)}".removesuffix(".0"),
            dynamic.settings.model_fields[key].description or "",
        )
        for dynamic in DYNAMICS.values()
        for key in dynamic.keys_in_use(scenario.world, has_friends=bool(scenario.data.friends))
    ]


def assumed(results: Results, simulation: SimulationSettings) -> list[Row]:
    world, calibration, training = (
        results.scenario.world,
        results.worlds[BASE_WORLD],
        simulation.training,
    )
    limit = calibration.list_share_limit
    retraining = f"{training.epochs} epochs"
    retraining += f", last {training.window} rounds" if training.window else ", whole log"
    retraining += f", afresh every {training.refit_every} rounds" if training.refit_every else ""
    measured = world.list_share == results.dataset.get("list_share")
    origin = " (a guess)" if world.list_share == "auto" else " (measured in the log)" * measured
    at_its_pace = f" That is what the log gathered in {simulation.round_in_words}." if simulation.round else ""
    rows = [
        ("agents", f"{world.agents or results.dataset['users']:,}", "Each has the history of one user of the log."),
        ("logged_under", world.logged_under or "none", "The policy whose lists helped to produce the log."),
        (
            "list_share",
            f"{calibration.list_share:.3g}" + origin,
            "Share of consumption that comes from the list at the start."
            + (f" The log allows at most {limit:.3f}." if limit else ""),
        ),
        ("leave_share", f"{world.leave_share:g}", "Share of visits that end with nothing at the start."),
        (
            "popularity_as_taste",
            f"{world.popularity_as_taste:g}",
            "At 1, items are popular because people like them; at 0, because people have heard of them.",
        ),
        ("volume", f"{world.volume:.3g}", f"Events in a round, as a share of the starting log.{at_its_pace}"),
        (
            "turnover",
            f"{calibration.turnover:.3g}",
            "Share of agents whom a newcomer replaces after each round.",
        ),
        ("repeats", "yes" if world.allows_repeats else "no", "Whether an agent can consume an item again."),
        ("position_discount", f"{world.position_discount:g}", "Rank r draws 1 / log2(r + 1) to this power."),
        ("tastes", world.tastes, "The model of tastes that was fitted to the log."),
        ("k", str(results.scenario.served_k), "Items in a list."),
        ("training", retraining, "How a model continues in each round after its first fit."),
        (
            "choice",
            world.choice if isinstance(world.choice, str) else world.choice.name,
            "How an agent goes through its list.",
        ),
    ]
    of_a_log = ("agents", "logged_under", "list_share", "leave_share", "popularity_as_taste", "volume", "tastes")
    return [row for row in rows if results.scenario.has_log or row[0] not in of_a_log] + _of_dynamics(results.scenario)


def calibrated(results: Results, simulation: SimulationSettings) -> list[Row]:
    calibration, rounds = results.worlds[BASE_WORLD], results.rounds
    start = rounds[(rounds["arm"] == simulation.baseline) & (rounds["round"] == 1) & (rounds["users"] == "all")]

    def solved(name: str) -> str:
        return span([getattr(replicate, name) for replicate in calibration.replicates])

    def measured(metric: str) -> list[float]:
        return start.loc[start["metric"] == metric, "value"].dropna().tolist()

    rows = [
        ("Boost", solved("boost"), "How strongly the list draws attention, solved to give list_share."),
        (
            "Leave",
            solved("leave"),
            "The weight of leaving, against at most 1 for browsing; solved to give leave_share.",
        ),
        ("Visits", solved("visits"), "Expected in a round."),
        (
            "Distance from the log",
            solved("distance"),
            "Total variation between expected and logged item shares.",
        ),
        ("List share in round 1", span(measured("list_share")), "As simulated; compare with list_share."),
        (
            "Leave share in round 1",
            span([1 - value for value in measured("consumption")]),
            "As simulated; compare with leave_share.",
        ),
    ]
    return rows if results.scenario.world.choice in ("logit", "cascade") else rows[:-1]  # else a visit may take several
