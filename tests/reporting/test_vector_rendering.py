"""The videos and the figures of tasks with vector observations."""

import sys
from contextlib import closing

import gymnasium
import numpy as np
import pytest
import torch
from matplotlib.figure import Figure

from codream.common.config import parse_config
from codream.envs.base import ParamsEnvConfig
from codream.reporting import agent_figures
from codream.reporting.policy_video import render_episode, render_latent
from codream.reporting.vector_figures import MAX_PANELS, plot_distributions, select_entries
from codream.reporting.vector_panel import BAR_COLOR, render_bars
from codream.reporting.video import CAPTION_HEIGHT, PANEL_GAP, PANEL_SIZE
from codream.world_model.bias import Bias
from codream.world_model.data.collection import record_episode
from codream.world_model.models.controller import ControllerConfig
from codream.world_model.models.mdn_rnn import MDNRNN, MDNRNNArchitecture
from codream.world_model.models.vision import VisionArchitecture, build_vision
from codream.world_model.policy import Member, Policy, TrainingMetadata, build_controller_spec

FAULTY_ENV_SOURCE = """
import os
import gymnasium
import numpy as np

class FaultyEnv(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    observation_space = gymnasium.spaces.Box(-1, 1, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, fault, render_mode=None):
        self.fault, self.render_mode, self.step_count = fault, render_mode, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.step_count += 1
        return np.zeros(2, np.float32), 0.0, False, False, {}

    def render(self):
        if self.fault == "exit":
            os._exit(1)
        if self.fault == "error" or self.step_count > 1:
            raise RuntimeError("no OpenGL context")
        return np.full((4, 4, 3), 200, np.uint8)

gymnasium.register("Faulty-v0", FaultyEnv, max_episode_steps=2)
"""


def build_policy(env_id, bias=None, **values):
    torch.manual_seed(0)
    config = parse_config(ParamsEnvConfig, {"environment": env_id, **values}, "params.yaml")
    vision = build_vision(VisionArchitecture(), config)
    memory = MDNRNN(MDNRNNArchitecture(hidden=4), vision.latent_dim, config.action_dim, True)
    members = [Member("main", bias or Bias(), vision, memory).requires_grad_(False)]
    spec = build_controller_spec(config, ControllerConfig(), members)
    training = TrainingMetadata(real_steps=0, rounds=0, learning_steps=0, updates=0)
    return Policy(members, spec, torch.zeros(spec.parameter_count), training)


@pytest.fixture
def faulty_env_id(tmp_path, monkeypatch):
    (tmp_path / "faulty_env.py").write_text(FAULTY_ENV_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield "faulty_env:Faulty-v0"
    del gymnasium.registry["Faulty-v0"], sys.modules["faulty_env"]


def test_episode_shows_rendered_environment_beside_bars():
    policy = build_policy("CartPole-v1")
    with closing(render_episode(policy, 0, with_reconstructions=True)) as frames:
        pixels = np.asarray(next(frames))[CAPTION_HEIGHT:]
    assert pixels.shape[1] == PANEL_SIZE * 3 // 2 + PANEL_GAP + PANEL_SIZE
    assert (pixels[:, : PANEL_SIZE * 3 // 2] == (202, 152, 101)).all(-1).any()  # the pole
    [vector] = policy.views[0]["vectors"]
    np.testing.assert_array_equal(pixels[:, -PANEL_SIZE:], render_bars("0123", vector, vector))


@pytest.mark.parametrize("fault", ["error", "exit"])
def test_episode_without_rendering_shows_bars_above_a_caption(faulty_env_id, fault):
    frames = list(render_episode(build_policy(faulty_env_id, arguments={"fault": fault}), 0))
    assert [frame.height for frame in frames] == [PANEL_SIZE + 2 * CAPTION_HEIGHT] * 2


def test_later_rendering_failure_keeps_frame_size(faulty_env_id):
    first, second = render_episode(build_policy(faulty_env_id, arguments={"fault": "late"}), 0)
    assert first.size == second.size
    assert (first.getpixel((9, 99)), second.getpixel((9, 99))) == ((200,) * 3, (0,) * 3)


@pytest.mark.parametrize("entry_count", [20, 1024])
def test_bar_length_follows_clipped_score(entry_count):
    def measure_extent(score):
        scores = np.eye(entry_count)[7] * score
        pixels = np.asarray(render_bars([""] * entry_count, scores, scores))
        [columns] = (pixels == BAR_COLOR).all(-1).any(0).nonzero()
        return (columns[[0, -1]] - PANEL_SIZE // 2).tolist()

    assert list(map(measure_extent, (1.5, -3, 50))) == [[0, 46], [-92, 0], [0, 92]]


def test_dreamt_latent_shows_observed_entries_in_original_units():
    policy = build_policy("Pendulum-v1", Bias(kind="features", indices=[2]))
    [member] = policy.members
    member.vision.normalizer.fit(torch.tensor([[0, 0, 10.0], [0, 0, 14.0]]))
    panel = render_latent(policy.env_config, member, torch.tensor([[9, 9, -1.0]]))
    assert panel == render_bars(["2"], np.array([10.0]), np.array([-1.0]))


def test_figure_entries_are_capped_and_prefer_varying_ones():
    vectors = np.eye(45)[[30, 40]]
    titles = select_entries(Bias(), build_policy("Blackjack-v1").env_config, vectors)
    assert list(titles) == [*range(MAX_PANELS - 2), 30, 40]
    assert titles[40] == "entry 40 (1)"


def test_histogram_counts_every_value_of_a_large_constant():
    figure, vectors = Figure(), np.full((5, 1), 3e30, np.float32)
    plot_distributions(figure, {0: "entry 0"}, vectors, vectors[0], np.ones(1))
    assert figure.axes[0].patches[0].get_data().values.sum() == 5


def test_dream_figure_plots_real_and_dreamt_entries_in_original_units(monkeypatch):
    policy, figures = build_policy("Pendulum-v1", Bias(kind="features", indices=[2])), []
    [member], config = policy.members, policy.env_config
    with config.make_simulator() as simulator:
        simulator.reset(0)
        columns = record_episode(config, simulator, policy.step, lambda count: count == 9)
    member.vision.normalizer.fit(torch.from_numpy(columns["vectors"]))
    monkeypatch.setattr(agent_figures, "save_figure", lambda figure, path: figures.append(figure))
    arguments = "main", columns, member.bias, config, member.vision
    agent_figures.draw_dream(*arguments, member.memory, 1.0, None)
    agent_figures.draw_reconstructions(*arguments, None)
    assert [[axes.get_title() for axes in figure.axes] for figure in figures] == [["entry 2"]] * 2
    real, *dreams, _ = (line.get_ydata() for line in figures[0].axes[0].lines)
    np.testing.assert_array_equal(real, columns["vectors"][:, 2])
    for dream in dreams:
        np.testing.assert_allclose(dream[:5], real[:5], atol=1e-5)
    assert len({dream[-1] for dream in (real, *dreams)}) == 5
