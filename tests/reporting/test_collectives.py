from dataclasses import replace

import pytest
from PIL import Image

from codream.envs.frames import Window
from codream.reporting.claims import evaluate_collectives
from codream.reporting.collectives import Collective, draw_cross_play, format_collective_tables
from codream.world_model.bias import Bias


def make_occlusion(left, width):
    return Bias(kind="occlusion", window=Window(left=left, top=0, width=width, height=64))


@pytest.fixture
def pair(make_scores):
    def make_runs(mean):
        return [make_scores([mean - 50, mean + 50], weights=1234)] * 3

    biases = [make_occlusion(0, 32), make_occlusion(32, 32)]
    alone = {"left": make_runs(600), "right": make_runs(500)}
    return Collective(biases, "turns", True, make_runs(700), alone)


def test_gain_is_relative_to_the_best_member(pair):
    assert pair.member_scores == [500, 600]
    assert (pair.gain.mean, pair.gain.margin, pair.seed_count) == (100, 0, 3)


def test_only_the_first_row_that_follows_the_paper_cites_its_scores(pair):
    rows = {"other": replace(pair, follows_paper=False), "paper": pair, "ablation": pair}
    *_, table = format_collective_tables(rows)
    assert [row for row in table.splitlines() if "(" in row] == [
        "| paper | Occ. | 2 | 0.0% | 100.0% | 3 | 500 | 550 (618) | 600 (622) | 700 ± 635 (751) "
        "| +100 ± 0 | 1,234 |"
    ]


def test_claim_depends_on_hosting_and_nested_windows(pair):
    rows = {
        "complementary": pair,
        "nested": replace(pair, biases=[make_occlusion(0, 32), make_occlusion(0, 48)]),
        "joint": replace(pair, hosting="alone"),
    }
    assert {result.case: result.outcome for result in evaluate_collectives("car", rows)} == {
        "complementary": "supported",
        "nested": "contradicted",
        "joint": "contradicted",
    }


def test_cross_play_panels_wrap_after_three(tmp_path):
    rewards = {"left": [1, 2], "right": [2, 1], "collective": [2, 2]}
    draw_cross_play(dict.fromkeys(["a", "b", "c", r"$\oops$"], rewards), tmp_path / "figure.png")
    with Image.open(tmp_path / "figure.png") as image:
        assert image.size == pytest.approx((3 * 460, 2 * 340), abs=1)
