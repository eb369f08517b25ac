"""The Adam optimiser for torch's tensors."""

from collections.abc import Iterable
from typing import Any

import torch
from torch.optim.adam import adam


class Adam:
    """Adam through torch's function. Its optimiser class would import the compiler, which takes seconds.

    Attributes:
        means: For each parameter, the running average of its gradient.
        squares: For each parameter, the running average of its squared gradient.
        steps: For each parameter, the number of steps so far.
    """

    def __init__(self, parameters: Iterable[torch.Tensor], learning_rate: float) -> None:
        self.learning_rate = learning_rate
        self._parameters = list(parameters)
        self.means = [torch.zeros_like(each) for each in self._parameters]
        self.squares = [torch.zeros_like(each) for each in self._parameters]
        self.steps = [torch.zeros((), device=each.device) for each in self._parameters]

    @torch.no_grad()
    def step(self) -> None:
        """Move the parameters by their gradients, and clear those. Every parameter must have one."""
        gradients = [each.grad for each in self._parameters if each.grad is not None]
        usual: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
        adam(
            self._parameters,
            gradients,
            exp_avgs=self.means,
            exp_avg_sqs=self.squares,
            max_exp_avg_sqs=[],
            state_steps=self.steps,
            fused=True,
            lr=self.learning_rate,
            amsgrad=False,
            maximize=False,
            **usual,
        )
        for each in self._parameters:
            each.grad = None
