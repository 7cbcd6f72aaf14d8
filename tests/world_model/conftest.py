from contextlib import contextmanager
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch

from codream.common.device import Backend
from codream.common.registry import get_component
from codream.config.schema import Project
from codream.storage.episodes import EpisodeDataset, get_shard_path, write_shard
from codream.storage.headers import write_manifest
from codream.world_model.bias import Bias
from codream.world_model.data.collection import collect_rollouts
from codream.world_model.data.encoding import encode_rollouts
from codream.world_model.data.gathering import gather_members, load_co_observed
from codream.world_model.data.latents import LatentDataset
from codream.world_model.dream.algorithm import SharedDream
from codream.world_model.dream.env import AgentWorldModel, InitialStates
from codream.world_model.dream.group import Group
from codream.world_model.learners.ensemble import ControllerTrainer
from codream.world_model.models.controller import ControllerSpec
from codream.world_model.models.coupling import CouplingNetwork
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.models.reward import RewardModel, save_reward_model
from codream.world_model.models.translator import Translator
from codream.world_model.models.vae import VAE
from codream.world_model.policy import Member, Policy, TrainingMetadata, build_controller_spec
from codream.world_model.training.group import train_group_models
from codream.world_model.training.mdn_rnn import train_mdn_rnn
from codream.world_model.training.online_models import OnlineModels
from codream.world_model.training.reward import train_reward_model
from codream.world_model.training.vision import train_vision

LATENT_DIM = 3
HALF_BIASES = {
    name: Bias(kind="occlusion", window={"left": left, "top": 0, "width": 32, "height": 64})
    for name, left in (("left", 0), ("right", 32))
}


@contextmanager
def use_one_worker():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CODREAM_WORKERS", "1")
        yield


@pytest.fixture(autouse=True, scope="module")
def _use_one_worker():
    with use_one_worker():
        yield


@pytest.fixture(scope="session")
def read_files():
    """Return the bytes of each file in a directory, by name."""
    return lambda directory: {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.fixture
def write_latents(tmp_path):
    """Write a dataset of three shards, whose arguments have the shape (episodes, steps, ...)."""

    def write(means, actions=None, rewards=None, terminated=None):
        shape = means.shape[:2]
        columns = {
            "means": means.astype(np.float16),
            "deviations": np.zeros(means.shape, np.float16),
            "first": np.broadcast_to(np.arange(shape[1]) == 0, shape),
            "actions": np.float32(np.zeros((*shape, 2)) if actions is None else actions),
            "rewards": np.float32(np.zeros(shape) if rewards is None else rewards),
            "terminated": np.zeros(shape, bool) if terminated is None else terminated,
        }
        row_counts = []
        for index, episodes in enumerate(np.array_split(np.arange(len(means)), 3)):
            shard = {name: np.concatenate(values[episodes]) for name, values in columns.items()}
            write_shard(get_shard_path(tmp_path, index), "latents", shard, {})
            row_counts.append(len(shard["first"]))
        write_manifest(tmp_path, "latents", {"rows": row_counts})
        return EpisodeDataset.open(tmp_path, "latents")

    return write


@pytest.fixture(scope="session")
def make_latents():
    """Return noiseless latents with these `means`, (rows, z), in episodes of 20 rows."""

    def make(means):
        is_first, actions = torch.arange(len(means)) % 20 == 0, torch.zeros(len(means), 2)
        return LatentDataset(means, torch.zeros_like(means), is_first, actions, None, None)

    return make


def build_mdn_rnn(task, latent_dim):
    predicts_termination = task.memory.death_weight is not None
    return MDNRNN(task.memory, latent_dim, task.game.action_dim, predicts_termination)


@pytest.fixture(scope="session")
def make_dream():
    """Return a dream of untrained models, with 3 latent dimensions and 5 segments of 2 steps."""

    def make(task, member_count, aggregator="mean", hidden=(), **changes):
        torch.manual_seed(0)
        actions, indices = torch.rand(5, 2, task.game.action_dim), range(member_count)
        members = [
            AgentWorldModel(
                build_mdn_rnn(task, LATENT_DIM),
                task.rule and RewardModel(task.rule, LATENT_DIM),
                InitialStates(torch.randn(5, 3, LATENT_DIM), actions),
                {i: Translator(task.translator, LATENT_DIM) for i in indices if i != host},
            )
            for host in indices
        ]
        sizes = member_count, LATENT_DIM, task.memory.hidden
        coupling = task.coupling and CouplingNetwork(task.coupling, *sizes, task.memory.gaussians)
        if coupling:
            coupling.layers[-1].reset_parameters()
        controller_config = task.controller.replace(aggregator=aggregator, hidden=hidden)
        spec = ControllerSpec.from_sizes(task.game, controller_config, *sizes)
        config = task.dream.replace(
            hosting="turns", rollouts=2 * member_count, cap_softness=0, shortfall_penalty=0
        )
        return SharedDream(members, coupling, spec, config.replace(**changes))

    return make


@pytest.fixture(scope="session")
def make_policy():
    """Return a policy of random weights. A member is `clear`, or sees the `left` or `right`."""

    def make(task, *member_names):
        torch.manual_seed(0)
        members = [
            Member(
                name,
                HALF_BIASES.get(name, Bias()),
                VAE(task.vision),
                build_mdn_rnn(task, task.vision.latent),
            ).requires_grad_(False)
            for name in member_names
        ]
        spec = build_controller_spec(task.game, task.controller, members)
        training = TrainingMetadata(real_steps=100, rounds=0, learning_steps=0, updates=0)
        return Policy(members, spec, torch.randn(spec.parameter_count) / 2, training)

    return make


def collect_dataset(task, tmp_path_factory):
    directory = tmp_path_factory.mktemp(task.game.name) / "rollouts"
    with use_one_worker():
        collect_rollouts(task.game, task.collect, directory)
    return EpisodeDataset.open(directory, "rollouts")


@pytest.fixture(scope="session")
def car_rollouts(car_task, tmp_path_factory):
    return collect_dataset(car_task, tmp_path_factory)


@pytest.fixture(scope="session")
def doom_rollouts(doom_task, tmp_path_factory):
    return collect_dataset(doom_task, tmp_path_factory)


@pytest.fixture(scope="session")
def car_agents(car_task, car_rollouts, tmp_path_factory):
    """The directories of the agents `left` and `right`, with untrained models and their latents."""
    directories = {name: tmp_path_factory.mktemp(name) for name in HALF_BIASES}
    latent_dim = car_task.vision.latent
    for seed, (name, directory) in enumerate(directories.items()):
        torch.manual_seed(seed)
        vae_path = directory / "vision.safetensors"
        VAE(car_task.vision).save(vae_path)
        build_mdn_rnn(car_task, latent_dim).save(directory / "memory.safetensors")
        RewardModel(car_task.rule, latent_dim).save(directory / "rule.safetensors")
        bias, device = HALF_BIASES[name], torch.device("cpu")
        with use_one_worker():
            encode_rollouts(car_rollouts, vae_path, bias, seed, directory / "latents", device)
    return directories


@pytest.fixture(scope="session")
def car_group_directory(car_task, car_agents, tmp_path_factory):
    """The group of `car_agents`, with its trained translators and coupling network."""
    directory = tmp_path_factory.mktemp("group")
    members, translators = directory / "members", directory / "translators"
    gather_members(car_agents, car_task.gather, members)
    configs = car_task.translator, car_task.coupling
    train_group_models(members, *configs, translators, Backend("auto"))
    return directory


@pytest.fixture(scope="module")
def count_survival_steps():
    """Return the length of a take_cover episode under `select_action(env_step, observation)`."""
    with gymnasium.make("codream.envs:TakeCover-v0") as env:

        def count(seed, select_action):
            observation, _ = env.reset(seed=seed)
            env_step, end_flags = 0, []
            while not any(end_flags):
                observation, _, *end_flags, _ = env.step(select_action(env_step, observation))
                env_step += 1
            return env_step

        yield count


@pytest.fixture(scope="module")
def make_vector_run(tmp_path_factory):
    """Train a group's tiny models on a vector `game`, with a member for each of `biases`."""

    def make(game, biases=({},), policy=None, **sections):
        names = [f"member_{index}" for index in range(len(biases))]
        task = {"game": game, "collect": {"rollouts": 8}, "translator": {"steps": 2}} | sections
        task["memory"] = {"hidden": 16, "head": [32, 32], "steps": 2} | sections.get("memory", {})
        task["actor_critic"] = {"batch": 256, "critic": [32], "learning_rate": 0.005}
        task["dream"] = {"rollouts": 128, "horizon": 4}
        project = Project(
            random_play=["main"],
            tasks={"main": task},
            agents={
                name: {"task": "main", "seed": seed, "bias": bias}
                for seed, (name, bias) in enumerate(zip(names, biases, strict=True))
            },
            groups={"main": {"task": "main", "members": names}},
            policies={"main": {"group": "main", "learner": "actor_critic"} | (policy or {})},
        )
        task, directory = project.tasks["main"], tmp_path_factory.mktemp("run")
        rollouts = collect_dataset(task, tmp_path_factory)
        for name in names:
            train_agent(project.resolve_agent(name), task.game, rollouts, directory / name)
        members, translators = directory / "members", directory / "translators"
        gather_members({name: directory / name for name in names}, task.gather, members)
        train_group_models(members, task.translator, task.coupling, translators, Backend())
        config = project.resolve_policy("main")
        learner = get_component("learner", config.learner)(config.search)
        return SimpleNamespace(
            rollouts=rollouts,
            trainer=ControllerTrainer(learner, config.controller, config.dream, 0, Backend()),
            load_group=lambda: Group.load(directory),
            load_models=lambda: OnlineModels(
                Group.load(directory),
                list(load_co_observed(members).values()),
                project.resolve_group_training("main"),
                config.dream.hosting,
            ),
        )

    return make


def train_agent(agent, env_config, rollouts, directory):
    backend, vision_path = Backend(), directory / "vision.safetensors"
    vision, _ = train_vision(rollouts, agent.bias, env_config, agent.vision, agent.seed, backend)
    vision.save(vision_path)
    path = directory / "latents"
    encode_rollouts(rollouts, vision_path, agent.bias, agent.seed, path, backend.device)
    latents = EpisodeDataset.open(path, "latents")
    model, _ = train_mdn_rnn(
        latents, agent.memory, agent.seed, backend, predicts_reward=agent.predicts_reward
    )
    model.save(directory / "memory.safetensors")
    rule = agent.rule and train_reward_model(latents, agent.rule, agent.seed, backend)[0]
    save_reward_model(rule, directory / "rule.safetensors")
