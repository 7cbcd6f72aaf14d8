"""The take_cover simulator, which renders only the last tic of each repeated action."""

from typing import Any

import numpy as np
from vizdoom import GameVariable

from codream.envs.base import Simulator
from codream.envs.take_cover.config import LEFT, MAX_EPISODE_STEPS, RIGHT, TakeCoverConfig
from codream.envs.take_cover.engine import Engine


class TakeCoverSimulator(Simulator):
    """Steps ViZDoom's engine. Its pixels are always the stock ones, so `exact` has no effect."""

    def __init__(self, config: TakeCoverConfig, exact: bool = False) -> None:
        self.env_step_count = 0
        self._action_repeat = config.action_repeat
        self._engine = Engine()
        self._game = self._engine.game

    def reset(self, seed: int) -> None:
        """Start the game with this `seed`."""
        self._game.set_seed(seed % 2**32)
        self._game.new_episode()
        self.env_step_count, self._is_revivable = 0, False
        self._read_screen()

    def step(self, env_action: Any) -> tuple[float, bool, bool]:
        """Repeat `env_action`. Return the number of tics survived, `terminated` and `truncated`."""
        buttons = [env_action == LEFT, env_action == RIGHT]
        tic_count = min(self._action_repeat, MAX_EPISODE_STEPS - self.env_step_count)
        reward = self._game.make_action(buttons, tic_count)
        self.env_step_count += int(reward)
        # A hit subtracts a multiple of 21 from 100, so a health of 1 is a death that was prevented.
        terminated = self._game.get_game_variable(GameVariable.HEALTH) <= int(self._is_revivable)
        if not self._game.is_episode_finished():
            self._read_screen()
        return reward, terminated, self.env_step_count >= MAX_EPISODE_STEPS and not terminated

    def revive_player(self) -> None:
        """Restore full health. Until `reset`, a death terminates the episode but not the game."""
        if not self._is_revivable:
            self._game.send_game_command("buddha")  # health never falls below 1
            self._is_revivable = True
        self._game.send_game_command("give health")

    def observe(self) -> np.ndarray:
        """Return the latest screen, (120, 160, 3) uint8. None is rendered after the game ends."""
        return self._screen

    def get_privileged_state(self) -> dict[str, float]:
        """Return the player's distance from the right wall, as the column `places`."""
        return {"places": self._game.get_game_variable(GameVariable.POSITION_Y)}

    def close(self) -> None:
        """Stop the engine."""
        self._engine.close()

    def _read_screen(self) -> None:
        self._screen: np.ndarray = self._game.get_state().screen_buffer
