"""Adam, through torch's functional form. Its optimiser classes load the compiler, which takes a second."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    def __init__(self, parameters: Iterable[Tensor], decay: float = 0) -> None:
        """`decay` is decoupled, as in AdamW."""
        self._decay = decay
        self._states = [
            (each, torch.zeros_like(each), torch.zeros_like(each), torch.zeros((), device=each.device))
            for each in parameters
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Uses up the gradients."""
        parameters, means, squares, steps = map(
            list, zip(*(state for state in self._states if state[0].grad is not None), strict=True)
        )
        gradients = [each.grad for each in parameters]
        adam(
            parameters,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=True,
            decoupled_weight_decay=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=self._decay,
            eps=1e-8,
            maximize=False,
        )
        for each in parameters:
            each.grad = None
