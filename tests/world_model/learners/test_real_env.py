from functools import partial
from statistics import fmean

import pytest
import torch

from codream.world_model.learners.cma_es import CMAESConfig
from codream.world_model.learners.history import TrainingHistory
from codream.world_model.learners.real_env import evolve_in_real_env, select_best_snapshot


@pytest.fixture
def policy(make_policy, doom_task):
    return make_policy(doom_task, "clear")


def test_select_best_snapshot_maximizes_validation_return_and_counts_env_steps(
    policy, count_survival_steps
):
    def compute_return(controller, seed):
        candidate = policy.replace_controller(controller)
        return count_survival_steps(seed, lambda _, observation: candidate.act(observation))

    history = TrainingHistory(total_updates=3)
    for bias in (-9, 0, 9):
        history.record_update(torch.eye(policy.spec.parameter_count)[-1] * bias, mean=bias)
    returns = {
        update: [compute_return(controller, seed) for seed in (1_000_000, 1_000_001)]
        for update, controller in history.snapshots.items()
    }
    selected, curve = select_best_snapshot(policy, history, episode_count=2)
    assert curve == [{"step": x, "real": fmean(returns[x]), "dream": 9 * (x - 2)} for x in returns]
    training = selected.training
    assert training.updates == max(returns, key=lambda update: fmean(returns[update]))
    assert torch.equal(selected.controller, history.snapshots[training.updates])
    assert training.learning_steps == sum(map(sum, returns.values()))
    assert training.real_steps == policy.training.real_steps + training.learning_steps


def test_evolve_counts_each_env_step_once_and_resumes(policy, doom_task, run_with_interruptions):
    config = CMAESConfig(population=5, generations=3, whitening=None)
    evolve = partial(evolve_in_real_env, policy, config, 1, 0)
    evolved, curve = evolve()
    # In take_cover, the return of an episode is its number of env steps.
    assert evolved.training.learning_steps == pytest.approx(5 * sum(row["real"] for row in curve))
    resumed, _ = run_with_interruptions(evolve, save_count=1)
    assert torch.equal(resumed.controller, evolved.controller)
    assert resumed.training == evolved.training
