"""Opens and scores the saved policy that the command line names."""

import re
from collections.abc import Mapping
from pathlib import Path

from codream import load_policy
from codream.cli.trust import validate_env_factory, validate_env_id
from codream.common.errors import CodreamError
from codream.common.torch_runtime import use_single_thread
from codream.config.loading import PARAMS_PATH, read_params
from codream.config.names import find_unknown_name
from codream.config.plugins import import_workspace_plugins
from codream.marl.evaluation import evaluate_team
from codream.marl.policy import TeamPolicy
from codream.pipeline.paths import get_policy_path
from codream.world_model.evaluation.scores import evaluate_seeds
from codream.world_model.policy import Policy

MAX_SEED_COUNT = 100_000
_STAGES = {"policies": "evolve", "real_env_policies": "train_real_env", "teams": "train_team"}


def open_policy(name: str, allowed_env: str | None = None) -> Policy | TeamPolicy:
    """Load a policy by its path or its name, provided that its environment may be made."""
    is_path = name.endswith(".safetensors")
    path = Path(name) if is_path else get_policy_path(name)
    if PARAMS_PATH.exists() and (not is_path or Path("dvc.yaml").exists()):
        import_workspace_plugins(values := read_params(), PARAMS_PATH)
        if not is_path and not path.exists() and isinstance(values, Mapping):
            raise _make_missing_policy_error(name, path, values)
    policy = load_policy(path)
    if isinstance(policy, TeamPolicy):
        validate_env_factory(policy.env_config.external_factory, path, allowed_env)
    else:
        assert isinstance(policy, Policy)
        validate_env_id(policy.env_config.external_env_id or "", path, allowed_env)
    return policy


def _make_missing_policy_error(name: str, path: Path, values: Mapping[str, object]) -> CodreamError:
    stages = {
        str(entry): stage
        for section, stage in _STAGES.items()
        if isinstance(entries := values.get(section), Mapping)
        for entry in entries
    }
    for problem in find_unknown_name(str(PARAMS_PATH), name, "policy", stages):
        return CodreamError(problem)
    return CodreamError(
        f"{path} is missing; make it with `codream repro {stages[name]}@{name}`, "
        f"or fetch it with `dvc pull {path}`"
    )


def parse_seeds(text: str) -> list[range]:
    """Return the ranges of seeds in a `text` such as `7, 10-19`."""
    seed_ranges = []
    for part in re.sub(r"\s*-\s*", "-", text).replace(",", " ").split():
        match = re.fullmatch(r"([0-9]{1,10})(?:-([0-9]{1,10}))?", part)
        seeds = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not seeds or seeds[-1] >= 2**32:
            raise CodreamError(
                f"--seeds: {part!r} is not a seed below 2^32, or a range such as 10-19"
            )
        seed_ranges.append(seeds)
    if not 0 < (count := sum(map(len, seed_ranges))) <= MAX_SEED_COUNT:
        raise CodreamError(f"--seeds: give 1 to {MAX_SEED_COUNT:,} seeds, not {count:,}")
    if len(set().union(*seed_ranges)) < count:
        raise CodreamError("--seeds: names a seed twice; list each once")
    return seed_ranges


@use_single_thread()
def compute_returns(policy: Policy | TeamPolicy, seed_ranges: list[range]) -> dict[int, float]:
    """Return the return of the episode with each seed, played as a test episode is."""
    all_seeds = [seed for seeds in seed_ranges for seed in seeds]
    if isinstance(policy, Policy):
        return evaluate_seeds(policy, all_seeds)
    results = (evaluate_team(policy.network, policy.env_config, seeds) for seeds in seed_ranges)
    returns = (value for result in results for value in result.returns.tolist())
    return dict(zip(all_seeds, returns, strict=True))
