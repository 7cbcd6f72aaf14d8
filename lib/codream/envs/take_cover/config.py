"""The config of take_cover: how its observations become frames, and its actions."""

from functools import cache
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from torch import Tensor

from codream.common.config import Count, Positive
from codream.envs.base import EnvConfig
from codream.envs.frames import FRAME_SIZE, resize_images, validate_observations

OBSERVATION_SHAPE = (120, 160, 3)
MAX_EPISODE_STEPS = 2100
TICS_PER_SECOND = 35
NOOP, LEFT, RIGHT = ACTIONS = range(3)

# Lengths are in map units. A position is the distance from the wall on the player's right.
ROOM_WIDTH = 768
_MONSTER_POSITIONS = np.linspace(20, 652, 80)
_MONSTER_DISTANCE = 480

_HORIZON_ROW = 62
_GLARE_STD = 3  # in frame columns
_EXPOSURE = 3


class TakeCoverConfig(EnvConfig):
    """ViZDoom's stock take_cover scenario."""

    name: str = "take_cover"
    """The registered name of the environment, which is `take_cover` for these settings."""
    action_repeat: Annotated[Count, Field(le=50)] = 4
    """Number of env steps (tics) for which each action is repeated. There are 35 in a second."""
    rows: Annotated[Count, Field(le=OBSERVATION_SHAPE[0])] = 20
    """Number of the observation's 120 rows that are resized into the frame. They are centred on the
    horizon, where the fireballs are."""
    gamma: Positive = 2.0
    """Exponent that is applied to pixel intensities in [0, 1]. Values above 1 raise the contrast
    between the fireballs and the room."""
    glare: Positive | None = 0.08
    """Local mean intensity, on a scale of 0 to 1, at which a column's gain is halved; null disables
    this. It dims explosions, which are harmless but would dominate the latent, and gives a distant
    fireball the weight of a near one."""
    blur: Annotated[Positive, Field(le=FRAME_SIZE)] = 2.0
    """Standard deviation of a horizontal Gaussian blur, in frame columns. A blurred fireball
    changes the latent smoothly, so that M can predict its motion."""

    simulator_class: ClassVar[str | type] = "codream.envs.take_cover.simulator:TakeCoverSimulator"
    exploration_class: ClassVar[str | type] = (
        "codream.envs.take_cover.exploration:TakeCoverExploration"
    )
    simulator_packages: ClassVar[tuple[str, ...]] = ("vizdoom",)
    records_positions: ClassVar[bool] = True
    rewards_survival: ClassVar[bool] = True

    @property
    def env_id(self) -> str:
        """The id under which `codream.envs` registers the scenario."""
        return "TakeCover-v0"

    @property
    def action_dim(self) -> int:
        """One value: negative moves left, and positive moves right."""
        return 1

    @property
    def max_episode_steps(self) -> int:
        """The time limit, in tics."""
        return MAX_EPISODE_STEPS

    @property
    def render_fps(self) -> int:
        """The number of tics in a second of real time."""
        return TICS_PER_SECOND

    def preprocess(self, observations: np.ndarray) -> np.ndarray:
        """Crop `observations`, (batch, 120, 160, 3), to `rows`; apply `gamma`, `glare`, `blur`."""
        validate_observations(observations, OBSERVATION_SHAPE, self.env_id)
        top = min(_HORIZON_ROW - self.rows // 2, OBSERVATION_SHAPE[0] - self.rows)
        gamma_table = np.linspace(0, 1, 256, dtype=np.float32) ** self.gamma
        intensities = gamma_table.take(observations[:, top : top + self.rows])
        if self.glare is not None:
            glare_matrix = _build_blur_matrix(OBSERVATION_SHAPE[1], _GLARE_STD)
            local_means = intensities[..., 1].mean(1)[:, None] @ glare_matrix.T
            intensities *= (_EXPOSURE / (1 + local_means / self.glare))[..., None]
        blurred = _build_blur_matrix(FRAME_SIZE, self.blur) @ intensities
        images = (blurred * 255).round().clip(0, 255).astype(np.uint8)
        return resize_images(images, FRAME_SIZE, FRAME_SIZE)

    def quantize_actions(self, actions: Tensor) -> Tensor:
        """Map the three thirds of [-1, 1] to -1, 0 and 1."""
        return (actions * 1.5).round().clamp(-1, 1)

    def to_env_action(self, action: np.ndarray) -> np.int64:
        """Map an `action` of -1, 0 or 1 to `LEFT`, `NOOP` or `RIGHT`."""
        return np.int64((LEFT, NOOP, RIGHT)[int(action[0]) + 1])

    def compute_visible_fraction(self, positions: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the fraction of the monsters' line that is visible from each of `positions`.

        `columns`, (64) bool, marks the frame columns that are visible.
        """
        # The field of view is 90 degrees, so the frame spans tangents from -1 to 1.
        tangents = (positions[:, None] - _MONSTER_POSITIONS) / _MONSTER_DISTANCE
        indices = np.floor((tangents + 1) * FRAME_SIZE / 2).astype(int)
        fractions: np.ndarray = np.pad(columns, 1)[indices.clip(-1, FRAME_SIZE) + 1].mean(1)
        return fractions


@cache
def _build_blur_matrix(output_width: int, std: float) -> np.ndarray:
    """Return Gaussian weights, (output_width, 160), whose `std` is in frame columns."""
    outputs, inputs = (
        (np.arange(width) + 0.5) * FRAME_SIZE / width
        for width in (output_width, OBSERVATION_SHAPE[1])
    )
    logits = -(((outputs[:, None] - inputs) / std) ** 2) / 2
    weights = np.exp(logits - logits.max(1, keepdims=True))
    weights[weights < 1e-6] = 0  # arithmetic on subnormal numbers is slow
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)
