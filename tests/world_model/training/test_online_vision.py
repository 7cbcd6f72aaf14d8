import pytest
import torch

from codream.storage.episodes import STEP_COLUMNS, EpisodeDataset
from codream.world_model.data.encoding import encode_columns
from codream.world_model.training.online import train_online
from codream.world_model.training.online_config import OnlineConfig
from tests.world_model.sprite_env import SPRITE

SHORT = OnlineConfig(rounds=3, env_steps=300, model_steps=2, vision_steps=20, validation_fraction=0)
FEW_UPDATES = {"search": {"steps": 2}, "dream": {"rollouts": 8, "horizon": 3}}
VAE = {"latent": 4, "widths": [4, 4, 16], "steps": 30, "batch": 8}
VISIONS = {"objects": {"steps": 30}, "vae": VAE, "both": VAE | {"objects": 2}}


@pytest.fixture(scope="module", params=VISIONS)
def run(request, make_vector_run):
    gather = {"spacing": 1, "first_steps": True, "co_observed": None}
    return make_vector_run(SPRITE, policy=FEW_UPDATES, vision=VISIONS[request.param], gather=gather)


def encode_rollouts(group, rollouts):
    indices = range(len(rollouts.row_counts))
    columns = rollouts.read_shards(indices, ["frames", *STEP_COLUMNS])
    [member] = group.members
    latents = encode_columns(member.vision, member.bias, group.env_config, columns)
    return torch.from_numpy(latents["means"]).float()


def test_stored_latents_follow_v(run, tmp_path):
    models = run.load_models()
    first_vision = run.load_group().members[0].vision
    train_online(models, run.trainer, SHORT, tmp_path)
    pairs = zip(models.group.members[0].vision.parameters(), first_vision.parameters(), strict=True)
    assert not any(torch.equal(*pair) for pair in pairs)
    expected = encode_rollouts(models.group, EpisodeDataset.open(tmp_path / "rollouts", "rollouts"))
    torch.testing.assert_close(models.data[0].means.float(), expected, atol=0.01, rtol=0.01)


def test_without_vision_steps_v_keeps_its_weights(run, tmp_path):
    result = train_online(run.load_models(), run.trainer, SHORT.replace(vision_steps=0), tmp_path)
    visions = (group.members[0].vision.parameters() for group in (result.group, run.load_group()))
    assert all(torch.equal(*pair) for pair in zip(*visions, strict=True))


def test_resumed_rounds_give_the_same_policy(run, run_with_interruptions, tmp_path):
    def train(directory, *checkpoint):
        directory.mkdir(exist_ok=True)
        result = train_online(run.load_models(), run.trainer, SHORT, directory, *checkpoint)
        result.policy.save(directory / "policy")
        return (directory / "policy").read_bytes()

    resumed = run_with_interruptions(lambda x: train(tmp_path / "resumed", x), 1)
    assert resumed == train(tmp_path / "whole")
