"""The keyword arguments of a user's environment, stored without any change of type."""

import json
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer

from codream.common.bounded_yaml import format_yaml, parse_yaml


def _serialize_arguments(arguments: dict[str, Any]) -> dict[str, Any] | str:
    """Headers are JSON, which lacks integer keys, dates and sets. Those need YAML text."""
    with suppress(TypeError):
        if json.loads(json.dumps(arguments)) == arguments:
            return arguments
    return format_yaml(arguments)


def _deserialize_arguments(value: Any) -> Any:
    return parse_yaml(value) if isinstance(value, str) else value


Arguments = Annotated[
    dict[str, Any], BeforeValidator(_deserialize_arguments), PlainSerializer(_serialize_arguments)
]
