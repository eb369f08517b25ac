"""The offline study, arms x replicates, and their statistics."""

from simrec.experiment.feasibility import offer_by_round
from simrec.experiment.identity import basis_of, contents_of
from simrec.experiment.machines import Machine, machine_for
from simrec.experiment.memory import check_memory
from simrec.experiment.study import Findings, Study
from simrec.experiment.workers import Workers

__all__ = [
    "Findings",
    "Machine",
    "Study",
    "Workers",
    "basis_of",
    "check_memory",
    "contents_of",
    "machine_for",
    "offer_by_round",
]
