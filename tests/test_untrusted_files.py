"""Edited stored files: each one either loads and works, or is rejected with a one-line error."""

import json
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import codream
from codream.cli.policies import open_policy
from codream.common.errors import CodreamError
from codream.marl.policy import TeamPolicy
from codream.storage.episodes import EpisodeDataset
from codream.storage.headers import FORMAT_VERSION
from codream.storage.migrations import migrate_tensor_name
from codream.world_model.dream.group import Group
from codream.world_model.models.mdn_rnn import MDNRNN

DATA = Path(__file__).parent / "data/format_1"
POLICY_NAMES = ["car_pair", "doom_clear", "pole", "pendulum", "team_armi", "team_spread"]
FRAME_SHAPES = {"car_racing": (96, 96, 3), "take_cover": (120, 160, 3)}
DELETE = object()
REPLACEMENTS = [DELETE, None, True, -1, 0, 1, 3, 2048, 10**6, 10**30, 0.5, float("nan"), "", [], {}]
REPLACEMENTS += ["os:getpid", "a\nb", [2048] * 4, [[]], {"a": 1}]


def read_header(path):
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["codream"])


def list_key_paths(value, prefix=()):
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*prefix, key)
            yield from list_key_paths(child, (*prefix, key))


def apply_edits(header, edits):
    for (*parent_keys, last_key), value in edits.items():
        parent = header
        for key in parent_keys:
            parent = parent[key]
        parent[last_key] = value
        if value is DELETE:
            del parent[last_key]
    return header


def write_edited_policy(directory, source_path, edits, convert_tensor=torch.clone):
    tensors = {name: convert_tensor(tensor) for name, tensor in load_file(source_path).items()}
    metadata = {"codream": json.dumps(apply_edits(read_header(source_path), edits))}
    save_file(tensors, path := directory / "edited.safetensors", metadata)
    return path


def take_action(policy):
    env_config = policy.env_config
    if not isinstance(policy, TeamPolicy):
        shape = FRAME_SHAPES.get(env_config.name) or env_config.spaces.frame_shape
        return policy.act(np.broadcast_to(np.uint8(90), np.minimum(shape, 600)))
    spaces = getattr(env_config, "spaces", {"predator_0": env_config})
    observations = {agent: np.ones(entry.observation_dim) for agent, entry in spaces.items()}
    return list(policy.act(observations).values())


@pytest.fixture(scope="module", params=[1, FORMAT_VERSION], ids="format {}".format)
def format_version(request):
    return request.param


@pytest.fixture(scope="module")
def policy_paths(format_version, tmp_path_factory):
    """The file of each policy in `format_version`, by name."""
    paths = {name: DATA / f"policies/{name}.safetensors" for name in POLICY_NAMES}
    if format_version == FORMAT_VERSION:
        directory = tmp_path_factory.mktemp("policies")
        for name, path in paths.items():
            paths[name] = directory / path.name
            codream.load_policy(path).save(paths[name])
    return paths


@pytest.fixture
def spaces_key(format_version):
    return "found" if format_version == 1 else "spaces"


