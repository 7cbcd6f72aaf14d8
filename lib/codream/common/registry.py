"""The one registry of components, which load by name.

Built-in components are listed as import paths, so that a process imports only those that it uses.
Stored files hold a component's name, never its import path.
"""

import importlib
import pkgutil
import traceback
from collections.abc import Iterable
from typing import Any, Literal

from codream.common.errors import CodreamError, describe_exception

Kind = Literal[
    "environment", "team_environment", "bias", "aggregator", "learner", "encoder", "communication"
]

_components: dict[Kind, dict[str, str | type]] = {
    "environment": {
        "car_racing": "codream.envs.car_racing.config:CarRacingConfig",
        "take_cover": "codream.envs.take_cover.config:TakeCoverConfig",
        "gymnasium": "codream.envs.generic.config:GymnasiumConfig",
        "atari": "codream.envs.atari.config:AtariConfig",
    },
    "team_environment": {
        "predator_prey": "codream.envs.predator_prey.config:PredatorPreyConfig",
        "pettingzoo": "codream.envs.multi_agent.config:PettingZooConfig",
    },
    "bias": {
        "none": "codream.world_model.bias_transforms:Identity",
        "occlusion": "codream.world_model.bias_transforms:Occlusion",
        "magnification": "codream.world_model.bias_transforms:Magnification",
        "ColourBlind": "codream.world_model.bias_transforms:Grayscale",
        "features": "codream.world_model.bias_transforms:FeatureSelection",
    },
    "aggregator": {
        "sum": "codream.world_model.models.aggregator:Sum",
        "mean": "codream.world_model.models.aggregator:Mean",
        "aligned": "codream.world_model.models.aggregator:AlignedSum",
        "vote": "codream.world_model.models.aggregator:Vote",
        "Largest": "codream.world_model.models.aggregator:Max",
    },
    "learner": {
        "evolution": "codream.world_model.learners.cma_es:CMAESLearner",
        "gradient": "codream.world_model.learners.backprop:BackpropLearner",
        "actor_critic": "codream.world_model.learners.actor_critic:ActorCriticLearner",
    },
    "encoder": {
        "patches": "codream.world_model.models.encoders:PatchEncoder",
        "world_models": "codream.world_model.models.encoders:ConvEncoder",
    },
    "communication": {
        "il": "codream.marl.communication:CommunicationModule",
        "dial": "codream.marl.communication:DIAL",
        "commnet": "codream.marl.communication:CommNet",
        "vain": "codream.marl.communication:VAIN",
        "attention": "codream.marl.communication:AttentionIntegration",
        "recurrent": "codream.marl.communication:RecurrentIntegration",
        "armi": "codream.marl.communication:ARMI",
        "Loudest": "codream.marl.communication:MaxPooling",
    },
}
_imported_plugins: list[str] = []


def add_component(kind: Kind, name: str, component: type) -> None:
    """Register `component` as `name`. Only a reloaded definition may replace an earlier one."""
    if kind not in _components:
        raise CodreamError(f"register: kind must be one of {', '.join(_components)}, not {kind!r}")
    existing = _components[kind].get(name, component)
    if isinstance(existing, str) or _get_import_path(existing) != _get_import_path(component):
        raise CodreamError(
            f"register: the {kind} {name!r} is already {_get_import_path(existing)}; choose "
            f"another name for {_get_import_path(component)}"
        )
    _components[kind][name] = component


def get_component(kind: Kind, name: str) -> Any:
    """Return the class that is registered as `name`, importing it if it is built in."""
    return resolve_class(_components[kind][validate_name(kind, name)])


def get_component_module(kind: Kind, name: str) -> str:
    """Return the name of the module that defines a component, without importing it."""
    return get_module_name(_components[kind][name])


def list_names(kind: Kind) -> list[str]:
    """Return the registered names of one `kind`."""
    return list(_components[kind])


def validate_name(kind: Kind, name: str) -> str:
    """Return `name`, or raise a ValueError that lists the registered names of its `kind`."""
    if name not in _components[kind]:
        raise ValueError(
            f"should be one of {', '.join(_components[kind])}, or a name that a plugin registers, "
            f"not {name!r}"
        )
    return name


def resolve_class(reference: str | type) -> Any:
    """Return `reference` if it is a class, or import it if it is a path such as `module:Class`."""
    return pkgutil.resolve_name(reference) if isinstance(reference, str) else reference


def get_module_name(reference: str | type) -> str:
    """Return the module of a class, or of an import path such as `module:Class`."""
    return _get_import_path(reference).partition(":")[0]


def import_plugins(module_names: Iterable[str]) -> None:
    """Import users' modules, which register their components as a side effect."""
    for name in module_names:
        try:
            importlib.import_module(name)
        except Exception as error:
            location = _format_location(error, name.partition(".")[0])
            message = f"plugins: cannot import {name}: {describe_exception(error)}{location}"
            raise CodreamError(message) from None
        if name not in _imported_plugins:
            _imported_plugins.append(name)


def list_imported_plugins() -> list[str]:
    """Return the modules that a worker must import to have this process's components."""
    return list(_imported_plugins)


def _format_location(error: Exception, package: str) -> str:
    """Return the last line of `package` in the traceback of `error`, or an empty string."""
    location = ""
    for frame, line_number in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").partition(".")[0] == package:
            location = f" ({frame.f_code.co_filename}, line {line_number})"
    return location


def _get_import_path(reference: str | type) -> str:
    if isinstance(reference, str):
        return reference
    return f"{reference.__module__}:{reference.__qualname__}"
