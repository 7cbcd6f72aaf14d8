import numpy as np
import pytest

from codream.common.errors import CodreamError
from codream.envs.predator_prey import physics
from codream.envs.predator_prey.config import PredatorPreyConfig

CONFIG = PredatorPreyConfig()


def test_config_matches_physics_constants():
    assert CONFIG.action_counts == [len(physics.ACTIONS)] * 5
    assert CONFIG.render_fps == round(1 / (physics.SUBSTEPS * physics.SUBSTEP_SECONDS))


def test_collisions_are_reported_only_with_toxins():
    assert CONFIG.reported_statistics == ("collisions",)
    assert CONFIG.replace(toxins=0).reported_statistics == ()


def test_encode_and_decode_sort_agents_by_index():
    observations = {f"predator_{index}": np.full(98, index) for index in (255, 10, 2)}
    rows, indices = CONFIG.encode_observations(observations, "act")
    assert indices == (2, 10, 255)
    assert (rows.dtype, rows[:, 0].tolist()) == (np.float32, [2, 10, 255])
    actions = CONFIG.decode_actions(np.arange(3), observations)
    assert actions == {"predator_2": 0, "predator_10": 1, "predator_255": 2}


@pytest.mark.parametrize(
    ("observations", "message"),
    [
        ({"predator_256": np.zeros(98)}, "predator_0 to predator_255, not 'predator_256'"),
        ({"predator_0": np.zeros(99)}, r"shape \(99,\); expected \(98,\) with split_senses=False"),
        ({"predator_0": np.full(98, np.nan)}, "act: the observation of predator_0 holds nan"),
    ],
)
def test_encode_observations_rejects_invalid_input(observations, message):
    with pytest.raises(CodreamError, match=message):
        CONFIG.encode_observations(observations, "act")
