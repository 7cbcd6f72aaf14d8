"""The tasks, and the protocol that measures every method on them.

The peers' venvs import this module, so it imports only the standard library.
"""

import argparse
import csv
import math
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

FIRST_VALIDATION_SEED = 1_000_000
EPISODE_COUNT = 20
SCREENING_EPISODE_COUNT = 5
SCREENING_STANDARD_ERRORS = 3
FIRST_CHECKPOINT_STEPS = 1000
CHECKPOINT_RATIO = 1.15
MAX_CPU_SECONDS = 1200.0
CSV_HEADER = ("env_steps", "cpu_seconds", "return", "episodes")

PlayEpisode = Callable[[int], float]
"""Plays one episode from a seed with the current deterministic policy, and returns its return."""


class Task(NamedTuple):
    target_return: float
    has_discrete_actions: bool


TASKS = {
    "CartPole-v1": Task(490, has_discrete_actions=True),
    "Acrobot-v1": Task(-90, has_discrete_actions=True),
    "Pendulum-v1": Task(-180, has_discrete_actions=False),
    "LunarLander-v3": Task(220, has_discrete_actions=True),
    "Reacher-v5": Task(-5.5, has_discrete_actions=False),
    "HalfCheetah-v5": Task(3000, has_discrete_actions=False),
}


class Checkpoint(NamedTuple):
    """One row of a learning curve."""

    env_steps: int
    cpu_seconds: float
    mean_return: float
    episode_count: int

    def reaches_target(self, target_return: float) -> bool:
        return self.episode_count == EPISODE_COUNT and self.mean_return >= target_return


def run_episode(env: Any, select_action: Callable[[Any], Any], seed: int) -> float:
    """Return the return of one episode of the gymnasium environment `env`, reset with `seed`."""
    observation, _ = env.reset(seed=seed)
    episode_return = 0.0
    while True:
        observation, reward, terminated, truncated, _ = env.step(select_action(observation))
        episode_return += float(reward)
        if terminated or truncated:
            return episode_return


def evaluate_policy(play_episode: PlayEpisode, target_return: float) -> tuple[float, int]:
    """Return the mean return on the validation seeds, and the number of episodes played.

    The evaluation ends after `SCREENING_EPISODE_COUNT` episodes if their mean is more than
    `SCREENING_STANDARD_ERRORS` standard errors below `target_return`.
    """
    seeds = range(FIRST_VALIDATION_SEED, FIRST_VALIDATION_SEED + EPISODE_COUNT)
    returns = [float(play_episode(seed)) for seed in seeds[:SCREENING_EPISODE_COUNT]]
    margin = SCREENING_STANDARD_ERRORS * stdev(returns) / math.sqrt(len(returns))
    if fmean(returns) + margin >= target_return:
        returns += [float(play_episode(seed)) for seed in seeds[SCREENING_EPISODE_COUNT:]]
    return fmean(returns), len(returns)


def get_process_cpu_seconds() -> float:
    """Return the user and system time of this process and its terminated children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class CurveRecorder:
    """Evaluates one training run at its checkpoints, and decides when the run stops.

    The clock is the CPU time since the process started, without the time of evaluations.
    """

    def __init__(
        self, env_id: str, play_episode: PlayEpisode, max_cpu_seconds: float = MAX_CPU_SECONDS
    ) -> None:
        self.checkpoints: list[Checkpoint] = []
        self.is_finished = False
        self._target_return = TASKS[env_id].target_return
        self._play_episode = play_episode
        self._max_cpu_seconds = max_cpu_seconds
        self._excluded_seconds = 0.0
        self._next_checkpoint_steps = float(FIRST_CHECKPOINT_STEPS)

    def get_cpu_seconds(self) -> float:
        return get_process_cpu_seconds() - self._excluded_seconds

    def is_timed_out(self) -> bool:
        return self.get_cpu_seconds() >= self._max_cpu_seconds

    @contextmanager
    def pause_clock(self) -> Iterator[None]:
        """Exclude the CPU time of the block from the clock. Blocks must not be nested."""
        start_seconds = get_process_cpu_seconds()
        yield
        self._excluded_seconds += get_process_cpu_seconds() - start_seconds

    def record_if_due(self, env_steps: int) -> None:
        """Evaluate if `env_steps` has reached the next checkpoint or the run has timed out.

        Call it after each policy update, and stop training once `is_finished` is true.
        """
        if self.is_finished:
            return
        if self.is_timed_out():
            self.finish_run(env_steps)
        elif env_steps >= self._next_checkpoint_steps:
            self._record_checkpoint(env_steps)

    def finish_run(self, env_steps: int) -> None:
        """Record the last evaluation, unless the run has already finished."""
        if not self.is_finished:
            self._record_checkpoint(env_steps)
            self.is_finished = True

    def _record_checkpoint(self, env_steps: int) -> None:
        cpu_seconds = round(self.get_cpu_seconds(), 3)
        with self.pause_clock():
            mean_return, episode_count = evaluate_policy(self._play_episode, self._target_return)
            checkpoint = Checkpoint(env_steps, cpu_seconds, mean_return, episode_count)
            print(
                f"{env_steps:>9,} env steps {cpu_seconds:6.1f} s"
                f"  return {mean_return:8.1f} over {episode_count} episodes",
                flush=True,
            )
        self.checkpoints.append(checkpoint)
        self.is_finished = checkpoint.reaches_target(self._target_return)
        while self._next_checkpoint_steps <= env_steps:
            self._next_checkpoint_steps *= CHECKPOINT_RATIO


def write_curve(path: Path, checkpoints: list[Checkpoint]) -> None:
    """Write `checkpoints` to the CSV file `path` atomically."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_path = path.with_name(f"{path.name}.partial")
    with temp_path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([CSV_HEADER, *checkpoints])
    temp_path.replace(path)


def read_curve(path: Path) -> list[Checkpoint]:
    with path.open(newline="") as file:
        _, *rows = csv.reader(file)
    return [
        Checkpoint(int(env_steps), float(cpu_seconds), float(mean_return), int(episode_count))
        for env_steps, cpu_seconds, mean_return, episode_count in rows
    ]


def build_run_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser of the arguments that the script of every method takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("env_id", choices=TASKS)
    parser.add_argument("output_path", type=Path, help="the CSV file of the learning curve")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-cpu-seconds", type=float, default=MAX_CPU_SECONDS)
    return parser
