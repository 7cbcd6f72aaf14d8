import torch

from codream.common.device import Backend
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.training.coupling import train_coupling


def test_train_predicts_lagging_member_from_leading_member(car_task, make_latents):
    torch.manual_seed(0)
    leading = torch.randn(4000, 1)
    models = [MDNRNN(car_task.memory, 1, 2, False).requires_grad_(False) for _ in range(2)]
    config = car_task.coupling.replace(widths=[32], steps=400, batch=128, learning_rate=0.01)

    def compute_validation_loss(other):
        co_observed = [make_latents(leading), make_latents(other)]
        _, curve = train_coupling(models, co_observed, config, [0], Backend("fp32"))
        return curve[-1]["held_out"]

    lagging_loss = compute_validation_loss(leading.roll(1) / 2)
    independent_loss = compute_validation_loss(torch.randn(4000, 1) / 2)
    # The entropy of Gaussian noise is 1.42 nats at a std of 1, and 0.73 at a std of 0.5.
    assert independent_loss > (1.42 + 0.73) / 2 - 0.1
    assert lagging_loss < independent_loss - 0.3
