"""The whole of `params.yaml`, and the configs that follow once overrides are applied."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from codream.common.config import BaseConfig
from codream.common.device import DeviceName, Precision
from codream.common.registry import get_component
from codream.config import entries
from codream.config.names import Name, Overrides, match_names
from codream.config.plugins import ModuleName
from codream.config.task import Task
from codream.envs.base import ExplorationConfig
from codream.envs.multi_agent.base import MultiAgentEnvConfig, ParamsMultiAgentEnvConfig
from codream.marl.a3c import A3CConfig
from codream.marl.actor_critic import NetworkConfig
from codream.marl.probes import ProbeConfig
from codream.world_model.bias import Bias
from codream.world_model.data.gathering import GatherConfig
from codream.world_model.dream.config import DreamConfig
from codream.world_model.models.controller import ControllerConfig
from codream.world_model.training.mdn_rnn import MDNRNNConfig
from codream.world_model.training.online_models import GroupTrainingConfig
from codream.world_model.training.reward import RewardConfig
from codream.world_model.training.translator import TranslatorConfig
from codream.world_model.training.vae import VAEConfig


class AgentConfig(NamedTuple):
    """All that determines an agent's models, given its task's rollouts."""

    task: str
    seed: int
    bias: Bias
    vision: VAEConfig
    memory: MDNRNNConfig
    rule: RewardConfig | None
    predicts_reward: bool
    """Whether its M predicts the reward."""


class PolicyConfig(NamedTuple):
    """All that determines a controller's training in its group's dreams, apart from the seed."""

    group: str
    controller: ControllerConfig
    dream: DreamConfig
    learner: str
    search: BaseConfig


class TeamConfig(NamedTuple):
    """All that determines a team's training, apart from the seed."""

    env_config: MultiAgentEnvConfig
    network: NetworkConfig
    a3c: A3CConfig


