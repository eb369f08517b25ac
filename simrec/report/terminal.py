"""The main tables, as plain text."""

import textwrap

import pandas as pd

from simrec.report import findings, tables
from simrec.store import Results

_OFFLINE_METRICS = ("hr", "ndcg", "f1", "arp", "agg_div", "eoe", "novelty", "rsp", "reo")
_EFFECT_METRICS = (
    *("consumption", "taste_ndcg", "arp", "agg_div", "eoe", "eoe_taste", "top10_share", "rsp", "reo"),
    *("fallback_share", "data_quality"),
)
_WIDTH = 110


def terminal_summary(results: Results) -> str:
    data = results.dataset
    kind = "Synthetic log" if data["synthetic"] else "Log"
    about = [f"{kind}: {data['users']:,} users, {data['items']:,} items, {data['interactions']:,} events."]
    if data["dropped"]:
        about.append("Dropped: " + ", ".join(f"{count:,} ({reason})" for reason, count in data["dropped"].items()))
    parts = [_paragraphs(about + data["notes"])]
    for k in results.scenario.offline.k:
        parts.append(f"Offline, k = {k}\n{_text(tables.offline_table(results, k), _OFFLINE_METRICS)}")
    if results.scenario.has_sweep:
        k = results.scenario.offline.main_k
        on_validation = _text(tables.offline_table(results, k, validation=True), _OFFLINE_METRICS)
        parts.append(f"On validation events, k = {k}. Choose from this table, not from the test's.\n{on_validation}")
    if not results.effects.empty:
        effects = _text(tables.effects_table(results), _EFFECT_METRICS)
        parts.append(f"{_paragraphs([findings.introduction(results, marks='± gives')])}\n{effects}")
    parts.append(_paragraphs(findings.caveats(results)))
    if results.folder:
        parts.append(f"Report: {results.folder / 'report.html'}")
    return "\n\n".join(filter(None, parts))


def _text(table: pd.DataFrame, metrics: tuple[str, ...]) -> str:
    chosen = table.loc[list(metrics)]
    return (chosen.T if tables.is_wide(chosen) else chosen).to_string()


def _paragraphs(sentences: list[str]) -> str:
    return "\n".join(textwrap.fill(sentence, _WIDTH, subsequent_indent="  ") for sentence in sentences)
