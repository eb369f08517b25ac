"""The simulated audience: its tastes, its choices, and their calibration. No recommender may see any of this.

An **agent** is a simulated person. Below, u is an agent and i is an item.

- The **affinity** f_ui says how well item i suits agent u's own taste, on a log scale.
- The **item bias** b_i says how popular item i is with everyone, on the same scale. Left to browse, agent u picks
  item i with a probability in proportion to exp(f_ui + b_i).

A log cannot tell whether someone took an item because they liked it, or because they came across it. The settings
`popularity_as_taste`, g, and `affinity_as_taste`, h, divide the item bias and the affinity between the two:

- The **appeal** a_ui = exp(h f_ui + g b_i) is how much agent u likes item i once it has seen it.
- The **awareness** w_ui = exp((1 - h) f_ui + (1 - g) b_i) is how readily agent u comes across item i by itself.

Browsing takes both appeal and awareness. An item in the recommendation list needs only appeal, so a list helps most
the items that are liked but unknown.

- The **boost** multiplies the weight of every listed item, and so says how strongly the list draws agents away from
  browsing. **Leave** is the weight of ending a visit with nothing.
- **Calibration** solves for boost, leave and the item biases, so that under the starting policy the agents reproduce
  the log's item shares, and the scenario's `list_share` and `leave_share`.

`tastes` has the interface of affinities, `choice` the weights of a visit's options, and `chooser` the drawing of
one. `ground_truth` has what metrics compare lists with. An audience is either `fitted` to a log, or `supplied` as a
plug-in.
"""

from simrec.audience.choice import ChoiceRule
from simrec.audience.chooser import BROWSED, Chooser, Consumed
from simrec.audience.click_models import Shown
from simrec.audience.fitted.audience import Calibration, FittedAudience
from simrec.audience.fitted.calibration import NoAudienceError, Visits, calibrate, sample_by_activity
from simrec.audience.fitted.click_calibration import calibrate_click_model
from simrec.audience.fitted.fitting import fit_tastes
from simrec.audience.fitted.history import match_history, match_shares, recent_counts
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
    "Chooser",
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
    "calibrate_click_model",
    "fit_tastes",
    "ground_truth_of",
    "match_history",
    "match_shares",
    "recent_counts",
    "sample_by_activity",
]
