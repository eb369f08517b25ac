"""The offline study, arms x replicates, and their statistics."""

from simrec.experiment.study import fingerprint, run_study
from simrec.experiment.workers import Workers

__all__ = ["Workers", "fingerprint", "run_study"]
