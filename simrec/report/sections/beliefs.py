"""The uncertain assumptions of a forecast, and what any evidence did to them. They are part of "Assumptions"."""

from typing import Any

import numpy as np
import pandas as pd

from simrec.store import Results


def beliefs(results: Results) -> dict[str, Any]:
    """Return what the page says of the forecast's assumptions and of the evidence."""
    record = results.manifest.get("assumptions", {})
    return {
        "n_draws": len(results.manifest.get("draws", ())),
        "n_refused": record.get("refused", 0),
        "table": _assumption_table(results) if "before" in record else None,
        "evidence": evidence_sentences(results),
    }


def _assumption_table(results: Results) -> pd.DataFrame:
    """Return each uncertain assumption's median and range, before and after the log and any evidence narrowed them."""
    record = results.manifest["assumptions"]
    evidence = results.scenario.evidence
    has_evidence = evidence.random_exposure or evidence.ab_tests
    stages = {"Before the evidence": "before", "After it": "after"} if has_evidence else {"In the forecast": "after"}
    return pd.DataFrame(
        {
            heading: {key: _median_and_range(quantiles) for key, quantiles in record[stage].items()}
            for heading, stage in stages.items()
        }
    )


def _median_and_range(quantiles: list[float]) -> str:
    low, middle, high = np.round(quantiles, 4)  # so that a value next to 0 is not written with an exponent
    return f"{middle:.2g} [{low:.2g} to {high:.2g}]"


def evidence_sentences(results: Results) -> list[str]:
    """Say what each piece of evidence shows."""
    record = results.manifest.get("assumptions", {})
    said = []
    if shown := record.get("random_exposure"):
        values = [
            f"{key} from {getattr(results.scenario.world, key):.2g} to {estimate['value']:.2g} "
            f"(standard error {estimate['standard_error']:.2g})"
            for key, estimate in shown["estimates"].items()
        ]
        said.append(
            f"Of {shown['shown']:,} usable items that were shown at random, {shown['taken']:,} were taken. "
            f"That moves {', and '.join(values)}."
        )
        keys = ("popularity_as_taste", "affinity_as_taste")
        said += [f"Those items are too few to say anything of {key}." for key in keys if key not in shown["estimates"]]
    for test, (before, after) in zip(results.scenario.evidence.ab_tests, record.get("ab_tests", ()), strict=False):
        said.append(
            f"In a live test against {test.control}, {test.treatment} changed {test.metric} by {test.change:+.1%} "
            f"[{test.low:+.1%} to {test.high:+.1%}]. Simulated, it gave {before[0]:+.1%} to {before[1]:+.1%} before "
            f"that was known, and {after[0]:+.1%} to {after[1]:+.1%} once the worlds were drawn again."
        )
    return said
