"""How well M predicts termination in episodes that it never trained on."""

import torch
from torch import Tensor

from codream.world_model.data.latents import LatentDataset
from codream.world_model.models.mdn_rnn import MDNRNN

POSITIVE_THRESHOLD = 0.25
"""The probability that counts as predicting termination. In take_cover, half of first hits kill."""


@torch.inference_mode()
def predict_terminations(model: MDNRNN, data: LatentDataset) -> Tensor:
    """Return each row's termination probability, (rows), after M has read all rows before it."""
    inputs = data.means[:-1].float(), data.actions[1:], data.first[:-1].float()
    latents, actions, is_first = (x.unsqueeze(1) for x in inputs)
    hidden, _ = model(latents, actions, is_first, model.get_initial_state(1))
    logits = model.predict(latents, actions, hidden).termination_logit
    assert logits is not None
    return torch.cat([torch.zeros(1), logits.sigmoid().squeeze(1)]) * ~data.first


def compute_termination_metrics(model: MDNRNN, data: LatentDataset) -> dict[str, float]:
    """Return the real and predicted termination counts, recall and false positive rate."""
    probabilities, count = predict_terminations(model, data), int(data.terminated.sum())
    is_positive = probabilities >= POSITIVE_THRESHOLD
    false_positives = is_positive[data.nonterminal_rows]
    return {
        "deaths": count,
        "predicted_deaths": probabilities.sum().item(),
        "recall": is_positive[data.terminated].sum().item() / max(count, 1),
        "false_alarms": false_positives.sum().item() / max(len(false_positives), 1),
    }
