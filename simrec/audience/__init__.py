"""The simulated audience: its tastes, its choices, and their calibration. No recommender may see them."""

from simrec.audience.choice import BROWSED, ChoiceRule, Consumed
from simrec.audience.click_models import Shown
from simrec.audience.fitted.audience import Calibration, FittedAudience
from simrec.audience.fitted.calibration import NoAudienceError, Visits, calibrate, calibrate_rule
from simrec.audience.fitted.fitting import fit_tastes
from simrec.audience.fitted.history import match_history, recent_counts
from simrec.audience.ground_truth import GroundTruth, ground_truth_of
from simrec.audience.interface import Audience
from simrec.audience.settings import AudienceSettings, TimedTurnover
from simrec.audience.supplied import AudiencePlugin, SuppliedAudience
from simrec.audience.tastes import Affinity, Agents, CopiedTastes, Tastes, among_candidates

__all__ = [
    "BROWSED",
    "Affinity",
    "Agents",
    "Audience",
    "AudiencePlugin",
    "AudienceSettings",
    "Calibration",
    "ChoiceRule",
    "Consumed",
    "CopiedTastes",
    "FittedAudience",
    "GroundTruth",
    "NoAudienceError",
    "Shown",
    "SuppliedAudience",
    "Tastes",
    "TimedTurnover",
    "Visits",
    "among_candidates",
    "calibrate",
    "calibrate_rule",
    "fit_tastes",
    "ground_truth_of",
    "match_history",
    "recent_counts",
]
