"""Runs a stage from its spec, and refuses a result that the spec does not describe."""

import hashlib
import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, get_type_hints

import torch

from codream.common.config import parse_config
from codream.common.errors import CodreamError
from codream.common.fingerprint import (
    NUMERICS_PACKAGES,
    CodeFingerprint,
    get_package_versions,
    hash_file,
    stage_fingerprint,
)
from codream.common.process import file_lock
from codream.common.registry import import_plugins
from codream.common.torch_runtime import configure_allocator, use_single_thread
from codream.pipeline.imports import NEUTRAL_MODULES, is_installed, is_project_module
from codream.pipeline.paths import CHECKPOINTS, TIMINGS
from codream.pipeline.spec_inputs import are_specs_current
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.files import write_text

RUNNING_DIRECTORY = Path(".dvc/tmp/running")
_REMEDY = "run `dvc repro` without --single-item, or `codream stamp` first"


def run_stage(main: Callable[..., None], name: str, spec_path: Path, dvc_stage: str | None) -> None:
    """Call `main` with `name`, the config at `spec_path` and, if it takes one, a `checkpoint`.

    `dvc_stage` is a name such as `vae@car_left`, or None outside DVC, where nothing is resumed.
    """
    configure_allocator()
    spec_bytes = _read_current_spec(spec_path)
    spec = json.loads(spec_bytes)
    config, fingerprint = spec.pop("config"), CodeFingerprint(**spec)
    stage_fingerprint.set(fingerprint)
    import_plugins(fingerprint.plugins)
    types = get_type_hints(main, include_extras=True)
    arguments = {key: parse_config(types[key], config[key], spec_path, key) for key in config}
    with use_single_thread(), ExitStack() as stack:
        checkpoint = NO_CHECKPOINT
        if dvc_stage:
            stack.enter_context(file_lock(RUNNING_DIRECTORY / f"{dvc_stage}.lock"))
            compute_key = partial(_compute_checkpoint_key, dvc_stage, spec_bytes)
            checkpoint = Checkpoint(CHECKPOINTS / dvc_stage, compute_key)
        main(name, **arguments, **{"checkpoint": checkpoint} if "checkpoint" in types else {})
        checkpoint.delete()
        _validate_loaded_code(spec_path, spec_bytes, fingerprint)


def log_time(dvc_stage: str, start_time: float) -> None:
    """Append the stage's wall-clock seconds since `start_time`, and its CPU seconds."""
    with TIMINGS.open("a", encoding="utf-8") as log:
        log.write(f"{dvc_stage},{time.monotonic() - start_time:.1f},{sum(os.times()[:4]):.1f}\n")


def _read_current_spec(path: Path) -> bytes:
    if not path.is_file():
        raise CodreamError(f"{path} is missing; {_REMEDY}")
    content = path.read_bytes()
    if not are_specs_current(path):
        # Another process computes the spec, so that this one imports only what the stage uses.
        command = [sys.executable, "-m", "stages.check", str(path)]
        result = subprocess.run(command, stdout=subprocess.PIPE)
        if result.returncode or result.stdout.rpartition(b"\0")[2] != content:
            raise CodreamError(f"{path} does not match the present params and code; {_REMEDY}")
    return content


def _validate_loaded_code(path: Path, content: bytes, fingerprint: CodeFingerprint) -> None:
    """Raise unless the spec, which DVC is about to record, names the code that really ran."""
    if path.read_bytes() != content:
        raise CodreamError(f"{path} changed while this stage ran; run it again")
    if not are_specs_current(path) and (changed := fingerprint.find_difference()):
        raise CodreamError(f"{changed} changed while this stage ran; run it again")
    listed = {*fingerprint.modules, *NEUTRAL_MODULES}
    # There are thousands of modules, and a string comparison is far quicker than pathlib's.
    workspace_prefix = str(Path.cwd()).removesuffix(os.sep) + os.sep
    for name, module in list(sys.modules.items()):
        if name in listed or name.startswith("__"):
            continue
        file = os.fspath(getattr(module, "__dict__", {}).get("__file__") or "")
        is_users = file.startswith(workspace_prefix) and not is_installed(Path(file))
        if is_project_module(name) or is_users:
            raise CodreamError(
                f"this stage imported {name}, which {path} lacks, so an edit to it would go "
                "unnoticed; import it with an `import` statement at the top of the module that "
                "uses it"
            )


def _compute_checkpoint_key(dvc_stage: str, spec_bytes: bytes) -> str:
    from codream.pipeline.dvc_adapter import list_dependencies

    files = [
        file for path in list_dependencies(dvc_stage) for file in (path, *sorted(path.rglob("*")))
    ]
    inputs: list[Any] = [
        spec_bytes.decode(),
        {str(file): hash_file(file) for file in files},
        get_package_versions(NUMERICS_PACKAGES),
        dict(torch.cpu.get_capabilities()),  # they determine the precision and the order of sums
        _get_secret(dvc_stage),
    ]
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def _get_secret(dvc_stage: str) -> str:
    """Return this workspace's random value, so that a checkpoint from elsewhere never matches."""
    if not (path := RUNNING_DIRECTORY / f"{dvc_stage}.secret").exists():
        write_text(path, secrets.token_hex())
    return path.read_text(encoding="ascii")
