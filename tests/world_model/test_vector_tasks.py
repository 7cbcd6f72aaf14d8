"""Vector and Dict observations, from rollouts through V and the biases to a saved policy."""

import gymnasium
import h5py
import numpy as np
import pytest
import torch
from gymnasium import spaces

import codream
from codream.common.config import parse_config
from codream.common.device import Backend
from codream.common.errors import CodreamError
from codream.config.validation import load_project
from codream.envs.base import ParamsEnvConfig
from codream.envs.generic.exploration import GymnasiumExploration
from codream.storage.episodes import STEP_COLUMNS, EpisodeDataset
from codream.world_model.bias import Bias, ViewTransform, compute_coverage, compute_overlap
from codream.world_model.data.collection import collect_rollouts, record_episode
from codream.world_model.data.encoding import encode_columns, encode_rollouts
from codream.world_model.data.recording_import import import_recording
from codream.world_model.models.controller import ControllerConfig
from codream.world_model.models.mdn_rnn import MDNRNN, MDNRNNArchitecture
from codream.world_model.models.vision import build_vision, compute_latent_dim, load_vision
from codream.world_model.policy import Member, Policy, TrainingMetadata, build_controller_spec
from codream.world_model.training.vae import VAEConfig
from codream.world_model.training.vision import train_vision

VISION_CONFIG = VAEConfig(latent=3, widths=(4, 4, 8), steps=2, batch=4, vector_noise=0.05)


class SensorEnv(gymnasium.Env):
    """Its vector is `state.0` at the indices 0 and 1, and `state.1` at 2 to 4."""

    def __init__(self):
        image_space = spaces.Box(1, 255, (4, 4, 3), np.uint8)
        state_space = spaces.Tuple([spaces.Box(1e3, 2e3, (2,)), spaces.Discrete(3)])
        self.observation_space = spaces.Dict(left=image_space, right=image_space, state=state_space)
        self.action_space = spaces.MultiDiscrete([2, 3])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), 1, False, False, {}


gymnasium.register("Sensor-v0", SensorEnv, max_episode_steps=5)


def make_config(env_id, **values):
    return parse_config(ParamsEnvConfig, {"environment": env_id, **values}, "params.yaml")


def build_policy(env_config, bias, vision=None):
    torch.manual_seed(0)
    vision = vision or build_vision(VISION_CONFIG, env_config)
    memory = MDNRNN(MDNRNNArchitecture(hidden=4), vision.latent_dim, env_config.action_dim, True)
    members = [Member("main", bias, vision, memory).requires_grad_(False)]
    spec = build_controller_spec(env_config, ControllerConfig(), members)
    training = TrainingMetadata(real_steps=0, rounds=0, learning_steps=0, updates=0)
    return Policy(members, spec, torch.randn(spec.parameter_count), training)


def sample_observations(env_id, count):
    space = gymnasium.make(env_id).observation_space
    space.seed(0)
    return [space.sample() for _ in range(count)]


@pytest.mark.parametrize(("env_id", "latent_dim"), [("CartPole-v1", 4), ("Sensor-v0", 8)])
def test_latents_end_with_the_standardized_delayed_view(tmp_path, env_id, latent_dim):
    config, bias = make_config(env_id), Bias(kind="features", indices=[1, 0], delay=1, every=2)
    collect_rollouts(config, GymnasiumExploration(rollouts=6), tmp_path / "rollouts")
    rollouts = EpisodeDataset.open(tmp_path / "rollouts", "rollouts")
    vision, curve = train_vision(rollouts, bias, config, VISION_CONFIG, 0, Backend())
    vision.save(path := tmp_path / "vision.safetensors")
    encode_rollouts(rollouts, path, bias, 0, tmp_path / "latents", torch.device("cpu"))
    dataset = EpisodeDataset.open(tmp_path / "latents", "latents")
    latents = dataset.read_shard(1, ["means", "deviations", "first"])
    assert np.isfinite(curve[-1]["held_out"])
    assert load_vision(path).latent_dim == compute_latent_dim(VISION_CONFIG, config) == latent_dim
    assert (latents["means"].shape[1], latents["means"].dtype) == (latent_dim, np.float32)

    visible = rollouts.read_shard(1, ["vectors"])["vectors"][:, :2].astype(float)
    expected = np.zeros((len(visible), config.vector_dim))
    expected[:, :2] = (visible - visible.mean(0)) / visible.std(0)
    expected = expected[bias.get_source_rows(latents["first"])]
    np.testing.assert_allclose(latents["means"][:, -config.vector_dim :], expected, atol=1e-5)
    assert (latents["deviations"][:, -config.vector_dim :] == np.float32(0.05)).all()


def test_long_episode_is_recorded_and_encoded():
    config = make_config("Pendulum-v1", arguments={"max_episode_steps": 8200})
    with config.make_simulator() as simulator:
        simulator.reset(0)
        columns = record_episode(config, simulator, lambda _: np.float32([0]), lambda _: False)
    latents = encode_columns(build_vision(VISION_CONFIG, config), Bias(), config, columns)
    assert set(latents) == {"means", "deviations", *STEP_COLUMNS}
    assert columns["truncated"].nonzero()[0].tolist() == [8200]
    np.testing.assert_array_equal(latents["means"], columns["vectors"], strict=True)


