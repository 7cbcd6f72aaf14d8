"""What every model shares: a file that holds its weights and just what rebuilds it."""

from collections.abc import Sequence
from inspect import signature
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import StrictBool
from torch import nn

from codream.common.config import BaseConfig, Width, parse_header
from codream.common.errors import CodreamError
from codream.storage.weights import load_module, load_tensors, save_tensors


class _ModelHeader(BaseConfig):
    architecture: dict[str, Any]
    sizes: dict[str, Any]


class Model(nn.Module):
    """A network whose constructor takes its architecture, then sizes that follow from its data."""

    kind: ClassVar[str]
    """The name of its section in params, and of its kind of file."""
    architecture_class: ClassVar[type[BaseConfig]]

    def __init__(self, architecture: BaseConfig, **sizes: int) -> None:
        super().__init__()
        # A training config is also an architecture, but its other settings are not stored.
        stored_keys = set(self.architecture_class.model_fields)
        self.metadata = {
            "architecture": architecture.model_dump(include=stored_keys),
            "sizes": sizes,
        }

    @classmethod
    def from_metadata(cls, metadata: object, path: Path) -> Self:
        """Return an untrained model of the shape in `metadata`, which was read from `path`."""
        header = parse_header(_ModelHeader, metadata, path, cls.kind)
        key = f"{cls.kind}.architecture"
        architecture = parse_header(cls.architecture_class, header.architecture, path, key)
        _, _, *parameters = signature(cls.__init__).parameters.values()
        optional = {x.name for x in parameters if x.default is not x.empty}
        if {*optional, *header.sizes} != {parameter.name for parameter in parameters}:
            names = ", ".join(parameter.name for parameter in parameters)
            raise CodreamError(f"{path} has an invalid header: {cls.kind}.sizes must be {names}")
        sizes = {}
        for parameter in (x for x in parameters if x.name in header.sizes):
            size_type: Any = StrictBool if parameter.annotation is bool else Width
            key = f"{cls.kind}.sizes.{parameter.name}"
            sizes[parameter.name] = parse_header(size_type, header.sizes[parameter.name], path, key)
        return cls(architecture, **sizes)

    def save(self, path: Path) -> None:
        """Write the weights and the metadata to `path`."""
        save_tensors(path, self.kind, self.state_dict(), self.metadata)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the frozen model that `save` wrote to `path`."""
        tensors, metadata = load_tensors(path, cls.kind)
        return load_module(lambda: cls.from_metadata(metadata, path), tensors, path)


def build_mlp(widths: Sequence[int], dropout: float = 0.0) -> nn.Sequential:
    """Return linear layers from `widths[0]` to `widths[-1]` features, with ReLU between them."""
    layers: list[nn.Module] = []
    for input_dim, output_dim in pairwise(widths):
        layers += [nn.Linear(input_dim, output_dim), nn.ReLU(inplace=True), nn.Dropout(dropout)]
    return nn.Sequential(*layers[:-2])
