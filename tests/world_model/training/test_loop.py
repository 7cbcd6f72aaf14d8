from itertools import repeat

import pytest
import torch

from codream.common.device import Backend
from codream.common.errors import CodreamError
from codream.world_model.models.translator import Translator
from codream.world_model.training.loop import MSELoss, train_model

ONES = torch.ones(4, 2)


def test_curve_ends_at_last_step_with_validation_loss(car_task):
    torch.manual_seed(0)
    config = car_task.translator.replace(steps=101, dropout=0.5)
    loss, validation_data = MSELoss(Translator(config, latent_dim=2)), [(ONES, 0 * ONES)]
    samplers = repeat(lambda: (ONES, ONES))
    model, curve = train_model(loss, samplers, validation_data, config, Backend("fp32"))
    assert curve[-1]["step"] == 101
    assert curve[-1]["train"] < curve[0]["train"]
    assert curve[-1]["held_out"] == pytest.approx(model(ONES).square().mean().item())


def test_train_raises_at_first_nan_loss(car_task):
    loss = MSELoss(Translator(car_task.translator, latent_dim=2))
    samplers = iter([lambda: (ONES, ONES), lambda: (ONES, ONES), lambda: (ONES, ONES * torch.nan)])
    with pytest.raises(CodreamError, match=r"translator loss turned NaN .* at step 3"):
        train_model(loss, samplers, [(ONES, ONES)], car_task.translator, Backend("fp32"))
