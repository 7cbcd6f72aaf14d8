"""Finds the settings whose training step cannot fit in memory.

Each estimate is a lower bound, in float32 values, so nothing that could run is refused.
"""

from collections.abc import Iterator
from itertools import pairwise

import torch

from codream.common.registry import get_component
from codream.common.resources import get_memory_limit
from codream.config.schema import AgentConfig, Project
from codream.world_model.models.vision import compute_latent_dim
from codream.world_model.training.vae import VAEConfig

_BYTES_PER_VALUE = 4
_VALUES_PER_WEIGHT = 4  # the weight, its gradient and two moments
_VALUES_PER_LSTM_UNIT = 6  # four gates, c and h


def find_oversized_models(project: Project) -> Iterator[str]:
    """Yield a problem for each network or dream whose training step exceeds the memory."""
    limit = get_memory_limit()
    if project.device != "cpu" and torch.cuda.is_available():
        limit = torch.cuda.get_device_properties().total_memory
    for name in project.agents:
        key, agent = f"agents.{name}", project.resolve_agent(name)
        game = project.tasks[agent.task].game
        has_vae = game.has_frames and agent.vision.latent
        count = _count_vae_values(agent.vision, game.get_frame_size()) if has_vae else 0
        yield from _find_excess(f"{key}.vision", count, limit, "batch or widths")
        count = agent.memory.batch * agent.memory.window * _count_values_per_step(project, agent)
        yield from _find_excess(f"{key}.memory", count, limit, "batch, window, hidden or head")
        if rule := agent.rule:
            row_count = rule.batch * (rule.window if rule.network == "rnn" else 1)
            count = row_count * rule.width * rule.layers
            yield from _find_excess(f"{key}.rule", count, limit, "batch, window or width")
    for name, entry in project.policies.items():
        if get_component("learner", entry.learner).backpropagates:
            agent = project.resolve_agent(project.get_policy_group(name).members[0])
            dream = project.resolve_policy(name).dream
            count = dream.rollouts * dream.horizon * _count_values_per_step(project, agent)
            yield from _find_excess(f"policies.{name}.dream", count, limit, "rollouts or horizon")


def find_oversized_teams(project: Project) -> Iterator[str]:
    """Yield a problem for each team whose update exceeds the memory."""
    for name in project.teams:
        env_config, network, a3c = project.resolve_team(name)
        widths, agent_count = [network.hidden, *network.head], env_config.agent_count
        layer_sizes = pairwise([env_config.observation_dim, *widths])
        copy_count = 1 if network.shared else agent_count
        weight_count = copy_count * sum(inputs * outputs for inputs, outputs in layer_sizes)
        row_count = a3c.arenas * min(a3c.unroll, env_config.episode_steps) * agent_count
        count = _VALUES_PER_WEIGHT * weight_count + row_count * sum(widths)
        if network.method in ("recurrent", "armi"):
            count += row_count * (agent_count - 1) * 2 * _VALUES_PER_LSTM_UNIT * network.recurrent
        keys = "a3c.arenas, a3c.unroll or the network's widths"
        yield from _find_excess(f"teams.{name}", count, get_memory_limit(), keys)


def _count_values_per_step(project: Project, agent: AgentConfig) -> int:
    latent_dim = compute_latent_dim(agent.vision, project.tasks[agent.task].game)
    mixture_size = 3 * agent.memory.gaussians * latent_dim
    return _VALUES_PER_LSTM_UNIT * agent.memory.hidden + sum(agent.memory.head) + mixture_size


def _count_vae_values(config: VAEConfig, frame_size: int) -> int:
    encoder = get_component("encoder", config.network)()
    if not hasattr(encoder, "count_training_values"):
        return 0
    arguments = config.get_encoder_arguments(frame_size)
    activation_count, weight_count = encoder.count_training_values(config.widths, **arguments)
    return int(config.batch * activation_count + _VALUES_PER_WEIGHT * weight_count)


def _find_excess(key: str, value_count: int, limit: int, keys_to_lower: str) -> Iterator[str]:
    if (byte_count := _BYTES_PER_VALUE * value_count) > limit:
        yield (
            f"{key}: a training step needs at least {byte_count / 1e9:.1f} GB of memory, and "
            f"{limit / 1e9:.1f} GB is installed; lower {keys_to_lower}"
        )
