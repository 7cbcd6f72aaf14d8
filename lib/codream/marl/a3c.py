"""A3C: each worker steps its own batch of environments and updates shared parameters."""

import copy
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from codream.common.config import Count, Fraction, Positive
from codream.common.errors import CodreamError
from codream.common.pool import run_concurrently
from codream.common.progress import track_progress
from codream.common.seeding import SEEDS_PER_SPLIT, Stream, get_episode_seeds, make_rng
from codream.common.torch_runtime import seed_torch, use_single_thread
from codream.envs.multi_agent.base import MultiAgentEnvConfig
from codream.marl.actor_critic import (
    ActorCritic,
    NetworkConfig,
    PendingMessages,
    PolicyOutput,
    build_network,
)
from codream.marl.evaluation import evaluate_random_team, stack_step_result
from codream.marl.loss import LossConfig, compute_loss
from codream.marl.shared_adam import SharedAdam
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint

REWARD_SCALE_EPISODE_COUNT = 8


class A3CConfig(LossConfig):
    """The budget, the schedule and the loss of training a team with A3C."""

    epochs: Annotated[Count, Field(le=10_000)] = 40
    """Number of training epochs. The learning curve has one row for each."""
    epoch_steps: Count = 100_000
    """Number of env steps in an epoch, summed over all parallel environments."""
    first_predators: Count = 2
    """Number of agents present in the first epoch, up to the environment's number. It is ignored
    by an environment whose number of agents is fixed."""
    epochs_per_predator: Count = 8
    """Number of epochs after which one more agent is added, until all agents are present."""
    workers: Annotated[Count, Field(le=256)] = 1
    """Number of worker processes that update the parameters asynchronously. Only a single worker
    gives byte-identical results on every run."""
    arenas: Annotated[Count, Field(le=4096)] = 100
    """Number of parallel environments in total. It must be divisible by `workers`."""
    unroll: Annotated[Count, Field(le=256)] = 5
    """Number of env steps that each environment takes for one update. The product of `arenas`,
    `unroll` and the squared number of agents must not exceed one million."""
    learning_rate: Positive = 0.003
    """Learning rate of the Adam optimizer, before annealing."""
    anneal: Fraction = 0.5
    """Final fraction of training over which the learning rate and the entropy coefficient decay
    linearly to zero. With 0, both are constant."""
    max_grad_norm: Positive | None = 1.0
    """Maximum L2 norm of the gradient; a larger gradient is scaled down to it. With `null`,
    gradients are not clipped."""

    @model_validator(mode="after")
    def _validate_batch_size(self) -> Self:
        if self.arenas % self.workers:
            raise ValueError(
                f"arenas ({self.arenas}) must be divisible by workers ({self.workers})"
            )
        if self.arenas * self.unroll > self.epoch_steps:
            raise ValueError(
                f"arenas ({self.arenas}) x unroll ({self.unroll}) must not exceed epoch_steps "
                f"({self.epoch_steps}); lower arenas or unroll"
            )
        return self

    def get_agent_count(self, epoch: int, env_config: MultiAgentEnvConfig) -> int:
        """Return the number of agents that are present in `epoch`, which counts from 0."""
        if not env_config.has_variable_agent_count:
            return env_config.agent_count
        return min(self.first_predators + epoch // self.epochs_per_predator, env_config.agent_count)


@dataclass(frozen=True)
class TrainingResult:
    """The networks and the learning curve of a training run."""

    network: ActorCritic
    early_network: ActorCritic
    """The network after the first epoch."""
    curve: list[dict[str, float]]
    """A row for each epoch. The score and the statistics are means per agent and episode."""
    env_step_count: int


@dataclass
class _SharedState:
    """The state of a training run. Workers receive its tensors as shared memory, not as copies."""

    env_config: MultiAgentEnvConfig
    config: A3CConfig
    seed: int
    reward_scale: float
    """The divisor of the rewards in the loss."""
    early_network: ActorCritic
    optimizer: SharedAdam
    env_step_counts: Tensor
    """(workers): each worker writes only its own element, so no lock is needed."""
    epoch_totals: Tensor
    """(workers, epochs, statistics + 2): the reward, each statistic, and the agent step count."""
    main_worker: "_Worker | None" = None
    """Worker 0, which saves the checkpoint. After a resume, the others start new episodes."""

    @property
    def env_step_count(self) -> int:
        return int(self.env_step_counts.numpy().sum())


def train_a3c(
    env_config: MultiAgentEnvConfig,
    network_config: NetworkConfig,
    config: A3CConfig,
    seed: int,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> TrainingResult:
    """Train a new network in the environment, or resume the run that `checkpoint` holds."""
    seed_torch(make_rng(Stream.TEAM_INITIALIZATION, seed))
    network = build_network(network_config, env_config)
    totals_shape = config.workers, config.epochs, len(env_config.statistic_names) + 2
    initial_state = _SharedState(
        env_config,
        config,
        seed,
        reward_scale=_estimate_reward_scale(env_config, config.discount),
        early_network=copy.deepcopy(network),
        optimizer=SharedAdam(network),
        env_step_counts=torch.zeros(config.workers, dtype=torch.int64),
        epoch_totals=torch.zeros(totals_shape, dtype=torch.float64),
    )
    state = checkpoint.restore(initial_state)
    jobs = [(state, index, checkpoint) for index in range(config.workers)]
    run_concurrently(_run_worker, jobs, "train")
    state.optimizer.copy_parameters_to(network)
    return TrainingResult(
        network.eval(), state.early_network.eval(), _compute_curve(state), state.env_step_count
    )


def _estimate_reward_scale(env_config: MultiAgentEnvConfig, discount: float) -> float:
    """Return the magnitude of a random team's discounted return, but at least 1.

    With large value targets, the critic's gradient would dominate the actor's.
    """
    seeds = get_episode_seeds("collection", REWARD_SCALE_EPISODE_COUNT)
    mean_magnitude = float(abs(evaluate_random_team(env_config, seeds).returns).mean())
    return max(1.0, mean_magnitude / max(1, env_config.episode_steps * (1 - discount)))


def _compute_curve(state: _SharedState) -> list[dict[str, float]]:
    env_config, curve = state.env_config, []
    columns = "score", *env_config.statistic_names
    for epoch, (*totals, agent_step_count) in enumerate(state.epoch_totals.sum(0).numpy()):
        if agent_step_count:
            means = {
                column: float(total / agent_step_count * env_config.episode_steps)
                for column, total in zip(columns, totals, strict=True)
            }
            agent_count = state.config.get_agent_count(epoch, env_config)
            curve.append({"epoch": epoch + 1, "agent_count": agent_count, **means})
    return curve


@use_single_thread()
def _run_worker(job: tuple[_SharedState, int, Checkpoint]) -> None:
    """Update the shared parameters until all workers together have used the step budget."""
    state, index, checkpoint = job
    config, is_main = state.config, index == 0
    worker = state.main_worker if is_main and state.main_worker else _Worker(state, index)
    epochs: Iterable[int] = range(worker.epoch, config.epochs)
    if is_main:
        state.main_worker = worker
        epochs = track_progress(epochs, "train", config.epochs, worker.epoch)
    for epoch in epochs:
        worker.epoch = epoch
        agent_count = config.get_agent_count(epoch, state.env_config)
        while state.env_step_count < (epoch + 1) * config.epoch_steps:
            results = worker.run_update(agent_count)
            # Unlike sum, cumsum adds the steps in the same order for any number of statistics.
            totals = results.sum((2, 3)).cumsum(0)[-1]
            state.epoch_totals.numpy()[index, epoch] += *totals, results[:, 0].size
            if is_main:
                checkpoint.save_if_due()
        if is_main and epoch == 0:
            state.optimizer.copy_parameters_to(state.early_network)


class _Worker:
    """A local copy of the network, and a batch of `arenas / workers` environments."""

    def __init__(self, state: _SharedState, index: int) -> None:
        self._state, self._index = state, index
        self.epoch = 0
        self._rng = make_rng(Stream.A3C_WORKER, state.seed, index + state.env_step_count)
        seed_torch(self._rng)
        self._network = copy.deepcopy(state.early_network)
        self._parameters = list(self._network.parameters())
        self._env_count = state.config.arenas // state.config.workers
        self._reset_envs()

    def run_update(self, agent_count: int) -> np.ndarray:
        """Collect one unroll with `agent_count` agents, and apply its gradient.

        Returns the stacked step results, (steps, 1 + statistics, agents, envs).
        """
        state, config = self._state, self._state.config
        if self._vec_env.is_truncated:
            self._reset_envs()
        if len(self._vec_env.agents) != agent_count or self._vec_env.step_count == 0:
            self._vec_env.set_agents(range(agent_count))
            self._observations = self._vec_env.observe()
        state.optimizer.copy_parameters_to(self._network)
        logits, values, actions, results = self._collect_unroll()

        lr_scale = _get_lr_scale(config, state.env_step_count)
        loss_config = config.model_copy(update={"entropy": config.entropy * lr_scale})
        rewards = results[:, 0] / state.reward_scale
        loss = compute_loss(logits, values, actions, rewards, loss_config)
        if not math.isfinite(loss.item()):
            raise CodreamError(
                f"the team's loss is {loss.item()} in epoch {self.epoch + 1}; lower "
                f"a3c.learning_rate ({config.learning_rate:g})"
            )

        gradients = list(torch.autograd.grad(loss, self._parameters, materialize_grads=True))
        if config.max_grad_norm is not None:
            norm = torch.nn.utils.get_total_norm(gradients).item()
            if norm > config.max_grad_norm:
                gradients = [gradient * (config.max_grad_norm / norm) for gradient in gradients]
        state.optimizer.apply_gradients(gradients, config.learning_rate * lr_scale)
        state.env_step_counts.numpy()[self._index] += len(results) * self._env_count
        return results

    def _reset_envs(self) -> None:
        all_seeds = get_episode_seeds("collection", SEEDS_PER_SPLIT)
        indices = self._rng.integers(len(all_seeds), size=self._env_count)
        seeds = [all_seeds[index] for index in indices]
        self._vec_env = self._state.env_config.make_vec_env(seeds, agents=())
        self._pending_messages: PendingMessages = {}

    def _collect_unroll(self) -> tuple[Tensor, Tensor, np.ndarray, np.ndarray]:
        """Step until the unroll or the episode ends. Return logits, values, actions and results."""
        vec_env, pending_messages = self._vec_env, self._pending_messages
        statistic_names = self._state.env_config.statistic_names
        outputs: list[PolicyOutput] = []
        actions, results = [], []
        while len(outputs) < self._state.config.unroll and not vec_env.is_truncated:
            output = self._network(self._observations, vec_env.agents, pending_messages)
            outputs.append(output)
            actions.append(output.sample_actions(self._rng))
            results.append(stack_step_result(vec_env.step(actions[-1]), statistic_names))
            self._observations, pending_messages = vec_env.observe(), output.pending_messages
        with torch.no_grad():
            bootstrap = self._network(self._observations, vec_env.agents, pending_messages)
        self._pending_messages = {
            agent: message.detach() for agent, message in pending_messages.items()
        }
        logits = torch.stack([output.logits for output in outputs])
        values = torch.stack([output.values for output in (*outputs, bootstrap)])
        return logits, values, np.stack(actions), np.stack(results)


def _get_lr_scale(config: A3CConfig, env_step_count: int) -> float:
    """Return the factor of the learning rate and the entropy coefficient after `env_step_count`."""
    remaining_fraction = 1 - env_step_count / (config.epochs * config.epoch_steps)
    return min(max(remaining_fraction, 0.0) / config.anneal, 1.0) if config.anneal else 1.0
