"""The simulated world in words: what was assumed, and what calibration made of it."""

from simrec.report.tables import span
from simrec.scenario import SimulationSettings
from simrec.store import BASE_WORLD, Results

Row = tuple[str, str, str]
"""Name, value, meaning."""


def assumed(results: Results, simulation: SimulationSettings) -> list[Row]:
    world, calibration, training = (
        results.scenario.world,
        results.manifest["calibration"][BASE_WORLD],
        simulation.training,
    )
    limit = calibration["list_share_limit"]
    retraining = f"{training.epochs} epochs"
    retraining += f", last {training.window} rounds" if training.window else ", whole log"
    retraining += f", afresh every {training.refit_every} rounds" if training.refit_every else ""
    measured = world.list_share == results.dataset.get("list_share")
    origin = " (a guess)" if world.list_share == "auto" else " (measured in the log)" * measured
    at_its_pace = f" That is what the log gathered in {simulation.round_in_words}." if simulation.round else ""
    return [
        ("agents", f"{world.agents or results.dataset['users']:,}", "Each has the history of one user of the log."),
        ("logged_under", world.logged_under or "none", "The policy whose lists helped to produce the log."),
        (
            "list_share",
            f"{calibration['list_share']:.3g}" + origin,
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
            f"{calibration['turnover']:.3g}",
            "Share of agents whom a newcomer replaces after each round.",
        ),
        ("repeats", "yes" if world.allows_repeats else "no", "Whether an agent can consume an item again."),
        ("position_discount", f"{world.position_discount:g}", "Rank r draws 1 / log2(r + 1) to this power."),
        ("tastes", world.tastes, "The model of tastes that was fitted to the log."),
        ("k", str(results.scenario.served_k), "Items in a list."),
        ("training", retraining, "How a model continues in each round after its first fit."),
    ]


def calibrated(results: Results, simulation: SimulationSettings) -> list[Row]:
    calibration, rounds = results.manifest["calibration"][BASE_WORLD], results.rounds
    start = rounds[(rounds["arm"] == simulation.baseline) & (rounds["round"] == 1) & (rounds["users"] == "all")]

    def solved(name: str) -> str:
        return span([replicate[name] for replicate in calibration["replicates"]])

    def measured(metric: str) -> list[float]:
        return start.loc[start["metric"] == metric, "value"].dropna().tolist()

    return [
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
