"""Meta-learning of translators by Reptile, from "On First-Order Meta-Learning Algorithms"."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import permutations

import torch

from codream.common.device import Backend
from codream.common.progress import track_progress
from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import seed_torch
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.world_model.data.latents import LatentDataset
from codream.world_model.models.translator import Translator
from codream.world_model.training.loop import MSELoss
from codream.world_model.training.soap import SOAP
from codream.world_model.training.translator import (
    PairedLatents,
    TranslatorConfig,
    train_translator,
)


@dataclass
class _ReptileState:
    initialization: Translator
    iteration_count: int = 0


def train_initialization(
    pairs: Sequence[PairedLatents],
    config: TranslatorConfig,
    seeds: Sequence[int],
    backend: Backend,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> Translator:
    """Return an initialization from which a few updates fit any of the `pairs`."""
    reptile, device = config.meta, backend.device
    assert reptile is not None
    seed_torch(make_rng(Stream.REPTILE, *seeds))
    state = checkpoint.restore(_ReptileState(Translator(config, pairs[0].latent_dim).to(device)))
    iterations = range(state.iteration_count, reptile.rounds)
    for iteration in track_progress(iterations, "reptile", reptile.rounds, state.iteration_count):
        data, loss = pairs[iteration % len(pairs)], MSELoss(deepcopy(state.initialization))
        optimizer = SOAP(loss.parameters(), max_dim=0, weight_decay=0)
        for _ in range(reptile.inner_steps):
            loss.zero_grad()
            with backend.autocast():
                value = loss(tuple(x.to(device) for x in data.sample_batch(config.batch)))
            torch.autograd.backward(value)
            optimizer.step(config.learning_rate)
        step_size = reptile.outer_learning_rate * (1 - iteration / reptile.rounds)
        for weight, target in zip(
            state.initialization.parameters(), loss.parameters(), strict=True
        ):
            weight.detach().lerp_(target.detach(), step_size)
        state.iteration_count += 1
        checkpoint.save_if_due()
    return state.initialization.cpu()


def compute_few_shot_errors(
    co_observed: Sequence[LatentDataset],
    config: TranslatorConfig,
    frame_counts: Sequence[int],
    backend: Backend,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> list[dict[str, float]]:
    """Return the validation error between the first two members, a pair that Reptile never sees.

    There is a row for each of `frame_counts`, with the mean of both directions: from Reptile's
    initialization, and from random weights in as many updates.
    """
    training_pairs = [
        PairedLatents(co_observed[host], co_observed[guest])
        for host, guest in permutations(range(len(co_observed)), 2)
        if {host, guest} != {0, 1}
    ]
    initializations = {
        "meta-learned": train_initialization(training_pairs, config, [], backend, checkpoint),
        "scratch": None,
    }

    def compute_error(initialization: Translator | None, host: int, frame_count: int) -> float:
        data = PairedLatents(co_observed[host], co_observed[1 - host], frame_count)
        seeds = host, frame_count
        _, curve = train_translator(data, config, seeds, backend, checkpoint, initialization)
        return curve[-1]["held_out"]

    return [
        {"frames": count}
        | {
            label: (compute_error(weights, 0, count) + compute_error(weights, 1, count)) / 2
            for label, weights in initializations.items()
        }
        for count in frame_counts
    ]
