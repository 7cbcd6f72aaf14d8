"""Test policies for delusion, and record the dream of one deluded and one normal policy."""

from pathlib import Path
from statistics import fmean

from codream.pipeline import paths
from codream.reporting.delusions import DelusionResult, draw_delusions, format_delusion_tables
from codream.reporting.markdown import write_markdown
from codream.reporting.policy_video import write_dream_video
from codream.storage.checkpoints import Checkpoint
from codream.storage.episodes import EpisodeDataset
from codream.storage.results import read_metrics
from codream.world_model.data.latents import LatentDataset
from codream.world_model.dream.config import DreamConfig
from codream.world_model.dream.group import Group
from codream.world_model.evaluation import delusion
from codream.world_model.evaluation.missed_terminations import compute_missed_terminations
from codream.world_model.learners.history import TrainingHistory
from codream.world_model.models.controller import ControllerConfig
from stages.common import run

PolicyConfig = tuple[str, ControllerConfig, DreamConfig]


def examine_policy(name: str, task: str, config: PolicyConfig, directory: Path) -> DelusionResult:
    group_name, controller_config, dream_config = config
    group = Group.load(paths.get_group_directory(group_name))
    controller = TrainingHistory.load(paths.get_history_path(name)).controller
    rollouts = EpisodeDataset.open(paths.get_rollouts_directory(task), "rollouts")
    positions = rollouts.read_validation_shard(["places"])["places"]
    first_latents, missed = [], []
    for member in group.members:
        path = paths.get_agent_directory(task, member.name) / "latents"
        data = LatentDataset.from_validation_shard(EpisodeDataset.open(path, "latents"))
        first_latents.append(data.means[0].float())  # a shard starts with an episode's first frame
        occluded = delusion.find_occluded(group.env_config, positions, [member.bias])
        missed.append(
            compute_missed_terminations(member.memory, data, occluded, dream_config.temperature)
        )
    training_dream = group.make_dream(controller_config, dream_config)
    dream = delusion.make_whole_episode_dream(training_dream, first_latents)
    metrics = read_metrics(paths.SCORE_COPIES / f"{name}.json")
    result = DelusionResult(
        group=group_name,
        dream_score=dream.compute_returns(controller[None], seed=0).item(),
        real_score=metrics["mean"],
        occluded_fraction=metrics["occluded"],
        missed_terminations={k: fmean(m[k] for m in missed) for k in missed[0] if all(missed)},
        blind_fraction=metrics.get("occluded_shuffled"),
    )
    if not (path := directory / ("deluded.gif" if result.is_deluded else "normal.gif")).exists():
        latents = delusion.sample_dream_latents(dream, controller)
        write_dream_video(group.env_config, group.members[0], latents, path)
    return result


def main(name: str, task: str, policies: dict[str, PolicyConfig], checkpoint: Checkpoint) -> None:
    with checkpoint.write_directory(Path("plots/delusions", name)) as directory:
        results: dict[str, DelusionResult] = checkpoint.restore({})
        for policy in list(policies)[len(results) :]:
            results[policy] = examine_policy(policy, task, policies[policy], directory)
            checkpoint.save_if_due()
        write_markdown(directory / "tables.md", format_delusion_tables(results))
        draw_delusions(results, directory / "scores.png")


if __name__ == "__main__":
    run(main)
