"""On a GPU, a dream is captured once as a CUDA graph, since its kernels are many and small."""

import threading
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

DreamFunction = Callable[[Tensor, torch.Generator], Tensor]
"""Takes controllers and a generator. It never synchronizes, so its sequence of kernels is fixed."""

_REPLAY_LOCK = threading.Lock()  # a Dask worker may have several threads


def wrap_cuda_graph(function: DreamFunction) -> DreamFunction:
    """Return `function` unchanged on the CPU, and as one CUDA graph for each shape on a GPU."""

    @cache
    def capture_graph(shape: torch.Size) -> _Graph:
        return _Graph(function, shape)

    def run_function(controllers: Tensor, generator: torch.Generator) -> Tensor:
        if not controllers.is_cuda:
            return function(controllers, generator)
        seed = int(torch.randint(2**62, (), generator=generator))
        with _REPLAY_LOCK:
            return capture_graph(controllers.shape).replay(controllers, seed)

    return run_function


class _Graph:
    def __init__(self, function: DreamFunction, shape: torch.Size) -> None:
        self._controllers = torch.zeros(shape, device="cuda")
        self._generator = torch.Generator("cuda")
        self._graph = torch.cuda.CUDAGraph()
        self._graph.register_generator_state(self._generator)
        function(self._controllers, self._generator)  # lazy initialization cannot be captured
        with torch.cuda.graph(self._graph):
            self._result = function(self._controllers, self._generator)

    def replay(self, controllers: Tensor, seed: int) -> Tensor:
        self._controllers.copy_(controllers)
        self._generator.manual_seed(seed)
        self._graph.replay()
        return self._result.clone()
