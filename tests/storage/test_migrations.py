import copy
import json
import re
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import codream
from codream.common.bounded_yaml import compose_yaml
from codream.storage.migrations import (
    find_renamed_params,
    migrate_header,
    migrate_params,
    migrate_tensor_name,
)
from codream.world_model.models.translator import Translator, TranslatorArchitecture

FORMAT_1_DATA = Path(__file__).parents[1] / "data/format_1"
# A renamed key is written as <old|new>. The other keys and values must not change.
PARAMS_TEMPLATE = """\
tasks:
  twins:
    collect: {<off_road_patience|off_road_timeout>: 6,
        <off_road_share|no_timeout_probability>: .1}
    memory: &shared
      <carry|state_carry_probability> :   0.70
    <chorus|coupling>:
    game: {arguments: {decisions: 3, carry: chorus}}
    dream: {<decisions|horizon>: 8, <caution|shortfall_penalty>: 1e-1}
    evaluation: {<misled|shuffled_observations>: true, <pictures|video_frames>: 25}
  doom:
    collect: {decisions: 12, <longest_hold|max_action_duration>: 24}
    memory: *shared
    dream:
      <<: [{"<least_alive|min_continue_probability>": ~}]
    gradient: {'<reach|gradient_decay>': 0.92}
agents: {of: {memory: {<<: *shared, &key <carry|state_carry_probability>: 0}}}
groups: {pair: {translator: {meta: {<pull|outer_learning_rate>: 0.5}}}}
policies: {reach: {search: {<restraint|action_penalty>: 0}}}
<twins|memory_replicas>: {second: {<of|source_agent>: of}}
<refereed|real_env_policies>: {way: {<of|source_policy>: reach, <way|method>: stop}}
<portraits|team_figures>: {armi: {<beside|baseline>: il}}
<traces|temperature_sweeps>: {}
team: {a3c: {<largest_gradient|max_grad_norm>: 1}}
teams: {armi: {a3c: {<largest_gradient|max_grad_norm>: null}}}
"""
comments = st.sampled_from(["", "  # twins: {of: a}", " # café 🚗", "\n\n# carry: 1", "   "])


def fill_template(template, group):
    return re.sub(r"<(\w+)\|(\w+)>", lambda match: match[group], template)


def read_header(path):
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["codream"])


@given(st.data(), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff", "---\n"]))
def test_migrate_params_changes_only_renamed_keys(data, line_ending, prefix):
    lines = [line + data.draw(comments) for line in PARAMS_TEMPLATE.splitlines()]
    template = (prefix + "\n".join(lines)).replace("\n", line_ending)
    assert migrate_params(fill_template(template, 1)) == fill_template(template, 2)


@pytest.mark.parametrize(
    "text",
    [fill_template(PARAMS_TEMPLATE, 2), "", "# twins:\n", "[twins]", "tasks: 3", "? [twins]\n: 1"],
    ids=["current", "empty", "comment", "list", "scalar section", "list key"],
)
def test_migrate_params_keeps_text_without_renamed_keys(text):
    assert migrate_params(text) == text
    assert list(find_renamed_params(compose_yaml(text))) == []


def test_find_renamed_params_yields_paths_and_new_names():
    root = compose_yaml("twins: {b: {of: a}}\ntasks: {car: {dream: {decisions: 8}}}")
    assert dict(find_renamed_params(root)) == {
        "twins": "memory_replicas",
        "twins.b.of": "source_agent",
        "tasks.car.dream.decisions": "horizon",
    }


@pytest.mark.parametrize(("death_weight", "expected"), [(None, False), (2.0, True)])
def test_migrate_header_keeps_only_architecture_of_model(death_weight, expected):
    settings = {"hidden": 8, "head": [4], "gaussians": 2, "steps": 9, "death_weight": death_weight}
    sizes = {"latent": 3, "controls": 2}
    assert migrate_header(
        {"kind": "memory", "version": 1, "settings": settings, "sizes": sizes}
    ) == {
        "kind": "memory",
        "version": 1,
        "architecture": {"hidden": 8, "head": [4], "gaussians": 2},
        "sizes": {"latent_dim": 3, "action_dim": 2, "predicts_termination": expected},
    }


@pytest.mark.parametrize("name", ["car_pair", "pole", "team_armi", "team_spread"])
def test_migrate_header_does_not_mutate_argument(name):
    header = read_header(FORMAT_1_DATA / f"policies/{name}.safetensors")
    original = copy.deepcopy(header)
    assert migrate_header(header) != original
    assert header == original


def test_current_format_is_not_migrated():
    header = {"kind": "rule", "version": 2, "origin": 1, "settings": {}, "sizes": {"latent": 3}}
    assert migrate_header(header) == header
    assert migrate_tensor_name("reader.weight", header) == "reader.weight"
    assert migrate_tensor_name("reader.weight", header | {"version": 1}) == "network.weight"


def test_model_loads_after_setting_with_default_is_added(tmp_path, monkeypatch):
    class ExtendedArchitecture(TranslatorArchitecture):
        activation: str = "relu"

    saved = Translator(TranslatorArchitecture(widths=[4]), latent_dim=3)
    saved.save(tmp_path / "translator")
    monkeypatch.setattr(Translator, "architecture_class", ExtendedArchitecture)
    loaded = Translator.load(tmp_path / "translator")
    assert loaded.metadata["architecture"] == {"widths": (4,), "dropout": 0, "activation": "relu"}
    torch.testing.assert_close(loaded.state_dict(), saved.state_dict(), rtol=0, atol=0)


def test_policy_loads_without_settings_that_have_defaults(tmp_path):
    path = tmp_path / "policy.safetensors"
    codream.load_policy(FORMAT_1_DATA / "policies/pole.safetensors").save(path)
    expected, header = path.read_bytes(), read_header(path)
    [member] = header["members"]
    del header["game"]["arguments"], header["controller"]["reads"]
    del member["bias"]["delay"], member["vision"]["architecture"]["network"]
    save_file(load_file(path), tmp_path / "older", {"codream": json.dumps(header)})
    codream.load_policy(tmp_path / "older").save(path)
    assert path.read_bytes() == expected
