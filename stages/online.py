"""The part of `evolve` that trains a policy with online rounds."""

from pathlib import Path
from typing import Any

from codream.common.config import BaseConfig
from codream.common.errors import CodreamError
from codream.envs.base import StoredEnvConfig
from codream.pipeline import paths
from codream.storage.checkpoints import Checkpoint
from codream.storage.results import write_table
from codream.world_model.data.gathering import load_co_observed
from codream.world_model.dream.group import Group
from codream.world_model.learners.ensemble import ControllerTrainer
from codream.world_model.learners.history import TrainingHistory
from codream.world_model.policy import Policy
from codream.world_model.training.online import train_online
from codream.world_model.training.online_config import OnlineConfig
from codream.world_model.training.online_models import GroupTrainingConfig, OnlineModels


class _Arguments(BaseConfig):
    env_config: StoredEnvConfig
    config: OnlineConfig
    models: GroupTrainingConfig


def train_policy(
    name: str,
    group_directory: Path,
    trainer: ControllerTrainer,
    values: dict[str, Any],
    checkpoint: Checkpoint,
) -> tuple[Policy, TrainingHistory]:
    arguments, group = _Arguments.model_validate(values), Group.load(group_directory)
    if group.env_config != arguments.env_config:  # the group may come from a remote
        raise CodreamError(f"{group_directory} names another environment than params.yaml")
    data = list(load_co_observed(group_directory / "members").values())
    models = OnlineModels(group, data, arguments.models, trainer.dream_config.hosting)
    with checkpoint.write_directory(paths.get_online_directory(name)) as directory:
        result = train_online(models, trainer, arguments.config, directory, checkpoint)
        result.group.save(directory)
    rows = zip(result.curve, result.cpu_seconds, strict=True)
    write_table(paths.get_online_timings_path(name), [x | {"cpu_seconds": t} for x, t in rows])
    snapshots = {len(result.curve): result.policy.controller}
    return result.policy, TrainingHistory(len(result.curve), result.curve, snapshots)
