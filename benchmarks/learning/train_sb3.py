"""Trains one Stable-Baselines3 algorithm on one task, with RL Zoo's hyperparameters."""

from importlib.metadata import distribution
from typing import Any

import gymnasium
import torch
import yaml
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.learning.tasks import CurveRecorder, build_run_parser, run_episode, write_curve

ALGORITHMS = {"ppo": PPO, "dqn": DQN, "sac": SAC}


def load_hyperparameters(algorithm: str, env_id: str) -> dict[str, Any]:
    """Return RL Zoo's entry for `env_id`, else for its latest older version, else the default.

    The file is read without importing `rl_zoo3`, whose imports would count as training time.
    """
    path = distribution("rl_zoo3").locate_file(f"rl_zoo3/hyperparams/{algorithm}.yml")
    entries: dict[str, dict[str, Any]] = yaml.safe_load(path.read_text())
    env_name, version = env_id.rsplit("-v", 1)
    keys = [f"{env_name}-v{number}" for number in range(int(version), -1, -1)]
    key = next((key for key in keys if key in entries), "default")
    print(f"RL Zoo's entry {key}: {entries[key]}", flush=True)
    return entries[key]


def build_model(algorithm: str, env_id: str, seed: int) -> tuple[Any, int]:
    """Return the untrained model and its budget of env steps."""
    arguments = load_hyperparameters(algorithm, env_id)
    max_env_steps = int(arguments.pop("n_timesteps"))
    env = make_vec_env(lambda: gymnasium.make(env_id), arguments.pop("n_envs", 1), seed)
    if arguments.pop("normalize", False):
        # RL Zoo normalizes rewards with the algorithm's discount factor.
        env = VecNormalize(env, gamma=arguments.get("gamma", 0.99))
    for name in ("learning_rate", "clip_range"):
        if isinstance(value := arguments.get(name), str):
            initial_value = float(value.removeprefix("lin_"))
            arguments[name] = LinearSchedule(initial_value, end=0.0, end_fraction=1.0)
    if "policy_kwargs" in arguments:
        # RL Zoo stores this value as a Python expression.
        arguments["policy_kwargs"] = eval(arguments["policy_kwargs"], {"nn": torch.nn})
    return ALGORITHMS[algorithm](env=env, seed=seed, device="cpu", **arguments), max_env_steps


def train_model(algorithm: str, env_id: str, seed: int, max_cpu_seconds: float) -> CurveRecorder:
    model, max_env_steps = build_model(algorithm, env_id, seed)
    normalizer = model.get_vec_normalize_env()

    def select_action(observation: Any) -> Any:
        if normalizer is not None:
            observation = normalizer.normalize_obs(observation)
        return model.predict(observation, deterministic=True)[0]

    def play_episode(episode_seed: int) -> float:
        return run_episode(evaluation_env, select_action, episode_seed)

    recorder = CurveRecorder(env_id, play_episode, max_cpu_seconds)
    with recorder.pause_clock():
        evaluation_env = gymnasium.make(env_id)
    update_policy = model.train

    def update_and_record(*arguments: Any, **keywords: Any) -> None:
        update_policy(*arguments, **keywords)
        recorder.record_if_due(model.num_timesteps)

    def should_continue(*_: Any) -> bool:
        return not (recorder.is_finished or recorder.is_timed_out())

    # Evaluating directly after an update charges a policy for no step that it has not learned from.
    model.train = update_and_record
    model.learn(max_env_steps, callback=should_continue)
    recorder.finish_run(model.num_timesteps)
    return recorder


if __name__ == "__main__":
    parser = build_run_parser(__doc__)
    parser.add_argument("--algorithm", choices=ALGORITHMS, required=True)
    options = parser.parse_args()
    torch.set_num_threads(1)
    result = train_model(options.algorithm, options.env_id, options.seed, options.max_cpu_seconds)
    write_curve(options.output_path, result.checkpoints)
