from dataclasses import replace

import pytest
import torch

from codream.common.device import Backend
from codream.common.registry import get_component
from codream.storage.checkpoints import NO_CHECKPOINT
from codream.world_model.learners.ensemble import train_controller


@pytest.fixture(params=["evolution", "gradient", "actor_critic"])
def learner(request, car_task):
    learner_class = get_component("learner", request.param)
    values = car_task.learner_sections.get(request.param, {"steps": 3})
    return learner_class(learner_class.config_class(**values))


def test_train_ensemble_matches_individual_training(make_dream, car_task, learner):
    dream = make_dream(car_task, 2, "vote", (4,), hosting="apart", rollouts=3)
    individual = make_dream(car_task, 1, "vote", (4,), hosting="turns", rollouts=3)
    first, second = (
        learner.train(replace(individual, members=[member]), 7, Backend())
        for member in dream.members
    )
    assert not torch.equal(first.controller, second.controller)
    history = train_controller(learner, dream, 7, Backend(), NO_CHECKPOINT)
    expected = {x: torch.cat([first.snapshots[x], second.snapshots[x]]) for x in first.snapshots}
    torch.testing.assert_close(history.snapshots, expected, rtol=0, atol=0)
    for row, first_row, second_row in zip(history.curve, first.curve, second.curve, strict=True):
        assert row == pytest.approx({key: (first_row[key] + second_row[key]) / 2 for key in row})


@pytest.mark.parametrize(("hosting", "is_ensemble"), [("apart", True), ("turns", False)])
def test_train_controller_trains_ensemble_only_for_apart_hosting(
    make_dream, car_task, learner, hosting, is_ensemble
):
    dream = make_dream(car_task, 2, "vote", hosting=hosting)
    collective = learner.train(dream, 0, Backend(), NO_CHECKPOINT)
    history = train_controller(learner, dream, 0, Backend())
    assert torch.equal(history.controller, collective.controller) != is_ensemble
