"""The simulated audience: its tastes, its choices, and their calibration. No recommender may see them."""

from simrec.audience.appeal import Outlook, outlook
from simrec.audience.calibration import NoAudienceError, Visits, calibrate, calibrate_rule
from simrec.audience.choice import BROWSED, ChoiceRule, Consumed
from simrec.audience.clicking import Shown
from simrec.audience.fitting import fit_tastes
from simrec.audience.history import match_history, recent_counts
from simrec.audience.population import Audience
from simrec.audience.settings import PARTS, TimedTurnover, WorldSettings
from simrec.audience.supplied import SuppliedAudience, SuppliedChoice
from simrec.audience.tastes import Affinity, Agents, CopiedTastes, Tastes, among_candidates

__all__ = [
    "BROWSED", "PARTS", "Affinity", "Agents", "Audience", "ChoiceRule", "Consumed", "CopiedTastes", "NoAudienceError",
    "Outlook", "Shown", "SuppliedAudience", "SuppliedChoice", "Tastes", "TimedTurnover", "Visits", "WorldSettings",
    "among_candidates", "calibrate", "calibrate_rule", "fit_tastes", "match_history", "outlook", "recent_counts",
]  # fmt: skip
