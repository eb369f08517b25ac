"""The simulated audience: its tastes, its choices, and their calibration. No recommender may see them."""

from simrec.audience.appeal import Outlook, outlook
from simrec.audience.calibration import NoAudienceError, Visits, calibrate
from simrec.audience.choice import ChoiceRule, Consumed
from simrec.audience.fitting import fit_tastes
from simrec.audience.history import match_history, recent_counts
from simrec.audience.population import Audience
from simrec.audience.settings import WorldSettings
from simrec.audience.tastes import Agents, CopiedTastes, Tastes, among_candidates

__all__ = [
    "Agents",
    "Audience",
    "ChoiceRule",
    "Consumed",
    "CopiedTastes",
    "NoAudienceError",
    "Outlook",
    "Tastes",
    "Visits",
    "WorldSettings",
    "among_candidates",
    "calibrate",
    "fit_tastes",
    "match_history",
    "outlook",
    "recent_counts",
]
