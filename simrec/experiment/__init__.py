"""The offline study, arms x replicates, and their statistics."""

from simrec.experiment.feasibility import offer_by_round
from simrec.experiment.study import fingerprint, run_study
from simrec.experiment.workers import Workers

__all__ = ["Workers", "fingerprint", "offer_by_round", "run_study"]