@pytest.mark.parametrize(
    ("selection", "entries", "frame_columns"),
    [
        ({"keys": ["right"]}, [], range(32, 64)),
        ({"keys": ["state"]}, range(5), []),
        ({"keys": ["left", "state.1"]}, [2, 3, 4], range(32)),
        ({"indices": [4, 0]}, [0, 4], []),
        ({"indices": [1], "keys": ["left"]}, [1], range(32)),
    ],
)
def test_features_bias_zeroes_all_but_its_selection(selection, entries, frame_columns):
    columns = {"frames": np.ones((2, 64, 64, 3), np.uint8), "vectors": np.ones((2, 5), np.float32)}
    views = ViewTransform(Bias(kind="features", **selection), make_config("Sensor-v0"))(columns)
    expected = {name: np.zeros_like(values) for name, values in columns.items()}
    expected["frames"][:, :, frame_columns] = expected["vectors"][:, entries] = 1
    for name, values in expected.items():
        np.testing.assert_array_equal(views[name], values, strict=True)


def test_dump_without_selection_has_no_selection_keys():
    assert Bias().model_dump() == {"kind": "none", "window": None, "delay": 0, "every": 1}


def test_bias_with_keys_survives_dump_and_replace():
    bias = Bias(kind="features", keys=["a", 0])
    assert bias.model_dump()["keys"] == ("a", 0)
    assert Bias.model_validate(bias.model_dump()) == bias
    assert dict(bias.replace(delay=2)) == dict(bias) | {"delay": 2}


@pytest.mark.parametrize(
    ("selections", "expected"),
    [([[0], [2]], (0, 0.5)), ([[0, 1], [1, 2]], (0.25, 0.75)), ([[0], [0, 3]], (1, 0.5))],
)
def test_overlap_and_coverage_count_vector_entries(selections, expected):
    config = make_config("CartPole-v1")
    biases = [Bias(kind="features", indices=indices) for indices in selections]
    assert (compute_overlap(biases, config), compute_coverage(biases, config)) == expected


@pytest.mark.parametrize(
    ("game", "bias", "message"),
    [
        ("CartPole-v1", "kind: ColourBlind", r"\.kind: ColourBlind needs frames"),
        ("CartPole-v1", "kind: features", ": kind features needs indices or keys"),
        ("CartPole-v1", "indices: [0]", ": kind none takes no indices"),
        ("CartPole-v1", "kind: features, indices: []", ": indices is empty"),
        ("CartPole-v1", "kind: features, indices: [1, 1]", ": indices has a duplicate"),
        ("CartPole-v1", "kind: features, indices: [-1]", r"\.indices\.0: should be greater"),
        ("CartPole-v1", "kind: features, indices: [4]", r"\.indices: 4 is out of range"),
        ("CartPole-v1", "kind: features, keys: [0]", r"\.keys: the task observes no Dict"),
        ("CartPole-v1, pixels: true", "kind: features, indices: [0]", r"\.indices: .* no vector"),
        ("Blackjack-v1", "kind: features, keys: [3]", r"\.keys: 3 is unknown; use one of 0, 1, 2"),
        ("Sensor-v0", "kind: features, keys: [stat]", r"\.keys: 'stat' is unknown; .* state\.0"),
    ],
)
def test_invalid_bias_error_names_its_key(tmp_path, game, bias, message):
    (path := tmp_path / "params.yaml").write_text(
        f"random_play: [main]\ntasks: {{main: {{game: {{environment: {game}}}}}}}\n"
        f"agents: {{main: {{task: main, bias: {{{bias}}}}}}}\n"
    )
    with pytest.raises(CodreamError, match=rf"agents\.main\.bias{message}"):
        load_project(path)


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "FrozenLake-v1", "Blackjack-v1", "Sensor-v0"])
def test_saved_policy_acts_on_native_observations(tmp_path, env_id):
    policy, env = build_policy(make_config(env_id), Bias(delay=1)), gymnasium.make(env_id)
    policy.save(tmp_path / "policy.safetensors")
    loaded = codream.load_policy(tmp_path / "policy.safetensors")
    for observation in sample_observations(env_id, 4):
        action = loaded.act(observation)
        assert env.action_space.contains(action)
        np.testing.assert_array_equal(action, policy.act(observation))
    with pytest.raises(CodreamError, match="unpack `observation, info"):
        loaded.act(env.reset(seed=0))


def test_policy_views_match_training_latents():
    config, bias = make_config("Pendulum-v1"), Bias(kind="features", indices=[2], delay=2, every=2)
    policy, views = build_policy(config, bias), []

    def select_action(observation):
        action = policy.step(observation)
        views.append(policy.views[0]["vectors"][0])
        return action

    with config.make_simulator() as simulator:
        simulator.reset(0)
        columns = record_episode(config, simulator, select_action, lambda count: count == 9)
    latents = encode_columns(policy.members[0].vision, bias, config, columns)
    np.testing.assert_array_equal(latents["means"][:-1], views)


