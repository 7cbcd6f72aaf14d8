"""A batch of episodes of any PettingZoo parallel environment."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from codream.envs.multi_agent.base import MultiAgentVecEnv, StepResult
from codream.envs.multi_agent.config import PettingZooConfig
from codream.envs.multi_agent.inspection import get_env_instances
from codream.envs.validation import to_flag, to_reward


class PettingZooVecEnv(MultiAgentVecEnv):
    """One environment instance for each seed, stepped in turn.

    Batches reuse the process's instances, so only the most recently created one is usable. Every
    agent has a row, whatever `agents` holds: the environment decides which of them are present.
    """

    config: PettingZooConfig

    def __init__(
        self, config: PettingZooConfig, seeds: Sequence[int], agents: Collection[int] | None = None
    ) -> None:
        self.config = config
        self.agents = tuple(range(config.agent_count))
        self.step_count = 0
        self._seeds = seeds
        self._envs = get_env_instances(config.environment, config.arguments, len(seeds))
        self._observations = [
            env.reset(seed=int(seed))[0] for env, seed in zip(self._envs, seeds, strict=True)
        ]
        self._action_history: list[np.ndarray] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """Most environments lose their state when pickled, so unpickling replays the actions."""
        return type(self), (self.config, self._seeds), self._action_history

    def __setstate__(self, action_history: list[np.ndarray]) -> None:
        for actions in action_history:
            self.step(actions)

    def observe(self) -> np.ndarray:
        """Return the network's inputs, (agents, envs, observation_dim) float32."""
        rows = [
            self.config.encode_observations(observations, self._describe_step(env_index))[0]
            for env_index, observations in enumerate(self._observations)
        ]
        return np.stack(rows, axis=1)

    def step(self, actions: np.ndarray) -> StepResult:
        """Apply `actions`, (agents, envs). An episode that has ended yields zeros."""
        self._action_history.append(actions)
        self.step_count += 1
        rewards = np.zeros(actions.shape, np.float32)
        for env_index, env in enumerate(self._envs):
            self._observations[env_index] = {}
            if env.agents:
                rewards[:, env_index] = self._step_env(env_index, actions[:, env_index])
        return StepResult(rewards, {})

    def _step_env(self, env_index: int, actions: np.ndarray) -> list[float]:
        """Step one environment, store its observations, and return every agent's reward."""
        env = self._envs[env_index]
        observations, rewards, terminations, *_ = env.step(
            self.config.decode_actions(actions, env.agents)
        )
        source = self._describe_step(env_index)
        terminations = {
            agent: to_flag(flag, f"{source}: the termination flag of {agent}")
            for agent, flag in terminations.items()
        }
        observed_agents = env.agents
        if self.is_truncated:  # the critic bootstraps from a truncated agent's last observation
            observed_agents = [agent for agent in observations if not terminations[agent]]
        self._observations[env_index] = {agent: observations[agent] for agent in observed_agents}
        return [
            to_reward(rewards.get(agent, 0), f"{source}: the reward of {agent}")
            for agent in env.possible_agents
        ]

    def _describe_step(self, env_index: int) -> str:
        seed = self._seeds[env_index]
        return f"{self.config.environment} at step {self.step_count} (seed {seed})"
