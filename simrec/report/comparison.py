"""What differs between two runs: their settings, their data, their offline figures and their effects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from simrec.report.changes import Changes
from simrec.report.first_page import first_page
from simrec.report.style import short
from simrec.report.terminal import paragraphs
from simrec.store import BASE_WORLD, Results
from simrec.store.verdicts import EFFECT_KEYS, judged_effects, stated_verdicts

_SIDES = ("_first", "_second")
_ABSENT = "(absent)"
_MOST_LINES = 12  # of each part of the text
_FACTS = ("users", "items", "interactions", "anonymous_events", "period", "top10_share", "repeat_share", "list_share")


@dataclass(frozen=True)
class Comparison:
    """What differs between two runs. Each table has only the rows that differ.

    Attributes:
        settings: The scenario's keys, and simrec's version. The columns are `key`, `first` and `second`.
        data: The facts about the prepared log, with the same columns.
        offline: The offline figures that both runs have, as means over the replicates.
        effects: The effects that both runs have, where a verdict changed or one's value is outside the other's range.
        text: What the command line prints, which has only the main metrics for all users.
    """

    settings: pd.DataFrame = field(repr=False)
    data: pd.DataFrame = field(repr=False)
    offline: pd.DataFrame = field(repr=False)
    effects: pd.DataFrame = field(repr=False)
    text: str


def compare_runs(first: Results, second: Results) -> Comparison:
    """Return what differs between two runs."""
    runs = (first, second)
    settings = _differences(
        *({**run.scenario.model_dump(), "simrec": run.manifest["versions"]["simrec"]} for run in runs)
    )
    data = _differences(*map(_facts, runs))
    offline, has_shared_offline = _offline_differences(first, second)
    effects, n_shared = _effect_differences(first, second)

    answers = [" ".join(first_page(run).answer) for run in runs]
    parts = [
        _part("Settings", [f"{key}: {one} -> {other}" for key, one, other in settings.itertuples(False)]),
        _part("Data", [f"{key}: {one} -> {other}" for key, one, other in data.itertuples(False)]),
    ]
    if has_shared_offline:
        parts.append(_part("Offline, main metrics", _offline_lines(offline, second)))
    elif len(first.offline) or len(second.offline):
        parts.append("Offline: not compared, as the runs have no policy and list length in common.")
    if n_shared:
        parts.append(_part("Effects beyond their ranges, main metrics", _effect_lines(effects, first, second)))
    elif len(first.effects) or len(second.effects):
        parts.append("Effects: not compared, as the runs have no arm in common with a baseline of the same name.")
    if answers[0] == answers[1]:
        parts.append(paragraphs([f"Both runs say: {answers[0]}"]))
    else:
        parts.append(paragraphs([f"The first run says: {answers[0]}", f"The second says: {answers[1]}"]))
    return Comparison(settings, data, offline, effects, "\n\n".join(parts))


def _facts(results: Results) -> dict[str, Any]:
    facts = {key: results.dataset.get(key) for key in (*_FACTS, "groups", "segments", "dropped")}
    return facts | {"checksum": results.manifest["data_checksum"][:12]}


def _differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(_differing(first, second, ""), columns=["key", "first", "second"])


def _differing(first: Mapping[Any, Any], second: Mapping[Any, Any], path: str) -> Iterator[tuple[str, str, str]]:
    """Yield each key whose values differ, with both as text. A section that only one side has is one difference."""
    for key in {**first, **second}:
        one, other = first.get(key, _ABSENT), second.get(key, _ABSENT)
        if isinstance(one, Mapping) and isinstance(other, Mapping):
            yield from _differing(one, other, f"{path}{key}.")
        elif one != other:
            yield f"{path}{key}", _as_text(one), _as_text(other)


def _as_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_as_text(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_text, value))}]"
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _offline_differences(first: Results, second: Results) -> tuple[pd.DataFrame, bool]:
    """Return the figures that differ, and whether the runs have any in common at the second's main list length."""
    keys = ["policy", "k", "users", "metric"]
    one, other = (run.offline.groupby(keys, sort=False, as_index=False)["value"].mean() for run in (first, second))
    both = one.merge(other, on=keys, suffixes=_SIDES)
    differs = ~np.isclose(both["value_first"], both["value_second"], equal_nan=True)
    return both[differs].reset_index(drop=True), bool((both["k"] == second.scenario.offline.main_k).any())


def _effect_differences(first: Results, second: Results) -> tuple[pd.DataFrame, int]:
    """Return the effects that differ, and how many the runs have in common."""
    both = _effects(first).merge(_effects(second), on=[*EFFECT_KEYS, "baseline"], suffixes=_SIDES)
    differs = both["verdict_first"] != both["verdict_second"]
    has_moved = ~np.isclose(both["difference_first"], both["difference_second"], equal_nan=True)
    for own, other in (_SIDES, _SIDES[::-1]):
        differs |= has_moved & ~both[f"difference{own}"].between(both[f"low{other}"], both[f"high{other}"])
    return both[differs].reset_index(drop=True), len(both)


def _effects(results: Results) -> pd.DataFrame:
    """Return the forecast, or else the base world's effects, with their verdicts."""
    effects = results.effects if results.effects.empty else judged_effects(results)
    columns = [*EFFECT_KEYS, "baseline", "difference", "low", "high"]
    verdicts = results.verdicts if results.effects.empty else stated_verdicts(results)
    verdicts = verdicts.drop_duplicates(EFFECT_KEYS)[[*EFFECT_KEYS, "verdict"]]
    return effects.loc[effects["world"] == BASE_WORLD, columns].merge(verdicts)


def _main_rows(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    goal = results.scenario.simulation and results.simulation.goal
    main = [name for name, metric in results.glossary.items() if metric.is_main or (goal and name in goal.metrics)]
    return rows[(rows["users"] == "all") & rows["metric"].isin(main)]


def _offline_lines(offline: pd.DataFrame, second: Results) -> list[str]:
    """Return a line for each policy."""
    rows = _main_rows(offline[offline["k"] == second.scenario.offline.main_k], second)
    return [
        f"{policy}: "
        + ", ".join(f"{row.metric} {row.value_first:.4g} -> {row.value_second:.4g}" for row in own.itertuples())
        for policy, own in rows.groupby("policy", sort=False)
    ]


def _effect_lines(effects: pd.DataFrame, first: Results, second: Results) -> list[str]:
    sides = (Changes(first), Changes(second))
    lines = []
    for row in _main_rows(effects, second).itertuples():
        changes = (side.of(row.arm, row.metric) for side in sides)
        texts = [f"{change.text()} {change.verdict}" if change else "no value" for change in changes]
        lines.append(f"{row.arm}, {row.metric}: {' -> '.join(texts)}")
    return lines


def _part(heading: str, lines: list[str]) -> str:
    if not lines:
        return f"{heading}: no difference."
    shown = [short(line, 300) for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        shown.append(f"... and {len(lines) - _MOST_LINES} more, which simrec.compare returns in Python.")
    return f"{heading}\n{paragraphs([f'- {line}' for line in shown])}"
