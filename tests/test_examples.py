"""The example plugins, used through the library."""

import importlib
import json
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from PIL import Image
from torch.nn.functional import scaled_dot_product_attention

from codream.common import registry
from codream.common.bounded_yaml import parse_yaml
from codream.common.config import parse_config
from codream.common.device import Backend
from codream.common.errors import CodreamError
from codream.envs.base import ParamsEnvConfig
from codream.envs.frames import FrameLayout
from codream.envs.generic.exploration import GymnasiumExploration
from codream.envs.predator_prey.config import PredatorPreyConfig
from codream.marl.a3c import A3CConfig, train_a3c
from codream.marl.actor_critic import NetworkConfig
from codream.marl.messages import MessageBatch
from codream.marl.policy import TeamPolicy
from codream.storage.checkpoints import NO_CHECKPOINT
from codream.storage.episodes import EpisodeDataset
from codream.world_model.bias import Bias
from codream.world_model.data.collection import collect_rollouts
from codream.world_model.data.encoding import encode_rollouts
from codream.world_model.data.gathering import GatherConfig, gather_members
from codream.world_model.dream.config import DreamConfig
from codream.world_model.dream.group import Group
from codream.world_model.models.controller import ControllerConfig
from codream.world_model.policy import Policy, TrainingMetadata
from codream.world_model.training.group import train_group_models
from codream.world_model.training.mdn_rnn import MDNRNNConfig, train_mdn_rnn
from codream.world_model.training.reward import RewardConfig, train_reward_model
from codream.world_model.training.translator import TranslatorConfig
from codream.world_model.training.vae import VAEConfig, train_vae

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
MODULE_NAMES = sorted(path.stem for path in EXAMPLES.glob("*.py"))
BACKEND = Backend()
# Imports each plugin in turn, and prints what happens when the policy is used before and after.
FRESH_PROCESS_SCRIPT = """
import importlib, json, sys
import numpy as np
import codream
from codream.common.errors import CodreamError

def use_policy(path):
    policy = codream.load_policy(path)
    if path.endswith("team.safetensors"):
        return [policy.act({"predator_0": np.ones(98), "predator_1": np.zeros(98)})]
    actions = []
    with policy.env_config.make_simulator() as simulator:
        simulator.reset(0)
        for _ in range(7):
            actions.append(int(policy.act(simulator.observe())))
            simulator.step(actions[-1])
    return actions

outcomes = []
for name in [None, *sys.argv[2:]]:
    if name:
        importlib.import_module(name)
    try:
        outcomes.append(use_policy(sys.argv[1]))
    except CodreamError as error:
        outcomes.append(str(error))
print(json.dumps(outcomes))
"""


@pytest.fixture(scope="module", autouse=True)
def _import_examples():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES)
        patch.setenv("CODREAM_WORKERS", "1")
        components = {kind: dict(names) for kind, names in registry._components.items()}
        patch.setattr(registry, "_components", components)
        patch.setattr(registry, "_imported_plugins", [])
        registry.import_plugins(MODULE_NAMES)
        yield
    del gymnasium.registry["Catch-v0"]
    for name in MODULE_NAMES:
        del sys.modules[name]


@pytest.fixture(scope="module")
def trained_pair(tmp_path_factory):
    """A group of two agents for Catch with the MLP encoder, one of which has the bias."""
    directory = tmp_path_factory.mktemp("pair")
    env_config = parse_config(ParamsEnvConfig, {"environment": "Catch-v0", "pixels": True}, "test")
    collect_rollouts(env_config, GymnasiumExploration(rollouts=40), directory / "rollouts")
    rollouts, vae_curves = EpisodeDataset.open(directory / "rollouts", "rollouts"), []
    vae_config = VAEConfig(network="mlp", widths=[16], latent=4, steps=40, batch=16)
    agent_directories = {kind: directory / kind for kind in ("none", "pixelate")}
    for seed, (kind, path) in enumerate(agent_directories.items()):
        bias, vae_path = Bias(kind=kind), path / "vision.safetensors"
        vae, curve = train_vae(rollouts, bias, env_config, vae_config, seed, BACKEND)
        vae.save(vae_path)
        vae_curves.append(curve)
        encode_rollouts(rollouts, vae_path, bias, seed, path / "latents", BACKEND.device)
        latents = EpisodeDataset.open(path / "latents", "latents")
        mdn_rnn_config = MDNRNNConfig(hidden=8, head=[], window=4, steps=10)
        train_mdn_rnn(latents, mdn_rnn_config, seed, BACKEND)[0].save(path / "memory.safetensors")
        reward_model, _ = train_reward_model(latents, RewardConfig(steps=20), seed, BACKEND)
        reward_model.save(path / "rule.safetensors")
    gather_members(agent_directories, GatherConfig(co_observed=100), directory / "members")
    translator_config = TranslatorConfig(widths=[8], steps=10)
    train_group_models(
        directory / "members", translator_config, None, directory / "translators", BACKEND
    )
    group = Group.load(directory)
    dream_config = DreamConfig(hosting="turns", rollouts=8, horizon=4)
    dream = group.make_dream(ControllerConfig(aggregator="min_max"), dream_config)
    return SimpleNamespace(group=group, dream=dream, vae_curves=vae_curves)


