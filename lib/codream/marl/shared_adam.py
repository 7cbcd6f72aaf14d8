"""An Adam optimizer whose parameters and moments are in memory that all workers share."""

import torch
import torch.multiprocessing  # moves a tensor to shared memory when it is sent to a worker
from torch import Tensor, nn
from torch.optim.adam import adam


class SharedAdam:
    """Holds the global parameters, which workers read and update without a lock, as in A3C."""

    def __init__(self, network: nn.Module) -> None:
        self._parameters = [parameter.detach().clone() for parameter in network.parameters()]
        self._first_moments = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._second_moments = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._step_counts = [torch.zeros(()) for _ in self._parameters]

    @torch.no_grad()
    def copy_parameters_to(self, network: nn.Module) -> None:
        """Overwrite the parameters of `network` with the global ones."""
        for target, source in zip(network.parameters(), self._parameters, strict=True):
            target.copy_(source)

    def apply_gradients(self, gradients: list[Tensor], learning_rate: float) -> None:
        """Update the global parameters by one Adam step, with torch's default betas and epsilon."""
        adam(
            self._parameters,
            [gradient.contiguous() for gradient in gradients],
            self._first_moments,
            self._second_moments,
            [],
            self._step_counts,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )
