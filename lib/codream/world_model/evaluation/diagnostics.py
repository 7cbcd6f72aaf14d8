"""How well a policy's models predict its own real episodes, which none of them was trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import eq

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from codream.common.seeding import Stream, get_episode_seeds, make_rng
from codream.common.torch_runtime import seed_torch
from codream.storage.episodes import Columns
from codream.world_model.bias import ViewTransform
from codream.world_model.data.collection import concatenate_columns, record_episode
from codream.world_model.data.encoding import encode_columns
from codream.world_model.data.latents import LatentDataset
from codream.world_model.dream.config import DreamConfig
from codream.world_model.dream.env import AgentWorldModel, InitialStates
from codream.world_model.dream.group import Group
from codream.world_model.policy import Member, Policy

MAX_EPISODE_COUNT = 20
TARGET_STEP_COUNT = 1000
"""Episodes are played until they have this many steps together. No episode has more."""
FRAME_COUNT = 256
ROLLOUTS_PER_TURN = 512

Errors = dict[str, dict[str, float]]
"""For each model, its mean squared `error` and that of a `trivial` predictor."""


def record_validation_episodes(policy: Policy) -> Columns:
    """Return the rollout columns of the first validation episodes of `policy`."""
    env_config, episodes = policy.env_config, []
    with env_config.make_simulator() as simulator:
        for seed in get_episode_seeds("validation", MAX_EPISODE_COUNT):
            simulator.reset(seed)
            policy.reset()
            is_last_step = partial(eq, TARGET_STEP_COUNT)
            episodes.append(record_episode(env_config, simulator, policy.step, is_last_step))
            if sum(len(episode["first"]) - 1 for episode in episodes) >= TARGET_STEP_COUNT:
                break
    return concatenate_columns(episodes)


@torch.no_grad()
def compute_diagnostics(
    policy: Policy, group: Group, dream_config: DreamConfig, columns: Columns
) -> tuple[dict[str, Errors], dict[str, float]]:
    """Return each member's errors on the rollout `columns`, and the dream and the real return."""
    seed_torch(make_rng(Stream.DIAGNOSTICS))
    data = [
        LatentDataset.from_columns(encode_columns(x.vision, x.bias, group.env_config, columns))
        for x in group.members
    ]
    errors: dict[str, Errors] = {}
    for member, models, latents in zip(group.members, group.world_models, data, strict=True):
        pairs = [*_predict_frames(member, group, columns), *_predict_steps(models, latents)]
        for index, translator in models.translators.items():
            targets = data[index].means.float()
            label = f"translator to {group.members[index].name}"
            pairs.append((label, translator(latents.means.float()), targets, targets.mean(0)))
        errors[member.name] = {
            label: {
                "error": mse_loss(predictions, targets).item(),
                "trivial": mse_loss(trivial.expand_as(targets), targets).item(),
            }
            for label, predictions, targets, trivial in pairs
        }
    return errors, _compare_returns(policy, group, dream_config, data)


_Predictions = Iterator[tuple[str, Tensor, Tensor, Tensor]]
"""A label, a model's predictions, their targets, and the trivial predictions."""


def _predict_frames(member: Member, group: Group, columns: Columns) -> _Predictions:
    if member.vision.has_frames:
        stride = len(columns["first"]) // FRAME_COUNT + 1
        transform = ViewTransform(member.bias, group.env_config)
        arrays = transform({name: values[::stride] for name, values in columns.items()})
        views = {name: torch.tensor(values) for name, values in arrays.items()}
        decoded = member.vision.decode_views(member.vision.encode_views(views)[0])
        frames = views["frames"] / 255
        yield "frame", decoded["frames"] / 255, frames, frames.mean(0)


def _predict_steps(models: AgentWorldModel, data: LatentDataset) -> _Predictions:
    model, rows, latents = models.mdn_rnn, data.transition_rows, data.means.float()
    inputs = (x.unsqueeze(1) for x in (latents[:-1], data.actions[1:], data.first[:-1].float()))
    hidden, _ = model(*inputs, model.get_initial_state(1))
    prediction = model.predict(latents[rows - 1], data.actions[rows], hidden[rows - 1, 0])
    yield "next latent", prediction.mixture.mean, latents[rows], latents[rows - 1]
    rewards, terminated = data.rewards[rows], data.terminated[rows].float()
    if models.reward_model:
        windows = latents[data.get_history_rows(rows, models.reward_model.window)]
        yield "reward", models.reward_model(windows), rewards, rewards.mean()
    elif model.reward_bins and prediction.reward_logits is not None:
        expected_rewards = model.reward_bins.compute_mean(prediction.reward_logits)
        yield "reward", expected_rewards, rewards, rewards.mean()
    if prediction.termination_logit is not None:
        yield "termination", prediction.termination_logit.sigmoid(), terminated, terminated.mean()


def _compare_returns(
    policy: Policy, group: Group, config: DreamConfig, data: Sequence[LatentDataset]
) -> dict[str, float]:
    """Return the mean return of the next `horizon` steps from the same states, dreamt and real."""
    first, episode_ids = data[0].first, data[0].first.cumsum(0) - 1
    last_rows = first.roll(-1).nonzero().squeeze(1)[episode_ids]
    remaining_steps = last_rows - torch.arange(len(first))
    horizon = min(config.horizon, int(remaining_steps.max()))
    # A truncated episode does not show what its next steps would have earned.
    is_complete = (remaining_steps >= horizon) | data[0].terminated[last_rows]
    rows = (is_complete & (remaining_steps > 0)).nonzero().squeeze(1)
    totals = data[0].rewards.double().cumsum(0)
    real_returns = totals[last_rows[rows].minimum(rows + horizon)] - totals[rows]
    warm_up = group.world_models[0].initial_states.actions.shape[1]
    world_models = [
        replace(models, initial_states=InitialStates(**latents.sample_segments(rows, warm_up)))
        for models, latents in zip(group.world_models, data, strict=True)
    ]
    hosting = "turns" if config.hosting == "apart" else config.hosting
    config = config.replace(hosting=hosting, horizon=horizon, reward_cap=None)
    rollout_count = ROLLOUTS_PER_TURN * config.count_sharing_turns(len(data))
    dream = replace(group, world_models=world_models).make_dream(
        policy.spec.config, config.model_copy(update={"rollouts": rollout_count})
    )
    dream_return = dream.compute_returns(policy.controller[None], seed=0).item()
    return {"steps": horizon, "dream": dream_return, "real": real_returns.mean().item()}
