"""M: a mixture density LSTM that predicts the next latent from past latents and actions."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import linear, one_hot

from codream.common.config import BaseConfig, Count, Width
from codream.world_model.models.base import Model, build_mlp
from codream.world_model.models.fused_ops import lstm_cell, select_components
from codream.world_model.models.two_hot import BIN_COUNT, TwoHotBins

ACTION_GAIN = 2  # gives random actions about the standard deviation of a latent
BASE_STD = math.exp(-1)  # the initial std of each component: a typical change of z in one step
MIN_LOG_STD = -10  # an unused component could otherwise narrow until its distances overflow
RANGE_MARGIN = 0.1  # the fraction of a latent's recorded range by which a dream may exceed it
TERMINATION_LOGIT_OFFSET = -4  # termination is rare, so its predicted probability starts low

LSTMState = tuple[Tensor, Tensor]
"""The LSTM's h and c, each (batch, hidden)."""
MixtureNoise = tuple[Tensor, Tensor]
"""Gumbel noise that selects components, (batch, components, z), and normal noise, (batch, z)."""


class MDNRNNArchitecture(BaseConfig):
    """The shape of M."""

    hidden: Width = 128
    """Number of units in the LSTM, which is the size of its state h."""
    head: Annotated[tuple[Width, ...], Field(max_length=8)] = (192,)
    """Widths of the hidden layers between the LSTM and the mixture. `[]` gives a linear head."""
    gaussians: Annotated[Count, Field(le=16)] = 3
    """Number of Gaussian components in the mixture of each latent dimension."""


@dataclass(frozen=True)
class GaussianMixture:
    """An independent Gaussian mixture for each latent dimension."""

    offset: Tensor
    """(..., z): the current latent, to which the components' means are added."""
    components: Tensor
    """(..., [logit, mean, log std], components, z). A std is in units of `BASE_STD`."""

    @property
    def mean(self) -> Tensor:
        """The expected latent, (..., z)."""
        logits, means, _ = self.components.float().unbind(-3)
        return self.offset + (logits.softmax(-2) * means).sum(-2)

    def compute_log_prob(self, latents: Tensor) -> Tensor:
        """Return the log density of each dimension of `latents`, (..., z)."""
        # With the short axes first, every operation vectorizes along the long ones.
        logits, means, log_stds = self.components.movedim((-3, -2), (0, 1)).contiguous().float()
        log_stds = log_stds.clamp(min=MIN_LOG_STD)
        distance = (latents - self.offset - means) * (-log_stds).exp()
        joint = torch.addcmul(logits - log_stds, distance, distance, value=-0.5 / BASE_STD**2)
        log_normalizer = math.log(BASE_STD * math.sqrt(2 * math.pi))
        log_prob: Tensor = joint.logsumexp(0) - logits.logsumexp(0) - log_normalizer
        return log_prob

    def sample(self, temperature: float, noise: MixtureNoise) -> Tensor:
        """Return a sample, (batch, z). `temperature` divides logits and multiplies variances."""
        gumbel, normal = noise
        mean, log_std = select_components(self.components, gumbel * temperature, temperature)
        scale = BASE_STD * math.sqrt(temperature)
        return torch.addcmul(self.offset + mean, log_std.exp(), normal, value=scale)


class Prediction(NamedTuple):
    """What M expects of the next step."""

    mixture: GaussianMixture
    termination_logit: Tensor | None
    """(...), if M predicts termination."""
    reward_logits: Tensor | None
    """(..., bins), if M predicts the reward."""


