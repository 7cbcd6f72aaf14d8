"""The short params file that `codream init --env` writes for a user's own environment."""

import json
import re
from string import Template

from codream.common.config import parse_config
from codream.envs.base import EnvConfig, ParamsEnvConfig
from codream.world_model.data.env_probe import probe_environment
from codream.world_model.training.online_config import OnlineConfig

_TEMPLATE = Template("""\
# Every other setting has a default. `codream check` validates this file.
random_play: [main]
tasks:
  main:
    game:
      environment: $environment
${game}\
      action_repeat: $action_repeat  # env steps per action; raise it if one changes little
${models}\
agents:
  main: {task: main, seed: 0}
groups:
  main: {task: main, members: [main]}
policies:
  main:
    group: main
    seed: 0
    learner: actor_critic
    online: $online
""")
_ONLINE = "{{env_steps: null}}  # the budget of real steps; null is {:,} for this environment"
_BENCHMARK_ONLINE = "{{env_steps: {}}}  # {:,} with the random episodes"
_BENCHMARK_RANDOM_STEPS = 8 * 500
_BENCHMARK_COLLECT = "{rollouts: 8, decisions: 500}"
_MODELS = Template("""\
    collect: $collect  # random episodes before the online rounds; raise it without those
    memory: {steps: 200}  # updates on those episodes. Add `head: [256, 256]` for complex dynamics
""")
_VAE = (
    "    vision: {latent: 16}  # the background moves, so V is a VAE instead of tracking objects\n"
)


def format_env_params(env_id: str, pixels: bool) -> str:
    """Make the gymnasium environment `env_id`, and return the params that learn it online."""
    values = {"environment": env_id, "pixels": pixels}
    env_config: EnvConfig = parse_config(ParamsEnvConfig, values, "--env")
    is_plain = re.fullmatch(r"[A-Za-z][\w./:-]*-v\d+", env_id, re.ASCII)
    probe = probe_environment(env_config)
    collect = "{rollouts: 32}" if env_config.has_frames else "{rollouts: 16}"
    env_steps = OnlineConfig().get_env_steps(env_config.replace(action_repeat=probe.action_repeat))
    online = _ONLINE.format(env_steps)
    if budget := env_config.benchmark_env_steps:
        collect = _BENCHMARK_COLLECT
        online = _BENCHMARK_ONLINE.format(budget - _BENCHMARK_RANDOM_STEPS, budget)
    return _TEMPLATE.substitute(
        environment=env_id if is_plain else json.dumps(env_id, ensure_ascii=False),
        game="      pixels: true  # learn from rendered frames\n" * pixels,
        action_repeat=probe.action_repeat,
        models=_VAE * probe.has_moving_background + _MODELS.substitute(collect=collect),
        online=online,
    )