@pytest.fixture
def use_in_fresh_process(run_command):
    def run(path, *plugins):
        command = sys.executable, "-c", FRESH_PROCESS_SCRIPT, str(path), *plugins
        return json.loads(run_command(path.parent, *command, PYTHONPATH=str(EXAMPLES)).stdout)

    return run


def make_learner(**settings):
    learner_class = registry.get_component("learner", "cross_entropy")
    return learner_class(parse_config(learner_class.config_class, settings, "params.yaml"))


def assert_names_missing_component(message, key, name):
    [line] = message.splitlines()
    assert f"{key}: should be one of" in line
    assert line.endswith(f"or a name that a plugin registers, not {name!r}")


@pytest.mark.parametrize("name", MODULE_NAMES)
def test_docstring_lists_module_as_plugin(name):
    _, params_text = importlib.import_module(name).__doc__.split("params.yaml:\n")
    assert parse_yaml(textwrap.dedent(params_text))["plugins"] == [name]


def test_catch_passes_gymnasium_checker():
    check_env(gymnasium.make("Catch-v0").unwrapped)


@pytest.mark.parametrize(("direction", "expected_reward"), [(1, 1), (-1, -1)])
def test_catch_rewards_only_paddle_under_ball(direction, expected_reward):
    env = gymnasium.make("Catch-v0")
    for seed in range(20):
        (_, ball_column, paddle_column), _ = env.reset(seed=seed)
        outcomes = []
        for _ in range(7):
            toward_ball = int(np.sign(ball_column - paddle_column))
            move = toward_ball if direction == 1 else -toward_ball or 1
            (_, _, paddle_column), reward, terminated, _, _ = env.step(1 + move)
            outcomes.append((reward, terminated))
        assert outcomes == [(0, False)] * 6 + [(expected_reward, True)]


def test_catch_renders_ball_and_paddle():
    env = gymnasium.make("Catch-v0", render_mode="rgb_array")
    env.reset(seed=0)
    left = 8 * int(env.step(0)[0][1])
    expected = np.zeros((64, 64, 3), np.uint8)
    expected[8:16, left : left + 8], expected[56:, 24:32] = 255, (0, 160, 255)
    np.testing.assert_array_equal(env.render(), expected, strict=True)


def test_pixelate_matches_pillow_and_keeps_dashboard():
    frames = np.random.default_rng(0).integers(256, size=(2, 64, 64, 3), dtype=np.uint8)
    views = Bias(kind="pixelate").view(frames, FrameLayout(body=None, scene_rows=56))
    for frame, view in zip(frames, views, strict=True):
        expected = Image.fromarray(frame).reduce(4).resize((64, 64), Image.Resampling.NEAREST)
        np.testing.assert_allclose(view[:56].astype(int), np.array(expected)[:56], atol=1)
        np.testing.assert_array_equal(view[56:], frame[56:])


def test_min_max_concatenates_extremes_over_members():
    features = torch.tensor([[[1.0, 5.0]], [[3.0, -2.0]], [[2.0, 0.0]]])
    combined = registry.get_component("aggregator", "min_max")().combine(features)
    assert combined.tolist() == [[1, -2, 3, 5]]


def test_min_max_doubles_controller_inputs(trained_pair):
    assert trained_pair.dream.spec.layer_shapes == ((3, 2 * (4 + 8) + 1),)


def test_mlp_encoder_has_one_hidden_layer_per_width():
    networks = registry.get_component("encoder", "mlp")().build([7, 5], latent_dim=2)
    shapes = [[x.shape for x in network.parameters() if x.ndim == 2] for network in networks]
    assert shapes == [[(7, 3072), (5, 7), (4, 5)], [(5, 2), (7, 5), (3072, 7)]]


def test_mlp_encoder_training_reduces_validation_loss(trained_pair):
    for curve in trained_pair.vae_curves:
        assert curve[-1]["held_out"] < 0.8 * curve[0]["held_out"]


