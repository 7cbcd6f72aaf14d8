"""Score a task's open-loop policies: random actions and, if it lists any, the best sweep."""

from pathlib import Path

from codream.common.seeding import EpisodeCounts
from codream.envs.base import StoredEnvConfig
from codream.reporting.scores import write_scores
from codream.storage.checkpoints import Checkpoint
from codream.storage.results import write_metrics, write_table
from codream.world_model.evaluation.baselines import evaluate_best_sweep, evaluate_random_actions
from codream.world_model.evaluation.scores import Evaluator
from stages.common import run


def main(
    task: str,
    env_config: StoredEnvConfig,
    episode_counts: EpisodeCounts,
    sweeps: list[int],
    checkpoint: Checkpoint,
) -> None:
    evaluator = Evaluator(env_config, episode_counts, checkpoint)
    returns = evaluate_random_actions(evaluator)
    write_scores(Path(f"metrics/random/{task}.json"), Path(f"plots/random/{task}.csv"), returns)
    metrics_path, table_path = Path(f"metrics/sweep/{task}.json"), Path(f"plots/sweep/{task}.csv")
    if sweeps:
        period, returns = evaluate_best_sweep(evaluator, sweeps)
        write_scores(metrics_path, table_path, returns, decisions_between_turns=period)
    else:  # DVC requires every declared output
        write_metrics(metrics_path, {})
        write_table(table_path, [])


if __name__ == "__main__":
    run(main)
