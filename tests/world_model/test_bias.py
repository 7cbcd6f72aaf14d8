import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codream.envs.car_racing.config import CarRacingConfig
from codream.world_model.bias import Bias, compute_coverage, compute_overlap

LAYOUT = CarRacingConfig(dashboard=True).layout
FRAMES = np.random.default_rng(0).integers(1, 256, (2, 64, 64, 3), dtype=np.uint8)


def make_bias(kind, left, top, width, height):
    return Bias(kind=kind, window={"left": left, "top": top, "width": width, "height": height})


def make_magnification(left):
    return make_bias("magnification", left, 24, 32, 32)


HALVES = [make_bias("occlusion", left, 0, 32, 64) for left in (0, 32)]


@given(st.integers(0, 63), st.integers(0, 63), st.data())
def test_occlusion_shows_only_window_body_and_dashboard(left, top, data):
    width, height = data.draw(st.integers(1, 64 - left)), data.draw(st.integers(1, 64 - top))
    mask = np.zeros((64, 64, 1), bool)
    mask[top : top + height, left : left + width] = mask[43:53, 29:35] = mask[56:] = True
    views = make_bias("occlusion", left, top, width, height).view(FRAMES, LAYOUT)
    np.testing.assert_array_equal(views, FRAMES * mask)


def test_magnification_fills_scene_with_window():
    frames = FRAMES.copy()
    frames[:, 24:56, 8:24], frames[:, 24:56, 24:40] = 50, 200
    views = make_magnification(8).view(frames, LAYOUT)
    assert (views[:, :56, :31] == 50).all()
    assert (views[:, :56, 33:] == 200).all()
    np.testing.assert_array_equal(views[:, 56:], frames[:, 56:])


def test_identity_bias_leaves_frames_unchanged():
    np.testing.assert_array_equal(Bias(kind="none").view(FRAMES, LAYOUT), FRAMES)


@pytest.mark.parametrize(
    ("biases", "overlap", "coverage"),
    [
        (HALVES, 0, 1),
        ([make_magnification(left) for left in (8, 24)], 0.125, 0.375),
        ([make_magnification(left) for left in (8, 16, 24)], 0.1875, 0.375),
        ([HALVES[0], make_bias("occlusion", 0, 0, 40, 64)], 1, 0.625),
        ([make_magnification(16), make_bias("magnification", 12, 16, 40, 40)], 1, 0.390625),
        (HALVES[:1], 0, 0.5),
    ],
)
def test_overlap_and_coverage_match_paper_table_2(biases, overlap, coverage):
    assert (compute_overlap(biases), compute_coverage(biases)) == (overlap, coverage)


@given(st.integers(0, 5), st.integers(1, 5), st.lists(st.integers(1, 20), min_size=1, max_size=4))
def test_source_rows_match_simulated_delay_queue(delay, every, episode_lengths):
    expected = []
    for length in episode_lengths:
        start = visible_row = len(expected)
        rows_by_arrival_step = {}
        for step in range(length):
            if step % every == 0:
                rows_by_arrival_step[step + delay] = start + step
            visible_row = rows_by_arrival_step.get(step, visible_row)
            expected.append(visible_row)
    is_first = np.concatenate([np.arange(length) == 0 for length in episode_lengths])
    assert Bias(delay=delay, every=every).get_source_rows(is_first).tolist() == expected


def test_only_magnification_can_hide_body():
    assert make_magnification(0).hides_body(LAYOUT)
    assert not make_magnification(8).hides_body(LAYOUT)
    assert not make_bias("occlusion", 0, 0, 4, 4).hides_body(LAYOUT)
