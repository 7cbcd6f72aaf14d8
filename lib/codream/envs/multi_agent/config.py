"""The config of any PettingZoo parallel environment."""

import reprlib
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from codream.common.config import Count
from codream.common.errors import CodreamError
from codream.envs.arguments import Arguments
from codream.envs.multi_agent.base import AgentIndices, MultiAgentEnvConfig
from codream.envs.multi_agent.inspection import MAX_AGENTS, AgentSpaces, inspect_agent_spaces
from codream.envs.validation import to_vector


class PettingZooConfig(MultiAgentEnvConfig):
    """A PettingZoo parallel environment with vector observations and discrete actions."""

    name: str = "pettingzoo"
    """The registered name of this kind of environment. It is implied if `environment` is set."""
    episode_steps: Count = 1000
    """Number of env steps in an episode. An agent that ends earlier gets no further reward."""
    environment: str
    """Import path of the function that makes the environment, such as
    `mpe2.simple_spread_v4:parallel_env`."""
    arguments: Arguments = Field(default={})
    """Keyword arguments that are passed to the function in `environment`."""
    spaces: dict[str, AgentSpaces] = Field(repr=False, min_length=1, max_length=MAX_AGENTS)
    """The spaces of each agent, by name. They are read from the environment, not set in params."""

    vec_env_class: ClassVar[str | type] = "codream.envs.multi_agent.vec_env:PettingZooVecEnv"

    @classmethod
    def inspect_environment(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return `values` with `spaces`. The environment is made only if they are absent."""
        if "spaces" in values:
            return values
        factory, arguments = values.get("environment"), values.get("arguments", {})
        if not isinstance(factory, str):
            raise ValueError(
                f"environment should be the import path of a function, not {reprlib.repr(factory)}"
            )
        if not isinstance(arguments, Mapping):
            raise ValueError(f"arguments should be a mapping, not {reprlib.repr(arguments)}")
        return {**values, "spaces": inspect_agent_spaces(factory, arguments)}

    @property
    def title(self) -> str:
        """The import path in `environment`."""
        return self.environment

    @property
    def agent_count(self) -> int:
        """The number of the environment's `possible_agents`."""
        return len(self.spaces)

    @property
    def observation_dim(self) -> int:
        """The length of the longest observation, plus that of a one-hot agent index."""
        return max(spaces.observation_dim for spaces in self.spaces.values()) + len(self.spaces)

    @property
    def action_counts(self) -> list[int]:
        """The number of actions of each agent."""
        return [len(spaces.actions) for spaces in self.spaces.values()]

    @property
    def external_factory(self) -> str:
        """The import path in `environment`."""
        return self.environment

    def encode_observations(
        self, observations: Mapping[Any, Any], source: str
    ) -> tuple[np.ndarray, AgentIndices]:
        """Return a row for every agent: its zero-padded observation, then its one-hot index.

        The row of an agent that is not in `observations` is all zeros.
        """
        agent_count = self.agent_count
        rows = np.zeros((agent_count, self.observation_dim), np.float32)
        remaining = {str(agent): observation for agent, observation in observations.items()}
        for index, (agent, spaces) in enumerate(self.spaces.items()):
            if (observation := remaining.pop(agent, None)) is not None:
                description = f"{source}: the observation of {agent}"
                vector = to_vector(observation, description)
                if vector.shape != (expected := (spaces.observation_dim,)):
                    raise CodreamError(
                        f"{description} has shape {vector.shape}; expected {expected}"
                    )
                rows[index, : spaces.observation_dim] = vector
                rows[index, index - agent_count] = 1
        if remaining:
            raise CodreamError(f"{source}: {self.environment} has no agent {min(remaining)!r}")
        return rows, tuple(range(agent_count))

    def decode_actions(self, actions: np.ndarray, agents: Collection[Any]) -> dict[Any, int]:
        """Map `actions`, one for every agent, to the env actions of the named `agents`.

        All agents share one output size, so each action is taken modulo the agent's action count.
        """
        env_actions = {
            name: spaces.actions[action % len(spaces.actions)]
            for (name, spaces), action in zip(self.spaces.items(), actions.tolist(), strict=True)
        }
        return {agent: env_actions[str(agent)] for agent in agents}
