"""The predator-prey-toxin environment with PettingZoo's parallel interface."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.utils import EzPickle
from pettingzoo import ParallelEnv

from codream.common.config import parse_config
from codream.common.errors import CodreamError
from codream.envs.predator_prey import physics
from codream.envs.predator_prey.config import ACTION_COUNT, PREDATOR_NAMES, PredatorPreyConfig
from codream.envs.predator_prey.vec_env import PredatorPreyVecEnv

Observations = dict[str, np.ndarray]
Infos = dict[str, dict[str, int]]


class PredatorPrey(ParallelEnv[str, np.ndarray, int], EzPickle):  # type: ignore[misc]
    """Predators that catch prey in pairs and avoid toxins, in a square arena of 256 units.

    Actions: 0 to 3 accelerate left, right, up and down.

    Observations: 24 range sensors, clockwise from the right, for each of wall, prey, toxin and
    teammate in turn. A reading falls from 1 at the predator's edge to 0 at 32 units from its
    centre. The velocity to the right and downwards follows, in [-1, 1]. With `split_senses`, a last
    value is 1 for an even predator, which senses no prey, and -1 for an odd one, which senses no
    toxins.

    Rewards: 1 for each of two or more predators within 10 units of a prey, and -1 for a collision
    with a toxin. The info holds the step's `catches` and `collisions`.

    Episode end: all agents are truncated after `episode_steps`, and one that leaves is terminated.
    The `reset` option `{"agents": [...]}` starts with a subset of the predators; others can `join`.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "predator_prey_v0",
        "render_modes": ["human", "rgb_array"],
        "render_fps": PredatorPreyConfig.render_fps,
    }

    def __init__(
        self,
        predators: int = 5,
        prey: int = 20,
        toxins: int = 10,
        split_senses: bool = False,
        episode_steps: int = 1000,
        render_mode: str | None = None,
    ) -> None:
        values = {
            "predators": predators,
            "prey": prey,
            "toxins": toxins,
            "split_senses": split_senses,
            "episode_steps": episode_steps,
        }
        EzPickle.__init__(self, **values, render_mode=render_mode)
        self.config = parse_config(PredatorPreyConfig, values, "parallel_env")
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise CodreamError(
                f"render_mode should be 'human', 'rgb_array' or None, not {render_mode!r}"
            )
        self.render_mode = render_mode
        self.possible_agents = list(PREDATOR_NAMES[: self.config.predators])
        self.agents: list[str] = []
        is_sensor = np.arange(self.config.observation_dim) < physics.VELOCITY_OFFSET
        low = np.where(is_sensor, 0, -1).astype(np.float32)
        self.observation_spaces = {
            agent: Box(low, np.ones_like(low)) for agent in self.possible_agents
        }
        self.action_spaces = {agent: Discrete(ACTION_COUNT) for agent in self.possible_agents}
        self._rng = np.random.default_rng()
        self._vec_env: PredatorPreyVecEnv | None = None
        self._window: Any = None

    def observation_space(self, agent: str) -> Box:
        """Return the observation space of `agent`, which is equal for all predators."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Discrete[np.int64]:
        """Return the action space of `agent`, which is equal for all predators."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Start an episode. A `seed` also determines all later episodes that are given none."""
        agents = (options or {}).get("agents", self.possible_agents)
        indices = {self._get_agent_index(agent) for agent in agents}
        if seed is None:
            seed = int(self._rng.integers(2**63))
        else:
            self._rng = np.random.default_rng(seed)
        self._vec_env = PredatorPreyVecEnv(self.config, [seed % 2**64], indices)
        self._next_indices, self._used_indices = indices, set(indices)
        self.agents = _get_agent_names(self._vec_env)
        self._attention: np.ndarray | None = None
        if self.render_mode == "human":
            self.render()
        return _get_observations(self._vec_env), {agent: {} for agent in self.agents}

    def join(self, agent: str) -> None:
        """Add `agent` at the end of the next step, at rest at a random position."""
        self._get_running_env()
        index = self._get_agent_index(agent)
        if index in self._used_indices:
            raise CodreamError(
                f"{agent} has already been in this episode; PettingZoo does not allow rejoining"
            )
        self._next_indices.add(index)
        self._used_indices.add(index)

    def leave(self, agent: str) -> None:
        """Terminate `agent` at the end of the next step, in which it still acts."""
        self._get_running_env()
        if agent not in self.agents:
            raise CodreamError(f"{agent} is not in the arena, so it cannot leave")
        self._next_indices.discard(self._get_agent_index(agent))

    def step(
        self, actions: Mapping[str, int]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Apply `actions`, which must hold one for each of `agents`."""
        vec_env = self._get_running_env()
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise CodreamError(f"there is no action for {', '.join(missing)}")
        result = vec_env.step(np.array([[actions[agent]] for agent in self.agents]))
        observations = _get_observations(vec_env)
        rewards = dict(zip(self.agents, result.rewards[:, 0].tolist(), strict=True))
        collision_counts = result.statistics["collisions"][:, 0].tolist()
        infos = {
            agent: {"catches": int(rewards[agent] + count), "collisions": int(count)}
            for agent, count in zip(self.agents, collision_counts, strict=True)
        }
        if self._next_indices != set(vec_env.agents) and not vec_env.is_truncated:
            vec_env.set_agents(self._next_indices)
            self.agents, self._attention = _get_agent_names(vec_env), None
            observations |= _get_observations(vec_env)
            for agent in self.agents:
                rewards.setdefault(agent, 0.0)
                infos.setdefault(agent, {"catches": 0, "collisions": 0})
        terminations = {agent: agent not in self.agents for agent in observations}
        truncations = dict.fromkeys(observations, vec_env.is_truncated)
        if vec_env.is_truncated:
            self.agents = []
        if self.render_mode == "human":
            self.render()
        return observations, rewards, terminations, truncations, infos

    def show_attention(self, weights: np.ndarray) -> None:
        """Render `weights`, (receiver, sender) in the order of `agents`, until those change."""
        shape = (len(self._get_running_env().agents),) * 2
        if np.shape(weights) != shape:
            raise CodreamError(f"weights should have shape {shape}, not {np.shape(weights)}")
        self._attention = np.array(weights)

    def render(self) -> np.ndarray | None:
        """Update the window, or return a (512, 512, 3) image, according to `render_mode`."""
        if self.render_mode is None or self._vec_env is None:
            raise CodreamError("to render, pass a render_mode to parallel_env and call reset")
        import pygame

        from codream.envs.predator_prey import renderer

        surface = renderer.render_surface(self._vec_env, self._attention)
        if self.render_mode == "rgb_array":
            return renderer.to_rgb_array(surface)
        if self._window is None:
            self._window, self._clock = pygame.display.set_mode(surface.size), pygame.time.Clock()
            pygame.display.set_caption("Predator-prey-toxin")
        self._window.blit(surface)
        pygame.event.pump()
        self._clock.tick(self.metadata["render_fps"])
        pygame.display.flip()
        return None

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window is not None:
            import pygame

            pygame.display.quit()
            self._window = None

    def _get_running_env(self) -> PredatorPreyVecEnv:
        if self._vec_env is None or not self.agents:
            raise CodreamError("no episode is running; call reset")
        return self._vec_env

    def _get_agent_index(self, agent: str) -> int:
        if agent not in self.action_spaces:
            raise CodreamError(
                f"the agents are predator_0 to {self.possible_agents[-1]}, not {agent!r}"
            )
        return self.possible_agents.index(agent)


def _get_agent_names(vec_env: PredatorPreyVecEnv) -> list[str]:
    return [PREDATOR_NAMES[index] for index in vec_env.agents]


def _get_observations(vec_env: PredatorPreyVecEnv) -> Observations:
    return dict(zip(_get_agent_names(vec_env), vec_env.observe()[:, 0], strict=True))
