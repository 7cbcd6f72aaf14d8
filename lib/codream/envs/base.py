"""The interface of a single-agent environment: its config, its simulator and its random policy.

An environment is one package that implements these three classes, and one line in the registry.
A *step* is one decision of an agent. It lasts `action_repeat` *env steps* of the simulator.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny

from codream.common.config import BaseConfig, Count, Seed, parse_header
from codream.common.registry import resolve_class
from codream.envs.frames import FRAME_SIZE, FrameLayout
from codream.envs.parsing import parse_named_config
from codream.envs.validation import to_numeric_array

if TYPE_CHECKING:  # `codream init` reads a config without importing torch
    from torch import Tensor

MAX_SHARD_ROWS = 8192
"""The most frames that the episodes of one environment seed may hold."""
DEFAULT_ENVIRONMENT = "gymnasium"
_NAMESPACE_ENVIRONMENTS = {"ALE": "atari"}
"""The registered environment that the ids of a gymnasium namespace select by default."""

EpisodeColumns = dict[str, np.ndarray]
RecordEpisode = Callable[[Callable[[int], bool]], EpisodeColumns]
"""Records an episode from the current state, until its argument is true for the step count."""


@dataclass(frozen=True)
class FeatureGroup:
    """Where one leaf of an observation space lies in the vector, or in the frame."""

    path: tuple[str | int, ...]
    """The Dict keys and Tuple indices that lead to the leaf."""
    entries: range
    """Its indices in the vector. An image has none."""
    frame_columns: range
    """Its columns of the frame, if it is an image."""

    @property
    def name(self) -> str:
        """The keys of `path`, joined by dots."""
        return ".".join(map(str, self.path))


class EnvConfig(BaseConfig):
    """How agents see an environment and act in it. Using it loads no simulator.

    An agent's *action* is a vector of `action_dim` values in [-1, 1]. An *env action* is what the
    environment's `step` takes.
    """

    name: str
    """The registered name of the environment."""
    action_repeat: Annotated[Count, Field(le=50)] = 1
    """Number of env steps for which each action is repeated."""

    simulator_class: ClassVar[str | type]
    """The `Simulator`, or its import path, so that stages which do not simulate never load it."""
    exploration_class: ClassVar[str | type]
    """The `ExplorationConfig`, or its import path."""
    simulator_packages: ClassVar[tuple[str, ...]] = ()
    """The distributions whose versions determine the simulator's behaviour."""
    records_positions: ClassVar[bool] = False
    """Whether rollouts have a `places` column, for which `compute_visible_fraction` is defined."""
    rewards_survival: ClassVar[bool] = False
    """Whether the reward is known to be 1 for each env step, so that it need not be learned."""
    benchmark_env_steps: ClassVar[int | None] = None
    """The budget of env steps that the environment's usual benchmark allows, if it has one."""

    def get_frame_size(self) -> int:
        """Return the height and the width of a frame, in pixels."""
        return FRAME_SIZE

    @classmethod
    def inspect_environment(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return the `values` from params, completed with what making the environment shows."""
        return values

    @property
    @abstractmethod
    def env_id(self) -> str:
        """The id that `gymnasium.make` takes."""

    @property
    @abstractmethod
    def action_dim(self) -> int:
        """The length of an action."""

    @property
    @abstractmethod
    def max_episode_steps(self) -> int:
        """The number of env steps after which an episode is truncated."""

    @property
    @abstractmethod
    def render_fps(self) -> int:
        """The number of env steps in a second of real time."""

    @property
    def categorical_sizes(self) -> tuple[int, ...]:
        """The sizes of an action's consecutive one-hot blocks, or () if it has none."""
        return ()

    @property
    def vector_dim(self) -> int:
        """The length of the vector that agents observe, or 0 if they observe only frames."""
        return 0

    @property
    def one_hot_entries(self) -> tuple[range, ...]:
        """The indices in the vector of each discrete value, of which exactly one is set."""
        return ()

    @property
    def has_frames(self) -> bool:
        """Whether agents observe frames."""
        return True

    @property
    def observation_columns(self) -> tuple[str, ...]:
        """The rollout columns that hold observations: `frames`, `vectors` or both."""
        return ("frames",) * self.has_frames + ("vectors",) * (self.vector_dim > 0)

    @property
    def feature_groups(self) -> tuple[FeatureGroup, ...]:
        """The leaves of the observation space, or () if an observation is one image."""
        return ()

    @property
    def layout(self) -> FrameLayout:
        """The regions of a frame that every agent sees, whatever its bias."""
        return FrameLayout(body=None, scene_rows=self.get_frame_size())

    @property
    def external_env_id(self) -> str | None:
        """The gymnasium id of an environment whose code is not codream's, or None."""
        return None

    @abstractmethod
    def preprocess(self, observations: np.ndarray) -> np.ndarray:
        """Map `observations`, a batch of images, to frames, (batch, size, size, 3) uint8."""

    def to_columns(self, observations: Sequence[Any]) -> EpisodeColumns:
        """Map raw `observations` to the `observation_columns`, with one row for each.

        `frames` is (batch, size, size, 3) uint8, and `vectors` is (batch, vector_dim) float32.
        """
        images = [to_numeric_array(image, "the observation") for image in observations]
        return {"frames": self.preprocess(np.array(images))}

    def quantize_actions(self, actions: "Tensor") -> "Tensor":
        """Map `actions`, (..., action_dim) in [-1, 1], to the nearest valid ones."""
        return actions

    @abstractmethod
    def to_env_action(self, action: np.ndarray) -> Any:
        """Map a quantized `action`, (action_dim), to an env action."""

    def get_extreme_actions(self) -> np.ndarray:
        """Return the lowest and the highest action, (2, action_dim), which a sweep alternates."""
        return np.outer([-1.0, 1.0], np.ones(self.action_dim))

    def map_keys_to_action(self, keys: Collection[str]) -> list[float]:
        """Return the leading values of an action for the held arrow `keys`, such as `left`."""
        left, right, up, down = (float(key in keys) for key in ("left", "right", "up", "down"))
        return [right - left, up - down]

    def compute_visible_fraction(self, positions: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the fraction of the threats that a frame's `columns` show from each position."""
        raise NotImplementedError

    def make_simulator(self, exact: bool = False) -> "Simulator":
        """Return a new simulator. With `exact`, it renders the stock environment's own pixels."""
        simulator: Simulator = resolve_class(self.simulator_class)(self, exact)
        return simulator

    def make_video_simulator(self) -> "Simulator":
        """Return a new exact simulator whose `render` shows the environment, where it can."""
        return self.make_simulator(exact=True)

    def get_exploration_class(self) -> type["ExplorationConfig"]:
        """Return the config class of a task's `collect` section."""
        exploration_class: type[ExplorationConfig] = resolve_class(self.exploration_class)
        return exploration_class


class Simulator(ABC):
    """The real environment, advanced one step at a time. Its constructor takes (config, exact)."""

    env_step_count: int
    """The number of env steps since the episode began."""

    def __enter__(self) -> "Simulator":
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    @abstractmethod
    def reset(self, seed: int) -> None:
        """Start the episode with this `seed`."""

    @abstractmethod
    def step(self, env_action: Any) -> tuple[float, bool, bool]:
        """Repeat `env_action`. Return the summed reward, `terminated` and `truncated`."""

    @abstractmethod
    def observe(self) -> Any:
        """Return the raw observation of the current state."""

    def render(self) -> np.ndarray | None:
        """Return an RGB image of the current state for videos, or None if it cannot be rendered."""
        return np.asarray(self.observe())

    def get_privileged_state(self) -> dict[str, float]:
        """Return values that no agent observes but an analysis needs, by column name."""
        return {}

    @abstractmethod
    def close(self) -> None:
        """Release the environment."""


class ExplorationConfig(BaseConfig):
    """The random policy that collects an environment's rollouts, and how many it collects."""

    seed: Seed = 0
    """Seed of the random policy and of its start states."""

    @property
    @abstractmethod
    def seed_count(self) -> int:
        """The number of environment seeds to play."""

    @abstractmethod
    def get_max_episode_length(self, env_config: EnvConfig) -> int:
        """Return the most steps that a recorded episode has."""

    def get_max_rows_per_seed(self, env_config: EnvConfig) -> int:
        """Return approximately the most frames that one environment seed yields."""
        return self.get_max_episode_length(env_config) + 1

    @abstractmethod
    def sample_actions(
        self, env_config: EnvConfig, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Yield one episode's quantized actions forever, independently of any observation."""

    @abstractmethod
    def record_episodes(
        self, simulator: Any, record_episode: RecordEpisode, rng: np.random.Generator
    ) -> Iterator[tuple[EpisodeColumns, int]]:
        """Yield each episode of a `simulator` that was just reset, and its number of env steps."""


def _get_default_name(values: Mapping[str, Any]) -> str:
    namespace, separator, _ = str(values.get("environment")).partition("/")
    return _NAMESPACE_ENVIRONMENTS.get(namespace if separator else "", DEFAULT_ENVIRONMENT)


def _parse_env_config(values: object, inspect: bool) -> object:
    if isinstance(values, EnvConfig):
        return values
    return parse_named_config(values, "environment", _get_default_name, inspect)


ParamsEnvConfig = Annotated[
    SerializeAsAny[EnvConfig], BeforeValidator(lambda values: _parse_env_config(values, True))
]
"""From params. Validation may make the environment, to read its spaces."""
StoredEnvConfig = Annotated[
    SerializeAsAny[EnvConfig], BeforeValidator(lambda values: _parse_env_config(values, False))
]
"""From a header or a stage spec. Validation imports and calls nothing that the values name."""


def parse_env_config(metadata: Mapping[str, object], path: Path) -> EnvConfig:
    """Return the environment config in the `metadata` of the file or directory at `path`."""
    return parse_header(StoredEnvConfig, metadata.get("game"), path, "game")
