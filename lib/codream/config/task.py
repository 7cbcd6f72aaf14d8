"""A task: an environment, and the settings that its agents, groups and policies start from."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    ConfigDict,
    Field,
    SerializeAsAny,
    StrictBool,
    ValidationInfo,
    field_validator,
    model_validator,
)

from codream.common.config import BaseConfig, Count
from codream.common.registry import list_names
from codream.common.seeding import EpisodeCounts
from codream.config.defaults import get_section_defaults, get_vision_defaults
from codream.envs.base import ExplorationConfig, ParamsEnvConfig
from codream.world_model.data.gathering import GatherConfig
from codream.world_model.dream.config import DreamConfig
from codream.world_model.models.controller import ControllerConfig
from codream.world_model.training.coupling import CouplingConfig
from codream.world_model.training.mdn_rnn import MDNRNNConfig
from codream.world_model.training.reward import RewardConfig
from codream.world_model.training.translator import TranslatorConfig
from codream.world_model.training.vae import VAEConfig


class EvaluationConfig(EpisodeCounts):
    """How policies and baselines are scored in the real environment."""

    sweeps: tuple[Count, ...] = ()
    """Periods, in steps, of an open-loop policy that alternates between the lowest and the highest
    action. The one that is best on validation becomes a baseline."""
    shuffled_observations: StrictBool = True
    """Whether the test is played once more, with each episode shown the observations of others. A
    policy that keeps its score there does not use its observations."""
    video_frames: Annotated[Count, Field(le=1000)] = 120
    """Maximum number of frames in the video of the first test episode."""

    @property
    def episode_counts(self) -> EpisodeCounts:
        """The values of `validation` and `test` alone."""
        return EpisodeCounts(validation=self.validation, test=self.test)


class Task(BaseConfig):
    """An environment, and the settings that its agents, groups and policies start from.

    It may also have a section for each registered learner, under that learner's name.
    """

    model_config = ConfigDict(extra="allow")

    game: ParamsEnvConfig
    """The environment, and how its observations become frames."""
    vision: VAEConfig = Field({}, validate_default=True)
    """The size and the training of V, which encodes an observation as the latent z."""
    collect: SerializeAsAny[ExplorationConfig] | None = Field({}, validate_default=True)
    """The random policy that records rollouts. A task under `recordings` has none."""
    memory: MDNRNNConfig = Field({}, validate_default=True)
    """The size and the training of M, the recurrent dynamics model."""
    rule: RewardConfig | None = None
    """The size and the training of the paper's R, which predicts the reward from the last few
    latents. With None, M predicts it from its state and the action."""
    gather: GatherConfig = Field({}, validate_default=True)
    """The recorded data that a group takes from its members."""
    translator: TranslatorConfig = Field(default_factory=TranslatorConfig)
    """The size and the training of T, which maps one member's latent to another's."""
    coupling: CouplingConfig | None = None
    """The size and the training of the coupling network, which `hosting: together` needs."""
    controller: ControllerConfig = Field(default_factory=ControllerConfig)
    """The shape of the aggregator A and the controller C."""
    dream: DreamConfig = Field({}, validate_default=True)
    """The dreams in which a controller is trained."""
    evaluation: EvaluationConfig = Field(default_factory=EvaluationConfig)
    """The real episodes on which a policy is scored."""

    @classmethod
    def list_keys(cls) -> list[str]:
        """Return the sections above, and the names of the registered learners."""
        return [*cls.model_fields, *list_names("learner")]

    @property
    def learner_sections(self) -> dict[str, Any]:
        """The unvalidated values of each learner's section that is present."""
        return self.model_extra or {}

    @field_validator("vision", mode="before")
    @classmethod
    def _apply_vision_defaults(cls, values: object, info: ValidationInfo) -> object:
        if not isinstance(values, Mapping) or "game" not in info.data:
            return values
        return {**get_vision_defaults(info.data["game"], values), **values}

    @field_validator("collect", mode="before")
    @classmethod
    def _parse_exploration(cls, values: object, info: ValidationInfo) -> ExplorationConfig | None:
        if values is None or "game" not in info.data:  # the error in `game` is reported
            return None
        exploration_class = info.data["game"].get_exploration_class()
        config: ExplorationConfig = exploration_class.model_validate(_add_defaults(values, info))
        return config

    @field_validator("memory", "gather", "dream", mode="before")
    @classmethod
    def _apply_defaults(cls, values: object, info: ValidationInfo) -> object:
        return _add_defaults(values, info)

    @model_validator(mode="after")
    def _validate_reward_source(self) -> Self:
        if self.game.rewards_survival and not (self.rule or self.memory.death_weight):
            raise ValueError("needs a rule, a memory.death_weight or both")
        return self


def _add_defaults(values: object, info: ValidationInfo) -> object:
    if not isinstance(values, Mapping) or not info.data.keys() >= {"game", "vision"}:
        return values
    defaults = get_section_defaults(info.data["game"], info.data["vision"], str(info.field_name))
    return {**defaults, **values}
