"""The offline study, arms x replicates, and their statistics."""

from simrec.experiment.study import fingerprint, run_study

__all__ = ["fingerprint", "run_study"]
