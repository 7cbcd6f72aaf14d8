import pytest
import torch
from torch.distributions import Categorical, kl_divergence

from codream.marl.evaluation import evaluate_team
from codream.marl.messages import MessageBatch
from codream.marl.probes import (
    ProbeConfig,
    compute_mean_kl,
    make_drop_channel,
    make_noise_channel,
    run_probes,
    swap_messages,
)

CONFIG = ProbeConfig(noise=(1,), dropped=(0, 1), predators=(6,))


@pytest.fixture
def messages():
    torch.manual_seed(0)
    sent = torch.randn(3, 4000, 2) * torch.tensor([1.0, 10.0]) + 5
    return MessageBatch.broadcast(sent, (0, 1, 2))


def test_mean_kl_matches_torch():
    p_logits, q_logits = torch.randn(2, 5, 3, 4)
    expected = kl_divergence(Categorical(logits=p_logits), Categorical(logits=q_logits)).mean()
    assert compute_mean_kl(p_logits, q_logits) == pytest.approx(expected.item(), rel=1e-5)


def test_swap_messages_permutes_episodes_without_fixed_points(messages):
    received = swap_messages(messages).received
    assert (received != messages.received).all()
    assert torch.equal(received.sort(2).values, messages.received.sort(2).values)


def test_noise_scales_with_std_of_each_dimension(messages):
    noise = make_noise_channel(0.5, torch.Generator())(messages).received - messages.received
    assert noise.std((0, 1, 2)).tolist() == pytest.approx([0.5, 5], rel=0.03)


def test_drop_rate_matches_probability(messages):
    mask = make_drop_channel(0.25, torch.Generator())(messages).mask
    assert mask.float().mean().item() == pytest.approx(0.75, abs=0.01)


def test_message_probes_do_not_affect_independent_learners(make_frozen_network, env_config):
    *rows, resized_row = run_probes(make_frozen_network("il"), env_config, CONFIG, range(4))
    assert len({(row["score"], row["collisions"], row["kl"]) for row in rows}) == 1
    assert resized_row["probe"] == "6 predators"


@pytest.mark.parametrize("method", ["dial", "armi"])
def test_message_probes_change_communicating_policy(make_frozen_network, env_config, method):
    network = make_frozen_network(method)
    rows = {row["probe"]: row for row in run_probes(network, env_config, CONFIG, range(4))}
    assert rows["intact"]["score"] == evaluate_team(network, env_config, range(4)).returns.mean()
    assert rows["dropped 0"]["kl"] == pytest.approx(0, abs=1e-6)
    assert all(rows[label]["kl"] > 1e-4 for label in ("zeroed", "swapped", "noise 1", "dropped 1"))
