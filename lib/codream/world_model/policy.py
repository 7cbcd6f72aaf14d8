"""A trained policy: every member's bias, V and M, with the aggregator and the controller."""

from collections import deque
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from codream.common.config import BaseConfig, parse_header
from codream.common.errors import CodreamError
from codream.envs.base import EnvConfig, EpisodeColumns, StoredEnvConfig
from codream.storage.weights import load_module, load_tensors, save_tensors, validate_weights
from codream.world_model.bias import MAX_LAG, Bias, ViewTransform
from codream.world_model.models.controller import ControllerConfig, ControllerSpec
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.models.normalizer import Normalizer
from codream.world_model.models.vae import VisionModel
from codream.world_model.models.vision import build_vision_from_metadata

MAX_MEMBERS = 16
_CONTROLLER_INDEX = torch.zeros(1, dtype=torch.long)
_IS_FIRST_OF_PAIR = torch.tensor([True, False])


class Member(nn.Module):
    """The parts of one agent that act in the real environment."""

    def __init__(self, name: str, bias: Bias, vision: VisionModel, memory: MDNRNN) -> None:
        super().__init__()
        self.name, self.bias, self.vision, self.memory = name, bias, vision, memory

    @property
    def metadata(self) -> dict[str, Any]:
        """Everything but the weights, as JSON values."""
        return {
            "name": self.name,
            "bias": self.bias.model_dump(),
            "vision": self.vision.metadata,
            "memory": self.memory.metadata,
        }


def build_controller_spec(
    env_config: EnvConfig, config: ControllerConfig, members: Sequence[Member]
) -> ControllerSpec:
    """Return the spec of a controller of `config` that reads these `members`."""
    memory = members[0].memory
    return ControllerSpec.from_sizes(
        env_config, config, len(members), memory.latent_dim, memory.hidden_dim
    )


class TrainingMetadata(BaseConfig):
    """The data and the updates that went into a policy."""

    real_steps: int
    """Env steps of the real environment, in total."""
    rounds: int
    """On-policy rounds among those env steps. With none, all of its models' data was random."""
    learning_steps: int
    """Those env steps that were taken while its controller was trained."""
    updates: int
    """Generations or gradient steps."""


