from functools import partial

import numpy as np
import pytest
import torch

from codream.common.seeding import SEEDS_PER_SPLIT
from codream.envs.generic.simulator import GymnasiumSimulator
from codream.storage.episodes import STEP_COLUMNS, EpisodeDataset
from codream.world_model.dream.group import Group
from codream.world_model.evaluation.scores import evaluate_seeds
from codream.world_model.training.online import train_online
from codream.world_model.training.online_config import OnlineConfig

MATCH = {"environment": "tests.world_model.vector_envs:Match-v0"}
SPLIT = [{"kind": "features", "indices": [0]}, {"kind": "features", "indices": [1, 2]}]
SHORT = OnlineConfig(rounds=3, env_steps=300, model_steps=3, validation_fraction=0.3)
FEW_UPDATES = {"search": {"steps": 2}, "dream": {"rollouts": 8, "horizon": 3}}


def get_weights(module):
    return torch.cat([parameter.flatten() for parameter in module.parameters()])


def test_rounds_learn_from_untrained_models(make_vector_run, tmp_path):
    run = make_vector_run(MATCH, policy={"search": {"steps": 25}})
    config = OnlineConfig(rounds=6, env_steps=1200, model_steps=50)
    result = train_online(run.load_models(), run.trainer, config, tmp_path)
    assert result.curve[0]["real_return"] < 7
    assert set(evaluate_seeds(result.policy, range(5000, 5005)).values()) == {10}


@pytest.mark.parametrize("action_repeat", [1, 3])
def test_every_real_step_is_counted_and_within_the_budget(
    make_vector_run, tmp_path, monkeypatch, action_repeat
):
    run = make_vector_run(MATCH | {"action_repeat": action_repeat}, policy=FEW_UPDATES)
    episodes, reset, step = [], GymnasiumSimulator.reset, GymnasiumSimulator.step

    def record_reset(simulator, seed):
        episodes.append([seed, 0])
        reset(simulator, seed)

    def record_step(simulator, action):
        outcome = step(simulator, action)
        episodes[-1][1] = simulator.env_step_count
        return outcome

    monkeypatch.setattr(GymnasiumSimulator, "reset", record_reset)
    monkeypatch.setattr(GymnasiumSimulator, "step", record_step)
    config = SHORT.replace(env_steps=305)
    result = train_online(run.load_models(), run.trainer, config, tmp_path)
    seeds, step_counts = np.array(episodes).T
    training = result.policy.training
    assert 280 < training.learning_steps == step_counts.sum() <= 305
    assert training.real_steps == training.learning_steps + 8 * 10
    is_collection = seeds < SEEDS_PER_SPLIT
    assert seeds[is_collection].tolist() == list(range(8, 8 + is_collection.sum()))
    assert (~is_collection).sum() > 0
    assert seeds.max() < 2 * SEEDS_PER_SPLIT
    rollouts = EpisodeDataset.open(tmp_path / "rollouts", "rollouts")
    assert rollouts.metadata["real_steps"] == step_counts[is_collection].sum()
    assert rollouts.read_shards(range(3), ["first"])["first"].sum() == is_collection.sum()


def test_validation_steps_that_fit_no_episode_go_to_the_rounds(make_vector_run, tmp_path):
    run = make_vector_run(MATCH, policy=FEW_UPDATES)
    config = SHORT.replace(validation_fraction=0.03)
    result = train_online(run.load_models(), run.trainer, config, tmp_path)
    assert result.curve[-1]["env_steps"] == result.policy.training.real_steps == 8 * 10 + 300


def test_resumed_rounds_write_the_same_bytes(
    make_vector_run, run_with_interruptions, read_files, tmp_path
):
    run = make_vector_run(MATCH, SPLIT, policy=FEW_UPDATES)

    def train(directory, checkpoint=None):
        directory.mkdir(exist_ok=True)
        arguments = (checkpoint,) if checkpoint else ()
        result = train_online(run.load_models(), run.trainer, SHORT, directory, *arguments)
        result.policy.save(directory / "policies" / "best.safetensors")
        return result.curve

    expected = train(tmp_path / "whole")
    assert run_with_interruptions(partial(train, tmp_path / "resumed"), save_count=1) == expected
    for name in ("policies", "rollouts"):
        assert read_files(tmp_path / "resumed" / name) == read_files(tmp_path / "whole" / name)


