"""Trains what a group shares: a translator for each ordered pair of members, and the coupling."""

from itertools import permutations
from pathlib import Path

from codream.common.device import Backend
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.files import atomic_write
from codream.storage.headers import read_manifest, write_manifest
from codream.storage.results import Curve
from codream.world_model.data.gathering import COUPLING_NAME, get_translator_path, load_co_observed
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.training.coupling import CouplingConfig, train_coupling
from codream.world_model.training.reptile import train_initialization
from codream.world_model.training.translator import (
    PairedLatents,
    TranslatorConfig,
    train_translator,
)


def train_group_models(
    members_directory: Path,
    translator_config: TranslatorConfig,
    coupling_config: CouplingConfig | None,
    output_directory: Path,
    backend: Backend,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> tuple[dict[tuple[str, str], Curve], Curve]:
    """Write the models, and return the translators' curves and the coupling network's.

    A group of one has neither kind of model.
    """
    members = read_manifest(members_directory, "group")["members"]
    seeds = {member["name"]: member["seed"] for member in members}
    co_observed = load_co_observed(members_directory) if len(members) > 1 else {}
    pairs = {
        (host, guest): PairedLatents(co_observed[host], co_observed[guest])
        for host, guest in permutations(co_observed, 2)
    }
    initialization = None
    if translator_config.meta and pairs:
        initialization = train_initialization(
            [*pairs.values()], translator_config, [*seeds.values()], backend, checkpoint
        )
    translator_curves: dict[tuple[str, str], Curve] = {}
    coupling_curve: Curve = []
    with atomic_write(output_directory) as directory:
        directory.mkdir()
        for (host, guest), data in pairs.items():
            pair_seeds = seeds[host], seeds[guest]
            translator, translator_curves[host, guest] = train_translator(
                data, translator_config, pair_seeds, backend, checkpoint, initialization
            )
            translator.save(get_translator_path(directory, host, guest))
        if coupling_config and pairs:
            models = [
                MDNRNN.load(members_directory / name / "memory.safetensors") for name in seeds
            ]
            coupling, coupling_curve = train_coupling(
                models,
                [*co_observed.values()],
                coupling_config,
                [*seeds.values()],
                backend,
                checkpoint,
            )
            coupling.save(directory / COUPLING_NAME)
        metadata = {"pairs": list(pairs), "coupling": COUPLING_NAME if coupling_curve else None}
        write_manifest(directory, "translators", metadata)
    return translator_curves, coupling_curve