class Project(BaseConfig):
    """Everything in `params.yaml`."""

    plugins: tuple[ModuleName, ...] = ()
    """Modules, in the workspace or installed, that register environments and other components."""
    device: DeviceName = "cpu"
    """Where V, M, R, T, encoding and dreams run. `auto` is a CUDA GPU if PyTorch finds one."""
    precision: Precision = "auto"
    """Precision of the matrix products in V, M, R, T and dreams. `auto` is bf16 where the hardware
    has instructions for it."""
    tasks: dict[Name, Task] = Field(default={})
    """Environments, each with the settings that its agents, groups and policies start from."""
    random_play: list[Name]
    """The tasks whose rollouts come from their random policy. DVC cannot default a list, so a
    file without such tasks says `[]`."""
    rounds: dict[Name, entries.RoundEntry] = Field(default={})
    """The tasks whose rollouts come from an on-policy round."""
    recordings: dict[Name, entries.RecordingEntry] = Field(default={})
    """The tasks whose rollouts you recorded."""
    agents: dict[Name, entries.AgentEntry] = Field(default={})
    """Biased world models."""
    memory_replicas: dict[Name, entries.MemoryReplicaEntry] = Field(default={})
    """Agents that differ from another only in the seed of their M."""
    groups: dict[Name, entries.GroupEntry] = Field(default={})
    """Agents that act together. An individual is a group of one."""
    policies: dict[Name, entries.PolicyEntry] = Field(default={})
    """Controllers that learn in dreams."""
    real_env_policies: dict[Name, entries.RealEnvPolicyEntry] = Field(default={})
    """Controllers that take real env steps while they learn."""
    tables: dict[Name, dict[str, str]] = Field(default={})
    """Tables of scores, by the task of their baselines. Each maps a row's label to a pattern for
    the names of its policies."""
    delusions: dict[Name, entries.SelectionEntry] = Field(default={})
    """Tests for delusion, which compare policies' dream scores with their real ones."""
    temperature_sweeps: dict[Name, entries.SelectionEntry] = Field(default={})
    """The paper's figure 2, drawn from entries of `real_env_policies` with `method: stopping`."""
    collectives: dict[Name, entries.CollectivesEntry] = Field(default={})
    """The paper's table 2 and figure 3."""
    few_shots: dict[Name, entries.FewShotEntry] = Field(default={})
    """Few-shot errors of the translators of the group with that name."""
    team: entries.TeamDefaults = Field(default_factory=entries.TeamDefaults)
    """The settings that teams and their analyses start from."""
    arenas: dict[Name, ParamsMultiAgentEnvConfig] = Field(default={})
    """Multi-agent environments, in which teams train."""
    teams: dict[Name, entries.TeamEntry] = Field(default={})
    """Training runs of A3C."""
    analyses: dict[Name, Overrides] = Field(default={})
    """Probes of the team with that name, with settings that replace those in `team.probes`."""
    team_figures: dict[Name, entries.TeamFiguresEntry] = Field(default={})
    """Figures and a video of the team with that name."""
    comparisons: dict[Name, Annotated[dict[str, str], Field(min_length=1)]] = Field(default={})
    """Tables of teams. Each maps a row's label to a pattern for the names of its teams, and the
    first row is the baseline."""

    @property
    def policy_names(self) -> list[str]:
        """The names in `policies` and `real_env_policies`."""
        return [*self.policies, *self.real_env_policies]

    def match_policies(self, pattern: str) -> list[str]:
        """Return the `policy_names` that match `pattern`."""
        return match_names(pattern, self.policy_names)

    def get_source_policy(self, policy: str) -> str:
        """Return the entry of `policies` that any `policy` is, or is derived from."""
        return policy if policy in self.policies else self.real_env_policies[policy].source_policy

    def get_policy_group(self, policy: str) -> entries.GroupEntry:
        """Return the group of any `policy`."""
        return self.groups[self.policies[self.get_source_policy(policy)].group]

    def get_policy_task(self, policy: str) -> Task:
        """Return the task of any `policy`."""
        return self.tasks[self.get_policy_group(policy).task]

    def get_exploration(self, task: str) -> ExplorationConfig | None:
        """Return the `collect` section of `task`, or None if its rollouts are a recording."""
        return None if task in self.recordings else self.tasks[task].collect

    def resolve_agent(self, name: str) -> AgentConfig:
        """Return the config of an entry of `agents` or `memory_replicas`."""
        if name not in self.agents:
            replica = self.memory_replicas[name]
            return self.resolve_agent(replica.source_agent)._replace(seed=replica.seed)
        agent = self.agents[name]
        task = self.tasks[agent.task]
        vision, memory = task.vision.replace(**agent.vision), task.memory.replace(**agent.memory)
        rule = task.rule.replace(**agent.rule) if task.rule else None
        predicts_reward = rule is None and not task.game.rewards_survival
        return AgentConfig(
            agent.task, agent.seed, agent.bias, vision, memory, rule, predicts_reward
        )

    def resolve_gather(self, group: str) -> GatherConfig:
        """Return the `gather` section of an entry of `groups`."""
        entry = self.groups[group]
        return self.tasks[entry.task].gather.replace(**entry.gather)

    def resolve_group_training(self, group: str) -> GroupTrainingConfig:
        """Return the settings of all models that the dreams of an entry of `groups` use."""
        entry = self.groups[group]
        task, agents = self.tasks[entry.task], {x: self.resolve_agent(x) for x in entry.members}
        return GroupTrainingConfig(
            visions={name: agent.vision for name, agent in agents.items()},
            memories={name: agent.memory for name, agent in agents.items()},
            rules={name: agent.rule for name, agent in agents.items()},
            translator=task.translator.replace(**entry.translator),
            coupling=task.coupling,
        )

    def resolve_policy(self, name: str) -> PolicyConfig:
        """Return the config of an entry of `policies`."""
        policy, task = self.policies[name], self.get_policy_task(name)
        defaults = get_component("learner", policy.learner).get_defaults(policy.online is not None)

        def merge(section: str, shared: Mapping[str, Any]) -> dict[str, Any]:
            return {**defaults.get(section, {}), **shared, **getattr(policy, section)}

        controller = ControllerConfig(
            **merge("controller", task.controller.model_dump(exclude_unset=True))
        )
        dream = DreamConfig(**merge("dream", task.dream.model_dump(exclude_unset=True)))
        values = merge("search", task.learner_sections.get(policy.learner, {}))
        search = self.resolve_learner(name, policy.learner, values)
        return PolicyConfig(policy.group, controller, dream, policy.learner, search)

    def resolve_learner(self, policy: str, learner: str, overrides: dict[str, Any]) -> Any:
        """Return the config of `learner` in the task of `policy`, with `overrides` applied."""
        values = self.get_policy_task(policy).learner_sections.get(learner, {})
        return get_component("learner", learner).config_class.model_validate(values | overrides)

    def resolve_few_shot_translator(self, name: str) -> TranslatorConfig:
        """Return the translator config of an entry of `few_shots`."""
        task = self.tasks[self.groups[name].task]
        return task.translator.replace(**self.few_shots[name].translator)

    def resolve_team(self, name: str) -> TeamConfig:
        """Return the config of an entry of `teams`."""
        team = self.teams[name]
        network = self.team.network.replace(**team.network)
        return TeamConfig(self.arenas[team.arena], network, self.team.a3c.replace(**team.a3c))

    def resolve_probes(self, name: str) -> ProbeConfig:
        """Return the config of an entry of `analyses`."""
        return self.team.probes.replace(**self.analyses[name])
