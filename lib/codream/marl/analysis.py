"""The data of the paper's figures 4 to 6: attention and messages in predator-prey.

Every `network` must be frozen, as that of a `TeamPolicy` is.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits
from torch import Tensor

from codream.envs.predator_prey import physics
from codream.envs.predator_prey.config import PredatorPreyConfig
from codream.envs.predator_prey.vec_env import PredatorPreyVecEnv
from codream.marl.actor_critic import ActorCritic
from codream.marl.evaluation import EpisodeStep, run_episodes
from codream.marl.probes import swap_messages

RECEIVER, SENDER = 0, 1
"""Agent indices. With `split_senses`, only the sender can sense prey."""
SAMPLES_PER_EPISODE = 10
NEIGHBOR_COUNT = 10
PAPER_VISIBLE_FRACTION = 3 / 10
"""The fraction of predator pairs that are within sensor range in the paper's figure 4."""
VISIBLE_DISTANCE = physics.SENSOR_RANGE + physics.RADIUS
"""The distance between two centers below which one body can sense the other."""
DISTANCES = np.linspace(8, 48, 21)
"""The values along both axes of figure 5."""


def sample_steps(
    network: ActorCritic, env_config: PredatorPreyConfig, seeds: Sequence[int]
) -> list[EpisodeStep]:
    """Return up to `SAMPLES_PER_EPISODE` evenly spaced steps of the episodes with `seeds`."""
    stride = max(1, env_config.episode_steps // SAMPLES_PER_EPISODE)
    steps = run_episodes(network, env_config, seeds)
    return list(itertools.islice(steps, stride - 1, None, stride))[:SAMPLES_PER_EPISODE]


@dataclass(frozen=True)
class AttentionSamples:
    """Environment states, each with the visibility and the attention between predators."""

    states: np.ndarray
    """(x y vx vy, bodies, samples)"""
    is_visible: np.ndarray
    """(samples, receiver, sender): whether the sender is in sensor range. The diagonal is false."""
    attention: np.ndarray
    """(samples, receiver, sender)"""

    @classmethod
    def from_steps(cls, network: ActorCritic, steps: Sequence[EpisodeStep]) -> Self:
        """Take one sample from each episode in each of `steps`."""
        states = np.concatenate([np.asarray(step.state) for step in steps], axis=-1)
        attention = np.concatenate(
            [network.compute_attention(step.output).numpy() for step in steps]
        )
        agent_count = attention.shape[1]
        positions = states[:2, :agent_count].T
        distances = np.linalg.norm(positions[:, :, None] - positions[:, None], axis=-1)
        is_off_diagonal = ~np.eye(agent_count, dtype=bool)
        return cls(states, (distances < VISIBLE_DISTANCE) & is_off_diagonal, attention)

    def select_example_index(self) -> int:
        """Return the first sample nearest to `PAPER_VISIBLE_FRACTION`, whatever its attention."""
        agent_count = self.is_visible.shape[1]
        visible_fractions = self.is_visible.sum((1, 2)) / (agent_count * (agent_count - 1))
        return int(np.abs(visible_fractions - PAPER_VISIBLE_FRACTION).argmin())

    def compute_visible_attention(self) -> dict[str, float]:
        """Return the mean attention on visible senders, with `learned` and with `equal` weights.

        Only receivers to which some but not all senders are visible count. With none, returns {}.
        """
        visible_fractions = self.is_visible.sum(-1) / (self.is_visible.shape[1] - 1)
        is_partial = (visible_fractions > 0) & (visible_fractions < 1)
        if not is_partial.any():
            return {}
        visible_attention = (self.attention * self.is_visible).sum(-1)
        return {
            "learned": float(visible_attention[is_partial].mean()),
            "equal": float(visible_fractions[is_partial].mean()),
        }


def compute_left_probabilities(network: ActorCritic, env_config: PredatorPreyConfig) -> np.ndarray:
    """Return the receiver's P(left), with the sender to its left and a prey further left.

    All bodies are at rest and far from the walls. The result has an element for each pair of
    `DISTANCES`: (receiver to sender, sender to prey).
    """
    grids = np.meshgrid(DISTANCES, DISTANCES, indexing="ij")
    sender_distances, prey_distances = (grid.ravel() for grid in grids)
    pair_config = env_config.replace(predators=2, prey=1, toxins=0)
    vec_env = PredatorPreyVecEnv(pair_config, range(len(sender_distances)), None)
    vec_env.bodies[:2], vec_env.bodies[2:] = physics.SIZE / 2, 0
    vec_env.bodies[0, SENDER] -= sender_distances
    vec_env.bodies[0, -1] -= sender_distances + prey_distances
    observations = vec_env.observe()
    # Delayed messages are delivered only in the second forward pass.
    pending_messages = network(observations, vec_env.agents, {}).pending_messages
    logits = network(observations, vec_env.agents, pending_messages).logits[RECEIVER]
    probabilities: np.ndarray = logits.softmax(-1)[:, physics.LEFT].numpy()
    return probabilities.reshape(len(DISTANCES), -1)


def compute_action_angles(logits: Tensor) -> np.ndarray:
    """Equation 7: map `logits`, (..., 4), to radians counterclockwise from the right."""
    left, right, up, down = logits.softmax(-1).unbind(-1)
    return (up - down).atan2(right - left).numpy()


@dataclass(frozen=True)
class MessageSamples:
    """The sender's messages, each with the direction of the receiver's mean action."""

    messages: np.ndarray
    """(samples, message)"""
    angles: np.ndarray
    """(samples), in radians."""
    shuffled_angles: np.ndarray
    """The control: `angles` with another episode's messages, so only the observation is kept."""

    @classmethod
    def from_steps(cls, network: ActorCritic, steps: Sequence[EpisodeStep]) -> Self:
        """Take one sample from each episode in each of `steps`."""
        messages, angles, shuffled_angles = [], [], []
        for step in steps:
            agents = step.output.messages.agents
            shuffled = network(step.observations, agents, step.pending_messages, swap_messages)
            messages.append(step.output.messages.sent[SENDER].numpy())
            angles.append(compute_action_angles(step.output.logits[RECEIVER]))
            shuffled_angles.append(compute_action_angles(shuffled.logits[RECEIVER]))
        return cls(*map(np.concatenate, (messages, angles, shuffled_angles)))

    @property
    def angles_by_condition(self) -> dict[str, np.ndarray]:
        """`angles` and `shuffled_angles`, by their keys in the metrics."""
        return {"heard": self.angles, "shuffled": self.shuffled_angles}

    def compute_embedding(self) -> np.ndarray:
        """Return a t-SNE embedding of the messages, (samples, 2)."""
        with threadpool_limits(1):
            points: np.ndarray = TSNE(init="random", random_state=0).fit_transform(self.messages)
        return points

    def compute_agreement(self) -> dict[str, float]:
        """Return each condition's mean cosine between the angles of nearest-neighbor messages."""
        index = NearestNeighbors(n_neighbors=NEIGHBOR_COUNT, algorithm="kd_tree")
        neighbors = index.fit(self.messages).kneighbors(return_distance=False)
        return {
            condition: float(np.cos(angles[neighbors] - angles[:, None]).mean())
            for condition, angles in self.angles_by_condition.items()
        }
