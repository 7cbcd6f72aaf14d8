"""R: the paper's rule component, which predicts the reward from the last few latents."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field
from torch import Tensor, nn

from codream.common.config import BaseConfig, Count, Fraction, Width
from codream.storage.weights import load_tensors, save_tensors
from codream.world_model.models.base import Model, build_mlp


class RewardArchitecture(BaseConfig):
    """The shape of R."""

    network: Literal["mlp", "rnn"] = "mlp"
    """Whether R is an MLP over the concatenated latents, or an RNN along them."""
    window: Annotated[Count, Field(le=32)] = 3
    """Number of consecutive latents that R reads for one reward, the current one included."""
    width: Width = 64
    """Number of units in each hidden layer."""
    layers: Annotated[Count, Field(le=8)] = 2
    """Number of hidden layers."""
    dropout: Annotated[Fraction, Field(lt=1)] = 0.0
    """Dropout probability after each hidden layer."""


class RewardModel(Model):
    """The paper's R."""

    kind = "rule"
    architecture_class = RewardArchitecture

    def __init__(self, architecture: RewardArchitecture, latent_dim: int) -> None:
        super().__init__(architecture, latent_dim=latent_dim)
        self.window = architecture.window
        self.network: nn.Module
        if architecture.network == "mlp":
            widths = [self.window * latent_dim, *[architecture.width] * architecture.layers, 1]
            self.network = nn.Sequential(nn.Flatten(), build_mlp(widths, architecture.dropout))
        else:
            self.network = _RecurrentNetwork(architecture, latent_dim)

    def forward(self, windows: Tensor) -> Tensor:
        """Return the reward, (batch), for the last step of `windows`: (batch, time, z)."""
        rewards: Tensor = self.network(windows)
        return rewards.squeeze(1).float()


class NoveltyReward(RewardModel):
    """Rewards a latent's squared distance from zero, which is the mean of the recorded ones."""

    def __init__(self) -> None:
        nn.Module.__init__(self)
        self.window = 1

    def forward(self, windows: Tensor) -> Tensor:
        """Return the reward, (batch), for `windows`: (batch, 1, z)."""
        return windows.square().mean((1, 2))


def save_reward_model(model: RewardModel | None, path: Path) -> None:
    """Write an agent's R. An agent without one has a file with no tensors."""
    if model:
        model.save(path)
    else:
        save_tensors(path, RewardModel.kind, {}, {})


def load_reward_model(path: Path) -> RewardModel | None:
    """Return what `save_reward_model` wrote to `path`."""
    tensors, _ = load_tensors(path, RewardModel.kind)
    return RewardModel.load(path) if tensors else None


class _RecurrentNetwork(nn.Module):
    def __init__(self, architecture: RewardArchitecture, latent_dim: int) -> None:
        super().__init__()
        width, layer_count, dropout = architecture.width, architecture.layers, architecture.dropout
        inner_dropout = dropout if layer_count > 1 else 0.0
        self.rnn = nn.RNN(latent_dim, width, layer_count, batch_first=True, dropout=inner_dropout)
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, 1))

    def forward(self, windows: Tensor) -> Tensor:
        rewards: Tensor = self.head(self.rnn(windows)[0][:, -1])
        return rewards