@pytest.mark.parametrize(
    ("hosting", "aggregator"),
    [("turns", "aligned"), ("together", "aligned"), ("alone", "sum"), ("apart", "vote")],
)
def test_rounds_update_the_models_that_each_hosting_mode_uses(
    make_vector_run, tmp_path, hosting, aggregator
):
    dream = FEW_UPDATES["dream"] | {"hosting": hosting}
    policy = FEW_UPDATES | {"dream": dream, "controller": {"aggregator": aggregator}}
    run = make_vector_run(MATCH, SPLIT, policy=policy, rule={"steps": 2}, coupling={"steps": 2})
    result = train_online(run.load_models(), run.trainer, SHORT, tmp_path)
    result.group.save(tmp_path)

    def has_changed(select):
        before, after = (get_weights(select(x)) for x in (run.load_group(), Group.load(tmp_path)))
        return not torch.equal(before, after)

    assert has_changed(lambda group: group.world_models[0].mdn_rnn)
    assert has_changed(lambda group: group.world_models[1].reward_model)
    assert has_changed(lambda group: group.world_models[0].translators[1]) == (hosting == "turns")
    assert has_changed(lambda group: group.coupling) == (hosting == "together")


def test_member_learns_from_its_own_view_alone(make_vector_run):
    run, weights = make_vector_run(MATCH, SPLIT, policy=FEW_UPDATES), []
    for hidden_scale in (1, 5):
        columns = run.rollouts.read_shard(0, ["vectors", *STEP_COLUMNS])
        columns["vectors"][:, 1:] *= hidden_scale
        models = run.load_models()
        torch.manual_seed(0)
        models.add_episodes(columns)
        models.update(2, 1.0, run.trainer.backend)
        weights.append([get_weights(member.memory) for member in models.group.members])
    assert list(map(torch.equal, *weights)) == [True, False]


@pytest.mark.parametrize(
    ("learner", "search"),
    [("gradient", {"steps": 1}), ("evolution", {"generations": 1, "population": 4, "sigma": 0.01})],
)
def test_other_learners_continue_from_the_previous_controller(make_vector_run, learner, search):
    run = make_vector_run(MATCH, policy=FEW_UPDATES | {"learner": learner, "search": search})
    first = run.trainer.train_round(run.load_group(), 0, None, 1.0)
    start = torch.full_like(first.controller, 50)
    second = run.trainer.train_round(run.load_group(), 0, first._replace(state=[start]), 1.0)
    assert (second.controller - start).abs().max() < 5
    assert second.update_count == 2


def test_rounds_explore_with_random_actions_for_other_learners(make_vector_run, tmp_path):
    search = {"steps": 1, "learning_rate": 1e-9}
    game = MATCH | {"arguments": {"actions": "Box"}}
    run = make_vector_run(game, policy=FEW_UPDATES | {"learner": "gradient", "search": search})
    train_online(run.load_models(), run.trainer, SHORT.replace(exploration=0.5), tmp_path)
    rollouts = EpisodeDataset.open(tmp_path / "rollouts", "rollouts")
    actions = rollouts.read_shards(range(3), ["actions"])["actions"]
    assert 0.25 < (abs(actions) > 1e-4).mean() < 0.75


def test_novelty_finds_a_goal_that_random_actions_miss(make_vector_run, tmp_path):
    game = {"environment": "MountainCar-v0", "action_repeat": 3}
    run = make_vector_run(
        game,
        collect={"rollouts": 8, "max_action_duration": 1},
        memory={"steps": 100},
        policy={"search": {"steps": 40}, "dream": {"horizon": 12}},
    )
    models = run.load_models()
    assert not models.has_reward_signal
    config = OnlineConfig(rounds=3, env_steps=2000, model_steps=30)
    train_online(models, run.trainer, config, tmp_path)
    assert models.data[0].terminated.sum() >= 2
