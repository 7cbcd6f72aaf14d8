"""Measures how a team's score depends on its messages, by perturbing them in the same episodes."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from codream.common.config import BaseConfig, Count, Fraction, Positive
from codream.common.progress import track_progress
from codream.envs.multi_agent.base import MultiAgentEnvConfig, StepResult
from codream.marl.actor_critic import ActorCritic, Channel
from codream.marl.evaluation import run_episodes, sum_episode_stats
from codream.marl.messages import MessageBatch
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint

KL_INTERVAL_STEPS = 10


class ProbeConfig(BaseConfig):
    """The perturbations that a team is evaluated under, besides zeroed and swapped messages."""

    noise: tuple[Positive, ...] = (0.5, 1.0, 2.0)
    """Standard deviations of the Gaussian noise that is added to each received message, as
    multiples of the messages' own standard deviation. Each value is one probe."""
    dropped: tuple[Fraction, ...] = (0.25, 0.5, 0.9)
    """Probabilities that a message is dropped between a sender and a receiver. Each value is one
    probe."""
    predators: tuple[Annotated[Count, Field(le=256)], ...] = ()
    """Other numbers of agents to evaluate the team with, in an environment that allows it. Each
    value is one probe."""


def zero_messages(messages: MessageBatch) -> MessageBatch:
    """Replace every received message with zeros."""
    return replace(messages, received=torch.zeros_like(messages.received))


def swap_messages(messages: MessageBatch) -> MessageBatch:
    """Replace every received message with its sender's message in another episode of the batch."""
    return replace(messages, received=messages.received.roll(1, dims=2))


def make_noise_channel(relative_std: float, generator: torch.Generator) -> Channel:
    """Return a channel that adds noise of `relative_std` times each message dimension's std."""

    def add_noise(messages: MessageBatch) -> MessageBatch:
        centered = messages.sent - messages.sent.mean((0, 1))
        std = (centered * centered).mean((0, 1)).sqrt()
        noise = torch.randn(messages.received.shape, generator=generator)
        return replace(messages, received=messages.received + relative_std * std * noise)

    return add_noise


def make_drop_channel(probability: float, generator: torch.Generator) -> Channel:
    """Return a channel that masks each received message with `probability`."""

    def drop_messages(messages: MessageBatch) -> MessageBatch:
        samples = torch.rand(messages.received.shape[:-1], generator=generator)
        return replace(messages, mask=samples >= probability)

    return drop_messages


def compute_mean_kl(p_logits: Tensor, q_logits: Tensor) -> float:
    """Return the mean of KL(p || q) in nats, for categorical distributions over the last axis."""
    log_p = p_logits.log_softmax(-1)
    return (log_p.exp() * (log_p - q_logits.log_softmax(-1))).sum(-1).mean().item()


def run_probes(
    network: ActorCritic,
    env_config: MultiAgentEnvConfig,
    config: ProbeConfig,
    seeds: range,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> list[dict[str, str | float]]:
    """Evaluate `network` on `seeds` under each probe.

    Each row holds the `probe` label, the mean `score`, the mean of each statistic, and `kl`: the
    divergence of the perturbed policy from the intact one.
    """

    def make_generator() -> torch.Generator:
        return torch.Generator().manual_seed(seeds[0])

    probes: list[tuple[str, MultiAgentEnvConfig, Channel | None]] = [
        ("intact", env_config, None),
        ("zeroed", env_config, zero_messages),
        ("swapped", env_config, swap_messages),
    ]
    for relative_std in config.noise:
        noise_channel = make_noise_channel(relative_std, make_generator())
        probes.append((f"noise {relative_std:g}", env_config, noise_channel))
    for probability in config.dropped:
        drop_channel = make_drop_channel(probability, make_generator())
        probes.append((f"dropped {probability:g}", env_config, drop_channel))
    for agent_count in config.predators:
        probes.append((f"{agent_count} predators", env_config.resize_team(agent_count), None))

    rows: list[dict[str, str | float]] = checkpoint.restore([])
    remaining_probes = track_progress(probes[len(rows) :], "probe", len(probes), len(rows))
    for label, probe_env_config, channel in remaining_probes:
        rows.append({"probe": label, **_run_probe(network, probe_env_config, channel, seeds)})
        checkpoint.save_if_due()
    return rows


def _run_probe(
    network: ActorCritic, env_config: MultiAgentEnvConfig, channel: Channel | None, seeds: range
) -> dict[str, float]:
    divergences = []

    def run_batch(batch_seeds: range) -> Iterator[StepResult]:
        for index, step in enumerate(run_episodes(network, env_config, batch_seeds, channel)):
            if channel is not None and index % KL_INTERVAL_STEPS == 0:
                agents = step.output.messages.agents
                intact_output = network(step.observations, agents, step.pending_messages)
                divergences.append(compute_mean_kl(intact_output.logits, step.output.logits))
            yield step.result

    stats = sum_episode_stats(run_batch, env_config, seeds)
    return {
        "score": fmean(stats.returns),
        **{name: fmean(values) for name, values in stats.statistics.items()},
        "kl": fmean(divergences or [0.0]),
    }
