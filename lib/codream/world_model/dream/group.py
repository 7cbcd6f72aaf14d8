"""Loads a gathered group with its translators, to dream or to act with a controller."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from codream.common.config import BaseConfig, Seed, parse_header
from codream.envs.base import EnvConfig, StoredEnvConfig
from codream.storage.headers import read_manifest, write_manifest
from codream.storage.weights import load_tensors, save_tensors, validate_names
from codream.world_model.bias import Bias
from codream.world_model.data.gathering import (
    COUPLING_NAME,
    INITIAL_STATES_NAME,
    get_translator_path,
)
from codream.world_model.dream.algorithm import SharedDream
from codream.world_model.dream.config import DreamConfig
from codream.world_model.dream.env import AgentWorldModel, InitialStates
from codream.world_model.models.controller import ControllerConfig
from codream.world_model.models.coupling import CouplingNetwork
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.models.reward import load_reward_model, save_reward_model
from codream.world_model.models.translator import Translator
from codream.world_model.models.vision import CompositeVision, load_vision
from codream.world_model.policy import MAX_MEMBERS, Member, build_controller_spec

_FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class _MemberEntry(BaseConfig):
    name: _FileName
    seed: Seed | None = None
    bias: Bias


class _GroupManifest(BaseConfig):
    game: StoredEnvConfig
    real_steps: int
    rounds: int
    seed_count: Annotated[int, Field(ge=0)] = 0
    members: Annotated[list[_MemberEntry], Field(min_length=1, max_length=MAX_MEMBERS)]


class _TranslatorsManifest(BaseConfig):
    pairs: list[Any]
    coupling: _FileName | None


@dataclass(frozen=True)
class Group:
    """A group's agents. `members` and `world_models` list them in the same order."""

    env_config: EnvConfig
    members: Sequence[Member]
    world_models: Sequence[AgentWorldModel]
    coupling: CouplingNetwork | None
    real_steps: int
    rounds: int
    seed_count: int
    """The number of collection seeds that were played for the members' data."""

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load the `members` and `translators` subdirectories of a group's `directory`."""
        members_path, translators_path = directory / "members", directory / "translators"
        manifest = parse_header(_GroupManifest, read_manifest(members_path, "group"), members_path)
        metadata = read_manifest(translators_path, "translators")
        coupling_name = parse_header(_TranslatorsManifest, metadata, translators_path).coupling
        members, world_models = [], []
        for entry in manifest.members:
            path = members_path / entry.name
            mdn_rnn = MDNRNN.load(path / "memory.safetensors")
            vision = load_vision(path / "vision.safetensors")
            members.append(Member(entry.name, entry.bias, vision, mdn_rnn))
            translators = {
                index: Translator.load(
                    get_translator_path(translators_path, entry.name, guest.name)
                )
                for index, guest in enumerate(manifest.members)
                if guest is not entry
            }
            reward_model = load_reward_model(path / "rule.safetensors")
            initial_states = _load_initial_states(path / INITIAL_STATES_NAME)
            world_model = AgentWorldModel(
                mdn_rnn,
                reward_model,
                initial_states,
                translators,
                _list_one_hot_blocks(members[-1], manifest.game),
                vision if isinstance(vision, CompositeVision) and vision.objects else None,
            )
            world_models.append(world_model)
        coupling = CouplingNetwork.load(translators_path / coupling_name) if coupling_name else None
        counts = manifest.real_steps, manifest.rounds, manifest.seed_count
        return cls(manifest.game, members, world_models, coupling, *counts)

    def save(self, directory: Path) -> None:
        """Write what `load` reads under `directory`."""
        members_path, translators_path = directory / "members", directory / "translators"
        translators_path.mkdir(parents=True, exist_ok=True)
        pairs = []
        for member, models in zip(self.members, self.world_models, strict=True):
            path = members_path / member.name
            member.vision.save(path / "vision.safetensors")
            member.memory.save(path / "memory.safetensors")
            save_reward_model(models.reward_model, path / "rule.safetensors")
            segments = {k: v for k, v in vars(models.initial_states).items() if v is not None}
            save_tensors(path / INITIAL_STATES_NAME, "initial states", segments, {})
            for index, translator in models.translators.items():
                pairs.append((member.name, self.members[index].name))
                translator.save(get_translator_path(translators_path, *pairs[-1]))
        if self.coupling:
            self.coupling.save(translators_path / COUPLING_NAME)
        metadata = {"pairs": pairs, "coupling": COUPLING_NAME if self.coupling else None}
        write_manifest(translators_path, "translators", metadata)
        manifest = _GroupManifest(
            game=self.env_config,
            real_steps=self.real_steps,
            rounds=self.rounds,
            seed_count=self.seed_count,
            members=[_MemberEntry(name=x.name, bias=x.bias) for x in self.members],
        )
        write_manifest(members_path, "group", manifest.model_dump())

    def make_dream(self, controller_config: ControllerConfig, config: DreamConfig) -> SharedDream:
        """Return the dream in which a controller of `controller_config` is trained."""
        spec = build_controller_spec(self.env_config, controller_config, self.members)
        return SharedDream(self.world_models, self.coupling, spec, config)


def _list_one_hot_blocks(member: Member, env_config: EnvConfig) -> list[slice]:
    """Return the entries of z of each discrete value that `member` observes whole."""
    if not (env_config.one_hot_entries and member.memory.reward_bins):  # M has no bounds otherwise
        return []
    is_visible = member.bias.compute_masks(env_config)["vectors"]
    offset = member.vision.latent_dim - env_config.vector_dim
    return [
        slice(offset + entries.start, offset + entries.stop)
        for entries in env_config.one_hot_entries
        if is_visible[entries].all()
    ]


def _load_initial_states(path: Path) -> InitialStates:
    tensors, _ = load_tensors(path, "initial states")
    validate_names(set(tensors) - {"lengths"}, ("latents", "actions"), path)
    return InitialStates(**tensors)
