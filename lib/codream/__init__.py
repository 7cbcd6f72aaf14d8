"""Agents that each see only part of the world, trained to act well together."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from codream.common import registry

__all__ = ["Player", "load_policy", "register"]

_Class = TypeVar("_Class", bound=type)


class Player(Protocol):
    """A trained policy. For a team, observations and actions are dicts keyed by agent."""

    def reset(self) -> None:
        """Clear the recurrent state before a new episode."""

    def act(self, observation: Any, /) -> Any:
        """Return the environment's action for `observation`."""


def load_policy(path: str | PathLike[str]) -> Player:
    """Load a policy file. Call `reset()` before an episode and `act(observation)` at each step."""
    from codream.storage.weights import read_policy_kind

    if read_policy_kind(Path(path)) == "team policy":
        from codream.marl.policy import TeamPolicy

        return TeamPolicy.load(path)

    from codream.world_model.policy import Policy

    return Policy.load(path)


def register(kind: registry.Kind, name: str) -> Callable[[_Class], _Class]:
    """Return a class decorator that makes the class selectable as `name` in params.yaml.

    `kind` is `environment`, `bias`, `aggregator`, `learner`, `encoder` or `communication`. An
    environment is a `gymnasium.Env`, for which `name` becomes its id, or an `EnvConfig`.
    """

    def decorate(component: _Class) -> _Class:
        if kind == "environment" and _is_gymnasium_env(component):
            import gymnasium

            gymnasium.register(name, entry_point=cast(Any, component))
        else:
            registry.add_component(kind, name, component)
        return component

    return decorate


def _is_gymnasium_env(component: type) -> bool:
    import gymnasium

    return issubclass(component, gymnasium.Env)
