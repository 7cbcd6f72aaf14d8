import numpy as np
import pytest
from PIL import Image

from codream.envs.multi_agent.config import PettingZooConfig
from codream.envs.predator_prey.config import PredatorPreyConfig
from codream.reporting.claims import evaluate_armi
from codream.reporting.team_comparison import (
    ArenaResults,
    TeamRun,
    draw_learning_curves,
    format_team_tables,
)
from codream.storage.results import read_table

TOXIC = PredatorPreyConfig(predators=5, prey=20, toxins=10, episode_steps=1000)
RANDOM = {"score": -19.0, "collisions": 21.0}


def make_run(method, score, probes=(), statistics=(("collisions", 4),)):
    """Return a run whose mean over the last half of training is `score`."""
    curve = [
        {"epoch": epoch, "score": value, **dict(statistics)}
        for epoch, value in enumerate([-50, 0, score - 1, score + 1], start=1)
    ]
    episodes = [{"split": "validation", "return": 7}, {"split": "test", "return": score + 5}] * 2
    return TeamRun(method, curve, episodes, probes)


def format_lines(*arenas):
    return "\n".join(format_team_tables(list(arenas[0].runs), arenas)).splitlines()


def test_tables_have_last_half_means_intervals_and_published_values():
    probes = [{"probe": "swapped", "score": 3, "kl": 0.5}]
    runs = {
        "IL": [make_run("il", score) for score in (9, 10, 11)],
        "ARMI": [make_run("armi", score, probes) for score in (19, 20, 21)],
    }
    split_senses = TOXIC.replace(split_senses=True)
    lines = format_lines(
        ArenaResults(TOXIC, RANDOM, runs), ArenaResults(split_senses, RANDOM, runs)
    )
    assert "| Random | -19 (-17.5) | 21 (18.4) | -19 | 21 |" in lines
    assert "| ARMI | 20.0 ± 2.5 (15.1) | 4 ± 0 (15.1) | 20.0 ± 2.5 | 4 ± 0 |" in lines
    assert "| ARMI | 3 | 20.0 ± 2.5 | +10.0 ± 2.3 | 2.00x | 7 ± 0 | 25.0 ± 2.5 |" in lines
    assert "| swapped | 3 ± 0 (0.5) |" in lines


def test_ablation_row_has_no_published_value():
    runs = {"ARMI": [make_run("armi", 20)], "ARMI, asynchronous": [make_run("armi", 30)]}
    lines = format_lines(ArenaResults(TOXIC, RANDOM, runs))
    assert "| ARMI | 20 (15.1) | 4 (15.1) |" in lines
    assert "| ARMI, asynchronous | 30 | 4 |" in lines


def test_published_values_require_the_papers_episode_length():
    arena = ArenaResults(TOXIC.replace(episode_steps=100), RANDOM, {})
    assert arena.get_published_value("armi", "score") is None


def test_environment_without_statistics_has_only_a_score_column():
    spaces = {"agent": {"observation_dim": 2, "actions": (0, 1)}}
    env_config = PettingZooConfig(environment="module:factory", spaces=spaces)
    runs = {"IL": [make_run("il", 3, statistics=())]}
    lines = format_lines(ArenaResults(env_config, {"score": -2.0}, runs))
    assert {"|  | module:factory: score |", "| Random | -2 |", "| IL | 3 |"} <= set(lines)


def test_markup_in_a_label_is_escaped(tmp_path):
    label = "_a|b <i> $\\oops$"
    arena = ArenaResults(TOXIC, RANDOM, {label: [make_run("il", 1)]})
    assert r"| \_a\|b \<i\> \$\\oops\$ | 1 (3.5) | 4 (14.8) |" in format_lines(arena)
    draw_learning_curves([label], [arena], tmp_path / "learning.png")
    with Image.open(tmp_path / "learning.png") as image:
        assert image.format == "PNG"


def test_armi_claim_matches_the_committed_learning_curves(root):
    runs, expected_means = {}, {}
    for method in ("il", "armi"):
        paths = sorted(root.glob(f"studies/team/plots/teams/learning/{method}_toxic_?.csv"))
        runs[method] = [TeamRun(method, read_table(path), [], []) for path in paths]
        scores = np.array([np.genfromtxt(p, delimiter=",", names=True)["score"] for p in paths])
        expected_means[method] = scores[:, scores.shape[1] // 2 :].mean()
    [result] = evaluate_armi([ArenaResults(TOXIC, RANDOM, runs)])
    assert (result.claim, result.case, result.seed_count) == ("ARMI beats IL", "5-20-10", 3)
    assert result.difference.mean == pytest.approx(expected_means["armi"] - expected_means["il"])