def test_cross_entropy_finds_maximum_of_quadratic():
    optimum = torch.tensor([0.5, -0.3, 0.1])
    dream = SimpleNamespace(
        spec=SimpleNamespace(parameter_count=3),
        compute_returns=lambda controllers, seed: -(controllers - optimum).square().sum(1),
    )
    history = make_learner().train(dream, 0, BACKEND, NO_CHECKPOINT)
    torch.testing.assert_close(history.controller, optimum, rtol=0, atol=0.02)


def test_cross_entropy_increases_dream_return(trained_pair):
    dream = trained_pair.dream
    controller = make_learner(iterations=10).train(dream, 0, BACKEND, NO_CHECKPOINT).controller
    controllers = torch.cat([controller[None], torch.randn(16, len(controller)) / 2])
    returns = torch.stack([dream.compute_returns(controllers, seed) for seed in range(8)]).mean(0)
    assert returns[0] > returns[1:].mean()


def test_cross_entropy_resumes_with_same_result(trained_pair, run_with_interruptions):
    def train(checkpoint):
        return make_learner(iterations=5).train(trained_pair.dream, 0, BACKEND, checkpoint)

    expected, resumed = train(NO_CHECKPOINT), run_with_interruptions(train, 2)
    assert resumed.curve == expected.curve
    assert torch.equal(resumed.controller, expected.controller)


def test_cross_entropy_config_rejects_too_many_elites():
    with pytest.raises(CodreamError, match=r"elite_count \(4\) must not exceed population \(3\)"):
        make_learner(population=3)


def test_dot_product_matches_torch_attention():
    torch.manual_seed(0)
    config, agents = NetworkConfig(method="dot_product", hidden=6, message=4), (0, 1, 2)
    module, hidden = config.communication_class(1, config), torch.randn(3, 5, 6)
    sent = module.create_messages(hidden, agents)
    [actual] = module.integrate(hidden, MessageBatch.broadcast(sent, agents))
    queries, keys = module.query_layer(hidden, agents).transpose(0, 1), sent.transpose(0, 1)
    expected = scaled_dot_product_attention(queries, keys, keys, ~torch.eye(3, dtype=torch.bool))
    torch.testing.assert_close(actual, expected.transpose(0, 1))


def test_saved_policy_needs_its_plugins_except_learner(
    tmp_path, trained_pair, use_in_fresh_process
):
    dream, path = trained_pair.dream, tmp_path / "policy.safetensors"
    controller = make_learner(iterations=2).train(dream, 0, BACKEND, NO_CHECKPOINT).controller
    metadata = TrainingMetadata(real_steps=280, rounds=0, learning_steps=0, updates=2)
    policy = Policy(trained_pair.group.members, dream.spec, controller, metadata)
    policy.save(path)
    env, expected_actions = gymnasium.make("Catch-v0", render_mode="rgb_array"), []
    env.reset(seed=0)
    for _ in range(7):
        expected_actions.append(policy.act(env.render()))
        env.step(expected_actions[-1])

    plugins = "min_max_aggregator", "pixelate_bias", "mlp_encoder", "catch_env"
    *errors, actions = use_in_fresh_process(path, *plugins)
    assert_names_missing_component(errors[0], "controller.aggregator", "min_max")
    assert_names_missing_component(errors[1], "members.1.bias.kind", "pixelate")
    assert_names_missing_component(errors[2], "vision.architecture.network", "mlp")
    assert errors[3].startswith("gymnasium cannot make Catch-v0")
    assert actions == expected_actions


def test_dot_product_team_trains_and_needs_its_plugin(tmp_path, use_in_fresh_process):
    env_config, path = PredatorPreyConfig(predators=3), tmp_path / "team.safetensors"
    config = A3CConfig(epochs=2, epoch_steps=200, arenas=10, first_predators=3)
    result = train_a3c(env_config, NetworkConfig(method="dot_product"), config, seed=0)
    early, final = result.early_network.communication, result.network.communication
    assert not torch.equal(early.query_layer.weight, final.query_layer.weight)
    assert not torch.equal(early.message_layer.weight, final.message_layer.weight)
    policy = TeamPolicy(result.network, env_config, result.env_step_count)
    policy.save(path)

    error, actions = use_in_fresh_process(path, "dot_product_communication")
    assert_names_missing_component(error, "network.method", "dot_product")
    assert actions == [policy.act({"predator_0": np.ones(98), "predator_1": np.zeros(98)})]
