import importlib
import sys
from typing import get_args

import pytest

import codream
from codream.common import registry
from codream.common.errors import CodreamError
from codream.common.pool import open_pool

PLUGIN = """\
import codream

@codream.register("bias", "mirror")
class Mirror:
    pass
"""
BUILT_IN_COMPONENTS = [
    (kind, name) for kind in get_args(registry.Kind) for name in registry.list_names(kind)
]


@pytest.fixture(autouse=True)
def _isolate_registry(monkeypatch):
    components = {kind: dict(names) for kind, names in registry._components.items()}
    monkeypatch.setattr(registry, "_components", components)
    monkeypatch.setattr(registry, "_imported_plugins", [])


@pytest.mark.parametrize(("kind", "name"), BUILT_IN_COMPONENTS)
def test_built_in_component_resolves_to_class_in_its_module(kind, name):
    component = registry.get_component(kind, name)
    assert isinstance(component, type)
    module = sys.modules[registry.get_component_module(kind, name)]
    assert getattr(module, component.__name__) is component


def test_listing_components_imports_none_of_them(run_command, tmp_path):
    script = (
        "import sys; from codream.common import registry\n"
        "print(registry.get_component_module('learner', 'evolution'), 'torch' in sys.modules)"
    )
    output = run_command(tmp_path, sys.executable, "-c", script).stdout
    assert output.split() == ["codream.world_model.learners.cma_es", "False"]


def test_register_adds_class_to_one_kind():
    @codream.register("bias", "mirror")
    class Mirror:
        pass

    assert registry.get_component("bias", "mirror") is Mirror
    assert registry.list_names("bias")[-1] == "mirror"
    assert "mirror" not in registry.list_names("aggregator")


@pytest.mark.parametrize("name", ["evolutoin", "os:getpid"])
def test_get_component_lists_names_for_unknown_name(name):
    with pytest.raises(ValueError, match=f"should be one of evolution, gradient.*, not '{name}'"):
        registry.get_component("learner", name)


def test_register_rejects_unknown_kind():
    with pytest.raises(CodreamError, match=r"kind must be one of environment, .*, not 'biases'"):
        codream.register("biases", "mirror")(dict)


@pytest.mark.parametrize(
    ("name", "owner"),
    [("none", "codream.world_model.bias_transforms:Identity"), ("mirror", "builtins:list")],
)
def test_register_rejects_name_of_other_class(name, owner):
    codream.register("bias", "mirror")(list)
    with pytest.raises(CodreamError, match=f"the bias '{name}' is already {owner}; choose"):
        codream.register("bias", name)(dict)
    assert registry.get_component("bias", name) is not dict


def test_reloaded_plugin_replaces_its_class(write_module):
    write_module("mirror_plugin", PLUGIN)
    module = importlib.import_module("mirror_plugin")
    original = module.Mirror
    importlib.reload(module)
    assert registry.get_component("bias", "mirror") is module.Mirror is not original


def test_import_plugins_lists_each_module_once(write_module):
    write_module("mirror_plugin", PLUGIN)
    registry.import_plugins(["mirror_plugin", "mirror_plugin"])
    assert registry.list_imported_plugins() == ["mirror_plugin"]
    assert registry.get_component_module("bias", "mirror") == "mirror_plugin"


def test_workers_import_plugins(write_module, monkeypatch):
    monkeypatch.setenv("CODREAM_WORKERS", "2")
    write_module("mirror_plugin", PLUGIN)
    registry.import_plugins(["mirror_plugin"])
    with open_pool(registry.list_names, 2, "test") as map_jobs:
        assert "mirror" in next(map_jobs(["bias"]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (None, "ModuleNotFoundError: No module named 'broken_plugin'$"),
        ("x = 1\n1 / 0\n", r"ZeroDivisionError: .*broken_plugin\.py, line 2\)$"),
        ("x = 1\ndef f(:\n", r"SyntaxError: .*broken_plugin\.py, line 2\)$"),
        ("import json\njson.loads('')\n", r"JSONDecodeError: .*broken_plugin\.py, line 2\)$"),
        (PLUGIN.replace("mirror", "none"), r"CodreamError: .*broken_plugin\.py, line 3\)$"),
    ],
    ids=["missing", "exception", "syntax", "exception in library", "duplicate name"],
)
def test_import_plugins_reports_error_and_line_in_plugin(write_module, text, expected):
    if text:
        write_module("broken_plugin", text)
    with pytest.raises(CodreamError, match=f"^plugins: cannot import broken_plugin: {expected}"):
        registry.import_plugins(["broken_plugin"])
    assert registry.list_imported_plugins() == []
