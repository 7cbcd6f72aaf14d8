"""Reads a params file as DVC does, without validating its values or importing torch."""

import sys
from pathlib import Path
from typing import Any

from codream.common.bounded_yaml import compose_yaml, construct_yaml
from codream.common.errors import CodreamError
from codream.storage.migrations import find_renamed_params

PARAMS_PATH = Path("params.yaml")


def read_params_text(path: Path = PARAMS_PATH) -> str:
    """Return the text of the params file at `path`, with its line endings unchanged."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        raise CodreamError(
            f"{path} is missing; run this in a workspace, or make one with `codream init`"
        ) from None
    except UnicodeDecodeError:
        raise CodreamError(f"{path}: save this file as UTF-8, which DVC requires") from None


def read_params(path: Path = PARAMS_PATH) -> Any:
    """Return the values in the params file at `path`."""
    try:
        root = compose_yaml(read_params_text(path))
        renamed_keys = dict(find_renamed_params(root))
        values = construct_yaml(root)
    except ValueError as error:
        raise CodreamError(f"{path}: {error}") from None
    if renamed_keys:
        lines = (f"{path}: {key}: renamed to {name}" for key, name in renamed_keys.items())
        raise CodreamError("\n".join([*lines, "rename these keys, or run `codream upgrade`"]))
    return values


def add_import_directory(directory: Path) -> None:
    """Make the modules in a workspace's `directory` importable, as they are for its stages."""
    if (entry := str(directory.resolve())) not in sys.path:
        sys.path.insert(1, entry)
