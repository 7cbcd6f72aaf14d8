from statistics import fmean

import pytest

from codream.world_model.evaluation.scores import evaluate_seeds


def compute_score(policy):
    return fmean(evaluate_seeds(policy, range(5000, 5010)).values())


@pytest.mark.parametrize(
    ("actions", "scale", "length"),
    [("Discrete", 1e-6, 10), ("Box", 1e6, 10), ("MultiBinary", 1, 1), ("MultiDiscrete", 1, 10)],
)
def test_learns_a_reward_that_depends_on_an_unobserved_action(
    make_vector_run, actions, scale, length
):
    arguments = {"actions": actions, "scale": scale, "length": length}
    run = make_vector_run(
        {"environment": "tests.world_model.vector_envs:Match-v0", "arguments": arguments},
        collect={"rollouts": 3000 // length},
        memory={"steps": 150},
        policy={"search": {"steps": 60}},
    )
    policy, _ = run.trainer.train(run.load_group())
    assert compute_score(policy) >= 0.95 * scale * length


def test_critic_sees_a_terminal_reward_beyond_the_horizon(make_vector_run):
    run = make_vector_run(
        {"environment": "tests.world_model.vector_envs:Corridor-v0"},
        collect={"rollouts": 1200},
        memory={"steps": 300, "batch": 64},
        policy={"search": {"steps": 300, "entropy_weight": 0.3}, "dream": {"horizon": 2}},
    )
    policy, _ = run.trainer.train(run.load_group())
    assert compute_score(policy) == 10
