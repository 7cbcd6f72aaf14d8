import pytest

from codream.envs.car_racing.config import CarRacingConfig
from codream.world_model.models.controller import ControllerConfig, ControllerSpec


@pytest.mark.parametrize(
    ("aggregator", "input_dim"), [("sum", 288), ("mean", 288), ("aligned", 3 * 288)]
)
def test_parameter_count_of_linear_controller(aggregator, input_dim):
    config = ControllerConfig(reads="zh", aggregator=aggregator, hidden=[])
    spec = ControllerSpec.from_sizes(
        CarRacingConfig(controls=2), config, member_count=3, latent_dim=32, hidden_dim=256
    )
    assert spec.parameter_count == 2 * (input_dim + 1)
