"""Profiles: short overlays on the default params, expanded into plain params files."""

import copy
from collections.abc import Iterator, Mapping, MutableMapping
from itertools import product
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import RoundTripRepresenter

from codream.common.errors import CodreamError

_PROFILE_DIRECTORY = Path(__file__).resolve().parent / "profiles"
_GLOBAL_KEYS = {"plugins", "device", "precision", "random_play", "team"}


def list_profiles() -> list[str]:
    """Return the names of the profiles."""
    return sorted(["default", *(path.stem for path in _PROFILE_DIRECTORY.glob("*.yaml"))])


def validate_profile(name: str) -> None:
    """Raise unless there is a profile with this `name`."""
    if name not in (names := list_profiles()):
        raise CodreamError(f"there is no profile {name!r}; use one of {', '.join(names)}")


def write_params(default_path: Path, profile: str, output_path: Path) -> None:
    """Write the params at `default_path`, with `profile` applied, to `output_path`.

    A profile's `keep` names the only entries that stay, and its `sweeps` list entries to generate.
    Its other keys are merged in. An entry that is `like` another starts as a copy of that one.
    """
    yaml = YAML()
    yaml.width = 100
    yaml.default_flow_style = None  # a new list of scalars takes one line
    yaml.Representer = _ParamsRepresenter
    params = yaml.load(default_path)
    if profile != "default":
        overlay = YAML(typ="safe").load(_PROFILE_DIRECTORY / f"{profile}.yaml")
        if (kept := overlay.pop("keep", None)) is not None:
            for section, name in ((key, name) for key in kept for name in kept[key]):
                if name not in params.get(section, ()):
                    raise CodreamError(
                        f"{profile} builds on {section}.{name}; add it to {default_path}"
                    )
            _remove_other_entries(params, kept)
        for section, sweeps in overlay.pop("sweeps", {}).items():
            for sweep in sweeps:
                params.setdefault(section, {}).update(_expand_sweep(**sweep))
        _merge(params, overlay)
    yaml.dump(params, output_path)


class _ParamsRepresenter(RoundTripRepresenter):
    def represent_data(self, data: Any) -> Any:
        if data is None:
            return self.represent_scalar("tag:yaml.org,2002:null", "null")
        if type(data) is dict and not any(isinstance(item, Mapping) for item in data.values()):
            # In a flow mapping, DVC rewrites a string with "?" in a form that it cannot parse.
            is_flow = len(str(data)) < 90 and "?" not in str(data)
            return self.represent_mapping("tag:yaml.org,2002:map", data, is_flow)
        return super().represent_data(data)


def _remove_other_entries(params: MutableMapping[str, Any], kept: Mapping[str, list[str]]) -> None:
    for section in [key for key in params if key not in _GLOBAL_KEYS]:
        if section in kept:
            params[section] = {name: params[section][name] for name in kept[section]}
        else:
            del params[section]
    if "arenas" not in kept:
        params.pop("team", None)


def _expand_sweep(
    base: Mapping[str, Any], axes: list[Mapping[str, Any]], seeds: int | list[int]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield an entry for each seed and each choice on every axis, named like `armi_toxic_0`."""
    for choices in product(*(axis.items() for axis in axes)):
        for seed in range(seeds) if isinstance(seeds, int) else seeds:
            entry: dict[str, Any] = {}
            for values in (base, *(values for _, values in choices), {"seed": seed}):
                _merge(entry, values)
            yield "_".join([*(label for label, _ in choices), str(seed)]), entry


def _merge(values: MutableMapping[str, Any], overlay: Mapping[str, Any]) -> None:
    for key, value in overlay.items():
        if not isinstance(value, Mapping):
            values[key] = copy.deepcopy(value)
            continue
        if "like" in value:
            values[key] = copy.deepcopy(values[value["like"]])
        elif not isinstance(values.get(key), Mapping):
            values[key] = {}
        _merge(values[key], {name: item for name, item in value.items() if name != "like"})
