import numpy as np
import pytest
from PIL import Image
from scipy import stats

from codream.envs.frames import Window
from codream.envs.take_cover.config import TakeCoverConfig
from codream.reporting.delusions import (
    DelusionResult,
    compute_explained_variance,
    draw_delusions,
    format_delusion_tables,
)
from codream.world_model.bias import Bias
from codream.world_model.evaluation.delusion import find_occluded

LEFT, RIGHT = (
    Bias(kind="occlusion", window=Window(left=left, top=0, width=32, height=64)) for left in (0, 32)
)
RESULTS = {
    "a0": DelusionResult("a", 900, 300, 0.9, {"read": 0.7}),
    "a1": DelusionResult("a", 900, 310, 0.5, {"read": 0.7}),
    "b0": DelusionResult("b", 900, 300, 0.1, {"read": 0.1}, blind_fraction=0.25),
    "b1": DelusionResult("b", 900, 900, 0.9, {"read": 0.1}),
    "c0": DelusionResult("c", 900, 600, 0.6, {"read": 0.4}),
    "c1": DelusionResult("c", 900, 601, 1.0, {"read": 0.4}),
}


@pytest.mark.parametrize(
    ("biases", "expected"), [([RIGHT], [16, 170]), ([LEFT], [500, 752]), ([LEFT, RIGHT], [])]
)
def test_occluded_region_is_by_the_wall_that_the_window_faces(biases, expected):
    positions = np.array([16, 170, 384, 500, 752])  # from the right wall to the left one
    assert positions[find_occluded(TakeCoverConfig(), positions, biases)].tolist() == expected


def test_explained_variance_matches_scipy_anova():
    groups = [[1, 2], [4, 6], [9, 8], [3, 3]]
    f_ratio = stats.f_oneway(*groups).statistic
    assert compute_explained_variance(groups) == pytest.approx((f_ratio - 1) / (f_ratio + 4 / 3))
    assert compute_explained_variance([[1], [2]]) is None


def test_delusion_requires_both_occlusion_and_overestimation():
    assert [name for name, result in RESULTS.items() if result.is_deluded] == ["a0", "a1", "c0"]


def test_tables_have_counts_rows_and_correlation():
    page = "\n".join(format_delusion_tables(RESULTS))
    assert (
        "**Delusion is observed:** 3 of 6 policies are deluded. Of 3 world models, 1 delude all"
        in page
    )
    assert "their controllers, 1 some and 1 none." in page
    assert "| b0 | 900 | 300 | 10% | 25% | no | +10% |" in page
    assert f"r = {stats.pearsonr([0.7, 0.1, 0.4], [595, 300, 299.5]).statistic:.2f}." in page


def test_tables_say_when_no_policy_is_deluded():
    page = "\n".join(format_delusion_tables({name: RESULTS[name] for name in ("b0", "b1")}))
    assert "**Delusion is not observed in this setup:** 0 of 2" in page


def test_figure_is_drawn_when_a_policy_has_no_missed_terminations(tmp_path):
    draw_delusions(RESULTS | {"d0": DelusionResult("d", 1, 1, 0, {})}, tmp_path / "scores.png")
    with Image.open(tmp_path / "scores.png") as image:
        assert image.size == (1300, 650)
