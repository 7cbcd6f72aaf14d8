"""Trains a controller by CMA-ES, as the paper does."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated

import numpy as np
import torch
from pydantic import Field

from codream.common.config import BaseConfig, Count, Fraction, Positive
from codream.common.device import Backend
from codream.common.errors import CodreamError
from codream.common.pool import open_pool
from codream.common.progress import track_progress
from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import use_single_thread
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.world_model.dream.algorithm import SharedDream, make_generator
from codream.world_model.dream.config import Hosts
from codream.world_model.dream.cuda_graph import DreamFunction, wrap_cuda_graph
from codream.world_model.learners.base import DreamSummary, Learner
from codream.world_model.learners.history import TrainingHistory
from codream.world_model.learners.whitening import Whitening

if TYPE_CHECKING:
    import cma

WHITENING_SAMPLE_COUNT = 4096
MAX_PARAMETERS = 4096
"""CMA-ES keeps a covariance matrix with this many rows and columns."""
ROLLOUTS_PER_JOB = 2048
"""About the largest batch on a CPU. It is fixed, so that the worker count changes no result."""

ComputeFitness = Callable[[np.ndarray, int], np.ndarray]
"""Maps controllers, (population, parameters), and a seed that they share to their returns."""


class CMAESConfig(BaseConfig):
    """The budget and the initial distribution of CMA-ES."""

    population: Annotated[Count, Field(ge=4, le=256)] = 32
    """Number of candidate controllers in each generation. Each has at most 4,096 weights."""
    generations: Count = 100
    """Number of generations."""
    sigma: Positive = 0.5
    """Standard deviation of the first generation, around a controller of zeros."""
    whitening: Fraction | None = 0.5
    """Strength of the whitening of a linear controller's inputs, from 0 (standardized only) to 1.
    With None, CMA-ES searches the weights directly."""
    averaged: Fraction = 0.4
    """Final fraction of the generations over which the distribution's mean is averaged to give the
    result. With 0, the result is the last mean."""


class CMAESLearner(Learner):
    """CMA-ES, with the return in the dream as its fitness."""

    config_class = CMAESConfig
    config: CMAESConfig

    def train(
        self,
        dream: SharedDream,
        seed: int,
        backend: Backend,
        checkpoint: Checkpoint = NO_CHECKPOINT,
    ) -> TrainingHistory:
        """Run the search, with each generation's dreams divided into jobs."""
        population, turns = self.config.population, dream.turns
        job_count = math.ceil(population * dream.rollouts_per_turn / ROLLOUTS_PER_JOB)
        jobs_per_turn = min(job_count, population)
        max_workers = jobs_per_turn * len(turns)
        if backend.device.type != "cpu":
            jobs_per_turn = max_workers = 1
        evaluator = FitnessEvaluator(dream, backend)
        with open_pool(evaluator, max_workers, "evolve", allow_cluster=True) as map_jobs:

            def compute_fitness(controllers: np.ndarray, dream_seed: int) -> np.ndarray:
                batches = np.array_split(controllers, jobs_per_turn)
                jobs = [(hosts, batch, dream_seed) for hosts in turns for batch in batches]
                returns = np.concatenate(list(map_jobs(jobs)))
                mean_returns: np.ndarray = returns.reshape(len(turns), -1).mean(0)
                return mean_returns

            to_offsets, origin = (
                _make_coordinate_map(dream, self.config.whitening),
                dream.initial_controller,
            )

            def to_controllers(points: np.ndarray) -> np.ndarray:
                return to_offsets(points) if origin is None else to_offsets(points) + origin.numpy()

            parameter_count = dream.spec.parameter_count
            return run_cma_es(
                compute_fitness, parameter_count, self.config, seed, checkpoint, to_controllers
            )

    def find_conflicts(self, dream: DreamSummary) -> Iterator[str]:
        """Yield a problem if the controller is too large, or cannot be whitened."""
        if (count := dream.spec.parameter_count) > MAX_PARAMETERS:
            yield (
                f"controller: has {count:,} weights, and evolution takes {MAX_PARAMETERS:,}; "
                "write hidden: [], or learner: gradient"
            )
        elif dream.spec.config.hidden and self.config.whitening is not None:
            yield "search.whitening: needs a linear controller; set it to null"


