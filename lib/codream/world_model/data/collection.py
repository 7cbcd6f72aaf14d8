"""Collects rollouts: of the random policy, or of a trained one in an on-policy round."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from codream.common.seeding import Stream, get_episode_seeds, make_rng
from codream.common.torch_runtime import use_single_thread
from codream.envs.base import MAX_SHARD_ROWS, EnvConfig, ExplorationConfig, Simulator
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.episodes import Columns, EpisodeDataset, get_shard_path, serialize_shard
from codream.storage.headers import write_manifest

MEAN_EXPLORATION_STEPS = 4
"""The mean number of consecutive steps for which random actions replace a trained policy's."""
PREPROCESS_BATCH_SIZE = 64
"""Raw observations can be far larger than frames, so at most this many are held."""
_MAX_BATCHED_BYTES = 64 << 10

SelectAction = Callable[[Any], np.ndarray]
"""Maps each raw observation of one episode to an action."""


class BehaviorPolicy(Protocol):
    """A trained policy that collects rollouts."""

    def reset(self) -> None:
        """Clear the recurrent state before a new episode."""

    def step(self, observation: Any, forced_action: np.ndarray | None) -> np.ndarray:
        """Advance one step, and return its own action or else `forced_action`."""


@dataclass(frozen=True)
class OnPolicyRound:
    """What makes a collection an on-policy round."""

    policy: BehaviorPolicy
    exploration: float
    """The fraction of steps that take a random action instead of the policy's."""
    earlier_rollouts: EpisodeDataset
    """The rollouts that trained the policy, which are kept beside the new ones."""


@dataclass(frozen=True)
class _Shard:
    index: int
    content: bytes
    row_count: int
    env_step_count: int


def collect_rollouts(
    env_config: EnvConfig,
    config: ExplorationConfig,
    output_directory: Path,
    on_policy: OnPolicyRound | None = None,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> None:
    """Record every episode into a new directory of shards."""
    earlier = {"seed_count": 0, "real_steps": 0, "rounds": -1}
    if on_policy:
        earlier = on_policy.earlier_rollouts.metadata
    seed_count = earlier["seed_count"] + config.seed_count
    seeds = get_episode_seeds("collection", seed_count)[earlier["seed_count"] :]
    size = min(MAX_SHARD_ROWS // config.get_max_rows_per_seed(env_config), len(seeds) // 2)
    jobs = list(enumerate(seeds[start : start + size] for start in range(0, len(seeds), size)))
    with checkpoint.write_directory(output_directory) as directory:

        def write_shard(shard: _Shard) -> tuple[int, int]:
            get_shard_path(directory, shard.index).write_bytes(shard.content)
            return shard.row_count, shard.env_step_count

        record = partial(_record_shard, env_config, config, on_policy)
        max_workers = 1 if len(jobs) <= 2 and not env_config.has_frames else None  # they are short
        counts = checkpoint.run_jobs(
            record,
            jobs,
            "collect",
            allow_cluster=True,
            max_workers=max_workers,
            postprocess=write_shard,
        )
        row_counts, env_step_counts = map(list, zip(*counts, strict=True))
        if on_policy:
            for index, row_count in enumerate(on_policy.earlier_rollouts.row_counts):
                source = get_shard_path(on_policy.earlier_rollouts.directory, index)
                shutil.copyfile(source, get_shard_path(directory, len(row_counts)))
                row_counts.append(row_count)
        metadata = {
            "game": env_config.model_dump(),
            "seed_count": seed_count,
            "rounds": earlier["rounds"] + 1,
            "real_steps": earlier["real_steps"] + sum(env_step_counts),
            "rows": row_counts,
        }
        write_manifest(directory, "rollouts", metadata)


def record_episode(
    env_config: EnvConfig,
    simulator: Simulator,
    select_action: SelectAction,
    should_truncate: Callable[[int], bool],
) -> Columns:
    """Play from the simulator's current state, at most until `should_truncate(step_count)`."""
    observation, action = simulator.observe(), np.zeros(env_config.action_dim, np.float32)
    rows, observations, batches = [(action, 0.0, False, False)], [observation], []
    states = [simulator.get_privileged_state()]
    terminated = truncated = False
    # Holding large images costs page faults and cache misses, so each is converted at once.
    is_large = isinstance(observation, np.ndarray) and observation.nbytes > _MAX_BATCHED_BYTES
    batch_size = 1 if is_large else PREPROCESS_BATCH_SIZE
    while not (terminated or truncated):
        action = select_action(observation)
        reward, terminated, timed_out = simulator.step(env_config.to_env_action(action))
        observation, truncated = simulator.observe(), should_truncate(len(rows)) or timed_out
        rows.append((action, reward, terminated, truncated and not terminated))
        observations.append(observation)
        if len(observations) >= batch_size or terminated or truncated:
            batches.append(env_config.to_columns(observations))
            observations.clear()
        states.append(simulator.get_privileged_state())
    actions, rewards, terminations, truncations = map(np.array, zip(*rows, strict=True))
    return {
        **concatenate_columns(batches),
        "first": np.arange(len(rows)) == 0,
        "actions": actions,
        "rewards": rewards.astype(np.float32),
        "terminated": terminations,
        "truncated": truncations,
    } | {name: np.array([state[name] for state in states], np.float32) for name in states[0]}


def concatenate_columns(batches: Sequence[Columns]) -> Columns:
    """Return the rows of all `batches`, which have the same columns, in order."""
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


@use_single_thread()
def _record_shard(
    env_config: EnvConfig,
    config: ExplorationConfig,
    on_policy: OnPolicyRound | None,
    job: tuple[int, range],
) -> _Shard:
    index, seeds = job
    recorded: list[tuple[Columns, int]] = []
    with env_config.make_simulator() as simulator:

        def record(rng: np.random.Generator, should_truncate: Callable[[int], bool]) -> Columns:
            select_action = select_from(random_actions := config.sample_actions(env_config, rng))
            if on_policy:
                policy, exploration = on_policy.policy, on_policy.exploration
                select_action = mix_random_actions(policy, random_actions, exploration, rng)
            return record_episode(env_config, simulator, select_action, should_truncate)

        for seed in seeds:
            rng = make_rng(Stream.COLLECTION, config.seed, seed)
            simulator.reset(seed)
            recorded += config.record_episodes(simulator, partial(record, rng), rng)
    episodes, env_step_counts = zip(*recorded, strict=True)
    columns = concatenate_columns(episodes)
    metadata = {"game": env_config.model_dump(), "seeds": list(seeds)}
    content = serialize_shard("rollouts", columns, metadata)
    return _Shard(index, content, len(columns["first"]), sum(env_step_counts))


def mix_random_actions(
    policy: BehaviorPolicy,
    random_actions: Iterator[np.ndarray],
    exploration: float,
    rng: np.random.Generator,
) -> SelectAction:
    """Start an episode of `policy`, in which a fraction `exploration` of the actions is random."""
    policy.reset()
    explores = _sample_exploration(exploration, rng)
    return lambda observation: policy.step(
        observation, next(random_actions) if next(explores) else None
    )


def select_from(actions: Iterator[np.ndarray]) -> SelectAction:
    """Return a policy that takes the next of `actions`, whatever it observes."""
    return lambda observation: next(actions)


def _sample_exploration(probability: float, rng: np.random.Generator) -> Iterator[bool]:
    """Yield True for a fraction `probability` of all steps, in runs."""
    while True:
        explores = rng.random() < probability
        for _ in range(rng.geometric(1 / MEAN_EXPLORATION_STEPS)):
            yield explores
