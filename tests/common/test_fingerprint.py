import hashlib

import numpy as np
import pytest

from codream.common.fingerprint import (
    CodeFingerprint,
    get_package_versions,
    hash_file,
    hash_modules,
)

PLUGIN = '''\
"""Module docstring."""

import codream

LABEL = "label"  # comment


@codream.register("bias", "base")
class Base:
    """Class docstring."""

    base_value = 1


@codream.register("bias", "derived")
class Derived(Base):
    derived_value = 1


@codream.register("bias", "unrelated")
class Unrelated:
    unrelated_value = 1


@codream.register("bias", "wrapper")
class Wrapper:
    inner_name = "unrelated"


@codream.register("environment", "Maze-v0")
class MazeEnv:
    maze_value = 1
'''


@pytest.fixture
def changes_hash(write_module):
    """Return whether replacing `old` by `new` in the plugin changes its hash."""

    def compare_hashes(old, new, used_components):
        assert old in PLUGIN
        hashes = []
        for text in (PLUGIN, PLUGIN.replace(old, new)):
            write_module("plugin", text)
            hashes.append(hash_modules(["plugin"], used_components))
        return hashes[0] != hashes[1]

    return compare_hashes


def test_module_hash_is_sha256_of_code_lines(write_module):
    write_module("plugin", '"""Docstring."""\n\nx = 1  # comment\ny = 2\n')
    expected = hashlib.sha256(b"x = 1\ny = 2").hexdigest()[:16]
    assert hash_modules(["plugin"], []) == {"plugin": expected}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("# comment", "# another\n# comment", False),
        ("Module docstring.", "Two\nlines.", False),
        ('"""Class docstring."""', "", False),
        ("\n", "\r\n", False),
        ('"label"', '"label "', True),
        ('"label"', '"label # comment"', True),
        ("import codream", "import codream, math", True),
        ("base_value = 1", "base_value = 2", True),
    ],
)
def test_module_hash_changes_only_with_code(changes_hash, old, new, expected):
    assert changes_hash(old, new, ["base"]) == expected


@pytest.mark.parametrize(
    ("used_components", "expected"),
    [
        ([], []),
        (["base"], ["base"]),
        (["derived"], ["base", "derived"]),
        (["unrelated"], ["unrelated"]),
        (["wrapper"], ["unrelated"]),
        (["Maze-v0"], ["maze"]),
        (["Maze"], ["maze"]),
        (["plugin:Maze-v0"], ["maze"]),
        (["Maze-v1"], []),
    ],
)
def test_module_hash_covers_only_used_classes(changes_hash, used_components, expected):
    names = ["base", "derived", "unrelated", "maze"]
    covered = [
        x for x in names if changes_hash(f"{x}_value = 1", f"{x}_value = 2", used_components)
    ]
    assert covered == expected


def test_adding_unused_class_keeps_module_hash(changes_hash):
    added_class = '# comment\n@codream.register("learner", "added")\nclass Added(Base):\n    pass'
    assert not changes_hash("maze_value = 1", f"maze_value = 1\n{added_class}", ["derived"])


@pytest.mark.parametrize("child_module", ["a_child", "z_child"])
@pytest.mark.parametrize(("used_components", "expected"), [(["child"], True), ([], False)])
def test_module_hash_covers_base_class_of_other_plugin(
    write_module, child_module, used_components, expected
):
    child = 'import codream, plugin\n@codream.register("bias", "child")\nclass C(plugin.Base): ...'
    write_module(child_module, child)
    hashes = []
    for text in (PLUGIN, PLUGIN.replace("base_value = 1", "base_value = 2")):
        write_module("plugin", text)
        hashes.append(hash_modules(["plugin", child_module], used_components))
    assert (hashes[0] != hashes[1]) == expected


def test_find_difference_names_edited_or_deleted_module(write_module):
    write_module("plugin", PLUGIN)
    fingerprint = CodeFingerprint(hash_modules(["plugin"], ["base"]), components=("base",))
    write_module("plugin", PLUGIN.replace("maze_value = 1", "maze_value = 2"))
    assert fingerprint.find_difference() is None
    path = write_module("plugin", PLUGIN.replace("base_value = 1", "base_value = 2"))
    assert fingerprint.find_difference() == "plugin"
    path.unlink()
    assert fingerprint.find_difference() == "plugin"


def test_find_difference_names_package_of_other_version():
    assert CodeFingerprint(packages={"numpy": np.__version__}).find_difference() is None
    assert CodeFingerprint(packages={"numpy": "0.1"}).find_difference() == "numpy"


def test_hash_files_covers_unused_classes(write_module):
    write_module("plugin", PLUGIN)
    fingerprint = CodeFingerprint(hash_modules(["plugin"], []))
    original = fingerprint.hash_files()
    write_module("plugin", PLUGIN.replace("maze_value = 1", "maze_value = 2"))
    assert fingerprint.hash_files() != original


def test_package_version_is_empty_if_not_installed():
    versions = get_package_versions(["numpy", "no-such-package"])
    assert versions == {"no-such-package": "", "numpy": np.__version__}


def test_hash_file_is_sha256_prefix_or_empty(tmp_path):
    (tmp_path / "file").write_bytes(b"abc")
    assert hash_file(tmp_path / "file") == "ba7816bf8f01cfea"
    assert hash_file(tmp_path / "missing") == hash_file(tmp_path) == ""
