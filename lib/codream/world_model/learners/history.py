"""The record of a controller's training."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import torch
from torch import Tensor

from codream.common.config import parse_header
from codream.storage.files import make_damage_error
from codream.storage.results import Curve
from codream.storage.weights import load_tensors, save_tensors

SNAPSHOT_COUNT = 10
_KIND = "training history"


@dataclass
class TrainingHistory:
    """The returns at each update, and the controller at evenly spaced updates."""

    total_updates: int
    curve: Curve = field(default_factory=list)
    snapshots: dict[int, Tensor] = field(default_factory=dict)
    """The controller by update number. The last one is the result."""

    @property
    def update_count(self) -> int:
        """The number of updates so far."""
        return len(self.curve)

    @property
    def controller(self) -> Tensor:
        """The final controller, (parameters)."""
        return self.snapshots[self.total_updates]

    def record_update(self, controller: Tensor, mean: float, **statistics: float) -> None:
        """Add an update, with the `controller` that training would end on and its `mean` return."""
        self.curve.append({"step": self.update_count + 1, "mean": mean, **statistics})
        if self.update_count * SNAPSHOT_COUNT % self.total_updates < SNAPSHOT_COUNT:
            self.snapshots[self.update_count] = controller.detach().float().cpu().clone()

    @classmethod
    def concatenate(cls, histories: Sequence[Self]) -> Self:
        """Merge `histories` of equal length: concatenate controllers, and average returns."""
        curve = [
            {key: fmean(row[key] for row in rows) for key in rows[0]} | {"step": rows[0]["step"]}
            for rows in zip(*(history.curve for history in histories), strict=True)
        ]
        snapshots = {
            update: torch.cat([history.snapshots[update] for history in histories])
            for update in histories[0].snapshots
        }
        return cls(histories[0].total_updates, curve, snapshots)

    def save(self, path: Path) -> None:
        """Write the snapshots and the curve to `path`."""
        tensors = {str(update): controller for update, controller in self.snapshots.items()}
        save_tensors(path, _KIND, tensors, {"curve": self.curve})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the history that `save` wrote to `path`."""
        tensors, metadata = load_tensors(path, _KIND)
        curve = parse_header(Curve, metadata.get("curve"), path, "curve")
        snapshots = parse_header(dict[int, Any], tensors, path, "snapshots")
        if len(curve) not in snapshots:
            raise make_damage_error(path, _KIND)
        return cls(len(curve), curve, dict(sorted(snapshots.items())))