@dataclass
class _SearchState:
    strategy: "cma.CMAEvolutionStrategy"
    rng: np.random.Generator
    history: TrainingHistory
    final_means: list[np.ndarray] = field(default_factory=list)


def run_cma_es(
    compute_fitness: ComputeFitness,
    parameter_count: int,
    config: CMAESConfig,
    seed: int,
    checkpoint: Checkpoint,
    to_controllers: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> TrainingHistory:
    """Maximize `compute_fitness`. `to_controllers` maps search coordinates to controllers."""
    state = checkpoint.restore(_initialize_search(parameter_count, config, seed))
    total, completed = config.generations, state.history.update_count
    for generation in track_progress(range(completed + 1, total + 1), "evolve", total, completed):
        candidates, fitness_seed = state.strategy.ask(), int(state.rng.integers(2**31))
        controllers = to_controllers(np.array(candidates)).astype(np.float32)
        returns = compute_fitness(controllers, fitness_seed)
        if not np.isfinite(returns).all():
            raise CodreamError(
                f"a return turned NaN in generation {generation}; lower dream.temperature"
            )
        state.strategy.tell(candidates, (-returns).tolist())
        # The best candidate owes its rank mostly to noise, so the mean is the better estimate.
        mean = state.strategy.mean.copy()
        if total - generation < config.averaged * total:
            state.final_means.append(mean)
            mean = np.mean(state.final_means, axis=0)
        controller = torch.from_numpy(to_controllers(mean))
        state.history.record_update(controller, float(returns.mean()), best=float(returns.max()))
        checkpoint.save_if_due()
    return state.history


@torch.no_grad()
def _make_coordinate_map(
    dream: SharedDream, whitening_strength: float | None
) -> Callable[[np.ndarray], np.ndarray]:
    if whitening_strength is None:
        return np.asarray
    generator = torch.Generator().manual_seed(0)
    starts = (
        dream.make_env(hosts).reset(generator, WHITENING_SAMPLE_COUNT) for hosts in dream.turns
    )
    features = torch.cat([dream.spec.aggregate_features(x.latents, x.states) for x in starts])
    voter_features = np.split(features.double().numpy(), dream.spec.voter_count, axis=1)
    whitenings = [Whitening.from_features(values, whitening_strength) for values in voter_features]

    def compute_controllers(points: np.ndarray) -> np.ndarray:
        pairs = zip(whitenings, np.split(points, len(whitenings), axis=-1), strict=True)
        return np.concatenate([whitening.compute_controllers(x) for whitening, x in pairs], axis=-1)

    return compute_controllers


def _initialize_search(parameter_count: int, config: CMAESConfig, seed: int) -> _SearchState:
    import cma  # it loads scipy.stats and matplotlib, which validating a config does not need

    rng = make_rng(Stream.CMA_ES, seed)
    options = {
        "popsize": config.population,
        "randn": partial(_sample_normal, rng),
        "seed": np.nan,  # leaves numpy's global generator unchanged
        "verbose": -9,
    }
    strategy = cma.CMAEvolutionStrategy(np.zeros(parameter_count), config.sigma, options)
    return _SearchState(strategy, rng, TrainingHistory(config.generations))


def _sample_normal(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape)


@dataclass
class FitnessEvaluator:
    """Maps a job of (hosts, controllers, seed) to the controllers' returns in that turn."""

    dream: SharedDream
    backend: Backend

    @cached_property
    def _turn_functions(self) -> dict[Hosts, DreamFunction]:
        dream = self.dream.to(self.backend.device)
        return {x: wrap_cuda_graph(partial(dream.compute_turn_returns, x)) for x in dream.turns}

    def __call__(self, job: tuple[Hosts, np.ndarray, int]) -> np.ndarray:
        """Return the mean return of each of the job's controllers."""
        hosts, controllers, seed = job
        with use_single_thread(), self.backend.autocast():
            batch = torch.tensor(controllers, device=self.backend.device)
            return self._turn_functions[hosts](batch, make_generator(hosts, seed)).cpu().numpy()
