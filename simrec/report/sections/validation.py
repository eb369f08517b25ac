"""The section "Validation": the checks of the agents against the log."""

import pandas as pd

from simrec.report import evidence
from simrec.report.section import Content, PageInput, Section
from simrec.report.tables import cell
from simrec.store import Results
from simrec.store.checks import CHECKS
from simrec.store.verdicts import check_flags


def warnings(results: Results) -> list[str]:
    """Return a sentence for each check that the agents fail."""
    flags = check_flags(results)
    return [
        CHECKS[check].warning.format(value=value, baseline=baseline)
        for check, value, baseline, _ in results.validation.itertuples(index=False)
        if flags[check] == "poor"
    ]


def tested(results: Results) -> str:
    """Return the words that say how many users the held-out checks rest on."""
    count = results.manifest.get("checked_users")
    return evidence.tested(results) if count is None else evidence.users_in_words(count)


def check_table(results: Results) -> pd.DataFrame:
    """Return a row for each check, with the agents' value, the baseline's value and name, the noise, and any flag."""
    flags = check_flags(results)
    rows = {
        name: (cell(value), cell(baseline), CHECKS[name].baseline, cell(noise), flags[name])
        for name, value, baseline, noise in results.validation.itertuples(index=False)
    }
    ordered = {name: rows[name] for name in CHECKS if name in rows}
    return pd.DataFrame.from_dict(ordered, orient="index", columns=["Agents", "Baseline", "which is", "Noise", ""])


def _recall_table(results: Results) -> pd.DataFrame:
    """Return each policy's recall by held-out events and as the agents expect it, best first."""
    recalls = pd.DataFrame(results.manifest["recalls"]).T.sort_values("held_out", ascending=False, kind="stable")
    return recalls[["held_out", "agents"]].map(cell).set_axis(["Held-out events", "Agents"], axis="columns")


def _content(page: PageInput) -> Content | None:
    results = page.results
    if results.validation.empty:
        return None
    has_backtest = "backtest_item_shares" in set(results.validation["check"])
    values = {
        "warnings": warnings(results),
        "tested": tested(results),
        "suggests_backtest": not has_backtest and results.simulation.rounds > 1,
        "checks": check_table(results),
        "meanings": {name: check.meaning for name, check in CHECKS.items()},
        "recalls": _recall_table(results),
    }
    return Content("Validation", values, is_open=results.simulation.rounds == 1)


SECTION = Section(anchor="validation", template="validation.html", content=_content)
