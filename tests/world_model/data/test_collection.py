from itertools import repeat

import h5py
import numpy as np
import pytest

from codream.envs.car_racing.env import FastCarRacing
from codream.storage.episodes import STEP_COLUMNS, EpisodeDataset, get_shard_path
from codream.world_model.data.collection import OnPolicyRound, collect_rollouts

COLUMN_NAMES = ["frames", *STEP_COLUMNS]


@pytest.fixture
def collect(tmp_path):
    def collect_dataset(task, on_policy=None, **changes):
        directory = tmp_path / "rollouts"
        collect_rollouts(task.game, task.collect.replace(**changes), directory, on_policy)
        return EpisodeDataset.open(directory, "rollouts")

    return collect_dataset


def test_recorded_car_actions_reproduce_frames_and_rewards(car_task, car_rollouts):
    shard, env_config = car_rollouts.read_shard(0, COLUMN_NAMES), car_task.game
    env = FastCarRacing()
    observation, _ = env.reset(seed=0)
    for row in range(np.flatnonzero(shard["first"])[1]):
        total_reward = 0
        for _ in range(env_config.action_repeat if row else 0):
            observation, reward, *_ = env.step(env_config.to_env_action(shard["actions"][row]))
            total_reward += reward
        [frame] = env_config.preprocess(observation[None])
        np.testing.assert_array_equal(frame, shard["frames"][row])
        assert shard["rewards"][row] == pytest.approx(total_reward)


def test_step_limit_truncates_each_car_episode_once(car_task, car_rollouts):
    shard = car_rollouts.read_shard(0, STEP_COLUMNS)
    assert shard["first"].sum() == 2 * car_task.collect.episodes_per_track
    np.testing.assert_array_equal(shard["truncated"], np.roll(shard["first"], -1))
    assert not shard["terminated"].any()


def test_leaving_playfield_terminates_episode(car_task, collect, monkeypatch):
    straight_ahead = repeat(np.float32([0, 0.2]))
    monkeypatch.setattr(type(car_task.collect), "sample_actions", lambda *_: straight_ahead)
    rollouts = collect(
        car_task, tracks=2, episodes_per_track=1, decisions=200, no_timeout_probability=1
    )
    shard = rollouts.read_shard(0, STEP_COLUMNS)
    assert np.flatnonzero(shard["terminated"]).tolist() == [len(shard["first"]) - 1]
    assert not shard["truncated"].any()


def test_output_does_not_depend_on_worker_count(
    car_task, car_rollouts, collect, read_files, monkeypatch
):
    monkeypatch.setenv("CODREAM_WORKERS", "2")
    assert read_files(collect(car_task).directory) == read_files(car_rollouts.directory)
    with h5py.File(get_shard_path(car_rollouts.directory, 0)) as file:
        assert file["frames"].compression == "gzip"  # LZF's output is not deterministic


def test_doom_episodes_continue_until_time_limit(doom_task, collect):
    rollouts, env_config = collect(doom_task, games=2, lives=1000), doom_task.game
    shard = rollouts.read_validation_shard([*COLUMN_NAMES, "places"])
    assert (shard["rewards"].sum(), rollouts.metadata["real_steps"]) == (2100, 4200)
    assert shard["first"].sum() > 3
    np.testing.assert_array_equal(shard["terminated"][:-1], shard["first"][1:])
    assert not shard["truncated"][:-1].any()
    assert shard["truncated"][-1] != shard["terminated"][-1]
    with env_config.make_simulator() as simulator:
        simulator.reset(0)
        for row in range(1, shard["terminated"].argmax() + 1):
            [frame] = env_config.preprocess(simulator.observe()[None])
            np.testing.assert_array_equal(frame, shard["frames"][row - 1])
            _, terminated, _ = simulator.step(env_config.to_env_action(shard["actions"][row]))
            assert terminated == shard["terminated"][row]


@pytest.mark.parametrize(("name", "members"), [("car", ["left", "right"]), ("doom", ["clear"])])
def test_on_policy_round_plays_new_seeds_and_keeps_earlier_rollouts(
    request, make_policy, collect, name, members
):
    task, earlier = (request.getfixturevalue(f"{name}_{x}") for x in ("task", "rollouts"))
    policy, earlier_count = make_policy(task, *members), len(earlier.row_counts)
    rollouts = collect(task, OnPolicyRound(policy, exploration=0.0, earlier_rollouts=earlier))
    assert rollouts.row_counts[-earlier_count:] == earlier.row_counts
    assert (rollouts.metadata["rounds"], earlier.metadata["rounds"]) == (1, 0)
    columns = rollouts.read_shards(range(len(rollouts.row_counts) - earlier_count), STEP_COLUMNS)
    env_step_count = rollouts.metadata["real_steps"] - earlier.metadata["real_steps"]
    step_count = env_step_count / task.game.action_repeat
    assert step_count == pytest.approx((~columns["first"]).sum(), rel=0.02)
    with task.game.make_simulator() as simulator:
        simulator.reset(task.collect.seed_count)
        policy.reset()
        for action in columns["actions"][1:10]:
            np.testing.assert_array_equal(policy.step(simulator.observe()), action)
            simulator.step(task.game.to_env_action(action))
