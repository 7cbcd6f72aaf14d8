"""The paths that more than one stage uses, relative to the workspace. `dvc.yaml` declares them."""

from pathlib import Path

LOCK_PATH = Path("dvc.lock")
SPECS = Path("data/specs")
CHECKPOINTS = Path("data/checkpoints")
TIMINGS = Path("data/timings.csv")
REPORT = Path("data/report.html")
METRICS = Path("metrics")
SCORE_COPIES = Path("data/scores")
"""Teams write to `METRICS` too, so a stage that reads every policy's metrics depends on copies."""


def get_spec_path(script: str, name: str) -> Path:
    """Return the spec of the stage that runs `stages/<script>.py` for the entry `name`."""
    return SPECS / script / f"{name}.json"


def get_rollouts_directory(task: str) -> Path:
    """Return the directory of a task's rollouts."""
    return Path("data/rollouts", task)


def get_agent_directory(task: str, agent: str) -> Path:
    """Return the directory of an agent's models and latents."""
    return Path("data/agents", task, agent)


def get_group_directory(group: str) -> Path:
    """Return the directory of a group's `members` and `translators`."""
    return Path("data/groups", group)


def get_policy_path(name: str) -> Path:
    """Return the file of a policy or a team."""
    return Path(f"data/policies/{name}.safetensors")


def get_history_path(policy: str) -> Path:
    """Return the file of the snapshots from a policy's training."""
    return Path(f"data/controllers/{policy}.safetensors")


def get_online_directory(policy: str) -> Path:
    """Return the directory of the rollouts, policies and final group of a policy's rounds."""
    return Path("data/online", policy)


def get_online_timings_path(policy: str) -> Path:
    """Return the curve of a policy's rounds with their CPU times, which DVC does not hash."""
    return Path(f"data/timings/{policy}.csv")


def get_diagnostics_path(policy: str) -> Path:
    """Return the metrics file with the errors of a policy's world models."""
    return METRICS / "diagnostics" / f"{policy}.json"


def get_early_team_path(team: str) -> Path:
    """Return the file of a team as it was after its first epoch."""
    return Path(f"data/early/{team}.safetensors")


def get_video_path(policy: str) -> Path:
    """Return the video of a policy's first test episode."""
    return Path(f"plots/episodes/{policy}.gif")


def get_team_video_path(team: str) -> Path:
    """Return the video of a team's first validation episode."""
    return Path(f"plots/team_figures/{team}/hunt.gif")
