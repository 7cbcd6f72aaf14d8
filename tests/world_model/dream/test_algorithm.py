from statistics import fmean

import pytest
import torch

from codream.common.device import Backend
from codream.world_model.dream.algorithm import run_collective_dream

SEED = 1


def sample_controllers(dream, count):
    return torch.randn(count, dream.spec.parameter_count)


def compute_reference_action(spec, controller, latents, states):
    features = [
        torch.cat([{"z": z[0], "h": h[0], "c": c[0]}[name] for name in spec.config.reads])
        for z, (h, c) in zip(latents.values(), states.values(), strict=True)
    ]
    voter_inputs = {
        "sum": [sum(features)],
        "mean": [sum(features) / len(features)],
        "aligned": [torch.cat(features)],
        "vote": features,
    }[spec.config.aggregator]
    votes = []
    for values in voter_inputs:
        for output_dim in (*spec.config.hidden, spec.env_config.action_dim):
            size = output_dim * (len(values) + 1)
            layer, controller = controller[:size].view(output_dim, -1), controller[size:]
            logits = layer[:, :-1] @ values + layer[:, -1]
            values = logits.relu()
        votes.append(logits)
    return spec.env_config.quantize_actions((sum(votes) / len(votes)).tanh())


def compute_reference_return(dream, hosts, controller, segment, noises):
    """Run Algorithm 1 for one controller, one turn and one rollout."""
    members, config, first_host = dream.members, dream.config, dream.members[hosts[0]]
    history = {i: list(members[i].initial_states.latents[segment][:, None]) for i in hosts}
    recorded_actions = first_host.initial_states.actions[segment]
    participants = hosts if config.hosting == "alone" else range(len(members))
    states = {i: members[i].mdn_rnn.get_initial_state(1) for i in participants}
    total_reward, continue_prob = 0.0, 1.0
    for step in range(len(recorded_actions) + config.horizon):
        latents = {
            i: history[i][step]
            if i in hosts
            else first_host.translators[i](history[hosts[0]][step])
            for i in participants
        }
        if is_warm_up := step < len(recorded_actions):
            action = recorded_actions[step]
        else:
            action = compute_reference_action(dream.spec, controller, latents, states)
        for i in participants:
            states[i] = members[i].mdn_rnn.step(latents[i], action[None], states[i], step == 0)
        if is_warm_up:
            continue
        predictions = [
            members[i].mdn_rnn.predict(latents[i], action[None], states[i][0]) for i in hosts
        ]
        mixtures, termination_logits, _ = zip(*predictions, strict=True)
        if len(hosts) > 1:
            mixtures = dream.coupling(mixtures, [h for h, _ in states.values()])
        step_noises = noises[step - len(recorded_actions)]
        for i, mixture, noise in zip(hosts, mixtures, step_noises, strict=True):
            history[i].append(mixture.sample(config.temperature, noise))
        if first_host.reward_model:
            length = first_host.reward_model.window
            reward = fmean(
                members[i].reward_model(torch.stack(history[i][-length:], 1)).item() for i in hosts
            )
            total_reward += min(reward, config.reward_cap)
        elif continue_prob >= config.min_continue_probability:
            total_reward += continue_prob * dream.spec.env_config.action_repeat
            continue_prob *= 1 - termination_logits[0].sigmoid().item()
    return total_reward


def assert_returns_match_reference(dream, controllers):
    indices, config = range(len(dream.members)), dream.config
    turns = [indices] if config.hosting == "together" else [[index] for index in indices]
    model, count = dream.members[0].mdn_rnn, config.rollouts // len(turns)
    expected = torch.zeros(len(controllers))
    for hosts in turns:
        generator = torch.Generator().manual_seed(SEED + hosts[0])
        segments = torch.randint(5, (count,), generator=generator)
        torch.rand(count, generator=generator)  # the termination thresholds
        noises = [
            [model.sample_noise(count, generator) for _ in hosts] for _ in range(config.horizon)
        ]
        for row, segment in enumerate(segments):
            row_noises = [[(gumbel[[row]], normal[[row]]) for gumbel, normal in x] for x in noises]
            for index, controller in enumerate(controllers):
                expected[index] += compute_reference_return(
                    dream, hosts, controller, segment, row_noises
                )
    assert len(expected.unique()) > 2
    returns = dream.compute_returns(controllers, SEED)
    torch.testing.assert_close(returns, expected / config.rollouts, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("member_count", "aggregator", "hidden", "hosting"),
    [
        (1, "mean", (), "turns"),
        (2, "mean", (), "turns"),
        (3, "sum", (), "turns"),
        (2, "sum", (), "alone"),
        (3, "vote", (4,), "turns"),
        (1, "aligned", (4,), "together"),
        (3, "aligned", (4, 5), "together"),
    ],
)
@torch.no_grad()
def test_batched_returns_match_sequential_reference(
    make_dream, car_task, member_count, aggregator, hidden, hosting
):
    members = make_dream(car_task, member_count).members
    windows = torch.randn(99, car_task.rule.window, 3)
    # About half of all rewards exceed this cap.
    cap = torch.cat([member.reward_model(windows) for member in members]).mean().item()
    dream = make_dream(car_task, member_count, aggregator, hidden, reward_cap=cap, hosting=hosting)
    assert_returns_match_reference(dream, sample_controllers(dream, 3))


