"""The closed loop. It advances a state by rounds and returns arrays; it touches no disk."""

from simrec.simulation.beginning import begin, begin_supplied, list_share_limit
from simrec.simulation.ending import data_quality, ending_of
from simrec.simulation.enlivening import with_catalogue
from simrec.simulation.state import Ending, Measurements, RoundResult, Setting, State, World
from simrec.simulation.timeline import advance

__all__ = [
    "Ending", "Measurements", "RoundResult", "Setting", "State", "World", "advance", "begin", "begin_supplied",
    "data_quality", "ending_of", "list_share_limit", "with_catalogue",
]  # fmt: skip
