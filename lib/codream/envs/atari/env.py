"""`Atari100k-v0`: an Atari game under the Atari-100k protocol, with full-size colour frames.

Gymnasium's `AtariPreprocessing` has the same steps, but needs OpenCV for a resize that is unused
here.
"""

from typing import Any

import gymnasium
from gymnasium.wrappers import MaxAndSkipObservation

FRAME_SKIP = 4
MAX_NOOP_COUNT = 30
FRAMES_PER_SECOND = 60
_NOOP_ACTION = 0
_ALE_ARGUMENTS: dict[str, Any] = {
    "repeat_action_probability": 0.0,
    "full_action_space": False,
    "max_num_frames_per_episode": 108_000,
}


class NoopReset(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Starts each episode with 1 to 30 frames of no action, as many as its seed selects."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the game, and return the observation and the info after the no-ops."""
        observation, info = self.env.reset(seed=seed, options=options)
        for _ in range(self.np_random.integers(1, MAX_NOOP_COUNT + 1)):
            observation, _, _, _, info = self.env.step(_NOOP_ACTION)
        return observation, info


def make_atari_env(game: str, **arguments: Any) -> gymnasium.Env[Any, Any]:
    """Make `game`, such as `Pong`. `arguments` go to ale-py, and override the protocol's."""
    try:
        from ale_py import ALEInterface, LoggerMode
    except ImportError:
        raise gymnasium.error.DependencyNotInstalled(
            "Atari games need ale-py; install it with `pip install ale-py`"
        ) from None
    ALEInterface.setLoggerMode(LoggerMode.Error)  # otherwise each process prints a banner
    env = gymnasium.make(
        f"ale_py:ALE/{game}-v5", frameskip=1, disable_env_checker=True, **_ALE_ARGUMENTS | arguments
    )
    env = MaxAndSkipObservation(NoopReset(env.unwrapped), FRAME_SKIP)
    env.metadata = env.metadata | {"render_fps": FRAMES_PER_SECOND // FRAME_SKIP}
    return env
