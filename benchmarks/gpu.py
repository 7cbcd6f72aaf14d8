"""Training, encoding and dreams on a CUDA GPU, at the paper's sizes, with untrained weights."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from benchmarks.timing import TABLE_HEADER, print_comparison
from benchmarks.training import make_random_frames, make_random_windows, train_on_batch
from codream.common.device import Backend
from codream.common.errors import CodreamError
from codream.config.loading import PARAMS_PATH
from codream.config.profile import write_params
from codream.config.task import Task
from codream.config.validation import load_project
from codream.world_model.dream.algorithm import SharedDream
from codream.world_model.dream.cuda_graph import DreamFunction, wrap_cuda_graph
from codream.world_model.dream.env import AgentWorldModel, InitialStates
from codream.world_model.learners.cma_es import CMAESConfig
from codream.world_model.models.controller import ControllerSpec
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.models.reward import RewardModel
from codream.world_model.models.translator import Translator
from codream.world_model.models.vae import VAE
from codream.world_model.training.loop import Batch, Loss, MSELoss, TrainingConfig
from codream.world_model.training.mdn_rnn import MDNRNNLoss
from codream.world_model.training.vae import VAELoss

STEP_COUNT = 100
ENCODING_BATCH_SIZE = 1024
BACKEND = Backend("auto", "cuda")


def benchmark_gpu() -> None:
    if not torch.cuda.is_available():
        raise CodreamError("the part `gpu` needs a CUDA GPU, and PyTorch finds none")
    with TemporaryDirectory() as directory:
        write_params(PARAMS_PATH, "paper", path := Path(directory, PARAMS_PATH))
        tasks = load_project(path).tasks
    print(TABLE_HEADER)
    _benchmark_generation("a car", tasks["car"], member_count=1)
    _benchmark_generation("a pair of cars", tasks["car"], member_count=2)
    _benchmark_generation("Doom", tasks["doom"], member_count=1)
    _benchmark_models(tasks["car"])


def _benchmark_generation(title: str, task: Task, member_count: int) -> None:
    latent_dim, action_dim, start_count = (
        task.vision.latent,
        task.game.action_dim,
        task.gather.starts,
    )
    member = AgentWorldModel(
        _build_mdn_rnn(task).eval(),
        RewardModel(task.rule, latent_dim).eval() if task.rule else None,
        InitialStates(
            torch.randn(start_count, 1, latent_dim), torch.zeros(start_count, 0, action_dim)
        ),
        dict.fromkeys(range(member_count), Translator(task.translator, latent_dim).eval()),
    )
    spec = ControllerSpec.from_sizes(
        task.game, task.controller, member_count, latent_dim, task.memory.hidden
    )
    population: int = CMAESConfig(**task.learner_sections.get("evolution", {})).population
    controllers = torch.randn(population, spec.parameter_count, device=BACKEND.device) / 10

    def run_generation(turns: Sequence[DreamFunction]) -> int:
        torch.stack([run_turn(controllers, torch.default_generator) for run_turn in turns]).cpu()
        return population * task.dream.rollouts * task.dream.horizon

    with BACKEND.autocast():
        dream = SharedDream([member] * member_count, None, spec, task.dream).to(BACKEND.device)
        eager_turns = [partial(dream.compute_turn_returns, hosts) for hosts in dream.turns]
        print_comparison(
            f"dream steps of {title}",
            partial(run_generation, list(map(wrap_cuda_graph, eager_turns))),
            {"without a CUDA graph": partial(run_generation, eager_turns)},
        )


def _benchmark_models(task: Task) -> None:
    assert task.rule
    latent_dim, vae = task.vision.latent, VAE(task.vision)
    vae_loss = VAELoss(vae, task.vision, task.game.layout.scene_rows)
    _benchmark_training(vae_loss, task.vision, (make_random_frames(task.vision.batch),))
    windows = make_random_windows(task.memory, latent_dim, task.game.action_dim)
    _benchmark_training(MDNRNNLoss(_build_mdn_rnn(task), task.memory), task.memory, windows)
    latents = torch.randn(task.rule.batch, task.rule.window, latent_dim)
    reward_loss = MSELoss(RewardModel(task.rule, latent_dim))
    _benchmark_training(reward_loss, task.rule, (latents, torch.randn(len(latents))))
    latent_pairs = tuple(torch.randn(2, task.translator.batch, latent_dim))
    translator_loss = MSELoss(Translator(task.translator, latent_dim))
    _benchmark_training(translator_loss, task.translator, latent_pairs)
    frames, device = make_random_frames(ENCODING_BATCH_SIZE), BACKEND.device

    def encode_frames() -> int:
        vae.to(device)
        return sum(len(vae.encode(frames.to(device))[0].cpu()) for _ in range(STEP_COUNT))

    print_comparison("frames encoded", encode_frames, {})


def _benchmark_training(loss: Loss[Any], config: TrainingConfig, batch: Batch) -> None:
    validation_batch = tuple(values[:2] for values in batch)
    short_config = config.replace(steps=STEP_COUNT)
    train = partial(train_on_batch, loss, batch, validation_batch, short_config, BACKEND)
    print_comparison(f"training steps of `{loss.model.kind}`", train, {})


def _build_mdn_rnn(task: Task) -> MDNRNN:
    predicts_termination = task.memory.death_weight is not None
    return MDNRNN(task.memory, task.vision.latent, task.game.action_dim, predicts_termination)
