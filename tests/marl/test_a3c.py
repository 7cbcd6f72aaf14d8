import copy
import multiprocessing
import threading
import time
from functools import partial

import pytest
import torch

from codream.common.config import parse_config
from codream.common.errors import CodreamError
from codream.common.registry import list_names
from codream.marl.a3c import A3CConfig, train_a3c
from codream.marl.evaluation import evaluate_random_team, evaluate_team
from codream.marl.shared_adam import SharedAdam

SHORT_CONFIG = A3CConfig(
    epochs=4,
    epoch_steps=120,
    first_predators=1,
    epochs_per_predator=1,
    arenas=4,
    unroll=4,
    learning_rate=0.01,
    discount=0.8,
    entropy=0.01,
    value_weight=1,
)


def flatten_parameters(network):
    return torch.nn.utils.parameters_to_vector(network.parameters())


def have_equal_parameters(network, other_network):
    return torch.equal(flatten_parameters(network), flatten_parameters(other_network))


def test_default_agent_count_schedule_matches_paper(env_config):
    config = A3CConfig()
    counts = [config.get_agent_count(epoch, env_config.resize_team(5)) for epoch in range(40)]
    assert counts == [2] * 8 + [3] * 8 + [4] * 8 + [5] * 16
    assert config.get_agent_count(0, env_config.resize_team(1)) == 1


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"workers": 3}, r"arenas \(100\) must be divisible by workers \(3\)"),
        ({"epoch_steps": 499}, r"arenas \(100\) x unroll \(5\) must not exceed epoch_steps \(499"),
    ],
)
def test_config_rejects_inconsistent_batch_size(values, message):
    with pytest.raises(CodreamError, match=message):
        parse_config(A3CConfig, values, "params.yaml")


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("method", list_names("communication"))
def test_single_worker_training_is_deterministic(env_config, network_config, method, shared):
    network_config = network_config.replace(method=method, shared=shared)
    result, same_seed, other_seed = (
        train_a3c(env_config, network_config, SHORT_CONFIG, seed) for seed in (0, 0, 1)
    )
    assert have_equal_parameters(result.network, same_seed.network)
    assert result.curve == same_seed.curve
    assert not have_equal_parameters(result.network, other_seed.network)
    assert not have_equal_parameters(result.network, result.early_network)
    assert [row["agent_count"] for row in result.curve] == [1, 2, 3, 4]
    assert result.env_step_count == 480


def test_curve_is_normalized_per_agent_and_episode(env_config, network_config):
    config = SHORT_CONFIG.replace(
        first_predators=4, learning_rate=1e-9, epochs=1, epoch_steps=30_000, arenas=200
    )
    [row] = train_a3c(env_config, network_config, config, 0).curve
    baseline = evaluate_random_team(env_config, range(1000))
    assert row["collisions"] == pytest.approx(baseline.statistics["collisions"].mean(), rel=0.1)
    assert row["score"] == pytest.approx(baseline.returns.mean(), rel=0.1)


@pytest.mark.parametrize("worker_count", [1, 2])
def test_train_reduces_single_agent_collisions(env_config, network_config, worker_count):
    env_config = env_config.replace(predators=1, episode_steps=100)
    network_config = network_config.replace(method="il", hidden=32, head=())
    config = SHORT_CONFIG.replace(workers=worker_count, arenas=200, epoch_steps=60_000)
    result = train_a3c(env_config, network_config, config, 0)
    baseline = evaluate_random_team(env_config, range(100))
    trained = evaluate_team(result.network, env_config, range(100))
    assert trained.statistics["collisions"].mean() < baseline.statistics["collisions"].mean() / 2
    assert result.early_network.output_layer.weight.abs().max() > 0.05  # initially about 0.002


def test_value_bootstraps_at_truncation(env_config, network_config):
    """With a constant collision rate, the value sums five steps, but an episode has only two."""
    env_config = env_config.replace(predators=1, prey=0, toxins=3000, episode_steps=2)
    config = SHORT_CONFIG.replace(entropy=10, discount=0.8, learning_rate=0.3, epoch_steps=1000)
    network = train_a3c(env_config, network_config.replace(method="il", head=()), config, 0).network
    observations = env_config.make_vec_env(range(20)).observe()
    mean_value = network(observations, (0,), {}).values.mean().item()
    assert mean_value < -1.5  # rewards are scaled so that a random episode returns -1


def test_shared_adam_matches_torch_adam(make_network):
    network = make_network()
    reference_network, optimizer = copy.deepcopy(network), SharedAdam(network)
    reference_optimizer = torch.optim.Adam(reference_network.parameters(), 0.01)
    for _ in range(3):
        for parameter in reference_network.parameters():
            parameter.grad = torch.randn_like(parameter.mT).mT
        reference_optimizer.step()
        gradients = [parameter.grad for parameter in reference_network.parameters()]
        optimizer.apply_gradients(gradients, 0.01)
    optimizer.copy_parameters_to(network)
    torch.testing.assert_close(flatten_parameters(network), flatten_parameters(reference_network))


def test_killed_worker_raises_and_terminates_other_workers(env_config, network_config):
    def kill_worker():
        while len(multiprocessing.active_children()) < 2:
            time.sleep(0.1)
        time.sleep(1)
        max(multiprocessing.active_children(), key=lambda worker: worker.pid).kill()

    threading.Thread(target=kill_worker, daemon=True).start()
    config = SHORT_CONFIG.replace(workers=2, epoch_steps=10**9)
    with pytest.raises(CodreamError, match="train: a worker died"):
        train_a3c(env_config, network_config, config, 0)
    assert multiprocessing.active_children() == []


def test_non_finite_loss_error_names_learning_rate(env_config, network_config):
    with pytest.raises(CodreamError, match=r"lower a3c\.learning_rate"):
        train_a3c(env_config, network_config, SHORT_CONFIG.replace(learning_rate=1e30), 0)


@pytest.mark.parametrize("method", ["armi", "dial"])
def test_resumed_training_matches_uninterrupted_training(
    env_config, network_config, run_with_interruptions, method
):
    train = partial(train_a3c, env_config, network_config.replace(method=method), SHORT_CONFIG, 0)
    expected, resumed = train(), run_with_interruptions(train, save_count=4)
    assert have_equal_parameters(expected.network, resumed.network)
    assert have_equal_parameters(expected.early_network, resumed.early_network)
    assert expected.curve == resumed.curve
