"""The section "Assumptions": what was declared about the simulated world, and what calibration made of it."""

from typing import NamedTuple

from simrec.dynamics import DYNAMICS
from simrec.dynamics.new_items import NewItems
from simrec.report.section import Content, PageInput, Section
from simrec.report.sections.beliefs import beliefs
from simrec.report.selections import of_all_users
from simrec.report.tables import span
from simrec.scenario import Scenario, SimulationSettings
from simrec.store import BASE_WORLD, Results


class Row(NamedTuple):
    """One setting, or one value that calibration solved for."""

    name: str
    value: str
    meaning: str


def _content(page: PageInput) -> Content | None:
    results = page.results
    scenario = results.scenario
    if scenario.simulation is None:
        return None
    values = {
        "in_general": _in_general(results),
        "beliefs": beliefs(results),
        "declared": _declared(results),
        "calibrated": _calibrated(results) if scenario.has_log else [],
    }
    return Content("Assumptions", values)


def _in_general(results: Results) -> str:
    """Say how the agents behave, and what stays the same because its dynamic is off."""
    world = results.scenario.world
    if plugin := world.audience:
        return f"The agents and their tastes are those of the plug-in {plugin.name}. Nobody browses."
    holds: dict[str, bool] = {}  # several dynamics may have to be off for one claim to hold
    for dynamic in DYNAMICS.values():
        for key, claim in dynamic.when_off.items():
            holds[claim] = holds.get(claim, True) and not getattr(world, key)
    if not results.premieres.empty:
        del holds[NewItems.when_off["new_items"]]
    said = (
        "Each agent has a taste drawn from what the log says about one user. On a visit it takes from its list, finds "
        "an item by browsing, or leaves."
    )
    if results.worlds[BASE_WORLD].has_short_term_interest:
        said += " It also has a short-term interest in what tends to follow its latest items."
    claims = "; ".join(claim for claim, is_true in holds.items() if is_true)
    return f"{said} {claims.capitalize()}." if claims else said


def _declared(results: Results) -> list[Row]:
    """Return a row for each setting that matters in the scenario's world."""
    scenario = results.scenario
    world = results.base_settings
    turnover = results.worlds[BASE_WORLD].turnover
    choice = world.choice if isinstance(world.choice, str) else world.choice.name
    rows = _of_fitted_audience(results) if scenario.has_log else []
    rows += [
        Row("turnover", f"{turnover:.3g}", "Share of agents whom a newcomer replaces after each round."),
        Row("repeats", "yes" if world.allows_repeats else "no", "Whether an agent can consume an item again."),
        Row("position_discount", f"{world.position_discount:g}", "Rank r draws 1 / log2(r + 1) to this power."),
    ]
    if scenario.has_log:
        rows += [_time(results), Row("tastes", world.taste_model, "The model of tastes that was fitted to the log.")]
    rows += [
        Row("k", str(scenario.served_k), "Items in a list."),
        Row("training", _retraining(results.simulation), "How a model continues in each round after its first fit."),
        Row("choice", choice, "How an agent goes through its list."),
    ]
    return rows + _of_dynamics(scenario.model_copy(update={"world": world}))


def _of_fitted_audience(results: Results) -> list[Row]:
    """Return the settings that say how agents are made from the log."""
    world = results.base_settings
    volume_meaning = "Events in a round, as a share of the starting log."
    if results.simulation.round:
        volume_meaning += f" That is what the log gathered in {results.simulation.round_in_words}."
    return [
        Row("agents", f"{world.agents or results.dataset['users']:,}", "Each has the history of one user of the log."),
        Row("logged_under", world.logged_under or "none", "The policy whose lists helped to produce the log."),
        _list_share(results),
        Row("leave_share", f"{world.leave_share:g}", "Share of visits that end with nothing at the start."),
        Row(
            "popularity_as_taste",
            f"{world.popularity_as_taste:g}",
            "At 1, items are popular because people like them; at 0, because people have heard of them.",
        ),
        Row(
            "affinity_as_taste",
            f"{world.affinity_as_taste:g}",
            "At 1, people consume different items because their tastes differ; at 0, because they come across them.",
        ),
        Row("volume", f"{world.volume:.3g}", volume_meaning),
    ]


def _time(results: Results) -> Row:
    """Return whether the catalogue moves, and why not if it does not."""
    if results.worlds[BASE_WORLD].movement:
        return Row("time", "moving", "Items premiere, peak and fade as they did in the log.")
    if results.scenario.world.time_moves:
        return Row("time", "moving", "The log shows no change in the items' shares over time, so they stay the same.")
    return Row("time", "frozen", "Each item stays as popular as it was over the whole log.")


def _list_share(results: Results) -> Row:
    """Return the list share, and where it came from."""
    declared = results.scenario.world.list_share
    record = results.worlds[BASE_WORLD]
    value = f"{record.list_share:.3g}"
    if declared == "auto":
        value += " (a guess)"
    elif declared == results.dataset["list_share"]:
        value += " (measured in the log)"
    meaning = "Share of consumption that comes from the list at the start."
    if record.list_share_limit:
        meaning += f" The log allows at most {record.list_share_limit:.3f}."
    return Row("list_share", value, meaning)


def _retraining(simulation: SimulationSettings) -> str:
    training = simulation.training
    clauses = [f"{training.epochs} epochs", f"last {training.window} rounds" if training.window else "whole log"]
    if training.refit_every:
        clauses.append(f"afresh every {training.refit_every} rounds")
    return ", ".join(clauses)


def _of_dynamics(scenario: Scenario) -> list[Row]:
    """Return a row for each key of a dynamic that matters in the scenario's world."""
    rows = []
    for dynamic in DYNAMICS.values():
        for key in dynamic.keys_in_use(scenario.world, has_friends=bool(scenario.data.friends)):
            value = f"{getattr(scenario.world, key)}".removesuffix(".0")
            rows.append(Row(key, value, dynamic.settings.model_fields[key].description or ""))
    return rows


def _calibrated(results: Results) -> list[Row]:
    """Return what calibration solved for, and what the first round then gave, as ranges over the replicates."""
    replicates = results.worlds[BASE_WORLD].replicates
    rounds = results.rounds
    first_round = rounds[(rounds["arm"] == results.simulation.baseline) & (rounds["round"] == 1)]

    def solved(name: str) -> str:
        return span([getattr(replicate, name) for replicate in replicates])

    def simulated(metric: str) -> list[float]:
        return of_all_users(first_round, metric)["value"].dropna().tolist()

    leave_meaning = "The weight of leaving, against at most 1 for browsing; solved to give leave_share."
    rows = [
        Row("Boost", solved("boost"), "How strongly the list draws attention, solved to give list_share."),
        Row("Leave", solved("leave"), leave_meaning),
        Row("Visits", solved("visits"), "Expected in a round."),
        Row(
            "Distance from the log",
            solved("distance"),
            "Total variation between the expected and the wanted item shares.",
        ),
        Row("List share in round 1", span(simulated("list_share")), "As simulated; compare with list_share."),
    ]
    # Under the other choice models a visit may take several items, so consumption does not tell who left.
    if results.scenario.world.choice in ("logit", "cascade"):
        leave_shares = [1 - consumption for consumption in simulated("consumption")]
        rows.append(Row("Leave share in round 1", span(leave_shares), "As simulated; compare with leave_share."))
    return rows


SECTION = Section(anchor="assumptions", template="assumptions.html", content=_content)