class MDNRNN(Model):
    """The paper's M: an LSTM and a mixture over the change in z.

    Its head can also predict termination and the reward. One that predicts the reward also reads
    the latent and the action directly, since an LSTM is slow to learn how they interact.
    """

    kind = "memory"
    architecture_class = MDNRNNArchitecture

    def __init__(
        self,
        architecture: MDNRNNArchitecture,
        latent_dim: int,
        action_dim: int,
        predicts_termination: bool,
        predicts_reward: bool = False,
    ) -> None:
        super().__init__(
            architecture,
            latent_dim=latent_dim,
            action_dim=action_dim,
            predicts_termination=predicts_termination,
            predicts_reward=predicts_reward,
        )
        self.latent_dim, self.action_dim = latent_dim, action_dim
        self.hidden_dim, self.component_count = architecture.hidden, architecture.gaussians
        self.predicts_termination = predicts_termination
        self.lstm = nn.LSTM(latent_dim + action_dim + 1, self.hidden_dim)
        self.reward_bins = TwoHotBins() if predicts_reward else None
        if predicts_reward:
            self.latent_bounds = nn.Buffer(torch.zeros(2, latent_dim))
        mixture_dim = 3 * self.component_count * latent_dim
        self._output_dims = [mixture_dim, int(predicts_termination), BIN_COUNT * predicts_reward]
        input_dim = self.hidden_dim + (latent_dim + action_dim) * predicts_reward
        self.head = build_mlp([input_dim, *architecture.head, sum(self._output_dims)])

    def fit_ranges(self, latents: Tensor, rewards: Tensor) -> None:
        """Fit the bounds of dreamt latents to `latents`, (rows, z), and the bins to `rewards`."""
        if self.reward_bins:
            self.reward_bins.fit(rewards)
            low, high = latents.float().aminmax(dim=0)
            margin = RANGE_MARGIN * (high - low)
            self.latent_bounds.copy_(torch.stack([low - margin, high + margin]))

    def clip_latents(self, latents: Tensor) -> Tensor:
        """Clip dreamt `latents` if the head reads them, since they could otherwise diverge."""
        return latents.clamp(*self.latent_bounds) if self.reward_bins else latents

    def sample_one_hot(self, mixture: GaussianMixture, gumbel: Tensor, block: slice) -> Tensor:
        """Return a valid value, (batch, entries), of the one-hot entries `block` of z.

        Their independent mixtures would often sample no state, or two at once.
        """
        low, high = self.latent_bounds[:, block].float()
        margin = (high - low) * RANGE_MARGIN / (1 + 2 * RANGE_MARGIN)
        logits, means, _ = mixture.components[..., block].float().unbind(1)
        is_set = mixture.offset[:, None, block] + means > (low + high) / 2
        probs = (logits.softmax(1) * is_set).sum(1) * (high > low)
        indices = (probs.clamp(min=1e-9).log() + gumbel[:, block]).argmax(1)
        return torch.where(one_hot(indices, len(low)).bool(), high - margin, low + margin)

    def get_initial_state(self, batch_size: int) -> LSTMState:
        """Return the state before an episode."""
        zeros = next(self.parameters()).new_zeros(batch_size, self.hidden_dim, dtype=torch.float32)
        return zeros, zeros

    def forward(
        self, latents: Tensor, actions: Tensor, is_first: Tensor, state: LSTMState
    ) -> tuple[Tensor, LSTMState]:
        """Return each h and the last state for sequences: (time, batch, ...).

        `is_first` marks the steps that do not follow from the state before them.
        """
        inputs = torch.cat([latents, actions * ACTION_GAIN, is_first.unsqueeze(-1)], dim=-1)
        outputs, (hidden, cell) = self.lstm(inputs, (state[0][None], state[1][None]))
        return outputs, (hidden[0], cell[0])

    def step(
        self, latents: Tensor, actions: Tensor, state: LSTMState, is_first: bool | Tensor
    ) -> LSTMState:
        """Return the state after one step of `latents`, (batch, z), and `actions`.

        `is_first` is one flag for the whole batch, or (batch, 1).
        """
        input_weight, hidden_weight, *biases = self.lstm.parameters()
        # One matrix product computes the gates, with the bias as the weight of a constant input.
        weight = torch.cat([input_weight, (biases[0] + biases[1])[:, None], hidden_weight], dim=1)
        ones = latents.new_ones(len(latents), 1)
        step_inputs = torch.cat([latents, actions * ACTION_GAIN, ones * is_first, ones], dim=1)
        inputs = torch.cat([step_inputs.to(state[0].dtype), state[0]], dim=1)
        return lstm_cell(linear(inputs, weight), state[1])

    def predict(self, latents: Tensor, actions: Tensor, hidden: Tensor) -> Prediction:
        """Predict the next step from `hidden`, the h that has read `latents` and `actions`."""
        inputs = hidden
        if self.reward_bins:
            inputs = torch.cat([hidden, latents, actions * ACTION_GAIN], dim=-1).to(hidden.dtype)
        components, termination, reward = self.head(inputs).split(self._output_dims, dim=-1)
        return Prediction(
            GaussianMixture(latents, components.unflatten(-1, (3, -1, self.latent_dim))),
            termination[..., 0].float() + TERMINATION_LOGIT_OFFSET if termination.numel() else None,
            reward if self.reward_bins else None,
        )

    def sample_noise(self, batch_size: int, generator: torch.Generator) -> MixtureNoise:
        """Return all the noise of one step. Dreams that share it can be compared in pairs."""
        shape, device = (batch_size, self.component_count, self.latent_dim), generator.device
        uniform = torch.rand(shape, generator=generator, device=device)
        normal = torch.randn(batch_size, self.latent_dim, generator=generator, device=device)
        return -(-uniform.log()).log(), normal
