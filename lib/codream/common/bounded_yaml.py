"""YAML 1.2 parsing with a limit on the size to which aliases expand."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

MAX_EXPANDED_SIZE = 5_000_000
"""The limit, in characters of scalars plus one for each node, with every alias expanded."""


def compose_yaml(text: str) -> Node | None:
    """Return the root node of `text`. Raise a one-line ValueError if it is invalid or too large."""
    with _translate_yaml_errors():
        root: Node | None = YAML(typ="safe", pure=True).compose(text)
        if root is not None and _compute_expanded_size(root) > MAX_EXPANDED_SIZE:
            raise ValueError(f"exceeds {MAX_EXPANDED_SIZE:,} characters with its aliases expanded")
    return root


def construct_yaml(root: Node | None) -> Any:
    """Return the value of the document that `compose_yaml` gave as `root`."""
    with _translate_yaml_errors():
        constructor = YAML(typ="safe", pure=True).constructor
        return None if root is None else constructor.construct_document(root)


def parse_yaml(text: str) -> Any:
    """Return the value of `text`. Raise a one-line ValueError if it is invalid or too large."""
    return construct_yaml(compose_yaml(text))


@contextmanager
def _translate_yaml_errors() -> Iterator[None]:
    try:
        yield
    except MarkedYAMLError as error:
        problem = re.sub(r" with value .*", "", str(error.problem), flags=re.DOTALL)
        raise ValueError(f"line {error.problem_mark.line + 1}: {problem}") from None
    except RecursionError:
        raise ValueError("is nested too deeply, or has an alias inside its own anchor") from None
    # ruamel raises the built-in errors for explicit tags such as `!!bool maybe`.
    except (YAMLError, LookupError, TypeError, ValueError) as error:
        raise ValueError(str(error).partition("\n")[0]) from None


def format_yaml(value: Any) -> str:
    """Return the text that `parse_yaml` maps back to `value`, with the key order preserved."""
    yaml, stream = YAML(typ="safe", pure=True), StringIO()
    # ruamel cannot parse all of its own output in flow style, or with folded or unescaped strings.
    yaml.default_flow_style, yaml.allow_unicode, yaml.width = False, False, MAX_EXPANDED_SIZE
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(value, stream)
    return stream.getvalue()


def _compute_expanded_size(root: Node) -> int:
    @cache
    def compute_size(node: Node) -> int:
        if isinstance(node, ScalarNode):
            return 1 + len(node.value)
        if isinstance(node, MappingNode):
            return 1 + sum(compute_size(key) + compute_size(value) for key, value in node.value)
        return 1 + sum(map(compute_size, node.value))

    return compute_size(root)
