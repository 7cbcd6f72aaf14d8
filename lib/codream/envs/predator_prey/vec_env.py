"""A batch of predator-prey-toxin episodes."""

from collections.abc import Collection, Sequence

import numpy as np

from codream.common.errors import CodreamError
from codream.envs.multi_agent.base import MultiAgentVecEnv, StepResult
from codream.envs.predator_prey import physics
from codream.envs.predator_prey.config import BASE_OBSERVATION_DIM, PredatorPreyConfig

# The config cannot import numba code, and the kernels write observations without bounds checks.
assert BASE_OBSERVATION_DIM == physics.VELOCITY_OFFSET + 2


class PredatorPreyVecEnv(MultiAgentVecEnv):
    """One episode for each seed. No episode depends on the others in its batch.

    The same `agents` are present in every episode, and arrays have one row for each of them.
    """

    config: PredatorPreyConfig
    bodies: np.ndarray
    """(4, bodies, envs): x, y, vx and vy of all predators, present or not, then prey and toxins."""

    def __init__(
        self,
        config: PredatorPreyConfig,
        seeds: Sequence[int],
        agents: Collection[int] | None = None,
    ) -> None:
        self.config = config
        self.agents = ()
        self.step_count = 0
        self._first_prey, self._first_toxin = config.predators, config.predators + config.prey
        body_count = self._first_toxin + config.toxins
        self.bodies = np.zeros((4, body_count, len(seeds)), np.float32)
        self._rng_states = np.array(seeds, np.uint64)
        indices = np.arange(self._first_prey, body_count)
        physics.spawn_bodies(self.bodies, self._rng_states, indices, float(physics.DRIFT_SPEED))
        self.set_agents(range(config.predators) if agents is None else agents)

    def set_agents(self, agents: Collection[int]) -> None:
        """Keep exactly these `agents` present. A new one starts at rest, at a random position."""
        if not set(agents) <= set(range(self.config.predators)):
            raise CodreamError(
                f"agents should be indices from 0 to {self.config.predators - 1}, not {agents}"
            )
        new_agents = np.array(sorted(set(agents) - set(self.agents)), np.int64)
        physics.spawn_bodies(self.bodies, self._rng_states, new_agents, 0.0)
        self.agents = tuple(sorted(set(agents)))
        self._agent_array = np.array(self.agents, np.int64)

    def observe(self) -> np.ndarray:
        """Return the predators' observations, (agents, envs, observation_dim) float32."""
        shape = len(self.agents), len(self._rng_states), self.config.observation_dim
        observations = np.zeros(shape, np.float32)
        physics.compute_observations(
            self.bodies,
            self._agent_array,
            self._first_prey,
            self._first_toxin,
            self.config.split_senses,
            observations,
        )
        return observations

    def step(self, actions: np.ndarray) -> StepResult:
        """Apply `actions`, (agents, envs). A reward is the catches minus the collisions."""
        shape = len(self.agents), len(self._rng_states)
        if actions.shape != shape or actions.dtype.kind not in "iu" or (actions >> 2).any():
            raise CodreamError(f"actions should be integers from 0 to 3, with shape {shape}")
        self.step_count += 1
        counts = physics.step_bodies(
            self.bodies,
            self._rng_states,
            self._agent_array,
            self._first_prey,
            self._first_toxin,
            np.ascontiguousarray(actions, np.int64),
        )
        catches, collisions = counts[0], counts[1]
        return StepResult(catches - collisions, {"collisions": collisions})

    def get_state(self) -> np.ndarray:
        """Return a copy of `bodies`."""
        return self.bodies.copy()
