"""Tells quickly, and without torch, whether anything has changed since the specs were written."""

import hashlib
import json
import os
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

from codream.common.fingerprint import hash_file
from codream.common.source import find_module_path
from codream.pipeline.paths import SPECS
from codream.storage.files import write_text

_RECORD_PATH = Path(".dvc/tmp/codream-specs.json")
_LIBRARY = Path(__file__).resolve().parents[1]


def hash_spec_inputs(user_modules: Iterable[str]) -> str:
    """Hash the bytes of params and code, the installed versions, and which GPUs are visible."""
    paths = [
        Path("params.yaml"),
        Path("dvc.yaml"),
        *sorted(_LIBRARY.rglob("*.py")),
        *sorted(Path("stages").glob("*.py")),
        *(find_module_path(name) or Path() for name in user_modules),
    ]
    distributions = {path.name for entry in sys.path for path in Path(entry).glob("*.*-info")}
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES"), sorted(map(str, Path("/dev").glob("nvidia*")))
    inputs = [list(map(hash_file, paths)), sorted(distributions), gpus]
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()


def record_spec_inputs(user_modules: Collection[str], inputs_hash: str) -> None:
    """Record that the specs on disk follow from the inputs that have `inputs_hash`."""
    record = {"user_modules": list(user_modules), "inputs": inputs_hash, "specs": _hash_specs()}
    write_text(_RECORD_PATH, json.dumps(record))


def are_specs_current(path: Path | None = None) -> bool:
    """Return whether the spec at `path`, or every spec, is certain to match params and code."""
    try:
        record = json.loads(_RECORD_PATH.read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    if path is None:
        is_intact = record["specs"] == _hash_specs()
    else:
        is_intact = record["specs"].get(str(path)) == hash_file(path)
    return bool(is_intact and record["inputs"] == hash_spec_inputs(record["user_modules"]))


def _hash_specs() -> dict[str, str]:
    return {str(path): hash_file(path) for path in SPECS.glob("*/*.json")}
