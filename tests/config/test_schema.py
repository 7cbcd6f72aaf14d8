"""Every setting has a default where one is possible, and a description."""

import ast
import importlib
import inspect
import pkgutil
import re
from itertools import pairwise
from pathlib import Path

import pytest

import codream
from codream.common.config import BaseConfig
from codream.config.task import Task
from codream.config.validation import load_project
from codream.marl.a3c import A3CConfig
from codream.pipeline import selection_types
from codream.world_model.learners.cma_es import CMAESConfig
from codream.world_model.training.vae import VAEConfig

MINIMAL_PARAMS = """\
random_play: [pole]
tasks:
  pole:
    game:
      environment: CartPole-v1
agents:
  pole: {task: pole}
groups:
  pole: {task: pole, members: [pole]}
policies:
  pole: {group: pole}
"""
TEAMS_ONLY_PARAMS = """\
random_play: []
arenas:
  open: {predators: 3}
teams:
  hunters: {arena: open}
"""
# A full sentence starts with a capital, a digit or code, has three words, and ends with a period.
SENTENCE = re.compile(r"[A-Z0-9`]\S*(\s+\S+){2,}\.", re.DOTALL)


def list_subclasses(base):
    return {cls for child in base.__subclasses__() for cls in (child, *list_subclasses(child))}


def holds_settings(config_class):
    """File headers, which are private, and report selections are computed, not set by a user."""
    module = config_class.__module__
    is_computed = config_class.__name__.startswith("_") or module == selection_types.__name__
    return module.startswith("codream.") and not is_computed


def read_field_descriptions(config_class):
    """Return the string literal that follows each field in the class or in one of its bases."""
    descriptions = {}
    for cls in reversed(config_class.__mro__):
        if cls.__module__.startswith("codream.") and "[" not in cls.__name__:
            [definition] = ast.parse(inspect.getsource(cls)).body
            for statements in pairwise(definition.body):
                match statements:
                    case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        descriptions[name] = text
    return {name: descriptions.get(name, "") for name in config_class.model_fields}


def test_eleven_line_params_file_is_valid(tmp_path):
    assert len(MINIMAL_PARAMS.splitlines()) == 11
    (path := tmp_path / "params.yaml").write_text(MINIMAL_PARAMS)
    project = load_project(path)
    assert project.get_policy_task("pole").game.env_id == "CartPole-v1"
    assert project.resolve_agent("pole").vision == VAEConfig()
    assert project.resolve_policy("pole").search == CMAESConfig()
    assert project.teams == {}


def test_teams_only_params_file_is_valid(tmp_path):
    (path := tmp_path / "params.yaml").write_text(TEAMS_ONLY_PARAMS)
    project = load_project(path)
    team = project.resolve_team("hunters")
    assert (team.env_config.agent_count, team.a3c) == (3, A3CConfig())
    assert project.tasks == {}


def test_every_config_field_has_full_sentence_description():
    for module in pkgutil.walk_packages([str(Path(codream.__file__).parent)], "codream."):
        importlib.import_module(module.name)
    descriptions = {
        f"{config_class.__name__}.{name}": description
        for config_class in filter(holds_settings, list_subclasses(BaseConfig))
        for name, description in read_field_descriptions(config_class).items()
    }
    assert descriptions["VAEConfig.optimizer"].startswith("The optimizer")
    assert {key: text for key, text in descriptions.items() if not SENTENCE.fullmatch(text)} == {}


@pytest.mark.parametrize(
    ("vision", "expected"),
    [
        ({}, (0, 4)),
        ({"objects": 2, "steps": 5}, (0, 2)),
        ({"latent": 0}, (0, 4)),
        ({"objects": 0}, (16, 0)),
        ({"kl_weight": 0.1}, (16, 0)),
        ({"latent": 8, "objects": 3}, (8, 3)),
    ],
)
def test_frames_get_objects_unless_a_vae_is_configured(vision, expected):
    task = Task(game={"environment": "CartPole-v1", "pixels": True}, vision=vision)
    assert (task.vision.latent, task.vision.objects) == expected
