"""Each model of the `paper` profile has the published size, and takes a training step."""

from itertools import repeat

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

from codream.common.device import Backend
from codream.config.profile import write_params
from codream.config.validation import load_project
from codream.marl.a3c import train_a3c
from codream.storage.checkpoints import NO_CHECKPOINT
from codream.world_model.dream.algorithm import SharedDream
from codream.world_model.dream.env import AgentWorldModel, InitialStates
from codream.world_model.learners.cma_es import CMAESConfig, CMAESLearner
from codream.world_model.models.controller import ControllerSpec
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.models.reward import RewardModel
from codream.world_model.models.translator import Translator
from codream.world_model.models.vae import VAE
from codream.world_model.training.loop import MSELoss, train_model
from codream.world_model.training.mdn_rnn import MDNRNNLoss
from codream.world_model.training.vae import VAELoss

BACKEND = Backend("fp32")


@pytest.fixture(scope="module")
def paper_project(root, tmp_path_factory):
    path = tmp_path_factory.mktemp("paper") / "params.yaml"
    write_params(root / "params.yaml", "paper", path)
    return load_project(path)


def train_one_step(loss, config, *batch):
    """Assert that one update changes the parameters, and return their number."""
    initial_parameters = parameters_to_vector(loss.model.parameters())
    model, _ = train_model(loss, repeat(lambda: batch), [batch], config.replace(steps=1), BACKEND)
    assert not torch.equal(parameters_to_vector(model.parameters()), initial_parameters)
    return len(initial_parameters)


# The counts are those in "World Models".
@pytest.mark.parametrize(("task", "parameter_count"), [("car", 4_348_547), ("doom", 4_446_915)])
def test_vae_has_published_size(paper_project, task, parameter_count):
    config, views = paper_project.tasks[task].vision, torch.randint(256, (2, 64, 64, 3)).byte()
    vae = VAE(config)
    assert train_one_step(VAELoss(vae, config, scene_rows=64), config, views) == parameter_count
    assert vae.decode(vae.encode(views)[0]).shape == views.shape


def test_mdn_rnn_has_published_size(paper_project):
    config, flags = paper_project.tasks["car"].memory, torch.zeros(5, 2, dtype=torch.bool)
    loss = MDNRNNLoss(MDNRNN(config, 32, 3, predicts_termination=False), config)
    batch = torch.randn(5, 2, 32), torch.rand(5, 2, 3), flags, flags, flags.float()
    # Each gate has two more weights than published: PyTorch's second bias, and one for `is_first`.
    assert train_one_step(loss, config, *batch) == 422_368 + 2 * 4 * 256


def test_reward_model_has_published_size(paper_project):
    config = paper_project.tasks["car"].rule
    loss, batch = MSELoss(RewardModel(config, 32)), (torch.randn(4, 11, 32), torch.ones(4))
    expected = 256 * (32 + 256 + 2) + 256 * (256 + 256 + 2) + 257
    assert train_one_step(loss, config, *batch) == expected


def test_translator_has_published_size(paper_project):
    config, latents = paper_project.tasks["car"].translator, torch.randn(4, 11, 32)
    expected = 33 * 1024 + 1025 * 512 + 513 * 256 + 257 * 128 + 129 * 32
    assert train_one_step(MSELoss(Translator(config, 32)), config, latents, latents) == expected


def test_pair_controller_has_published_size(paper_project, monkeypatch):
    monkeypatch.setenv("CODREAM_WORKERS", "1")
    task = paper_project.tasks["car"]
    members = [
        AgentWorldModel(
            MDNRNN(task.memory, 32, 3, predicts_termination=False),
            RewardModel(task.rule, 32).eval(),
            InitialStates(torch.randn(3, 1, 32), torch.zeros(3, 0, 3)),
            {guest: Translator(task.translator, 32).eval()},
        )
        for guest in (1, 0)
    ]
    sizes = len(members), task.vision.latent, task.memory.hidden
    spec = ControllerSpec.from_sizes(task.game, task.controller, *sizes)
    dream = SharedDream(members, None, spec, task.dream.replace(horizon=2))
    learner = CMAESLearner(CMAESConfig(**task.learner_sections["evolution"] | {"generations": 1}))
    controller = learner.train(dream, 0, BACKEND, NO_CHECKPOINT).controller
    assert controller.count_nonzero() == len(controller) == 867
    assert task.game.to_env_action(np.array([-1.0, 0, 1])).tolist() == [-1, 0.5, 1]


def test_team_network_has_published_size(paper_project):
    env_config, network_config, a3c = paper_project.resolve_team("team_armi")
    a3c = a3c.replace(workers=1, epochs=1, epoch_steps=32)
    result = train_a3c(env_config, network_config, a3c, seed=0)
    assert result.env_step_count == 32
    assert result.network.communication.message_layer.weight.shape == (5, 255, 50)
