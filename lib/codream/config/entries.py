"""The entries of the mappings in `params.yaml`, each of which gives one or more stages."""

from typing import Annotated, Literal

from pydantic import Field

from codream.common.config import BaseConfig, Count, Fraction, Integer, Seed, require_registered
from codream.common.seeding import EpisodeCounts
from codream.config.names import Name, Overrides
from codream.marl.a3c import A3CConfig
from codream.marl.actor_critic import NetworkConfig
from codream.marl.probes import ProbeConfig
from codream.world_model.bias import Bias
from codream.world_model.policy import MAX_MEMBERS
from codream.world_model.training.online_config import OnlineConfig


class RoundEntry(BaseConfig):
    """An on-policy round, in which a trained policy records a task's rollouts."""

    policy: Name
    """The entry of `policies` that plays."""
    after: Name
    """That policy's task, whose rollouts this task keeps beside the new ones."""
    exploration: Fraction = 0.1
    """Fraction of the steps at which a random action replaces the policy's."""


class RecordingEntry(BaseConfig):
    """A task's rollouts, as a user recorded them."""

    path: Annotated[str, Field(min_length=1)]
    """Path of an HDF5 file, or of a directory of them, relative to the workspace."""
    rounds: Annotated[Integer, Field(ge=0)] = 0
    """Number of on-policy rounds that the metrics report for this data. It is 0 if the recording
    policy did not use its observations."""


class AgentEntry(BaseConfig):
    """One biased world model: V, M and R."""

    task: Name
    """The entry of `tasks` whose rollouts it trains on."""
    seed: Seed = 0
    """Seed of its models' initial weights and training batches."""
    bias: Bias = Field(default_factory=Bias)
    """The distortion of every frame that it sees."""
    vision: Overrides = Field(default={})
    """Settings that replace those in the task's `vision`."""
    memory: Overrides = Field(default={})
    """Settings that replace those in the task's `memory`."""
    rule: Overrides = Field(default={})
    """Settings that replace those in the task's `rule`."""


class MemoryReplicaEntry(BaseConfig):
    """An agent that shares another's V and R, and trains its own M with another seed."""

    task: Name
    """The task of `source_agent`."""
    source_agent: Name
    """The entry of `agents` that it copies."""
    seed: Seed = 1
    """Seed of its M's initial weights and training batches."""


class GroupEntry(BaseConfig):
    """Agents that dream and act together."""

    task: Name
    """The task of its members."""
    members: Annotated[list[Name], Field(min_length=1, max_length=MAX_MEMBERS)]
    """Entries of `agents` or `memory_replicas`, with equal sizes of z, h and M's mixture."""
    gather: Overrides = Field(default={})
    """Settings that replace those in the task's `gather`."""
    translator: Overrides = Field(default={})
    """Settings that replace those in the task's `translator`."""


class PolicyEntry(BaseConfig):
    """A controller that is trained in a group's dreams."""

    task: Name | None = None
    """The task of `group`. If it is given, it is checked."""
    group: Name
    """The entry of `groups` whose members it controls."""
    seed: Seed = 0
    """Seed of the controller's initial weights and of its dreams."""
    learner: Annotated[str, require_registered("learner")] = "evolution"
    """The training method: `evolution` (CMA-ES), `gradient` (backpropagation through the dream),
    `actor_critic`, or a plugin's learner. The task's section of that name holds its settings."""
    controller: Overrides = Field(default={})
    """Settings that replace those in the task's `controller`."""
    dream: Overrides = Field(default={})
    """Settings that replace those in the task's `dream`."""
    search: Overrides = Field(default={})
    """Settings that replace those in the task's section that `learner` names."""
    online: OnlineConfig | None = None
    """Rounds in which the policy collects real episodes, and its members' models and its controller
    keep learning. `{}` gives the default budget. With None, it takes no real env step."""


class RealEnvPolicyEntry(BaseConfig):
    """Another policy's members, with a controller that takes real env steps while it learns."""

    task: Name | None = None
    """The task of `source_policy`. If it is given, it is checked."""
    source_policy: Name
    """The entry of `policies` whose members and controller shape it takes."""
    method: Literal["stopping", "evolution"] = "stopping"
    """`stopping` keeps the source policy's snapshot that is best on validation episodes.
    `evolution` trains a new controller by CMA-ES on real episodes."""
    episodes: Annotated[Count, Field(le=1000)] = 20
    """Number of real episodes that evaluate each snapshot or candidate."""
    search: Overrides = Field(default={})
    """Settings that replace those in the task's `evolution`."""


class FewShotEntry(BaseConfig):
    """A measurement of how many co-observed frames a group's translators need."""

    task: Name | None = None
    """The task of the group. If it is given, it is checked."""
    frames: Annotated[list[Count], Field(min_length=1, max_length=32)] = [10, 100, 1000]  # noqa: RUF012
    """Numbers of co-observed frames on which a translator is trained."""
    translator: Overrides = Field(default={})
    """Settings that replace those in the task's `translator`."""


class CollectivesEntry(BaseConfig):
    """A table that compares collectives with their members."""

    task: Name
    """The task of all its policies."""
    together: Annotated[dict[str, str], Field(min_length=1, max_length=64)]
    """Maps each row's label to a pattern for the names of a collective's policies."""
    alone: dict[Name, str]
    """Maps each member to a pattern for the names of its individual policies."""


class SelectionEntry(BaseConfig):
    """The policies of one task that an analysis reads."""

    task: Name
    """The task of all its policies."""
    policies: str = "*"
    """A pattern for their names, such as `left_*`."""


class TeamDefaults(BaseConfig):
    """The settings that teams and their analyses start from."""

    network: NetworkConfig = Field(default_factory=NetworkConfig)
    """The architecture of the actor-critic network."""
    a3c: A3CConfig = Field(default_factory=A3CConfig)
    """The training of that network."""
    evaluation: EpisodeCounts = Field(default_factory=EpisodeCounts)
    """The episodes on which a team is scored."""
    probes: ProbeConfig = Field(default_factory=ProbeConfig)
    """The interventions on a trained team's messages and size."""


class TeamEntry(BaseConfig):
    """One training run of A3C."""

    arena: Name
    """The entry of `arenas` that it trains in."""
    seed: Seed = 0
    """Seed of the network's initial weights, and of the training episodes."""
    network: Overrides = Field(default={})
    """Settings that replace those in `team.network`."""
    a3c: Overrides = Field(default={})
    """Settings that replace those in `team.a3c`."""


class TeamFiguresEntry(BaseConfig):
    """The paper's figures 4 to 6 for a team, and a video of one episode."""

    baseline: Name
    """The entry of `teams` that figure 5 compares it with."""
