"""Sentences on what is compared with what: the arms, the rounds and the worlds."""

from collections.abc import Iterable
from typing import Any

from simrec.report import evidence
from simrec.scenario import SimulationSettings
from simrec.store import Results
from simrec.store.verdicts import supports_verdicts

FORECAST_BRACKETS = "Each change is the forecast's median, and brackets give its 90% range."


def introduction(results: Results, of_table: bool = False) -> str:
    """Say how the arms are compared, or why they are not. `of_table` says that a table follows, not sentences."""
    simulation = results.scenario.simulation
    if simulation is None:
        return "This scenario has no simulation. The offline table shows one round of lists, not what follows them."
    if results.effects.empty:
        return _why_no_effects(results)
    baseline = f"{simulation.baseline} ({describe_arm(simulation, simulation.baseline)})"
    return f"Each arm is compared with the arm {baseline}, {_window(simulation)}. {_uncertainty(results, of_table)}"


def _why_no_effects(results: Results) -> str:
    if results.failed_arms:
        return f"No arms are compared, as {', '.join(results.failed_arms)} failed."
    if results.simulation.rounds == 1:
        return "This run checks the agents against the log, and compares no arms."
    return f"There is one arm, {results.simulation.baseline}, so there is nothing to compare it with."


def _window(simulation: SimulationSettings) -> str:
    """Return a clause that names the rounds on which effects are measured."""
    first = simulation.first_effect_round
    last = simulation.rounds
    window = f"averaged over rounds {first} to {last}" if first < last else f"in round {last}"
    if simulation.round:
        window += f" (a round is {simulation.round_in_words})"
    return window


def _uncertainty(results: Results, of_table: bool) -> str:
    """Say how many replicates there are, and how their intervals are shown."""
    if results.has_forecast and not of_table:
        return FORECAST_BRACKETS
    n_replicates = results.simulation.replicates
    if n_replicates == 1:
        return "With one replicate there are no intervals, and any change may be chance."
    if of_table or len(results.worlds) == 1:
        marks = "± gives" if of_table else "Brackets give"
        said = f"{marks} the 95% interval of each change, over {n_replicates} replicates."
    else:
        said = f"Each world has {n_replicates} replicates."
    if n_replicates == 2:
        said += " That is too few replicates to show any but the steadiest effects; run four or more."
    return said


def describe_arm(simulation: SimulationSettings, arm: str) -> str:
    """Return an arm's schedule in words, such as `mostpop, then fm from round 2`."""
    (_, first), *switches = sorted(simulation.arms[arm].items())
    if not switches:
        return f"{first} throughout"
    return first + "".join(f", then {policy} from round {number}" for number, policy in switches)


def worlds_tried(results: Results) -> str:
    """Say which assumptions were varied, and what the verdicts mean."""
    tried: dict[str, set[Any]] = {}
    for world in results.worlds.values():
        if variation := world.variation:
            tried.setdefault(variation.key, {variation.base_value}).add(variation.value)
    if not supports_verdicts(results):
        said = f"No effect gets a verdict, as {evidence.why_no_verdicts(results)}."
        return said if tried or results.has_forecast else f"{said} {evidence.ONE_WORLD}"
    if results.has_forecast:
        return _about_forecast(results)
    if not tried:
        return (
            f"{evidence.ONE_WORLD} An effect is clear if it is more than chance in this world, and may still vanish or "
            "turn around in another. simulation.uncertain varies the assumptions."
        )
    clauses = [f"{key} at {', '.join(map(value_in_words, sorted_values(values)))}" for key, values in tried.items()]
    return (
        f"The worlds tried have {'; '.join(clauses)}. An effect holds if it is clear and has one sign in all of them, "
        "depends if an assumption changes that, and is otherwise unclear."
    )


def _about_forecast(results: Results) -> str:
    """Say what the forecast varies, what its verdicts mean, and which assumption matters most."""
    said = (
        f"The forecast covers chance, and {len(results.manifest['draws'])} worlds with other values of "
        f"{', '.join(results.simulation.uncertain)}. An effect holds if its range is on one side of 0, depends if "
        "assumptions explain most of a range that is not, and is otherwise unclear."
    )
    glossary = results.scenario.glossary
    rows = results.forecast.query("users == 'all'")
    rows = rows[[bool(glossary[metric].headline) for metric in rows["metric"]]]
    # What matters is what leaves the sign of a main effect in doubt, or else what sways its size.
    in_doubt = rows[(rows["low"] * rows["high"] < 0) & (rows["assumption_share"] > rows["chance_share"])]
    weights = (rows if in_doubt.empty else in_doubt).groupby("assumption")["assumption_share"].sum()
    return said if weights.empty else f"{said} The assumption that matters most is {weights.idxmax()}."


def sorted_values(values: Iterable[Any]) -> list[Any]:
    """Sort the values of one assumption: numbers by size, and anything else as text."""
    return sorted(values, key=lambda value: value if isinstance(value, int | float) else str(value))


def value_in_words(value: Any) -> str:
    """Return the value of an assumption as a scenario would spell it."""
    if isinstance(value, float):
        return f"{value:.3g}"
    return value if isinstance(value, str) else str(value).lower()
