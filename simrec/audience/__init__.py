"""The simulated audience: its tastes, its choices, and their calibration. No recommender may see them."""

from simrec.audience.appeal import Outlook, outlook
from simrec.audience.calibration import calibrate
from simrec.audience.choice import ChoiceRule, Consumed
from simrec.audience.population import Audience
from simrec.audience.settings import WorldSettings
from simrec.audience.tastes import Tastes, fit_tastes

__all__ = [
    "Audience",
    "ChoiceRule",
    "Consumed",
    "Outlook",
    "Tastes",
    "WorldSettings",
    "calibrate",
    "fit_tastes",
    "outlook",
]
