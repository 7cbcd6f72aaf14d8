"""Makes a PettingZoo parallel environment, and reads its agents' spaces."""

import pickle
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

from gymnasium.spaces import Box, Discrete
from pydantic import Field

from codream.common.config import BaseConfig, Count
from codream.common.errors import describe_exception
from codream.envs.validation import InvalidEnvError

MAX_AGENTS = 256


class AgentSpaces(BaseConfig):
    """One agent's spaces. A policy stores them, so that it can act without the environment."""

    observation_dim: Count
    """Length of the agent's observation vector."""
    actions: Annotated[tuple[int, ...], Field(min_length=1)]
    """The values of the agent's Discrete action space."""


def get_env_instances(factory: str, arguments: Mapping[str, Any], count: int) -> list[Any]:
    """Return this process's first `count` instances of an environment, making those it lacks."""
    # Pickled, the arguments are hashable, and each instance gets a copy that it may modify.
    pickled_arguments = pickle.dumps(arguments)
    return [_make_env(factory, pickled_arguments, index) for index in range(count)]


@cache
def _make_env(factory: str, pickled_arguments: bytes, instance_index: int) -> Any:
    try:
        return pkgutil.resolve_name(factory)(**pickle.loads(pickled_arguments))
    except Exception as error:  # an environment can reject an argument with any type
        raise InvalidEnvError(f"cannot make {factory}: {describe_exception(error)}") from None


def inspect_agent_spaces(factory: str, arguments: Mapping[str, Any]) -> dict[str, AgentSpaces]:
    """Call the function at the import path `factory`, and return the spaces of each agent."""
    [env] = get_env_instances(factory, arguments, 1)
    try:
        spaces = {
            agent: (env.observation_space(agent), env.action_space(agent))
            for agent in env.possible_agents
        }
    except (AttributeError, NotImplementedError) as error:
        raise ValueError(f"{factory} does not return a PettingZoo environment: {error}") from None
    if hasattr(env, "agent_iter"):
        raise ValueError(
            f"{factory} returns a turn-based (AEC) environment; expected a parallel environment"
        )
    if not 0 < len(spaces) <= MAX_AGENTS:
        raise ValueError(f"{factory} has {len(spaces)} agents; expected 1 to {MAX_AGENTS}")
    agent_spaces = {}
    for agent, (observation_space, action_space) in spaces.items():
        if not isinstance(observation_space, Box) or len(observation_space.shape) != 1:
            raise ValueError(
                f"the observation space of {agent} is {observation_space}; expected a Box with "
                "one axis"
            )
        if not isinstance(action_space, Discrete):
            raise ValueError(f"the action space of {agent} is {action_space}; expected Discrete")
        start = int(action_space.start)
        agent_spaces[str(agent)] = AgentSpaces(
            observation_dim=observation_space.shape[0],
            actions=tuple(range(start, start + int(action_space.n))),
        )
    return agent_spaces
