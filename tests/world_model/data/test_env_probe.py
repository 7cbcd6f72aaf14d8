import pytest

from codream.config.task import Task
from codream.world_model.data.env_probe import probe_environment

MODULE = "tests.world_model.vector_envs"


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        ({"environment": "LunarLander-v3"}, 3),
        ({"environment": "LunarLander-v3", "pixels": True}, 3),
        ({"environment": "LunarLanderContinuous-v3"}, 1),
        ({"environment": "CartPole-v1"}, 1),
        ({"environment": f"{MODULE}:Match-v0", "step_limit": 1000}, 1),
        ({"environment": f"{MODULE}:Corridor-v0", "step_limit": 1000}, 1),
    ],
)
def test_action_repeat(game, expected):
    assert probe_environment(Task(game=game).game).action_repeat == expected


@pytest.mark.parametrize(("env_id", "expected"), [("CarRacing-v3", True), ("ALE/Pong-v5", False)])
def test_moving_background(env_id, expected):
    env_config = Task(game={"environment": env_id}).game
    assert probe_environment(env_config).has_moving_background is expected
