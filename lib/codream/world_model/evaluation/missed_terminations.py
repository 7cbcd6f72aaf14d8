"""The terminations that M fails to expect, when it reads recorded latents and when it dreams."""

import numpy as np
import torch

from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import seed_torch
from codream.world_model.data.latents import LatentDataset
from codream.world_model.dream.env import InitialStates, make_replay_env
from codream.world_model.evaluation.termination_metrics import predict_terminations
from codream.world_model.models.mdn_rnn import MDNRNN

WARM_UP_STEPS = 4
HORIZON = 16
"""The number of dreamed steps. In take_cover, it is a little longer than a fireball's flight."""


@torch.inference_mode()
def compute_missed_terminations(
    model: MDNRNN, data: LatentDataset, is_selected: np.ndarray, temperature: float
) -> dict[str, float]:
    """Return the fraction of the terminations after the selected rows that M does not expect.

    For `read`, M reads the recorded latents. For `dreamt`, it dreams from each selected row under
    the recorded actions. Neither takes a real step. Without a termination, the result is empty.
    """
    seed_torch(make_rng(Stream.MISSED_TERMINATIONS))
    segments = data.find_segments(WARM_UP_STEPS, spacing=1)
    segments = segments[torch.from_numpy(is_selected)[segments[:, -1]]]
    future_rows = (segments[:, -1:] + torch.arange(1, HORIZON + 1)) % len(data)
    is_same_episode = data.first[future_rows].cumsum(1) == 0
    if not (termination_count := (data.terminated[future_rows] & is_same_episode).sum().item()):
        return {}
    initial_states = InitialStates(data.sample_latents(segments), data.actions[segments[:, 1:]])
    env = make_replay_env(model, initial_states, temperature)
    env.reset(torch.default_generator, segment_indices=torch.arange(len(segments)))
    logits = [env.step(data.actions[rows])[1].termination_logits for rows in future_rows.T]
    probabilities = {
        "read": predict_terminations(model, data)[future_rows],
        "dreamt": torch.stack([x for x in logits if x is not None], dim=1).sigmoid(),
    }
    return {
        name: 1 - (values * is_same_episode).sum().item() / termination_count
        for name, values in probabilities.items()
    }
