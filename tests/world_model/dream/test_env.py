import math

import pytest
import torch

from codream.world_model.dream.config import DreamConfig
from codream.world_model.dream.env import DreamEnv, make_replay_env

SEGMENTS = torch.tensor([4, 1])


def read_sequence(model, latents, actions):
    """Return the state of `torch.nn.LSTM` after episodes of shape (batch, time, ...)."""
    is_first = (torch.arange(actions.shape[1]) == 0).float().expand(len(actions), -1)
    inputs = (x.transpose(0, 1) for x in (latents, actions, is_first))
    return model(*inputs, model.get_initial_state(len(actions)))[1]


def set_termination_probability(model, probability):
    output_layer = model.head[-1].requires_grad_(False)
    output_layer.weight[-1], output_layer.bias[-1] = 0, 4 + torch.tensor(probability).logit()


def test_reset_replays_segment_for_host_and_guest(make_dream, car_task):
    dream = make_dream(car_task, 2)
    guest, host = dream.members
    env = DreamEnv(dream.members, dream.config, hosts=(1,))
    observation = env.reset(torch.Generator(), segment_indices=SEGMENTS)
    host_latents = host.initial_states.latents[SEGMENTS]
    actions = host.initial_states.actions[SEGMENTS]
    assert observation.rollout_ids.tolist() == [0, 1]
    expected = (guest, host.translators[0](host_latents)), (host, host_latents)
    for index, (member, latents) in enumerate(expected):
        torch.testing.assert_close(observation.latents[index], latents[:, -1])
        expected_state = read_sequence(member.mdn_rnn, latents[:, :-1], actions)
        torch.testing.assert_close(observation.states[index], expected_state)


def test_reset_restarts_episode_and_copies_share_starts_and_noise(make_dream, car_task):
    env = make_dream(car_task, 1).make_env((0,))

    def run_step(seed):
        observation = env.reset(torch.Generator().manual_seed(seed), rollout_count=4, copy_count=2)
        assert observation.rollout_ids.tolist() == list(range(8))
        return env.step(torch.zeros(8, 2))[0].latents[0]

    latents = run_step(seed=0)
    torch.testing.assert_close(latents[:4], latents[4:])
    assert len(latents[:4, 0].unique()) == 4
    assert not torch.equal(run_step(seed=1), latents)
    assert torch.equal(run_step(seed=0), latents)


def test_step_samples_host_prediction_and_rewards_it(make_dream, car_task):
    dream = make_dream(car_task, 2, reward_cap=None, temperature=0.5)
    host, env, actions = dream.members[0], dream.make_env((0,)), torch.rand(2, 2)
    env.reset(torch.Generator().manual_seed(0), segment_indices=SEGMENTS)
    observation, outcome = env.step(actions)

    latents = host.initial_states.latents[SEGMENTS]
    all_actions = torch.cat([host.initial_states.actions[SEGMENTS], actions[:, None]], dim=1)
    state = read_sequence(host.mdn_rnn, latents, all_actions)
    generator = torch.Generator().manual_seed(0)
    torch.rand(2, generator=generator)  # the termination thresholds
    mixture, *_ = host.mdn_rnn.predict(latents[:, -1], None, state[0])
    expected = mixture.sample(0.5, host.mdn_rnn.sample_noise(2, generator))
    window = torch.cat([latents, expected[:, None]], dim=1)[:, -car_task.rule.window :]
    torch.testing.assert_close(observation.states[0], state)
    torch.testing.assert_close(observation.latents, [expected, host.translators[1](expected)])
    torch.testing.assert_close(outcome.host_latents, [expected])
    torch.testing.assert_close(outcome.rewards, host.reward_model(window))
    assert (outcome.termination_logits, outcome.continue_probs.tolist()) == (None, [1, 1])


@pytest.mark.parametrize(("drops_ended", "final_batch_size"), [(False, 1), (True, 0)])
def test_step_weights_reward_by_continue_probability(
    make_dream, doom_task, drops_ended, final_batch_size
):
    dream = make_dream(doom_task, 1, min_continue_probability=0.2)
    set_termination_probability(dream.members[0].mdn_rnn, 0.5)
    env = DreamEnv(dream.members, dream.config, survival_reward=8, drops_ended=drops_ended)
    env.reset(torch.Generator())
    observations, outcomes = zip(*(env.step(torch.zeros(1, 1)) for _ in range(4)), strict=True)
    assert [outcome.rewards.item() for outcome in outcomes] == [8, 4, 2, 0]
    assert [outcome.continue_probs.item() for outcome in outcomes] == [0.5, 0.25, 0, 0]
    assert len(observations[-1].rollout_ids) == final_batch_size


def test_replay_env_never_terminates_and_draws_only_mixture_noise(make_dream, doom_task):
    [member] = make_dream(doom_task, 1).members
    model = member.mdn_rnn
    set_termination_probability(model, 0.99)
    env = make_replay_env(model, member.initial_states, temperature=1)
    observation = env.reset(torch.Generator().manual_seed(0), segment_indices=SEGMENTS)
    generator = torch.Generator().manual_seed(0)
    for _ in range(5):
        [latents] = observation.latents
        observation, outcome = env.step(torch.zeros(2, 1))
        mixture, *_ = model.predict(latents, None, observation.states[0][0])
        expected = mixture.sample(1, model.sample_noise(2, generator))
        torch.testing.assert_close(observation.latents, [expected])
        assert outcome.continue_probs.tolist() == [1, 1]


def test_shape_rewards_applies_cap_and_shortfall_penalty():
    config = DreamConfig(reward_cap=3, shortfall_penalty=0.5)
    assert config.shape_rewards(torch.tensor([9.0, 3, 1])).tolist() == [3, 3, 1 - 0.5 * 2**2]


def test_shape_rewards_applies_soft_cap():
    rewards = DreamConfig(reward_cap=3, cap_softness=0.5).shape_rewards(
        torch.tensor([30.0, 3, -30])
    )
    assert rewards.tolist() == pytest.approx([3, 3 - 0.5 * math.log(2), -30])


def test_padded_segments_start_in_the_state_of_real_play(make_vector_run):
    run = make_vector_run({"environment": "tests.world_model.vector_envs:Match-v0"})
    [models] = run.load_group().world_models
    segments, model = models.initial_states, models.mdn_rnn
    assert segments.lengths[:6].tolist() == [0, 1, 2, 3, 3, 3]
    env, actions = DreamEnv([models], DreamConfig()), torch.eye(2)[[0, 1, 0, 1]]
    env.reset(torch.Generator(), segment_indices=torch.arange(4))
    observation, _ = env.step(actions)
    for length in range(4):
        latents = segments.latents[length, 3 - length :]
        taken = torch.cat([segments.actions[length, 3 - length :], actions[length, None]])
        flags = torch.eye(length + 1)[0]
        inputs = (x.unsqueeze(1) for x in (latents, taken, flags))
        _, (expected, _) = model(*inputs, model.get_initial_state(1))
        torch.testing.assert_close(observation.states[0][0][length], expected[0], atol=1e-5, rtol=0)
