"""The config of an Atari game."""

import re
import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field

from codream.common.config import Count
from codream.envs.generic.config import MAX_STEP_LIMIT, GymnasiumConfig

_ID_PATTERN = r"^ALE/([A-Za-z0-9]+)-v5$"
_GYMNASIUM_ID = "Atari100k-v0"


class AtariConfig(GymnasiumConfig):
    """An Atari game under the Atari-100k protocol. One env step is four frames of the console."""

    name: str = "atari"
    """The registered name of the environment. It is `atari` if `environment` starts with `ALE/`."""
    environment: Annotated[str, Field(pattern=_ID_PATTERN)]
    """The game's id in ale-py, such as `ALE/Pong-v5`."""
    step_limit: Annotated[Count, Field(le=MAX_STEP_LIMIT)] = 27_000
    """Number of env steps after which an episode is truncated, unless the game has ended."""

    simulator_packages: ClassVar[tuple[str, ...]] = ("ale-py", "gymnasium")
    benchmark_env_steps: ClassVar[int | None] = 100_000

    @classmethod
    def get_make_arguments(
        cls, environment: str, arguments: Mapping[str, Any]
    ) -> tuple[str, dict[str, Any]]:
        """Return `Atari100k-v0`, and `arguments` with the game that `environment` names."""
        if not (match := re.fullmatch(_ID_PATTERN, environment)):
            raise ValueError(
                f"environment should be an id such as ALE/Pong-v5, not {reprlib.repr(environment)}"
            )
        return _GYMNASIUM_ID, {**arguments, "game": match[1]}
