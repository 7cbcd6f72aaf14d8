"""The throughput of CarRacing, ViZDoom and `act`, and the fidelity of the fast renderer."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from benchmarks.timing import Workload, open_peer, print_comparison
from codream.common.pool import open_pool
from codream.common.seeding import get_episode_seeds
from codream.common.torch_runtime import use_single_thread
from codream.pipeline.paths import get_policy_path
from codream.reporting.intervals import estimate_mean
from codream.world_model.evaluation.scores import run_policy_episode
from codream.world_model.policy import Policy

FAST_CAR_ID = "codream.envs:FastCarRacing-v0"
STOCK_CAR_ID = "CarRacing-v3"
DOOM_ID = "codream.envs:TakeCover-v0"
POLICY_NAMES = ("car_clear", "car_pair", "doom_clear")
ACT_CALL_COUNT = 2000
OBSERVATION_REGIONS: dict[str, Any] = {
    "frame": np.s_[:],
    "car": np.s_[66:78, 44:52],
    "dashboard": np.s_[84:],
}

Env = gymnasium.Env[Any, Any]


def benchmark_environments() -> None:
    policies = {name: Policy.load(get_policy_path(name)) for name in POLICY_NAMES}
    [seed] = get_episode_seeds("validation", 1)
    _benchmark_car_racing(policies["car_clear"], seed)
    with gymnasium.make(FAST_CAR_ID) as car_env, gymnasium.make(DOOM_ID) as doom_env:
        actions = _record_actions(policies["doom_clear"], doom_env, seed)
        replay = partial(_replay_actions, doom_env, seed, actions)
        print_comparison("`TakeCover-v0` steps", replay, {})
        for (name, policy), env in zip(policies.items(), (car_env, car_env, doom_env), strict=True):
            observation, _ = env.reset(seed=seed)
            print_comparison(f"`act` of `{name}`", partial(_repeat_act, policy, observation), {})


def benchmark_fidelity(policy_name: str, replay_count: int = 3, track_count: int = 100) -> None:
    """Compare the fast environment with the stock one.

    Pixels and rewards are compared on `replay_count` episodes, and returns on `track_count`.
    """
    path = get_policy_path(policy_name)
    _print_step_differences(Policy.load(path), get_episode_seeds("validation", replay_count))
    with open_pool(partial(_compute_exact_and_fast_return, path), track_count, "laps") as map_jobs:
        exact, fast = np.array(list(map_jobs(get_episode_seeds("validation", track_count)))).T
    for name, returns in {"exact": exact, "fast": fast, "fast - exact": fast - exact}.items():
        score = estimate_mean(returns.tolist())
        print(f"{policy_name} on {track_count} tracks, {name}: {score} (mean ± 95% interval)")


def _benchmark_car_racing(policy: Policy, seed: int) -> None:
    fast_env, stock_env = gymnasium.make(FAST_CAR_ID), gymnasium.make(STOCK_CAR_ID)
    actions = _record_actions(policy, fast_env, seed)
    with open_peer("envpool_car", seed=seed, actions=np.array(actions).tolist()) as envpool:
        baselines: dict[str, Workload] = {
            f"`{STOCK_CAR_ID}`": partial(_replay_actions, stock_env, seed, actions),
            "EnvPool's": envpool,
        }
        replay = partial(_replay_actions, fast_env, seed, actions)
        print_comparison("`FastCarRacing-v0` steps", replay, baselines)
    with policy.env_config.make_simulator(exact=True) as simulator:

        def evaluate_episode() -> int:
            list(run_policy_episode(policy, simulator, seed))
            return simulator.env_step_count

        print_comparison(
            "steps of scoring `car_clear` on exact pixels",
            evaluate_episode,
            {"`act` in a stock loop": lambda: len(_record_actions(policy, stock_env, seed))},
        )


def _print_step_differences(policy: Policy, seeds: Sequence[int]) -> None:
    fast_env, stock_env = gymnasium.make(FAST_CAR_ID), gymnasium.make(STOCK_CAR_ID)
    total_error, step_count, mismatch_count = np.zeros((96, 96, 3)), 0, 0
    for seed in seeds:
        actions = _record_actions(policy, fast_env, seed)
        for env in (stock_env, fast_env):
            env.reset(seed=seed)
        for action in actions:
            stock_observation, *stock_outcome = stock_env.step(action)
            fast_observation, *fast_outcome = fast_env.step(action)
            total_error += np.abs(stock_observation.astype(int) - fast_observation)
            step_count += 1
            mismatch_count += stock_outcome != fast_outcome
    print(f"Steps whose reward or termination differs: {mismatch_count} of {step_count}")
    for name, region in OBSERVATION_REGIONS.items():
        print(f"Mean pixel error, {name}: {total_error[region].mean() / step_count:.2f}/255")


def _record_actions(policy: Policy, env: Env, seed: int) -> list[np.ndarray]:
    """Return the actions of one episode, played through the public `reset` and `act`."""
    observation, _ = env.reset(seed=seed)
    policy.reset()
    actions, is_done = [], False
    while not is_done:
        actions.append(policy.act(observation))
        observation, _, terminated, truncated, _ = env.step(actions[-1])
        is_done = terminated or truncated
    return actions


def _replay_actions(env: Env, seed: int, actions: Sequence[np.ndarray]) -> int:
    env.reset(seed=seed)
    for action in actions:
        env.step(action)
    return len(actions)


def _repeat_act(policy: Policy, observation: np.ndarray) -> int:
    for _ in range(ACT_CALL_COUNT):
        policy.act(observation)
    return ACT_CALL_COUNT


@use_single_thread()
def _compute_exact_and_fast_return(policy_path: Path, seed: int) -> list[float]:
    policy, returns = Policy.load(policy_path), []
    for exact in (True, False):
        with policy.env_config.make_simulator(exact) as simulator:
            returns.append(sum(reward for _, reward in run_policy_episode(policy, simulator, seed)))
    return returns
