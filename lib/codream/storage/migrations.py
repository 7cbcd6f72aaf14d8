"""Converts headers, tensor names and params of format 1 to the current format.

Headers are untrusted. A value of an unexpected type is passed through, for validation to reject.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from codream.common.bounded_yaml import compose_yaml

# fmt: off
RENAMED_PARAMS = {
    "twins": "memory_replicas",
    "twins.*.of": "source_agent",
    "refereed": "real_env_policies",
    "refereed.*.of": "source_policy",
    "refereed.*.way": "method",
    "portraits": "team_figures",
    "portraits.*.beside": "baseline",
    "traces": "temperature_sweeps",
    "tasks.*.chorus": "coupling",
    "tasks.*.collect.off_road_patience": "off_road_timeout",
    "tasks.*.collect.off_road_share": "no_timeout_probability",
    "tasks.*.collect.longest_hold": "max_action_duration",
    "tasks|agents.*.memory.carry": "state_carry_probability",
    "tasks|groups|few_shots.*.translator.meta.pull": "outer_learning_rate",
    "tasks|policies.*.dream.decisions": "horizon",
    "tasks|policies.*.dream.caution": "shortfall_penalty",
    "tasks|policies.*.dream.least_alive": "min_continue_probability",
    "tasks|policies.*.gradient|search.reach": "gradient_decay",
    "tasks|policies.*.gradient|search.restraint": "action_penalty",
    "tasks.*.evaluation.misled": "shuffled_observations",
    "tasks.*.evaluation.pictures": "video_frames",
    "team.a3c.largest_gradient": "max_grad_norm",
    "teams.*.a3c.largest_gradient": "max_grad_norm",
}
"""The new name of the last key in each dotted path. `*` is any key, and `|` separates choices."""
# fmt: on
RENAMED_STAGE_KINDS = ("twin", "referee", "evaluate_refereed", "trace", "portray_team")
"""Kinds of stage that only the lock file of an upgraded workspace can name."""

_RENAMED_KINDS = {"chorus": "coupling", "trail": "training history", "starts": "initial states"}
_ARCHITECTURE_KEYS = {
    "vision": ("latent", "network", "widths"),
    "memory": ("hidden", "head", "gaussians"),
    "rule": ("network", "window", "width", "layers", "dropout"),
    "translator": ("widths", "dropout"),
    "coupling": ("widths",),
}
_RENAMED_SIZES = {
    "latent": "latent_dim",
    "controls": "action_dim",
    "members": "member_count",
    "state": "hidden_dim",
    "gaussians": "component_count",
}
_RENAMED_TENSORS = {
    "rule": {r"^reader\.": "network."},
    "team policy": {
        r"^observe\.": "encoder.",
        r"^method\.": "communication.",
        r"^communication\.voice\.": "communication.message_layer.",
        r"^communication\.address\.": "communication.key_layer.",
        r"^communication\.cells$": "communication.lstm_weight",
        r"^outputs\.": "output_layer.",
    },
}


def migrate_header(header: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of `header` in the current format."""
    header = dict(header)
    if header["version"] != 1:
        return header
    header["kind"] = kind = _RENAMED_KINDS.get(header["kind"], header["kind"])
    if kind in _ARCHITECTURE_KEYS:
        return dict(_migrate_model(header, kind))
    for key in {"game", "arena"} & set(header):
        header[key] = _rename_keys(header[key], {"found": "spaces"})
    match header:
        case {"kind": "policy", "members": list(members)}:
            header["members"] = list(map(_migrate_member, members))
        case {"kind": "team policy", "arena": {"spaces": dict(spaces)} as arena}:
            renamed = {"features": "observation_dim", "choices": "actions"}
            header["arena"] = arena | {
                "spaces": {agent: _rename_keys(entry, renamed) for agent, entry in spaces.items()}
            }
        case {"kind": "translators", "chorus": has_coupling}:
            header["coupling"] = "chorus.safetensors" if has_coupling else None
            del header["chorus"]
    if kind == "team policy":
        header.pop("actions", None)  # the arena determines it
    renamed = {"origin": "training", "levels": "seeds" if "rows" not in header else "seed_count"}
    return dict(_rename_keys(header, renamed))


def migrate_tensor_name(name: str, header: Mapping[str, Any]) -> str:
    """Return the current name of a tensor in the file that has this unmigrated `header`."""
    if header["version"] == 1:
        for pattern, replacement in _RENAMED_TENSORS.get(header["kind"], {}).items():
            name = re.sub(pattern, replacement, name)
    return name


def migrate_params(text: str) -> str:
    """Return the `text` of a params file with its keys renamed, and every other byte unchanged."""
    root = compose_yaml(text)
    replacements = {
        (node.start_mark.index, node.end_mark.index): (node.value, new_name)
        for pattern, new_name in RENAMED_PARAMS.items()
        for _, node in _find_key_nodes(root, pattern.split("."))
    }
    for (start, end), (old_name, new_name) in sorted(replacements.items(), reverse=True):
        # A key's span includes its anchor, its tag and its quotes.
        prefix, found_name, suffix = text[start:end].rpartition(old_name)
        if not found_name:  # the key is written with escape sequences
            prefix = suffix = ""
        text = text[:start] + prefix + new_name + suffix + text[end:]
    return text


def find_renamed_params(root: Node | None) -> Iterator[tuple[str, str]]:
    """Yield the dotted path and the new name of each format 1 key in a params document."""
    for pattern, new_name in RENAMED_PARAMS.items():
        for path, _ in _find_key_nodes(root, pattern.split(".")):
            yield ".".join(path), new_name


def _find_key_nodes(node: Node | None, pattern: list[str]) -> Iterator[tuple[list[str], Node]]:
    for key, value in node.value if isinstance(node, MappingNode) else ():
        if key.value == "<<":
            for merged in value.value if isinstance(value, SequenceNode) else [value]:
                yield from _find_key_nodes(merged, pattern)
        elif pattern[0] == "*" or key.value in pattern[0].split("|"):
            matches = _find_key_nodes(value, pattern[1:]) if pattern[1:] else [([], key)]
            yield from (([str(key.value), *path], found) for path, found in matches)


def _migrate_member(member: Any) -> Any:
    if not isinstance(member, dict):
        return member
    return {key: _migrate_model(value, key) for key, value in member.items()}


def _migrate_model(model: Any, kind: str) -> Any:
    """Keep only what rebuilds the model. Format 1 also stored its training settings."""
    match model:
        case {"settings": dict(settings), "sizes": dict(sizes), **others} if (
            kind in _ARCHITECTURE_KEYS
        ):
            sizes = _rename_keys(sizes, _RENAMED_SIZES)
            sizes.pop("scene_rows", None)
            if kind == "memory":
                sizes["predicts_termination"] = settings.get("death_weight") is not None
            keys = _ARCHITECTURE_KEYS[kind]
            architecture = {key: value for key, value in settings.items() if key in keys}
            return others | {"architecture": architecture, "sizes": sizes}
    return model


def _rename_keys(values: Any, new_names: Mapping[str, str]) -> Any:
    if not isinstance(values, dict):
        return values
    return {new_names.get(key, key): value for key, value in values.items()}
