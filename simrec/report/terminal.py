"""The main tables, as plain text."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from simrec.data import Dataset, Diagnostics
from simrec.dynamics import ALL_METRICS
from simrec.rankers.gumbel import UNTUNED_TEMPERATURE
from simrec.ranking import LEAST_TESTED_USERS
from simrec.report import checks, data_tables, evidence, experiments, findings, living, tables
from simrec.report.caveats import caveats
from simrec.report.goal import goal_finding
from simrec.report.style import short
from simrec.store import Results

_SHOWN = tuple(name for name, metric in ALL_METRICS.items() if metric.in_terminal)
_WIDTH = 110


def describe_log(dataset: Dataset, signs: Diagnostics) -> str:
    data, load_report, counts = (
        dataset.summary(),
        dataset.load_report,
        dataset.events.user_counts()[: dataset.events.anonymous.start],
    )
    about = [_size(data)]
    if load_report.columns:
        about.append(f"Columns: {', '.join(f'{name!r} as {role}' for role, name in load_report.columns.items())}.")
    if len(load_report.others.columns):
        about.append(f"Not used: {', '.join(map(repr, load_report.others.columns))}.")
    if "time" in load_report.columns and not data["period"]:
        about.append("The times are neither dates nor Unix times, so only their order is known.")
    about += data_tables.reading_notes(data)
    if not data["dropped"]:
        about.append("No row was dropped.")
    about += _sign_sentences(dataset, signs)
    n_tested = data["tested_users"]["all"]
    too_few = f", which is too few: a run needs {LEAST_TESTED_USERS} to tune or claim anything"
    too_few = too_few if n_tested < LEAST_TESTED_USERS else ""
    about.append(
        f"A user has from {counts.min():,} to {counts.max():,} events, and {np.median(counts):,g} at the median. "
        f"{n_tested:,} have enough to be tested on{too_few}. "
        f"The top ten items have {data['top10_share']:.1%} of the training events."
    )
    clusters = [data_tables.cluster_table(data, role).to_string() for role in ("item", "user")]
    popular = data_tables.popular_table(dataset.catalogue()).rename(index=short).to_string()
    return "\n\n".join([_paragraphs(about), *clusters, f"The most popular items\n{popular}"])


def terminal_summary(all_worlds: Results) -> str:
    results, own = all_worlds.in_world(), tuple(all_worlds.scenario.metrics)
    parts = [_paragraphs([_size(results.dataset), *data_tables.reading_notes(results.dataset)])]
    parts.append(_paragraphs([f"Warning: {warning}" for warning in evidence.warnings(results)]))
    for k in results.scenario.offline.k if len(results.offline) else ():
        offline = _text(tables.offline_table(results, k), _SHOWN + own)
        parts.append(f"Offline, k = {k} ({evidence.tested(results, k)})\n{offline}")
    if results.scenario.has_sweep and len(results.offline):
        k = results.scenario.offline.main_k
        on_validation = _text(tables.offline_table(results, k, validation=True), _SHOWN + own)
        heading = f"On validation events, k = {k} ({evidence.tested(results, k, validation=True)})."
        if evidence.can_compare(results, k, validation=True):
            heading += " Choose from this table, not from the test's."
        parts.append(f"{heading}\n{on_validation}")
    parts.append(_paragraphs(_temperatures(results)))
    if not results.validation.empty:
        parts.append(
            f"The agents against the log ({checks.tested(results)})\n{checks.check_table(results).to_string()}"
        )
        parts.append(_paragraphs([f"Poor agreement: {warning}" for warning in checks.warnings(results)]))
    if not results.effects.empty:
        effects = _text(tables.effects_table(results), _SHOWN + own)
        about = f"{findings.introduction(results, marks='± gives')} This table is of the base world."
        parts += [f"{_paragraphs([about])}\n{effects}", _paragraphs([findings.worlds_tried(results)])]
    for finding in findings.arm_findings(all_worlds):
        lines = [f"- {_label(heading)}: {line}" for heading, said in finding.sentences.items() for line in said]
        parts.append(_paragraphs([f"{finding.arm} ({finding.plan})", *lines]))
    for test in experiments.findings_of_tests(all_worlds):
        parts.append(_paragraphs([f"{test.arm} ({test.design})", *(f"- {line}" for line in test.sentences)]))
    if not results.estimates.empty:
        parts.append(
            f"{_paragraphs([experiments.estimate_note(results)])}\n{experiments.estimate_table(results).to_string()}"
        )
    parts.append(_paragraphs(living.new_item_answer(all_worlds)))
    parts += [_paragraphs([goal_finding(all_worlds) or ""]), _paragraphs(caveats(all_worlds))]
    if results.folder:
        parts.append(f"Report: {results.folder / 'report.html'}")
    return "\n\n".join(filter(None, parts))


def _label(heading: str) -> str:
    """Turn a heading such as `Holds: costs` into `holds (cost)`."""
    verdict, _, kind = heading.lower().partition(": ")
    return f"{verdict} ({kind.removesuffix('s')})" if kind else verdict


def _sign_sentences(dataset: Dataset, signs: Diagnostics) -> list[str]:
    said = (
        []
        if dataset.load_report.keeps_repeats
        else [f"{dataset.load_report.repeat_share:.1%} of the views are repeats."]
    )
    if dataset.load_report.dropped["no_user"]:
        said.append("""Rows without a user count as anonymous visits with --set 'data.anonymous=[""]'.""")
    if signs.duration_column:
        said.append(f"If {signs.duration_column!r} is the time watched, data.min_watch can drop brief plays.")
    if signs.series_column:
        said.append(f"If the items are episodes of {signs.series_column!r}, name that in data.merge_items_by.")
    elif signs.episode_column:
        said.append(f"{signs.episode_column!r} is not used, so a second episode of an item counts as a repeat.")
    if (turnover := signs.turnover(0.1)) is not None:
        said.append(f"About {turnover:.1%} of the audience leaves in a tenth of the log's period (world.turnover).")
    return said


def _size(data: dict[str, Any]) -> str:
    kind = "Synthetic log" if data["synthetic"] else "Log"
    return f"{kind if data['interactions'] else 'Supplied audience'}: {data_tables.size(data)}"


def _temperatures(results: Results) -> list[str]:
    scenario, fits = results.scenario, results.tuning
    if not evidence.can_compare(results, scenario.offline.main_k, validation=True):
        return []
    automatic = [name for name, policy in scenario.policies.items() if policy.ranker.needs_validation]
    offline = fits[fits["arm"].isna() & (fits["k"] == scenario.offline.main_k) & fits["policy"].isin(automatic)]
    by_policy = offline[offline["temperature"] != UNTUNED_TEMPERATURE].groupby("policy", sort=False)["temperature"]
    chosen = [f"{tables.span(values.tolist())} for {name}" for name, values in by_policy]
    return [f"Offline, temperature: auto chose {', '.join(chosen)}. Every choice is in tuning.csv."] if chosen else []


def _text(table: pd.DataFrame, metrics: tuple[str, ...]) -> str:
    chosen = table.loc[[name for name in metrics if name in table.index]]
    return (chosen.T if tables.is_wide(chosen) else chosen).to_string()


def _paragraphs(sentences: list[str]) -> str:
    return "\n".join(textwrap.fill(sentence, _WIDTH, subsequent_indent="  ") for sentence in sentences)
