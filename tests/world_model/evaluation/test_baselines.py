from codream.common.seeding import EpisodeCounts
from codream.envs.take_cover.config import LEFT, RIGHT, TakeCoverConfig
from codream.world_model.evaluation.baselines import evaluate_best_sweep
from codream.world_model.evaluation.scores import Evaluator


def test_best_sweep_is_selected_on_validation_and_alternates_direction(count_survival_steps):
    def select_action(env_step, observation):
        return (LEFT, RIGHT)[(env_step + 48) // 96 % 2]

    evaluator = Evaluator(TakeCoverConfig(action_repeat=4), EpisodeCounts(validation=2, test=2))
    period, returns = evaluate_best_sweep(evaluator, periods=(1, 24))
    assert period == 24
    assert returns == {
        split: {seed: count_survival_steps(seed, select_action) for seed in (start, start + 1)}
        for split, start in (("validation", 1_000_000), ("test", 2_000_000))
    }
