"""Trains SheepRL's DreamerV3 on the vector observations of one task."""

import copy
from contextlib import suppress
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import gymnasium
import hydra
import torch
from omegaconf import OmegaConf
from sheeprl.cli import check_configs, run_algorithm
from sheeprl.envs.wrappers import NormalizeAction
from sheeprl.utils.utils import dotdict

from benchmarks.learning.tasks import CurveRecorder, build_run_parser, run_episode, write_curve

OBSERVATION_KEY = "state"

# SheepRL has no experiment with vector observations. The replay ratio, the learning starts and the
# number of environments are those of each version's experiment on DeepMind Control's Walker Walk.
MODEL_OVERRIDES = {
    "XS": (  # the smallest model of the 2023 version
        *("exp=dreamer_v3", "algo=dreamer_v3_XS", "algo.cnn_keys.decoder=[]"),
        *("algo.replay_ratio=0.5", "algo.learning_starts=1300", "env.num_envs=4"),
    ),
    "1M": (  # the smallest model of the 2025 version
        *("exp=dreamer_v3_5", "algo=dreamer_v3_5_1M"),
        *("algo.replay_ratio=0.5", "algo.learning_starts=1024", "env.num_envs=16"),
    ),
}
COMMON_OVERRIDES = (
    *("env=gym", "algo.cnn_keys.encoder=[]", f"algo.mlp_keys.encoder=[{OBSERVATION_KEY}]"),
    *("algo.total_steps=500000", "buffer.size=500000"),
    # These settings remove work that does not contribute to learning.
    *("env.sync_env=True", "env.capture_video=False", "buffer.memmap=False", "metric.log_level=0"),
    *("checkpoint.every=0", "checkpoint.save_last=False", "algo.run_test=False"),
)


class StopTraining(Exception):  # noqa: N818
    """Ends SheepRL's training loop, which has no callbacks."""


def compose_config(model_size: str, env_id: str, seed: int, log_directory: str) -> Any:
    overrides = [
        *MODEL_OVERRIDES[model_size],
        *COMMON_OVERRIDES,
        *(f"env.id={env_id}", f"seed={seed}", f"log_root='{log_directory}'", "run_name=benchmark"),
    ]
    with hydra.initialize_config_module("sheeprl.configs", version_base="1.3"):
        config = hydra.compose("config", overrides)
    return dotdict(OmegaConf.to_container(config, resolve=True, throw_on_missing=True))


def play_greedy_episode(training_player: Any, env: Any, seed: int) -> float:
    """Play with the weights of `training_player`, without changing its states or torch's generator.

    DreamerV3 samples its latent state even when it acts greedily, so `seed` also seeds torch.
    """
    player = copy.copy(training_player)
    player.num_envs = 1
    player.init_states()

    def select_action(observation: Any) -> Any:
        inputs = {OBSERVATION_KEY: torch.tensor(observation, dtype=torch.float32).view(1, 1, -1)}
        # The instance attribute `get_actions` is still bound to `training_player`.
        [action] = type(player).get_actions(player, inputs, greedy=True)
        return action.flatten().numpy() if player.actor.is_continuous else int(action.argmax())

    with torch.inference_mode(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return run_episode(env, select_action, seed)


def make_evaluation_env(env_id: str) -> Any:
    """Return the stock environment, with continuous actions rescaled from the actor's [-1, 1]."""
    env = gymnasium.make(env_id)
    return NormalizeAction(env) if isinstance(env.action_space, gymnasium.spaces.Box) else env


def train_model(config: Any, max_cpu_seconds: float) -> CurveRecorder:
    """Run SheepRL's own training loop, with hooks that expose its player and count its steps."""
    algorithm = import_module(f"sheeprl.algos.{config.algo.name}.{config.algo.name}")
    build_agent = algorithm.build_agent
    player = None
    env_steps = 0

    def build_and_capture_agent(*arguments: Any) -> Any:
        nonlocal player
        *_, player = agent = build_agent(*arguments)
        return agent

    def play_episode(seed: int) -> float:
        return play_greedy_episode(player, evaluation_env, seed)

    class RecordingVectorEnv(gymnasium.vector.SyncVectorEnv):
        def step(self, actions: Any) -> Any:
            nonlocal env_steps
            recorder.record_if_due(env_steps)
            if recorder.is_finished:
                raise StopTraining
            env_steps += self.num_envs
            return super().step(actions)

    recorder = CurveRecorder(config.env.id, play_episode, max_cpu_seconds)
    with recorder.pause_clock():
        evaluation_env = make_evaluation_env(config.env.id)
    check_configs(config)
    with (
        patch.object(algorithm, "build_agent", build_and_capture_agent),
        patch("gymnasium.vector.SyncVectorEnv", RecordingVectorEnv),
        suppress(StopTraining),
    ):
        run_algorithm(config)
    recorder.finish_run(env_steps)
    return recorder


if __name__ == "__main__":
    parser = build_run_parser(__doc__)
    parser.add_argument("--model-size", choices=MODEL_OVERRIDES, default="XS")
    options = parser.parse_args()
    torch.set_num_threads(1)
    with TemporaryDirectory() as directory:
        run_config = compose_config(options.model_size, options.env_id, options.seed, directory)
        result = train_model(run_config, options.max_cpu_seconds)
    write_curve(options.output_path, result.checkpoints)
