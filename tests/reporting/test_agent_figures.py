import pytest
import torch

from codream.reporting.agent_figures import (
    WARM_UP_STEPS,
    draw_dream,
    draw_reconstructions,
    replay_actions,
)
from codream.storage.episodes import STEP_COLUMNS, EpisodeDataset
from codream.world_model.models.mdn_rnn import MDNRNN, MDNRNNArchitecture
from codream.world_model.policy import Policy


@pytest.mark.parametrize("step_count", [0, 2, WARM_UP_STEPS, 9])
@torch.no_grad()
def test_replay_at_zero_temperature_matches_the_sequence_model(step_count):
    torch.manual_seed(0)
    model = MDNRNN(MDNRNNArchitecture(hidden=8, gaussians=1), 3, 2, predicts_termination=True)
    real_latents, actions = torch.randn(step_count + 1, 3), torch.randn(step_count, 2)
    expected = real_latents.clone()
    for step in range(WARM_UP_STEPS + 1, step_count + 1):
        inputs = expected[:step, None], actions[:step, None], torch.eye(step)[:, :1]
        hidden, _ = model(*inputs, model.get_initial_state(1))
        mixture, *_ = model.predict(expected[None, step - 1], None, hidden[-1])
        expected[step] = expected[step - 1] + mixture.components[0, 1, 0]
    torch.testing.assert_close(replay_actions(model, real_latents, actions, 1e-14), expected)


def test_figures_have_the_same_bytes_on_every_run(data_directory, tmp_path):
    policy = Policy.load(data_directory / "policies/pole.safetensors")
    dataset = EpisodeDataset.open(data_directory / "rollouts/pole", "rollouts")
    [member], rollouts = policy.members, dataset.read_validation_shard(["frames", *STEP_COLUMNS])
    arguments = "pole", rollouts, member.bias, policy.env_config, member.vision

    def draw(global_seed):
        torch.manual_seed(global_seed)
        draw_reconstructions(*arguments, tmp_path / "reconstructions.png")
        draw_dream(*arguments, member.memory, 1.0, tmp_path / "dream.png")
        return [(tmp_path / name).read_bytes() for name in ("reconstructions.png", "dream.png")]

    assert draw(global_seed=0) == draw(global_seed=1)
