"""Draw an agent's reconstructions, and a dream beside the real rollout."""

from pathlib import Path

from codream.envs.base import parse_env_config
from codream.pipeline.paths import get_agent_directory, get_rollouts_directory
from codream.reporting.agent_figures import draw_dream, draw_reconstructions
from codream.storage.episodes import STEP_COLUMNS, EpisodeDataset
from codream.world_model.bias import Bias
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.models.vision import load_vision
from stages.common import run


def main(agent: str, task: str, temperature: float, bias: Bias) -> None:
    rollouts = EpisodeDataset.open(get_rollouts_directory(task), "rollouts")
    env_config = parse_env_config(rollouts.metadata, rollouts.directory)
    directory = get_agent_directory(task, agent)
    vision = load_vision(directory / "vision.safetensors")
    mdn_rnn = MDNRNN.load(directory / "memory.safetensors")
    columns = rollouts.read_validation_shard([*env_config.observation_columns, *STEP_COLUMNS])
    path = Path(f"plots/reconstructions/{agent}.png")
    draw_reconstructions(agent, columns, bias, env_config, vision, path)
    path = Path(f"plots/dreams/{agent}.png")
    draw_dream(agent, columns, bias, env_config, vision, mdn_rnn, temperature, path)


if __name__ == "__main__":
    run(main)