class Policy:
    """Acts in the real environment. Each member encodes its own view, and nothing is translated."""

    def __init__(
        self,
        members: Sequence[Member],
        spec: ControllerSpec,
        controller: Tensor,
        training: TrainingMetadata,
    ) -> None:
        self.members, self.spec, self.training = members, spec, training
        self.controller, self._layers = controller, spec.split_layers(controller[None])
        self.env_config = spec.env_config
        self._transforms = [ViewTransform(member.bias, spec.env_config) for member in members]
        self.reset()

    def replace_controller(self, controller: Tensor, updates: int = 0, env_steps: int = 0) -> Self:
        """Return a copy with another `controller`, whose training took `env_steps` real ones."""
        training = self.training.replace(
            real_steps=self.training.real_steps + env_steps,
            learning_steps=env_steps,
            updates=updates,
        )
        return type(self)(self.members, self.spec, controller, training)

    def reset(self) -> None:
        """Clear the recurrent state before a new episode."""
        self._observations: deque[EpisodeColumns] = deque(maxlen=MAX_LAG + 1)
        self.views: list[EpisodeColumns] = []
        """What each member saw at the last step, as observation columns of one row."""
        self._latents: list[Tensor] = []
        self._states = [member.memory.get_initial_state(1) for member in self.members]
        self._step_count = self._env_step_count = 0

    def act(self, observation: Any) -> Any:
        """Return the env action. Call this at every env step: it repeats actions itself."""
        if self._env_step_count % self.env_config.action_repeat == 0:
            self._env_action = self.env_config.to_env_action(self.step(observation))
        self._env_step_count += 1
        return self._env_action.copy()

    @torch.inference_mode()
    def step(
        self,
        observation: Any,
        forced_action: np.ndarray | None = None,
        logit_noise: Tensor | None = None,
    ) -> np.ndarray:
        """Advance one step, and return the controller's action or else `forced_action`.

        `logit_noise`, (action_dim), is added to the controller's logits.
        """
        self._update_views(observation)
        self._latents = latents = list(map(self._encode_view, range(len(self.members))))
        if forced_action is None:
            features = self.spec.aggregate_features(latents, self._states)
            logits = self.spec.compute_logits(self._layers, _CONTROLLER_INDEX, features)
            if logit_noise is not None:
                logits = logits + logit_noise
            actions = self.spec.compute_actions(logits)
        else:
            actions = torch.from_numpy(forced_action)[None]
        self._states = [
            member.memory.step(latent, actions, state, is_first=self._step_count == 0)
            for member, latent, state in zip(self.members, latents, self._states, strict=True)
        ]
        self._step_count += 1
        return actions[0].numpy()

    def _encode_view(self, index: int) -> Tensor:
        vision, view = self.members[index].vision, self.views[index]
        latent, _ = vision.encode_views({name: torch.from_numpy(x) for name, x in view.items()})
        if self._step_count == 0:
            return latent
        return vision.add_motion(torch.cat([self._latents[index], latent]), _IS_FIRST_OF_PAIR)[1:]

    def _update_views(self, observation: Any) -> None:
        try:
            self._observations.appendleft(self.env_config.to_columns([observation]))
        except CodreamError:
            # A Tuple observation may end with a dict too, so only an invalid one is examined.
            match observation:
                case tuple([_, *_, Mapping()]):
                    raise CodreamError(
                        "act takes an observation, not a tuple that ends with its info; unpack "
                        "`observation, info = env.reset()`"
                    ) from None
            raise
        self.views = [
            transform(self._observations[member.bias.get_lag(self._step_count)])
            for member, transform in zip(self.members, self._transforms, strict=True)
        ]

    def save(self, path: Path) -> None:
        """Write one file that holds everything that `load` needs."""
        metadata = {
            "game": self.env_config.model_dump(),
            "controller": self.spec.config.model_dump(),
            "members": [member.metadata for member in self.members],
            "training": self.training.model_dump(),
        }
        tensors = {"controller": self.controller, **nn.ModuleList(self.members).state_dict()}
        save_tensors(path, "policy", tensors, metadata)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Return the policy that `save` wrote to `path`."""
        path = Path(path)
        tensors, metadata = load_tensors(path, "policy")
        header = parse_header(_PolicyHeader, metadata, path)

        def build_members() -> nn.ModuleList:
            return nn.ModuleList(member.build_member(path) for member in header.members)

        controller = tensors.pop("controller", torch.empty(0))
        members = cast(list[Member], list(load_module(build_members, tensors, path)))
        _validate_members(members, header.game, path)
        spec = build_controller_spec(header.game, header.controller, members)
        validate_weights({"controller": controller}, {"controller": (spec.parameter_count,)}, path)
        return cls(members, spec, controller, header.training)


class _MemberHeader(BaseConfig):
    name: str
    bias: Bias
    vision: dict[str, Any]
    memory: dict[str, Any]

    def build_member(self, path: Path) -> Member:
        vision = build_vision_from_metadata(self.vision, path)
        return Member(self.name, self.bias, vision, MDNRNN.from_metadata(self.memory, path))


class _PolicyHeader(BaseConfig):
    game: StoredEnvConfig
    controller: ControllerConfig
    members: Annotated[list[_MemberHeader], Field(min_length=1, max_length=MAX_MEMBERS)]
    training: TrainingMetadata


def _validate_members(members: Sequence[Member], env_config: EnvConfig, path: Path) -> None:
    first = members[0].memory
    expected = first.latent_dim, first.latent_dim, first.hidden_dim, env_config.action_dim
    for index, member in enumerate(members):
        memory, prefix = member.memory, f"{path} has an invalid header: members.{index}"
        sizes = member.vision.latent_dim, memory.latent_dim, memory.hidden_dim, memory.action_dim
        if sizes != expected:
            raise CodreamError(
                f"{prefix}: vision.latent, memory.latent_dim, memory.hidden and memory.action_dim "
                f"are {sizes}, not {expected}"
            )
        inputs = member.vision.has_frames, member.vision.vector_dim
        if inputs != (expected_inputs := (env_config.has_frames, env_config.vector_dim)):
            raise CodreamError(
                f"{prefix}: vision's has_frames and vector_dim are {inputs}, not {expected_inputs}"
            )
        if (size := member.vision.frame_size) != (expected_size := env_config.get_frame_size()):
            raise CodreamError(f"{prefix}: vision's frame_size is {size}, not {expected_size}")
        for name, module in member.named_modules(prefix=str(index)):
            if isinstance(module, Normalizer) and module.std.min() <= 0:
                raise CodreamError(f"{path}: tensor {name}.std is not positive")
        for problem in member.bias.find_conflicts(env_config):
            raise CodreamError(f"{prefix}: bias.{problem}")
        if member.bias.hides_body(env_config.layout):
            raise CodreamError(f"{prefix}: bias.window does not contain the agent's body")
