"""A run's main tables and findings, as the plain text that the command line prints."""

import textwrap
from typing import Any

import pandas as pd

from simrec.rankers.gumbel import UNTUNED_TEMPERATURE
from simrec.report import evidence, tables
from simrec.report.sections import data, overview, validation
from simrec.report.sections.experiments import ab_tests, estimates
from simrec.report.sections.findings import arms, caveats, comparison, goal, leaders, new_items
from simrec.store import Results

_WIDTH = 110


def terminal_summary(all_worlds: Results) -> str:
    """Return the main tables, findings and caveats of a run."""
    results = all_worlds.in_world()
    blocks = [
        paragraphs([size_line(results.dataset), *data.reading_notes(results.dataset)]),
        paragraphs([f"Warning: {warning}" for warning in evidence.warnings(results)]),
        *_offline_tables(results),
        paragraphs(leaders.offline_only_leaders(results)),
        _chosen_temperatures(results),
        *_validation(results),
        *_effects(results),
        *_arm_findings(all_worlds),
        *_ab_findings(all_worlds),
        _estimates(results),
        paragraphs(new_items.new_item_answer(all_worlds)),
        paragraphs([goal.goal_finding(all_worlds) or ""]),
        paragraphs(caveats.caveats(all_worlds)),
    ]
    if results.folder:
        blocks.append(f"Report: {results.folder / 'report.html'}")
    return "\n\n".join(block for block in blocks if block)


def paragraphs(texts: list[str]) -> str:
    """Wrap each text to the terminal's width, and start each on a new line."""
    return "\n".join(textwrap.fill(text, _WIDTH, subsequent_indent="  ") for text in texts)


def size_line(summary: dict[str, Any]) -> str:
    """Return the first line of the output, which says what the data are and how large."""
    if not summary["interactions"]:
        kind = "Supplied audience"
    elif summary["synthetic"]:
        kind = "Synthetic log"
    else:
        kind = "Log"
    return f"{kind}: {data.describe_size(summary)}"


def _offline_tables(results: Results) -> list[str]:
    """Return the table of each k, and for a sweep also the one on validation events."""
    if results.offline.empty:
        return []
    blocks = []
    for k in results.scenario.offline.k:
        table = _metric_text(results, overview.offline_table(results, k))
        blocks.append(f"Offline, k = {k} ({evidence.tested(results, k)})\n{table}")
    if results.scenario.has_sweep:
        k = results.scenario.offline.main_k
        heading = f"On validation events, k = {k} ({evidence.tested(results, k, validation=True)})."
        if evidence.can_compare(results, k, validation=True):
            heading += " Choose from this table, not from the test's."
        table = _metric_text(results, overview.offline_table(results, k, validation=True))
        blocks.append(f"{heading}\n{table}")
    return blocks


def _chosen_temperatures(results: Results) -> str:
    """Return a sentence on what `temperature: auto` chose offline, if it chose anything."""
    scenario = results.scenario
    k = scenario.offline.main_k
    if not evidence.can_compare(results, k, validation=True):
        return ""
    automatic = [name for name, policy in scenario.policies.items() if policy.ranker.needs_validation]
    fits = results.tuning
    offline = fits[fits["arm"].isna() & (fits["k"] == k) & fits["policy"].isin(automatic)]
    tuned = offline[offline["temperature"] != UNTUNED_TEMPERATURE]
    if tuned.empty:
        return ""
    by_policy = tuned.groupby("policy", sort=False)["temperature"]
    chosen = [f"{tables.span(values.tolist())} for {name}" for name, values in by_policy]
    return paragraphs([f"Offline, temperature: auto chose {', '.join(chosen)}. Every choice is in tuning.csv."])


def _validation(results: Results) -> list[str]:
    if results.validation.empty:
        return []
    table = validation.check_table(results).to_string()
    return [
        f"The agents against the log ({validation.tested(results)})\n{table}",
        paragraphs([f"Poor agreement: {warning}" for warning in validation.warnings(results)]),
    ]


def _effects(results: Results) -> list[str]:
    if results.effects.empty:
        return []
    about = paragraphs([f"{comparison.introduction(results, of_table=True)} This table is of the base world."])
    table = _metric_text(results, overview.effects_table(results))
    of_ranges = f" {comparison.FORECAST_BRACKETS}" if results.has_forecast else ""
    return [f"{about}\n{table}", paragraphs([comparison.worlds_tried(results) + of_ranges])]


def _arm_findings(all_worlds: Results) -> list[str]:
    blocks = []
    for finding in arms.arm_findings(all_worlds):
        lines = [f"{finding.arm} ({finding.plan})"]
        for heading, sentences in finding.sentences.items():
            lines += [f"- {_label(heading)}: {sentence}" for sentence in sentences]
        blocks.append(paragraphs(lines))
    return blocks


def _label(heading: str) -> str:
    """Turn a heading such as `Holds: costs` into `holds (cost)`."""
    verdict, _, kind = heading.lower().partition(": ")
    return f"{verdict} ({kind.removesuffix('s')})" if kind else verdict


def _ab_findings(all_worlds: Results) -> list[str]:
    blocks = []
    for test in ab_tests.ab_findings(all_worlds):
        lines = [f"- {sentence}" for sentence in test.sentences]
        blocks.append(paragraphs([f"{test.arm} ({test.design})", *lines]))
    return blocks


def _estimates(results: Results) -> str:
    if results.estimates.empty:
        return ""
    note = paragraphs([estimates.estimate_note(results)])
    return f"{note}\n{estimates.estimate_table(results).to_string()}"


def _metric_text(results: Results, table: pd.DataFrame) -> str:
    """Return the rows of those metrics that ask to be `in_terminal`, as text."""
    glossary = results.scenario.glossary
    shown = table.loc[[name for name, metric in glossary.items() if metric.in_terminal and name in table.index]]
    return (shown.T if tables.is_wide(shown) else shown).to_string()
