"""The simulated audience: its tastes, its choices, and their calibration. No recommender may see them."""

from simrec.audience.appeal import Outlook, outlook
from simrec.audience.calibration import Visits, calibrate
from simrec.audience.choice import ChoiceRule, Consumed
from simrec.audience.history import match_history, recent_counts
from simrec.audience.population import Audience
from simrec.audience.settings import WorldSettings
from simrec.audience.tastes import Tastes, fit_tastes

__all__ = [
    "Audience",
    "ChoiceRule",
    "Consumed",
    "Outlook",
    "Tastes",
    "Visits",
    "WorldSettings",
    "calibrate",
    "fit_tastes",
    "match_history",
    "outlook",
    "recent_counts",
]