@pytest.fixture
def import_marker(tmp_path, monkeypatch):
    """The file that is created when the module `payload` is imported."""
    (tmp_path / "payload.py").write_text(
        "import gymnasium, pathlib\n"
        "from mpe2.simple_spread_v4 import parallel_env\n"
        f"pathlib.Path({str(tmp_path / 'imported')!r}).touch()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "imported"
    sys.modules.pop("payload", None)


def test_team_header_without_spaces_calls_nothing(tmp_path, policy_paths):
    target = tmp_path / "created"
    arena = {"environment": "os:mkdir", "arguments": {"path": str(target)}, "episode_steps": 1}
    path = write_edited_policy(tmp_path, policy_paths["team_spread"], {("arena",): arena})
    with pytest.raises(CodreamError, match=r"arena\.spaces: missing"):
        codream.load_policy(path)
    assert not target.exists()


def test_policy_header_without_spaces_imports_nothing(
    tmp_path, policy_paths, spaces_key, import_marker
):
    edits = {("game", "environment"): "payload:CartPole-v1", ("game", spaces_key): DELETE}
    with pytest.raises(CodreamError, match=r"game\.spaces: missing"):
        codream.load_policy(write_edited_policy(tmp_path, policy_paths["pole"], edits))
    assert not import_marker.exists()


def test_manifest_without_spaces_imports_nothing(
    tmp_path, policy_paths, format_version, spaces_key, import_marker
):
    directory = shutil.copytree(DATA / "groups/car_pair", tmp_path / "group")
    manifest_path = directory / "members/manifest.json"
    edits = {("environment",): "payload:CartPole-v1", (spaces_key,): DELETE}
    game = apply_edits(read_header(policy_paths["pole"])["game"], edits)
    manifest = json.loads(manifest_path.read_text()) | {"version": format_version, "game": game}
    manifest_path.write_text(json.dumps(manifest))
    with pytest.raises(CodreamError, match=r"game\.spaces: missing"):
        Group.load(directory)
    assert not import_marker.exists()


@pytest.mark.parametrize(
    ("name", "key_path"),
    [
        ("car_pair", ("game", "name")),
        ("car_pair", ("controller", "aggregator")),
        ("car_pair", ("members", 0, "bias", "kind")),
        ("team_armi", ("arena", "name")),
        ("team_armi", ("network", "method")),
    ],
)
def test_component_name_is_never_imported(tmp_path, policy_paths, import_marker, name, key_path):
    path = write_edited_policy(tmp_path, policy_paths[name], {key_path: "payload:parallel_env"})
    with pytest.raises(CodreamError, match=r"should be one of .*, not 'payload:parallel_env'"):
        codream.load_policy(path)
    assert not import_marker.exists()


@pytest.mark.parametrize(
    ("name", "section", "environment", "params"),
    [
        ("pole", "game", "payload:CartPole-v1", "tasks: {a: {game: {environment: '%s'}}}"),
        ("team_spread", "arena", "payload:parallel_env", "arenas: {a: {environment: '%s'}}"),
        ("team_spread", "arena", "payload.parallel_env", "arenas: {a: {environment: '%s'}}"),
        ("pole", "game", "GymV26Environment-v0", "tasks: {a: {game: {environment: '%s'}}}"),
    ],
)
def test_open_policy_requires_environment_in_params_or_flag(
    tmp_path, policy_paths, name, section, environment, params
):

    edits = {(section, "environment"): environment}
    path = str(write_edited_policy(tmp_path, policy_paths[name], edits))
    with chdir(tmp_path):
        with pytest.raises(CodreamError, match="--allow-env"):
            open_policy(path)
        with pytest.raises(CodreamError, match="--allow-env"):
            open_policy(path, "other:name")
        assert open_policy(path, environment).env_config.environment == environment
        Path("params.yaml").write_text(params % "other:name")
        with pytest.raises(CodreamError, match="--allow-env"):
            open_policy(path)
        Path("params.yaml").write_text(params % environment)
        assert open_policy(path).env_config.environment == environment


def test_evaluate_and_play_import_module_only_with_flag(tmp_path, import_marker, run_command):
    edits = {("game", "environment"): "payload:CartPole-v1"}
    path = write_edited_policy(tmp_path, DATA / "policies/pole.safetensors", edits)
    evaluate = "codream", "evaluate", str(path), "--seeds", "0"
    for command in (evaluate, ("codream", "play", str(path), "--record", "a.gif")):
        result = run_command(tmp_path, *command, succeeds=False, PYTHONPATH=str(tmp_path))
        assert "names the environment payload:CartPole-v1" in result.stderr
    assert not import_marker.exists()
    run_command(tmp_path, *evaluate, "--allow-env", "payload:CartPole-v1", PYTHONPATH=str(tmp_path))
    assert import_marker.exists()


def test_loaded_policy_is_unchanged_after_file_is_overwritten(tmp_path, policy_paths):
    source_path = policy_paths["car_pair"]
    zeroed_bytes = write_edited_policy(tmp_path, source_path, {}, torch.zeros_like).read_bytes()
    policy = codream.load_policy(path := write_edited_policy(tmp_path, source_path, {}))
    expected = policy.controller.clone()
    with path.open("r+b") as file:
        file.write(zeroed_bytes)
    assert expected.any()
    assert torch.equal(policy.controller, expected)


def assert_rejected_in_one_line(path, limit_memory, message):
    with limit_memory(), pytest.raises(CodreamError, match=message) as error:
        codream.load_policy(path)
    assert len(str(error.value).splitlines()) == 1


OVERSIZED_TEAM = {
    ("network", "shared"): False,
    ("network", "head"): [2048] * 8,
    ("arena", "predators"): 256,
}


@pytest.mark.parametrize(
    ("name", "edits", "convert_tensor", "message"),
    [
        ("team_armi", OVERSIZED_TEAM, torch.clone, "is missing"),
        ("car_pair", {("members",): []}, torch.clone, "members: List should have at least 1"),
        ("car_pair", {("controller", "hidden"): [9]}, torch.clone, "controller has shape"),
        ("car_pair", {("game", "controls"): 3}, torch.clone, "memory.action_dim are"),
        ("car_pair", {("padding",): ["x"] * 10**6}, torch.clone, "the maximum for a policy"),
        ("car_pair", {}, torch.Tensor.half, "has dtype torch.float16"),
        ("team_armi", {}, torch.Tensor.half, "has dtype torch.float16"),
        ("team_armi", {}, torch.log, "holds NaN"),
    ],
)
def test_invalid_policy_is_rejected_in_one_line(
    tmp_path, policy_paths, limit_memory, name, edits, convert_tensor, message
):
    path = write_edited_policy(tmp_path, policy_paths[name], edits, convert_tensor)
    assert_rejected_in_one_line(path, limit_memory, message)


def test_oversized_model_is_rejected_before_allocation(
    tmp_path, policy_paths, format_version, limit_memory
):
    section = "settings" if format_version == 1 else "architecture"
    edits = {
        ("members", index, "memory", section, key): value
        for index in range(2)
        for key, value in {"hidden": 2048, "head": [2048] * 8}.items()
    }
    path = write_edited_policy(tmp_path, policy_paths["car_pair"], edits)
    assert_rejected_in_one_line(path, limit_memory, "tensor .* is missing")


def test_team_action_count_in_format_1_header_is_ignored(tmp_path, limit_memory):
    source_path = DATA / "policies/team_armi.safetensors"
    path = write_edited_policy(tmp_path, source_path, {("actions",): 10**8})
    with limit_memory():
        assert codream.load_policy(path).network.action_count == 4


@pytest.mark.parametrize("name", POLICY_NAMES)
@settings(max_examples=150)
@given(data=st.data())
def test_edited_header_acts_or_is_rejected_in_one_line(
    tmp_path_factory, policy_paths, limit_memory, name, data
):
    source_path, header = policy_paths[name], read_header(policy_paths[name])
    key_path = data.draw(st.sampled_from(list(list_key_paths(header))))
    edits = {key_path: data.draw(st.sampled_from(REPLACEMENTS))}
    path = write_edited_policy(tmp_path_factory.getbasetemp(), source_path, edits)
    expected = {migrate_tensor_name(key, header): x for key, x in load_file(source_path).items()}
    try:
        with limit_memory():
            policy = codream.load_policy(path)
        action = take_action(policy)
    except CodreamError as error:
        message_lines = str(error).splitlines()
    else:
        assert np.isfinite(action).all()
        policy.save(path)
        torch.testing.assert_close(load_file(path), expected, rtol=0, atol=0)
        return
    assert len(message_lines) == 1


@pytest.mark.parametrize(
    ("name", "observation", "message"),
    [
        ("car_pair", (np.zeros((96, 96, 3), np.uint8), {}), r"observation, info = env.reset\(\)"),
        ("car_pair", None, "the observation is None"),
        ("car_pair", [[1], [1, 2]], "expected an array of numbers"),
        ("team_armi", {"predator_0": "text"}, "predator_0 is 'text'"),
        ("team_spread", {"agent_0": np.full(18, np.nan)}, "agent_0 holds nan"),
    ],
)
def test_act_rejects_invalid_observation(name, observation, message):
    with pytest.raises(CodreamError, match=message):
        codream.load_policy(DATA / f"policies/{name}.safetensors").act(observation)


@pytest.mark.parametrize("storage", ["unwritten", "external"])
def test_shard_column_must_be_stored_in_its_file(tmp_path, limit_memory, storage):
    directory = shutil.copytree(DATA / "rollouts/pole", tmp_path / "rollouts")
    with h5py.File(directory / "00000.h5", "r+") as file:
        row_count = len(file["frames"])
        del file["frames"]
        if storage == "unwritten":
            file.create_dataset("frames", (row_count, 2**15, 2**15), np.uint8, chunks=True)
        else:
            (tmp_path / "private").write_bytes(bytes(row_count))
            external = [(str(tmp_path / "private"), 0, row_count)]
            file.create_dataset("frames", (row_count,), np.uint8, external=external)
    with limit_memory(), pytest.raises(CodreamError, match="is damaged"):
        EpisodeDataset.open(directory, "rollouts").read_validation_shard(["frames"])


@pytest.mark.parametrize("error_type", [KeyError, RuntimeError, TypeError, ValueError])
def test_bug_during_loading_keeps_its_traceback(monkeypatch, error_type):
    def raise_error(*arguments, **options):
        raise error_type("a bug")

    monkeypatch.setattr(torch.nn.LSTM, "__init__", raise_error)
    with pytest.raises(error_type, match="a bug"):
        MDNRNN.load(DATA / "agents/pole/memory.safetensors")
    with pytest.raises(error_type, match="a bug"):
        codream.load_policy(DATA / "policies/pole.safetensors")
