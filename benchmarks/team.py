"""The throughput of predator-prey against VMAS, and of A3C against one environment per worker."""

from functools import partial

import numpy as np

from benchmarks.timing import measure_rates, open_peer, print_comparison
from codream import load_policy
from codream.config.schema import Project
from codream.envs.predator_prey import parallel_env
from codream.envs.predator_prey.config import ACTION_COUNT, PredatorPreyConfig
from codream.envs.predator_prey.vec_env import PredatorPreyVecEnv
from codream.marl.a3c import A3CConfig, train_a3c
from codream.pipeline.paths import get_policy_path

STEP_COUNT = 1000
VMAS_BATCH_SIZES = (1024, 4096, 16384)


def benchmark_team(project: Project, team_name: str) -> None:
    env_config, network_config, a3c_config = project.resolve_team(team_name)
    assert isinstance(env_config, PredatorPreyConfig)
    _compare_with_vmas(env_config, a3c_config.arenas)
    large_config = env_config.replace(predators=50, prey=200, toxins=100)
    step_large_envs = partial(_step_vec_env, large_config, 100, STEP_COUNT // 20)
    print_comparison(f"steps of 100 arenas, {large_config.title}", step_large_envs, {})
    for config in (env_config, large_config):
        step_env = partial(_step_parallel_env, config)
        print_comparison(f"`parallel_env` steps, {config.title}", step_env, {})
    _benchmark_act(team_name, env_config)

    def train_team(config: A3CConfig) -> int:
        return train_a3c(env_config, network_config, config, seed=0).env_step_count

    batched_config = a3c_config.replace(epochs=1, first_predators=env_config.predators)
    unbatched_config = batched_config.replace(arenas=1, epoch_steps=STEP_COUNT)
    print_comparison(
        f"training steps of `{team_name}`",
        partial(train_team, batched_config),
        {"one arena per worker": partial(train_team, unbatched_config)},
    )


def _compare_with_vmas(config: PredatorPreyConfig, env_count: int) -> None:
    """The baseline runs at whichever of `VMAS_BATCH_SIZES` is fastest."""
    open_vmas = partial(
        open_peer,
        "vmas_tag",
        predator_count=config.predators,
        prey_count=config.prey,
        toxin_count=config.toxins,
    )
    vmas_rates = {}
    for batch_size in VMAS_BATCH_SIZES:
        with open_vmas(env_count=batch_size) as baseline:
            [vmas_rates[batch_size]] = measure_rates(baseline)
    best_batch_size = max(vmas_rates, key=vmas_rates.__getitem__)
    with open_vmas(env_count=best_batch_size) as baseline:
        for batch_size in (env_count, 10 * env_count):
            print_comparison(
                f"steps of {batch_size} arenas, observed",
                partial(_step_vec_env, config, batch_size, STEP_COUNT),
                {f"VMAS, batch of {best_batch_size}": baseline},
            )


def _benchmark_act(team_name: str, config: PredatorPreyConfig) -> None:
    policy = load_policy(get_policy_path(team_name))
    observations, _ = parallel_env(**config.model_dump(exclude={"name"})).reset(seed=0)

    def repeat_act() -> int:
        for _ in range(STEP_COUNT):
            policy.act(observations)
        return STEP_COUNT

    print_comparison(f"`act` of `{team_name}`", repeat_act, {})


def _step_vec_env(config: PredatorPreyConfig, env_count: int, step_count: int) -> int:
    vec_env, rng = PredatorPreyVecEnv(config, range(env_count)), np.random.default_rng(0)
    for actions in rng.integers(ACTION_COUNT, size=(step_count, config.predators, env_count)):
        vec_env.step(actions)
        vec_env.observe()
    return step_count * env_count


def _step_parallel_env(config: PredatorPreyConfig) -> int:
    env = parallel_env(**config.replace(episode_steps=STEP_COUNT).model_dump(exclude={"name"}))
    env.reset(seed=0)
    rng = np.random.default_rng(0)
    for actions in rng.integers(ACTION_COUNT, size=(STEP_COUNT, config.predators)):
        env.step(dict(zip(env.agents, actions, strict=True)))
    return STEP_COUNT
