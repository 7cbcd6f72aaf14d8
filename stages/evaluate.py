"""Score a policy in the real environment."""

import shutil
from pathlib import Path

import numpy as np

from codream.common.seeding import EpisodeCounts
from codream.envs.base import StoredEnvConfig
from codream.pipeline.paths import METRICS, SCORE_COPIES
from codream.reporting.numbers import round_score
from codream.reporting.scores import summarize_returns, write_scores
from codream.storage.checkpoints import Checkpoint
from codream.storage.files import atomic_write
from codream.world_model.bias import compute_coverage, compute_overlap
from codream.world_model.evaluation.delusion import find_occluded
from codream.world_model.evaluation.scores import Evaluator
from stages.common import run
from stages.policies import load_task_policy


def main(
    name: str,
    env_config: StoredEnvConfig,
    episode_counts: EpisodeCounts,
    shuffled_observations: bool,
    checkpoint: Checkpoint,
) -> None:
    policy = load_task_policy(name, env_config)
    evaluator = Evaluator(env_config, episode_counts, checkpoint)
    records = evaluator.evaluate_policy(policy)
    biases = [member.bias for member in policy.members]
    metrics = policy.training.model_dump() | {"weights": policy.spec.parameter_count}
    metrics |= {
        "overlap": compute_overlap(biases, env_config),
        "coverage": compute_coverage(biases, env_config),
    }
    episodes = {"occluded": list(records["test"].values())}
    if shuffled_observations:
        episodes["occluded_shuffled"] = shuffled = evaluator.evaluate_shuffled(records["test"])
        summary = summarize_returns([record.episode_return for record in shuffled])
        metrics["shuffled_observations"] = summary["mean"]
    for key, values in episodes.items() if env_config.records_positions else ():
        positions = np.array([x["places"] for record in values for x in record.privileged_states])
        metrics[key] = round_score(float(find_occluded(env_config, positions, biases).mean()))
    returns = {
        split: {seed: record.episode_return for seed, record in records[split].items()}
        for split in records
    }
    write_scores(METRICS / f"{name}.json", Path(f"plots/returns/{name}.csv"), returns, **metrics)
    with atomic_write(SCORE_COPIES / f"{name}.json") as temp_path:
        shutil.copyfile(METRICS / f"{name}.json", temp_path)


if __name__ == "__main__":
    run(main)
