"""Environments. Importing this package registers them with gymnasium, and loads no simulator."""

import gymnasium

gymnasium.register(
    "FastCarRacing-v0",
    entry_point="codream.envs.car_racing.env:FastCarRacing",
    max_episode_steps=gymnasium.spec("CarRacing-v3").max_episode_steps,
    reward_threshold=gymnasium.spec("CarRacing-v3").reward_threshold,
)
gymnasium.register("TakeCover-v0", entry_point="codream.envs.take_cover.env:TakeCover")
gymnasium.register(
    "Atari100k-v0", entry_point="codream.envs.atari.env:make_atari_env", max_episode_steps=27_000
)
