"""The simulated world in words: what was assumed, and what calibration made of it."""

from simrec.audience import WorldSettings
from simrec.report.tables import span
from simrec.scenario import Scenario, SimulationSettings
from simrec.store import BASE_WORLD, Results

Row = tuple[str, str, str]
"""Name, value, meaning."""


_OF_PARTS = {
    "new_items": "Items that arrive in a round, as a share of those on offer at the start.",
    "retirement": "Share of the items that retire after each round.",
    "drift": "Share of its taste that an agent turns toward each item that it consumes.",
    "boredom": "Log appeal that an item loses where an agent's last five were all just like it.",
    "visit_response": "How strongly visits follow the recent match of an agent's lists to its taste.",
    "leaving_response": "How strongly the odds of leaving fall with that match.",
    "buzz": "Awareness is multiplied by recent over usual consumption, to this power.",
    "word_of_mouth": "Awareness that a friend's consuming adds to an item, in units of the average item's.",
}


def in_general(world: WorldSettings) -> str:
    if world.audience:
        return f"The agents and their tastes are those of the plug-in {world.audience.name}. Nobody browses."
    fixed = {
        "tastes stay fixed": world.drift or world.boredom,
        "no new items arrive": world.new_items,
        "a poor list does not make anyone visit less": world.visit_response,
        "nobody tells anyone": world.word_of_mouth,
    }
    still = "; ".join(claim for claim, is_on in fixed.items() if not is_on)
    return (
        "Each agent has a taste drawn from what the log says about one user. On a visit it takes from its list, finds "
        "an item by browsing, or leaves." + f" {still.capitalize()}." * bool(still)
    )


def _of_parts(scenario: Scenario) -> list[Row]:
    world = scenario.world
    rows = [(key, f"{getattr(world, key):g}", meaning) for key, meaning in _OF_PARTS.items() if getattr(world, key)]
    if world.new_items:
        rows.append(("new_item_awareness", f"{world.new_item_awareness:g}", "A new item's, against its model's."))
    if world.word_of_mouth and not scenario.data.friends:
        rows.append(("friends", str(world.friends), "The mean number, in a synthetic graph."))
        rows.append(("homophily", f"{world.homophily:g}", "Share of them who are drawn from agents of like taste."))
    return rows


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
    rows = [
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
        (
            "choice",
            world.choice if isinstance(world.choice, str) else world.choice.name,
            "How an agent goes through its list.",
        ),
    ]
    of_a_log = ("agents", "logged_under", "list_share", "leave_share", "popularity_as_taste", "volume", "tastes")
    return [row for row in rows if not world.audience or row[0] not in of_a_log] + _of_parts(results.scenario)


def calibrated(results: Results, simulation: SimulationSettings) -> list[Row]:
    calibration, rounds = results.manifest["calibration"][BASE_WORLD], results.rounds
    start = rounds[(rounds["arm"] == simulation.baseline) & (rounds["round"] == 1) & (rounds["users"] == "all")]

    def solved(name: str) -> str:
        return span([replicate[name] for replicate in calibration["replicates"]])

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