@torch.no_grad()
def test_dropping_ended_rollouts_preserves_returns(make_dream, doom_task):
    dream = make_dream(doom_task, 1, min_continue_probability=0.1, horizon=60)
    controllers, output_layer = sample_controllers(dream, 12), dream.members[0].mdn_rnn.head[-1]
    output_layer.weight[-1] *= 20
    output_layer.bias[-1] = 0
    steps = run_collective_dream(dream, controllers, {(0,): torch.Generator()})
    batch_sizes = [len(outcome.rollout_ids) for _, outcome in steps]
    assert batch_sizes[0] == 24 > batch_sizes[-1]
    assert_returns_match_reference(dream, controllers)


def test_gradient_matches_finite_difference_and_decay_biases_it(make_dream, car_task):
    # With one component, the return is a smooth function of the controller.
    task = car_task.replace(memory=car_task.memory.replace(gaussians=1))
    dream = make_dream(task, 2, "aligned", hosting="together", reward_cap=None)
    controller = (sample_controllers(dream, 1) / 5).requires_grad_()

    def compute_gradient(decay):
        turns = {(0, 1): torch.Generator().manual_seed(SEED)}
        steps = run_collective_dream(dream, controller, turns, decay)
        mean_return = sum(outcome.rewards.mean() for _, outcome in steps)
        return torch.autograd.grad(mean_return, controller)[0]

    exact = compute_gradient(1)
    delta = 0.01 * exact / exact.norm()
    upper, lower = dream.compute_returns(torch.cat([controller + delta, controller - delta]), SEED)
    assert (upper - lower).item() / 0.02 == pytest.approx(exact.norm().item(), rel=0.02)
    assert (compute_gradient(0.99) - exact).norm() < 0.2 * (compute_gradient(0.2) - exact).norm()


@pytest.mark.parametrize(("min_probability", "tolerance"), [(0.001, 0.002), (None, 0.15)])
@torch.no_grad()
def test_constant_termination_probability_gives_geometric_return(
    make_dream, doom_task, min_probability, tolerance
):
    dream = make_dream(
        doom_task, 2, min_continue_probability=min_probability, horizon=10_000, rollouts=256
    )
    for member in dream.members:
        member.mdn_rnn.head[-1].weight[-1] = 0
        member.mdn_rnn.head[-1].bias[-1] = 4 + torch.tensor(0.2).logit()
    mean_return = dream.compute_returns(sample_controllers(dream, 1), SEED).item()
    assert mean_return == pytest.approx(doom_task.game.action_repeat / 0.2, rel=tolerance)


def test_ended_rollouts_get_no_shaped_reward(make_dream, doom_task):
    dream = make_dream(
        doom_task, 1, reward_cap=6, shortfall_penalty=0.125, min_continue_probability=0.5, horizon=3
    )
    output_layer = dream.members[0].mdn_rnn.head[-1].requires_grad_(False)
    output_layer.weight[-1], output_layer.bias[-1] = 0, 100
    returns = dream.compute_returns(sample_controllers(dream, 2), SEED)
    assert returns.tolist() == [4 - 0.125 * 2**2] * 2


def test_equal_controllers_get_equal_returns(make_dream, car_task):
    dream = make_dream(car_task, 2)
    returns = dream.compute_returns(sample_controllers(dream, 2).repeat(2, 1), SEED)
    torch.testing.assert_close(returns[:2], returns[2:])
    assert returns[0] != returns[1]


def test_rollouts_must_be_divisible_by_host_count(make_dream, car_task):
    with pytest.raises(ValueError, match=r"dream.rollouts \(3\) must be divisible .* hosts \(2\)"):
        make_dream(car_task, 2, rollouts=3)


def test_bf16_returns_rank_controllers_like_fp32(make_dream, car_task):
    dream = make_dream(car_task, 2, rollouts=64, reward_cap=None)
    controllers = sample_controllers(dream, 16)
    with Backend("bf16").autocast():
        bf16_returns = dream.to(torch.device("cpu")).compute_returns(controllers, SEED)
    with Backend("fp32").autocast():
        fp32_returns = dream.compute_returns(controllers, SEED)
    assert not torch.equal(bf16_returns, fp32_returns)
    assert (bf16_returns - fp32_returns).std() < 0.2 * fp32_returns.std()


@pytest.mark.parametrize("task_name", ["car_task", "doom_task"])
def test_to_device_returns_independent_copy(request, make_dream, task_name):
    dream = make_dream(request.getfixturevalue(task_name), 2, horizon=3)
    controllers, device = sample_controllers(dream, 3), torch.device("meta")
    assert dream.to(device).compute_returns(controllers.to(device), SEED).device == device
    assert dream.compute_returns(controllers, SEED).isfinite().all()
