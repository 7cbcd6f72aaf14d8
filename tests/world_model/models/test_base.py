import torch

from codream.world_model.models.translator import Translator


def test_save_and_load_preserve_outputs(car_task, tmp_path):
    model, inputs = Translator(car_task.translator, latent_dim=3), torch.randn(5, 3)
    model.save(path := tmp_path / "translator.safetensors")
    assert torch.equal(Translator.load(path)(inputs), model(inputs))
