"""Evaluates a team on batches of episodes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from codream.common.seeding import Stream, make_rng
from codream.envs.multi_agent.base import MultiAgentEnvConfig, StepResult
from codream.marl.actor_critic import ActorCritic, Channel, PendingMessages, PolicyOutput

MESSAGE_BATCH_SIZE = 20_000
"""The target for episodes x agents squared in one batch, which bounds the memory of a step."""


@dataclass(frozen=True)
class EpisodeStep:
    """One step of a batch of episodes."""

    state: np.ndarray | None
    """What the environment's `get_state` returned before the step."""
    observations: np.ndarray
    pending_messages: PendingMessages
    """The network's other input, besides `observations`."""
    output: PolicyOutput
    result: StepResult


@dataclass(frozen=True)
class EpisodeStats:
    """The totals of each episode, averaged over its agents. Each array is (episodes) float64."""

    returns: np.ndarray
    statistics: dict[str, np.ndarray]
    """By the names in the environment config's `statistic_names`."""


def run_episodes(
    network: ActorCritic,
    env_config: MultiAgentEnvConfig,
    seeds: Sequence[int],
    channel: Channel | None = None,
) -> Iterator[EpisodeStep]:
    """Yield each step of a batch with an episode for each of `seeds`.

    `seeds[0]` also seeds the sampling of actions. `channel` is applied to all messages.
    """
    vec_env, rng = env_config.make_vec_env(seeds), make_rng(Stream.TEAM_ACTIONS, seeds[0])
    pending_messages: PendingMessages = {}
    while not vec_env.is_truncated:
        state, observations = vec_env.get_state(), vec_env.observe()
        output = network(observations, vec_env.agents, pending_messages, channel)
        result = vec_env.step(output.sample_actions(rng))
        yield EpisodeStep(state, observations, pending_messages, output, result)
        pending_messages = output.pending_messages


def evaluate_team(
    network: ActorCritic, env_config: MultiAgentEnvConfig, seeds: range
) -> EpisodeStats:
    """Run `network` for one episode with each of `seeds`."""

    def run_batch(batch_seeds: range) -> Iterator[StepResult]:
        return (step.result for step in run_episodes(network, env_config, batch_seeds))

    return sum_episode_stats(run_batch, env_config, seeds)


def evaluate_random_team(env_config: MultiAgentEnvConfig, seeds: range) -> EpisodeStats:
    """Run one episode with each of `seeds`, in which every agent samples its actions uniformly."""
    action_counts = np.array(env_config.action_counts)[:, None]

    def run_batch(batch_seeds: range) -> Iterator[StepResult]:
        vec_env = env_config.make_vec_env(batch_seeds)
        rng = make_rng(Stream.RANDOM_BASELINE, batch_seeds[0])
        shape = env_config.agent_count, len(batch_seeds)
        while not vec_env.is_truncated:
            yield vec_env.step(rng.integers(action_counts, size=shape))

    return sum_episode_stats(run_batch, env_config, seeds)


def sum_episode_stats(
    run_batch: Callable[[range], Iterator[StepResult]],
    env_config: MultiAgentEnvConfig,
    seeds: range,
) -> EpisodeStats:
    """Split `seeds` into batches, and sum the step results that `run_batch` yields for each."""
    # Swapping messages between episodes needs at least two in a batch.
    batch_size = max(MESSAGE_BATCH_SIZE // env_config.agent_count**2, 2)
    names, batch_means = env_config.statistic_names, []
    for batch in np.array_split(np.asarray(seeds), max(len(seeds) // batch_size, 1)):
        results = run_batch(range(batch[0], batch[-1] + 1))
        totals = sum(stack_step_result(result, names) for result in results)
        batch_means.append(np.mean(totals, axis=1, dtype=float))
    returns, *statistics = np.hstack(batch_means)
    return EpisodeStats(returns, dict(zip(names, statistics, strict=True)))


def stack_step_result(result: StepResult, statistic_names: Sequence[str]) -> np.ndarray:
    """Return the rewards and then the named statistics, as (1 + statistics, agents, envs)."""
    return np.array([result.rewards, *(result.statistics[name] for name in statistic_names)])
