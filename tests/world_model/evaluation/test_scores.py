from codream.common.seeding import EpisodeCounts
from codream.envs.take_cover.config import LEFT, NOOP, TakeCoverConfig
from codream.world_model.evaluation.scores import EpisodeRecord, Evaluator


def test_evaluate_shuffled_replays_only_actions_of_other_episodes(count_survival_steps):
    episodes = {
        2_000_000: EpisodeRecord(env_actions=[NOOP]),
        2_000_001: EpisodeRecord(env_actions=[LEFT] * 3),
    }
    expected = [
        count_survival_steps(2_000_000, lambda *_: LEFT),
        count_survival_steps(2_000_001, lambda *_: NOOP),
    ]
    evaluator = Evaluator(TakeCoverConfig(), EpisodeCounts(validation=2, test=2))
    assert [record.episode_return for record in evaluator.evaluate_shuffled(episodes)] == expected
