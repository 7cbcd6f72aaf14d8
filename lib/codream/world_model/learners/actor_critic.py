"""Trains a stochastic actor and a critic on short dreams. No gradient passes through M."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from codream.common.config import BaseConfig, Count, Fraction, NonNegative, Positive, Width
from codream.common.device import Backend
from codream.common.errors import CodreamError
from codream.common.progress import track_progress
from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import seed_torch
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.world_model.dream.algorithm import SharedDream
from codream.world_model.dream.config import Hosts
from codream.world_model.learners.action_distribution import (
    ActionDistribution,
    make_action_distribution,
)
from codream.world_model.learners.base import DreamSummary, Learner, RoundResult
from codream.world_model.learners.critic import (
    Critic,
    compute_constant_value,
    compute_lambda_returns,
)
from codream.world_model.learners.history import TrainingHistory
from codream.world_model.models.controller import ControllerSpec
from codream.world_model.training.loop import MAX_PRECONDITIONER_DIM
from codream.world_model.training.soap import SOAP, get_lr_scale

CLIP_RANGE = 0.2
"""How far an action's probability may move from the one that sampled it, as in PPO."""
MIN_DISCOUNT, MAX_DISCOUNT = 0.95, 0.995
DISCOUNT_HORIZONS_PER_EPISODE = 5


class ActorCriticConfig(BaseConfig):
    """The budget, the critic and the objective of the actor-critic learner."""

    steps: Count = 1500
    """Number of gradient updates. With `online`, it is the number in each round, and its default
    is 120."""
    batch: Annotated[Count, Field(le=65536)] = 1024
    """Number of dreamt steps in each update. The steps of `dream.rollouts` dreams are shuffled, and
    each is used once."""
    learning_rate: Positive = 0.003
    """Peak learning rate of the actor and the critic."""
    critic: Annotated[tuple[Width, ...], Field(max_length=4)] = (64, 64)
    """Widths of the critic's hidden layers. It reads the same features as the controller."""
    discount: Annotated[Fraction, Field(lt=1)] | None = None
    """Factor by which a reward counts less for each step that it lies ahead. With None, it is
    1 - 5 / (an episode's maximum number of steps), within 0.95 to 0.995."""
    return_lambda: Fraction = 0.9
    """The lambda of the returns. A lower one relies more on the critic and less on the dream."""
    entropy_weight: NonNegative = 0.03
    """Weight of the actor's entropy relative to advantages of unit size. A larger one explores
    more, and acts less precisely. It falls with the learning rate."""


@dataclass
class _TrainingState:
    layers: list[Tensor]
    distribution: ActionDistribution
    critic: Critic
    optimizer: SOAP
    batches: list["_Batch"] = field(default_factory=list)
    """The unused steps of the latest dreams."""
    mean_return: float = 0.0
    """The mean return of those dreams."""

    def get_controller(self, spec: ControllerSpec) -> Tensor:
        """Return the controller that takes the actor's most likely actions."""
        controller = parameters_to_vector(self.layers).detach().cpu()
        for layer in spec.split_layers(controller)[spec.depth - 1 :: spec.depth]:
            layer *= self.distribution.output_scale
        return controller


class _Trajectories(NamedTuple):
    """A batch of dreams. Each tensor is (steps, batch, ...), and two have a step more."""

    features: Tensor
    weights: Tensor
    """The probability of reaching each of `features`."""
    logits: Tensor
    samples: Tensor
    """The logits plus the noise that selected the actions."""
    rewards: Tensor


class _Batch(NamedTuple):
    """The dreamt steps of one update. Each tensor is (batch, ...)."""

    features: Tensor
    weights: Tensor
    samples: Tensor
    log_probs: Tensor
    """Of `samples`, under the actor that drew them."""
    advantages: Tensor
    """Weighted, and of unit size."""
    targets: Tensor
    """The weighted returns, in the critic's units."""


