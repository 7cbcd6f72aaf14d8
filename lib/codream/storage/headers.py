"""The JSON header that every stored file carries: its kind, its format version and metadata."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from codream.common.errors import CodreamError, format_single_line
from codream.storage.files import make_damage_error, translate_read_errors
from codream.storage.migrations import migrate_header

FORMAT_VERSION = 2
_MANIFEST_NAME = "manifest.json"

Metadata = dict[str, Any]


def format_header(kind: str, metadata: Mapping[str, Any]) -> str:
    """Return the header of a file of `kind`."""
    return json.dumps({"kind": kind, "version": FORMAT_VERSION, **metadata})


def decode_header(text: str | bytes, kind: str, path: Path) -> Metadata:
    """Decode a header that has a `kind` and a `version`. An error calls the file a `kind` file."""
    with translate_read_errors(path, kind, TypeError, ValueError, RecursionError):
        header = json.loads(text)
    match header:
        case {"kind": str(), "version": int()}:
            return dict(header)
    raise make_damage_error(path, kind)


def extract_metadata(header: Metadata, kind: str, path: Path) -> Metadata:
    """Return the metadata in a decoded `header` of `kind`, migrated to the current format."""
    if (version := header["version"]) > FORMAT_VERSION:
        raise CodreamError(
            f"{path} has format version {version}, and this codream reads up to "
            f"{FORMAT_VERSION}; upgrade codream"
        )
    metadata = migrate_header(header)
    del metadata["version"]
    if (actual := metadata.pop("kind")) != kind:
        raise CodreamError(f"{path} is a {format_single_line(actual)} file, not a {kind} file")
    return metadata


def write_manifest(directory: Path, kind: str, metadata: Mapping[str, Any]) -> None:
    """Write the header of `directory`."""
    (directory / _MANIFEST_NAME).write_text(format_header(kind, metadata) + "\n", encoding="utf-8")


def read_manifest(directory: Path, kind: str) -> Metadata:
    """Return the metadata in the header of `directory`."""
    path = directory / _MANIFEST_NAME
    with translate_read_errors(path, kind):
        text = path.read_bytes()
    return extract_metadata(decode_header(text, kind, path), kind, path)
