"""The defaults that depend on the kind and the size of a task's observations."""

from collections.abc import Mapping
from typing import Any

from codream.envs.base import EnvConfig
from codream.world_model.models.vision import VisionArchitecture

UNITS_PER_INPUT = 7
MIN_HEAD_WIDTH, MAX_HEAD_WIDTH = 96, 256
OBJECT_COUNT = 4
OBJECT_HEAD_WIDTH = 128
_OBJECT_KEYS = {"objects", "steps", "vector_noise"}
_OBJECT_DEFAULTS: dict[str, Mapping[str, Any]] = {
    "memory": {"corruption": 0.01},
    "gather": {"warm_up": 8},
    "dream": {"temperature": 0.4},  # at 1, some entry of z soon samples an outlier
}


def get_vision_defaults(env_config: EnvConfig, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return objects instead of a VAE for a user's environment, unless `values` configure one."""
    is_generic = env_config.external_env_id and env_config.has_frames
    has_vae_key = not values.keys() <= _OBJECT_KEYS or values.get("objects") == 0
    has_vae = has_vae_key and values.get("latent") != 0
    return {"latent": 0, "objects": OBJECT_COUNT} if is_generic and not has_vae else {}


def get_section_defaults(
    env_config: EnvConfig, vision: VisionArchitecture, section: str
) -> Mapping[str, Any]:
    """Return the values that replace the general defaults of `section` if V has no VAE."""
    if not env_config.external_env_id or (env_config.has_frames and vision.latent):
        return {}
    width = UNITS_PER_INPUT * (env_config.vector_dim + env_config.action_dim) // 16 * 16
    min_width = OBJECT_HEAD_WIDTH if env_config.has_frames else MIN_HEAD_WIDTH
    width = min(max(width, min_width), MAX_HEAD_WIDTH)
    defaults: dict[str, Mapping[str, Any]] = {
        "collect": {"max_action_duration": 4},
        "memory": {
            "hidden": 64,
            "head": (width, width),
            "learning_rate": 0.01,
            "window": 16,
            "death_weight": 15,
        },
        "gather": {"spacing": 1, "first_steps": True, "co_observed": None},
    }
    values = defaults.get(section, {})
    return {**values, **_OBJECT_DEFAULTS.get(section, {})} if env_config.has_frames else values
