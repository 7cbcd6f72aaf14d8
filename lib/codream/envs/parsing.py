"""Parses an environment's config as the registered class that its `name` selects."""

from collections.abc import Callable, Mapping
from typing import Any

from codream.common.registry import Kind, get_component


def parse_named_config(
    values: object, kind: Kind, get_default_name: Callable[[Mapping[str, Any]], str], inspect: bool
) -> Any:
    """Validate the mapping `values`. With `inspect`, this may make the environment."""
    if not isinstance(values, Mapping):
        raise ValueError(f"should be a mapping of keys to values, not {type(values).__name__}")
    values = {"name": get_default_name(values), **values}
    try:
        config_class = get_component(kind, str(values["name"]))
    except ValueError as error:
        raise ValueError(f"name {error}") from None
    return config_class.model_validate(
        config_class.inspect_environment(values) if inspect else values
    )
