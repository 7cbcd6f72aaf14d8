"""`codream play` and `codream dream`, which show frames in a window or record them."""

from collections import deque
from collections.abc import Collection, Iterable
from contextlib import closing
from itertools import islice
from pathlib import Path

from PIL import Image

from codream.cli.dream_viewer import render_dreams
from codream.cli.window import display_frames, has_display, open_recording
from codream.common.errors import CodreamError
from codream.common.torch_runtime import use_single_thread
from codream.config.names import find_unknown_name
from codream.config.schema import Project
from codream.config.validation import load_project
from codream.marl.policy import TeamPolicy
from codream.pipeline.paths import get_group_directory, get_online_directory
from codream.reporting.policy_video import get_frame_duration_ms, render_episode
from codream.reporting.team_video import render_team_episode
from codream.world_model.dream.group import Group
from codream.world_model.policy import Policy

HEADLESS_DREAM_FRAMES = 250
"""The default length of a dream without a display, where no key can end it."""
MAX_RECORDED_FRAMES = 2500


def play_policy(
    policy: Policy | TeamPolicy, seed: int, record_path: Path | None, max_frame_count: int | None
) -> None:
    """Show up to `max_frame_count` frames of episode `seed`, and record them to `record_path`."""
    if isinstance(policy, TeamPolicy):
        frames = render_team_episode(policy.network, policy.env_config, seed)
        frame_duration_ms = 1000 // policy.env_config.render_fps
    else:
        frames = render_episode(policy, seed, with_reconstructions=True)
        frame_duration_ms = get_frame_duration_ms(policy.env_config)
    with closing(frames):
        shown_frames = islice(frames, max_frame_count)
        _present_frames(shown_frames, "codream play", frame_duration_ms, set(), record_path)


def play_dream(
    agent: str,
    group_name: str | None,
    temperature: float | None,
    seed: int,
    held_keys: Collection[str],
    record_path: Path | None,
    max_frame_count: int | None,
) -> None:
    """Show the dreams of `agent`, with actions from the keyboard.

    Args:
        agent: The name of the agent or memory replica that hosts the dreams.
        group_name: The group whose other members are the guests. By default, its largest one.
        temperature: The initial temperature. By default, the task's `dream.temperature`.
        seed: The seed of the initial states and of the noise.
        held_keys: The keys that count as held from the start, such as `left`.
        record_path: A new .gif or .mp4 file for the frames, if any.
        max_frame_count: The number of frames after which to stop, if any.
    """
    project = load_project()
    group_name = _select_group(project, agent, group_name)
    group, host_index = _load_group(project, group_name, agent)
    if temperature is None:
        temperature = project.tasks[project.groups[group_name].task].dream.temperature
    if not max_frame_count:
        max_frame_count = None if has_display() else HEADLESS_DREAM_FRAMES
    active_keys, title = set(held_keys), f"codream dream {agent}"
    frames = islice(
        render_dreams(group, host_index, temperature, seed, active_keys), max_frame_count
    )
    frame_duration_ms = 1000 * group.env_config.action_repeat // group.env_config.render_fps
    _present_frames(frames, title, frame_duration_ms, active_keys, record_path)


def _select_group(project: Project, agent: str, group_name: str | None) -> str:
    """Return `group_name` if `agent` is a member. If it is None, return the largest such group."""
    known_agents = [*project.agents, *project.memory_replicas]
    for problem in find_unknown_name("dream", agent, "agent", known_agents):
        raise CodreamError(problem)
    sizes = {
        name: len(group.members) for name, group in project.groups.items() if agent in group.members
    }
    if not sizes or (group_name and group_name not in sizes):
        raise CodreamError(f"{agent} is not in {group_name or 'any group'}; add it under groups")
    return group_name or max(sizes, key=sizes.__getitem__)


def _load_group(project: Project, group_name: str, agent: str) -> tuple[Group, int]:
    """Return the group, after its first online policy's rounds if any, and the index of `agent`."""
    directory, command = get_group_directory(group_name), f"codream repro translate@{group_name}"
    if names := [n for n, x in project.policies.items() if x.online and x.group == group_name]:
        directory, command = get_online_directory(names[0]), f"codream repro evolve@{names[0]}"
    if not all((directory / name).exists() for name in ("members", "translators")):
        raise CodreamError(f"{directory} is missing; make it with `{command}`")
    group = Group.load(directory)
    member_names = [member.name for member in group.members]
    if agent not in member_names:
        raise CodreamError(f"{directory} has no member {agent}; update it with `{command}`")
    return group, member_names.index(agent)


@use_single_thread()
def _present_frames(
    frames: Iterable[Image.Image],
    title: str,
    frame_duration_ms: int,
    active_keys: set[str],
    record_path: Path | None,
) -> None:
    if has_display():
        frames = display_frames(frames, title, frame_duration_ms, active_keys)
    elif record_path is None:
        raise CodreamError("there is no display; add --record FILE.gif or --record FILE.mp4")
    if record_path is None:
        deque(frames, maxlen=0)  # consuming the iterator displays the frames
        return
    with open_recording(record_path, frame_duration_ms) as append_frame:
        for frame in islice(frames, MAX_RECORDED_FRAMES):
            append_frame(frame)
    print(f"Wrote {record_path}.")