class ActorCriticLearner(Learner):
    """The policy gradient on lambda-returns, in which a critic values what follows the dream."""

    config_class = ActorCriticConfig
    config: ActorCriticConfig

    @classmethod
    def get_defaults(cls, is_online: bool) -> Mapping[str, Mapping[str, Any]]:
        """Return a nonlinear controller, and many short dreams."""
        return {
            "controller": {"hidden": (64, 64)},
            "dream": {"rollouts": 768, "horizon": 16},
            "search": {"steps": 120} if is_online else {},
        }

    def train(
        self,
        dream: SharedDream,
        seed: int,
        backend: Backend,
        checkpoint: Checkpoint = NO_CHECKPOINT,
    ) -> TrainingHistory:
        """Run every update."""
        seed_torch(make_rng(Stream.ACTOR_CRITIC, seed))
        total, dream = self.config.steps, _move_dream(dream, backend)
        initial_state = self._initialize_state(dream, backend), TrainingHistory(total)
        state, history = checkpoint.restore(initial_state)
        completed = history.update_count
        for step in track_progress(
            range(completed + 1, total + 1), "actor-critic", total, completed
        ):
            self._update(state, dream, backend, get_lr_scale(step, total))
            history.record_update(state.get_controller(dream.spec), state.mean_return)
            checkpoint.save_if_due()
        return history

    def train_round(
        self, dream: SharedDream, seed: int, backend: Backend, state: Any, lr_scale: float
    ) -> RoundResult:
        """Continue with the actor, the critic and the optimizer of the previous round."""
        seed_torch(make_rng(Stream.ACTOR_CRITIC, seed))
        total, dream = self.config.steps, _move_dream(dream, backend)
        state = state or self._initialize_state(dream, backend)
        for _ in range(total):
            self._update(state, dream, backend, lr_scale)
        state.batches.clear()  # the next round has other models
        controller = state.get_controller(dream.spec)
        sample_noise = state.distribution.sample_controller_noise
        return RoundResult(controller, state.mean_return, total, state, sample_noise)

    def find_conflicts(self, dream: DreamSummary) -> Iterator[str]:
        """Yield a problem if the dreams are too large."""
        yield from dream.find_excess_steps("the actor-critic learner")

    def _initialize_state(self, dream: SharedDream, backend: Backend) -> _TrainingState:
        spec, device = dream.spec, backend.device
        layers = [layer.to(device).requires_grad_() for layer in spec.initialize_layers()]
        distribution = make_action_distribution(spec.env_config).to(device)
        critic = Critic(spec.feature_dim, self.config.critic).to(device)
        parameters = [*layers, *distribution.parameters(), *critic.parameters()]
        optimizer = SOAP(parameters, MAX_PRECONDITIONER_DIM, weight_decay=0)
        return _TrainingState(layers, distribution, critic, optimizer)

    def _update(
        self, state: _TrainingState, dream: SharedDream, backend: Backend, lr_scale: float
    ) -> None:
        """Take one gradient step, on new dreams once the latest ones are used up."""
        with backend.autocast():
            state.batches = state.batches or self._sample_batches(state, dream)
            loss = self._compute_loss(state, dream, state.batches.pop(), lr_scale)
        if not loss.isfinite():
            raise CodreamError(
                "the actor-critic loss turned NaN or infinite; lower actor_critic.learning_rate or "
                "dream.temperature"
            )
        parameters = [*state.layers, *state.distribution.parameters(), *state.critic.parameters()]
        for parameter, gradient in zip(
            parameters, torch.autograd.grad(loss, parameters), strict=True
        ):
            parameter.grad = gradient
        state.optimizer.step(self.config.learning_rate * lr_scale)

    @torch.no_grad()
    def _sample_batches(self, state: _TrainingState, dream: SharedDream) -> list[_Batch]:
        turns = [_sample_trajectories(state, dream, hosts) for hosts in dream.turns]
        features, weights, logits, samples, rewards = (
            torch.cat(values, dim=1) for values in zip(*turns, strict=True)
        )
        critic, discount = state.critic, self._get_discount(dream)
        if critic.batch_count == 0:
            critic.mean = compute_constant_value(rewards, weights, discount)
        values = (critic(features) * critic.std + critic.mean) * weights
        returns = compute_lambda_returns(rewards, values, discount, self.config.return_lambda)
        critic.update_statistics(returns[0])
        state.mean_return = rewards.sum(0).mean().item()
        advantages = (returns - values[:-1]) / critic.std
        advantages /= advantages.square().mean().sqrt().clamp(min=1e-12)
        targets = (returns - critic.mean * weights[:-1]) / critic.std
        log_probs, _ = state.distribution.evaluate(logits.flatten(0, 1), samples.flatten(0, 1))
        columns = (
            features[:-1],
            weights[:-1],
            samples,
            log_probs.view_as(rewards),
            advantages,
            targets,
        )
        rows = weights[:-1].flatten().nonzero().squeeze(1)
        rows = rows[torch.randperm(len(rows))]
        return [
            _Batch(*(column.flatten(0, 1).index_select(0, batch_rows) for column in columns))
            for batch_rows in rows.tensor_split(max(1, len(rows) // self.config.batch))
        ]

    def _compute_loss(
        self, state: _TrainingState, dream: SharedDream, batch: _Batch, lr_scale: float
    ) -> Tensor:
        """Return the sum of the actor's and the critic's loss."""
        values = state.critic(batch.features)
        # Up to a constant, this is the weighted squared error, with no division by small weights.
        critic_losses = values * (batch.weights * values / 2 - batch.targets)
        logits = _compute_logits(state, dream, batch.features)
        log_probs, entropies = state.distribution.evaluate(logits, batch.samples)
        ratios = (log_probs - batch.log_probs).clamp(max=1).exp()
        clipped_ratios = ratios.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
        objectives = torch.minimum(ratios * batch.advantages, clipped_ratios * batch.advantages)
        bonuses = self.config.entropy_weight * lr_scale * batch.weights * entropies
        losses: Tensor = critic_losses - objectives - bonuses
        return losses.mean()

    def _get_discount(self, dream: SharedDream) -> float:
        if self.config.discount is not None:
            return self.config.discount
        env_config = dream.spec.env_config
        step_count = env_config.max_episode_steps / env_config.action_repeat
        return min(max(1 - DISCOUNT_HORIZONS_PER_EPISODE / step_count, MIN_DISCOUNT), MAX_DISCOUNT)


def _move_dream(dream: SharedDream, backend: Backend) -> SharedDream:
    with backend.autocast():
        return dream.to(backend.device)


def _compute_logits(state: _TrainingState, dream: SharedDream, features: Tensor) -> Tensor:
    layers = [layer[None] for layer in state.layers]
    return dream.spec.compute_logits(layers, None, features)


@torch.no_grad()
def _sample_trajectories(state: _TrainingState, dream: SharedDream, hosts: Hosts) -> _Trajectories:
    """Run one turn of Algorithm 1 with sampled actions."""
    spec, horizon, count = dream.spec, dream.config.horizon, dream.rollouts_per_turn
    env = dream.make_env(hosts, drops_ended=False)
    observation = env.reset(torch.default_generator, count)
    features = [spec.aggregate_features(observation.latents, observation.states)]
    noise = state.distribution.sample_noise(horizon * count).view(horizon, count, -1)
    noise, logits, outcomes = noise.to(features[0].device), [], []
    for step_noise in noise:
        logits.append(_compute_logits(state, dream, features[-1]))
        actions = spec.compute_actions((logits[-1] + step_noise) * state.distribution.output_scale)
        observation, outcome = env.step(actions)
        features.append(spec.aggregate_features(observation.latents, observation.states))
        outcomes.append(outcome)
    rewards = torch.stack([outcome.rewards for outcome in outcomes])
    continue_probs = [torch.ones_like(rewards[0]), *(x.continue_probs for x in outcomes)]
    weights = dream.config.compute_weights(torch.stack(continue_probs))
    all_logits = torch.stack(logits)
    return _Trajectories(torch.stack(features), weights, all_logits, all_logits + noise, rewards)
