"""Debiased personalised ranking: the measure of bias is how well an adversary tells groups apart by their scores."""

from itertools import pairwise
from typing import ClassVar

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.settings import Count, NonNegative, Positive
from simrec.models.fair.adversary import Adversary
from simrec.models.fair.debiased import Debiased, DebiasedSettings
from simrec.models.interface import Training


class DPRSettings(DebiasedSettings):
    sees_negatives: ClassVar[bool]

    adversary_layers: tuple[Count, ...] = (50, 50, 50, 50)
    adversary_learning_rate: Positive = 0.005

    def least_bytes(self, n_users: int, n_items: int, n_events: int) -> float:
        weights = sum(inputs * outputs for inputs, outputs in pairwise((100, *self.adversary_layers)))
        return super().least_bytes(n_users, n_items, n_events) + 16 * weights

    def build(self) -> "DPR":
        return DPR(self)


class DPRRSPSettings(DPRSettings):
    sees_negatives = True

    name: str = "dpr-rsp"
    alpha: NonNegative = 1.3
    beta: NonNegative = 1.6


class DPRREOSettings(DPRSettings):
    sees_negatives = False

    name: str = "dpr-reo"
    alpha: NonNegative = 4.0
    beta: NonNegative = 2.0


class DPR(Debiased[DPRSettings]):
    def start_debiasing(self, training: Training) -> None:
        self.adversary = Adversary(training.groups.members, self.settings.adversary_layers, training.rng)

    def grow(self, training: Training) -> None:
        super().grow(training)
        self.adversary.members = training.groups.members.astype(np.float32)

    def gradients(self, scores: Floats, items: Ints) -> Floats:
        gradients = super().gradients(scores, items)
        seen = slice(None) if self.settings.sees_negatives else slice(1)
        n_triples = len(scores) * self.settings.negatives
        gradients[:, seen] -= self.settings.alpha * n_triples * self.adversary.play(scores[:, seen], items[:, seen])
        return gradients

    def step(self, users: Ints, items: Ints, epoch_share: float) -> None:
        self.adversary.step(self.settings.adversary_learning_rate)
        super().step(users, items, epoch_share)
