"""Copy the models and the data that a group needs from its members."""

from codream.pipeline.paths import get_agent_directory, get_group_directory
from codream.world_model.data.gathering import GatherConfig, gather_members
from stages.common import run


def main(group: str, task: str, members: list[str], config: GatherConfig) -> None:
    directories = {agent: get_agent_directory(task, agent) for agent in members}
    gather_members(directories, config, get_group_directory(group) / "members")


if __name__ == "__main__":
    run(main)
