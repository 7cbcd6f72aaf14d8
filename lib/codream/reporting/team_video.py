"""Renders an episode of a team, in any multi-agent environment that has a renderer."""

from collections.abc import Generator
from itertools import islice
from pathlib import Path

from PIL import Image

from codream.common.errors import CodreamError
from codream.common.registry import resolve_class
from codream.envs.multi_agent.base import MultiAgentEnvConfig
from codream.marl.actor_critic import ActorCritic
from codream.marl.evaluation import run_episodes
from codream.reporting.video import write_gif

MAX_VIDEO_FRAMES = 120


def write_team_video(
    network: ActorCritic, env_config: MultiAgentEnvConfig, seed: int, path: Path
) -> None:
    """Write the first steps of episode `seed` as a GIF, at the environment's speed."""
    frames = list(islice(render_team_episode(network, env_config, seed), MAX_VIDEO_FRAMES))
    write_gif(frames, 1000 // env_config.render_fps, path)


def render_team_episode(
    network: ActorCritic, env_config: MultiAgentEnvConfig, seed: int
) -> Generator[Image.Image]:
    """Yield a frame, with the frozen `network`'s attention, for each step of episode `seed`."""
    if env_config.renderer is None:
        raise CodreamError(f"cannot render {env_config.title}: the environment has no renderer")
    render_state = resolve_class(env_config.renderer)
    for step in run_episodes(network, env_config, [seed]):
        assert step.state is not None, "an environment with a renderer must implement get_state"
        attention = network.compute_attention(step.output)[0].numpy()
        yield Image.fromarray(render_state(env_config, step.state[..., 0], attention))