def test_logit_noise_is_added_before_quantization():
    policy = build_policy(make_config("Sensor-v0"), Bias())
    [observation] = sample_observations("Sensor-v0", 1)
    policy.controller.zero_()
    action = policy.step(observation, logit_noise=torch.tensor([0, 0.1, 0, 0.3, 0.2]))
    assert action.tolist() == [0, 1, 0, 1, 0]


@pytest.mark.parametrize(
    ("vision_env_id", "indices", "std", "message"),
    [
        ("Pendulum-v1", [0], 1, r"has_frames and vector_dim are \(False, 3\), not \(False, 4\)"),
        ("CartPole-v1", [0], 0, r"normalizer\.std is not positive"),
        ("CartPole-v1", [4], 1, r"bias\.indices: 4 is out of range"),
    ],
)
def test_load_validates_vision_against_spaces(tmp_path, vision_env_id, indices, std, message):
    vision = build_vision(VISION_CONFIG, make_config(vision_env_id))
    vision.normalizer.std.fill_(std)
    policy = build_policy(make_config("CartPole-v1"), Bias(), vision)
    policy.members[0].bias = Bias(kind="features", indices=indices)
    policy.save(path := tmp_path / "policy.safetensors")
    with pytest.raises(CodreamError, match=message):
        codream.load_policy(path)


def import_observations(directory, env_config, datasets):
    """Import two episodes of three rows, and return their observation columns."""
    first, flags = np.arange(6) % 3 == 0, np.zeros(6, bool)
    actions = np.outer(~first, env_config.get_extreme_actions()[0])
    steps = zip(STEP_COLUMNS, (first, actions, np.zeros(6), flags, flags), strict=True)
    with h5py.File(directory / "recording.h5", "w") as file:
        file.update(dict(steps) | datasets)
    import_recording(directory / "recording.h5", env_config, 0, directory / "rollouts")
    dataset = EpisodeDataset.open(directory / "rollouts", "rollouts")
    return dataset.read_shards([0, 1], env_config.observation_columns)


@pytest.mark.parametrize("is_raw", [False, True])
@pytest.mark.parametrize("env_id", ["Pendulum-v1", "FrozenLake-v1", "Sensor-v0"])
def test_recording_has_preprocessed_or_raw_observations(tmp_path, env_id, is_raw):
    config, observations = make_config(env_id), sample_observations(env_id, 6)
    datasets = expected = config.to_columns(observations)
    if is_raw and env_id == "Sensor-v0":
        datasets = {f"observations/{k}": [x[k] for x in observations] for k in ("left", "right")}
        datasets |= {
            f"observations/state/{i}": [x["state"][i] for x in observations] for i in (0, 1)
        }
    elif is_raw:
        datasets = {"observations": observations}
    columns = import_observations(tmp_path, config, datasets)
    for name, values in expected.items():
        np.testing.assert_array_equal(columns[name], values, strict=True)


@pytest.mark.parametrize(
    ("env_id", "datasets", "message"),
    [
        ("Pendulum-v1", {"vectors": np.ones((6, 2))}, r"vectors should be \(rows, 3\), not \(6, 2"),
        ("Pendulum-v1", {"vectors": np.full((6, 3), np.nan)}, "vectors holds nan"),
        ("Pendulum-v1", {"observations": np.ones((6, 2))}, r"has shape \(2,\); expected \(3,\)"),
        ("Sensor-v0", {"vectors": np.ones((6, 5))}, "has no column frames"),
        ("Blackjack-v1", {"observations": np.ones((6, 3))}, "has no column observations/0"),
        ("Blackjack-v1", {"observations": h5py.SoftLink("/first")}, "observations/0 is a link"),
        (
            "Blackjack-v1",
            {f"observations/{index}": np.ones(6 - index) for index in range(3)},
            "observations/1 has 5 rows, but observations/0 has 6",
        ),
    ],
)
def test_invalid_recorded_observations_are_rejected(tmp_path, env_id, datasets, message):
    with pytest.raises(CodreamError, match=message):
        import_observations(tmp_path, make_config(env_id), datasets)


def test_a_dreamt_discrete_observation_is_always_one_state(make_vector_run):
    run = make_vector_run({"environment": "FrozenLake-v1"}, memory={"steps": 20})
    group = run.load_group()
    dream = group.make_dream(run.trainer.controller_config, run.trainer.dream_config)
    env = dream.make_env((0,), drops_ended=False)
    env.reset(torch.Generator().manual_seed(0), 200)
    for action in torch.eye(4):
        [latents] = env.step(action.expand(200, -1))[0].latents
        vectors = group.members[0].vision.decode_views(latents)["vectors"]
        torch.testing.assert_close(vectors.sort().values, torch.eye(16)[-1].expand(200, -1))
    assert len(vectors.argmax(1).unique()) > 1
