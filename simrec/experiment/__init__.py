"""The offline study, arms x replicates, and their statistics."""

from simrec.experiment.audience_builders import audience_builder
from simrec.experiment.feasibility import availability_by_round
from simrec.experiment.identity import basis_of, contents_of
from simrec.experiment.study import Findings, Study

__all__ = ["Findings", "Study", "audience_builder", "availability_by_round", "basis_of", "contents_of"]
