"""Generates the reference of `params.yaml` from the config classes and their docstrings."""

import ast
import inspect
import json
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from codream.common import registry
from codream.common.config import MAX_COUNT, BaseConfig
from codream.config.schema import Project
from codream.config.task import Task
from codream.envs.base import EnvConfig, ExplorationConfig
from codream.envs.multi_agent.base import MultiAgentEnvConfig
from codream.reporting.markdown import format_table

# For a field with a validator, pydantic's schema has the short name of each bound.
_BOUND_SIGNS = {
    **dict.fromkeys(("minimum", "ge"), "≥"),
    **dict.fromkeys(("exclusiveMinimum", "gt"), ">"),
    **dict.fromkeys(("maximum", "le"), "≤"),
    **dict.fromkeys(("exclusiveMaximum", "lt"), "<"),
}
_TYPE_NAMES = {"boolean": "true or false", "object": "mapping"}
_HEADER = ["key", "values", "default", "meaning"]


def format_reference() -> Iterator[str]:
    """Yield Markdown blocks with a table for each config class, where it first occurs."""
    yield from _format_section(Project, path="", variant="", formatted_classes=set())


def _format_section(
    config_class: type[BaseConfig], path: str, variant: str, formatted_classes: set[type]
) -> Iterator[str]:
    """Yield the table of the section at the dotted `path`, then those of its subsections."""
    if config_class in formatted_classes:
        return
    formatted_classes.add(config_class)
    # A field without `repr`, such as `spaces`, is computed and never written in params.
    fields = {key: field for key, field in config_class.model_fields.items() if field.repr}
    schemas = config_class.model_json_schema(by_alias=False)["properties"]
    docstrings = _read_field_docstrings(config_class)
    rows = [
        [
            f"`{field.alias or key}`",
            _format_values(field, schemas[key]),
            _format_default(field),
            docstrings[key],
        ]
        for key, field in fields.items()
    ]
    subsections = [
        (subsection, f"{path}.{key}".lstrip(".") + (".NAME" if is_mapping else ""), name)
        for key, field in fields.items()
        for is_mapping in ["additionalProperties" in schemas[key]]
        for name, subsection in _find_config_classes(field.annotation)
    ]
    if config_class is Task:
        for name in registry.list_names("learner"):
            meaning = f"The settings of `learner: {name}`."
            rows.append([f"`{name}`", "mapping", "`{}`", meaning])
            learner_config = registry.get_component("learner", name).config_class
            subsections.append((learner_config, f"{path}.{name}", ""))
    title = f"`{path}`" if path else "Top level"
    yield f"## {title} ({variant})" if variant else f"## {title}"
    yield " ".join(inspect.cleandoc(config_class.__doc__ or "").partition("\n\n")[0].split())
    yield format_table(_HEADER, rows, text_column_count=len(_HEADER))
    for subsection in subsections:
        yield from _format_section(*subsection, formatted_classes)


def _find_config_classes(annotation: Any) -> Iterator[tuple[str, type[BaseConfig]]]:
    """Yield each config class in `annotation`, after the registered name that selects it."""
    if annotation is EnvConfig:
        yield from _list_components("environment")
    elif annotation is MultiAgentEnvConfig:
        yield from _list_components("team_environment")
    elif annotation is ExplorationConfig:
        for name, env_class in _list_components("environment"):
            yield name, registry.resolve_class(env_class.exploration_class)
    elif arguments := get_args(annotation):
        for argument in arguments:
            yield from _find_config_classes(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseConfig):
        yield "", annotation


def _list_components(kind: registry.Kind) -> list[tuple[str, Any]]:
    return [(name, registry.get_component(kind, name)) for name in registry.list_names(kind)]


def _read_field_docstrings(config_class: type[BaseConfig]) -> dict[str, str]:
    """Return the string below each field's definition. A subclass's replaces its base's."""
    docstrings = {}
    for base in reversed(config_class.__mro__[: config_class.__mro__.index(BaseConfig)]):
        [definition] = ast.parse(inspect.getsource(base)).body
        assert isinstance(definition, ast.ClassDef)
        for statements in pairwise(definition.body):
            match statements:
                case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    text = re.sub(r"(?<!`)\b(None|null)\b", "`null`", " ".join(text.split()))
                    docstrings[key] = text.replace("|", r"\|")
    return docstrings


def _format_default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    # A section's own table has the defaults of the keys that it does not set.
    value = TypeAdapter(Any).dump_python(default, mode="json", exclude_unset=True)
    return "`" + json.dumps(value).replace('"', "") + "`"


def _format_values(field: FieldInfo, schema: Mapping[str, Any]) -> str:
    for validator in (getattr(item, "func", None) for item in field.metadata):
        if validator is not None and getattr(validator, "func", None) is registry.validate_name:
            return ", ".join(f"`{name}`" for name in registry.list_names(validator.args[0]))
    return _format_schema(schema)


def _format_schema(schema: Mapping[str, Any]) -> str:
    if "anyOf" in schema:
        return ", or ".join(dict.fromkeys(map(_format_schema, schema["anyOf"])))
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(f"`{choice}`" for choice in choices)
    if (type_name := schema.get("type", "object")) == "array":
        max_length = f" up to {schema['maxItems']}" if "maxItems" in schema else ""
        return f"list of{max_length}: {_format_schema(schema['items'])}"
    bounds = {
        sign: schema[key]
        for key, sign in _BOUND_SIGNS.items()
        if schema.get(key, MAX_COUNT) != MAX_COUNT
    }
    for inclusive_sign, exclusive_sign in ("≥>", "≤<"):
        if exclusive_sign in bounds:
            bounds.pop(inclusive_sign, None)
    limits = ", ".join(f"{sign} {bound:,.12g}" for sign, bound in bounds.items())
    return f"{_TYPE_NAMES.get(type_name, type_name)} {limits}".rstrip()
