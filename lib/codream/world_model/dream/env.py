"""The dream as a batched environment, in which world models take the place of the simulator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from codream.world_model.dream.config import DreamConfig, Hosts
from codream.world_model.models.controller import compute_mean
from codream.world_model.models.coupling import CouplingNetwork
from codream.world_model.models.fused_ops import straight_through
from codream.world_model.models.mdn_rnn import MDNRNN, GaussianMixture, LSTMState
from codream.world_model.models.reward import RewardModel
from codream.world_model.models.translator import Translator
from codream.world_model.models.vision import CompositeVision

COMPACTION_INTERVAL = 4
"""The number of steps between two removals of ended rollouts from the batch."""


@dataclass(frozen=True)
class InitialStates:
    """Recorded segments at whose ends dreams start. Every member has the same segments."""

    latents: Tensor
    """(segments, steps + 1, z)"""
    actions: Tensor
    """(segments, steps, action_dim). Action t leads from latent t to latent t + 1."""
    lengths: Tensor | None = None
    """(segments): how many of the last steps are real. The steps before them are padding, in a
    segment that is close to its episode's start. With None, all are real."""

    def to(self, device: torch.device) -> "InitialStates":
        """Return these segments on `device`."""
        lengths = None if self.lengths is None else self.lengths.to(device)
        return InitialStates(self.latents.to(device), self.actions.to(device), lengths)


@dataclass(frozen=True)
class AgentWorldModel:
    """The parts of one agent that generate a dream, or take part in one."""

    mdn_rnn: MDNRNN
    reward_model: RewardModel | None
    """None where M predicts the reward, or the reward is the time until termination."""
    initial_states: InitialStates
    translators: Mapping[int, Translator]
    """From this agent's latent to each other member's, by that member's index in the group."""
    one_hot_blocks: Sequence[slice] = ()
    """The entries of its latent that encode a discrete observation."""
    object_vision: CompositeVision | None = None
    """Its V, if that tracks objects. Their contact features are computed, not sampled."""


class DreamObservation(NamedTuple):
    """What the members that take part know of each running rollout."""

    rollout_ids: Tensor
    """(batch): copy index * rollout_count + rollout index."""
    latents: list[Tensor]
    """Each member's z, (batch, z). A guest's is translated from the host's."""
    states: list[LSTMState]
    """Each member's LSTM state."""


class DreamStep(NamedTuple):
    """The outcome of one step, for the rollouts of the observation before it."""

    rollout_ids: Tensor
    rewards: Tensor
    """(batch), shaped, and weighted by the probability of having continued to this step."""
    termination_logits: Tensor | None
    """(batch), if M predicts termination."""
    continue_probs: Tensor
    """(batch): the probability of continuing after this step, or 0 once a rollout has ended."""
    host_latents: list[Tensor]
    """Each host's next z, (batch, z)."""


class RolloutState(NamedTuple):
    """The state of a batch of rollouts."""

    rollout_ids: Tensor
    windows: list[list[Tensor]]
    """Each host's latents, (batch, z), as far back as its R reads."""
    states: list[LSTMState]
    continue_probs: Tensor

    def select_rows(self, rows: Tensor) -> "RolloutState":
        """Return the state of the rollouts at `rows`."""
        select = partial(torch.index_select, dim=0, index=rows)
        windows = [list(map(select, window)) for window in self.windows]
        states = [(select(h), select(c)) for h, c in self.states]
        return RolloutState(select(self.rollout_ids), windows, states, select(self.continue_probs))

    def scale_gradient(self, scale: float) -> "RolloutState":
        """Return an equal state, through which gradients are multiplied by `scale`."""

        def scale_tensor(values: Tensor) -> Tensor:
            return values.detach().lerp(values, scale)

        windows = [[*window[:-1], scale_tensor(window[-1])] for window in self.windows]
        states = [(scale_tensor(h), scale_tensor(c)) for h, c in self.states]
        return self._replace(windows=windows, states=states)


