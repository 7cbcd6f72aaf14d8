import pytest

from codream.world_model.evaluation.diagnostics import (
    compute_diagnostics,
    record_validation_episodes,
)


@pytest.mark.parametrize(("model_steps", "is_trained"), [(200, True), (1, False)])
def test_diagnostics_tell_a_trained_model_from_an_untrained_one(
    make_vector_run, model_steps, is_trained
):
    run = make_vector_run(
        {"environment": "tests.world_model.vector_envs:Match-v0"},
        collect={"rollouts": 80},
        memory={"steps": model_steps},
        policy={"search": {"steps": 1, "learning_rate": 1e-30}, "dream": {"horizon": 1}},
    )
    group = run.load_group()
    policy, _ = run.trainer.train(group)
    columns = record_validation_episodes(policy)
    errors, returns = compute_diagnostics(policy, group, run.trainer.dream_config, columns)
    rewards, reward_errors = columns["rewards"][~columns["first"]], errors["member_0"]["reward"]
    assert reward_errors["trivial"] == pytest.approx(rewards.var())
    assert (reward_errors["error"] < 0.2 * reward_errors["trivial"]) == is_trained
    assert errors["member_0"]["termination"]["trivial"] == pytest.approx(0.1 * 0.9)
    assert returns["real"] == pytest.approx(rewards.mean())
    if is_trained:
        assert returns["dream"] == pytest.approx(returns["real"], abs=0.1)
