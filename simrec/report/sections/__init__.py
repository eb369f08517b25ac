"""The sections of the page. Each module has a `SECTION`, and holds that section's sentences, tables and figures."""

from simrec.report.sections import (
    assumptions,
    clusters,
    data,
    experiments,
    findings,
    forecast,
    glossary,
    groups,
    items,
    life_cycles,
    living,
    overview,
    trade_offs,
    training_data,
    validation,
)

SECTIONS = (
    findings.SECTION,
    experiments.SECTION,
    living.SECTION,
    forecast.SECTION,
    overview.SECTION,
    validation.SECTION,
    life_cycles.SECTION,
    items.SECTION,
    trade_offs.SECTION,
    groups.SECTION,
    clusters.SECTION,
    training_data.SECTION,
    assumptions.SECTION,
    data.SECTION,
    glossary.SECTION,
)
"""In the order of the page."""