@dataclass
class DreamEnv:
    """A batch of rollouts in the world that `hosts` generate. Steps are differentiable.

    The caller chooses the horizon. An ended rollout earns no reward.
    """

    members: Sequence[AgentWorldModel]
    config: DreamConfig
    hosts: Hosts = (0,)
    coupling: CouplingNetwork | None = None
    survival_reward: float = 1
    """The reward of a step for hosts that predict none."""
    gradient_decay: float = 1
    """The factor by which a gradient shrinks as it passes back through each step."""
    drops_ended: bool = False
    """Whether ended rollouts leave the batch. A CUDA graph needs fixed shapes, so only on a CPU."""
    terminates: bool = True
    """Whether a predicted termination ends a rollout, or is only reported in the outcome."""

    def reset(
        self,
        generator: torch.Generator,
        rollout_count: int = 1,
        copy_count: int = 1,
        segment_indices: Tensor | None = None,
    ) -> DreamObservation:
        """Start `copy_count` copies of `rollout_count` rollouts. Copies share starts and noise.

        Each rollout starts after a recorded segment: a random one, or that in `segment_indices`.
        """
        if segment_indices is None:
            segment_count = len(self.members[self.hosts[0]].initial_states.latents)
            segment_indices = torch.randint(
                segment_count, (rollout_count,), generator=generator, device=generator.device
            )
        state, self._is_episode_start = self._replay_segments(segment_indices)
        self._generator, self._rollout_count = generator, len(segment_indices)
        self._step_count = 0
        ids = torch.arange(copy_count * self._rollout_count, device=state.rollout_ids.device)
        self._state = state.select_rows(ids % self._rollout_count)._replace(rollout_ids=ids)
        return self._observe()

    def step(self, actions: Tensor) -> tuple[DreamObservation, DreamStep]:
        """Apply `actions`, (batch, action_dim). Return the next observation and the outcome."""
        if self.terminates and self._step_count == 0:
            self._thresholds = self._sample_thresholds()
        self._step_count += 1
        previous, rollouts = self._state, self._state.rollout_ids % self._rollout_count
        # Every member reads its own latent, but the hosts alone predict what happens next.
        is_first = self._is_episode_start if self._step_count == 1 else None
        flags = False if is_first is None else is_first[rollouts]
        states = self._update_states(self._latents, actions, previous.states, flags)
        mixtures, termination_logits, reward_logits = self._predict(actions, states)
        windows = [
            [*window[1:], self._sample_latents(host, mixture, rollouts)]
            for host, window, mixture in zip(self.hosts, previous.windows, mixtures, strict=True)
        ]
        continue_probs = previous.continue_probs
        rewards = self._compute_rewards(windows, reward_logits, continue_probs)
        if self.terminates and termination_logits is not None:
            continue_probs = continue_probs * (-termination_logits).sigmoid()
            has_ended = continue_probs < self._thresholds[rollouts]
            continue_probs = continue_probs.masked_fill(has_ended, 0)
        ids, host_latents = previous.rollout_ids, [window[-1] for window in windows]
        self._state = RolloutState(ids, windows, list(states.values()), continue_probs)
        if self.gradient_decay < 1:
            self._state = self._state.scale_gradient(self.gradient_decay)
        if termination_logits is not None:
            self._drop_ended_rollouts()
        outcome = DreamStep(ids, rewards, termination_logits, continue_probs, host_latents)
        return self._observe(), outcome

    def _replay_segments(self, indices: Tensor) -> tuple[RolloutState, Tensor | None]:
        """Also return whether each dream starts an episode, (batch, 1), if any of them can."""
        hosts, count = [self.members[host] for host in self.hosts], len(indices)
        histories = [host.initial_states.latents[indices].unbind(1) for host in hosts]
        states = [self.members[i].mdn_rnn.get_initial_state(count) for i in self._participants]
        segments = hosts[0].initial_states
        step_count, lengths = segments.actions.shape[1], segments.lengths
        first_steps = None if lengths is None else step_count - lengths[indices, None]
        for step, actions in enumerate(segments.actions[indices].unbind(1)):
            latents = self._translate([history[step] for history in histories])
            is_first = step == (0 if first_steps is None else first_steps)
            states = list(self._update_states(latents, actions, states, is_first).values())
            if first_steps is not None:
                is_real = step >= first_steps
                states = [(h * is_real, c * is_real) for h, c in states]
        sizes = [host.reward_model.window if host.reward_model else 1 for host in hosts]
        # A segment that is shorter than R's window is padded with its first latent.
        windows = [[*x[:1] * n, *x][-n:] for x, n in zip(histories, sizes, strict=True)]
        device = windows[0][0].device
        ids = torch.arange(count, device=device)
        state = RolloutState(ids, windows, states, torch.ones(count, device=device))
        return state, None if first_steps is None else first_steps == step_count

    @property
    def _participants(self) -> Sequence[int]:
        return self.hosts if self.config.hosting == "alone" else range(len(self.members))

    def _observe(self) -> DreamObservation:
        state = self._state
        self._latents = self._translate([window[-1] for window in state.windows])
        return DreamObservation(state.rollout_ids, list(self._latents.values()), state.states)

    def _translate(self, host_latents: Sequence[Tensor]) -> dict[int, Tensor]:
        """Return each participant's latent, by its index."""
        latents = dict(zip(self.hosts, host_latents, strict=True))
        translators = self.members[self.hosts[0]].translators
        return {
            index: latents[index] if index in latents else translators[index](host_latents[0])
            for index in self._participants
        }

    def _update_states(
        self,
        latents: Mapping[int, Tensor],
        actions: Tensor,
        states: Sequence[LSTMState],
        is_first: bool | Tensor,
    ) -> dict[int, LSTMState]:
        return {
            index: self.members[index].mdn_rnn.step(latent, actions, state, is_first)
            for (index, latent), state in zip(latents.items(), states, strict=True)
        }

    def _predict(
        self, actions: Tensor, states: Mapping[int, LSTMState]
    ) -> tuple[Sequence[GaussianMixture], Tensor | None, Sequence[Tensor | None]]:
        predictions = (
            self.members[host].mdn_rnn.predict(self._latents[host], actions, states[host][0])
            for host in self.hosts
        )
        mixtures, logits, reward_logits = zip(*predictions, strict=True)
        if self.coupling and len(self.hosts) > 1:
            mixtures = self.coupling(mixtures, [states[host][0] for host in self.hosts])
        return mixtures, None if logits[0] is None else compute_mean(logits), reward_logits

    def _sample_latents(self, host: int, mixture: GaussianMixture, rollouts: Tensor) -> Tensor:
        model = self.members[host].mdn_rnn
        noise = model.sample_noise(self._rollout_count, self._generator)
        gumbel, normal = (x.to(rollouts.device).index_select(0, rollouts) for x in noise)
        latents = model.clip_latents(mixture.sample(self.config.temperature, (gumbel, normal)))
        for block in self.members[host].one_hot_blocks:
            values = model.sample_one_hot(mixture, gumbel[:, 0], block)
            latents[:, block] = straight_through(values, latents[:, block])
        vision = self.members[host].object_vision
        return vision.update_contacts(latents) if vision else latents

    def _sample_thresholds(self) -> Tensor:
        """Return the continue probability at which each rollout ends. A uniform one samples it."""
        generator, minimum = self._generator, self.config.min_continue_probability
        thresholds = torch.rand(self._rollout_count, generator=generator, device=generator.device)
        thresholds = thresholds.to(self._state.rollout_ids.device)
        return thresholds if minimum is None else thresholds.fill_(minimum)

    def _compute_rewards(
        self,
        windows: list[list[Tensor]],
        reward_logits: Sequence[Tensor | None],
        continue_probs: Tensor,
    ) -> Tensor:
        rewards = []
        for host, window, logits in zip(self.hosts, windows, reward_logits, strict=True):
            member = self.members[host]
            if member.reward_model:
                rewards.append(member.reward_model(torch.stack(window, dim=1)))
            elif member.mdn_rnn.reward_bins and logits is not None:
                rewards.append(member.mdn_rnn.reward_bins.compute_mean(logits))
            else:
                rewards.append(torch.full_like(continue_probs, self.survival_reward))
        weights = self.config.compute_weights(continue_probs)
        return self.config.shape_rewards(compute_mean(rewards)) * weights

    def _drop_ended_rollouts(self) -> None:
        continue_probs = self._state.continue_probs
        is_due = self._step_count % COMPACTION_INTERVAL == 0
        if self.drops_ended and is_due and continue_probs.is_cpu:
            [rows] = continue_probs.nonzero(as_tuple=True)
            if len(rows) < len(continue_probs):
                self._state = self._state.select_rows(rows)


def make_replay_env(model: MDNRNN, initial_states: InitialStates, temperature: float) -> DreamEnv:
    """Return an endless dream of one M without R, for replaying recorded actions in it."""
    config = DreamConfig(temperature=temperature)
    return DreamEnv([AgentWorldModel(model, None, initial_states, {})], config, terminates=False)
