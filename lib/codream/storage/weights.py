"""Named tensors in safetensors files, which load without running any code."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from codream.common.errors import CodreamError, format_single_line
from codream.storage.files import atomic_write, translate_read_errors
from codream.storage.headers import Metadata, decode_header, extract_metadata, format_header
from codream.storage.migrations import migrate_tensor_name

Module = TypeVar("Module", bound=nn.Module)

MAX_POLICY_HEADER_LENGTH = 1_000_000
# safetensors writes several metadata keys in a random order, so the header goes under one.
_HEADER_KEY = "codream"


def save_tensors(
    path: Path, kind: str, tensors: Mapping[str, Tensor], metadata: Mapping[str, Any]
) -> None:
    """Write `tensors` to `path` as a file of `kind`, with `metadata` in its header."""
    cpu_tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic_write(path) as temp_path:
        temp_path.write_bytes(save(cpu_tensors, {_HEADER_KEY: format_header(kind, metadata)}))


def load_tensors(path: Path, kind: str) -> tuple[dict[str, Tensor], Metadata]:
    """Return the tensors and the metadata of the file at `path`, which must be of `kind`."""
    header = decode_header(_read_header_text(path, kind), kind, path)
    metadata = extract_metadata(header, kind, path)
    with translate_read_errors(path, kind, SafetensorError), safe_open(path, "pt") as file:
        # safetensors maps the file into memory, so only a copy survives an overwrite.
        tensors = {name: tensor.clone() for name, tensor in file.get_tensors().items()}
    return {migrate_tensor_name(name, header): value for name, value in tensors.items()}, metadata


def read_policy_kind(path: Path) -> str:
    """Return the `kind` in the header of a file that is expected to hold a policy."""
    if len(text := _read_header_text(path, "policy")) > MAX_POLICY_HEADER_LENGTH:
        raise CodreamError(
            f"{path} has a header of {len(text):,} characters, and the maximum for a policy is "
            f"{MAX_POLICY_HEADER_LENGTH:,}"
        )
    return str(decode_header(text, "policy", path)["kind"])


def load_module(build: Callable[[], Module], tensors: Mapping[str, Tensor], path: Path) -> Module:
    """Return `build()`, frozen, with `tensors` from `path` as its weights.

    The shapes are first compared on the meta device, so that a header cannot cause an allocation
    that is larger than the file's tensors.
    """
    with torch.device("meta"):
        shapes = {name: tensor.shape for name, tensor in build().state_dict().items()}
    validate_weights(tensors, shapes, path)
    with torch.random.fork_rng([]):
        module = build()
    module.load_state_dict(tensors)
    return module.eval().requires_grad_(False)


def validate_names(tensors: Collection[str], expected: Collection[str], path: Path) -> None:
    """Raise unless the names of the `tensors` from `path` are exactly the `expected` ones."""
    if differing := set(tensors) ^ set(expected):
        name = min(differing)
        problem = "is missing" if name in expected else "does not match the header"
        raise CodreamError(f"{path}: tensor {format_single_line(name)} {problem}")


def validate_weights(
    tensors: Mapping[str, Tensor], shapes: Mapping[str, tuple[int, ...]], path: Path
) -> None:
    """Raise unless the `tensors` from `path` are finite, float32 and of exactly these `shapes`."""
    validate_names(tensors, shapes, path)
    for name, tensor in tensors.items():
        if tensor.shape != shapes[name]:
            problem = f"has shape {tuple(tensor.shape)}, not the header's {tuple(shapes[name])}"
        elif tensor.dtype != torch.float32:
            problem = f"has dtype {tensor.dtype}, not torch.float32"
        elif not tensor.isfinite().all():
            problem = "holds NaN or infinity"
        else:
            continue
        raise CodreamError(f"{path}: tensor {name} {problem}")


def _read_header_text(path: Path, kind: str) -> str:
    with translate_read_errors(path, kind, SafetensorError), safe_open(path, "pt") as file:
        return str((file.metadata() or {}).get(_HEADER_KEY, ""))
