"""The interface of a multi-agent environment: its config, and a batch of its episodes."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny

from codream.common.config import BaseConfig, Count
from codream.common.registry import resolve_class
from codream.envs.parsing import parse_named_config

AgentIndices = tuple[int, ...]
"""The indices of the agents that are present, in ascending order."""


class StepResult(NamedTuple):
    """What one step of a batch of episodes yields. Each array is (agents, envs) float32."""

    rewards: np.ndarray
    statistics: dict[str, np.ndarray]
    """Event counts, such as `collisions`, by the names in the config's `statistic_names`."""


class MultiAgentEnvConfig(BaseConfig):
    """The spaces and the episode length of a multi-agent environment."""

    name: str
    """The registered name of the environment."""
    episode_steps: Count = 1000
    """Number of env steps in an episode."""

    vec_env_class: ClassVar[str | type]
    """The `MultiAgentVecEnv`, or its import path. Its constructor takes (config, seeds, agents)."""
    renderer: ClassVar[str | None] = None
    """The import path of a function from (config, state, attention) to an RGB image, if any."""
    render_fps: ClassVar[int] = 10
    statistic_names: ClassVar[tuple[str, ...]] = ()
    """The keys of each step's `statistics`."""
    has_variable_agent_count: ClassVar[bool] = False
    """Whether episodes can run with a subset of the agents, or with another number of them."""

    @classmethod
    def inspect_environment(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return the `values` from params, completed with what making the environment shows."""
        return values

    @property
    @abstractmethod
    def title(self) -> str:
        """The environment's name in tables and figures."""

    @property
    @abstractmethod
    def agent_count(self) -> int:
        """The number of agents."""

    @property
    @abstractmethod
    def observation_dim(self) -> int:
        """The length of the network's input for one agent."""

    @property
    @abstractmethod
    def action_counts(self) -> list[int]:
        """The number of actions of each agent."""

    @property
    def reported_statistics(self) -> tuple[str, ...]:
        """Those of `statistic_names` that can be nonzero, which tables show."""
        return self.statistic_names

    @property
    def external_factory(self) -> str | None:
        """The import path of the function that makes an environment that is not codream's."""
        return None

    def resize_team(self, agent_count: int) -> Self:
        """Return this config with `agent_count` agents, if `has_variable_agent_count`."""
        raise NotImplementedError

    @abstractmethod
    def encode_observations(
        self, observations: Mapping[Any, Any], source: str
    ) -> tuple[np.ndarray, AgentIndices]:
        """Map PettingZoo `observations` to network inputs, (agents, observation_dim), and indices.

        `source` starts the message of the error for an invalid observation.
        """

    @abstractmethod
    def decode_actions(self, actions: np.ndarray, agents: Collection[Any]) -> dict[Any, int]:
        """Map `actions`, one for each encoded row, to the env actions of the named `agents`."""

    def make_vec_env(
        self, seeds: Sequence[int], agents: Collection[int] | None = None
    ) -> "MultiAgentVecEnv":
        """Start one episode for each of `seeds`, with the `agents` present: by default, all."""
        vec_env: MultiAgentVecEnv = resolve_class(self.vec_env_class)(self, seeds, agents)
        return vec_env


class MultiAgentVecEnv(ABC):
    """A batch of independent episodes that are stepped together. It can be pickled."""

    config: MultiAgentEnvConfig
    agents: AgentIndices
    step_count: int

    @property
    def is_truncated(self) -> bool:
        """Whether the episodes have reached their last step."""
        return self.step_count >= self.config.episode_steps

    def set_agents(self, agents: Collection[int]) -> None:  # noqa: B027
        """Keep exactly these `agents` present, if the config `has_variable_agent_count`."""

    @abstractmethod
    def observe(self) -> np.ndarray:
        """Return the network's inputs, (agents, envs, observation_dim) float32."""

    @abstractmethod
    def step(self, actions: np.ndarray) -> StepResult:
        """Apply `actions`, (agents, envs) integers."""

    def get_state(self) -> np.ndarray | None:
        """Return a copy of the state, (..., envs), which the config's `renderer` can draw."""
        return None


def _get_default_name(values: Mapping[str, Any]) -> str:
    return "pettingzoo" if "environment" in values else "predator_prey"


def _parse_config(values: object, inspect: bool) -> object:
    if isinstance(values, MultiAgentEnvConfig):
        return values
    return parse_named_config(values, "team_environment", _get_default_name, inspect)


ParamsMultiAgentEnvConfig = Annotated[
    SerializeAsAny[MultiAgentEnvConfig], BeforeValidator(lambda values: _parse_config(values, True))
]
"""From params. Validation may make the environment, to read its spaces."""
StoredMultiAgentEnvConfig = Annotated[
    SerializeAsAny[MultiAgentEnvConfig],
    BeforeValidator(lambda values: _parse_config(values, False)),
]
"""From a header or a stage spec. Validation imports and calls nothing that the values name."""
