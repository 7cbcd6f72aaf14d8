"""Encodings, YAML syntax, renamed keys and the `plugins` list of a params file."""

import sys

import pytest

from codream.common.errors import CodreamError
from codream.config.loading import read_params
from codream.config.validation import load_project

ALIAS_BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 10)
)


@pytest.fixture
def params_path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # `load_project` adds the file's directory
    return tmp_path / "params.yaml"


@pytest.mark.parametrize(
    "replacements",
    [
        {"# This file": "\ufeff# This file"},
        {"\n": "\r\n"},
        {"co_observed: 100000": "co_observed: 1e5"},
        {"co_observed: 100000": "co_observed: 100_000", "steps: 3000": "steps: 3_000  # updates"},
        {"weight_decay: 0.01": "weight_decay: 1e-2"},
        {"[car, doom]": "[&car car, doom]", "task: car": "task: *car "},
    ],
    ids=["bom", "crlf", "exponent", "underscore", "negative_exponent", "alias"],
)
def test_equivalent_yaml_gives_equal_project(root, params_path, replacements):
    text = (root / "params.yaml").read_text()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    params_path.write_bytes(text.encode())
    assert load_project(params_path) == load_project(root / "params.yaml")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"tasks: {}\ntasks: {}\n", 'line 2: found duplicate key "tasks"'),
        (b"tasks:\n\tcar: 1\n", "line 2: found character"),
        ("tasks: {}".encode("utf-16"), "save this file as UTF-8"),
        (b"", "should be a mapping"),
    ],
)
def test_unparsable_file_error_gives_reason(params_path, content, message):
    params_path.write_bytes(content)
    with pytest.raises(CodreamError, match=message):
        load_project(params_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ALIAS_BOMB + "precision: *a9\n", "with its aliases expanded"),
        ("precision: &a [*a]\n", "an alias inside its own anchor"),
        ("precision: " + "[" * 2000 + "]" * 2000, "nested too deeply"),
    ],
    ids=["aliases", "cycle", "depth"],
)
def test_yaml_with_unbounded_expansion_is_rejected(params_path, text, message):
    params_path.write_text(text)
    with pytest.raises(CodreamError, match=message):
        read_params(params_path)


@pytest.mark.parametrize(
    ("key", "new_name"),
    [
        ("twins", "memory_replicas"),
        ("refereed", "real_env_policies"),
        ("portraits", "team_figures"),
        ("traces", "temperature_sweeps"),
        ("tasks.car.chorus", "coupling"),
        ("tasks.car.collect.off_road_patience", "off_road_timeout"),
        ("agents.left.memory.carry", "state_carry_probability"),
        ("groups.pair.translator.meta.pull", "outer_learning_rate"),
        ("policies.pair.dream.decisions", "horizon"),
        ("policies.pair.search.reach", "gradient_decay"),
        ("tasks.car.evaluation.pictures", "video_frames"),
        ("team.a3c.largest_gradient", "max_grad_norm"),
    ],
)
def test_format_1_key_error_gives_new_name(params_path, key, new_name):
    params_path.write_text(key.replace(".", ": {") + ": {}" + "}" * key.count("."))
    with pytest.raises(CodreamError) as error:
        load_project(params_path)
    assert str(error.value).splitlines() == [
        f"{params_path}: {key}: renamed to {new_name}",
        "rename these keys, or run `codream upgrade`",
    ]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("my_env", "plugins: should be a valid list, not 'my_env'"),
        ("null", "plugins: should be a valid list, not None"),
        ("[3]", "plugins.0: should be a valid string, not 3"),
        ("[my_env.py]", "plugins.0: should be a module's name, such as my_env for my_env.py, not"),
        ("[envs/my_env]", "plugins.0: should be a module's name"),
        ("[.my_env]", "plugins.0: should be a module's name"),
        ("[absent_plugin]", "plugins: cannot import absent_plugin: ModuleNotFoundError"),
        ("[raising_plugin]", "raising_plugin.py, line 2)"),
        ("[unparsable_plugin]", "plugins: cannot import unparsable_plugin: SyntaxError"),
    ],
)
def test_invalid_plugins_value_gives_one_error_line(params_path, value, message):
    params_path.with_name("raising_plugin.py").write_text("size = 0\nratio = 1 / size\n")
    params_path.with_name("unparsable_plugin.py").write_text("def build(:\n")
    params_path.write_text(f"plugins: {value}\nrandom_play: []\n")
    with pytest.raises(CodreamError) as error:
        load_project(params_path)
    [line] = str(error.value).splitlines()
    assert message in line
