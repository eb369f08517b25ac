"""The sections after the first page. A module with a `SECTION` holds that section's sentences, tables and figures."""

from simrec.report.sections import (
    assumptions,
    caveats,
    data,
    effects,
    experiments,
    glossary,
    groups,
    items,
    life_cycles,
    living,
    offline,
    over_time,
    trade_offs,
    training_data,
    validation,
    viewers,
)

SECTIONS = (
    over_time.SECTION,
    effects.SECTION,
    viewers.SECTION,
    items.SECTION,
    living.SECTION,
    experiments.SECTION,
    offline.SECTION,
    trade_offs.SECTION,
    groups.SECTION,
    training_data.SECTION,
    validation.SECTION,
    life_cycles.SECTION,
    assumptions.SECTION,
    caveats.SECTION,
    data.SECTION,
    glossary.SECTION,
)
"""In the order of the page."""
