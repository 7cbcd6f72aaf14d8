"""Train a policy's controller in its group's dreams, with the learner that it names."""

from pathlib import Path
from typing import Any

from codream.common.device import Backend
from codream.common.registry import get_component, resolve_class
from codream.pipeline import paths
from codream.storage.checkpoints import Checkpoint
from codream.storage.files import write_text
from codream.storage.results import write_table
from codream.world_model.dream.config import DreamConfig
from codream.world_model.dream.group import Group
from codream.world_model.learners.ensemble import ControllerTrainer
from codream.world_model.models.controller import ControllerConfig
from stages.common import run


def main(
    name: str,
    group: str,
    controller: ControllerConfig,
    dream: DreamConfig,
    learner: str,
    search: dict[str, Any],
    online: dict[str, Any] | None,
    seed: int,
    backend: Backend,
    checkpoint: Checkpoint,
) -> None:
    learner_class, directory = get_component("learner", learner), paths.get_group_directory(group)
    method = learner_class(learner_class.config_class.model_validate(search))
    trainer = ControllerTrainer(method, controller, dream, seed, backend)
    if online:  # loaded by name, so that only the specs of online policies hash its code
        train_policy = resolve_class("stages.online:train_policy")
        policy, history = train_policy(name, directory, trainer, online, checkpoint)
    else:
        policy, history = trainer.train(Group.load(directory), checkpoint)
        write_text(paths.get_online_directory(name) / "none", "")  # DVC requires every output
    policy.save(paths.get_policy_path(name))
    history.save(paths.get_history_path(name))
    write_table(Path(f"plots/evolution/{name}.csv"), history.curve)


if __name__ == "__main__":
    run(main)
