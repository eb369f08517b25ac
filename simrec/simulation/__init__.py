"""The closed loop. It advances a state by rounds and returns arrays; it touches no disk."""

from simrec.simulation.dynamics import with_catalogue
from simrec.simulation.final_metrics import data_quality, final_result
from simrec.simulation.initialize import begin, begin_supplied, list_share_limit
from simrec.simulation.state import ArmState, FinalResult, Measurements, Replicate, ReplicateContext, RoundResult
from simrec.simulation.timeline import advance

__all__ = [
    "ArmState",
    "FinalResult",
    "Measurements",
    "Replicate",
    "ReplicateContext",
    "RoundResult",
    "advance",
    "begin",
    "begin_supplied",
    "data_quality",
    "final_result",
    "list_share_limit",
    "with_catalogue",
]
