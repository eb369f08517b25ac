"""Whether consumption broadened under an arm. Without that, wider lists are no gain."""

from collections.abc import Mapping

from simrec.report.sections.findings.changes import Change
from simrec.store import BASE_WORLD

_NEARLY_ALL = 0.95  # with this much of the catalogue consumed already, only a more even spread can broaden it


def unbroadened(changes: Mapping[str, Change]) -> str | None:
    """Return a clause that says how consumption failed to broaden, or None if it clearly did in every world.

    It broadens if more of the catalogue is consumed, and the Gini of consumption does not clearly rise.
    """
    consumed = changes.get("consumed_coverage")
    gini = changes.get("consumed_gini")
    if consumed is None or consumed.by_world["difference"].isna().any():
        return "there is no measure of whether consumption broadened"
    if (consumed.signs < 0).all():
        return f"consumption did not broaden: the share of the catalogue that is consumed {consumed.movement()}"
    if gini and (gini.signs > 0).all():
        return f"consumption did not broaden: its Gini {gini.movement()}"

    is_broader = consumed.signs > 0
    if gini:
        is_saturated = (consumed.by_world["level"] >= _NEARLY_ALL) & (consumed.signs == 0)
        is_broader = (is_broader & (gini.signs <= 0)) | (is_saturated & (gini.signs < 0))
    if is_broader.all():
        return None
    if is_broader.any():
        return f"consumption did not broaden clearly in these worlds: {', '.join(is_broader.index[~is_broader])}"
    if consumed.signs[BASE_WORLD] or (gini and gini.signs[BASE_WORLD] > 0):
        return "consumption did not broaden clearly in any world"
    if gini and consumed.by_world["level"][BASE_WORLD] >= _NEARLY_ALL:
        return (
            "consumption did not broaden clearly: nearly all items are consumed anyway, and its Gini changes by "
            f"{gini.in_doubt()}"
        )
    return (
        "consumption did not broaden clearly: the share of the catalogue that is consumed changes by "
        f"{consumed.in_doubt()}"
    )
