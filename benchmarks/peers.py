"""The baselines. Usage, in the peers' venv: `python peers.py NAME JSON_ARGUMENTS`.

For each line on stdin, the workload `NAME` runs once and its step count is printed.
"""

import json
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

VMAS_STEP_COUNT = 3

Workload = Callable[[], int]


def make_envpool_car(seed: int, actions: list[list[float]]) -> Workload:
    import envpool

    env = envpool.make_gymnasium("CarRacing-v3", num_envs=1, num_threads=1, seed=seed)

    def replay_actions() -> int:
        env.reset()
        for action in np.array(actions, np.float32):
            env.step(action[None])
        return len(actions)

    return replay_actions


def make_vmas_tag(
    env_count: int, predator_count: int, prey_count: int, toxin_count: int
) -> Workload:
    """VMAS computes observations for its prey, so all prey but one are replaced by landmarks."""
    import vmas

    env = vmas.make_env(
        "simple_tag",
        env_count,
        continuous_actions=False,
        num_adversaries=predator_count,
        num_good_agents=1,
        num_landmarks=prey_count + toxin_count - 1,
    )
    actions = [torch.randint(5, (env_count, 1)) for _ in env.agents]

    def step_envs() -> int:
        for _ in range(VMAS_STEP_COUNT):
            env.step(actions)
        return VMAS_STEP_COUNT * env_count

    return step_envs


def make_plain_vae(
    step_count: int, batch_size: int, latent_dim: int, widths: list[int]
) -> Workload:
    """V's `patches` network, written with convolutions. The workload counts frames."""
    patch_width, cell_width, dense_width = widths
    encoder = nn.Sequential(
        *(nn.Conv2d(3, patch_width, 8, 8), nn.SiLU()),
        *(nn.Conv2d(patch_width, cell_width, 2, 2), nn.SiLU(), nn.Flatten()),
        *(nn.Linear(16 * cell_width, dense_width), nn.SiLU()),
        nn.Linear(dense_width, 2 * latent_dim),
    )
    decoder = nn.Sequential(
        *(nn.Linear(latent_dim, dense_width), nn.SiLU()),
        *(nn.Linear(dense_width, 16 * cell_width), nn.SiLU(), nn.Unflatten(1, (cell_width, 4, 4))),
        *(nn.ConvTranspose2d(cell_width, patch_width, 2, 2), nn.SiLU()),
        nn.ConvTranspose2d(patch_width, 3, 8, 8),
    )
    frames = torch.randint(256, (batch_size, 64, 64, 3), dtype=torch.uint8)
    row_weights = torch.rand(64, 1)

    def compute_loss() -> Tensor:
        views = frames.permute(0, 3, 1, 2) / 255
        mean, log_std = encoder(views).chunk(2, dim=1)
        error = decoder(mean + log_std.exp() * torch.randn_like(mean)) - views
        kl_divergence = (mean**2 + (2 * log_std).exp() - 1) / 2 - log_std
        loss: Tensor = ((row_weights * error**2).sum() + kl_divergence.sum()) / batch_size
        return loss

    return _make_training(nn.ModuleList([encoder, decoder]), compute_loss, step_count, batch_size)


def make_plain_mdn_rnn(
    step_count: int,
    batch_size: int,
    window: int,
    latent_dim: int,
    hidden_dim: int,
    head_widths: list[int],
    component_count: int,
) -> Workload:
    """M with one hidden layer in its head. The workload counts updates."""
    input_dim, [head_width] = latent_dim + 3, head_widths  # two actions and the `is_first` flag
    lstm = nn.LSTM(input_dim, hidden_dim)
    head = nn.Sequential(
        *(nn.Linear(hidden_dim, head_width), nn.ReLU()),
        nn.Linear(head_width, 3 * latent_dim * component_count),
    )
    inputs, targets = (torch.randn(window, batch_size, dim) for dim in (input_dim, latent_dim))

    def compute_loss() -> Tensor:
        outputs = head(lstm(inputs)[0]).view(window, batch_size, latent_dim, -1)
        logits, means, log_stds = outputs.chunk(3, -1)
        log_densities = -(((targets[..., None] - means) / log_stds.exp()) ** 2) / 2 - log_stds
        joint = logits.log_softmax(-1) + log_densities - math.log(2 * math.pi) / 2
        loss: Tensor = -joint.logsumexp(-1).mean()
        return loss

    return _make_training(nn.ModuleList([lstm, head]), compute_loss, step_count, 1)


def _make_training(
    model: nn.Module, compute_loss: Callable[[], Any], step_count: int, items_per_step: int
) -> Workload:
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)

    def train_model() -> int:
        for _ in range(step_count):
            optimizer.zero_grad()
            compute_loss().backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
        return step_count * items_per_step

    return train_model


WORKLOAD_FACTORIES: dict[str, Callable[..., Workload]] = {
    "envpool_car": make_envpool_car,
    "vmas_tag": make_vmas_tag,
    "plain_vae": make_plain_vae,
    "plain_mdn_rnn": make_plain_mdn_rnn,
}

if __name__ == "__main__":
    torch.set_num_threads(1)
    workload = WORKLOAD_FACTORIES[sys.argv[1]](**json.loads(sys.argv[2]))
    for _ in sys.stdin:
        print(workload(), flush=True)
