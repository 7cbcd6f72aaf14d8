import torch

from codream.common.device import Backend
from codream.world_model.training.reptile import compute_few_shot_errors


def test_meta_learning_reduces_few_shot_error_only_for_similar_pairs(car_task, make_latents):
    torch.manual_seed(0)
    means, meta = torch.randn(600, 6), {"rounds": 40, "inner_steps": 5, "outer_learning_rate": 0.5}
    config = car_task.translator.replace(
        widths=[], steps=30, batch=32, learning_rate=0.02, meta=meta
    )

    def compute_error_ratio(*member_means):
        co_observed = list(map(make_latents, member_means))
        [row] = compute_few_shot_errors(co_observed, config, [2], Backend("fp32"))
        return row["meta-learned"] / row["scratch"]

    assert compute_error_ratio(means, means, means) < 0.1
    assert compute_error_ratio(means, -means, means) > 0.7
