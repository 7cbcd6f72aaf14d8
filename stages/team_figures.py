"""Draw the paper's figures 4 to 6 for a team."""

from pathlib import Path

from codream.envs.predator_prey.config import PredatorPreyConfig
from codream.pipeline.paths import get_early_team_path, get_policy_path
from codream.reporting.team_figures import draw_team_figures
from codream.storage.results import write_metrics
from stages.common import run
from stages.teams import load_team


def main(name: str, env_config: PredatorPreyConfig, baseline: str) -> None:
    networks = {
        team: {
            "after the first epoch": load_team(get_early_team_path(team), env_config).network,
            "trained": load_team(get_policy_path(team), env_config).network,
        }
        for team in (name, baseline)
    }
    metrics = draw_team_figures(name, env_config, networks, Path("plots/team_figures", name))
    write_metrics(Path(f"metrics/team_figures/{name}.json"), metrics)


if __name__ == "__main__":
    run(main)
