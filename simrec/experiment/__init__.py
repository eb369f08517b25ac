"""The offline study, arms x replicates, and their statistics."""

from simrec.experiment.feasibility import availability_by_round
from simrec.experiment.identity import basis_of, contents_of
from simrec.experiment.study import Findings, Study

__all__ = ["Findings", "Study", "availability_by_round", "basis_of", "contents_of"]
