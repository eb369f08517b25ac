"""The closed loop. It advances an arm's state by rounds and returns arrays; it touches no disk."""

from simrec.simulation.context import Replicate, ReplicateContext
from simrec.simulation.final_metrics import final_result
from simrec.simulation.initialize import Initialized, initialize_fitted, initialize_supplied
from simrec.simulation.list_share_limit import list_share_limit
from simrec.simulation.state import ArmState, FinalResult, Measurements, RoundResult
from simrec.simulation.timeline import advance

__all__ = [
    "ArmState",
    "FinalResult",
    "Initialized",
    "Measurements",
    "Replicate",
    "ReplicateContext",
    "RoundResult",
    "advance",
    "final_result",
    "initialize_fitted",
    "initialize_supplied",
    "list_share_limit",
]
