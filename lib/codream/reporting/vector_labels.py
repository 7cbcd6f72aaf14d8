"""Names the entries of a vector observation."""

from codream.envs.base import EnvConfig


def list_entry_labels(env_config: EnvConfig) -> list[str]:
    """Return the index of each vector entry, followed by its key in a Dict or Tuple, if any."""
    return [
        f"{index} ({group.name})" if group.path else str(index)
        for group in env_config.feature_groups
        for index in group.entries
    ]
