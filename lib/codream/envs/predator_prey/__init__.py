"""The predator-prey-toxin environment. `parallel_env` makes it with the PettingZoo interface."""

import pkgutil
from typing import TYPE_CHECKING, Any

__all__ = ["parallel_env"]

if TYPE_CHECKING:
    from codream.envs.predator_prey.pettingzoo_env import PredatorPrey as parallel_env  # noqa: N813
else:

    def __getattr__(name: str) -> Any:
        """Import `parallel_env` on first use, so that the config loads without numba."""
        if name == "parallel_env":
            return pkgutil.resolve_name("codream.envs.predator_prey.pettingzoo_env:PredatorPrey")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
