"""Renders the frames of `codream dream`, in which the keyboard replaces the controller."""

from collections.abc import Collection, Iterator, Sequence
from collections.abc import Set as AbstractSet

import torch
from PIL import Image
from torch import Tensor

from codream.envs.base import EnvConfig
from codream.reporting.policy_video import render_latent
from codream.reporting.video import append_text, compose_panels
from codream.world_model.dream.config import DreamConfig
from codream.world_model.dream.env import DreamEnv, DreamStep
from codream.world_model.dream.group import Group

TEMPERATURE_FACTOR = 1.05
"""The factor by which the temperature changes at each step during which + or - is held."""
MIN_TEMPERATURE = 0.05
MAX_TEMPERATURE = 5.0
KEY_HELP = "arrows: move     + and -: temperature     R: reset     Esc: quit"
_INCREASE_KEYS = frozenset({"+", "=", "[+]"})
_DECREASE_KEYS = frozenset({"-", "[-]"})


def render_dreams(
    group: Group, host_index: int, temperature: float, seed: int, active_keys: AbstractSet[str]
) -> Iterator[Image.Image]:
    """Yield frames of one member's dreams forever, beside their translation for each guest.

    `active_keys` is read at each step. A dream is reset when it terminates, or by the R key.
    """
    # Rewards are shown as R predicts them, and termination is sampled.
    config = DreamConfig(hosting="turns", temperature=temperature, min_continue_probability=None)
    env = DreamEnv(
        group.world_models, config, (host_index,), survival_reward=group.env_config.action_repeat
    )
    generator = torch.Generator().manual_seed(seed)
    while True:
        env.reset(generator)
        episode_return, is_done = 0.0, False
        while not is_done:
            temperature = adjust_temperature(temperature, active_keys)
            env.config = config.replace(temperature=temperature)
            observation, outcome = env.step(compute_key_action(group.env_config, active_keys)[None])
            episode_return += outcome.rewards.item()
            status = _format_status(temperature, outcome, episode_return)
            frame = _render_latents(group, host_index, observation.latents)
            yield append_text(frame, [status, KEY_HELP])
            is_done = outcome.continue_probs.item() == 0 or "r" in active_keys


def compute_key_action(env_config: EnvConfig, active_keys: Collection[str]) -> Tensor:
    """Return the quantized action, (action_dim), for the arrow keys among `active_keys`."""
    values = env_config.map_keys_to_action(active_keys) + [0.0] * env_config.action_dim
    return env_config.quantize_actions(torch.tensor(values[: env_config.action_dim]))


def adjust_temperature(temperature: float, active_keys: AbstractSet[str]) -> float:
    """Return `temperature` after one step of the + and - keys, clipped to the viewer's range."""
    direction = bool(active_keys & _INCREASE_KEYS) - bool(active_keys & _DECREASE_KEYS)
    return min(max(temperature * TEMPERATURE_FACTOR**direction, MIN_TEMPERATURE), MAX_TEMPERATURE)


def _format_status(temperature: float, outcome: DreamStep, episode_return: float) -> str:
    fields = [
        f"temperature {temperature:.2f}",
        f"reward {outcome.rewards.item():+.3g}",
        f"return {episode_return:.4g}",
    ]
    if outcome.termination_logits is not None:
        fields.append(f"P(termination) {outcome.termination_logits.sigmoid().item():.0%}")
    return "     ".join(fields)


def _render_latents(group: Group, host_index: int, latents: Sequence[Tensor]) -> Image.Image:
    """Decode each member's entry of `latents`, (1, z), into a panel. The host's is the first."""
    panels = {}
    for index in sorted(range(len(latents)), key=lambda index: index != host_index):
        member, role = group.members[index], "host" if index == host_index else "guest"
        panels[f"{member.name}: {role}"] = render_latent(group.env_config, member, latents[index])
    return compose_panels(panels)
