"""Renders videos of a policy, in the real environment and in a dream."""

import math
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from codream.envs.base import EnvConfig
from codream.reporting.vector_labels import list_entry_labels
from codream.reporting.vector_panel import render_bars
from codream.reporting.video import PANEL_SIZE, append_text, compose_panels, write_gif
from codream.world_model.evaluation.scores import run_policy_episode
from codream.world_model.policy import Member, Policy

MAX_ENV_STEPS_PER_FRAME = 4
TARGET_FRAME_RATE = 10
MAX_DREAM_FRAMES = 250


def write_episode_video(policy: Policy, seed: int, max_frame_count: int, path: Path) -> None:
    """Write the first `max_frame_count` frames of episode `seed` as a GIF at real-time speed."""
    with closing(render_episode(policy, seed)) as frames:
        duration_ms = get_frame_duration_ms(policy.env_config)
        write_gif(list(islice(frames, max_frame_count)), duration_ms, path)


def write_dream_video(
    env_config: EnvConfig, host: Member, latents: Iterable[Tensor], path: Path
) -> None:
    """Write a GIF of a dream's `latents`, (z) for each step, decoded by the V of its `host`."""
    stride = _get_frame_stride(env_config)
    frames = []
    for step, latent in islice(enumerate(latents), 0, MAX_DREAM_FRAMES * stride, stride):
        caption = f"dream, env step {step * env_config.action_repeat}"
        frames.append(compose_panels({caption: render_latent(env_config, host, latent[None])}))
    write_gif(frames, get_frame_duration_ms(env_config), path)


def render_episode(
    policy: Policy, seed: int, with_reconstructions: bool = False
) -> Generator[Image.Image]:
    """Yield frames of episode `seed`, with the real environment and each member's view.

    `with_reconstructions` adds a panel with each view after a pass through the member's VAE. If the
    environment cannot be rendered, a caption says so.
    """
    env_config, scene_size = policy.env_config, None
    with env_config.make_video_simulator() as simulator:
        steps = run_policy_episode(policy, simulator, seed)
        for index, _ in enumerate(islice(steps, 0, None, _get_frame_stride(env_config))):
            panels = _render_member_panels(policy, with_reconstructions and env_config.has_frames)
            image = simulator.render()
            if index == 0 and image is not None:  # all frames of a video have the same size
                scene_size = max(1, image.shape[1] * PANEL_SIZE // image.shape[0]), PANEL_SIZE
            if scene_size is None:
                caption = f"{env_config.env_id} cannot be rendered here; showing observations only"
                yield append_text(compose_panels(panels), [caption])
            elif image is None:
                yield compose_panels({"rendering failed": Image.new("RGB", scene_size), **panels})
            else:
                scene = Image.fromarray(image).resize(scene_size, Image.Resampling.BOX)
                yield compose_panels({env_config.env_id: scene, **panels})


def render_latent(env_config: EnvConfig, member: Member, latent: Tensor) -> Image.Image:
    """Return a panel with the view that the V of `member` decodes from `latent`, (1, z)."""
    return _render_views(env_config, member, member.vision.decode_views(latent))


def get_frame_duration_ms(env_config: EnvConfig) -> int:
    """Return the real time between two frames of a video, in milliseconds."""
    return 1000 * env_config.action_repeat * _get_frame_stride(env_config) // env_config.render_fps


def _get_frame_stride(env_config: EnvConfig) -> int:
    """Return the number of steps between two frames of a video."""
    env_steps = min(math.ceil(env_config.render_fps / TARGET_FRAME_RATE), MAX_ENV_STEPS_PER_FRAME)
    return max(1, env_steps // env_config.action_repeat)


def _render_member_panels(policy: Policy, with_reconstructions: bool) -> dict[str, Image.Image]:
    panels = {}
    for member, arrays in zip(policy.members, policy.views, strict=True):
        views = {name: torch.from_numpy(values) for name, values in arrays.items()}
        panels[f"{member.name}: view"] = _render_views(policy.env_config, member, views)
        if with_reconstructions:
            latent, _ = member.vision.encode_views(views)
            frames = member.vision.decode_views(latent)["frames"]
            panels[f"{member.name}: decoded"] = _render_frame(frames)
    return panels


def _render_views(
    env_config: EnvConfig, member: Member, views: Mapping[str, Tensor]
) -> Image.Image:
    """Return one row of `views` as a panel: its frame, then bars for the entries that are seen."""
    images = [_render_frame(views["frames"])] if "frames" in views else []
    if normalizer := member.vision.normalizer:
        [visible] = member.bias.compute_masks(env_config)["vectors"].nonzero()
        labels, vector = list_entry_labels(env_config), views["vectors"][0]
        values, scores = vector.numpy()[visible], normalizer(vector).numpy()[visible]
        if len(visible):
            images.append(render_bars([labels[index] for index in visible], values, scores))
    panel = Image.new("RGB", (PANEL_SIZE * len(images), PANEL_SIZE))
    for index, image in enumerate(images):
        panel.paste(image, (PANEL_SIZE * index, 0))
    return panel


def _render_frame(frames: Tensor) -> Image.Image:
    """Upscale `frames`, (1, size, size, 3), to a panel. Every pixel stays equally large."""
    image = Image.fromarray(frames[0].numpy())
    size = math.lcm(image.width, PANEL_SIZE)
    return image.resize((size, size), Image.Resampling.NEAREST).reduce(size // PANEL_SIZE)
