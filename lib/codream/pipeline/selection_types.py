"""Which policies and teams each table or figure shows, once patterns have become names."""

from codream.common.config import BaseConfig
from codream.envs.base import StoredEnvConfig
from codream.envs.multi_agent.base import StoredMultiAgentEnvConfig
from codream.world_model.bias import Bias


class TableSelection(BaseConfig):
    """An entry of `tables`."""

    env_name: str
    rows: dict[str, list[str]]
    """The policies of each row, by its label."""


class CollectiveSelection(BaseConfig):
    """One row of an entry of `collectives`."""

    group: str
    env_config: StoredEnvConfig
    biases: list[Bias]
    hosting: str
    follows_paper: bool
    together: list[str]
    """The collective's policies."""
    alone: dict[str, list[str]]
    """The individual policies of each member."""

    def list_policies(self) -> list[str]:
        """Return the policies of the collective and of its members."""
        return [*self.together, *(name for names in self.alone.values() for name in names)]


class TeamSelection(BaseConfig):
    """One team in an entry of `comparisons`."""

    name: str
    method: str
    has_probes: bool


class ArenaSelection(BaseConfig):
    """The teams of an entry of `comparisons` that trained in one arena."""

    env_config: StoredMultiAgentEnvConfig
    rows: dict[str, list[TeamSelection]]


class ComparisonSelection(BaseConfig):
    """An entry of `comparisons`."""

    labels: list[str]
    arenas: dict[str, ArenaSelection]


class ReportSelection(BaseConfig):
    """Everything that the report shows."""

    agents: list[str]
    policies: list[str]
    teams: list[str]
    random_baselines: dict[str, str]
    """For each policy and team, the metrics file of random actions in its environment."""
    diagnostics: list[str]
    """The policies whose world models have diagnostics."""
    tables: dict[str, TableSelection]
    collectives: dict[str, dict[str, CollectiveSelection]]
    temperature_sweeps: dict[str, dict[str, float]]
    """For each entry, the dream temperature behind each of its policies."""
    few_shots: list[str]
    delusions: list[str]
    comparisons: dict[str, ComparisonSelection]
    team_figures: list[list[str]]
    """The teams that have figures, grouped so that those of a group differ only in their seeds."""
    real_env_searches: list[dict[str, str]]
    """The policies evolved on real episodes, each with its source policy, grouped likewise."""
