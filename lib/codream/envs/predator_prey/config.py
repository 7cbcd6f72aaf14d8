"""The config of the predator-prey-toxin environment."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, StrictBool

from codream.common.config import Count, Integer
from codream.common.errors import CodreamError
from codream.envs.multi_agent.base import AgentIndices, MultiAgentEnvConfig
from codream.envs.validation import to_vector

MAX_PREDATORS = 256
ACTION_COUNT = 4
BASE_OBSERVATION_DIM = 4 * 24 + 2
"""Four channels of 24 sensors, then the velocity."""
PREDATOR_NAMES = tuple(f"predator_{index}" for index in range(MAX_PREDATORS))
_PREDATOR_INDICES = {name: index for index, name in enumerate(PREDATOR_NAMES)}


class PredatorPreyConfig(MultiAgentEnvConfig):
    """The built-in arena, in which predators catch prey in pairs and avoid toxins."""

    name: str = "predator_prey"
    """The registered name of this arena. It is implied unless `environment` is set."""
    predators: Annotated[Count, Field(le=MAX_PREDATORS)] = 5
    """Number of predators, which are the agents of the team."""
    prey: Annotated[Integer, Field(ge=0, le=10_000)] = 20
    """Number of prey. When two or more predators are within 10 units of one, each of them gets a
    reward of 1."""
    toxins: Annotated[Integer, Field(ge=0, le=10_000)] = 10
    """Number of toxins. A predator that collides with one gets a reward of -1."""
    split_senses: StrictBool = False
    """If true, predators with an even index cannot sense prey, and those with an odd index cannot
    sense toxins. An additional observation value tells each predator which kind it is."""

    vec_env_class: ClassVar[str | type] = "codream.envs.predator_prey.vec_env:PredatorPreyVecEnv"
    renderer: ClassVar[str | None] = "codream.envs.predator_prey.renderer:render_state"
    render_fps: ClassVar[int] = 10
    statistic_names: ClassVar[tuple[str, ...]] = ("collisions",)
    has_variable_agent_count: ClassVar[bool] = True

    @property
    def title(self) -> str:
        """The counts of predators, prey and toxins, as the paper writes them."""
        counts = f"{self.predators}-{self.prey}-{self.toxins}"
        return f"{counts}, split senses" if self.split_senses else counts

    @property
    def agent_count(self) -> int:
        """The number of predators."""
        return self.predators

    @property
    def observation_dim(self) -> int:
        """The length of a predator's observation."""
        return BASE_OBSERVATION_DIM + self.split_senses

    @property
    def action_counts(self) -> list[int]:
        """The number of actions of each predator."""
        return [ACTION_COUNT] * self.predators

    @property
    def reported_statistics(self) -> tuple[str, ...]:
        """The collisions, unless there are no toxins to collide with."""
        return self.statistic_names if self.toxins else ()

    def resize_team(self, agent_count: int) -> Self:
        """Return this config with `agent_count` predators."""
        return self.replace(predators=agent_count)

    def encode_observations(
        self, observations: Mapping[Any, Any], source: str
    ) -> tuple[np.ndarray, AgentIndices]:
        """Stack the `observations` of any subset of `PREDATOR_NAMES`, sorted by index."""
        vectors = {}
        for name, observation in observations.items():
            description = f"{source}: the observation of {name}"
            vector = to_vector(observation, description)
            if name not in _PREDATOR_INDICES:
                raise CodreamError(
                    f"{source}: the agents are predator_0 to {PREDATOR_NAMES[-1]}, not {name!r}"
                )
            if vector.shape != (self.observation_dim,):
                raise CodreamError(
                    f"{description} has shape {vector.shape}; expected ({self.observation_dim},) "
                    f"with split_senses={self.split_senses}"
                )
            vectors[_PREDATOR_INDICES[name]] = vector
        indices = tuple(sorted(vectors))
        rows = np.array([vectors[index] for index in indices], np.float32)
        return rows.reshape(len(indices), self.observation_dim), indices

    def decode_actions(self, actions: np.ndarray, agents: Collection[Any]) -> dict[Any, int]:
        """Map `actions`, which are sorted by predator index, to the names in `agents`."""
        names = sorted(agents, key=_PREDATOR_INDICES.__getitem__)
        return dict(zip(names, actions.tolist(), strict=True))
