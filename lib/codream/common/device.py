"""The device and the precision of training and dreams. Real episodes use fp32 on the CPU."""

from dataclasses import dataclass
from typing import Literal

import torch

from codream.common.errors import CodreamError

DeviceName = Literal["cpu", "cuda", "auto"]
"""`auto` is a CUDA GPU where PyTorch finds one, and the CPU elsewhere."""
Precision = Literal["auto", "fp32", "bf16"]
"""`auto` is bf16 where the hardware has instructions for it, and fp32 elsewhere."""


def resolve_device_name(name: DeviceName) -> DeviceName:
    """Return `name`, with `auto` replaced by this machine's device."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    return name


@dataclass(frozen=True)
class Backend:
    """The `precision` and `device` settings."""

    precision: Precision = "fp32"
    device_name: DeviceName = "cpu"

    @property
    def device(self) -> torch.device:
        """The device that `device_name` selects."""
        if self.device_name == "cuda" and not torch.cuda.is_available():
            raise CodreamError("device is cuda, but PyTorch finds no CUDA GPU; use cpu or auto")
        return torch.device(resolve_device_name(self.device_name))

    def autocast(self) -> torch.autocast:
        """Return a context for matrix products. Weights, updates and losses stay in fp32."""
        if (device_type := self.device.type) == "cuda":
            has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            has_bf16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
        enabled = has_bf16 if self.precision == "auto" else self.precision == "bf16"
        return torch.autocast(device_type, torch.bfloat16, enabled)


def get_compute_dtype(device: torch.device) -> torch.dtype:
    """Return the dtype of matrix products on `device` under the current autocast state."""
    has_autocast = torch.amp.is_autocast_available(device.type)
    is_enabled = has_autocast and torch.is_autocast_enabled(device.type)
    return torch.bfloat16 if is_enabled else torch.float32
