"""Copies everything that a group needs of its members into one directory.

The directory's bytes change only when a member does, so training any other agent leaves the
group's translators and controllers cached.
"""

import shutil
from bisect import bisect_left
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from typing import Annotated

import torch
from pydantic import Field, StrictBool

from codream.common.config import BaseConfig, Count, Integer
from codream.common.errors import CodreamError
from codream.common.fingerprint import hash_file
from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import seed_torch
from codream.storage.episodes import EpisodeDataset
from codream.storage.files import atomic_write
from codream.storage.headers import read_manifest, write_manifest
from codream.storage.weights import load_tensors, save_tensors, validate_names
from codream.world_model.data.latents import LATENT_COLUMNS, LatentDataset

MAX_CO_OBSERVED = 1_000_000
MODEL_KINDS = ("vision", "memory", "rule")
COUPLING_NAME = "coupling.safetensors"
INITIAL_STATES_NAME = "starts.safetensors"
_CO_OBSERVED_NAME = "observed.safetensors"


class GatherConfig(BaseConfig):
    """What a group takes from its members' recorded latents."""

    starts: Annotated[Count, Field(le=100_000)] = 10_000
    """Maximum number of recorded states from which dreams start."""
    spacing: Count | None = 4
    """Number of steps between two such states of one episode. With None, only each episode's
    beginning is used."""
    warm_up: Annotated[Integer, Field(ge=0, le=32)] = 3
    """Number of recorded steps that each M reads before a dream starts, to initialize its state."""
    first_steps: StrictBool = False
    """Whether dreams also start within an episode's first `warm_up` steps, after a shorter warm-up.
    Without it, a controller is never trained on those steps."""
    co_observed: Annotated[Count, Field(ge=2, le=MAX_CO_OBSERVED)] | None = 20_000
    """Number of frames that all members observe. Translators and the coupling use no others, and
    online rounds start from these. With None, it is every training frame, up to 1,000,000."""


def gather_members(
    agent_directories: Mapping[str, Path], config: GatherConfig, output_directory: Path
) -> None:
    """Gather the agents, given by name with their directories of models and latents."""
    datasets = {
        name: EpisodeDataset.open(directory / "latents", "latents")
        for name, directory in agent_directories.items()
    }

    def get_sort_key(name: str) -> tuple[int, str, list[str]]:
        """Neither the names nor the order in which members are listed may change a result."""
        directory, metadata = agent_directories[name], datasets[name].metadata
        weight_hashes = [hash_file(directory / f"{kind}.safetensors") for kind in MODEL_KINDS]
        return metadata["seed"], str(metadata["bias"]), weight_hashes

    names, members = sorted(agent_directories, key=get_sort_key), []
    with atomic_write(output_directory) as directory:
        for name in names:
            (directory / name).mkdir(parents=True)
            for kind in MODEL_KINDS:
                source = agent_directories[name] / f"{kind}.safetensors"
                load_tensors(source, kind)  # raises if the file is damaged
                shutil.copyfile(source, directory / name / source.name)
            dataset = datasets[name]
            initial_states = _sample_initial_states(dataset, config)
            save_tensors(
                directory / name / INITIAL_STATES_NAME, "initial states", initial_states, {}
            )
            count = config.co_observed
            rows = _read_first_rows(dataset, count or MAX_CO_OBSERVED)
            if count and len(names) > 1 and len(rows["first"]) < count:
                raise CodreamError(
                    f"gather.co_observed is {count}, but the rollouts have {len(rows['first'])} "
                    "training frames; lower it, or collect more"
                )
            save_tensors(directory / name / _CO_OBSERVED_NAME, "observed", rows, {})
            members.append(
                {"name": name} | {key: dataset.metadata[key] for key in ("seed", "bias")}
            )
        keys = "game", "real_steps", "rounds", "seed_count"
        shared = {key: datasets[names[0]].metadata[key] for key in keys}
        write_manifest(directory, "group", shared | {"members": members})


def get_translator_path(directory: Path, host: str, guest: str) -> Path:
    """Return the path, in a group's translator `directory`, of the one from `host` to `guest`."""
    return directory / f"{host}.to.{guest}.safetensors"


def load_co_observed(members_directory: Path) -> dict[str, LatentDataset]:
    """Return each member's latents of the co-observed frames."""
    names = [member["name"] for member in read_manifest(members_directory, "group")["members"]]
    datasets = {}
    for name in names:
        columns, _ = load_tensors(path := members_directory / name / _CO_OBSERVED_NAME, "observed")
        validate_names(columns, LATENT_COLUMNS, path)
        datasets[name] = LatentDataset(**columns)
    return datasets


def _sample_initial_states(
    dataset: EpisodeDataset, config: GatherConfig
) -> dict[str, torch.Tensor]:
    seed_torch(make_rng(Stream.INITIAL_STATES, dataset.metadata["seed"]))
    batches, count = [], 0
    for index in dataset.training_indices:
        shard = LatentDataset.from_columns(dataset.read_shard(index, LATENT_COLUMNS))
        segments = shard.find_segments(0 if config.first_steps else config.warm_up, config.spacing)
        last_rows = segments[: config.starts - count, -1]
        batches.append(shard.sample_segments(last_rows, config.warm_up))
        count += len(last_rows)
        if count == config.starts:
            break
    if count == 0:
        raise CodreamError(f"no episode lasts {config.warm_up} steps; lower gather.warm_up")
    names = ["latents", "actions", *["lengths"] * config.first_steps]
    return {name: torch.cat([batch[name] for batch in batches]) for name in names}


def _read_first_rows(dataset: EpisodeDataset, max_count: int) -> dict[str, torch.Tensor]:
    shard_count = bisect_left(list(accumulate(dataset.row_counts[1:])), max_count) + 1
    columns = dataset.read_shards(dataset.training_indices[:shard_count], LATENT_COLUMNS)
    return {name: torch.from_numpy(values[:max_count]) for name, values in columns.items()}
